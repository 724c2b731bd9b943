package schema

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// A variant is a struct of two binaries. As in Spark, a mark on its
// "metadata" member tells it from an ordinary struct.
const variantMark = "variant"

var arrowTypes = [...]arrow.DataType{
	Void:         arrow.Null,
	Boolean:      arrow.FixedWidthTypes.Boolean,
	Byte:         arrow.PrimitiveTypes.Int8,
	Short:        arrow.PrimitiveTypes.Int16,
	Integer:      arrow.PrimitiveTypes.Int32,
	Long:         arrow.PrimitiveTypes.Int64,
	Float:        arrow.PrimitiveTypes.Float32,
	Double:       arrow.PrimitiveTypes.Float64,
	String:       arrow.BinaryTypes.String,
	Binary:       arrow.BinaryTypes.Binary,
	Date:         arrow.FixedWidthTypes.Date32,
	Timestamp:    &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: "UTC"},
	TimestampNTZ: &arrow.TimestampType{Unit: arrow.Microsecond},
	Variant: arrow.StructOf(
		arrow.Field{
			Name: "metadata", Type: arrow.BinaryTypes.Binary,
			Metadata: arrow.NewMetadata([]string{variantMark}, []string{"true"}),
		},
		arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary},
	),
	YearMonthInterval: arrow.FixedWidthTypes.MonthInterval,
	DayTimeInterval:   arrow.FixedWidthTypes.Duration_us,
}

// Arrow returns the Arrow schema that scans of these columns have.
func (s Schema) Arrow() *arrow.Schema { return arrow.NewSchema(s.arrowFields(), nil) }

func (s Schema) arrowFields() []arrow.Field {
	fields := make([]arrow.Field, len(s))
	for i, f := range s {
		fields[i] = arrow.Field{Name: f.Name, Type: f.Type.Arrow(), Nullable: f.Nullable || f.Type.Kind == Void}
	}
	return fields
}

// Arrow returns the Arrow type that scans give values of this type.
// Timestamps are in microseconds, and so are the durations of a day-time interval.
// A variant is a struct of the binary fields "metadata" and "value". Collations are left out.
func (t Type) Arrow() arrow.DataType {
	switch t.Kind {
	case Decimal:
		return &arrow.Decimal128Type{Precision: t.Precision, Scale: t.Scale}
	case Array:
		return arrow.ListOfField(arrow.Field{Name: "element", Type: t.Elem.Arrow(), Nullable: t.ContainsNull})
	case Map:
		m := arrow.MapOf(t.Key.Arrow(), t.Elem.Arrow())
		m.SetItemNullable(t.ContainsNull)
		return m
	case Struct:
		return arrow.StructOf(t.Fields.arrowFields()...)
	}
	return arrowTypes[t.Kind]
}

// FromArrow returns the Delta schema that holds every value of an Arrow
// schema. Unsigned integers get the next wider type, a timestamp without a
// zone becomes TIMESTAMP_NTZ, and a duration INTERVAL DAY TO SECOND.
func FromArrow(s *arrow.Schema) (Schema, error) { return fromArrowFields(s.Fields(), 0) }

func fromArrowFields(fields []arrow.Field, depth int) (Schema, error) {
	out := make(Schema, len(fields))
	for i, f := range fields {
		t, err := fromArrowType(f.Type, depth)
		if err != nil {
			return nil, inColumn(f.Name, err)
		}
		out[i] = Field{Name: f.Name, Type: t, Nullable: f.Nullable}
	}
	return out, nil
}

var kindsByArrowID = map[arrow.Type]Kind{
	arrow.NULL: Void, arrow.BOOL: Boolean,
	arrow.INT8: Byte, arrow.INT16: Short, arrow.INT32: Integer, arrow.INT64: Long,
	arrow.UINT8: Short, arrow.UINT16: Integer, arrow.UINT32: Long,
	arrow.FLOAT16: Float, arrow.FLOAT32: Float, arrow.FLOAT64: Double,
	arrow.STRING: String, arrow.LARGE_STRING: String, arrow.STRING_VIEW: String,
	arrow.BINARY: Binary, arrow.LARGE_BINARY: Binary, arrow.BINARY_VIEW: Binary, arrow.FIXED_SIZE_BINARY: Binary,
	arrow.DATE32: Date, arrow.DATE64: Date,
}

func fromArrowType(dt arrow.DataType, depth int) (Type, error) {
	if depth > maxDepth {
		return Type{}, errTooDeep
	}
	if kind, ok := kindsByArrowID[dt.ID()]; ok {
		return Type{Kind: kind}, nil
	}
	switch dt := dt.(type) {
	case *arrow.Uint64Type:
		return Type{Kind: Decimal, Precision: 20}, nil
	case *arrow.MonthIntervalType:
		return Interval(Year, Month), nil
	case *arrow.DurationType:
		return Interval(Day, Second), nil
	case *arrow.TimestampType:
		if dt.TimeZone == "" {
			return Type{Kind: TimestampNTZ}, nil
		}
		return Type{Kind: Timestamp}, nil
	case arrow.DecimalType:
		t := Type{Kind: Decimal, Precision: dt.GetPrecision(), Scale: dt.GetScale()}
		return t, t.validate(depth)
	case *arrow.DictionaryType:
		return fromArrowType(dt.ValueType, depth)
	case arrow.ExtensionType:
		if name := dt.ExtensionName(); name == "arrow.parquet.variant" || name == "parquet.variant" {
			return Type{Kind: Variant}, nil
		}
		return fromArrowType(dt.StorageType(), depth)
	case *arrow.MapType:
		key, err := fromArrowType(dt.KeyType(), depth+1)
		if err != nil {
			return Type{}, err
		}
		elem, err := fromArrowType(dt.ItemType(), depth+1)
		return Type{Kind: Map, Key: &key, Elem: &elem, ContainsNull: dt.ItemField().Nullable}, err
	case arrow.ListLikeType:
		elem, err := fromArrowType(dt.Elem(), depth+1)
		return Type{Kind: Array, Elem: &elem, ContainsNull: dt.ElemField().Nullable}, err
	case *arrow.StructType:
		if f, ok := dt.FieldByName("metadata"); ok && f.Metadata.FindKey(variantMark) >= 0 {
			return Type{Kind: Variant}, nil
		}
		fields, err := fromArrowFields(dt.Fields(), depth+1)
		return Type{Kind: Struct, Fields: fields}, err
	}
	return Type{}, fmt.Errorf("the Arrow type %s has no Delta equivalent", dt)
}
