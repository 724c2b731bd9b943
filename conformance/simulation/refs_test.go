package simulation_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/vacuum"
)

// racingRefs holds the roles that race a day after the table's first versions, when nothing but
// a pin keeps those.
var racingRefs = []role{tagger, tagger, brancher, replacer, promptVacuum, logCleaner, indexer}

// keptRef is a tag or a branch whose making was acknowledged.
type keptRef struct {
	name    string
	version int64
	// change is what has been written to a branch. It is nil for a tag.
	change effect
}

func (c *client) keep(ref keptRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.kept = append(c.kept, ref)
}

// firstDay leaves a version whose file has been removed. Reading a checkpoint is much of a
// seed's cost, so only some get the one that lets log clean-up take that version.
func firstDay(c *client) {
	c.openAccounts()
	for !c.replace(0) && !c.failed() {
		c.pause()
	}
	if c.random.IntN(4) == 0 {
		ctx, table := c.open()
		_, err := table.Checkpoint(ctx)
		c.expectFault("a checkpoint", err)
	}
}

// replace overwrites the table with rows that it may hold already.
func (c *client) replace(batch int) bool {
	added := newRows(c.number+1, batch)
	change := func(table rows, _ []rows) error {
		clear(table)
		maps.Copy(table, added)
		return nil
	}
	return c.record("overwrite", change, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
		return table.Overwrite(ctx, tt.Rows(c.t, columns, added.text()...), nil)
	})
}

func nextDay(play role) role {
	return func(c *client) {
		time.Sleep(shiftGap + time.Duration(c.random.Int64N(int64(2*time.Second))))
		play(c)
	}
}

func replacer(c *client) {
	time.Sleep(time.Duration(c.random.Int64N(int64(4 * time.Second))))
	c.replace(0)
}

// promptVacuum takes all that has been removed, however lately.
func promptVacuum(c *client) {
	for range 2 {
		c.maintain("vacuum", func(ctx context.Context, table *deltalog.Table) error {
			plan, err := vacuum.NewPlan(ctx, table, nil)
			if err == nil {
				_, err = plan.Run(ctx)
			}
			return err
		})
		time.Sleep(time.Duration(c.random.Int64N(int64(3 * time.Second))))
	}
}

func logCleaner(c *client) {
	time.Sleep(time.Duration(c.random.Int64N(int64(6 * time.Second))))
	ctx, table := c.open()
	latest, err := (*engine.Table)(table).Log().Latest(ctx)
	if err == nil {
		err = latest.CleanLog(ctx)
	}
	c.expectFault("log clean-up", err)
}

// indexer may lose the files that it reads to a vacuum.
func indexer(c *client) {
	time.Sleep(time.Duration(c.random.Int64N(int64(5 * time.Second))))
	c.maintain("index", func(ctx context.Context, table *deltalog.Table) error {
		_, err := index.Create(ctx, table, "id", nil)
		if lostToVacuum(err) {
			return errors.Join(errLetGo, err)
		}
		return err
	})
}

// checkLookups finds each row of the latest version by its key, through whatever index the faults have left.
func checkLookups(w *world, table *deltalog.Table) {
	want := w.versions[len(w.versions)-1]
	keys := append(slices.Sorted(maps.Keys(want)), -1)
	scanner := tt.Must(tt.Latest(w.t, table).Scan(w.t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL("id IN (?)", keys)}))(w.t)
	got, err := tt.Drain(scanner)
	if slices.Sort(got); err != nil || !slices.Equal(got, want.text()) {
		w.violate("a lookup of every key gives %q (error: %v), and the model %q", got, err, want.text())
	}
}

// name makes a tag or a branch of some version. It may find the version gone, or the name taken.
func (c *client) name(what string, create func(context.Context, *deltalog.Table, *deltalog.Snapshot) error) (version int64, made bool) {
	c.maintain(what, func(ctx context.Context, table *deltalog.Table) error {
		at, err := table.Latest(ctx)
		if err == nil && c.random.IntN(2) == 0 {
			at, err = table.AtVersion(ctx, c.random.Int64N(at.Version()+1))
		}
		if err == nil {
			version, err = at.Version(), create(ctx, table, at)
		}
		leftTheLog := errors.Is(err, deltalog.ErrNoVersion) || errors.Is(err, deltalog.ErrCorrupt) && strings.HasSuffix(err.Error(), "is missing")
		if made = err == nil; leftTheLog || lostToVacuum(err) || errors.Is(err, refs.ErrExists) {
			return errors.Join(errLetGo, err)
		}
		return err
	})
	return version, made
}

// tagger may race another for its name.
func tagger(c *client) {
	if c.random.IntN(3) == 0 {
		return
	}
	c.pause()
	name := fmt.Sprint("t", c.random.IntN(2))
	if version, made := c.name("tag", func(ctx context.Context, table *deltalog.Table, at *deltalog.Snapshot) error {
		_, err := refs.CreateTag(ctx, table, name, &refs.TagOptions{At: at})
		return err
	}); made {
		c.keep(keptRef{name: name, version: version})
	}
}

// brancher writes twice to a branch, publishes it until it knows the outcome, and may drop it.
func brancher(c *client) {
	const name = "audit"
	fork, made := c.name("branch", func(ctx context.Context, table *deltalog.Table, at *deltalog.Snapshot) error {
		_, err := refs.CreateBranch(ctx, table, name, &refs.BranchOptions{At: at})
		return err
	})
	if !made {
		return
	}
	// The row to delete is one of the first day's second version, or the branch's own.
	added, gone := newRows(c.number+1, 0), []int64{1000, int64(c.number+1) * 1000}[c.random.IntN(2)]
	c.onBranch(name, func(ctx context.Context, branch *deltalog.Table) error {
		_, err := branch.Append(ctx, tt.Rows(c.t, columns, added.text()...), &deltalog.WriteOptions{Once: deltalog.Batch("audit", 0)})
		if err == nil {
			_, err = dml.Delete(ctx, branch, deltalog.SQL("id = ?", gone), nil)
		}
		return err
	})
	change := func(table rows, earlier []rows) error {
		err := inserting(added)(table, earlier)
		if _, isNew := added[gone]; isNew || earlier != nil && earlier[fork][gone] != 0 {
			delete(table, gone)
		}
		return err
	}
	for settled := false; !settled && !c.failed(); c.pause() {
		c.record("publish", change, func(ctx context.Context, table *deltalog.Table) (deltalog.Commit, error) {
			result, err := refs.Publish(ctx, table, name, nil)
			settled = err == nil || errors.As(err, new(*conflict.Error))
			return deltalog.Commit{Version: result.Version, Skipped: result.Skipped}, err
		})
	}
	if c.random.IntN(3) > 0 {
		c.keep(keptRef{name: name, version: fork, change: change})
		return
	}
	c.maintain("drop", func(ctx context.Context, table *deltalog.Table) error {
		_, err := refs.DropBranch(ctx, table, name, nil)
		return err
	})
}

// onBranch repeats some writes until they are acknowledged. No lost file is excused.
func (c *client) onBranch(name string, write func(context.Context, *deltalog.Table) error) {
	for ; !c.failed(); c.pause() {
		ctx, table := c.open()
		branch, err := refs.OpenBranch(ctx, table, name)
		if err == nil {
			err = write(ctx, branch)
			tt.OK(c.t, branch.Close())
		}
		if err == nil {
			return
		}
		if !errors.As(err, new(*deltalog.UnknownOutcomeError)) && !errors.As(err, new(*conflict.Error)) {
			c.expectFault("a write to the branch", err)
		}
	}
}

// checkRefs reads each tag and branch from what is left in the bucket. That a publish is
// seen whole, and once, is checked with every other write: each version must equal the model.
func checkRefs(w *world) {
	table := w.openDirectly(connection{bucket: w.bucket, root: tableRoot})
	checkLookups(w, table)
	for i, ref := range w.kept {
		if slices.ContainsFunc(w.kept[:i], func(other keptRef) bool { return other.name == ref.name }) {
			w.violate("%s was made twice", ref.name)
		}
		want := maps.Clone(w.versions[ref.version])
		if ref.change != nil {
			tt.OK(w.t, ref.change(want, w.versions))
		}
		if got, err := ref.read(w.t.Context(), table); err != nil || !slices.Equal(got, want.text()) {
			w.violate("%s, of version %d, holds %q (error: %v), and the model %q", ref.name, ref.version, got, err, want.text())
		}
	}
}

func (r keptRef) read(ctx context.Context, table *deltalog.Table) (_ []string, err error) {
	var snapshot *deltalog.Snapshot
	if r.change == nil {
		snapshot, err = refs.AtTag(ctx, table, r.name)
	} else if table, err = refs.OpenBranch(ctx, table, r.name); err == nil {
		snapshot, err = table.Latest(ctx)
	}
	if err != nil {
		return nil, err
	}
	return scanAll(ctx, snapshot)
}

// tallyRefs counts the events that give the checks something to find.
func (w *world) tallyRefs(seen map[string]int) {
	for _, ref := range w.kept {
		if !w.bucket.deleted[logfile.CommitName(ref.version)].IsZero() {
			seen["ref that outlived its commit"]++
		}
		if !maps.Equal(w.versions[ref.version], w.versions[len(w.versions)-1]) {
			seen["ref of other rows than the latest"]++
		}
	}
	for _, write := range w.writes {
		what, _, _ := strings.Cut(write.what, " ")
		switch {
		case refusedForVacuum(write.err) || errors.Is(write.err, fs.ErrNotExist):
			seen["ref refused for a vacuum"]++
		case errors.Is(write.err, refs.ErrExists):
			seen["name taken"]++
		case what == "index" && write.changesNothing:
			seen["index"]++
		case what != "publish":
		case errors.As(write.err, new(*conflict.Error)):
			seen["publish in conflict"]++
		case write.err == nil && write.commit.Skipped:
			seen["repeated publish"]++
		case write.err == nil:
			seen["publish"]++
		}
	}
}

func TestTagsAndBranchesSurviveFaults(t *testing.T) {
	define := func(definition *deltalog.Definition, random *rand.Rand) {
		for _, key := range []string{property.DeletionVectors, property.ChangeDataFeed, property.RowTracking} {
			definition.Properties[key] = fmt.Sprint(random.IntN(3) == 0)
		}
		definition.Properties[property.CheckpointInterval] = "100"
		definition.Properties[property.TombstoneRetention], definition.Properties[property.LogRetention] = "interval 0 hours", "interval 0 hours"
	}
	var mu sync.Mutex
	seen := map[string]int{}
	check := func(w *world) {
		checkRefs(w)
		mu.Lock()
		defer mu.Unlock()
		w.tallyRefs(seen)
	}
	t.Cleanup(func() {
		t.Log(seen)
		for _, event := range []string{"publish", "index", "name taken", "ref refused for a vacuum", "ref of other rows than the latest"} {
			if !t.Failed() && !testing.Short() && *seeds == 0 && seen[event] == 0 {
				t.Errorf("no seed had any %s", event)
			}
		}
	})
	roles := []role{firstDay}
	for _, play := range racingRefs {
		roles = append(roles, nextDay(play))
	}
	explore(t, scenario{name: "refs", byPathOnly: true, define: define, check: check, fewFaults: true, roles: roles}, 40)
}
