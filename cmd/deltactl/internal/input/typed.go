package input

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
	"github.com/delta/delta/internal/values/logical"
)

// typedFile is a file that has a schema of its own.
type typedFile struct {
	columns schema.Schema
	// meanings and pandas are what the writer has said besides, until interpret applies it.
	meanings logical.Leaves
	pandas   logical.Pandas
	// next returns a canonical array for each column, or no rows at the end.
	next func() (arrays []arrow.Array, rows int, err error)
}

func openTyped(ctx context.Context, s *source) (stored *typedFile, err error) {
	switch s.format {
	case deltaTable:
		stored, err = openTable(ctx, s)
	case Parquet:
		stored, err = openParquet(ctx, s)
	default:
		stored, err = openArrow(s)
	}
	if err != nil {
		return nil, err
	}
	return interpret(withRangeIndex(stored), s.opts.Table, &s.dialect.Dialect)
}

// typedBatches gives the rows of file the columns and types of the whole input.
func typedBatches(file *typedFile, columns schema.Schema, result *arrow.Schema, marksAbsent bool) nextBatch {
	firstRow, positions := 1, meta.Positions(columns, file.columns)
	return func() (arrow.RecordBatch, error) {
		arrays, rows, err := file.next()
		if err != nil || rows == 0 {
			return nil, err
		}
		fitted := make([]arrow.Array, len(columns))
		for i, column := range columns {
			if j := positions[i]; j >= 0 {
				var row int
				if fitted[i], row, err = fit(arrays[j], file.columns[j].Type, column); err != nil {
					return nil, fmt.Errorf("row %d: column %q: %w", firstRow+row, column.Name, err)
				}
			} else if fitted[i] = values.Repeat(column.Type, nil, rows); !column.Nullable {
				return nil, fmt.Errorf("column %q: %w", column.Name, errNull)
			}
		}
		firstRow += rows
		batch := array.NewRecordBatch(result, fitted, int64(rows))
		if !marksAbsent {
			return batch, nil
		}
		return absent.With(batch, absent.Missing(columns, file.columns, rows)), nil
	}
}

// fit returns a as values of column, or the index of the first that cannot be one.
func fit(a arrow.Array, from schema.Type, column schema.Field) (fitted arrow.Array, row int, err error) {
	if from.Equal(column.Type) {
		fitted, err = values.Canonical(a, column.Type) // nested nullability may differ
	} else {
		fitted, row, err = convert(a, from, column.Type)
	}
	if err == nil && !column.Nullable && fitted.NullN() > 0 {
		for fitted.IsValid(row) {
			row++
		}
		err = errNull
	}
	return fitted, row, err
}
