package expr

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func typeOf(text string) schema.Type { return must(schema.ParseType(text)) }

// arrayOf reads a JSON list. The result is a slice, so that offsets matter.
func arrayOf(t schema.Type, list string) arrow.Array {
	return sliced(t, must(values.Parse(schema.Type{Kind: schema.Array, Elem: &t}, list)).([]any))
}

func sliced(t schema.Type, rows []any) arrow.Array {
	padded := append([]any{nil, rows[len(rows)-1], nil}, rows...)
	return array.NewSlice(values.Array(t, padded...), 3, int64(len(padded)))
}

func show(t schema.Type, a arrow.Array) string {
	rows := make([]string, a.Len())
	for i := range rows {
		rows[i] = string(values.AppendText(nil, t, values.At(a, i)))
	}
	return strings.Join(rows, "|")
}

const sampleRows = 4

var sample, sampleColumns = func() (r Relation, columns []arrow.Array) {
	for _, column := range [][2]string{
		{"i INT", `[1, 0, null, -7]`},
		{"l BIGINT", `[10, 9223372036854775807, 3, null]`},
		{"f FLOAT", `[0.5, "NaN", -0.0, null]`},
		{"x DOUBLE", `[1.5, "NaN", -0.0, null]`},
		{"m DECIMAL(5,2)", `[1.50, -999.99, 0, null]`},
		{"w DECIMAL(38,0)", `[2, 99999999999999999999999999999999999999, 1, null]`},
		{"s STRING", `["apple", "12", "", null]`},
		{"y BINARY", `["AQI=", "", "/w==", null]`},
		{"b BOOLEAN", `[true, false, null, true]`},
		{"d DATE", `["2024-01-31", "1969-12-31", "9999-12-31", null]`},
		{"ts TIMESTAMP", `["2024-01-31T10:20:30.5Z", "1969-12-31T23:59:59.999999Z", "2024-01-31", null]`},
		{"n TIMESTAMP_NTZ", `["2024-01-31T10:20:30.5", "1970-01-01", null, null]`},
		{"st STRUCT<a: INT, Deep: STRUCT<z: STRING>>", `[{"a": 1, "Deep": {"z": "p"}}, {"a": 2}, null, {}]`},
		{"ar ARRAY<INT>", `[[1, 2], [], null, [null, 4]]`},
		{"mp MAP<STRING, INT>", `[{"k": 1}, {}, null, {"j": 2, "k": 3}]`},
		{"`a.b` INT", `[5, 6, 7, 8]`},
		{"end INT", `[5, 6, 7, 8]`},
		{"v VOID", `[null, null, null, null]`},
	} {
		f := must(schema.Parse(column[0]))[0]
		r.Schema, columns = append(r.Schema, f), append(columns, arrayOf(f.Type, column[1]))
	}
	return r, columns
}()

func bindSample(text string, args ...any) (*Bound, error) {
	e, err := Parse(text, args...)
	if err != nil {
		return nil, err
	}
	return Bind(e, sample)
}

// outcome gives the type and values of an expression, or its error. An
// expression without columns is shown for one row.
func outcome(t *testing.T, text string, args ...any) string {
	t.Helper()
	b, err := bindSample(text, args...)
	if err != nil {
		return "refused: " + err.Error()
	}
	rows := sampleRows
	if len(b.Columns()) == 0 {
		rows = 1
	}
	a, err := b.Eval(sampleColumns, rows)
	if err != nil {
		return "failed: " + err.Error()
	}
	if !arrow.TypeEqual(a.DataType(), b.Type().Arrow()) || a.Len() != rows {
		t.Errorf("%s: got %d rows of %s for %s", text, a.Len(), a.DataType(), b.Type())
	}
	return b.Type().String() + " " + show(b.Type(), a)
}

// agrees compares an outcome in full, or an error by its stage and a part of its text.
func agrees(got, want string) bool {
	for _, stage := range []string{"refused: ", "failed: "} {
		if part, isError := strings.CutPrefix(want, stage); isError {
			return strings.HasPrefix(got, stage) && strings.Contains(got, part)
		}
	}
	return strings.TrimSpace(got) == want
}
