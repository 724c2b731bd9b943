package source

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/stats"
)

// summaries reads what the log says of some columns, file by file.
type summaries struct {
	table   *meta.Table
	columns schema.Schema
	// file holds the statistics of the file that was last asked about.
	file stats.File
}

func (t *Table) newSummaries(columns schema.Schema) *summaries {
	s := &summaries{table: t.Snapshot.Table, columns: columns}
	for _, field := range columns {
		s.file.Columns = append(s.file.Columns, stats.Column{Path: []string{s.table.PhysicalName(field)}, Type: field.Type})
	}
	return s
}

func (s *summaries) of(add *actions.Add) (summary Summary, known bool) {
	if summary.Rows, known = scan.LiveRows(add); !known || len(s.columns) == 0 {
		return summary, known
	}
	s.file.Decode(add.Stats)
	for i, field := range s.columns {
		column, logged := ColumnSummary{Present: -1}, &s.file.Columns[i]
		switch {
		case field.Type.Collation != "": // the log orders it by its bytes
		case s.table.IsPartition(field.Name):
			value, err := s.table.PartitionValue(field, add.PartitionValues)
			if err != nil {
				return summary, false // the scan will say why
			}
			if column.Present = 0; value != nil && summary.Rows > 0 {
				column = ColumnSummary{summary.Rows, value, value}
			}
		// Deleted rows may have set the bounds, and writers disagree on the null count of a nested value.
		case add.DeletionVector != nil, s.file.Wide, !field.Type.Kind.IsScalar():
		default:
			if logged.NullCount >= 0 {
				column.Present = summary.Rows - logged.NullCount
			}
			column.Min, column.Max = exactly(field.Type, logged.Min), exactly(field.Type, logged.Max)
		}
		summary.Columns = append(summary.Columns, column)
	}
	return summary, true
}

// exactDigits survive a writer that passes decimals through a double.
const exactDigits = 15

// exactly returns nil for a bound that some writer cuts, rounds, or keeps NaN out of.
func exactly(t schema.Type, bound any) any {
	switch t.Kind {
	case schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Date:
		return bound
	case schema.Decimal:
		if digits, isKnown := bound.(decimal128.Num); isKnown && t.Precision <= exactDigits {
			return digits
		}
	}
	return nil
}

// Estimate implements Source.
func (t *Table) Estimate(ctx context.Context, where *expr.Expr, names []string) (Estimate, error) {
	// A file without statistics is taken to spend so much on a row.
	const guessedRowBytes = 50
	filter, err := prune.New(t.Snapshot.Table, where)
	if err != nil {
		return Estimate{}, err
	}
	var columns schema.Schema
	for _, name := range names {
		columns = append(columns, t.Schema()[t.Schema().Index(name)])
	}
	e, s := Estimate{Bounds: map[string][2]any{}}, t.newSummaries(columns)
	var counts prune.Counts
	for add, err := range t.Snapshot.Files(ctx, filter.Query(&counts)) {
		if err != nil {
			return Estimate{}, err
		}
		summary, known := s.of(add)
		if !known {
			e.Rows += float64(add.Size) / guessedRowBytes
			continue
		}
		e.Rows += float64(summary.Rows)
		for i, column := range summary.Columns {
			if column.Min == nil {
				column.Min, column.Max = s.file.Columns[i].Min, s.file.Columns[i].Max
			}
			e.widen(names[i], column.Min, column.Max)
		}
	}
	e.AllRows = e.Rows * float64(counts.Files.Load()) / float64(max(counts.AfterStats.Load(), 1))
	return e, nil
}

func (e *Estimate) widen(column string, least, greatest any) {
	if least == nil || greatest == nil {
		return
	}
	bounds, seen := e.Bounds[column]
	if !seen || values.Compare(least, bounds[0]) < 0 {
		bounds[0] = least
	}
	if !seen || values.Compare(greatest, bounds[1]) > 0 {
		bounds[1] = greatest
	}
	e.Bounds[column] = bounds
}
