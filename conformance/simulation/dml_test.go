package simulation_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const accounts, openingBalance = 4, 100

// openAccounts returns once the accounts exist, whoever made them.
func (c *client) openAccounts() {
	opening := rows{}
	for id := range int64(accounts) {
		opening[id] = openingBalance
	}
	for !c.append(opening, &deltalog.WriteOptions{Once: deltalog.Batch("bank", 0)}) && !c.failed() {
		c.pause()
	}
}

func (c *client) edit(what string, change func(rows), run func(context.Context, *deltalog.Table) (dml.Result, error)) {
	apply := func(table rows, _ []rows) error {
		change(table)
		return nil
	}
	c.record(what, apply, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		result, err := run(ctx, table)
		if err == nil && !result.Committed {
			err = errNoCommit
		}
		return deltalog.Commit{Version: result.Version}, err
	})
}

// teller moves money between accounts, by an update and then by a merge.
func teller(c *client) {
	c.openAccounts()
	for round := range 2 {
		from, amount := c.random.Int64N(accounts), 1+c.random.Int64N(50)
		to := (from + 1 + c.random.Int64N(accounts-1)) % accounts
		transfer := func(table rows) { table[from], table[to] = table[from]-amount, table[to]+amount }
		c.edit("transfer", transfer, func(ctx context.Context, table *deltalog.Table) (dml.Result, error) {
			if round == 0 {
				set := dml.Assignments{"value": deltalog.SQL("CASE WHEN id = ? THEN value - ? ELSE value + ? END", from, amount, amount)}
				return dml.Update(ctx, table, set, deltalog.SQL("id IN (?, ?)", from, to), nil)
			}
			add := dml.MatchedUpdate(dml.Assignments{"value": deltalog.SQL("t.value + s.value")})
			source := tt.Rows(c.t, columns, rows{from: -amount, to: amount}.text()...)
			return dml.Merge(ctx, table, source, deltalog.SQL("t.id = s.id"), []dml.Clause{add}, nil)
		})
	}
}

// editor upserts keys that other editors upsert too, and deletes one of them.
func editor(c *client) {
	c.openAccounts()
	given, gone := rows{500: int64(c.number), 501 + c.random.Int64N(2): 7}, 500+c.random.Int64N(3)
	c.edit("upsert", func(table rows) { maps.Copy(table, given) }, func(ctx context.Context, table *deltalog.Table) (dml.Result, error) {
		return dml.Upsert(ctx, table, tt.Rows(c.t, columns, given.text()...), []string{"id"}, nil)
	})
	c.edit("delete", func(table rows) { delete(table, gone) }, func(ctx context.Context, table *deltalog.Table) (dml.Result, error) {
		return dml.Delete(ctx, table, deltalog.SQL("id = ?", gone), nil)
	})
}

// checkSum looks at the model, which every version of the table has been found to equal.
func checkSum(w *world) {
	for version, table := range w.versions {
		var sum int64
		for id := range int64(accounts) {
			sum += table[id]
		}
		if len(table) > 0 && sum != accounts*openingBalance {
			w.violate("the accounts hold %d at version %d", sum, version)
		}
	}
}

func TestTransfersAndEditsSurviveFaults(t *testing.T) {
	define := func(definition *deltalog.Definition, random *rand.Rand) {
		for _, key := range []string{"delta.enableDeletionVectors", "delta.enableChangeDataFeed", "delta.enableRowTracking"} {
			definition.Properties[key] = fmt.Sprint(random.IntN(2) == 0)
		}
		definition.Properties["delta.isolationLevel"] = []string{"Serializable", "WriteSerializable"}[random.IntN(2)]
	}
	explore(t, scenario{name: "dml", define: define, roles: []role{teller, teller, editor, editor, reader}, check: checkSum}, 30)
}
