package dynamo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

const releaseBatch = 500

// Release ends DynamoDB's part in the table of a store from [New] or [Wrap]. It
// finishes the newest commit, then deletes the table's items and temporary
// files. Afterwards the table can be written without DynamoDB, or, if it was
// deleted, created again.
//
// It refuses if a temporary file is ahead of the log and may be claimed in another
// DynamoDB table. Unless the table was deleted or GiveUpCommits is set, it also
// refuses if a claimed commit cannot be finished. A commit that it gives up is a
// warning to the options' Logger, or else to the store's. It uses no other option.
//
// Every writer of the table must have stopped, or commits can be lost. After a
// failure, call it again.
func Release(ctx context.Context, table logstore.Store, opts *Options) error {
	commits, ok := coordinator.Of(table).(*dynamoCoordinator)
	if !ok {
		return fmt.Errorf("%s was not opened with a DynamoDB table", table.URL())
	}
	if err := commits.release(ctx, cmp.Or(opts, &Options{})); err != nil {
		return fmt.Errorf("release %s: %w", table.URL(), err)
	}
	return nil
}

func (d *dynamoCoordinator) release(ctx context.Context, opts *Options) error {
	newest, err := d.newestVersion(ctx)
	if err != nil {
		return err
	}
	if err := d.requireRightTable(ctx, newest); err != nil {
		return d.adviseOnMissingTable(ctx, err)
	}
	// With the log deleted, no commit is left to belong to it.
	mayGiveUp := opts.GiveUpCommits || newest < 0
	if !mayGiveUp {
		if err := d.requireFinished(ctx); err != nil {
			return err
		}
	}
	d.admitted.Store(false)
	for _, tablePath := range d.tablePaths {
		if err := d.deleteClaims(ctx, tablePath, cmp.Or(opts.Logger, d.items.link.Logger, slog.Default())); err != nil {
			return err
		}
	}
	for _, name := range []string{attrSpelling, attrArbiter} {
		if err := d.items.delete(ctx, d.ownKey(name)); err != nil {
			return err
		}
	}
	// These go last, as they keep other writers away until the rest is done.
	var temps []string
	for object, err := range d.files.List(ctx, logstore.ListOptions{Dir: arbiter.TempDir, Recursive: true}) {
		if err != nil {
			return err
		}
		temps = append(temps, object.Name)
	}
	return d.files.Delete(ctx, temps...)
}

// requireRightTable protects the only copy of a commit that is claimed in
// another DynamoDB table.
func (d *dynamoCoordinator) requireRightTable(ctx context.Context, newest int64) error {
	id, err := d.arbiterIDInTable(ctx)
	if err != nil {
		return err
	}
	// Below the newest version, a commit is missing because the log was cleaned up.
	ahead, err := d.tempsFrom(ctx, newest+1)
	if err != nil || len(ahead) == 0 {
		return err
	}
	recorded, err := d.recordedIDs(ctx)
	if err != nil {
		return err
	}
	hasClaims := false
	for _, tablePath := range d.tablePaths {
		c, err := d.items.newest(ctx, tablePath)
		if err != nil {
			return err
		}
		hasClaims = hasClaims || c != nil
	}
	if hasClaims && (len(recorded) == 0 || slices.Equal(recorded, []string{id})) {
		return nil
	}
	return fmt.Errorf("%v may not be the one that decides its commits, and %s may be the only copy of one: "+
		"give the DynamoDB table and region that its writers used, or if these are right, delete that file", d.items, ahead[0].Name)
}

// requireFinished puts the newest claims into the log before anything is deleted.
// The writer of each claim has finished the one before it.
func (d *dynamoCoordinator) requireFinished(ctx context.Context) error {
	for _, tablePath := range d.tablePaths {
		c, err := d.items.newest(ctx, tablePath)
		if err == nil && c != nil && !c.complete {
			err = d.ensureCopied(ctx, c)
		}
		if reason := reasonToGiveUp(err); reason != nil {
			return fmt.Errorf("%w (%s), and its writer may have been told that it won: to drop it and its file %s, "+
				"say so (deltactl --give-up-commits, or dynamo.Options.GiveUpCommits in Go)", reason, c.fileName, c.temp())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func reasonToGiveUp(err error) error {
	for _, reason := range []error{errLeftOver, errTempLost, errDisputed, errDisplaced} {
		if errors.Is(err, reason) {
			return reason
		}
	}
	return nil
}

func (d *dynamoCoordinator) deleteClaims(ctx context.Context, tablePath string, logger *slog.Logger) error {
	for {
		items, err := d.items.latest(ctx, tablePath, releaseBatch)
		if err != nil || len(items) == 0 {
			return err
		}
		for _, item := range items {
			c, err := parseClaim(item)
			if err == nil && !c.complete {
				err = d.ensureCopied(ctx, c)
			}
			if reason := reasonToGiveUp(err); reason != nil {
				logger.WarnContext(ctx, "giving up a commit", "table", c.tablePath, "commit", c.target(), "reason", reason)
			} else if err != nil {
				return err
			}
			if err := d.items.delete(ctx, key(tablePath, c.fileName)); err != nil {
				return err
			}
		}
	}
}
