// Package rowdiff compares the rows of data files as multisets: a row that is there
// twice counts twice. Its input and its results are files with some of their rows
// picked, so no row is held in memory. Rows stand for each other by fingerprints.
package rowdiff

import (
	"context"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/stats"
)

// Reader says what a row is, for files of any version.
type Reader struct {
	// Snapshot has the definition that all files are read under.
	Snapshot *state.Snapshot
	Columns  schema.Schema
	// RowIDs makes a row's id its last column. The table must track rows.
	RowIDs bool
	// Collated makes strings the same that are equal under their collation, as keys are.
	Collated bool
	// Where, if set, leaves the other rows out of every file.
	Where *expr.Expr
}

// MayMatch returns a test for the files that Where does not rule out.
func (r Reader) MayMatch() (func(*actions.Add) bool, error) {
	filter, err := prune.New(r.Snapshot.Table, r.Where)
	if err != nil {
		return nil, err
	}
	return filter.MayMatch, nil
}

// Read yields the rows of some files in order, with their positions.
func (r Reader) Read(ctx context.Context, files []scan.File) iter.Seq2[scan.Batch, error] {
	return parallel.Generate(func(emit func(scan.Batch) bool) error {
		table := r.Snapshot.Table
		mayMatch, err := r.MayMatch()
		if err != nil {
			return err
		}
		options := scan.Options{Columns: r.Columns, Where: r.Where, Positions: true}
		if r.RowIDs {
			options.Columns = slices.Concat(r.Columns, rewrite.Hidden(table))
		}
		rows, err := scan.New(r.Snapshot, options)
		if err != nil {
			return err
		}
		for batch, err := range rows.Read(ctx, parallel.Filter(parallel.Slice(files), func(file scan.File) bool { return mayMatch(file.Add) })) {
			if err == nil && r.RowIDs {
				batch.Columns = rewrite.Stable(table, batch)[:len(r.Columns)+1]
			}
			if err != nil || !emit(batch) {
				return err
			}
		}
		return nil
	})
}

// Positions returns those of the rows that a file stands for. The caller may change them.
func Positions(ctx context.Context, snapshot *state.Snapshot, file scan.File) (*roaring64.Bitmap, error) {
	if file.Only != nil {
		return file.Only.Clone(), nil
	}
	positions := roaring64.New()
	if rows := stats.NumRecords(file.Stats); rows != stats.Unknown {
		deleted, err := scan.ReadVector(ctx, snapshot.Log, file.DeletionVector)
		if err != nil {
			return nil, err
		}
		positions.AddRange(0, uint64(rows))
		positions.AndNot(deleted)
		return positions, nil
	}
	for batch, err := range (Reader{Snapshot: snapshot}).Read(ctx, []scan.File{file}) {
		if err != nil {
			return nil, err
		}
		for _, position := range batch.Positions {
			positions.Add(uint64(position))
		}
	}
	return positions, nil
}
