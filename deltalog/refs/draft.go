package refs

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// draft is what a branch has changed since its fork. Its files have absolute paths, in
// one spelling, so that the logs of both the main line and the branch can read them.
type draft struct {
	branch ref.Ref
	// fork is the main line's version, and head the branch's latest.
	fork, head *state.Snapshot
	history

	// shared holds all files of the fork, and removed those of them that the head lacks or has with another vector.
	shared, removed []*actions.Add
	// remasked holds the head's files that are the fork's with another vector, and added the others that are new.
	remasked, added []*actions.Add
	// repartitioned holds those that are the fork's, under the values of other partition columns.
	repartitioned []*actions.Add
}

// openDraft reads no file of either version yet.
func openDraft(ctx context.Context, table *deltalog.Table, name string) (*draft, error) {
	main := logOf(table)
	branch, err := ref.Find(ctx, main, pin.Branch, name)
	if err != nil {
		return nil, err
	}
	handle, err := open(ctx, table, branch)
	if err != nil {
		return nil, err
	}
	d := &draft{branch: branch}
	if d.head, err = logOf(handle).Latest(ctx); err != nil {
		return nil, err
	}
	// A drop takes the pin first. So while that is there, the log that was read had lost no commit.
	if again, err := ref.Find(ctx, main, pin.Branch, name); err != nil {
		return nil, err
	} else if again.ID != branch.ID {
		return nil, errs.Mark(ErrNotFound, fmt.Errorf("%s has been dropped meanwhile", branch))
	}
	d.fork, err = branch.Load(ctx, main)
	return d, err
}

func (d *draft) read(ctx context.Context) error {
	if err := d.readHistory(ctx); err != nil {
		return err
	}
	main, gone, isShared := d.fork.Log, map[state.FileID]bool{}, map[string]bool{}
	err := d.eachFile(ctx, d.fork, func(file, _ *actions.Add) {
		d.shared = append(d.shared, file)
		gone[main.FileID(file.Path, file.DeletionVector)], isShared[file.Path] = true, true
	})
	if err != nil {
		return err
	}
	samePartitions := d.head.SamePartitionKeys(d.fork.Table)
	err = d.eachFile(ctx, d.head, func(file, _ *actions.Add) {
		switch id := main.FileID(file.Path, file.DeletionVector); {
		case gone[id]:
			if delete(gone, id); !samePartitions {
				d.repartitioned = append(d.repartitioned, file)
			}
		case isShared[file.Path]:
			d.remasked = append(d.remasked, file)
		default:
			d.added = append(d.added, file)
		}
	})
	d.removed = slices.DeleteFunc(slices.Clone(d.shared), func(file *actions.Add) bool { return !gone[main.FileID(file.Path, file.DeletionVector)] })
	return err
}

// splitAdded parts the files that brought new rows from those that hold the rows of the removed
// ones. It cannot if rows were removed, or if a file with new rows has been rewritten.
func (d *draft) splitAdded() (inserted, moved []*actions.Add, areApart bool) {
	for _, file := range d.added {
		if d.inserted[file.Path] {
			inserted = append(inserted, file)
		} else {
			moved = append(moved, file)
		}
	}
	return inserted, moved, !d.removesRows && len(inserted) == len(d.inserted)
}

// eachFile gives a version's files in the draft's spelling, and as the log has them.
func (d *draft) eachFile(ctx context.Context, version *state.Snapshot, visit func(file, logged *actions.Add)) error {
	for logged, err := range version.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		paths, err := state.StoredFiles(logged.Path, logged.DeletionVector)
		if err != nil {
			return err
		}
		file := *logged
		if file.Path = d.spell(version.Log, paths[0]); len(paths) > 1 {
			vector := *file.DeletionVector
			vector.StorageType, vector.PathOrInlineDV = "p", d.spell(version.Log, paths[1])
			file.DeletionVector = &vector
		}
		visit(&file, logged)
	}
	return nil
}

// spell allows for a branch that was made through another link to the table.
func (d *draft) spell(log *state.Log, logPath string) string {
	main, path := d.fork.Log.Paths, log.Paths.Absolute(logPath)
	name, inside := main.Name(path)
	if !inside {
		if name, inside = main.Name(main.Follow(path)); !inside {
			return path
		}
	}
	return main.Absolute(storeio.EncodePath(name))
}
