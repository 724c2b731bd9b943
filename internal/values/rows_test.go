package values

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

// drawRows returns a slice of an array, its values, and which of the choices each is.
func drawRows(random *rand.Rand, typ schema.Type, choices []any, count int) (a arrow.Array, rows []any, picked []int) {
	const lead = 3
	least := random.IntN(min(2, len(choices))) // half of the arrays have no null
	for range lead + count {
		choice := least + random.IntN(len(choices)-least)
		rows, picked = append(rows, choices[choice]), append(picked, choice)
	}
	return array.NewSlice(Array(typ, rows...), lead, int64(lead+count)), rows[lead:], picked[lead:]
}

func TestRunsOfAnyLengthAreGathered(t *testing.T) {
	forEachType(t, func(t *testing.T, typ schema.Type, choices []any, _ arrow.Array) {
		random := rand.New(rand.NewPCG(1, 1))
		for _, longest := range []int32{1, 3, 40, 200} {
			a, aRows, _ := drawRows(random, typ, choices, 400)
			b, bRows, _ := drawRows(random, typ, choices, 400)
			var runs []Run
			var rows []int32
			var gathered, taken []any
			for range 20 {
				from := random.Int32N(200)
				run := Run{random.Int32N(2), from, from + 1 + random.Int32N(longest)}
				runs, gathered = append(runs, run), append(gathered, [][]any{aRows, bRows}[run.Array][run.From:run.To]...)
				for row := run.From; row < run.To; row++ {
					rows, taken = append(rows, row), append(taken, aRows[row])
				}
			}
			wantRows(t, typ, GatherRuns([][]arrow.Array{{a, b}}, runs)[0], gathered...)
			wantRows(t, typ, Take(a, rows), taken...)
		}
	})
}

func TestOverlayReplacesJustItsRows(t *testing.T) {
	forEachType(t, func(t *testing.T, typ schema.Type, choices []any, _ arrow.Array) {
		random := rand.New(rand.NewPCG(2, 2))
		for _, odds := range []int{1, 2, 2, 2, 30, 30, 1000} {
			base, want, _ := drawRows(random, typ, choices, 150)
			var rows []int32
			for row := range int32(len(want)) {
				if random.IntN(odds) == 0 {
					rows = append(rows, row)
				}
			}
			replacement, given, _ := drawRows(random, typ, choices, len(rows))
			for i, row := range rows {
				want[row] = given[i]
			}
			got := Overlay(base, rows, replacement)
			if wantRows(t, typ, got, want...); len(rows) > 0 && !Identical(got, rows, replacement) {
				t.Errorf("rows %v differ from what replaced them", rows)
			}
		}
	})
}

func TestRowsAreIdenticalOnlyBitForBit(t *testing.T) {
	forEachType(t, func(t *testing.T, typ schema.Type, rows []any, a arrow.Array) {
		same := RowComparer(a, Array(typ, rows...))
		for i := range int32(len(rows)) {
			for j := range int32(len(rows)) {
				if same(i, j) != (i == j) {
					t.Errorf("%v and %v: got %v", rows[i], rows[j], i != j)
				}
			}
		}
	})
	double := typeOf("DOUBLE")
	if Identical(Array(double, 0.0), nil, Array(double, math.Copysign(0, -1))) {
		t.Error("the two zeros are taken for one")
	}
}

func TestARowIndexFindsTheFirstEqualRow(t *testing.T) {
	forEachType(t, func(t *testing.T, typ schema.Type, choices []any, _ arrow.Array) {
		random, numbers := rand.New(rand.NewPCG(3, 3)), []any{nil}
		for n := range int64(300) {
			numbers = append(numbers, n)
		}
		draw := func(count int) (columns []arrow.Array, keys [][2]int) {
			a, _, left := drawRows(random, typ, choices, count)
			b, _, right := drawRows(random, typeOf("BIGINT"), numbers, count)
			for i := range count {
				keys = append(keys, [2]int{left[i], right[i]})
			}
			return []arrow.Array{Hashable(a), b}, keys
		}
		for _, count := range []int{0, 5, 700} {
			columns, keys := draw(count)
			x, firsts := NewRowIndex(columns, count)
			for row, key := range keys {
				if int(firsts[row]) != slices.Index(keys, key) {
					t.Fatalf("row %d is taken for row %d", row, firsts[row])
				}
			}
			others, sought := draw(1200)
			var wantFound, wantFirsts []int32
			for row, key := range sought {
				if first := slices.Index(keys, key); first >= 0 {
					wantFound, wantFirsts = append(wantFound, int32(row)), append(wantFirsts, int32(first))
				}
			}
			if found, firsts := x.Find(others, len(sought)); !slices.Equal(found, wantFound) || !slices.Equal(firsts, wantFirsts) {
				t.Fatalf("got %v at %v, want %v at %v", found, firsts, wantFound, wantFirsts)
			}
			candidates := x.Candidates(others, len(sought))
			if slices.ContainsFunc(wantFound, func(row int32) bool { return !slices.Contains(candidates, row) }) {
				t.Fatalf("%v lack some of %v", candidates, wantFound)
			}
		}
	})
}

func TestNumberKeysAndExtremeRowsAgreeWithKeys(t *testing.T) {
	forEachType(t, func(t *testing.T, typ schema.Type, choices []any, _ arrow.Array) {
		a, rows, _ := drawRows(rand.New(rand.NewPCG(4, 4)), typ, choices, 50)
		words, _ := NumberKeys(a)
		for row, word := range words {
			var want uint64
			for _, b := range AppendKey(nil, a, row)[1:] {
				want = want<<8 | uint64(b)
			}
			if word != want {
				t.Errorf("%v: got %#x, want %#x", rows[row], word, want)
			}
		}
		if extremes, known := ExtremeRows(a); known && (rows[extremes[0]] != choices[1] || rows[extremes[1]] != choices[len(choices)-1]) {
			t.Errorf("got %v and %v", rows[extremes[0]], rows[extremes[1]])
		}
	})
}
