package changes

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

// oldPrefix starts the name of an old column whose name a new one of another type has taken.
const oldPrefix = "_old_"

// replacement is a first commit that replaced the columns or the partitioning. The
// rows that it deleted are read as the version before it had them.
type replacement struct {
	commit      state.Commit
	before, end *state.Snapshot
	// columns are the last version's, and then the old ones that have no place among them.
	columns schema.Schema
	// places holds the position in columns of each old column.
	places []int
}

// findReplacement returns nil if the last version's layout shows all that the first commit removed.
func (f *feed) findReplacement(ctx context.Context) (*replacement, error) {
	if f.current || f.from == 0 || f.from > f.end.Version || !f.compared && !f.end.Properties.Bool(property.ChangeDataFeed) {
		return nil, nil
	}
	var first state.Commit
	for commit, err := range f.end.Commits(ctx, f.from) {
		if first = commit; err != nil {
			return nil, err
		}
		break
	}
	redefines := slices.ContainsFunc(first.Actions, func(a actions.Action) bool { return a.Metadata != nil })
	if !redefines || !slices.ContainsFunc(first.Actions, removesData) {
		return nil, nil
	}
	before, err := f.end.Log.AtVersion(ctx, f.from-1)
	if err != nil || rowdiff.Keeps(before.Table, f.end.Table) {
		return nil, err
	}
	return newReplacement(first, before, f.end), nil
}

func newReplacement(commit state.Commit, before, end *state.Snapshot) *replacement {
	r := &replacement{commit: commit, before: before, end: end, columns: meta.Nullable(end.Schema)}
	for _, old := range meta.Nullable(before.Schema) {
		place := end.Schema.Index(old.Name)
		if place < 0 || !holds(r.columns[place].Type, old.Type) {
			for r.columns.Index(old.Name) >= 0 {
				old.Name = oldPrefix + old.Name
			}
			place, r.columns = len(r.columns), append(r.columns, old)
		}
		r.places = append(r.places, place)
	}
	return r
}

func holds(newer, older schema.Type) bool {
	return newer.Equal(older) || casts.Widen.Allows(older, newer)
}

func (r *replacement) deleted(file scan.File) bool {
	from := file.Tag.(origin)
	return r != nil && from.version == r.commit.Version && from.changeType == deleted
}

// replacedFiles yields those whose rows the replacement deleted.
func (f *feed) replacedFiles(ctx context.Context) iter.Seq2[scan.File, error] {
	return parallel.Generate(func(emit func(scan.File) bool) error {
		files, err := f.filesOf(ctx, f.replaced.commit)
		for _, file := range files {
			if f.replaced.deleted(file) && !emit(file) {
				break
			}
		}
		return err
	})
}

// read yields the deleted rows and then the later changes, all with the replacement's columns and _change_type.
func (r *replacement) read(ctx context.Context, gone iter.Seq2[scan.File, error], where *expr.Expr, later iter.Seq2[scan.Batch, error]) iter.Seq2[scan.Batch, error] {
	return parallel.Generate(func(emit func(scan.Batch) bool) error {
		old, err := scan.New(r.before, scan.Options{Columns: r.before.Schema})
		if err != nil {
			return err
		}
		for batch, err := range old.Read(ctx, gone) {
			if err == nil {
				batch, err = r.fromOld(batch, where)
			}
			if err != nil || batch.Rows > 0 && !emit(batch) {
				return err
			}
		}
		for batch, err := range later {
			if err == nil {
				batch, err = r.fromNew(batch, r.end.Schema)
			}
			if err != nil || !emit(batch) {
				return err
			}
		}
		return nil
	})
}

func (r *replacement) nulls(rows int) []arrow.Array {
	columns := make([]arrow.Array, len(r.columns)+1)
	for i, column := range r.columns {
		columns[i] = values.Repeat(column.Type, nil, rows)
	}
	return columns
}

func (r *replacement) fromOld(batch scan.Batch, where *expr.Expr) (_ scan.Batch, err error) {
	columns := r.nulls(batch.Rows)
	for i, place := range r.places {
		if columns[place], err = expr.Convert(batch.Columns[i], r.before.Schema[i].Type, r.columns[place].Type); err != nil {
			return batch, err
		}
	}
	if batch.Columns = columns; where == nil {
		return batch, nil
	}
	predicate, err := expr.BindPredicate(where, expr.Relation{Schema: r.columns})
	if err != nil {
		return batch, err
	}
	kept, err := predicate.Select(columns, batch.Rows)
	batch.Columns, batch.Rows = values.TakeAll(columns, kept), len(kept)
	return batch, err
}

func (r *replacement) fromNew(batch scan.Batch, own schema.Schema) (_ scan.Batch, err error) {
	columns := r.nulls(batch.Rows)
	for i, column := range own {
		if columns[i], err = expr.Convert(batch.Columns[i], column.Type, r.columns[i].Type); err != nil {
			return batch, err
		}
	}
	columns[len(r.columns)], batch.Columns = batch.Columns[len(own)], columns
	return batch, nil
}
