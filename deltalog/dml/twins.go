package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// setTwinsAside keeps a key that both sides repeat from costing their product.
// Source rows that share a key, and that no condition tells apart, all match the
// same rows. Two of them stay in the index, which is enough to find that a change
// is ambiguous. It returns the others, under the first of their kind.
func (p *pairing) setTwinsAside() map[int32][]int32 {
	heads := p.index.longChains()
	if len(heads) == 0 {
		return nil
	}
	traits, next, twins := p.traits(), p.index.next, map[int32][]int32{}
	var trait []byte
	for _, head := range heads {
		kinds, last := map[string][]int32{}, head
		for row := head; row >= 0; row = next[row] - 1 {
			trait = trait[:0]
			for _, column := range traits {
				trait = values.AppendKey(trait, column, int(row))
			}
			if kept := kinds[string(trait)]; len(kept) == 2 {
				twins[kept[0]], next[last] = append(twins[kept[0]], row), next[row]
			} else {
				kinds[string(trait)], last = append(kept, row), row
			}
		}
	}
	return twins
}

// traits returns all that the conditions can see of the block's rows.
func (p *pairing) traits() (traits []arrow.Array) {
	conditions := []*expr.Bound{p.join.rest}
	for _, r := range p.rules[matched] {
		conditions = append(conditions, r.condition)
	}
	sees := p.scopes[matched]
	alone := slices.Concat(make([]arrow.Array, sees.firstOfSource), p.block.Columns)
	for _, condition := range conditions {
		if condition == nil {
			continue
		}
		// This fails if the condition reads the table too, or fails on a row.
		if truth, err := condition.Eval(alone, p.block.Len); err == nil {
			traits = append(traits, truth)
			continue
		}
		for _, position := range sees.sourceColumns(condition.Columns()) {
			traits = append(traits, p.block.Columns[position])
		}
	}
	return traits
}

// longChains returns the first row of each key that more than two rows have.
func (x *index) longChains() (heads []int32) {
	follows := make([]bool, len(x.next))
	for row, next := range x.next {
		if next == 0 {
			continue
		}
		if follows[next-1] = true; !follows[row] && x.next[next-1] != 0 {
			heads = append(heads, int32(row))
		}
	}
	return heads
}
