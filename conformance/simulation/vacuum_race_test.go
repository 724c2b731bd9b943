package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

// lostToVacuum reports whether a write was refused, or could not read, because a vacuum took a file.
func lostToVacuum(err error) bool { return refusedForVacuum(err) || errors.Is(err, fs.ErrNotExist) }

// sweeper vacuums all that is not live, again and again.
func sweeper(c *client) {
	for range 4 {
		c.pause()
		c.maintain("vacuum", func(ctx context.Context, table *deltalog.Table) error {
			plan, err := vacuum.NewPlan(ctx, table, &vacuum.Options{Force: c.random.IntN(4) > 0})
			if err == nil {
				_, err = plan.Run(ctx)
			}
			return err
		})
	}
}

// cloner makes shallow clones, of any version, beside the table.
func cloner(c *client) {
	if c.mechanism == catalogManaged {
		return // such a table has no shallow clones
	}
	for range 4 {
		c.pause()
		target := logstore.Memory()
		c.maintain("clone", func(ctx context.Context, table *deltalog.Table) error {
			latest, err := table.Latest(ctx)
			if err != nil {
				return err
			}
			source, err := table.AtVersion(ctx, c.random.Int64N(latest.Version()+1))
			if err != nil {
				return err
			}
			options := &deltalog.Options{Store: besideTable{target, c.bucket}, AllowedLocations: []string{table.URL()}}
			if _, err = alter.Clone(ctx, source, "", &alter.CloneOptions{Table: options}); err == nil {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.cloned = append(c.cloned, source.Version())
			}
			return err
		})
	}
}

// besideTable is a store in the table's bucket, whose own requests meet no fault.
type besideTable struct {
	logstore.Store
	bucket *bucket
}

func (besideTable) URL() string { return "s3://simulated/clone" }
func (b besideTable) Reroot(string) logstore.Store {
	return b.bucket.live.(logstore.Rerooter).Reroot("")
}

// checkClones wants every version that was cloned to be readable still.
func checkClones(w *world) {
	for _, version := range w.cloned {
		w.checkVersion(w.bucket.live, version)
	}
}

func TestWritesAndClonesBesideAVacuumWithoutRetentionSurviveFaults(t *testing.T) {
	define := func(definition *deltalog.Definition, random *rand.Rand) {
		for _, key := range []string{property.DeletionVectors, property.ChangeDataFeed} {
			definition.Properties[key] = fmt.Sprint(random.IntN(2) == 0)
		}
		definition.Properties[property.TombstoneRetention] = "interval 0 hours"
	}
	var refused, cloned atomic.Int64
	check := func(w *world) {
		w.checkDeletions(0)
		checkClones(w)
		cloned.Add(int64(len(w.cloned)))
		for _, write := range w.writes {
			if refusedForVacuum(write.err) {
				refused.Add(1)
			}
		}
	}
	t.Cleanup(func() {
		t.Logf("%d calls refused for a running vacuum, %d clones", refused.Load(), cloned.Load())
		if !t.Failed() && !testing.Short() && *seeds == 0 && refused.Load()*cloned.Load() == 0 {
			t.Error("the seeds do not race")
		}
	})
	explore(t, scenario{name: "no retention", define: define, check: check, calm: true, excuses: lostToVacuum, roles: []role{
		restorer, appender, ingester, editor, sweeper, sweeper, cloner,
		func(c *client) {
			c.pause()
			optimizeOnce(c, 0)
		},
	}}, 25)
}
