package curve

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/testkit/budgettest"
	"github.com/delta/delta/internal/values"
)

// overfill sorts more than a sorter's minimum, and less than its limit.
func overfill(t *testing.T) (spilled bool) {
	const batches, rows = 10, 64
	columns := schema.Schema{{Name: "key", Type: schema.Type{Kind: schema.Long}}, {Name: "text", Type: schema.Type{Kind: schema.String}}}
	texts := values.Array(columns[1].Type, slices.Repeat([]any{strings.Repeat("x", 100)}, rows)...)
	sorter := NewSorter(columns, 1<<30, t.TempDir())
	defer sorter.Close()
	sorter.leastBytes = 32 << 10
	for batch := range batches {
		keys, cells := make([]uint32, rows), make([]any, rows)
		for i := range keys {
			keys[i], cells[i] = uint32(i*batches+batch), int64(i*batches+batch)
		}
		if err := sorter.Add(t.Context(), []arrow.Array{values.Array(columns[0].Type, cells...), texts}, keys); err != nil {
			t.Fatal(err)
		}
	}
	var got []int64
	for cell, err := range sorter.Sorted(t.Context(), keyBits) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, values.Fixed[int64](cell.Columns[0])...)
	}
	if !slices.IsSorted(got) || len(slices.Compact(got)) != batches*rows {
		t.Errorf("got %v", got)
	}
	return len(sorter.runs) > 0
}

func TestASortSpillsEarlyOnlyIfTheProcessIsShortOfMemory(t *testing.T) {
	if overfill(t) {
		t.Error("it spills when alone")
	}
	budgettest.CheckUnused(t)
	budgettest.Exhaust(t)
	if !overfill(t) {
		t.Error("it holds everything without a budget")
	}
}
