package simulation_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
)

// restorer takes the table back to versions of its choosing.
func restorer(c *client) {
	c.openAccounts()
	for range 3 {
		c.pause()
		c.restore()
	}
}

func (c *client) restore() {
	var target int64
	rewind := func(table rows, earlier []rows) error {
		clear(table)
		maps.Copy(table, earlier[target])
		return nil
	}
	c.record("restore", rewind, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		latest, err := table.Latest(ctx)
		if err != nil {
			return deltalog.Commit{}, err
		}
		target = c.random.Int64N(latest.Version() + 1)
		to, err := table.AtVersion(ctx, target)
		if err != nil {
			return deltalog.Commit{}, c.excuseExpired(target, err)
		}
		result, err := alter.Restore(ctx, table, to, nil)
		return deltalog.Commit{Version: result.Version}, c.excuseExpired(target, err)
	})
}

func TestRestoresSurviveFaults(t *testing.T) {
	define := func(definition *deltalog.Definition, random *rand.Rand) {
		for _, key := range []string{"delta.enableDeletionVectors", "delta.enableRowTracking"} {
			definition.Properties[key] = fmt.Sprint(random.IntN(2) == 0)
		}
		definition.Properties["delta.isolationLevel"] = []string{"Serializable", "WriteSerializable"}[random.IntN(2)]
	}
	explore(t, scenario{name: "restore", define: define, roles: []role{restorer, restorer, teller, editor, reader}, check: checkSum}, 30)
}
