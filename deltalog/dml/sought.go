package dml

import (
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/log/state"
)

// keyed is an operation that may have no use for a row without one of some keys, which a record index can find.
type keyed interface {
	sought(read *state.Snapshot) []*keyindex.Keys
}

func soughtBy(op operation, read *state.Snapshot) []*keyindex.Keys {
	if op, is := op.(keyed); is {
		return op.sought(read)
	}
	return nil
}

func (f *filtered) sought(read *state.Snapshot) []*keyindex.Keys {
	return keyindex.KeysIn(read, f.where)
}

func (m *merge) sought(*state.Snapshot) []*keyindex.Keys {
	if len(m.rules[notMatchedBySource]) > 0 {
		return nil
	}
	return m.indexed
}

func (c *capture) sought(*state.Snapshot) []*keyindex.Keys { return c.indexed }

// sought is none, as a revert finds its rows by other means than its filter.
func (*reversal) sought(*state.Snapshot) []*keyindex.Keys { return nil }

// newExtents returns one for each key. Those of indexed columns gather their values.
func (c *joinCondition) newExtents(read *state.Snapshot) []extent {
	extents := make([]extent, len(c.keys))
	for i, key := range c.keys {
		if key.target.Expr().IsColumn() && !key.collated && !key.emptyIsNull {
			extents[i].indexed = keyindex.KeysOn(read, key.target.Paths()[0])
		}
	}
	return extents
}

// indexedKeys leaves out a key whose nulls match, as an index has none.
func (c *joinCondition) indexedKeys(extents []extent) (indexed []*keyindex.Keys) {
	for i, e := range extents {
		if !c.keys[i].nullSafe || !e.hasNull {
			indexed = append(indexed, e.indexed)
		}
	}
	return indexed
}
