package state

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
)

// fileList holds the live files of one version. It never changes, and shares
// its chunks with the lists of other versions.
type fileList struct {
	version int64
	pieces  []piece
}

// piece is a chunk less the files that have since been removed from it.
type piece struct {
	*chunk
	removed *roaring.Bitmap
}

type chunk struct {
	packed *checkpointio.Batch

	indexed sync.Once
	// index is sorted by key.
	index []indexEntry
}

type indexEntry struct {
	key fileKey
	row uint32
}

func compareKeys(a, b fileKey) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }

func newPiece(batch *checkpointio.Batch) piece {
	return piece{chunk: &chunk{packed: batch.Pack()}, removed: roaring.New()}
}

func newFileList(ctx context.Context, version int64, batches iter.Seq2[*checkpointio.Batch, error]) (*fileList, error) {
	pieces, err := parallel.Collect(parallel.Map(ctx, runtime.GOMAXPROCS(0), batches, func(_ context.Context, batch *checkpointio.Batch) (piece, error) {
		return newPiece(batch), nil
	}))
	return &fileList{version: version, pieces: pieces}, err
}

func (p piece) len() int { return p.packed.Len() - int(p.removed.GetCardinality()) }

func (p piece) liveRows() []int32 {
	rows := make([]int32, 0, p.len())
	for i := range p.packed.Len() {
		if !p.removed.ContainsInt(i) {
			rows = append(rows, int32(i))
		}
	}
	return rows
}

// without returns the piece less the given files, at a cost that depends on the
// smaller of the two.
func (p piece) without(l *Log, keys map[fileKey]struct{}) piece {
	p.indexed.Do(func() {
		p.index = make([]indexEntry, p.packed.Len())
		for i := range p.index {
			p.index[i] = indexEntry{l.keyOf(p.packed.Path(i), p.packed.Vector(i)), uint32(i)}
		}
		slices.SortFunc(p.index, func(a, b indexEntry) int { return compareKeys(a.key, b.key) })
	})
	var hits []uint32
	if len(keys) > len(p.index)/8 {
		for _, entry := range p.index {
			if _, hit := keys[entry.key]; hit {
				hits = append(hits, entry.row)
			}
		}
	} else {
		for key := range keys {
			i, _ := slices.BinarySearchFunc(p.index, key, func(e indexEntry, k fileKey) int { return compareKeys(e.key, k) })
			for ; i < len(p.index) && p.index[i].key == key; i++ {
				hits = append(hits, p.index[i].row)
			}
		}
	}
	if len(hits) > 0 {
		p.removed = roaring.Or(p.removed, roaring.BitmapOf(hits...))
	}
	return p
}

// after returns the list that a tail of commits makes of this one.
func (f *fileList) after(l *Log, version int64, t *tail) (*fileList, error) {
	next := &fileList{version: version, pieces: make([]piece, 0, len(f.pieces)+len(t.added))}
	for _, p := range f.pieces {
		if p = p.without(l, t.touched); p.len() > 0 {
			next.pieces = append(next.pieces, p)
		}
	}
	for _, batch := range t.added {
		next.pieces = append(next.pieces, newPiece(batch))
	}
	// Joining only pieces of like size copies each file a logarithmic number of times.
	for n := len(next.pieces); n >= 2; n-- {
		older, newer := next.pieces[n-2], next.pieces[n-1]
		if older.len() > 2*newer.len() || older.len()+newer.len() > chunkFiles {
			break
		}
		joined, err := join(older, newer)
		if err != nil {
			return nil, err
		}
		next.pieces = append(next.pieces[:n-2], joined)
	}
	return next, nil
}

func join(pieces ...piece) (piece, error) {
	var adds []*actions.Add
	for _, p := range pieces {
		batch, err := p.packed.Unpack()
		if err != nil {
			return piece{}, err
		}
		for _, row := range p.liveRows() {
			adds = append(adds, batch.Add(int(row)))
		}
	}
	return newPiece(checkpointio.NewBatch(adds)), nil
}

func (f *fileList) batches(ctx context.Context, q checkpointio.Query) iter.Seq2[*checkpointio.Batch, error] {
	limits := parallel.Limits{Workers: runtime.GOMAXPROCS(0) + 1, Ahead: 1}
	return parallel.Ordered(ctx, limits, parallel.Slice(f.pieces), func(_ context.Context, p piece, emit func(*checkpointio.Batch) error) (err error) {
		batch := p.packed
		if q.Decide&checkpointio.Stats != 0 {
			if batch, err = batch.Unpack(); err != nil {
				return err
			}
		}
		rows, err := keepAmong(q, batch, p.liveRows())
		if err == nil && len(rows) > 0 && q.Want&checkpointio.Stats != 0 {
			batch, err = batch.Unpack()
		}
		if err != nil || len(rows) == 0 {
			return err
		}
		return emit(batch.Take(rows))
	})
}
