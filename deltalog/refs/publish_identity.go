package refs

import (
	"context"
	"fmt"
	"math/big"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/table/meta"
)

// shift moves the values that a branch has generated in one column past those of the main line.
type shift struct {
	column        int
	low, high, by int64
}

// takeIdentities makes the commit generate as many values as the branch has. With a
// new definition there is no need: that has the branch's marks, and the main line's have not moved.
func (p *publication) takeIdentities(context.Context) error {
	if p.redefines {
		return nil
	}
	for i, field := range p.fork.Schema {
		atFork, isIdentity := meta.IdentityOf(field)
		onBranch, _ := meta.IdentityOf(p.head.Schema[i])
		if !isIdentity || onBranch.Mark == nil || atFork.Mark != nil && *atFork.Mark == *onBranch.Mark {
			continue
		}
		first, _, err := atFork.Run(1)
		if err != nil {
			return err
		}
		span := new(big.Int).Sub(big.NewInt(*onBranch.Mark), big.NewInt(first))
		count := span.Quo(span, big.NewInt(atFork.Step)).Int64() + 1
		onMain, _ := meta.IdentityOf(p.tx.Table.Schema[i])
		if count <= 0 {
			continue
		}
		next, err := p.tx.Identities.Take(onMain, count)
		switch {
		case err != nil:
			return err
		case next == first:
		case !p.Renumber || atFork.Explicit:
			return p.identityConflict(atFork, first)
		default:
			p.shifts = append(p.shifts, shift{column: i, low: min(first, *onBranch.Mark), high: max(first, *onBranch.Mark), by: next - first})
		}
	}
	return nil
}

func (p *publication) identityConflict(column meta.Identity, first int64) error {
	advice := "let the branch's rows take others (--renumber, or PublishOptions.Renumber in Go)"
	if column.Explicit {
		advice = "values that writers gave may lie among them, so they cannot be renumbered; " + startAgain
	}
	return &divergence{
		&conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: p.tx.Read.Version, Subject: "the identity column " + column.Name},
		fmt.Sprintf("the main line and the branch have both generated values from %d on; %s", first, advice),
	}
}

func (s shift) apply(column arrow.Array) arrow.Array {
	ids := column.(*array.Int64)
	return int64s(ids.Len(), func(row int) (int64, bool) {
		if id := ids.Value(row); id >= s.low && id <= s.high {
			return id + s.by, ids.IsValid(row)
		}
		return ids.Value(row), ids.IsValid(row)
	})
}
