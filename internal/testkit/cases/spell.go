package cases

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

func spellField(field arrow.Field) string {
	return strconv.Quote(field.Name) + " " + spellType(field.Type)
}

// spellType leaves out nullability, metadata and how values are laid out.
func spellType(dataType arrow.DataType) string {
	switch t := dataType.(type) {
	case arrow.ExtensionType:
		return spellType(t.StorageType())
	case *arrow.DictionaryType:
		return spellType(t.ValueType)
	case arrow.DecimalType:
		return fmt.Sprintf("decimal(%d,%d)", t.GetPrecision(), t.GetScale())
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return "timestamp_ntz"
		}
		return "timestamp"
	case arrow.BinaryDataType:
		if t.IsUtf8() {
			return "string"
		}
		return "binary"
	case *arrow.MapType:
		return "map<" + spellType(t.KeyType()) + ", " + spellType(t.ItemType()) + ">"
	case arrow.ListLikeType:
		return "array<" + spellType(t.Elem()) + ">"
	case *arrow.StructType:
		var fields []string
		for _, i := range fieldOrder(t) {
			fields = append(fields, spellField(t.Field(i)))
		}
		return "struct<" + strings.Join(fields, ", ") + ">"
	}
	return dataType.String()
}

// fieldOrder is a struct's own order, but a variant's two fields may come in either.
func fieldOrder(t *arrow.StructType) []int {
	if t.NumFields() == 2 && spellField(t.Field(0)) == `"value" binary` && spellField(t.Field(1)) == `"metadata" binary` {
		return []int{1, 0}
	}
	order := make([]int, t.NumFields())
	for i := range order {
		order[i] = i
	}
	return order
}

// spellValue gives two values of a type the same text only if they are equal.
func spellValue(column arrow.Array, row int) string {
	if column.DataType().ID() == arrow.NULL || column.IsNull(row) {
		return "null"
	}
	switch a := column.(type) {
	case array.ExtensionArray:
		return spellValue(a.Storage(), row)
	case *array.Dictionary:
		return spellValue(a.Dictionary(), a.GetValueIndex(row))
	case interface{ Value(int) string }:
		return strconv.Quote(a.Value(row))
	case interface{ Value(int) []byte }:
		return fmt.Sprintf("x'%x'", a.Value(row))
	case *array.Decimal32:
		return fmt.Sprint(int32(a.Value(row)))
	case *array.Decimal64:
		return fmt.Sprint(int64(a.Value(row)))
	case *array.Decimal128:
		return a.Value(row).BigInt().String()
	case *array.Decimal256:
		return a.Value(row).BigInt().String()
	case *array.Timestamp:
		return a.Value(row).ToTime(a.DataType().(*arrow.TimestampType).Unit).Format(time.RFC3339Nano)
	case *array.Map:
		return "{" + strings.Join(slices.Sorted(slices.Values(spellElements(a, row))), ", ") + "}"
	case array.ListLike:
		return "[" + strings.Join(spellElements(a, row), ", ") + "]"
	case *array.Struct:
		var fields []string
		for _, i := range fieldOrder(a.DataType().(*arrow.StructType)) {
			fields = append(fields, spellValue(a.Field(i), row))
		}
		return "(" + strings.Join(fields, ", ") + ")"
	}
	return column.ValueStr(row)
}

func spellElements(list array.ListLike, row int) (elements []string) {
	for i, end := list.ValueOffsets(row); i < end; i++ {
		elements = append(elements, spellValue(list.ListValues(), int(i)))
	}
	return elements
}
