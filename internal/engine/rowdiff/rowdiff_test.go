package rowdiff

import (
	"maps"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func TestRowsHaveOneFingerprintOnlyIfTheyAreTheSame(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	for ddl, rows := range map[string][]any{
		"DOUBLE":                       {nil, 0.0, negativeZero, math.NaN(), 1.0},
		"BIGINT":                       {nil, int64(0), int64(1)},
		"STRING":                       {nil, "", "\x00", "a"},
		"ARRAY<DOUBLE>":                {nil, []any{}, []any{nil}, []any{nil, nil}, []any{0.0}, []any{negativeZero}},
		"STRUCT<a: STRING, b: STRING>": {nil, []any{nil, nil}, []any{"ab", ""}, []any{"a", "b"}, []any{"", "ab"}},
		"ARRAY<ARRAY<STRING>>":         {[]any{[]any{"a", "b"}}, []any{[]any{"a"}, []any{"b"}}, []any{[]any{}, []any{"a", "b"}}},
		"MAP<STRING, STRING>":          {[]values.Entry{}, []values.Entry{{Key: "a"}}, []values.Entry{{Key: "a", Value: ""}}},
	} {
		typ, err := schema.ParseType(ddl)
		if err != nil {
			t.Fatal(err)
		}
		prints := fingerprintsOf([]arrow.Array{values.Array(typ, append(rows, rows...)...)}, 2*len(rows))
		for i := range prints {
			for j := range prints {
				if (prints[i] == prints[j]) != (i%len(rows) == j%len(rows)) {
					t.Errorf("%s: rows %d and %d", ddl, i, j)
				}
			}
		}
	}
}

func TestALedgerMatchesTheSameOnDiskAsInMemory(t *testing.T) {
	defer func(before int) { heldEntries = before }(heldEntries)
	for _, heldEntries = range []int{100, 1 << 20} {
		random, l := rand.New(rand.NewPCG(1, 2)), new(ledger)
		want, got := map[fingerprint]int{}, map[fingerprint]int{}
		sign := []int{1, -1}
		for file := range uint64(2) {
			for position := range uint64(5000) {
				value := fingerprint{random.Uint64N(3000), 7}
				want[value] += sign[file]
				if err := l.add(entry{value, file<<positionBits | position}); err != nil {
					t.Fatal(err)
				}
			}
		}
		err := l.match(t.Context(), 1, func(e entry, paired bool) {
			if !paired {
				got[e.print] += sign[fileOf(e)]
			}
		})
		maps.DeleteFunc(want, func(_ fingerprint, surplus int) bool { return surplus == 0 })
		if err != nil || !maps.Equal(got, want) || (l.shelf != nil) != (heldEntries == 100) {
			t.Errorf("holding %d: %d values differ, want %d; %v", heldEntries, len(got), len(want), err)
		}
		l.close()
	}
}
