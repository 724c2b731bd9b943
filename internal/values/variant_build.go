package values

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
)

// AsVariant returns a value as a Variant. A struct of the binaries "metadata" and
// "value" is taken for the encoding of one, which is how most writers store it.
func AsVariant(t schema.Type, v any) (any, error) {
	metadata, value := t.Fields.Index("metadata"), t.Fields.Index("value")
	if len(t.Fields) == 2 && min(metadata, value) >= 0 && t.Fields[0].Type.Kind == schema.Binary && t.Fields[1].Type.Kind == schema.Binary {
		part := func(i int) []byte {
			bytes, _ := v.([]any)[i].(string)
			return []byte(bytes)
		}
		encoded := Variant{part(metadata), part(value)}
		if _, err := variant.New(encoded.Metadata, encoded.Value); err != nil {
			return nil, fmt.Errorf("its metadata and value are not those of a VARIANT: %w", err)
		}
		return encoded, nil
	}
	var b variant.Builder
	if err := buildVariant(&b, t, v); err != nil {
		return nil, err
	}
	built, err := b.Build()
	if err != nil {
		return nil, err
	}
	return Variant{built.Metadata().Bytes(), built.Bytes()}, nil
}

func buildVariant(b *variant.Builder, t schema.Type, v any) error {
	if v == nil {
		return b.AppendNull()
	}
	switch t.Kind {
	case schema.Float:
		return b.AppendFloat32(float32(v.(float64)))
	case schema.Decimal:
		return b.AppendDecimal16(uint8(t.Scale), v.(decimal128.Num))
	case schema.Binary:
		return b.AppendBinary([]byte(v.(string)))
	case schema.Date:
		return b.AppendDate(arrow.Date32(v.(int64)))
	case schema.Timestamp, schema.TimestampNTZ:
		return b.AppendTimestamp(arrow.Timestamp(v.(int64)), true, t.Kind == schema.Timestamp)
	case schema.YearMonthInterval, schema.DayTimeInterval:
		return errors.New("a VARIANT cannot hold an INTERVAL")
	case schema.Variant:
		return errors.New("a VARIANT cannot be put within another")
	case schema.Array:
		start, offsets := b.Offset(), []int{}
		for _, element := range v.([]any) {
			offsets = append(offsets, b.NextElement(start))
			if err := buildVariant(b, *t.Elem, element); err != nil {
				return err
			}
		}
		return b.FinishArray(start, offsets)
	case schema.Map:
		entries := v.([]Entry)
		return buildObject(b, len(entries), func(i int) (string, schema.Type, any) {
			return string(AppendText(nil, *t.Key, entries[i].Key)), *t.Elem, entries[i].Value
		})
	case schema.Struct:
		return buildObject(b, len(t.Fields), func(i int) (string, schema.Type, any) {
			return t.Fields[i].Name, t.Fields[i].Type, v.([]any)[i]
		})
	}
	return b.Append(v)
}

func buildObject(b *variant.Builder, members int, member func(i int) (name string, t schema.Type, v any)) error {
	start, fields := b.Offset(), make([]variant.FieldEntry, members)
	for i := range fields {
		name, t, v := member(i)
		fields[i] = b.NextField(start, name)
		if err := buildVariant(b, t, v); err != nil {
			return err
		}
	}
	return b.FinishObject(start, fields)
}
