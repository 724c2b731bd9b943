package parquetio

import (
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// A shredded value is a group of "value", which has variant bytes, and
// "typed_value", which has a primitive, or a list or struct of such groups.
const (
	untypedPart = iota
	typedPart
	metadataPart
)

var errNotVariant = errors.New("the file holds a group that is not laid out as a variant")

func (p *planner) planVariant(f *field, at position) (err error) {
	at.byName = true
	isShredded := at.node.child("typed_value") != nil
	if at.node.child("metadata") == nil || !isShredded && at.node.child("value") == nil {
		return inColumn(at.path, errNotVariant)
	}
	if !isShredded {
		f.children, err = p.planFields(at, variantFields)
		return err
	}
	parts, err := shreddedType(at.shape)
	if err != nil {
		return inColumn(at.path, err)
	}
	parts.Fields = append(parts.Fields, variantFields[0])
	f.shredded, err = p.plan(at, parts)
	return err
}

func shreddedType(group shape) (_ schema.Type, err error) {
	if !group.isStruct() {
		return schema.Type{}, errNotVariant
	}
	typed := schema.Field{Name: "typed_value", Nullable: true}
	if n := group.child(typed.Name); n != nil {
		typed.Type, err = typedValueType(shape{node: n})
	}
	return schema.Type{Kind: schema.Struct, Fields: schema.Schema{variantFields[1], typed}}, err
}

func typedValueType(s shape) (_ schema.Type, err error) {
	if list, element := s.list(); list != nil {
		elem, err := shreddedType(element)
		return schema.Type{Kind: schema.Array, Elem: &elem, ContainsNull: true}, err
	}
	if s.isLeaf() {
		return s.leafType()
	}
	fields := make(schema.Schema, len(s.children))
	for i, child := range s.children {
		fields[i] = schema.Field{Name: child.name, Nullable: true}
		if fields[i].Type, err = shreddedType(shape{node: child}); err != nil {
			return schema.Type{}, err
		}
	}
	return schema.Type{Kind: schema.Struct, Fields: fields}, nil
}

func (f *field) buildShredded(n int) (arrow.ArrayData, error) {
	data, err := f.shredded.build(n)
	if err != nil {
		return nil, err
	}
	parts := array.NewStructData(data)
	out := array.NewBuilder(memory.DefaultAllocator, f.arrow)
	for row := range n {
		v, err := f.shredded.rebuild(parts, row)
		if err != nil {
			return nil, inColumn(f.path, corrupt("invalid shredded variant: %v", err))
		}
		values.Append(out, v)
	}
	return out.NewArray().Data(), nil
}

func bytesOf(parts *array.Struct, part, row int) []byte {
	return parts.Field(part).(*array.Binary).Value(row)
}

func isTyped(parts *array.Struct, row int) bool {
	typed := parts.Field(typedPart)
	return typed.DataType().ID() != arrow.NULL && typed.IsValid(row)
}

func (f *field) rebuild(parts *array.Struct, row int) (any, error) {
	if parts.IsNull(row) {
		return nil, nil
	}
	stored := values.Variant{Metadata: bytesOf(parts, metadataPart, row), Value: bytesOf(parts, untypedPart, row)}
	if !isTyped(parts, row) && len(stored.Value) > 0 {
		return stored, nil
	}
	metadata, err := variant.NewMetadata(stored.Metadata)
	if err != nil {
		return nil, err
	}
	b := variantBuilder{variant.NewBuilderFromMeta(metadata), metadata}
	if err := b.appendGroup(f, parts, row); err != nil {
		return nil, err
	}
	v, err := b.Build()
	return values.Variant{Metadata: v.Metadata().Bytes(), Value: v.Bytes()}, err
}

// variantBuilder is used in place of Arrow's variant extension, whose bytes
// for one object differ from run to run.
type variantBuilder struct {
	*variant.Builder
	metadata variant.Metadata
}

func (b variantBuilder) appendGroup(group *field, parts *array.Struct, row int) error {
	untyped, f := bytesOf(parts, untypedPart, row), group.children[typedPart]
	switch typed := parts.Field(typedPart); {
	case !isTyped(parts, row) && len(untyped) == 0:
		return b.AppendNull()
	case !isTyped(parts, row):
		return b.UnsafeAppendEncoded(untyped)
	case f.typ.Kind == schema.Struct:
		return b.appendObject(f, typed.(*array.Struct), row, untyped)
	case len(untyped) > 0:
		return errors.New("it has both a value and a typed value")
	case f.typ.Kind == schema.Array:
		return b.appendArray(f, typed.(*array.List), row)
	default:
		return b.appendPrimitive(f, values.At(typed, row))
	}
}

func (b variantBuilder) appendArray(f *field, list *array.List, row int) error {
	start := b.Offset()
	var offsets []int
	for i, end := list.ValueOffsets(row); i < end; i++ {
		offsets = append(offsets, b.NextElement(start))
		if err := b.appendGroup(f.children[0], list.ListValues().(*array.Struct), int(i)); err != nil {
			return err
		}
	}
	return b.FinishArray(start, offsets)
}

func (b variantBuilder) appendObject(f *field, object *array.Struct, row int, untyped []byte) error {
	start := b.Offset()
	var members []variant.FieldEntry
	for i, member := range f.typ.Fields {
		parts := object.Field(i).(*array.Struct)
		if !isTyped(parts, row) && len(bytesOf(parts, untypedPart, row)) == 0 {
			continue
		}
		members = append(members, b.NextField(start, member.Name))
		if err := b.appendGroup(f.children[i], parts, row); err != nil {
			return err
		}
	}
	if len(untyped) == 0 {
		return b.FinishObject(start, members)
	}
	rest, err := variant.NewWithMetadata(b.metadata, untyped)
	if err != nil {
		return err
	}
	others, ok := rest.Value().(variant.ObjectValue)
	if !ok {
		return errors.New("it has the fields of an object beside a value that is none")
	}
	for name, v := range others.Values() {
		if slices.ContainsFunc(f.typ.Fields, func(shredded schema.Field) bool { return shredded.Name == name }) {
			continue
		}
		members = append(members, b.NextField(start, name))
		if err := b.UnsafeAppendEncoded(v.Bytes()); err != nil {
			return err
		}
	}
	return b.FinishObject(start, members)
}

func (b variantBuilder) appendPrimitive(f *field, v any) error {
	leaf := f.column.leaf
	switch v := v.(type) {
	case bool:
		return b.AppendBool(v)
	case int64:
		switch {
		case f.typ.Kind == schema.Date:
			return b.AppendDate(arrow.Date32(v))
		case isTimestampKind(f.typ.Kind):
			return b.AppendTimestamp(arrow.Timestamp(v), leaf.unit != nanos, f.typ.Kind == schema.Timestamp)
		case leaf.annotation == asTime:
			return b.AppendTimeMicro(arrow.Time64(v))
		}
		return b.AppendInt(v)
	case float64:
		if f.typ.Kind == schema.Float {
			return b.AppendFloat32(float32(v))
		}
		return b.AppendFloat64(v)
	case decimal128.Num:
		switch scale := uint8(f.typ.Scale); {
		case f.typ.Precision <= 9:
			return b.AppendDecimal4(scale, decimal.Decimal32(v.LowBits()))
		case f.typ.Precision <= 18:
			return b.AppendDecimal8(scale, decimal.Decimal64(v.LowBits()))
		default:
			return b.AppendDecimal16(scale, v)
		}
	}
	switch text := v.(string); {
	case f.typ.Kind == schema.String:
		return b.AppendString(text)
	case leaf.annotation == asUUID && len(text) == 16:
		return b.AppendUUID([16]byte([]byte(text)))
	default:
		return b.AppendBinary([]byte(text))
	}
}
