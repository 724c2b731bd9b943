package expr

import (
	"reflect"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

func TestConvert(t *testing.T) {
	for _, c := range []struct{ from, rows, to, want string }{
		{"BIGINT", `[127, null, -128]`, "TINYINT", "127|NULL|-128"},
		{"BIGINT", `[1, 128]`, "TINYINT", "failed: the value 128 does not fit TINYINT"},
		{"BIGINT", `[9007199254740992]`, "DOUBLE", "9007199254740992.0"},
		{"BIGINT", `[9007199254740993]`, "DOUBLE", "failed: 9007199254740993"},
		{"BIGINT", `[9223372036854775807]`, "DOUBLE", "failed: exactly"},
		{"INT", `[16777217]`, "FLOAT", "failed: 16777217"},
		{"INT", `[999, -999]`, "DECIMAL(5,2)", "999.00|-999.00"},
		{"INT", `[-1000]`, "DECIMAL(5,2)", "failed: -1000"},
		{"DOUBLE", `[2.0, -0.0]`, "INT", "2|0"},
		{"DOUBLE", `[2.5]`, "INT", "failed: 2.5"},
		{"DOUBLE", `["NaN"]`, "DECIMAL(5,2)", "failed: NaN"},
		{"DOUBLE", `[0.1, -19.99]`, "DECIMAL(5,2)", "0.10|-19.99"},
		{"DOUBLE", `[0.125]`, "DECIMAL(5,2)", "failed: 0.125"},
		{"DOUBLE", `[0.1, "NaN", "Infinity"]`, "FLOAT", "0.1|NaN|Infinity"},
		{"DOUBLE", `[0.1, 1e300]`, "FLOAT", "failed: 1.0E300"},
		{"FLOAT", `[0.1]`, "DECIMAL(20,18)", "0.100000000000000000"},
		{"DECIMAL(20,18)", `[0.1]`, "FLOAT", "0.1"},
		{"STRING", `["1d"]`, "DOUBLE", "failed: 1d"},
		{"STRING", `["2024-03-01 1:2:3"]`, "TIMESTAMP", "failed: 1:2:3"},
		{"DECIMAL(5,2)", `[1.50]`, "DECIMAL(2,1)", "1.5"},
		{"DECIMAL(5,2)", `[1.55]`, "DECIMAL(2,1)", "failed: 1.55"},
		{"DECIMAL(21,2)", `[1234567890123456789.01]`, "DOUBLE", "failed: exactly"},
		{"DATE", `["1969-12-31"]`, "TIMESTAMP_NTZ", "1969-12-31T00:00:00"},
		{"DATE", `["+999999-01-01"]`, "TIMESTAMP", "failed: overflow"},
		{"TIMESTAMP_NTZ", `["2024-01-01T10:00", null]`, "TIMESTAMP", "2024-01-01T10:00:00Z|NULL"},
		{"TIMESTAMP", `["1969-12-31T00:00:00Z"]`, "DATE", "1969-12-31"},
		{"TIMESTAMP", `["2024-01-01T00:00:01Z"]`, "DATE", "failed: exactly"},
		{"STRING", `["1", " 007", "2.0"]`, "INT", "1|7|2"},
		{"STRING", `["1.9"]`, "INT", "failed: rounded"},
		{"STRING", `["1,234"]`, "DOUBLE", "failed: 1,234"},
		{"STRING", `["1.23457E+15"]`, "BIGINT", "failed: last digits"},
		{"STRING", `["2024-03-01"]`, "DATE", "2024-03-01"},
		{"STRING", `["03/04/2024"]`, "DATE", "failed: 03/04/2024"},
		{"STRING", `["2024-03-01 10:00+01:00"]`, "TIMESTAMP", "2024-03-01T09:00:00Z"},
		{"STRING", `["2024-03-01 10:00+01:00"]`, "TIMESTAMP_NTZ", "failed: time zone"},
		{"STRING", `["[1, null]"]`, "ARRAY<INT>", "[1,null]"},
		{"INT", `[1]`, "STRING", "1"},
		{"INT", `[0, 1]`, "BOOLEAN", "false|true"},
		{"INT", `[2]`, "BOOLEAN", "failed: exactly"},
		{"INT", `[1]`, "TIMESTAMP", "refused: cannot convert INT to TIMESTAMP"},
		{"BOOLEAN", `[true]`, "INT", "refused: cannot convert"},
		{"ARRAY<STRING>", `[[null], []]`, "ARRAY<VOID>", "[null]|[]"},
		{"ARRAY<STRING>", `[["a"]]`, "ARRAY<VOID>", "failed: does not fit VOID"},
		{"STRUCT<value: BINARY, metadata: BINARY>", `[{"value": "DCo=", "metadata": "AQAA"}, null]`, "VARIANT", "42|NULL"},
		{"STRUCT<metadata: BINARY, value: BINARY>", `[{"value": "DCo=", "metadata": "/w=="}]`, "VARIANT", "failed: not those of a VARIANT"},
		{"STRUCT<d: DATE, n: MAP<INT, ARRAY<DECIMAL(3,2)>>>", `[{"d": "2024-03-01", "n": {"1": [1.50]}}]`, "VARIANT", `{"d":"2024-03-01","n":{"1":[1.50]}}`},
		{"STRING", `["a", null]`, "BINARY", "YQ==|NULL"},
		{"BINARY", `["YQ=="]`, "STRING", "a"},
		{"BINARY", `["/w=="]`, "STRING", "failed: X'FF'"},
		{"VOID", `[null]`, "STRUCT<a: ARRAY<INT>>", "NULL"},
		{"STRUCT<B: INT, a: INT>", `[{"B": 1, "a": 2}, null]`, "STRUCT<a: BIGINT, b: INT NOT NULL, c: DATE>", `{"a":2,"b":1,"c":null}|NULL`},
		{"STRUCT<a: INT, z: INT>", `[null]`, "STRUCT<a: INT>", `refused: the field "z" is not among a`},
		{"ARRAY<STRUCT<a: INT>>", `[[{"a": 1}], null, [{"a": 300}]]`, "ARRAY<STRUCT<a: TINYINT>>", "failed: field element.a: the value 300"},
		{"ARRAY<VOID>", `[[null], []]`, "ARRAY<INT>", "[null]|[]"},
		{"MAP<INT, ARRAY<INT>>", `[{"1": [2]}, null, {"3": null}]`, "MAP<BIGINT, ARRAY<DOUBLE>>", `{"1":[2.0]}|NULL|{"3":null}`},
		{"MAP<INT, INT>", `[{"300": 1}]`, "MAP<TINYINT, INT>", "failed: field key: the value 300"},
	} {
		from, to := typeOf(c.from), typeOf(c.to)
		var got string
		switch a, err := Convert(arrayOf(from, c.rows), from, to); {
		case !Convertible(from, to):
			got = "refused: " + err.Error()
		case err != nil:
			got = "failed: " + err.Error()
		case !reflect.DeepEqual(a.DataType(), to.Arrow()):
			got = a.DataType().String()
		default:
			got = show(to, a)
		}
		if !agrees(got, c.want) {
			t.Errorf("%s %s to %s: got %s, want %s", c.from, c.rows, c.to, got, c.want)
		}
	}
}

func TestValuesUnderANullStructAreIgnored(t *testing.T) {
	from, to := typeOf("STRUCT<a: INT>"), typeOf("STRUCT<a: TINYINT>")
	a := assemble(from, 2, bitmap{0b10}, []arrow.ArrayData{arrayOf(intType, "[1000, 1]").Data()})
	if got := show(to, must(Convert(a, from, to))); got != `NULL|{"a":1}` {
		t.Errorf("Convert gives %s", got)
	}
	nested := must(Bind(must(Parse("s.a")), Relation{Schema: typeOf("STRUCT<s: STRUCT<a: INT>>").Fields}))
	if got := show(intType, must(nested.Eval([]arrow.Array{a}, 2))); got != "NULL|1" {
		t.Errorf("the field is %s", got)
	}
}

func TestStoreAssignment(t *testing.T) {
	for _, c := range []struct{ text, to, want string }{
		{"m", "INT", "1|-999|0|NULL"},
		{"l", "INT", "failed: does not fit INT"},
		{"i", "STRING", "1|0|NULL|-7"},
		{"ts", "DATE", "2024-01-31|1969-12-31|2024-01-31|NULL"},
		{"NULL", "ARRAY<INT>", "NULL|NULL|NULL|NULL"},
		{"'2024-01-02'", "DATE", "2024-01-02|2024-01-02|2024-01-02|2024-01-02"},
		{"'x'", "INT", "refused: 'x' is not a valid INT"},
		{"s", "INT", "refused: cannot store STRING as INT without a CAST"},
		{"b", "INT", "refused: without a CAST"},
		{"if(i = 1, named_struct('q', 1, 'p', 2), NULL)", "STRUCT<p: BIGINT, q: INT>", `{"p":2,"q":1}|NULL|NULL|NULL`},
		{"if(i = 1, struct(1, 2), NULL)", "STRUCT<p: BIGINT, q: INT>", `{"p":1,"q":2}|NULL|NULL|NULL`},
		{"named_struct('p', 1)", "STRUCT<p: INT, q: INT>", "refused: 1 fields"},
	} {
		var got string
		if b, err := must(bindSample(c.text)).CastTo(typeOf(c.to)); err != nil {
			got = "refused: " + err.Error()
		} else if a, err := b.Eval(sampleColumns, sampleRows); err != nil {
			got = "failed: " + err.Error()
		} else {
			got = show(b.Type(), a)
		}
		if !agrees(got, c.want) {
			t.Errorf("%s to %s: got %s, want %s", c.text, c.to, got, c.want)
		}
	}
}
