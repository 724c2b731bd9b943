package commit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
)

// checkNotVacuumed refuses to follow a version by which a vacuum may have taken a
// file to add for a leftover. It reads nothing unless one may have started.
func (t *Txn) checkNotVacuumed(ctx context.Context, head *state.Snapshot) error {
	if err := t.checkNewFiles(ctx, head, t.WrittenAfter); err != nil {
		return err
	}
	t.WrittenAfter = max(t.WrittenAfter, head.Version)
	return nil
}

// AdoptFiles must come before the commit of files that may be older than the transaction.
func (t *Txn) AdoptFiles(ctx context.Context) error {
	t.Origin = retention.Adopted
	return t.checkNewFiles(ctx, t.Read, -1)
}

func (t *Txn) checkNewFiles(ctx context.Context, head *state.Snapshot, after int64) error {
	if head.VacuumFreeAfter(after) {
		return nil
	}
	// A file that only gets another vector has been live all along.
	live := make([]*actions.Add, len(t.Removes))
	for i, remove := range t.Removes {
		live[i] = &actions.Add{Path: remove.Path, DeletionVector: remove.DeletionVector}
	}
	paths, err := head.Log.StoredFilesOf(t.Adds, live)
	if err != nil {
		return err
	}
	for _, changes := range t.CDC {
		paths = append(paths, changes.Path)
	}
	paths = slices.DeleteFunc(append(paths, t.OtherFiles...), func(path string) bool {
		_, inside := head.Log.Paths.Name(path)
		return !inside
	})
	err = retention.CheckNotVacuumed(ctx, head, retention.Needed{Paths: paths, After: after, Origin: t.Origin})
	if errors.Is(err, fs.ErrNotExist) && t.Origin == retention.Adopted {
		// Whether a caller's files are there is the caller's affair, unless a vacuum may have had a part.
		if never, checkErr := head.NeverVacuumed(ctx); never || checkErr != nil {
			return checkErr
		}
	}
	if err != nil {
		return fmt.Errorf("nothing was committed: %w", err)
	}
	return nil
}

// PassOver moves WrittenAfter past a commit that has been read, if that is next and starts no vacuum.
func (t *Txn) PassOver(winner state.Commit) {
	if t.WrittenAfter == winner.Version-1 && !winner.StartsVacuum() {
		t.WrittenAfter = winner.Version
	}
}
