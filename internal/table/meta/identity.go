package meta

import (
	"fmt"
	"maps"
	"math/big"
	"slices"

	"github.com/delta/delta/actions/schema"
)

// The other keys of an identity column's metadata.
const (
	IdentityStepKey     = "delta.identity.step"
	IdentityMarkKey     = "delta.identity.highWaterMark"
	IdentityExplicitKey = "delta.identity.allowExplicitInsert"
)

// Identity describes a column whose values the table generates.
type Identity struct {
	Name        string
	Start, Step int64
	// Mark is the last value generated, or nil.
	Mark *int64
	// Explicit lets writers give values of their own.
	Explicit bool
}

// IdentityOf reports whether a column is an identity column.
func IdentityOf(field schema.Field) (id Identity, ok bool) {
	id.Name = field.Name
	field.Lookup(IdentityStepKey, &id.Step)
	field.Lookup(IdentityMarkKey, &id.Mark)
	field.Lookup(IdentityExplicitKey, &id.Explicit)
	return id, field.Lookup(IdentityKey, &id.Start)
}

// Run returns the first and last of the next count values after the mark.
func (id Identity) Run(count int64) (first, last int64, err error) {
	if id.Step == 0 {
		return 0, 0, fmt.Errorf("the identity column %s has a step of 0", schema.QuoteName(id.Name))
	}
	start, step, steps := big.NewInt(id.Start), big.NewInt(id.Step), new(big.Int)
	if id.Mark != nil && (*id.Mark == id.Start || *id.Mark > id.Start == (id.Step > 0)) {
		steps.Sub(big.NewInt(*id.Mark), start).Quo(steps, step).Add(steps, big.NewInt(1))
	}
	from := new(big.Int).Add(start, steps.Mul(steps, step))
	to := new(big.Int).Add(from, step.Mul(step, big.NewInt(count-1)))
	if !from.IsInt64() || !to.IsInt64() {
		return 0, 0, fmt.Errorf("the identity column %s has run out of values: BIGINT would overflow", schema.QuoteName(id.Name))
	}
	return from.Int64(), to.Int64(), nil
}

// HasIdentity reports whether the table has an identity column.
func (t *Table) HasIdentity() bool {
	return slices.ContainsFunc(t.Schema, func(field schema.Field) bool { return field.Metadata[IdentityKey] != nil })
}

// SameButForMarks is SameLayout, except that identity columns may have generated other values.
func (t *Table) SameButForMarks(other *Table) bool {
	if same := t.SameLayout(other); same || !t.HasIdentity() {
		return same
	}
	unmarked := func(t *Table) string {
		text, _ := MapFields(t.Schema, func(f schema.Field) schema.Field { return f.With(IdentityMarkKey, nil) }).MarshalJSON()
		return string(text)
	}
	return unmarked(t) == unmarked(other) && slices.Equal(t.Partitions, other.Partitions) && maps.Equal(t.Respelt().Properties, other.Respelt().Properties)
}

// SameRules is SameMetadata, except that identity columns may have generated other values.
func (t *Table) SameRules(other *Table) bool {
	a, b := &t.Metadata, &other.Metadata
	return a.ID == b.ID && a.Name == b.Name && a.Description == b.Description && t.SameButForMarks(other)
}
