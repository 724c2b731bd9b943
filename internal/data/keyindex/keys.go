package keyindex

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// More keys than maxKeys would touch too many blocks of any part.
const maxKeys = 1 << 16

// Keys gathers the values of an indexed column, of which a row must have one to be of use.
// Nil stands for a column without an index, and ignores what it is given.
type Keys struct {
	index *Index
	// hashes is nil once the keys are not all known.
	hashes map[uint64]bool
}

// KeysOn returns no keys yet for a column, or nil if it has no index.
func KeysOn(s *state.Snapshot, names []string) *Keys {
	if !Any(s) {
		return nil
	}
	path, err := meta.Resolve(s.Schema, names)
	if err != nil {
		return nil
	}
	if x := On(s.Table, path); x.Unusable == nil && x.IsDeclared(s) {
		return &Keys{x, map[uint64]bool{}}
	}
	return nil
}

// KeysIn returns what a filter asks of the indexed columns.
func KeysIn(s *state.Snapshot, filter *prune.Filter) (sought []*Keys) {
	skipper := filter.Skipper()
	if skipper == nil || !Any(s) {
		return nil
	}
	for i, names := range skipper.Paths() {
		keys := KeysOn(s, names)
		if keys == nil {
			continue
		}
		// The filter may be bound to a definition that has widened the column.
		path, err := meta.Resolve(filter.Table.Schema, names)
		if points := skipper.PointsButForPadding(i); err == nil && points != nil {
			keys.Add(values.Array(path[len(path)-1].Type, points...))
			sought = append(sought, keys)
		}
	}
	return sought
}

// Add takes keys. A null among them matches nothing.
func (k *Keys) Add(column arrow.Array) {
	if !k.areKnown() {
		return
	}
	if !arrow.TypeEqual(column.DataType(), k.index.keyType().Arrow()) {
		k.hashes = nil
		return
	}
	eachHash(column, func(_ int, hash uint64) {
		if len(k.hashes) <= maxKeys {
			k.hashes[hash] = true
		}
	})
	if len(k.hashes) > maxKeys {
		k.hashes = nil
	}
}

func (k *Keys) areKnown() bool { return k != nil && k.hashes != nil }

// fewest returns nil if none of them can be looked up.
func fewest(sought []*Keys) *Keys {
	sought = slices.DeleteFunc(slices.Clone(sought), func(k *Keys) bool { return !k.areKnown() })
	if len(sought) == 0 {
		return nil
	}
	return slices.MinFunc(sought, func(a, b *Keys) int { return len(a.hashes) - len(b.hashes) })
}
