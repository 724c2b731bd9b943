package changes

import (
	"context"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
)

// filesOf returns what to read for the changes of one commit: its cdc files if
// it has any, and otherwise the rows that its adds and removes differ by.
func (f *feed) filesOf(ctx context.Context, commit state.Commit) ([]scan.File, error) {
	var (
		recorded, added []*actions.Add
		removed         []*actions.Remove
		info            = actions.CommitInfo{}
	)
	for _, action := range commit.Actions {
		switch {
		case action.CommitInfo != nil:
			info = action.CommitInfo
		case action.CDC != nil:
			recorded = append(recorded, &actions.Add{Path: action.CDC.Path, PartitionValues: action.CDC.PartitionValues, Size: action.CDC.Size})
		case action.Add != nil && action.Add.DataChange:
			added = append(added, action.Add)
		case removesData(action):
			removed = append(removed, action.Remove)
		}
	}
	committed, err := f.timeline.TimeOf(ctx, commit.Version, info)
	if err != nil {
		return nil, err
	}
	changed := changedFiles{log: f.end.Log, origin: origin{version: commit.Version, micros: committed.UnixMicro()}}
	if len(recorded) > 0 {
		for _, file := range recorded {
			changed.add(file, "", nil)
		}
		return changed.files, nil
	}
	before, err := f.asFiles(ctx, commit.Version, removed)
	if err == nil {
		err = changed.compare(ctx, before, added)
	}
	if err != nil {
		return nil, fmt.Errorf("read the changes of version %d: %w", commit.Version, err)
	}
	return changed.files, nil
}

type changedFiles struct {
	log    *state.Log
	origin origin
	files  []scan.File
}

func (c *changedFiles) add(file *actions.Add, changeType string, only *roaring64.Bitmap) {
	if only == nil || !only.IsEmpty() {
		c.origin.changeType = changeType
		c.files = append(c.files, scan.File{Add: file, Only: only, Version: &c.origin.version, Tag: c.origin})
	}
}

// compare lists deletes before inserts, so that applying them in order is right.
func (c *changedFiles) compare(ctx context.Context, before, after []*actions.Add) error {
	successors := map[string]*actions.Add{}
	for _, file := range after {
		successors[c.log.Paths.Identity(file.Path)] = file
	}
	revived := map[*actions.Add]*roaring64.Bitmap{}
	for _, file := range before {
		successor := successors[c.log.Paths.Identity(file.Path)]
		if successor == nil {
			c.add(file, "delete", nil)
			continue
		}
		was, err := scan.ReadVector(ctx, c.log, file.DeletionVector)
		if err != nil {
			return err
		}
		is, err := scan.ReadVector(ctx, c.log, successor.DeletionVector)
		if err != nil {
			return err
		}
		c.add(successor, "delete", roaring64.AndNot(is, was))
		revived[successor] = roaring64.AndNot(was, is)
	}
	for _, file := range after {
		c.add(file, "insert", revived[file])
	}
	return nil
}

// asFiles turns removes back into files. Old writers left partition values out
// of removes, and those are looked up in the version before.
func (f *feed) asFiles(ctx context.Context, version int64, removed []*actions.Remove) ([]*actions.Add, error) {
	log, files, lacking := f.end.Log, make([]*actions.Add, len(removed)), map[string]*actions.Add{}
	partitioned := len(f.end.Partitions) > 0
	if f.replaced != nil && version == f.from {
		partitioned = len(f.replaced.before.Partitions) > 0
	}
	for i, remove := range removed {
		files[i] = &actions.Add{Path: remove.Path, DeletionVector: remove.DeletionVector}
		if remove.Size != nil {
			files[i].Size = *remove.Size
		}
		if remove.PartitionValues != nil && len(*remove.PartitionValues) > 0 {
			files[i].PartitionValues = *remove.PartitionValues
		} else if partitioned {
			lacking[log.Paths.Identity(remove.Path)] = files[i]
		}
	}
	if len(lacking) == 0 {
		return files, nil
	}
	previous, err := log.AtVersion(ctx, version-1)
	if err != nil {
		return nil, err
	}
	for live, err := range previous.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return nil, err
		}
		if file := lacking[log.Paths.Identity(live.Path)]; file != nil {
			file.PartitionValues = live.PartitionValues
			delete(lacking, log.Paths.Identity(live.Path))
		}
	}
	for _, file := range lacking {
		return nil, fmt.Errorf("it removes %s, whose partition values are not in the log", file.Path)
	}
	return files, nil
}
