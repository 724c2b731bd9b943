package compact

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

const (
	// stageTime is how long finished work waits for more to share a commit with.
	stageTime = time.Minute
	// maxRedos is how often a task is done again after losing a file.
	maxRedos = 5
	// maxCommits bounds the tries at committing one stage.
	maxCommits = 50
	// autoInterval is how many versions lie between looks for small files.
	autoInterval = 25
)

// Totals says what a run did.
type Totals struct {
	Version                                            int64
	Commits, Abandoned                                 int
	FilesRemoved, FilesAdded, BytesRemoved, BytesAdded int64
}

// Finished is a task whose files have been written.
type Finished struct {
	Task
	Adds []*actions.Add
	// Owner stages them.
	Owner *commit.Txn
}

// Run carries out the tasks of one plan.
type Run struct {
	Committer *commit.Committer
	// Planned is the version that the tasks' files are live in.
	Planned   *state.Snapshot
	Resources Resources
	// Auto marks work behind a commit, which Close waits for.
	Auto bool
	// UserMetadata goes into each commit.
	UserMetadata string

	totals Totals
}

// Do runs the tasks, and commits their work in stages. A task that loses a file
// to another writer is done again with what is left of its files. After an
// error, the totals tell of the stages that stand.
func (r *Run) Do(ctx context.Context, tasks []Task) (Totals, error) {
	r.totals = Totals{Version: r.Planned.Version}
	for range maxRedos + 1 {
		var err error
		if tasks, err = r.round(ctx, tasks); err != nil || len(tasks) == 0 {
			return r.totals, err
		}
	}
	r.totals.Abandoned = len(tasks)
	return r.totals, nil
}

// round returns the tasks that have to be done again.
func (r *Run) round(ctx context.Context, tasks []Task) (again []Task, err error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	changes := &rivals{since: r.Planned, seen: r.Planned, replaced: map[string]*actions.Add{}}
	base, err := r.begin(r.Planned)
	if err != nil {
		return nil, err
	}
	work := make([]*Finished, len(tasks))
	for i, task := range tasks {
		work[i] = &Finished{Task: task, Owner: base.Fork()}
		defer work[i].Owner.Discard(ctx)
	}
	// A sort has the memory budget to itself, and keeps the cores busy on its own.
	workers := min(runtime.GOMAXPROCS(0), 4)
	if tasks[0].Order != Arrival || r.Auto {
		workers = 1
	}
	executed := parallel.Map(ctx, workers, parallel.Slice(work), func(ctx context.Context, f *Finished) (_ *Finished, err error) {
		f.Adds, err = Execute(ctx, f.Owner, f.Task, r.Resources)
		return f, err
	})

	var stage []*Finished
	now := r.Committer.Log.Env.Now
	started := now()
	for f, err := range executed {
		if err != nil {
			return nil, err
		}
		if stage = append(stage, f); f != work[len(work)-1] && now().Sub(started) < stageTime {
			continue
		}
		lost, err := r.commit(ctx, changes, stage)
		if err != nil {
			return nil, err
		}
		again, stage, started = append(again, lost...), nil, now()
	}
	r.Planned = changes.seen
	return changes.current(again), nil
}

func (r *Run) begin(snapshot *state.Snapshot) (*commit.Txn, error) {
	if r.Auto {
		return r.Committer.BeginBehind(snapshot)
	}
	return r.Committer.Begin(snapshot)
}

// Commit commits, as one version, the work whose files are unchanged since the
// plan. It returns the other tasks, whose new files it deletes.
func (r *Run) Commit(ctx context.Context, work []*Finished) (Totals, error) {
	r.totals = Totals{Version: r.Planned.Version}
	lost, err := r.commit(ctx, &rivals{since: r.Planned, seen: r.Planned, replaced: map[string]*actions.Add{}}, work)
	r.totals.Abandoned = len(lost)
	return r.totals, err
}

func (r *Run) commit(ctx context.Context, changes *rivals, stage []*Finished) (lost []Task, err error) {
	for range maxCommits {
		if err := changes.catchUp(ctx); err != nil {
			return nil, err
		}
		stage = slices.DeleteFunc(stage, func(f *Finished) bool {
			stale := changes.affect(f.Task)
			if stale {
				lost = append(lost, f.Task)
				f.Owner.Discard(ctx)
			}
			return stale
		})
		if len(stage) == 0 {
			return lost, nil
		}
		if err = r.commitOn(ctx, changes.seen, stage); !errors.As(err, new(*conflict.Error)) {
			break
		}
	}
	return lost, err
}

func (r *Run) commitOn(ctx context.Context, latest *state.Snapshot, stage []*Finished) error {
	tx, err := r.begin(latest)
	if err != nil {
		return err
	}
	tx.UserMetadata, tx.WrittenAfter = r.UserMetadata, r.Planned.Version
	var done Totals
	var purged int64
	for _, f := range stage {
		for _, file := range f.Files {
			if tx.Remove(file, false); file.DeletionVector != nil {
				purged++
			}
		}
		tx.Adds, done.BytesRemoved = append(tx.Adds, f.Adds...), done.BytesRemoved+f.Bytes()
	}
	done.FilesRemoved, done.FilesAdded, done.BytesAdded = int64(len(tx.Removes)), int64(len(tx.Adds)), sizeOf(tx.Adds)
	tx.Operation, tx.Parameters = "OPTIMIZE", map[string]string{"auto": strconv.FormatBool(r.Auto), "zOrderBy": "[]", "clusterBy": "[]"}
	if key := map[Order]string{ZOrder: "zOrderBy", Hilbert: "clusterBy"}[stage[0].Order]; key != "" {
		tx.Parameters[key] = stage[0].columnsText()
	}
	tx.Metrics = map[string]int64{
		"numRemovedFiles": done.FilesRemoved, "numRemovedBytes": done.BytesRemoved,
		"numAddedFiles": done.FilesAdded, "numAddedBytes": done.BytesAdded, "numDeletionVectorsRemoved": purged,
	}
	for _, f := range stage {
		defer tx.Borrow(f.Owner)()
	}
	result, err := tx.Commit(ctx)
	if err == nil {
		t := &r.totals
		t.Version, t.Commits = result.Snapshot.Version, t.Commits+1
		t.FilesRemoved, t.BytesRemoved = t.FilesRemoved+done.FilesRemoved, t.BytesRemoved+done.BytesRemoved
		t.FilesAdded, t.BytesAdded = t.FilesAdded+done.FilesAdded, t.BytesAdded+done.BytesAdded
	}
	return err
}

// rivals follows what has been committed since a plan.
type rivals struct {
	since, seen *state.Snapshot
	// replaced holds, for each path that has been touched, its live file or nil.
	replaced map[string]*actions.Add
}

func (c *rivals) catchUp(ctx context.Context) error {
	log := c.since.Log
	latest, err := log.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.Metadata.ID != c.since.Metadata.ID || latest.Version < c.seen.Version {
		return fmt.Errorf("the table at %s has been replaced since the plan was made", log.Store.URL())
	}
	for winner, err := range latest.Commits(ctx, c.seen.Version+1) {
		if err != nil {
			return err
		}
		for _, action := range winner.Actions {
			if action.Remove != nil {
				c.replaced[log.Paths.Identity(action.Remove.Path)] = nil
			}
		}
		for _, action := range winner.Actions {
			if action.Add != nil {
				c.replaced[log.Paths.Identity(action.Add.Path)] = action.Add
			}
		}
	}
	c.seen = latest
	return nil
}

func (c *rivals) affect(task Task) bool {
	return !c.seen.SameRules(c.since.Table) || !c.seen.SameProtocol(c.since.Table) || slices.ContainsFunc(task.Files, func(file *actions.Add) bool {
		_, touched := c.replaced[c.since.Log.Paths.Identity(file.Path)]
		return touched
	})
}

// current returns the tasks with their files as they now are, less those that have nothing left to do.
func (c *rivals) current(tasks []Task) (left []Task) {
	for _, task := range tasks {
		var files []*actions.Add
		for _, file := range task.Files {
			if successor, touched := c.replaced[c.since.Log.Paths.Identity(file.Path)]; !touched {
				files = append(files, file)
			} else if successor != nil {
				files = append(files, successor)
			}
		}
		if task.Files = files; len(files) > 1 || len(files) == 1 && (task.Order != Arrival || files[0].DeletionVector != nil) {
			left = append(left, task)
		}
	}
	return left
}

// AutoDue reports whether it is time to look for small files behind a commit.
func AutoDue(s *state.Snapshot) bool {
	return s.Version > 0 && s.Version%autoInterval == 0 && !s.Properties.Is(property.AutoCompact, "false")
}

// Auto joins small files where they have piled up.
func Auto(ctx context.Context, committer *commit.Committer) error {
	const memoryBytes = 256 << 20
	latest, err := committer.Log.Latest(ctx)
	if err != nil {
		return err
	}
	tasks, err := Plan(ctx, latest, Request{Auto: true})
	if err == nil {
		_, err = (&Run{Committer: committer, Planned: latest, Auto: true, Resources: Resources{MemoryBytes: memoryBytes}}).Do(ctx, tasks)
	}
	return err
}
