package changes

import (
	"context"
	"fmt"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rowdiff"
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
	from := origin{version: commit.Version, micros: committed.UnixMicro()}
	if len(recorded) > 0 {
		files := make([]scan.File, len(recorded))
		for i, file := range recorded {
			files[i] = scan.File{Add: file, Version: &commit.Version, Tag: from}
		}
		return files, nil
	}
	var change rowdiff.Change
	before, err := f.asFiles(ctx, commit.Version, removed)
	if err == nil {
		change, err = rowdiff.OfFiles(ctx, f.end.Log, before, added)
	}
	if err != nil {
		return nil, fmt.Errorf("read the changes of version %d: %w", commit.Version, err)
	}
	return from.mark(change.Of(commit.Version, commit.Version)), nil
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
