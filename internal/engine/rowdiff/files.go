package rowdiff

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
)

// Change is the rows that left a table, and those that came.
type Change struct{ Before, After []scan.File }

// OfFiles returns what it means to put some files in the place of others. A file that
// only gets another deletion vector counts with the rows that the two vectors differ by.
func OfFiles(ctx context.Context, log *state.Log, removed, added []*actions.Add) (change Change, _ error) {
	successors := map[string]*actions.Add{}
	for _, file := range added {
		successors[log.Paths.Identity(file.Path)] = file
	}
	revived := map[*actions.Add]*roaring64.Bitmap{}
	for _, file := range removed {
		successor := successors[log.Paths.Identity(file.Path)]
		if successor == nil {
			change.Before = append(change.Before, scan.File{Add: file})
			continue
		}
		was, err := scan.ReadVector(ctx, log, file.DeletionVector)
		if err != nil {
			return Change{}, err
		}
		is, err := scan.ReadVector(ctx, log, successor.DeletionVector)
		if err != nil {
			return Change{}, err
		}
		if masked := roaring64.AndNot(is, was); !masked.IsEmpty() {
			before := *successor
			if len(file.PartitionValues) > 0 {
				before.PartitionValues = file.PartitionValues // a change of the partitioning may have given it others
			}
			change.Before = append(change.Before, scan.File{Add: &before, Only: masked})
		}
		revived[successor] = roaring64.AndNot(was, is)
	}
	for _, file := range added {
		if only := revived[file]; only == nil || !only.IsEmpty() {
			change.After = append(change.After, scan.File{Add: file, Only: only})
		}
	}
	return change, nil
}

// Between is OfFiles for the files that two versions do not share. The first may be the empty one.
func Between(ctx context.Context, from, to *state.Snapshot) (_ Change, err error) {
	var removed, added []*actions.Add
	if from.Exists() {
		if removed, err = parallel.Collect(from.Files(ctx, state.Query{Passing: true})); err != nil {
			return Change{}, err
		}
	}
	idOf := func(file *actions.Add) state.FileID { return to.Log.FileID(file.Path, file.DeletionVector) }
	gone := make(map[state.FileID]bool, len(removed))
	for _, file := range removed {
		gone[idOf(file)] = true
	}
	for file, err := range to.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return Change{}, err
		}
		if id := idOf(file); gone[id] {
			delete(gone, id)
		} else {
			added = append(added, file)
		}
	}
	removed = slices.DeleteFunc(removed, func(file *actions.Add) bool { return !gone[idOf(file)] })
	change, err := OfFiles(ctx, to.Log, removed, added)
	return change.Of(from.Version, to.Version), err
}

// Of sets the versions in which errors place the files.
func (c Change) Of(before, after int64) Change {
	for i := range c.Before {
		c.Before[i].Version = &before
	}
	for i := range c.After {
		c.After[i].Version = &after
	}
	return c
}
