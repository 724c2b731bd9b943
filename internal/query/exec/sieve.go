package exec

import (
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// sieve says that a join above has no match for a row unless a column has one of some values.
// It is handed down to the scan that the column comes from.
type sieve struct {
	column plan.Column
	*keySet
}

type keySet struct {
	typ    schema.Type
	values arrow.Array
	// test is made only if a scan is reached. It may be nil.
	test func() *keys.Sieve
}

func newKeySet(t schema.Type, column arrow.Array) *keySet {
	return &keySet{t, column, sync.OnceValue(func() *keys.Sieve { return keys.NewSieve(t, column) })}
}

// renamed returns the sieves on some columns, each for its counterpart among others.
func renamed(sieves []sieve, from, to []plan.Column) (passed []sieve) {
	for _, s := range sieves {
		if i := slices.Index(from, s.column); i >= 0 && to[i] != nil {
			passed = append(passed, sieve{to[i], s.keySet})
		}
	}
	return passed
}

func sievesOn(sieves []sieve, columns []plan.Column) []sieve {
	return renamed(sieves, columns, columns)
}

// forScan reports false if the column's type cannot be sieved.
func (s sieve) forScan() (source.Keys, bool) {
	// So few values are listed, which lets partition values and Bloom filters rule out what lies between them.
	const mostListed = 1000
	test, column := s.test(), expr.Column(s.column.Name)
	if test == nil {
		return source.Keys{}, false
	}
	found := source.Keys{Column: s.column.Name, Values: s.values, Mark: test.Mark}
	switch {
	case s.values.Len() <= mostListed:
		var listed []*expr.Expr
		for row := range s.values.Len() {
			if value := values.At(s.values, row); value != nil {
				listed = append(listed, expr.Value(s.typ, value))
			}
		}
		found.Condition = column.In(listed)
	case test.Min != nil:
		found.Condition = expr.Build("? BETWEEN ? AND ?", column, expr.Value(s.typ, test.Min), expr.Value(s.typ, test.Max))
	}
	return found, true
}
