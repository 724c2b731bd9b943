package main

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// sourceNames returns each name in some SQL that follows the source's alias.
func sourceNames(sql ...string) (names []string) {
	for _, text := range sql {
		tokens, _ := lexSQL(text) // faults have been reported
		for i := 0; i+3 <= len(tokens); i++ {
			isAliased := (tokens[i].is("s") || tokens[i].is("source")) && (i == 0 || !tokens[i-1].is("."))
			if name := sourceName(tokens[i : i+3]); isAliased && name != "" && !containsFold(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// unmentionedColumns returns those that a merge's clauses name, and that no record of JSON
// happens to have. It leaves out a name that may be that of another column, misspelt.
// One of two letters, such as op, is near too many others for their likeness to count.
func unmentionedColumns(source *input.Reader, table schema.Schema, on string, clauses, ignored []string) (missing schema.Schema) {
	if source.DeclaresColumns() {
		return nil
	}
	joined, used := sourceNames(on), sourceNames(append([]string{on}, clauses...)...)
	unused := slices.DeleteFunc(source.Columns().Names(), func(name string) bool { return containsFold(used, name) })
	hasUnknown := slices.ContainsFunc(unused, func(name string) bool { return table.Index(name) < 0 && !containsFold(ignored, name) })
	for _, name := range used {
		switch column := table.Index(name); {
		case source.Columns().Index(name) >= 0, containsFold(joined, name) && !source.IsEmpty():
		case column >= 0:
			missing = append(missing, schema.Field{Name: table[column].Name, Type: table[column].Type, Nullable: true})
		case source.IsEmpty() || !hasUnknown && (len(name) <= 2 || suggest.Nearest(name, unused) == ""):
			missing = append(missing, schema.Field{Name: name, Nullable: true})
		}
	}
	return missing
}

// paddedReader has some further columns, which none of its rows gives.
type paddedReader struct {
	*input.Reader
	padding schema.Schema
	schema  *arrow.Schema
	batch   arrow.RecordBatch
}

func withAbsentColumns(source *input.Reader, padding schema.Schema) array.RecordReader {
	if len(padding) == 0 {
		return source
	}
	return &paddedReader{Reader: source, padding: padding, schema: slices.Concat(source.Columns(), padding).Arrow()}
}

func (r *paddedReader) Next() bool {
	if r.batch = nil; !r.Reader.Next() {
		return false
	}
	given, own := r.Reader.RecordBatch(), absent.Count(r.Columns())
	rows, columns, had := int(given.NumRows()), slices.Clone(given.Columns()), absent.Of(given)
	marks := absent.NewBuilder(slices.Concat(r.Columns(), r.padding))
	for bit := range own {
		for _, row := range absent.Rows(had, bit) {
			marks.Mark(int(row), bit)
		}
	}
	for i, bit := range absent.Bits(r.padding, own) {
		columns = append(columns, values.Repeat(r.padding[i].Type, nil, rows))
		for row := range rows {
			marks.Mark(row, bit)
		}
	}
	r.batch = absent.With(array.NewRecordBatch(r.schema, columns, int64(rows)), marks.Finish(rows))
	return true
}

func (r *paddedReader) Schema() *arrow.Schema { return r.schema }

func (r *paddedReader) RecordBatch() arrow.RecordBatch { return r.batch }

func (r *paddedReader) Record() arrow.RecordBatch { return r.batch }
