package statement

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/values/absent"
)

// neededField is one that a record must not leave out, as a query would make that null.
type neededField struct {
	origin
	// replaces says that the table has a value to keep, also for each member. Otherwise it has a default.
	replaces bool
}

// bits returns the marks that say that a record lacks the field, or a part of it.
func (f neededField) bits() (bits []int) {
	fields, first := f.source.Schema(), 0
	for _, name := range f.path {
		position := fields.Index(name)
		if position < 0 {
			return bits
		}
		bit := absent.Bits(fields, first)[position]
		bits, fields, first = append(bits, bit), fields[position].Type.Fields, bit+1
	}
	for member := 0; f.replaces && member < absent.Count(fields); member++ {
		bits = append(bits, first+member)
	}
	return bits
}

func (f neededField) leftOutBy(record int) error {
	if f.replaces {
		return fmt.Errorf("record %d leaves out %s, or a member of it, which may mean null or the old value: to keep the old one, merge from the file itself "+
			"and without subqueries, or SET it to coalesce(new, old); for null, SET it to coalesce(new, NULL)", record, f.origin)
	}
	return fmt.Errorf("record %d leaves out %s, which may mean null or the value that the table fills in: for the table's, "+
		"use deltactl append or merge; for another, write coalesce(column, value), where the value may be NULL", record, f.origin)
}

// checkAreGiven reads the inputs that might lack one of the fields.
func checkAreGiven(ctx context.Context, needed []neededField) error {
	for len(needed) > 0 {
		input := needed[0].source.(*catalog.Input)
		own := slices.DeleteFunc(slices.Clone(needed), func(f neededField) bool {
			return f.source != input || input.IsUniform && f.to.Kind != schema.Struct
		})
		if needed = slices.DeleteFunc(needed, func(f neededField) bool { return f.source == input }); len(own) == 0 {
			continue
		}
		if err := input.ReadMarked(ctx, func(rows array.RecordReader) error { return findGap(rows, own) }); err != nil {
			return err
		}
	}
	return nil
}

func findGap(rows array.RecordReader, needed []neededField) error {
	bits := make([][]int, len(needed))
	for i, field := range needed {
		bits[i] = field.bits()
	}
	for before := 0; rows.Next(); before += int(rows.RecordBatch().NumRows()) {
		for i, field := range needed {
			for _, bit := range bits[i] {
				if gaps := absent.Rows(absent.Of(rows.RecordBatch()), bit); len(gaps) > 0 {
					return field.leftOutBy(before + int(gaps[0]) + 1)
				}
			}
		}
	}
	return rows.Err()
}
