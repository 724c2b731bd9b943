package values

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func typeOf(text string) schema.Type { return must(schema.ParseType(text)) }

func TestParseAndFormat(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"BOOLEAN", "TRUE", "true"}, {"INT", "1e3", "1000"}, {"BIGINT", "-9223372036854775808", "-9223372036854775808"},
		{"FLOAT", "0.1", "0.1"}, {"DOUBLE", "3", "3.0"}, {"DOUBLE", "-inf", "-Infinity"}, {"DOUBLE", "1e-7", "1e-07"},
		{"DECIMAL(21,2)", "1234567890123456789.01", "1234567890123456789.01"}, {"DECIMAL(3,3)", "-5E-2", "-0.050"},
		{"DATE", "0001-1-1", "0001-01-01"}, {"DATE", "10000-01-01", "+10000-01-01"}, {"DATE", "-0001-12-31", "-0001-12-31"},
		{"TIMESTAMP", "9999-12-31 23:59:59.999999", "9999-12-31T23:59:59.999999Z"},
		{"TIMESTAMP", "1850-01-01T00:00:00+00:53:28", "1849-12-31T23:06:32Z"},
		{"TIMESTAMP_NTZ", "2024-02-29", "2024-02-29T00:00:00"}, {"BINARY", "AP8=", "AP8="},
		{"STRUCT<a: INT, b: ARRAY<STRING>>", `{"B": ["\u0001\"", null]}`, `{"a":null,"b":["\u0001\"",null]}`},
		{"MAP<DATE, DOUBLE>", `{"2024-01-01": "NaN"}`, `{"2024-01-01":"NaN"}`},
		{"VARIANT", `{"a": [1, true, null, "x"]}`, `{"a":[1,true,null,"x"]}`},
	} {
		typ := typeOf(c.typ)
		v := must(Parse(typ, c.text))
		if got := string(AppendText(nil, typ, v)); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.typ, c.text, got, c.want)
		}
		if data := AppendJSON(nil, typ, v); !json.Valid(data) || Compare(must(ParseJSON(typ, data)), v) != 0 {
			t.Errorf("%s %s: its JSON is %s", c.typ, c.text, data)
		}
	}
}

func TestParseNeverChangesAValue(t *testing.T) {
	for _, c := range []struct{ typ, text, want string }{
		{"TINYINT", "128", "out of range"}, {"BIGINT", "9223372036854775808", "out of range"}, {"INT", "1.5", "rounded"},
		{"INT", "", "not a valid INT"}, {"FLOAT", "1e39", "out of range"}, {"DOUBLE", "0x1p2", "not a valid"},
		{"DECIMAL(3,1)", "100", "out of range"}, {"DECIMAL(3,1)", "0.05", "rounded"}, {"DECIMAL(3,1)", "1e999999", "out of range"},
		{"DATE", "2023-02-29", "not a valid"}, {"TIMESTAMP", "2024-01-01 24:00", "not a valid"},
		{"TIMESTAMP", "2024-01-01 00:00:00.0000001", "rounded"}, {"TIMESTAMP", "999999-01-01", "out of range"},
		{"STRING", "\xff", "UTF-8"}, {"STRUCT<a: INT>", `{"b": 1}`, `no field "b"`}, {"ARRAY<INT>", "{}", "not a valid"},
	} {
		if v, err := Parse(typeOf(c.typ), c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %q: got %v, %v; want %s", c.typ, c.text, v, err, c.want)
		}
	}
}

var partitionCases = []struct{ typ, text, want string }{
	{"DECIMAL(5,2)", "-1.50", "-1.50"}, {"DECIMAL(38,10)", "0E-10", "0.0000000000"},
	{"TIMESTAMP", "2024-01-01 00:00:00", "2024-01-01T00:00:00.000000Z"},
	{"TIMESTAMP", "2024-01-01T00:00:00.5Z", "2024-01-01T00:00:00.500000Z"},
	{"TIMESTAMP_NTZ", "2024-01-01 00:00:00", "2024-01-01 00:00:00.000000"},
	{"DATE", "2024-01-01", "2024-01-01"}, {"BOOLEAN", "false", "false"}, {"SMALLINT", "-7", "-7"},
	{"DOUBLE", "1.0E10", "10000000000.0"}, {"FLOAT", "NaN", "NaN"}, {"BINARY", "\x01\x02", "\x01\x02"}, {"STRING", "a/b%", "a/b%"},
}

func TestPartitionValuesAreWrittenInTheProtocolsForm(t *testing.T) {
	for _, c := range partitionCases {
		typ := typeOf(c.typ)
		if got := must(FormatPartition(typ, must(ParsePartition(typ, c.text)))); got != c.want {
			t.Errorf("%s %s: got %s, want %s", c.typ, c.text, got, c.want)
		}
	}
	if text, err := FormatPartition(typeOf("BINARY"), "\xff"); err == nil {
		t.Errorf("bytes that JSON cannot hold give %q", text)
	}
	if v, err := ParsePartition(typeOf("ARRAY<INT>"), "[1]"); err == nil {
		t.Errorf("an array gives %v", v)
	}
}

func TestEmptyPartitionValueIsNullAndTheWordNullIsNot(t *testing.T) {
	typ := typeOf("STRING")
	if empty, word := must(ParsePartition(typ, "")), must(ParsePartition(typ, "null")); empty != nil || word != "null" {
		t.Errorf("got %#v and %#v", empty, word)
	}
}

func FuzzPartitionValue(f *testing.F) {
	var types []schema.Type
	for i, c := range partitionCases {
		types = append(types, typeOf(c.typ))
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, choice uint8, text string) {
		typ := types[int(choice)%len(types)]
		v, err := ParsePartition(typ, text)
		if err != nil {
			return
		}
		if stored := At(Array(typ, v), 0); Compare(stored, v) != 0 {
			t.Fatalf("%s %v is stored as %v", typ, v, stored)
		}
		if written, err := FormatPartition(typ, v); err == nil {
			if again, err := ParsePartition(typ, written); err != nil || Compare(again, v) != 0 {
				t.Fatalf("%s %v is written as %q, which gives %v, %v", typ, v, written, again, err)
			}
		}
	})
}
