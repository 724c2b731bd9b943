package keys_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
)

const everyKey = "a BOOLEAN, b TINYINT, c INT, d BIGINT, e DOUBLE, f DECIMAL(9,2), g DECIMAL(38,0), h STRING, i ARRAY<INT>"

func draw(random *rand.Rand, t schema.Type, nulls bool) any {
	n := random.Int64N(40) - 20
	switch {
	case nulls && random.IntN(8) == 0:
		return nil
	case t.Kind == schema.Boolean:
		return n > 0
	case t.Kind == schema.Long:
		return []int64{n, n << 58, math.MinInt64, math.MaxInt64}[random.IntN(4)]
	case t.Kind == schema.Double:
		return []float64{float64(n) / 4, math.Copysign(0, -1), math.NaN(), math.Inf(1)}[random.IntN(4)]
	case t.Kind == schema.Decimal && t.Precision > 18:
		return decimal128.New(n/8, uint64(n%3))
	case t.Kind == schema.Decimal:
		return decimal128.FromI64(n)
	case t.Kind == schema.String:
		return strings.Repeat("a", random.IntN(11)) + []string{"", "\x00", "b"}[random.IntN(3)]
	case t.Kind == schema.Array:
		return []any{n / 8, nil, n % 2}[:random.IntN(4)]
	}
	return n
}

// drawRows returns columns that are slices of longer ones, and their rows.
func drawRows(random *rand.Rand, types []schema.Type, nulls bool) (columns []arrow.Array, rows [][]any) {
	rows = make([][]any, random.IntN(1500))
	for _, t := range types {
		cells := []any{draw(random, t, nulls)}
		for i := range rows {
			cells = append(cells, draw(random, t, nulls))
			rows[i] = append(rows[i], cells[i+1])
		}
		columns = append(columns, array.NewSlice(values.Array(t, cells...), 1, int64(len(cells))))
	}
	return columns, rows
}

func drawTypes(t *testing.T, random *rand.Rand) (types []schema.Type) {
	all := tt.Schema(t, everyKey)
	for range 1 + random.IntN(2) {
		types = append(types, all[random.IntN(len(all))].Type)
	}
	return types
}

func keyText(columns []arrow.Array, row int) string {
	var key []byte
	for _, column := range columns {
		key = values.AppendKey(key, column, row)
	}
	return string(key)
}

func TestATableNumbersEqualKeysAlike(t *testing.T) {
	for seed := range tt.Seeds(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		types, model, scratch := drawTypes(t, random), map[string]int32{}, new(keys.Scratch)
		table := keys.NewTable(types, 0)
		// Nulls come late, so that the keys must make room for them.
		for round := range 4 {
			columns, rows := drawRows(random, types, round > 1)
			found, inserted := make([]int32, len(rows)), make([]int32, len(rows))
			table.Find(columns, found, scratch)
			known := int32(table.Len())
			firsts := table.Insert(columns, inserted, nil, scratch)
			for row := range rows {
				want, seen := model[keyText(columns, row)]
				if !seen {
					want = int32(len(model))
					model[keyText(columns, row)] = want
				}
				if inserted[row] != want || !seen && firsts[want-known] != int32(row) || (want < known) != (found[row] == want) || want >= known && found[row] != -1 {
					t.Fatalf("seed %d: %v is %d, but was found as %d and inserted as %d", seed, rows[row], want, found[row], inserted[row])
				}
			}
		}
	}
}

func TestASieveLetsThroughItsValuesAndFewOthers(t *testing.T) {
	for _, step := range []int64{2, 1 << 40} {
		var held, all []any
		for i := range int64(3000) {
			if all = append(all, (i-1500)*step); i%3 == 0 {
				held = append(held, all[i])
			}
		}
		long := schema.Type{Kind: schema.Long}
		sieve, marks, others := keys.NewSieve(long, values.Array(long, append(held, nil)...)), make([]uint64, (len(all)+63)/64), 0
		sieve.Mark(values.Array(long, all...), marks)
		for i := range all {
			if passes := marks[i/64]>>(i%64)&1 == 1; i%3 == 0 && !passes {
				t.Fatalf("%v does not pass", all[i])
			} else if i%3 != 0 && passes {
				others++
			}
		}
		if others > 100 || sieve.Min != held[0] || sieve.Max != held[len(held)-1] {
			t.Errorf("%d others pass, between %v and %v", others, sieve.Min, sieve.Max)
		}
	}
}

func compareBy(order keys.Order, a, b any) int {
	sign := 1
	if (a == nil || b == nil) && order.NullsLast || a != nil && b != nil && order.Descending {
		sign = -1
	}
	return sign * values.Compare(a, b)
}

func TestSortIsStableInEveryDirection(t *testing.T) {
	for seed := range tt.Seeds(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		types := drawTypes(t, random)
		var orders []keys.Order
		for _, column := range types {
			orders = append(orders, keys.Order{Type: column, Descending: random.IntN(2) == 0, NullsLast: random.IntN(2) == 0})
		}
		var ordered []arrow.Array
		var batches [][][]any
		var want []values.Ref
		for i := range int32(2) {
			columns, rows := drawRows(random, types, true)
			ordered, batches = append(ordered, tt.Must(keys.Ordered(orders, columns, len(rows)))(t)), append(batches, rows)
			for row := range rows {
				want = append(want, values.Ref{Array: i, Row: int32(row)})
			}
		}
		slices.SortStableFunc(want, func(a, b values.Ref) (order int) {
			for i := 0; i < len(orders) && order == 0; i++ {
				order = compareBy(orders[i], batches[a.Array][a.Row][i], batches[b.Array][b.Row][i])
			}
			return order
		})
		if got := tt.Must(keys.Sort(t.Context(), ordered))(t); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the order by %v is wrong", seed, orders)
		}
	}
}
