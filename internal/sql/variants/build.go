package variants

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/sparkjson"
	"github.com/delta/delta/internal/values"
)

// builder makes a variant from any tree whose nodes add can take.
type builder[T any] struct {
	variant.Builder
	add func(*builder[T], T) error
}

func build[T any](root T, add func(*builder[T], T) error) (any, error) {
	b := &builder[T]{add: add}
	if err := add(b, root); err != nil {
		return nil, err
	}
	built, err := b.Build()
	if err != nil {
		return nil, err
	}
	return values.Variant{Metadata: built.Metadata().Bytes(), Value: built.Bytes()}, nil
}

func (b *builder[T]) array(elements iter.Seq[T]) error {
	start, offsets := b.Offset(), []int{}
	for element := range elements {
		offsets = append(offsets, b.NextElement(start))
		if err := b.add(b, element); err != nil {
			return err
		}
	}
	return b.FinishArray(start, offsets)
}

func (b *builder[T]) object(members iter.Seq2[string, T]) error {
	start, fields := b.Offset(), []variant.FieldEntry{}
	for name, member := range members {
		fields = append(fields, b.NextField(start, name))
		if err := b.add(b, member); err != nil {
			return err
		}
	}
	return b.FinishObject(start, fields)
}

// Parse is parse_json.
func Parse(text string) (any, error) {
	v, ok := sparkjson.First(text, sparkjson.Standard)
	if !ok {
		return nil, fmt.Errorf("%.64q is not valid JSON", text)
	}
	return FromJSON(v)
}

// FromJSON refuses an object that has a name twice.
func FromJSON(v sparkjson.Value) (any, error) { return build(v, addJSON) }

func addJSON(b *builder[sparkjson.Value], v sparkjson.Value) error {
	switch v.Kind() {
	case sparkjson.Null:
		return b.AppendNull()
	case sparkjson.Boolean:
		return b.AppendBool(v == "true")
	case sparkjson.String:
		return b.AppendString(v.Text())
	case sparkjson.Array:
		return b.array(v.Elements())
	case sparkjson.Object:
		return b.object(v.Members())
	case sparkjson.Integer:
		if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
			return b.AppendInt(n)
		}
	}
	if n, ok := values.ParseNumeral(string(v)); ok && n.Scale <= values.MaxPrecision && !strings.ContainsAny(string(v), "eE") {
		if digits, _, fits := n.Decimal(values.MaxPrecision, int32(n.Scale)); fits {
			return appendDecimal(&b.Builder, digits, uint8(n.Scale))
		}
	}
	return b.AppendFloat64(v.Float(64))
}

func appendDecimal(b *variant.Builder, digits decimal128.Num, scale uint8) error {
	switch {
	case scale <= 9 && digits.FitsInPrecision(9):
		return b.AppendDecimal4(scale, decimal.Decimal32(digits.LowBits()))
	case scale <= 18 && digits.FitsInPrecision(18):
		return b.AppendDecimal8(scale, decimal.Decimal64(digits.LowBits()))
	}
	return b.AppendDecimal16(scale, digits)
}

// typed is a value of SQL, or a Value.
type typed struct {
	typ   schema.Type
	value any
}

// Of returns a value of SQL as a variant. The keys of its maps must be strings.
func Of(t schema.Type, v any) (any, error) { return build(typed{t, v}, addTyped) }

// Encode returns a part of a variant as one of its own, which keeps no name from the rest.
func Encode(v Value) (any, error) { return build(typed{value: v}, addTyped) }

func addDecoded(b *builder[typed], v Value) error {
	switch v.Type() {
	case variant.Array:
		var elements []typed
		for element := range v.Value().(variant.ArrayValue).Values() {
			elements = append(elements, typed{value: element})
		}
		return b.array(slices.Values(elements))
	case variant.Object:
		return b.object(func(yield func(string, typed) bool) {
			for name, member := range v.Value().(variant.ObjectValue).Values() {
				if !yield(name, typed{value: member}) {
					return
				}
			}
		})
	}
	return b.UnsafeAppendEncoded(v.Bytes())
}

func addTyped(b *builder[typed], v typed) error {
	switch value := v.value.(type) {
	case nil:
		return b.AppendNull()
	case decimal128.Num:
		return appendDecimal(&b.Builder, value, uint8(v.typ.Scale))
	case Value:
		return addDecoded(b, value)
	case values.Variant:
		decoded, err := Decode(value)
		if err != nil {
			return err
		}
		return addDecoded(b, decoded)
	case []values.Entry:
		return b.object(membersOf(len(value), func(i int) (string, typed) { return value[i].Key.(string), typed{*v.typ.Elem, value[i].Value} }))
	case []any:
		if fields := v.typ.Fields; v.typ.Kind == schema.Struct {
			return b.object(membersOf(len(value), func(i int) (string, typed) { return fields[i].Name, typed{fields[i].Type, value[i]} }))
		}
		elements := make([]typed, len(value))
		for i, element := range value {
			elements[i] = typed{*v.typ.Elem, element}
		}
		return b.array(slices.Values(elements))
	}
	scalar, err := values.AsVariant(v.typ, v.value)
	if err != nil {
		return err
	}
	return b.UnsafeAppendEncoded(scalar.(values.Variant).Value)
}

func membersOf(count int, member func(int) (string, typed)) iter.Seq2[string, typed] {
	return func(yield func(string, typed) bool) {
		for i := range count {
			if !yield(member(i)) {
				return
			}
		}
	}
}
