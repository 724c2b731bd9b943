package dml

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/values"
)

// target is a live file that may hold rows of interest, and what has been found in it.
type target struct {
	*actions.Add
	// candidates, if set, holds the positions of all its rows that can matter.
	candidates *roaring64.Bitmap
	// round is nil until the file has been searched.
	round *round
	// rows counts all that the file holds, once it has been opened.
	rows int64

	// gone holds the positions of the rows that are deleted or updated. If whole,
	// all go, and the file was not read.
	gone             *roaring64.Bitmap
	whole            bool
	updated, deleted int64
	// dropped holds those of gone that a rule has deleted.
	dropped *roaring64.Bitmap
	// patched holds those of gone that stay in the rewritten file, and patch their new values, with patchBytes in memory.
	patched    *roaring64.Bitmap
	patch      rewrite.Patch
	patchBytes int64
	// joined holds the positions of the rows that a source row matches, and sources those source rows, if a clause needs them.
	joined, sources *roaring64.Bitmap

	// What takes the file's place is either a copy of its other rows and the patched ones, or itself with a vector.
	settled bool
	copies  *output
	copied  int64
	masked  *actions.Add
}

func newTarget(add *actions.Add) *target {
	return &target{Add: add, gone: roaring64.New(), dropped: roaring64.New(), patched: roaring64.New(), joined: roaring64.New(), sources: roaring64.New()}
}

func (t *target) edited() bool { return t.updated+t.deleted > 0 || t.whole }

// round is one search of some files, whose new rows share an output.
type round struct {
	*output
	files []*target
}

// editor applies rules to rows of the table.
type editor struct {
	// copies says that values of the rows that it finds go into new files.
	copies bool
	tx     *commit.Txn
	out    *output
	// reads lists the table's columns that are read.
	reads []int
	// batchRows, if set, is up to how many rows of a file are joined into one batch.
	batchRows int
	// repeated is told of rows that have been edited before. If it lets them pass, they are left out.
	repeated func(rows rowSet, row int) error
}

// newEditor reads the columns that the rules use, and some more.
func newEditor(tx *commit.Txn, out *output, rules []*rule, more []int) *editor {
	e := &editor{tx: tx, out: out}
	e.copies = slices.ContainsFunc(rules, func(r *rule) bool { return r.action != deletes || out.changes != nil })
	e.reads = slices.Clone(more)
	for _, r := range rules {
		e.reads = append(e.reads, r.reads(out.patches != nil)...)
	}
	for column := 0; out.changes != nil && len(rules) > 0 && column < len(tx.Table.Schema); column++ {
		e.reads = append(e.reads, column)
	}
	slices.Sort(e.reads)
	own, _ := slices.BinarySearch(e.reads, len(tx.Table.Schema)) // the others are the source's
	e.reads = slices.Compact(e.reads[:own])
	return e
}

// scan calls found with the table's columns followed by its hidden ones.
func (e *editor) scan(ctx context.Context, options scan.Options, files []scan.File, found func(*target, rowSet) error) error {
	table := e.tx.Table
	for _, column := range e.reads {
		options.Columns = append(options.Columns, table.Schema[column])
	}
	for i := 0; e.copies && i < len(files); i++ {
		if err := e.out.stage.CopyFrom(ctx, files[i].Add); err != nil {
			return err
		}
	}
	options.Positions = true
	rows, err := rewrite.NewScan(e.tx.Stage, options)
	if err != nil {
		return err
	}
	joiner := &joiner{most: e.batchRows, pass: func(file *target, rows rowSet) error {
		if err := e.out.from(file.Add); err != nil {
			return err
		}
		return found(file, rows)
	}}
	for batch, err := range rows.Read(ctx, parallel.Slice(files)) {
		if err != nil {
			return err
		}
		read, wide := rewrite.Stable(table, batch), make([]arrow.Array, len(table.Schema))
		for i, column := range e.reads {
			wide[column] = read[i]
		}
		file := batch.File.Tag.(*target)
		file.rows = batch.FileRows
		if err := joiner.add(file, rowSet{columns: append(wide, read[len(e.reads):]...), origins: batch.Positions}, values.BytesOfAll(read)); err != nil {
			return err
		}
	}
	return joiner.flush()
}

func (t *target) toScan() scan.File { return scan.File{Add: t.Add, Candidates: t.candidates, Tag: t} }

func (e *editor) edit(file *target, rules []*rule, rows rowSet) error {
	return dispatch(rules, rows, func(r *rule, rows rowSet) error {
		rows, claimed, err := e.claim(file, rows)
		if err != nil || rows.len() == 0 {
			return err
		}
		if r.action == deletes {
			file.deleted += int64(rows.len())
			file.dropped.Or(claimed)
			return e.out.record("delete", rows.columns, rows.len())
		}
		after, err := r.updatedRows(rows)
		if err != nil {
			return rows.blame(err)
		}
		file.updated += int64(rows.len())
		return e.out.update(file, rows, after)
	})
}

// claim marks rows as gone, and returns those that were not, and their positions.
func (e *editor) claim(file *target, rows rowSet) (rowSet, *roaring64.Bitmap, error) {
	if isRising(rows.origins) {
		claimed := roaring64.BitmapOf(unsigned(rows.origins)...)
		if !claimed.Intersects(file.gone) {
			file.gone.Or(claimed)
			return rows, claimed, nil
		}
	}
	fresh := make([]int32, 0, rows.len())
	for row, position := range rows.origins {
		if file.gone.CheckedAdd(uint64(position)) {
			fresh = append(fresh, int32(row))
		} else if err := e.repeated(rows, row); err != nil {
			return rows, nil, err
		}
	}
	rows = rows.take(fresh)
	return rows, roaring64.BitmapOf(unsigned(rows.origins)...), nil
}
