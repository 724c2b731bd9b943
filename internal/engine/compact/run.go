package compact

import (
	"context"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

const (
	// groupTime is how long finished work waits for more to share a commit with.
	groupTime = time.Minute
	// maxRedos is how often a task is done again after losing a file.
	maxRedos = 5
	// maxCommits bounds the tries at committing one group of tasks.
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
	Adds  []*actions.Add
	Stage *commit.Stage
}

// Run carries out the tasks of one plan.
type Run struct {
	Committer *commit.Committer
	// Planned is the version that the tasks' files are live in.
	Planned   *state.Snapshot
	Resources Resources
	// Auto marks a post-commit hook, which Close waits for.
	Auto bool
	// UserMetadata goes into each commit.
	UserMetadata string

	totals Totals
}

// Do runs the tasks, and commits their work in groups. A task that loses a file
// to another writer is done again with what is left of its files. After an
// error, the totals tell of the groups that stand.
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
	changes := &winningCommits{since: r.Planned, seen: r.Planned, replaced: map[string]*actions.Add{}}
	base, err := r.begin(r.Planned)
	if err == nil {
		err = base.CheckDefinition()
	}
	if err != nil {
		return nil, err
	}
	work := make([]*Finished, len(tasks))
	for i, task := range tasks {
		work[i] = &Finished{Task: task, Stage: base.NewStage()}
		defer work[i].Stage.Discard(ctx)
	}
	// A sort has the memory budget to itself, and keeps the cores busy on its own.
	workers := min(runtime.GOMAXPROCS(0), 4)
	if tasks[0].Order != Arrival || r.Auto {
		workers = 1
	}
	executed := parallel.Map(ctx, workers, parallel.Slice(work), func(ctx context.Context, f *Finished) (_ *Finished, err error) {
		f.Adds, err = Execute(ctx, f.Stage, f.Task, r.Resources)
		return f, err
	})

	var group []*Finished
	now := r.Committer.Log.Env.Now
	started := now()
	for f, err := range executed {
		if err != nil {
			return nil, err
		}
		if group = append(group, f); f != work[len(work)-1] && now().Sub(started) < groupTime {
			continue
		}
		lost, err := r.commit(ctx, changes, group)
		if err != nil {
			return nil, err
		}
		again, group, started = append(again, lost...), nil, now()
	}
	r.Planned = changes.seen
	return changes.current(again), nil
}

func (r *Run) begin(snapshot *state.Snapshot) (*commit.Txn, error) {
	if r.Auto {
		return r.Committer.BeginInHook(snapshot)
	}
	return r.Committer.Begin(snapshot)
}

// Commit commits, as one version, the work whose files are unchanged since the
// plan. It returns the other tasks, whose new files it deletes.
func (r *Run) Commit(ctx context.Context, work []*Finished) (Totals, error) {
	r.totals = Totals{Version: r.Planned.Version}
	lost, err := r.commit(ctx, &winningCommits{since: r.Planned, seen: r.Planned, replaced: map[string]*actions.Add{}}, work)
	r.totals.Abandoned = len(lost)
	return r.totals, err
}

// commit returns the tasks of a group that it had to leave out.
func (r *Run) commit(ctx context.Context, changes *winningCommits, group []*Finished) (lost []Task, err error) {
	_, err = commit.Operation[struct{}]{
		MaxAttempts: maxCommits,
		Begin: func(ctx context.Context, _ commit.Attempts) (*commit.Txn, error) {
			latest, err := r.Committer.Log.Latest(ctx)
			if err != nil {
				return nil, err
			}
			return r.begin(latest)
		},
		Validate: commit.SameTableAs(changes.seen),
		Attempt: func(ctx context.Context, tx *commit.Txn) (none struct{}, _ error) {
			if err := changes.catchUp(ctx, tx.Read); err != nil {
				return none, err
			}
			group = slices.DeleteFunc(group, func(f *Finished) bool {
				stale := changes.affect(f.Task)
				if stale {
					lost = append(lost, f.Task)
					f.Stage.Discard(ctx)
				}
				return stale
			})
			if len(group) == 0 {
				return none, nil
			}
			return none, r.commitGroup(ctx, tx, group)
		},
	}.Run(ctx)
	return lost, err
}

func (r *Run) commitGroup(ctx context.Context, tx *commit.Txn, group []*Finished) error {
	tx.UserMetadata, tx.WrittenAfter = r.UserMetadata, r.Planned.Version
	var done Totals
	var purged int64
	for _, f := range group {
		for _, file := range f.Files {
			if tx.Remove(file, false); file.DeletionVector != nil {
				purged++
			}
		}
		tx.Adds, done.BytesRemoved = append(tx.Adds, f.Adds...), done.BytesRemoved+f.Bytes()
	}
	done.FilesRemoved, done.FilesAdded, done.BytesAdded = int64(len(tx.Removes)), int64(len(tx.Adds)), sizeOf(tx.Adds)
	tx.Operation, tx.Parameters = "OPTIMIZE", map[string]string{"auto": strconv.FormatBool(r.Auto), "zOrderBy": "[]", "clusterBy": "[]"}
	if key := map[Order]string{ZOrder: "zOrderBy", Hilbert: "clusterBy"}[group[0].Order]; key != "" {
		tx.Parameters[key] = group[0].columnsText()
	}
	tx.Metrics = map[string]int64{
		"numRemovedFiles": done.FilesRemoved, "numRemovedBytes": done.BytesRemoved,
		"numAddedFiles": done.FilesAdded, "numAddedBytes": done.BytesAdded, "numDeletionVectorsRemoved": purged,
	}
	for _, f := range group {
		tx.Include(f.Stage)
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

// winningCommits follows what has been committed since a plan.
type winningCommits struct {
	since, seen *state.Snapshot
	// replaced holds, for each path that has been touched, its live file or nil.
	replaced map[string]*actions.Add
}

func (c *winningCommits) catchUp(ctx context.Context, latest *state.Snapshot) error {
	log := latest.Log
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

func (c *winningCommits) affect(task Task) bool {
	return !c.seen.SameRules(c.since.Table) || !c.seen.SameProtocol(c.since.Table) || slices.ContainsFunc(task.Files, func(file *actions.Add) bool {
		_, touched := c.replaced[c.since.Log.Paths.Identity(file.Path)]
		return touched
	})
}

// current returns the tasks with their files as they now are, less those that have nothing left to do.
func (c *winningCommits) current(tasks []Task) (left []Task) {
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

// AutoDue reports whether it is time to look for small files after a commit.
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
