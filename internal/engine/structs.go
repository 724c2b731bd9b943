package engine

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/write"
)

// Fitter fits Go structs to the table's newest columns. Mentioned holds the names by which SQL calls their fields.
func (t *Table) Fitter(ctx context.Context, mentioned ...string) write.Fitter {
	return func(rows write.Structs, given *arrow.Schema) (write.Layout, error) {
		if !write.IsPliable(given) {
			return rows.Layout(nil, nil), nil
		}
		head, err := t.log.Recent(ctx)
		if err != nil {
			return write.Layout{}, err
		}
		if head.Exists() {
			if layout := rows.Layout(head.Schema, mentioned); fits(head.Table, layout.Columns, false) {
				return layout, nil
			}
		}
		// Another writer may just have made the table, or added the column.
		if head, err = t.log.Refresh(ctx); err != nil {
			return write.Layout{}, err
		}
		var columns schema.Schema
		if head.Exists() {
			columns = head.Schema
		} else if t.onWrite != nil {
			columns = t.onWrite.Schema
		}
		return rows.Layout(columns, mentioned), nil
	}
}

// FitterFor fits Go structs to some columns.
func FitterFor(columns schema.Schema) write.Fitter {
	return func(rows write.Structs, _ *arrow.Schema) (write.Layout, error) { return rows.Layout(columns, nil), nil }
}
