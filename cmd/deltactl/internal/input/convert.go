package input

import (
	"slices"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/casts"
)

func isInteger(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Long }
func isFloat(t schema.Type) bool   { return t.Kind == schema.Float || t.Kind == schema.Double }
func isNumber(t schema.Type) bool  { return isInteger(t) || isFloat(t) || t.Kind == schema.Decimal }
func isNested(t schema.Type) bool  { return t.Kind.IsNested() }

func isTimestamp(t schema.Type) bool {
	return t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}

// convertible reports whether values of one type may fit a column of the table.
// Whether they do is checked one by one.
func convertible(from, to schema.Type) bool { return expr.Convertible(from, to) }

// agrees reports whether a file's column may go into the one that was planned for it.
// Where the table gives no type, nothing says whether 007 is a number or 7 a text,
// so the files must have types that are alike.
func agrees(found, planned, declared schema.Type) bool {
	switch {
	case declared.Kind == schema.Void:
		return expr.Alike(found, planned)
	case found.Kind != planned.Kind || declared.Kind != planned.Kind:
	case found.Elem != nil && !agrees(*found.Elem, *planned.Elem, *declared.Elem):
		return false
	case slices.ContainsFunc(found.Fields, func(f schema.Field) bool {
		return !agrees(f.Type, memberType(planned, f.Name), memberType(declared, f.Name))
	}):
		return false
	}
	return convertible(found, planned)
}

// memberType is VOID for a field that the type lacks.
func memberType(t schema.Type, name string) schema.Type {
	if i := t.Fields.Index(name); i >= 0 {
		return t.Fields[i].Type
	}
	return schema.Type{}
}

// combine returns t with each part replaced by what pick makes of it and of its match in other.
func combine(t, other schema.Type, pick func(part, match schema.Type) schema.Type) schema.Type {
	if t.Kind != other.Kind || !isNested(t) {
		return pick(t, other)
	}
	if t.Key != nil {
		t.Key = new(combine(*t.Key, *other.Key, pick))
	}
	if t.Elem != nil {
		t.Elem = new(combine(*t.Elem, *other.Elem, pick))
	}
	t.Fields = slices.Clone(t.Fields)
	for i, field := range t.Fields {
		t.Fields[i].Type = combine(field.Type, memberType(other, field.Name), pick)
	}
	return t
}

// typeOfAll returns the type for a new column that some typed files have, or VOID for none.
func typeOfAll(typed []typedColumn) (t schema.Type) {
	for _, other := range typed {
		t = wider(withFieldsOf(t, other.typ), other.typ)
	}
	return t
}

// wider returns the type for a new column that two files give different types.
func wider(a, b schema.Type) schema.Type { return combine(a, b, widerScalar) }

func widerScalar(a, b schema.Type) schema.Type {
	if a.Kind > b.Kind && isNumber(a) && isNumber(b) {
		a, b = b, a
	}
	switch {
	case a.Equal(b), !casts.Alike.Allows(a, b):
		return a
	case isNumber(a) && b.Kind == schema.Decimal:
		return schema.Type{Kind: schema.Decimal, Precision: values.MaxPrecision, Scale: max(a.Scale, b.Scale)}
	case isInteger(a) && isFloat(b):
		return schema.Type{Kind: schema.Double}
	case isNumber(a), !casts.Alike.Allows(b, a), b.Kind == schema.Timestamp:
		return b
	}
	return a
}

// taking returns the type of a table's column once it has taken in what the input
// has for it: a type where it is VOID, and a wider one if the table may widen.
func (o Options) taking(column, found schema.Type) schema.Type {
	return combine(column, found, func(part, match schema.Type) schema.Type {
		switch {
		case part.Kind == schema.Void:
			return allowNulls(match)
		case o.Widens:
			return casts.Evolved(part, match)
		}
		return part
	})
}

// convert returns a canonical array in another type, or the index of the first
// value that the type would change.
func convert(a arrow.Array, from, to schema.Type) (arrow.Array, int, error) {
	converted, err := expr.Convert(a, from, to)
	if err == nil {
		return converted, 0, nil
	}
	row := sort.Search(a.Len(), func(last int) bool {
		_, failure := expr.Convert(array.NewSlice(a, 0, int64(last+1)), from, to)
		if failure != nil {
			err = failure
		}
		return failure != nil
	})
	return nil, row, err
}
