package dml

import (
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// A merge's own filter drops the table's null keys first, so only this test shows them to the index.
func TestTheIndexFindsEverySourceRowOfAnIntegerAndNoneOfANull(t *testing.T) {
	keysOf := func(cells ...any) keyRows {
		return keyRows{keys: make([]joinKey, 1), columns: []arrow.Array{values.Array(schema.Type{Kind: schema.Long}, cells...)}}
	}
	zero, seven := int64(0), int64(7)
	x := newIndex(keysOf(seven, nil, zero, seven), 4)
	var pairs [][2]int
	found, firsts := x.probe(keysOf(nil, zero, int64(8), seven), 4)
	for i, row := range found {
		for next := firsts[i]; next != 0; next = x.next[next-1] {
			pairs = append(pairs, [2]int{int(row), int(next - 1)})
		}
	}
	if want := [][2]int{{1, 2}, {3, 0}, {3, 3}}; !slices.Equal(pairs, want) {
		t.Errorf("got pairs %v, want %v", pairs, want)
	}
}
