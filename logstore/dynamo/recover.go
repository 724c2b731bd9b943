package dynamo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

// finishNewest puts every claimed commit into the log. It returns the newest
// claim, or nil if there is none.
func (d *dynamoCoordinator) finishNewest(ctx context.Context) (*claim, error) {
	var newest *claim
	for _, tablePath := range d.tablePaths {
		c, err := d.items.newest(ctx, tablePath)
		if err != nil {
			return nil, inconclusive(d.adviseOnMissingTable(ctx, err))
		}
		if c == nil {
			continue
		}
		if newest == nil || c.fileName > newest.fileName {
			newest = c
		}
		if c.complete {
			continue
		}
		// What a deleted table left behind is no reason to stop a reader.
		if err := d.ensureCopied(ctx, c); err == nil {
			d.tryComplete(ctx, c)
		} else if !errors.Is(err, errLeftOver) {
			return nil, inconclusive(fmt.Errorf("finish the commit %s: %w", c.fileName, err))
		}
	}
	return newest, nil
}

// ensureCopied returns nil once the claim's version is in the log.
func (d *dynamoCoordinator) ensureCopied(ctx context.Context, c *claim) error {
	if present, err := d.has(ctx, c.target()); err != nil {
		return err
	} else if present {
		return d.requireNotDisplaced(ctx, c)
	}
	if c.complete {
		return d.leftOver(c)
	}
	name := logfile.Parse(c.target())
	hasParent := name.Kind == logfile.Commit && name.Version > 0
	if hasParent {
		if present, err := d.has(ctx, logfile.CommitName(name.Version-1)); err != nil {
			return err
		} else if !present {
			return d.leftOver(c)
		}
	}
	data, err := logstore.ReadAll(ctx, d.files, c.temp())
	switch {
	case errors.Is(err, fs.ErrNotExist) && hasParent:
		return refuse("%w: restore %s/%s, or give the commit up by stopping the table's writers and running %s",
			errTempLost, d.url(), c.temp(), d.giveUpCommand())
	case errors.Is(err, fs.ErrNotExist):
		return d.leftOver(c)
	case err != nil:
		return err
	}
	// A writer that finds its own bytes in the log takes the version for won.
	if err := d.requireUndisputed(ctx, c); err != nil {
		return err
	}
	// Whoever races us here writes the same bytes.
	if err := arbiter.Create(ctx, d.files, c.target(), data); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return d.requireNotDisplaced(ctx, c)
}

// requireNotDisplaced fails for an unfinished claim whose version holds other
// bytes, as its writer may have been told that it won.
func (d *dynamoCoordinator) requireNotDisplaced(ctx context.Context, c *claim) error {
	if c.complete {
		return nil
	}
	claimed, err := logstore.ReadAll(ctx, d.files, c.temp())
	var stored []byte
	if err == nil {
		stored, err = logstore.ReadAll(ctx, d.files, c.target())
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil // cleaned up, so there is nothing to compare
	}
	if err != nil || bytes.Equal(claimed, stored) {
		return err
	}
	if late, err := d.cameTooLate(ctx, c); err != nil || late {
		return err
	}
	// A writer that saw its own loss has marked its claim since we read it.
	if now, err := d.items.claimOn(ctx, c.tablePath, c.fileName); err != nil || now == nil || now.complete {
		return err
	}
	return refuse("%w, so a writer has bypassed DynamoDB, or uses another DynamoDB table or URL: stop the table's writers, "+
		"write again what %s/%s holds if it matters, and give that commit up with %s", errDisplaced, d.url(), c.temp(), d.giveUpCommand())
}

// cameTooLate recognises a slow writer's claim that got in only because the
// winner's item had expired. That writer finds the winner's file, and so has lost.
func (d *dynamoCoordinator) cameTooLate(ctx context.Context, c *claim) (bool, error) {
	if competing, err := d.competingClaim(ctx, c); err != nil || competing != nil {
		return false, err
	}
	id, err := d.arbiterIDInTable(ctx)
	if err != nil {
		return false, err
	}
	version := logfile.Parse(c.target()).Version
	temps, err := d.tempsFrom(ctx, version)
	if err != nil {
		return false, err
	}
	for _, temp := range temps {
		if temp.version == version && (temp.isFrom(id) || temp.mayHaveExpired()) {
			if won, err := d.isInLog(ctx, temp); err != nil || won {
				return won, err
			}
		}
	}
	return false, nil
}

// tryComplete may fail unnoticed: the file is in the log, and the writer of the
// next version insists on the mark.
func (d *dynamoCoordinator) tryComplete(ctx context.Context, c *claim) {
	if !c.complete {
		_ = d.items.markComplete(ctx, *c)
	}
}
