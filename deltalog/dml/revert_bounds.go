package dml

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

const (
	// boundedColumnCount is how many columns have statistics by default.
	boundedColumnCount = 32
	longestBound       = 256
)

// boundsOf returns a filter on the reader's columns that all of some rows pass, so that a search for them can skip files.
func boundsOf(ctx context.Context, reader rowdiff.Reader, rows []scan.File) (*prune.Filter, error) {
	table := reader.Snapshot.Table
	reader.Columns, reader.RowIDs = boundedColumns(table, reader.Columns), false
	extents := make([]extent, len(reader.Columns))
	for batch, err := range reader.Read(ctx, rows) {
		if err != nil {
			return nil, err
		}
		for i, column := range batch.Columns {
			extents[i].include(column)
		}
	}
	var parts []*expr.Expr
	for i, field := range reader.Columns {
		if part := extents[i].test(field); part != nil {
			parts = append(parts, part)
		}
	}
	return prune.New(table, expr.And(parts...))
}

// boundedColumns returns those that SQL orders as an extent does, and whose extremes are quick to find.
func boundedColumns(table *meta.Table, among schema.Schema) (columns schema.Schema) {
	kinds := []schema.Kind{schema.Integer, schema.Long, schema.Date, schema.Timestamp, schema.TimestampNTZ, schema.String}
	for position, field := range table.Schema {
		if among.Index(field.Name) < 0 {
			continue
		}
		declared, err := values.Declared{}.Member(field)
		_, padded, _ := declared.Limit()
		if err == nil && !padded && field.Type.Collation == "" && slices.Contains(kinds, field.Type.Kind) && (position < boundedColumnCount || slices.Contains(table.Partitions, position)) {
			columns = append(columns, field)
		}
	}
	return columns
}

// test returns a predicate that is true for all of a column's values, or nil if SQL cannot spell its bounds.
func (e *extent) test(field schema.Field) *expr.Expr {
	for _, bound := range []any{e.least, e.greatest} {
		if text, isText := bound.(string); isText && (len(text) > longestBound || !utf8.ValidString(text)) {
			return nil
		}
	}
	name := expr.Quote(field.Name)
	sql := name + " IS NULL"
	if e.least != nil {
		if sql = fmt.Sprintf("%s BETWEEN %s AND %s", name, expr.Literal(field.Type, e.least), expr.Literal(field.Type, e.greatest)); e.hasNull {
			sql += " OR " + name + " IS NULL"
		}
	}
	test, err := expr.Parse(sql)
	if err != nil {
		return nil
	}
	return test
}
