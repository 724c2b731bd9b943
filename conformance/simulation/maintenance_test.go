package simulation_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

// All roles wake together for each shift, so that they race with days between.
const (
	shifts   = 5
	shiftGap = 25 * time.Hour
)

// daily is a role that does some work in each shift from the first given.
func daily(first int, work func(c *client, shift int)) role {
	return func(c *client) {
		for shift := first; shift < shifts && !c.failed(); shift++ {
			time.Sleep(time.Until(c.began.Add(time.Duration(shift) * shiftGap)))
			c.pause()
			work(c, shift)
		}
	}
}

// feed opens the accounts, and piles up small files where auto compaction is on.
func feed(c *client, shift int) {
	if shift > 0 {
		c.append(newRows(c.number+1, 50+shift), nil)
		return
	}
	c.openAccounts()
	if c.definition.Properties[property.AutoCompact] == "true" {
		for batch := range 28 {
			c.append(newRows(c.number+1, batch), nil)
		}
	}
}

// maintain claims no version, so the model wants the rows unchanged by any that it makes.
func (c *client) maintain(what string, run func(context.Context, *deltalog.Table) error) {
	c.record(what, func(rows, []rows) error { return nil }, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		if err := run(ctx, table); err != nil {
			return deltalog.Commit{}, err
		}
		return deltalog.Commit{Version: -1}, errNoCommit
	})
}

func optimizeOnce(c *client, _ int) {
	c.maintain("optimize", func(ctx context.Context, table *deltalog.Table) (err error) {
		var plan *optimize.Plan
		if c.random.IntN(2) == 0 {
			plan, err = optimize.ZOrder(ctx, table, []string{"id", "value"}, nil)
		} else {
			plan, err = optimize.Compact(ctx, table, nil)
		}
		if err == nil {
			_, err = plan.Run(ctx)
		}
		return err
	})
}

func vacuumOnce(c *client, _ int) {
	c.maintain("vacuum", func(ctx context.Context, table *deltalog.Table) error {
		plan, err := vacuum.NewPlan(ctx, table, &vacuum.Options{LogOnly: c.random.IntN(2) == 0})
		if err != nil {
			return err
		}
		select {
		case c.planned <- struct{}{}:
			c.pause()
		default:
		}
		_, err = plan.Run(ctx)
		return err
	})
}

// raceVacuum restores while a vacuum is about to delete.
func raceVacuum(c *client, _ int) {
	select {
	case <-c.planned:
	case <-time.After(time.Minute):
	}
	c.restore()
	c.restore()
}

func readTwice(c *client, _ int) {
	if latest := c.read(); latest > 0 {
		c.travel(c.random.Int64N(latest))
	}
}

func defineMaintained(definition *deltalog.Definition, random *rand.Rand) {
	properties := definition.Properties
	for _, key := range []string{property.DeletionVectors, property.ChangeDataFeed, property.RowTracking} {
		properties[key] = fmt.Sprint(random.IntN(2) == 0)
	}
	properties[property.AutoCompact] = fmt.Sprint(random.IntN(4) == 0)
	properties[property.CheckpointInterval] = fmt.Sprint(2 + random.IntN(3))
	properties[property.CheckpointPolicy] = []string{"classic", "v2", "v2"}[random.IntN(3)]
	properties[property.IsolationLevel] = []string{"Serializable", "WriteSerializable"}[random.IntN(2)]
	properties[property.TombstoneRetention] = fmt.Sprintf("interval %.0f hours", fileRetention.Hours())
	properties[property.LogRetention] = fmt.Sprintf("interval %.0f hours", logRetention.Hours())
}

// tally counts the events that give the checks something to find.
func (w *world) tally(seen map[string]int) {
	for version := range int64(len(w.versions)) {
		for _, action := range tt.Actions(w.t, w.bucket.archive, version) {
			var operation string
			var parameters map[string]any
			action.CommitInfo.Lookup("operation", &operation)
			action.CommitInfo.Lookup("operationParameters", &parameters)
			switch {
			case action.Add != nil && !w.bucket.deleted[action.Add.Path].IsZero():
				seen["deleted data file"]++
			case operation != "OPTIMIZE":
			case parameters["auto"] == "true":
				seen["auto compaction"]++
			case parameters["zOrderBy"] != "[]":
				seen["Z-order"]++
			default:
				seen["compaction"]++
			}
		}
	}
	for name := range w.bucket.deleted {
		if logfile.Parse(name).Kind == logfile.Commit {
			seen["deleted commit"]++
		} else if strings.HasPrefix(name, logfile.SidecarDir) {
			seen["deleted sidecar"]++
		}
	}
	for _, write := range w.writes {
		if refusedForVacuum(write.err) || write.err == nil && strings.HasPrefix(write.what, "restore") && w.overlapsVacuum(write) {
			seen["restore that met a vacuum"]++
		}
	}
}

func (w *world) overlapsVacuum(call *write) bool {
	return slices.ContainsFunc(w.writes, func(other *write) bool {
		return strings.HasPrefix(other.what, "vacuum") && other.called < call.ended && call.called < other.ended
	})
}

func TestOptimizeVacuumAndLogCleanUpSurviveFaults(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{}
	check := func(w *world) {
		checkSum(w)
		w.checkRetention()
		w.checkNoDamage()
		mu.Lock()
		defer mu.Unlock()
		w.tally(seen)
	}
	// Clean-up runs once the parallel subtests have ended.
	t.Cleanup(func() {
		t.Log(seen)
		if t.Failed() || testing.Short() || *seeds != 0 {
			return
		}
		for _, event := range []string{
			"compaction", "Z-order", "auto compaction", "deleted data file", "deleted commit", "deleted sidecar", "restore that met a vacuum",
		} {
			if seen[event] == 0 {
				t.Errorf("no seed had any %s", event)
			}
		}
	})
	explore(t, scenario{name: "maintenance", define: defineMaintained, check: check, calm: true, roles: []role{
		daily(0, feed),
		daily(1, func(c *client, _ int) { editor(c) }),
		daily(1, optimizeOnce),
		daily(2, vacuumOnce),
		daily(3, vacuumOnce),
		daily(2, raceVacuum),
		daily(3, raceVacuum),
		daily(1, readTwice),
	}}, 12)
}
