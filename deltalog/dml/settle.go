package dml

import (
	"bytes"
	"context"
	"runtime"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

// vectorFileBytes is the size from which a file of vectors takes no more.
const vectorFileBytes = 8 << 20

// masksRows reports whether a file with a changed row gets a deletion vector, and is not rewritten.
func masksRows(table *meta.Table) bool {
	return table.Properties.Bool(property.DeletionVectors) && table.Has(features.DeletionVectors)
}

// settle decides what becomes of the other rows in those of some files that are edited.
func (j *job) settle(ctx context.Context, tx *commit.Txn, files []*target) error {
	files = slices.DeleteFunc(slices.Clone(files), func(file *target) bool { return file.settled || file.whole || !file.edited() })
	log, absent := tx.Read.Log, make([]*roaring64.Bitmap, len(files))
	err := parallel.Each(ctx, storeio.Workers(log.Store), len(files), func(ctx context.Context, i int) (err error) {
		if absent[i], err = scan.ReadVector(ctx, log, files[i].DeletionVector); err == nil {
			absent[i].Or(roaring64.AndNot(files[i].gone, files[i].patched))
		}
		return err
	})
	if err != nil {
		return err
	}
	var partial []*target
	var masks []*roaring64.Bitmap
	for i, file := range files {
		if file.settled = true; absent[i].GetCardinality() < uint64(file.rows) {
			partial, masks = append(partial, file), append(masks, absent[i])
		}
	}
	if masksRows(tx.Table) {
		return j.mask(ctx, partial, masks)
	}
	for _, file := range partial {
		file.copies = &output{stage: tx.NewStage()}
	}
	return parallel.Each(ctx, rewriters(log.Store, partial), len(partial), func(ctx context.Context, i int) (err error) {
		file := partial[i]
		file.copied = file.rows - int64(masks[i].GetCardinality()+file.patched.GetCardinality())
		file.copies.adds, err = rewrite.Revise(ctx, file.copies.stage, rewrite.Revision{File: file.Add, Rows: file.rows, Dropped: masks[i], Patch: &file.patch})
		file.patch = rewrite.Patch{}
		return err
	})
}

// rewriters says how many files are rewritten at once. Small ones in a remote store mostly wait for it.
func rewriters(store logstore.Store, files []*target) int {
	const smallBytes = 64 << 20
	workers, largest := min(runtime.GOMAXPROCS(0), 4), int64(1)
	if !storeio.IsRemote(store) {
		return workers
	}
	for _, file := range files {
		largest = max(largest, file.Size)
	}
	return max(workers, int(min(smallBytes/largest, int64(storeio.Workers(store)))))
}

func (j *job) mask(ctx context.Context, files []*target, masks []*roaring64.Bitmap) error {
	log := j.read.Log
	for next := 0; next < len(files); {
		stored := dv.NewFile(log.Env.UUID())
		for ; next < len(files) && len(stored.Bytes()) < vectorFileBytes; next++ {
			masked := *files[next].Add
			vector, err := stored.Add(masks[next])
			if err != nil {
				return err
			}
			masked.DeletionVector, masked.DataChange, masked.Stats = vector, true, stats.Widen(masked.Stats, files[next].rows)
			files[next].masked = &masked
		}
		j.vectors.Track(stored.Name())
		if err := j.vectors.Store().Put(ctx, stored.Name(), bytes.NewReader(stored.Bytes())); err != nil {
			return err
		}
	}
	return nil
}

// vectorCounts counts as Spark does: a vector that is replaced is added, removed and updated.
type vectorCounts struct{ added, removed, updated int64 }

func (c *vectorCounts) count(file *target) {
	if file.masked != nil {
		c.added++
	}
	if file.DeletionVector != nil {
		c.removed++
	}
	if file.masked != nil && file.DeletionVector != nil {
		c.updated++
	}
}

func (c vectorCounts) record(tx *commit.Txn, prefix string) {
	tx.Metrics[prefix+"Added"], tx.Metrics[prefix+"Removed"], tx.Metrics[prefix+"Updated"] = c.added, c.removed, c.updated
}
