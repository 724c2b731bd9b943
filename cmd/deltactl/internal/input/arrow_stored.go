package input

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// storedType returns a type of the same layout, with integers and bytes for the times
// that a table lacks. The file's meanings say what those stand for.
func storedType(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.Time32Type, *arrow.MonthIntervalType:
		return arrow.PrimitiveTypes.Int32
	case *arrow.Time64Type, *arrow.DurationType:
		return arrow.PrimitiveTypes.Int64
	case *arrow.TimestampType:
		if t.Unit == arrow.Nanosecond {
			return arrow.PrimitiveTypes.Int64
		}
	case *arrow.DayTimeIntervalType, *arrow.MonthDayNanoIntervalType:
		return &arrow.FixedSizeBinaryType{ByteWidth: t.(arrow.FixedWidthDataType).Bytes()}
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: storedType(t.ValueType), Ordered: t.Ordered}
	case *arrow.StructType:
		return arrow.StructOf(storedFields(t.Fields())...)
	case *arrow.MapType:
		return arrow.MapOfFields(storedField(t.KeyField()), storedField(t.ItemField()))
	case *arrow.ListType:
		return arrow.ListOfField(storedField(t.ElemField()))
	case *arrow.LargeListType:
		return arrow.LargeListOfField(storedField(t.ElemField()))
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), storedField(t.ElemField()))
	case *arrow.ListViewType:
		return arrow.ListViewOfField(storedField(t.ElemField()))
	case *arrow.LargeListViewType:
		return arrow.LargeListViewOfField(storedField(t.ElemField()))
	}
	return t
}

func storedField(field arrow.Field) arrow.Field {
	field.Type = storedType(field.Type)
	return field
}

func storedFields(fields []arrow.Field) []arrow.Field {
	stored := make([]arrow.Field, len(fields))
	for i, field := range fields {
		stored[i] = storedField(field)
	}
	return stored
}

// asStored gives some data the type that storedType made of its own.
func asStored(data arrow.ArrayData, t arrow.DataType) *array.Data {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		entries := asStored(data.Dictionary(), dictionary.ValueType)
		return array.NewDataWithDictionary(t, data.Len(), data.Buffers(), data.NullN(), data.Offset(), entries)
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		if children[i] = child; t.ID() != arrow.EXTENSION {
			children[i] = asStored(child, t.(arrow.NestedType).Fields()[i].Type)
		}
	}
	return array.NewData(t, data.Len(), data.Buffers(), children, data.NullN(), data.Offset())
}
