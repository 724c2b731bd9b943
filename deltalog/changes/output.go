package changes

import (
	"iter"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// The values of _change_type.
const (
	inserted  = "insert"
	deleted   = "delete"
	preimage  = "update_preimage"
	postimage = "update_postimage"
)

// origin says where the rows of a file come from.
type origin struct {
	version, micros int64
	// changeType is empty for a cdc file, whose rows say it themselves.
	changeType string
}

// mark lists deletes before inserts, so that applying them in order is right.
func (o origin) mark(change rowdiff.Change) []scan.File {
	files := slices.Concat(change.Before, change.After)
	for i := range files {
		if o.changeType = inserted; i < len(change.Before) {
			o.changeType = deleted
		}
		files[i].Tag = o
	}
	return files
}

// output is the shape of the rows that a caller gets, and the caller's choice among them.
type output struct {
	columns schema.Schema
	// stamped says that _commit_version and _commit_timestamp follow _change_type.
	stamped bool
	// keys pair a deleted row with an inserted one, as an update.
	keys schema.Schema
	// early is the part of the predicate that can be tested as files are read, and late the rest. Either may be nil.
	early *expr.Expr
	late  *expr.Bound
}

func newOutput(table, columns schema.Schema, on []string, where *expr.Expr) (o *output, err error) {
	o = &output{columns: columns}
	if o.keys, err = keyColumns(table, on); err != nil || where == nil {
		return o, err
	}
	if _, err := expr.BindPredicate(where, expr.Relation{Schema: columns}); err != nil {
		return nil, err
	}
	// A test of another column could leave out one half of an update, which would then pass for a delete.
	if len(o.keys) > 0 {
		table = o.keys
	}
	var early, late []*expr.Expr
	for _, part := range where.Conjuncts() {
		if _, err := expr.BindPredicate(part, expr.Relation{Schema: table}); err == nil && !part.IsVolatile() {
			early = append(early, part)
		} else {
			late = append(late, part)
		}
	}
	if o.early = expr.And(early...); len(late) > 0 {
		o.late, err = expr.BindPredicate(expr.And(late...), expr.Relation{Schema: columns})
	}
	return o, err
}

func keyColumns(table schema.Schema, on []string) (schema.Schema, error) {
	paths := make([][]string, len(on))
	for i, name := range on {
		path, err := meta.ResolveText(table, name)
		if err != nil {
			return nil, err
		}
		paths[i] = schema.Schema(path).Names()
	}
	return meta.Project(table, paths), nil
}

// label takes batches whose last column is the place of _change_type.
func (o *output) label(batches iter.Seq2[scan.Batch, error]) iter.Seq2[engine.Rows, error] {
	return parallel.Generate(func(emit func(engine.Rows) bool) error {
		for batch, err := range batches {
			var rows engine.Rows
			if err == nil {
				rows, err = o.labelled(batch)
			}
			if err != nil || rows.Len > 0 && !emit(rows) {
				return err
			}
		}
		return nil
	})
}

func (o *output) labelled(batch scan.Batch) (engine.Rows, error) {
	from, columns := batch.File.Tag.(origin), batch.Columns
	if from.changeType != "" {
		columns[len(columns)-1] = values.Repeat(typeColumn.Type, from.changeType, batch.Rows)
	} else if columns[len(columns)-1].NullN() > 0 {
		return engine.Rows{}, errs.Mark(errs.ErrDamagedFile,
			errs.New(errs.ErrCorrupt, "the change file %s of version %d has a row without %s", batch.File.Path, from.version, typeColumn.Name))
	}
	if o.stamped {
		columns = append(columns, values.Repeat(versionColumn.Type, from.version, batch.Rows), values.Repeat(timeColumn.Type, from.micros, batch.Rows))
	}
	if o.late == nil {
		return engine.Rows{Columns: columns, Len: batch.Rows}, nil
	}
	kept, err := o.late.Select(columns, batch.Rows)
	return engine.Rows{Columns: values.TakeAll(columns, kept), Len: len(kept)}, err
}
