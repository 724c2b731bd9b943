package catalog

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/values"
)

// Columns parses a list of columns that is known to be valid.
func Columns(definition string) schema.Schema {
	columns, err := schema.Parse(definition)
	if err != nil {
		panic(fmt.Errorf("the columns %s: %w", definition, err))
	}
	return columns
}

// listing returns rows that are made one by one, of table values.
func listing(columns schema.Schema, list func(ctx context.Context, add func(row ...any) bool) error) *source.Stream {
	const batchRows, guessedRows = 1024, 1000
	open := func(ctx context.Context) iter.Seq2[engine.Rows, error] {
		return parallel.Generate(func(emit func(engine.Rows) bool) error {
			pending, count, wanted := make([][]any, len(columns)), 0, true
			flush := func() {
				rows := engine.Rows{Len: count}
				for i, column := range columns {
					rows.Columns, pending[i] = append(rows.Columns, values.Array(column.Type, pending[i]...)), pending[i][:0]
				}
				count, wanted = 0, emit(rows)
			}
			err := list(ctx, func(row ...any) bool {
				for i, value := range row {
					pending[i] = append(pending[i], value)
				}
				if count++; count == batchRows {
					flush()
				}
				return wanted
			})
			if err == nil && wanted && count > 0 {
				flush()
			}
			return err
		})
	}
	return &source.Stream{Columns: columns, RowsGuess: guessedRows, Open: open}
}

// Fixed is listing for rows that are at hand.
func Fixed(columns schema.Schema, rows ...[]any) *source.Stream {
	return listing(columns, func(_ context.Context, add func(...any) bool) error {
		for i := 0; i < len(rows) && add(rows[i]...); i++ {
		}
		return nil
	})
}

// TextMap returns a MAP<STRING, STRING> in the order of its keys.
func TextMap(pairs map[string]string) []values.Entry {
	entries := make([]values.Entry, 0, len(pairs))
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		entries = append(entries, values.Entry{Key: key, Value: pairs[key]})
	}
	return entries
}

// TextArray returns an ARRAY<STRING>.
func TextArray(texts []string) []any {
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = text
	}
	return items
}

// OrNull returns null for an empty text.
func OrNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
