package input

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/google/uuid"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/logical"
)

// reading turns the values that a typed file stores at one place into those that it means.
type reading struct {
	to schema.Type
	// read takes a value that is not null. It is nil if the values stay as they are.
	read func(v any) (any, error)
}

func (r reading) of(v any) (any, error) {
	if v == nil || r.read == nil {
		return v, nil
	}
	return r.read(v)
}

// interpreter finds the readings of one file.
type interpreter struct {
	*Dialect
	meanings logical.Leaves
}

// interpret returns the file with its units and zones applied, as the flags and the
// table's columns say, and without pandas' row numbers.
func interpret(stored *typedFile, table schema.Schema, d *Dialect) (*typedFile, error) {
	var columns schema.Schema
	var positions []int
	var readings []reading
	inTable := meta.Positions(stored.columns, table)
	for i, column := range stored.columns {
		if stored.pandas.IsRowNumber(column) && inTable[i] < 0 && len(stored.columns) > 1 {
			continue
		}
		var target schema.Type
		if inTable[i] >= 0 {
			target = table[inTable[i]].Type
		}
		r, err := interpreter{d, stored.meanings}.reading([]string{column.Name}, column.Type, target)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		column.Type = r.to
		columns, positions, readings = append(columns, column), append(positions, i), append(readings, r)
	}
	firstRow := 1
	return &typedFile{columns: columns, next: func() ([]arrow.Array, int, error) {
		arrays, rows, err := stored.next()
		if errors.Is(err, values.ErrNanoseconds) {
			err = withTruncateFlag(err)
		}
		if err != nil || rows == 0 {
			return nil, 0, err
		}
		meant := make([]arrow.Array, len(columns))
		for i, r := range readings {
			var row int
			if meant[i], row, err = r.ofAll(arrays[positions[i]]); err != nil {
				return nil, 0, fmt.Errorf("row %d: column %q: %w", firstRow+row, columns[i].Name, err)
			}
		}
		firstRow += rows
		return meant, rows, nil
	}}, nil
}

// ofAll returns the index of the value that it fails on.
func (r reading) ofAll(a arrow.Array) (arrow.Array, int, error) {
	if r.read == nil {
		return a, 0, nil
	}
	b := array.NewBuilder(memory.DefaultAllocator, r.to.Arrow())
	b.Reserve(a.Len())
	for row := range a.Len() {
		v, err := r.of(values.At(a, row))
		if err != nil {
			return nil, row, err
		}
		values.Append(b, v)
	}
	return b.NewArray(), 0, nil
}

// reading takes the type that the values are for, which is VOID if the table has none.
func (in interpreter) reading(path []string, stored, target schema.Type) (reading, error) {
	leaf := in.meanings.At(path)
	isTime := isTimestamp(target) || target.Kind == schema.Date
	switch {
	case isNested(stored):
		return in.nested(path, stored, target)
	case leaf.Kind == logical.Period:
		return reading{}, errors.New("it holds periods of pandas, for which a table has no type: write them with to_timestamp() or as text")
	case leaf.Kind == logical.UUID && target.Kind == schema.String:
		return reading{target, uuidText}, nil
	case leaf.Kind == logical.TimeOfDay:
		return in.timesOfDay(leaf, target)
	case leaf.Kind.IsDuration():
		return in.durations(leaf, target)
	case leaf.InOtherZone() && isTime && target.Kind != schema.Timestamp:
		return reading{}, fmt.Errorf("its times are in the zone %s, which the table's %s would drop: "+
			"load them into a TIMESTAMP, or write them without a zone", leaf.Zone, target)
	case leaf.Kind == logical.Ticks && isInteger(stored):
		return in.ticks(leaf), nil
	case isTime && isNumber(stored):
		return in.epochs(stored), nil
	case isTime && stored.Kind == schema.String:
		return in.timeTexts(), nil
	}
	return reading{to: stored}, nil
}

func uuidText(v any) (any, error) {
	id, err := uuid.FromBytes([]byte(v.(string)))
	return id.String(), err
}

func (in interpreter) nested(path []string, stored, target schema.Type) (_ reading, err error) {
	if target.Kind != stored.Kind {
		target = schema.Type{Key: &schema.Type{}, Elem: &schema.Type{}}
	}
	var parts []reading
	add := func(name string, stored, target schema.Type) *schema.Type {
		part, failure := in.reading(logical.Extend(path, name), stored, target)
		if parts = append(parts, part); failure != nil && err == nil {
			err = fmt.Errorf("field %q: %w", name, failure)
		}
		return &part.to
	}
	r := reading{to: stored}
	switch stored.Kind {
	case schema.Array:
		r.to.Elem = add("element", *stored.Elem, *target.Elem)
	case schema.Map:
		r.to.Key, r.to.Elem = add("key", *stored.Key, *target.Key), add("value", *stored.Elem, *target.Elem)
	default:
		r.to.Fields = slices.Clone(stored.Fields)
		for i, field := range stored.Fields {
			r.to.Fields[i].Type = *add(field.Name, field.Type, memberType(target, field.Name))
		}
	}
	if slices.ContainsFunc(parts, func(part reading) bool { return part.read != nil }) {
		r.read = func(v any) (any, error) { return v, readParts(v, parts) }
	}
	return r, err
}

// readParts changes an array, map or struct in place.
func readParts(v any, parts []reading) (err error) {
	entries, _ := v.([]values.Entry)
	for i := 0; i < len(entries) && err == nil; i++ {
		if entries[i].Key, err = parts[0].of(entries[i].Key); err == nil {
			entries[i].Value, err = parts[1].of(entries[i].Value)
		}
	}
	members, _ := v.([]any)
	for i := 0; i < len(members) && err == nil; i++ {
		members[i], err = parts[i%len(parts)].of(members[i]) // the elements of an array share one
	}
	return err
}
