package cases

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func TestOnlyLogicalDifferencesCount(t *testing.T) {
	spell := func(dataType arrow.DataType, value string) string {
		column, _, err := array.FromJSON(memory.DefaultAllocator, dataType, strings.NewReader("[null,"+value+"]"))
		if err != nil {
			t.Fatal(err)
		}
		return spellType(dataType) + " " + spellValue(array.NewSlice(column, 1, 2), 0)
	}
	binaries := func(a, b string) arrow.DataType {
		return arrow.StructOf(arrow.Field{Name: a, Type: arrow.BinaryTypes.Binary}, arrow.Field{Name: b, Type: arrow.BinaryTypes.Binary})
	}
	text, double, micros := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Float64, arrow.FixedWidthTypes.Timestamp_us
	decimal, pairs, list := &arrow.Decimal128Type{Precision: 5, Scale: 2}, arrow.MapOf(text, text), arrow.ListOf(text)
	const (
		noon    = `"2024-01-01T12:00:00Z"`
		a, b    = `{"key":"a","value":"1"}`, `{"key":"b","value":"2"}`
		variant = `{"metadata":"AQ==","value":"Ag=="}`
	)
	for name, c := range map[string]struct {
		left, right string
		same        bool
	}{
		"large string":    {spell(text, `"a"`), spell(arrow.BinaryTypes.LargeString, `"a"`), true},
		"timestamp unit":  {spell(micros, noon), spell(arrow.FixedWidthTypes.Timestamp_ns, noon), true},
		"decimal storage": {spell(decimal, `"-1.50"`), spell(&arrow.Decimal64Type{Precision: 5, Scale: 2}, `"-1.50"`), true},
		"map order":       {spell(pairs, "["+a+","+b+"]"), spell(pairs, "["+b+","+a+"]"), true},
		"variant order":   {spell(binaries("metadata", "value"), variant), spell(binaries("value", "metadata"), variant), true},
		"struct order":    {spell(binaries("a", "b"), "null"), spell(binaries("b", "a"), "null"), false},
		"map value":       {spell(pairs, "["+a+"]"), spell(pairs, `[{"key":"a","value":null}]`), false},
		"list order":      {spell(list, `["a","b"]`), spell(list, `["b","a"]`), false},
		"empty list":      {spell(list, `[]`), spell(list, "null"), false},
		"binary":          {spell(text, "null"), spell(arrow.BinaryTypes.Binary, "null"), false},
		"time zone":       {spell(micros, "0"), spell(&arrow.TimestampType{Unit: arrow.Microsecond}, "0"), false},
		"microsecond":     {spell(micros, noon), spell(micros, `"2024-01-01T12:00:00.000001Z"`), false},
		"precision":       {spell(decimal, "null"), spell(&arrow.Decimal128Type{Precision: 6, Scale: 2}, "null"), false},
		"last bit":        {spell(double, "1"), spell(double, "1.0000000000000002"), false},
	} {
		if (c.left == c.right) != c.same {
			t.Errorf("%s: %s against %s", name, c.left, c.right)
		}
	}
}
