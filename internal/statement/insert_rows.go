package statement

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/exec"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/rewrite"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// destination is the columns of a table, some of which PARTITION has given a value.
type destination struct {
	columns     schema.Schema
	fixed       schema.Schema
	fixedValues []any
}

func mismatch(format string, args ...any) error {
	return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf(format, args...))
}

// receivers returns the column that each of so many values goes to. Without names, they go by position.
func (d destination) receivers(names []string, count int) (fields schema.Schema, _ error) {
	if names == nil {
		fields = slices.DeleteFunc(slices.Clone(d.columns), func(f schema.Field) bool { return d.fixed.Index(f.Name) >= 0 })
		if len(fields) != count {
			fields = meta.WithoutTransforms(fields)
		}
	}
	for _, name := range names {
		switch position := d.columns.Index(name); {
		case position < 0:
			return nil, errs.Mark(errs.ErrSchemaMismatch, meta.NoColumn([]string{name}, d.columns))
		case fields.Index(name) >= 0, d.fixed.Index(name) >= 0:
			return nil, invalid("the column %s is given twice", schema.QuoteName(name))
		default:
			fields = append(fields, d.columns[position])
		}
	}
	if len(fields) != count {
		return nil, mismatch("there are %d values for the %d columns %v: list the columns after the table, or say BY NAME", count, len(fields), fields.Names())
	}
	return fields, nil
}

// withFixed adds the columns of PARTITION.
func (d destination) withFixed(columns []arrow.Array, rows int) []arrow.Array {
	for i, field := range d.fixed {
		columns = append(columns, values.Repeat(field.Type, d.fixedValues[i], rows))
	}
	return columns
}

// isOpen reports whether a column takes its type from the first values that are not null.
func isOpen(field schema.Field) bool {
	return meta.AnyType(schema.Schema{field}, func(t schema.Type) bool { return t.Kind == schema.Void })
}

func (r *run) rowsToInsert(ctx context.Context, s *parse.Insert, into destination) (array.RecordReader, error) {
	if s.Query != nil {
		return r.queriedRows(ctx, s, into)
	}
	for number, row := range s.Rows {
		if len(row) != len(s.Rows[0]) {
			return nil, invalid("row %d of VALUES has %d values, and the first has %d", number+1, len(row), len(s.Rows[0]))
		}
	}
	fields, err := into.receivers(s.Columns, len(s.Rows[0]))
	if err != nil {
		return nil, err
	}
	return r.writtenRows(ctx, s.Rows, fields, into)
}

// writtenRows converts each value by itself, so that the rows need no common type.
func (r *run) writtenRows(ctx context.Context, rows [][]*expr.Expr, fields schema.Schema, into destination) (array.RecordReader, error) {
	var given schema.Schema
	var columns []arrow.Array
	var written [][]*expr.Expr
	for i, field := range fields {
		cells := make([]*expr.Expr, len(rows))
		for number, row := range rows {
			cells[number] = row[i]
		}
		if !slices.ContainsFunc(cells, func(cell *expr.Expr) bool { return cell != nil }) {
			continue
		}
		column, err := r.writtenColumn(ctx, cells, &field)
		if err != nil {
			return nil, err
		}
		given, columns, written = append(given, field), append(columns, column), append(written, cells)
	}
	given = asInput(slices.Concat(given, into.fixed))
	marks, bits := absent.NewBuilder(given), absent.Bits(given, 0)
	for i, cells := range written {
		for number, cell := range cells {
			if cell == nil {
				marks.Mark(number, bits[i])
			}
		}
	}
	batch := array.NewRecordBatch(given.Arrow(), into.withFixed(columns, len(rows)), int64(len(rows)))
	return array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{absent.With(batch, marks.Finish(len(rows)))})
}

// asInput leaves it to the write to refuse a null.
func asInput(fields schema.Schema) (columns schema.Schema) {
	for _, field := range fields {
		columns = append(columns, schema.Field{Name: field.Name, Type: field.Type, Nullable: true})
	}
	return columns
}

// writtenColumn gives a field that is open the type of its values.
func (r *run) writtenColumn(ctx context.Context, cells []*expr.Expr, field *schema.Field) (_ arrow.Array, err error) {
	open := isOpen(*field)
	for i := 0; i < len(cells) && err == nil; i++ {
		if cells[i] = cells[i].At(r.now); hasExtension(cells[i]) {
			cells[i], err = r.evaluate(ctx, cells[i], *field)
		}
		if open && cells[i] != nil && err == nil {
			err = widenFor(field, cells[i])
		}
	}
	stored := make([]any, len(cells))
	for i := 0; i < len(cells) && err == nil; i++ {
		if cells[i] == nil {
			continue
		}
		if stored[i], err = storedValue(cells[i], *field); err != nil && len(cells) > 1 {
			err = fmt.Errorf("row %d: %w", i+1, err)
		}
	}
	if err != nil {
		return nil, err
	}
	return values.Array(field.Type, stored...), nil
}

func widenFor(field *schema.Field, value *expr.Expr) error {
	bound, err := expr.Bind(value)
	if err != nil {
		return err
	}
	if common, ok := expr.CommonType(field.Type, bound.Type()); ok {
		field.Type = common
	}
	return nil
}

// evaluate returns the constant that a value with subqueries has.
func (r *run) evaluate(ctx context.Context, value *expr.Expr, field schema.Field) (constant *expr.Expr, _ error) {
	written := &parse.Query{Body: &parse.Values{Rows: [][]*expr.Expr{{value}}}}
	q, _, err := r.analyzeToInsert(ctx, written, func(*plan.Query) (schema.Schema, error) { return schema.Schema{field}, nil })
	if err == nil {
		err = rewrite.Query(ctx, q)
	}
	if err != nil {
		return nil, err
	}
	for rows, err := range exec.Run(ctx, q, r.execOptions()) {
		if err != nil {
			return nil, err
		}
		constant = expr.Value(q.Schema[0].Type, values.At(rows.Columns[0], 0))
	}
	return constant, nil
}

func (r *run) queriedRows(ctx context.Context, s *parse.Insert, into destination) (array.RecordReader, error) {
	q, fields, err := r.analyzeToInsert(ctx, s.Query, func(q *plan.Query) (schema.Schema, error) {
		if s.ByName {
			return into.receivers(q.Schema.Names(), len(q.Schema))
		}
		fields, err := into.receivers(s.Columns, len(q.Schema))
		return fields, cmp.Or(err, checkPositions("column", q.Schema, fields))
	})
	if err != nil {
		return nil, err
	}
	constants, casts := constantsOf(q), make([]*expr.Bound, len(fields))
	for i, field := range fields {
		if err := checkMemberPositions(q.Schema[i].Type, field.Type); err != nil && !s.ByName {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
		if casts[i], err = assignment(q.Schema[i], field, constants.Has(q.Columns[i]), s.ByName); err != nil {
			return nil, mismatch("column %s is %s, and cannot take %s, which is %s, without a CAST: %w",
				schema.QuoteName(field.Name), field.Type, schema.QuoteName(q.Schema[i].Name), q.Schema[i].Type, err)
		}
		fields[i].Type = casts[i].Type()
	}
	if err := rewrite.Query(ctx, q); err != nil {
		return nil, err
	}
	read := func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		return parallel.Generate(func(emit func(engine.Rows) bool) error {
			for rows, err := range exec.Run(ctx, q, r.execOptions()) {
				stored := make([]arrow.Array, len(casts))
				for i := 0; i < len(casts) && err == nil; i++ {
					if stored[i], err = casts[i].Eval(rows.Columns[i:i+1], rows.Len); err != nil {
						err = mismatch("column %s: %w", schema.QuoteName(fields[i].Name), err)
					}
				}
				if err != nil || !emit(engine.Rows{Columns: into.withFixed(stored, rows.Len), Len: rows.Len}) {
					return err
				}
			}
			return nil
		})
	}
	return (*deltalog.Scanner)(engine.NewScanner(ctx, asInput(slices.Concat(fields, into.fixed)), read)), nil
}
