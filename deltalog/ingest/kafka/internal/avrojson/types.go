package avrojson

import (
	"fmt"
	"slices"
	"time"

	"github.com/hamba/avro/v2"

	"github.com/delta/delta/actions/schema"
)

// timeType is what an integer counts since 1970.
type timeType struct {
	kind schema.Kind
	unit time.Duration
}

// times has Avro's logical types, and the names that Debezium gives in their place.
var times = map[string]timeType{
	"date":                            {kind: schema.Date},
	"timestamp-millis":                {schema.Timestamp, time.Millisecond},
	"timestamp-micros":                {schema.Timestamp, time.Microsecond},
	"timestamp-nanos":                 {schema.Timestamp, time.Nanosecond},
	"local-timestamp-millis":          {schema.TimestampNTZ, time.Millisecond},
	"local-timestamp-micros":          {schema.TimestampNTZ, time.Microsecond},
	"local-timestamp-nanos":           {schema.TimestampNTZ, time.Nanosecond},
	"io.debezium.time.Date":           {kind: schema.Date},
	"io.debezium.time.Timestamp":      {schema.TimestampNTZ, time.Millisecond},
	"io.debezium.time.MicroTimestamp": {schema.TimestampNTZ, time.Microsecond},
	"io.debezium.time.NanoTimestamp":  {schema.TimestampNTZ, time.Nanosecond},
}

func timeOf(s avro.Schema) (timeType, bool) {
	primitive, is := s.(*avro.PrimitiveSchema)
	if !is || s.Type() != avro.Int && s.Type() != avro.Long {
		return timeType{}, false
	}
	// The library leaves a logical type that it does not know among the properties.
	name, isNamed := primitive.Prop("logicalType").(string)
	if logical := primitive.Logical(); logical != nil {
		name = string(logical.Type())
	} else if !isNamed {
		name, _ = primitive.Prop("connect.name").(string)
	}
	t, isTime := times[name]
	return t, isTime
}

func decimalOf(s avro.Schema) (number *avro.DecimalLogicalSchema) {
	if typed, is := s.(avro.LogicalTypeSchema); is {
		number, _ = typed.Logical().(*avro.DecimalLogicalSchema)
	}
	return number
}

var plainKinds = map[avro.Type]schema.Kind{
	avro.Boolean: schema.Boolean, avro.Int: schema.Integer, avro.Long: schema.Long, avro.Float: schema.Float, avro.Double: schema.Double,
	avro.String: schema.String, avro.Enum: schema.String, avro.Bytes: schema.Binary, avro.Fixed: schema.Binary,
}

// Columns returns those for the fields of a record, all nullable. What has no type of its own,
// such as a union of several or a record within itself, is a STRING.
func Columns(s avro.Schema) schema.Schema { return typeOf(s, nil).Fields }

func typeOf(s avro.Schema, within []string) schema.Type {
	const mostDigits = 38
	text := schema.Type{Kind: schema.String}
	switch s := s.(type) {
	case *avro.RefSchema:
		return typeOf(s.Schema(), within)
	case *avro.UnionSchema:
		if types := slices.DeleteFunc(slices.Clone(s.Types()), func(t avro.Schema) bool { return t.Type() == avro.Null }); len(types) == 1 {
			return typeOf(types[0], within)
		}
	case *avro.ArraySchema:
		return schema.Type{Kind: schema.Array, Elem: new(typeOf(s.Items(), within)), ContainsNull: true}
	case *avro.MapSchema:
		return schema.Type{Kind: schema.Map, Key: &text, Elem: new(typeOf(s.Values(), within)), ContainsNull: true}
	case *avro.RecordSchema:
		if slices.Contains(within, s.FullName()) || len(s.Fields()) == 0 {
			return text
		}
		record := schema.Type{Kind: schema.Struct}
		for _, field := range s.Fields() {
			record.Fields = append(record.Fields, schema.Field{Name: field.Name(), Type: typeOf(field.Type(), append(within, s.FullName())), Nullable: true})
		}
		return record
	}
	if primitive, is := s.(*avro.PrimitiveSchema); is && s.Type() == avro.String && primitive.Prop("connect.name") == "io.debezium.time.ZonedTimestamp" {
		return schema.Type{Kind: schema.Timestamp}
	}
	if t, isTime := timeOf(s); isTime {
		return schema.Type{Kind: t.kind}
	}
	if number := decimalOf(s); number != nil && number.Precision() <= mostDigits {
		return schema.Type{Kind: schema.Decimal, Precision: int32(number.Precision()), Scale: int32(number.Scale())}
	} else if kind, isPlain := plainKinds[s.Type()]; isPlain && number == nil {
		return schema.Type{Kind: kind}
	}
	return text
}

// CheckColumns refuses text for a BINARY and bytes for a STRING. JSON has bytes in base64, so either would land as another value.
func CheckColumns(declared, table schema.Schema) error {
	for _, field := range declared {
		if i := table.Index(field.Name); i >= 0 {
			if err := checkType(field.Type, table[i].Type); err != nil {
				return fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
			}
		}
	}
	return nil
}

func checkType(declared, column schema.Type) error {
	switch {
	case declared.Kind == schema.String && column.Kind == schema.Binary, declared.Kind == schema.Binary && column.Kind == schema.String:
		return fmt.Errorf("it is a %s in the table, and a %s in the message's Avro schema", column, declared)
	case declared.Elem != nil && column.Elem != nil:
		return checkType(*declared.Elem, *column.Elem)
	}
	return CheckColumns(declared.Fields, column.Fields)
}
