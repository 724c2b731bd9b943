package values

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/collation"
)

func TestEveryIntervalComesBackFromItsTextAndItsArray(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for start := schema.Year; start <= schema.Second; start++ {
		for end := start; end <= WidestInterval(schema.Interval(start, start).Kind).End; end++ {
			typ := schema.Interval(start, end)
			least, greatest := IntegerRange(typ.Kind)
			for _, v := range []int64{0, least, greatest, r.Int64N(greatest), -r.Int64N(greatest) >> 12} {
				if got, err := ParsePartition(typ, string(AppendText(nil, typ, v))); err != nil || got != v {
					t.Errorf("%d, which may be finer than %s, gives %v, %v", v, typ, got, err)
				}
				v -= v % IntervalStep(typ)
				column := Take(Repeat(typ, v, 3), []int32{2, -1})
				if got, err := ParseJSON(typ, JSONSpeller(typ, column)(nil, 0)); err != nil || got != v || At(column, 1) != nil {
					t.Errorf("%d as %s gives %v, %v", v, typ, got, err)
				}
				hashes := make([]uint64, 2)
				HashRows(hashes, []arrow.Array{Array(typ, v, v)}, 0)
				if hashes[0] != hashes[1] || bytes.Compare(AppendKey(nil, column, 0), AppendKey(nil, Array(typ, int64(0)), 0)) != Compare(v, int64(0)) {
					t.Errorf("%d as %s has a wrong hash or key", v, typ)
				}
			}
		}
	}
}

func TestParseNeverChangesAnInterval(t *testing.T) {
	hours := schema.Interval(schema.Hour, schema.Hour)
	for text, want := range map[string]any{
		"-25": -25 * FieldSize(schema.Hour), "interval '1' day": FieldSize(schema.Day),
		"INTERVAL '90' MINUTE": nil, "INTERVAL '1' MONTH": nil, "1.5": nil, "": nil, "--1": nil, "99999999999999999999": nil,
		"INTERVAL '3600.0000001' SECOND": nil, "INTERVAL '0 24' DAY TO HOUR": nil,
	} {
		if got, err := Parse(hours, text); got != want || (err != nil) != (want == nil) {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
}

func TestCollatedGoesIntoNestedTypes(t *testing.T) {
	typ, err := schema.ParseType("STRUCT<b: STRING, m: MAP<STRING, ARRAY<STRING COLLATE UTF8_LCASE_RTRIM>>>")
	if err != nil {
		t.Fatal(err)
	}
	row := func(texts ...any) any { return []any{"B", []Entry{{"K", texts}}} }
	given := array.NewSlice(Array(typ, row("skipped"), row("Äb  ", nil), nil, row(" Σς")), 1, 4)
	want := Array(collation.KeyType(typ), row("äb", nil), nil, row(" σσ"))
	if got := Collated(typ, given); !array.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if plain := collation.Apply("", typ); Collated(plain, given) != given {
		t.Error("strings without a collation are copied")
	}
}
