package stats

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func typeOf(text string) schema.Type {
	t, err := schema.ParseType(text)
	if err != nil {
		panic(err)
	}
	return t
}

func decodeColumn(t schema.Type, text string) Column {
	f := File{Columns: []Column{{Path: []string{"c"}, Type: t}}}
	f.Decode(text)
	return f.Columns[0]
}

func encodeColumn(t schema.Type, value any, prefix int) string {
	return (&File{NumRecords: 1, Columns: []Column{{Path: []string{"c"}, Type: t, Min: value, Max: value}}}).Encode(prefix)
}

func encloses(c Column, value any) bool {
	return (c.Min == nil || values.Compare(c.Min, value) <= 0) && (c.Max == nil || values.Compare(c.Max, value) >= 0)
}

func TestRoundedBoundsOfOtherWritersStillHoldTheValue(t *testing.T) {
	for _, c := range []struct{ kind, bound, value, outside string }{
		{"TIMESTAMP", `"2024-01-01T00:00:00.456Z"`, "2024-01-01T00:00:00.456999Z", "2024-01-01T00:00:00.458Z"},
		{"TIMESTAMP", `"1850-01-01T00:53:28.000+00:53"`, "1850-01-01T00:00:00Z", "1850-01-01T00:02:00Z"},
		{"TIMESTAMP", `"9999-12-31T23:59:59.999Z"`, "9999-12-31T23:59:59.999999Z", "9999-12-31T23:59:59Z"},
		{"STRING", `"abc"`, "abc😀", "abd"},
		{"STRING", `"abc\ufffd"`, "abc😀", "abd"},
		{"STRING", `"abc\ud83d"`, "abc😀", "abd"},
		{"DECIMAL(21,2)", `1.2345678901234568e+18`, "1234567890123456789.01", "1234567890123466789.01"},
		{"DECIMAL(5,2)", `-1.5`, "-1.50", "-1.51"},
		{"DOUBLE", `0.1`, "0.10000000149011612", "0.11"},
		{"BIGINT", `9007199254740993`, "9007199254740993", "9007199254740992"},
	} {
		kind := typeOf(c.kind)
		column := decodeColumn(kind, `{"minValues":{"c":`+c.bound+`},"maxValues":{"c":`+c.bound+`}}`)
		for text, want := range map[string]bool{c.value: true, c.outside: false} {
			if value, err := values.Parse(kind, text); err != nil || encloses(column, value) != want {
				t.Errorf("%s read as %v to %v; holds %s should be %t (%v)", c.bound, column.Min, column.Max, text, want, err)
			}
		}
	}
}

func TestWrittenBounds(t *testing.T) {
	long := strings.Repeat("a", 32)
	decimal, _ := values.Parse(typeOf("DECIMAL(21,2)"), "1234567890123456789.01")
	for _, c := range []struct {
		kind      string
		value     any
		low, high string
	}{
		{"STRING", long + "😀1234567", `"c":"` + long + `"`, `"c":"` + long[1:] + `b"`},
		{"DECIMAL(21,2)", decimal, `"c":1234567890123456789.01`, `"c":1234567890123456789.01`},
		{"TIMESTAMP", int64(-1), `"c":"1969-12-31T23:59:59.999Z"`, `"c":"1969-12-31T23:59:59.999Z"`},
		{"TIMESTAMP", int64(math.MaxInt64), "", ""},
		{"DOUBLE", math.NaN(), "", ""},
		{"DOUBLE", math.Inf(1), "", ""},
		{"DOUBLE", 0.0, `"c":-0.0`, `"c":0.0`},
		{"FLOAT", math.Copysign(0, -1), `"c":-0.0`, `"c":0.0`},
		{"BINARY", "x", "", ""},
	} {
		want := `{"numRecords":1,"minValues":{` + c.low + `},"maxValues":{` + c.high + `},"nullCount":{"c":0}}`
		if got := encodeColumn(typeOf(c.kind), c.value, 32); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNestedColumnsAndUnknownCounts(t *testing.T) {
	f := File{NumRecords: Unknown}
	for i, path := range [][]string{{"s", "t", "a"}, {"s", "a"}, {"u", "a"}, {"s.a"}} {
		f.Columns = append(f.Columns, Column{Path: path, Type: typeOf("INT"), Min: int64(i), NullCount: Unknown})
	}
	const want = `{"minValues":{"s":{"t":{"a":0},"a":1},"u":{"a":2},"s.a":3},"maxValues":{},"nullCount":{}}`
	if got := f.Encode(32); got != want {
		t.Errorf("got %s", got)
	}
	if f.Decode(want); f.Encode(32) != want {
		t.Errorf("read as %+v", f)
	}
}

func TestMalformedStatisticsAreUnknown(t *testing.T) {
	for _, text := range []string{"", "null", `{"numRecords":1,"minValues":{"c":1}`, `{"numRecords":-2,"minValues":{"c":"x"},"nullCount":{"c":{}}}`} {
		if c := decodeColumn(typeOf("INT"), text); c.Min != nil || c.NullCount != Unknown || NumRecords(text) != Unknown {
			t.Errorf("%s: %+v", text, c)
		}
	}
}

func TestVectorKeepsThePhysicalCountAndWidensBounds(t *testing.T) {
	text := Widen(`{"tightBounds":true,"numRecords":10,"minValues":{"c":1}}`, 10)
	var f File
	if f.Decode(text); text != `{"numRecords":10,"minValues":{"c":1},"tightBounds":false}` || !f.Wide {
		t.Errorf("got %s", text)
	}
}

var fuzzedTypes = []string{"BIGINT", "STRING", "FLOAT", "DOUBLE", "DECIMAL(38,9)", "DATE", "TIMESTAMP", "TIMESTAMP_NTZ"}

func FuzzDecode(f *testing.F) {
	for _, bound := range []string{`1e30`, `"\u00e9"`, `"2024-01-01T00:00:00.1+01:00"`, `{"a":[1]}`} {
		f.Add(`{"numRecords":1,"maxValues":{"c":` + bound + `},"nullCount":{"c":0}}`)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, kind := range fuzzedTypes {
			decodeColumn(typeOf(kind), text)
		}
		if wide := Widen(text, 3); !json.Valid([]byte(wide)) || NumRecords(wide) != 3 {
			t.Fatalf("widened to %s", wide)
		}
	})
}

func FuzzBoundsEncloseTheValue(f *testing.F) {
	for _, text := range []string{"abc😀", "a\xffb", "\U0010FFFF\U0010FFFFa", "a\uFFFCb", "a\uD7FFb", "\uFFFD", "\"\\\x00"} {
		f.Add(text, uint8(2), int64(-1234567), 0.1)
	}
	f.Fuzz(func(t *testing.T, text string, prefix uint8, n int64, x float64) {
		for i, value := range []any{n, text, float64(float32(x)), x, decimal128.New(n>>8, uint64(n)), int64(int32(n)), n, n} {
			kind := typeOf(fuzzedTypes[i])
			encoded := encodeColumn(kind, value, int(prefix))
			if !json.Valid([]byte(encoded)) || !utf8.ValidString(encoded) || !encloses(decodeColumn(kind, encoded), value) {
				t.Fatalf("%s %#v: %s", kind, value, encoded)
			}
			// Other readers take string bounds as they stand.
			var plain struct{ MinValues, MaxValues struct{ C any } }
			if kind.Kind == schema.String && (json.Unmarshal([]byte(encoded), &plain) != nil ||
				!encloses(Column{Min: plain.MinValues.C, Max: plain.MaxValues.C}, value)) {
				t.Fatalf("%q: %s", text, encoded)
			}
		}
	})
}

func TestDecimalBoundsThatPassedThroughADouble(t *testing.T) {
	const greatest, least = "9223372036854775807", "-9223372036854775808"
	for _, c := range []struct{ kind, bound, value, outside string }{
		{"DECIMAL(38,0)", "1234567890123456768", "1234567890123456789", "1234567890123466789"},
		{"DECIMAL(38,0)", "-1234567890123456768", "-1234567890123456789", "-1234567890123466789"},
		{"DECIMAL(38,0)", greatest, "1e30", "9e18"},
		{"DECIMAL(19,0)", greatest, "9223372036854775296", "9e18"},
		{"DECIMAL(38,0)", least, "-1e30", "-9e18"},
		// After a widening, and by way of a checkpoint's typed statistics.
		{"DECIMAL(38,2)", "1234567890123456768.00", "1234567890123456789", "1234567890123466789"},
		{"DECIMAL(38,2)", greatest + ".00", "1e30", "9e18"},
		// No double is these, so they stay tight.
		{"DECIMAL(38,0)", "1234567890123456789", "1234567890123456789", "1234567890123456790"},
		{"DECIMAL(38,2)", "1234567890123456768.01", "1234567890123456768.01", "1234567890123456768.02"},
	} {
		kind := typeOf(c.kind)
		column := decodeColumn(kind, `{"minValues":{"c":`+c.bound+`},"maxValues":{"c":`+c.bound+`}}`)
		for text, want := range map[string]bool{c.value: true, c.outside: false} {
			if value, err := values.Parse(kind, text); err != nil || encloses(column, value) != want {
				t.Errorf("%s read as %v to %v; holds %s should be %t (%v)", c.bound, column.Min, column.Max, text, want, err)
			}
		}
	}
}
