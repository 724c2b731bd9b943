package metastore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

// maxRounds is how often an update may be overtaken by another, or by a change of the schema.
const maxRounds = 10

// follower keeps one entry current behind the commits of one handle.
type follower struct {
	*metastore
	name     catalog.Name
	location string
	// found is the entry from when the table was opened, until the first update.
	found *Record
	// settled is the definition for which nothing is left to do. Versions share one until a commit changes it.
	settled *meta.Table
}

func (f *follower) update(ctx context.Context, table *deltalog.Snapshot) error {
	committed, found := stateOf(table), f.found
	f.found = nil
	if committed.Table == f.settled || found != nil && f.style.isCurrent(*found, committed) {
		f.settled = committed.Table
		return nil
	}
	err := f.catchUp(ctx, committed.Log)
	if errors.Is(err, errs.ErrNoTable) {
		f.settled = committed.Table
		return nil
	}
	return err
}

// catchUp describes the log's latest version, whichever was committed, and looks at the log again after
// each write. So a slow writer that cannot be stopped by a condition mends what it has overwritten.
func (f *follower) catchUp(ctx context.Context, log *state.Log) error {
	var written *meta.Table
	hasFailed := false
	for range maxRounds {
		latest, err := log.Latest(ctx)
		if err != nil {
			return err
		}
		if latest.Table == written {
			f.settled = written
			return nil
		}
		record, err := f.service.Get(ctx, f.name)
		if err != nil {
			return err
		}
		// An entry that is still ahead after this is that of a table which has been replaced.
		if described, _ := strconv.ParseInt(record.Parameters[versionKey], 10, 64); described > latest.Version {
			if latest, err = log.Latest(ctx); err != nil {
				return err
			}
		}
		if !record.isOursToUpdate(f.location) || f.style.isCurrent(record, latest) {
			f.settled = latest.Table
			return nil
		}
		err = f.style.write(record, latest, func(next Record) error { return record.Replace(ctx, next) })
		switch {
		case err == nil:
			written = latest.Table
		case errors.Is(err, fs.ErrPermission) && record.claimsNothing():
			// Spark's writers need no right to change such an entry, so neither do ours.
			f.settled = latest.Table
			return nil
		case errors.Is(err, ErrChanged):
		case hasFailed || errors.Is(err, fs.ErrPermission) || errors.Is(err, ErrUnfit):
			return err
		default:
			// The fault may pass, or only the reply be lost. The request itself is never sent twice.
			hasFailed = true
		}
	}
	return fmt.Errorf("the entry of %s or its table's definition changed %d times while the entry was being updated", f.name, maxRounds)
}
