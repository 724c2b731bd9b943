package meta

import (
	"slices"
	"sync"

	"github.com/delta/delta/actions/schema"
)

// OpenKey marks a field that has only held nulls, or arrays and maps of them, so that
// its innermost STRING stands in for a type that a later write may give. VOID would
// say the same, but some engines refuse it, and no data file may hold it in an array.
const OpenKey = "delta-go.openType"

var voidType, stringType = schema.Type{Kind: schema.Void}, schema.Type{Kind: schema.String}

// innermost returns what a field's arrays and maps hold, or else its own type.
func innermost(t *schema.Type) *schema.Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// alongside follows two types through the arrays and maps that both have.
func alongside(a, b *schema.Type) (_, _ *schema.Type) {
	for a.Elem != nil && a.Kind == b.Kind {
		a, b = a.Elem, b.Elem
	}
	return a, b
}

// IsOpen reports whether a field has a stand-in for its type.
func IsOpen(field schema.Field) bool {
	return field.Metadata[OpenKey] != nil && innermost(&field.Type).Kind == schema.String
}

func countOpen(columns schema.Schema) (count int) {
	AnyField(columns, func(field schema.Field) bool {
		if IsOpen(field) {
			count++
		}
		return false
	})
	return count
}

// FromInput returns the columns of a table that is made for some input.
func FromInput(input schema.Schema) schema.Schema { return WithStandIns(WithoutNestedNotNull(input)) }

// WithStandIns returns some input's columns as a table holds them, with no VOID.
func WithStandIns(input schema.Schema) schema.Schema {
	return MapFields(input.Clone(), func(field schema.Field) schema.Field {
		for t := &field.Type; t.Elem != nil; t = t.Elem {
			if t.Key != nil && t.Key.Kind == schema.Void {
				*t.Key = stringType
			}
		}
		if t := innermost(&field.Type); t.Kind == schema.Void {
			*t, field.Nullable = stringType, field.Nullable || t == &field.Type
			return field.With(OpenKey, true)
		}
		return field
	})
}

// WithVoids undoes WithStandIns.
func WithVoids(columns schema.Schema) schema.Schema {
	return MapFields(columns.Clone(), func(field schema.Field) schema.Field {
		if IsOpen(field) {
			*innermost(&field.Type) = voidType
		}
		return field
	})
}

// settleable returns the positions of the columns with an open type on which nothing but rows depends.
func (d *Draft) settleable() (positions []int) {
	hasRules := sync.OnceValue(func() bool {
		return len(d.Properties.Constraints()) > 0 || AnyField(d.Schema, func(f schema.Field) bool {
			return f.Metadata[GenerationKey] != nil || f.Metadata[InvariantKey] != nil
		})
	})
	for i, column := range d.Schema {
		if hasOpenType(column) && !slices.Contains(d.PartitionBy, column.Name) && column.Metadata[DefaultKey] == nil &&
			(!hasRules() || d.RuleUsing([]string{column.Name}) == "") {
			positions = append(positions, i)
		}
	}
	return positions
}

func hasOpenType(column schema.Field) bool {
	inner := innermost(&column.Type)
	return IsOpen(column) || inner.Kind == schema.Void || slices.ContainsFunc(inner.Fields, hasOpenType)
}

// OpenSchema returns the columns with VOID wherever a write may still give a type.
func (t *Table) OpenSchema() schema.Schema {
	d := Draft{Schema: t.Schema, Properties: t.Properties, PartitionBy: t.Metadata.PartitionColumns}
	columns := slices.Clone(t.Schema)
	for _, i := range d.settleable() {
		columns[i] = WithVoids(columns[i : i+1])[0]
	}
	return columns
}

// settle gives the places whose type is open the one that some input has for them.
// Package rewrite brings the data files along.
func (d *Draft) settle(input schema.Schema) {
	positions := d.settleable()
	if len(positions) > 0 {
		d.Schema = d.Schema.Clone()
	}
	for _, i := range positions {
		settleFields(d.Schema[i:i+1], input)
	}
}

func settleFields(fields, input schema.Schema) {
	for i := range fields {
		position := input.Index(fields[i].Name)
		if position < 0 {
			continue
		}
		field := &fields[i]
		place, given := alongside(&field.Type, &input[position].Type)
		// A VOID that another writer left within an array gets a stand-in, as no rows could be added otherwise.
		takesVoid := place.Kind == schema.Void && (given.Kind != schema.Void || place != &field.Type)
		if takesVoid || IsOpen(*field) && place.Kind == schema.String && given.Kind != schema.Void {
			*place = newcomer(schema.Field{Type: *given}).Type
			*field = WithStandIns(schema.Schema{field.With(OpenKey, nil)})[0]
		} else {
			settleFields(place.Fields, given.Fields)
		}
	}
}

// SettleAt gives a type to a place in a field of some column, and reports whether that was a stand-in.
func (d *Draft) SettleAt(column string, field *schema.Field, place *schema.Type, to schema.Type) bool {
	if !IsOpen(*field) || place.Kind != schema.String || !slices.Contains(d.settleable(), d.Schema.Index(column)) {
		return false
	}
	*place = Unmapped(schema.Schema{{Type: to}})[0].Type
	*field = field.With(OpenKey, nil)
	return true
}

// Close makes the stand-ins at a path, and within it, the real type.
func (d *Draft) Close(path []string) {
	d.Schema = d.Schema.Clone()
	fields := d.Schema
	for _, name := range path[:len(path)-1] {
		fields = fields[fields.Index(name)].Type.Fields
	}
	i := fields.Index(path[len(path)-1])
	fields[i] = MapFields(fields[i:i+1], func(f schema.Field) schema.Field { return f.With(OpenKey, nil) })[0]
}

// Unsettled returns a column of the table as the files of an earlier definition
// hold it: with a STRING in each place that was open then and has another type now.
// Nulls is the same with VOID. Found says whether there is such a place.
func (t *Table) Unsettled(column schema.Field, before *Table) (stored, nulls schema.Type, found bool) {
	var reopen func(fields, old schema.Schema, as schema.Type)
	reopen = func(fields, old schema.Schema, as schema.Type) {
		for i, field := range fields {
			j := slices.IndexFunc(old, func(f schema.Field) bool { return before.PhysicalName(f) == t.PhysicalName(field) })
			if j < 0 || !hasOpenType(old[j]) {
				continue
			}
			now, then := alongside(&fields[i].Type, &old[j].Type)
			if now.Kind != then.Kind && (then.Kind == schema.Void || then.Kind == schema.String) {
				*now, found = as, true
			} else {
				reopen(now.Fields, then.Fields, as)
			}
		}
	}
	both := schema.Schema{column, column}.Clone()
	reopen(both[:1], before.Schema, stringType)
	reopen(both[1:], before.Schema, voidType)
	return both[0].Type, both[1].Type, found
}
