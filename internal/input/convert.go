package input

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func isInteger(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Long }
func isFloat(t schema.Type) bool   { return t.Kind == schema.Float || t.Kind == schema.Double }
func isNumber(t schema.Type) bool  { return isInteger(t) || isFloat(t) || t.Kind == schema.Decimal }
func isNested(t schema.Type) bool  { return t.Kind >= schema.Array }

func isTimestamp(t schema.Type) bool {
	return t.Kind == schema.Timestamp || t.Kind == schema.TimestampNTZ
}

// convertible reports whether values of one type may fit another. Whether they
// do is checked one by one.
func convertible(from, to schema.Type) bool {
	switch {
	case from.Kind == schema.Void, isNumber(from) && isNumber(to):
		return true
	case isTimestamp(to):
		return isTimestamp(from) || from.Kind == schema.Date
	case from.Kind != to.Kind:
		return false
	case from.Kind == schema.Map && !convertible(*from.Key, *to.Key):
		return false
	case from.Kind == schema.Array, from.Kind == schema.Map:
		return convertible(*from.Elem, *to.Elem)
	}
	for _, field := range from.Fields {
		if i := to.Fields.Index(field.Name); i < 0 || !convertible(field.Type, to.Fields[i].Type) {
			return false
		}
	}
	return true
}

// wider returns the type for a new column that two files give different types.
func wider(a, b schema.Type) schema.Type {
	switch {
	case !convertible(a, b):
		return a
	case !convertible(b, a):
		return b
	case a.Kind == schema.Decimal && b.Kind == schema.Decimal && !a.Equal(b):
		return schema.Type{Kind: schema.Decimal, Precision: values.MaxPrecision, Scale: max(a.Scale, b.Scale)}
	case isNumber(a) && b.Kind > a.Kind, b.Kind == schema.Timestamp:
		return b
	}
	return a
}

// convert returns a canonical array in another type, or the index of the first
// value that the type would change.
func convert(a arrow.Array, from, to schema.Type) (arrow.Array, int, error) {
	if isTimestamp(from) && isTimestamp(to) { // a time without a zone is in UTC
		data := a.Data()
		return array.MakeFromData(array.NewData(to.Arrow(), a.Len(), data.Buffers(), nil, a.NullN(), data.Offset())), 0, nil
	}
	b := array.NewBuilder(memory.DefaultAllocator, to.Arrow())
	b.Reserve(a.Len())
	for i := range a.Len() {
		v, err := convertValue(values.At(a, i), from, to)
		if err != nil {
			return nil, i, err
		}
		values.Append(b, v)
	}
	return b.NewArray(), 0, nil
}

func convertValue(v any, from, to schema.Type) (any, error) {
	switch {
	case v == nil:
		return nil, nil
	case isNested(to):
		return convertNested(v, from, to)
	case from.Equal(to), from.Kind == schema.Float && to.Kind == schema.Double:
		return v, nil
	case isInteger(from) && isInteger(to):
		if least, greatest := values.IntegerRange(to.Kind); v.(int64) >= least && v.(int64) <= greatest {
			return v, nil
		}
	}
	text := string(values.AppendText(nil, from, v))
	converted, err := values.Parse(to, text)
	if err == nil && isFloat(to) && converted != v && !sameNumber(text, string(values.AppendText(nil, to, converted))) {
		err = fmt.Errorf("%q is not a valid %s: it would have to be rounded", text, to)
	}
	return converted, err
}

func convertNested(v any, from, to schema.Type) (_ any, err error) {
	switch to.Kind {
	case schema.Array:
		elements := v.([]any)
		for i := 0; i < len(elements) && err == nil; i++ {
			elements[i], err = convertValue(elements[i], *from.Elem, *to.Elem)
		}
		return elements, err
	case schema.Map:
		entries := v.([]values.Entry)
		for i := 0; i < len(entries) && err == nil; i++ {
			if entries[i].Key, err = convertValue(entries[i].Key, *from.Key, *to.Key); err == nil {
				entries[i].Value, err = convertValue(entries[i].Value, *from.Elem, *to.Elem)
			}
		}
		return entries, err
	}
	fields := make([]any, len(to.Fields))
	for i, field := range from.Fields {
		j := to.Fields.Index(field.Name)
		if fields[j], err = convertValue(v.([]any)[i], field.Type, to.Fields[j].Type); err != nil {
			return nil, fmt.Errorf("field %q: %w", field.Name, err)
		}
	}
	return fields, nil
}
