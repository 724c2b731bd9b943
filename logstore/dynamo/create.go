package dynamo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
)

// claimAndPublish commits a version, and answers as logstore.Store's Create does.
func (d *dynamoCoordinator) claimAndPublish(ctx context.Context, version int64, data []byte) error {
	ours, err := d.prepare(ctx, version, data)
	if errors.Is(err, fs.ErrExist) {
		return err
	} else if err != nil {
		return errs.Rejected(d.adviseOnMissingTable(ctx, err))
	}

	winner, err := d.contend(ctx, ours)
	if err != nil {
		return err
	}
	if winner.tempPath == ours.tempPath {
		// Our claim stays, and may yet be copied, so a failure here settles nothing.
		if err := d.requireUndisputed(ctx, winner); err != nil {
			return inconclusive(err)
		}
		return d.publish(ctx, winner, data)
	}
	// The caller reads the file next. It may find its own bytes there, if the
	// winner is a late claim from its earlier call.
	if err := d.ensureCopied(ctx, winner); err != nil {
		if errors.Is(err, errLeftOver) || errors.Is(err, errTempLost) {
			return errs.Rejected(err)
		}
		return inconclusive(err)
	}
	d.tryComplete(ctx, winner)
	// With the version in the log, nobody has a reason to read our file.
	_ = d.files.Delete(ctx, ours.temp())
	return d.taken(ours.target())
}

// prepare does all that comes before the claim, and returns the claim to send.
func (d *dynamoCoordinator) prepare(ctx context.Context, version int64, data []byte) (_ *claim, err error) {
	name := logfile.CommitName(version)
	if present, err := d.has(ctx, name); err != nil {
		return nil, err
	} else if present {
		return nil, d.taken(name)
	}
	var previous *claim
	if version > 0 {
		if previous, err = d.items.claimOn(ctx, d.tablePaths[0], path.Base(logfile.CommitName(version-1))); err != nil {
			return nil, err
		}
	}
	if err := d.admit(ctx, version, previous); err != nil {
		return nil, err
	}
	if version > 0 {
		if err := d.requireCommit(ctx, logfile.CommitName(version-1), previous); err != nil {
			return nil, err
		}
	}
	ours := &claim{tablePath: d.tablePaths[0], fileName: path.Base(name), tempPath: newTempPath(path.Base(name), *d.arbiterID.Load())}
	// The name is ours alone, so "exists" answers a repeat of our request.
	if err := arbiter.Create(ctx, d.files, ours.temp(), data); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return ours, ctx.Err()
}

// requireCommit keeps every claim but the newest complete, which is why
// recovery needs to look at the newest alone.
func (d *dynamoCoordinator) requireCommit(ctx context.Context, name string, previous *claim) error {
	if previous != nil && !previous.complete {
		if err := d.ensureCopied(ctx, previous); err != nil {
			return err
		}
		return d.items.markComplete(ctx, *previous)
	}
	present, err := d.has(ctx, name)
	if err == nil && !present {
		return refuse("the previous commit, %s/%s, does not exist: the log was cleaned up, or the table deleted", d.url(), name)
	}
	return err
}

// contend sends our claim, and returns the one that holds the version.
func (d *dynamoCoordinator) contend(ctx context.Context, ours *claim) (*claim, error) {
	putErr := d.items.putIfAbsent(ctx, ours.item())
	if putErr == nil {
		return ours, nil
	}
	if isRefusal(putErr) {
		return nil, errs.Rejected(putErr)
	}
	// Even a failed condition may be the answer to a repeat of our own request.
	winner, err := d.items.claimOn(ctx, ours.tablePath, ours.fileName)
	if winner == nil {
		return nil, inconclusive(fmt.Errorf("claim %s: %w", ours.fileName, errors.Join(putErr, err)))
	}
	return winner, nil
}

// publish copies the commit whose claim we hold into the log.
func (d *dynamoCoordinator) publish(ctx context.Context, ours *claim, data []byte) error {
	err := d.createUnlessPresent(ctx, ours.target(), data)
	if err != nil {
		// A file that is there may be a recoverer's copy of ours, or belong to a
		// writer whose item has expired or who does not use DynamoDB.
		stored, readErr := logstore.ReadAll(ctx, d.files, ours.target())
		switch {
		case readErr == nil && !bytes.Equal(stored, data):
			d.tryComplete(ctx, ours)
			return d.taken(ours.target())
		case errors.Is(readErr, fs.ErrNotExist) && !errors.Is(err, fs.ErrExist):
			return nil // the claim is the commit, and the next reader copies it
		case readErr != nil:
			return inconclusive(readErr)
		}
	}
	d.tryComplete(ctx, ours)
	return nil
}

// createUnlessPresent looks first, as the store of files may overwrite.
func (d *dynamoCoordinator) createUnlessPresent(ctx context.Context, name string, data []byte) error {
	if present, err := d.has(ctx, name); err != nil {
		return errs.Rejected(err)
	} else if present {
		return d.taken(name)
	}
	return arbiter.Create(ctx, d.files, name, data)
}

func (d *dynamoCoordinator) has(ctx context.Context, name string) (bool, error) {
	_, err := d.files.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

func (d *dynamoCoordinator) taken(name string) error {
	return &fs.PathError{Op: "create", Path: d.url() + "/" + name, Err: fs.ErrExist}
}
