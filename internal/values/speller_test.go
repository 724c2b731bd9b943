package values

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
)

func wantSpelt(t *testing.T, typ schema.Type, rows []any, a arrow.Array) {
	t.Helper()
	text, json := TextSpeller(typ, a), JSONSpeller(typ, a)
	for row, value := range rows {
		if got, want := string(json([]byte("x"), row)), string(AppendJSON([]byte("x"), typ, value)); got != want {
			t.Fatalf("%s as JSON: got %s, want %s", typ, got, want)
		}
		if want := string(AppendText(nil, typ, value)); value != nil && string(text(nil, row)) != want {
			t.Fatalf("%s: got %s, want %s", typ, text(nil, row), want)
		}
	}
}

func TestSpellersAgreeWithSingleValues(t *testing.T) {
	forEachType(t, wantSpelt)
	random := rand.New(rand.NewPCG(1, 2))
	anySize := func() int64 { return int64(random.Uint64()) >> random.IntN(64) }
	roundish := func() int64 { return anySize() >> 24 * int64(math.Pow10(random.IntN(8))) }
	for name, draws := range map[string][]func() any{
		"DATE":          {func() any { return int64(int32(anySize())) }},
		"TIMESTAMP":     {func() any { return anySize() }, func() any { return roundish() }},
		"TIMESTAMP_NTZ": {func() any { return anySize() }, func() any { return int64(math.MinInt64) }},
		"DOUBLE": {
			func() any { return math.Float64frombits(random.Uint64()) },
			func() any { return math.Copysign(0, -1) },
			func() any { return float64(anySize()) / math.Pow10(random.IntN(12)) },
			func() any { return math.Nextafter(float64(anySize())/1e6, 0) },
		},
	} {
		rows := make([]any, 50_000)
		for i := range rows {
			rows[i] = draws[i%len(draws)]()
		}
		wantSpelt(t, typeOf(name), rows, Array(typeOf(name), rows...))
	}
	for i := range int64(100_000) {
		for _, n := range []int64{i, i * 10_000, anySize(), roundish() - 1} {
			if got := string(appendInt(nil, n)); got != strconv.FormatInt(n, 10) {
				t.Fatalf("got %s, want %d", got, n)
			}
		}
	}
}
