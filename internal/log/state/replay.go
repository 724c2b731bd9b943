package state

import (
	"context"
	"hash/maphash"
	"iter"
	"runtime"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/storeio"
)

const (
	// chunkFiles is the most files that go into one batch.
	chunkFiles = 8192
	// replayFiles are filtered at a time: few enough to stay in the processor's cache.
	replayFiles = 1024
)

// FileID tells logical files apart: a path with another deletion vector is another file.
type FileID struct{ path, vector string }

// FileID is the same for every spelling of a path.
func (l *Log) FileID(path string, vector *actions.DeletionVector) FileID {
	return FileID{l.Paths.Identity(path), vector.ID()}
}

// fileKey is a FileID in less memory. It has 128 bits under secret
// seeds, so that two files share one neither by chance nor by design.
type fileKey [2]uint64

var keySeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func (l *Log) keyOf(path string, vector *actions.DeletionVector) fileKey {
	identity := l.Paths.Identity(path)
	if vector != nil {
		identity += "\x00" + vector.ID()
	}
	return fileKey{maphash.String(keySeeds[0], identity), maphash.String(keySeeds[1], identity)}
}

// tail is the net effect of a run of commits on the files before it.
type tail struct {
	// touched holds every file that they add or remove.
	touched map[fileKey]struct{}
	// added holds the live files that the query keeps, oldest first.
	added   []*checkpointio.Batch
	removed []*actions.Remove
	// removes says that they remove some file.
	removes bool
}

// replay reads commits from the newest back, so that the first action that it
// meets for a file is the one that counts.
func (l *Log) replay(ctx context.Context, commits []*commitFile, q checkpointio.Query, tombstones bool) (*tail, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	backwards := slices.Clone(commits)
	slices.Reverse(backwards)
	decoded := parallel.Map(ctx, storeio.Workers(l.Store)+2, parallel.Slice(backwards), func(ctx context.Context, file *commitFile) ([]actions.Action, error) {
		return l.decodeCommit(ctx, file, actions.Decode)
	})
	var size int64
	for _, file := range commits {
		size += file.size
	}
	t := &tail{touched: make(map[fileKey]struct{}, min(size/1024, 1<<20))}
	kept := parallel.Map(ctx, runtime.GOMAXPROCS(0), l.liveAdds(t, decoded, tombstones), func(_ context.Context, adds []*actions.Add) (*checkpointio.Batch, error) {
		slices.Reverse(adds)
		batch, err := q.Filter(adds)
		if err != nil {
			return nil, err
		}
		return batch.Pack(), nil
	})
	for batch, err := range kept {
		if err != nil {
			cancel()
			return nil, err
		}
		if batch.Len() > 0 {
			t.added = append(t.added, batch)
		}
	}
	slices.Reverse(t.added)
	slices.Reverse(t.removed)
	return t, nil
}

// liveAdds takes commits from the newest back, and yields in chunks the adds that
// no newer action replaces. It records the rest of their effect in t.
func (l *Log) liveAdds(t *tail, commits iter.Seq2[[]actions.Action, error], tombstones bool) iter.Seq2[[]*actions.Add, error] {
	isNew := func(path string, vector *actions.DeletionVector) bool {
		before := len(t.touched)
		t.touched[l.keyOf(path, vector)] = struct{}{}
		return len(t.touched) > before
	}
	return parallel.Generate(func(emit func([]*actions.Add) bool) error {
		var pending []*actions.Add
		for list, err := range commits {
			if err != nil {
				return err
			}
			for _, action := range slices.Backward(list) {
				if add := action.Add; add != nil && isNew(add.Path, add.DeletionVector) {
					pending = append(pending, add)
				}
				if remove := action.Remove; remove != nil && isNew(remove.Path, remove.DeletionVector) && tombstones {
					t.removed = append(t.removed, remove)
				}
				t.removes = t.removes || action.Remove != nil
				if len(pending) == replayFiles {
					if !emit(pending) {
						return nil
					}
					pending = nil
				}
			}
		}
		if len(pending) > 0 {
			emit(pending)
		}
		return nil
	})
}

// untouched returns the positions of the files that the tail leaves alone.
func (l *Log) untouched(t *tail, batch *checkpointio.Batch) []int32 {
	rows := make([]int32, 0, batch.Len())
	for i := range batch.Len() {
		if _, touched := t.touched[l.keyOf(batch.Path(i), batch.Vector(i))]; !touched {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

func (l *Log) touches(t *tail, remove *actions.Remove) bool {
	_, touched := t.touched[l.keyOf(remove.Path, remove.DeletionVector)]
	return touched
}
