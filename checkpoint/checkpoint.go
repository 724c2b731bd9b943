// Package checkpoint reads the files that fold a table's log, for tools that
// inspect them. Reading a table needs none of this, and deltalog.Table.Checkpoint
// writes one.
package checkpoint

import (
	"context"
	"errors"
	"iter"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/logstore"
)

// LastVersion returns the version that _last_checkpoint names, or -1 if that
// file is absent or malformed. It is a hint: the checkpoint may be neither the
// newest nor there at all.
func LastVersion(ctx context.Context, store logstore.Store) (int64, error) {
	return checkpointio.LastVersion(ctx, store)
}

// Read yields the actions of one checkpoint, with those of its sidecars: first
// all that are not about files, then the adds, then the removes. Parts names each
// of its files, from the table's root. An error ends the sequence.
func Read(ctx context.Context, store logstore.Store, parts ...string) iter.Seq2[actions.Action, error] {
	return parallel.Generate(func(emit func(actions.Action) bool) error {
		reader, err := open(ctx, store, parts)
		if err != nil {
			return err
		}
		for _, action := range reader.Summary() {
			if !emit(action) {
				return nil
			}
		}
		for batch, err := range reader.Files(ctx, checkpointio.Query{Want: checkpointio.All}) {
			if err != nil {
				return err
			}
			for i := range batch.Len() {
				if !emit(actions.Action{Add: batch.Add(i)}) {
					return nil
				}
			}
		}
		for remove, err := range reader.Tombstones(ctx) {
			if err != nil || !emit(actions.Action{Remove: remove}) {
				return err
			}
		}
		return nil
	})
}

func open(ctx context.Context, store logstore.Store, parts []string) (_ *checkpointio.Reader, err error) {
	if len(parts) == 0 {
		return nil, errors.New("no file of the checkpoint is named")
	}
	objects := make([]logstore.Object, len(parts))
	for i, name := range parts {
		if objects[i], err = store.Stat(ctx, name); err != nil {
			return nil, err
		}
	}
	return checkpointio.Open(ctx, store, objects)
}
