package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/engine/sweep"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// maxRounds bounds how often a step is repeated for what other writers have done meanwhile.
const maxRounds = 20

// erasure is a plan that is being run. Each step leaves a sound table, and the log
// goes last, so that after a kill it still tells the next run what there is to delete.
type erasure struct {
	*Plan
	committer *commit.Committer
	log       *state.Log
	report    Report
	// kept is the first version that stays, and marked the time on the store's clock by which it existed.
	kept   *state.Snapshot
	marked time.Time
	// deleted holds the names of the files that it set out to delete.
	deleted map[string]bool
}

// Run deletes the rows, rewrites the files, waits for Grace, and then deletes every file
// and all of the log that the table no longer needs. Appends may go on meanwhile.
func (p *Plan) Run(ctx context.Context) (_ Report, err error) {
	defer errs.Recover(&err)
	if p.table == nil {
		return Report{}, errors.New("only a plan from NewPlan can be run")
	}
	if p.NeedsForce && !p.options.Force {
		return Report{}, fmt.Errorf("the erasure would take versions or files that are %w (%s), and that readers, followers and writes under way may need",
			ErrRetention, property.TombstoneRetention)
	}
	committer := (*engine.Table)(p.table).Committer()
	e := &erasure{Plan: p, committer: committer, log: committer.Log, deleted: map[string]bool{}, report: Report{OldestVersion: p.OldestVersion, Remnants: p.Remnants}}
	steps := []func(context.Context) error{e.deleteLeftovers, e.purgeIndexes, e.purgeBranchIndexes, e.removeEmptyDirs}
	if p.Found {
		steps = []func(context.Context) error{
			e.deleteRows, e.rewriteFiles, e.expireTombstones, e.mark, e.checkpoint, e.awaitWriters,
			e.deleteFiles, e.deleteLeftovers, e.forgetViews, e.purgeIndexes, e.purgeBranchIndexes,
			e.removeEmptyDirs, e.keepVacuumsKnown, e.dropHistory, e.checkLateCommits,
		}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return e.report, fmt.Errorf("the erasure is not finished, so run it again: %w", err)
		}
	}
	e.report.Complete = isComplete(e.report.Remnants)
	return e.report, nil
}

// latest refuses a table that has taken the place of the planned one.
func (e *erasure) latest(ctx context.Context) (*state.Snapshot, error) {
	latest, err := e.log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return latest, commit.SameTableAs(e.planned)(ctx, latest, commit.Attempts{})
}

// deleteRows is a delete like any other, so that a follower who keeps up sees just that.
func (e *erasure) deleteRows(ctx context.Context) error {
	latest, err := e.latest(ctx)
	if err != nil || e.Rows == 0 && latest.Properties.Bool(property.AppendOnly) {
		return err
	}
	done, err := dml.Delete(ctx, e.table, e.where, &dml.Options{RememberKeys: true})
	e.report.RowsDeleted, e.report.FilesRewritten = done.RowsDeleted, done.FilesRemoved
	return err
}

// rewriteFiles takes every file with a deletion vector, as a hidden row may be an earlier
// state of an erased one that no longer matches. It decodes all rows, and copies no chunk.
func (e *erasure) rewriteFiles(ctx context.Context) error {
	masked := map[string]bool{}
	for round := range maxRounds {
		latest, err := e.latest(ctx)
		if err != nil {
			return err
		}
		files, err := e.search.examineLive(ctx, latest)
		if err != nil {
			return err
		}
		var tasks []compact.Task
		for _, file := range files {
			// What later deletes hide is not this erasure's affair, or it might never end.
			id := e.log.Paths.Identity(file.Path)
			if masked[id] = masked[id] || round == 0 && file.DeletionVector != nil; masked[id] || file.hasUnusedEntries {
				tasks = append(tasks, compact.Alone(file.Add))
			}
		}
		if len(tasks) == 0 {
			return nil
		}
		done, err := (&compact.Run{Committer: e.committer, Planned: latest}).Do(ctx, tasks)
		if e.report.FilesRewritten += done.FilesRemoved; err != nil {
			return err
		}
	}
	return errors.New("other writers keep changing the files that are to be rewritten")
}

// mark commits the record by which followers and later runs know of the erasure. The version
// that stays is the one after that which it read, whoever wins that.
func (e *erasure) mark(ctx context.Context) error {
	var kept int64
	done, err := commit.Operation[commit.Result]{
		MaxAttempts: maxRounds, Begin: e.committer.OnLatest, Validate: commit.SameTableAs(e.planned),
		Attempt: func(ctx context.Context, tx *commit.Txn) (commit.Result, error) {
			tx.AppVersion(state.ErasureApp) // so that of two erasures, neither takes the number back
			kept = tx.Read.Version + 1
			tx.Txns, tx.TxnsNeverExpire = []*actions.Txn{{AppID: state.ErasureApp, Version: kept}}, true
			tx.Operation, tx.Metrics["numDeletedRows"] = "ERASE", e.report.RowsDeleted
			return tx.Commit(ctx)
		},
	}.Run(ctx)
	if err != nil {
		return err
	}
	stored, err := e.log.Store.Stat(ctx, logfile.CommitName(done.Snapshot.Version))
	if err != nil {
		return err
	}
	e.marked = stored.ModTime.Add(time.Millisecond)
	e.kept, err = e.log.AtVersion(ctx, kept)
	return err
}

// checkpoint comes before the grace, so that after it no writer is still building one on older sidecars.
func (e *erasure) checkpoint(ctx context.Context) error {
	e.awaitHooks(ctx)
	return e.kept.WriteCheckpoint(ctx)
}

// awaitHooks lets the work behind this handle's commits end, as that reads and writes the log.
func (e *erasure) awaitHooks(ctx context.Context) {
	const patience = 30 * time.Second // the hooks of a handle that also appends may never rest
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	e.committer.AwaitHooks(ctx)
}

// awaitWriters lets every head from before the mark go stale.
func (e *erasure) awaitWriters(ctx context.Context) error { return env.Sleep(ctx, e.Grace) }

// deleteFiles goes on until a survey finds nothing to delete, so what is reported has been seen.
func (e *erasure) deleteFiles(ctx context.Context) error {
	for range maxRounds {
		latest, err := e.latest(ctx)
		if err != nil {
			return err
		}
		found, err := takeSurvey(ctx, e.search, latest, e.kept.Version, e.marked)
		if err != nil {
			return err
		}
		if len(found.doomed) == 0 {
			err = found.findNewRows(ctx)
			e.report.Remnants = found.remnants
			return err
		}
		for _, file := range found.doomed {
			e.deleted[file.Name] = true
		}
		// The cutoff is no later than it must be, so that it fails no slow write without need.
		policy := retention.Policy{Cutoff: e.marked, UnloggedCutoff: time.UnixMilli(max(found.newestLeftover.UnixMilli()+1, 0))}
		done, err := sweep.Run{Committer: e.committer, Planned: latest, Policy: policy}.Delete(ctx, found.doomed)
		if e.report.FilesDeleted, e.report.BytesDeleted = e.report.FilesDeleted+done.Files, e.report.BytesDeleted+done.Bytes; err != nil {
			return err
		}
	}
	return errors.New("the store still lists files that have been deleted")
}

func (e *erasure) forgetViews(ctx context.Context) error {
	e.awaitHooks(ctx) // a view's unfinished file would pass for a foreign one
	for _, v := range view.All() {
		unknown, err := v.Forget(ctx, e.kept)
		if err != nil {
			return fmt.Errorf("%s: %w", v.Name(), err)
		}
		e.leaveForeign(unknown)
	}
	return nil
}

// purgeIndexes runs even if no trace was found, as an index may outlast the files and the log that it was made from.
func (e *erasure) purgeIndexes(ctx context.Context) error {
	unknown, err := keyindex.Purge(ctx, e.log)
	e.leaveForeign(unknown)
	return err
}

// removeEmptyDirs also takes those that earlier vacuums have left, as a partition's name is a value.
func (e *erasure) removeEmptyDirs(context.Context) error {
	stuck, err := e.log.Paths.RemoveEmptyDirs(func(name string) bool { return strings.Contains(name, "=") })
	e.leaveForeign(stuck)
	return err
}

func (e *erasure) leaveForeign(names []string) {
	for _, name := range names {
		e.report.Remnants = append(e.report.Remnants, Remnant{Reason: Foreign, Path: name})
	}
}

// keepVacuumsKnown repeats the start of any vacuum that may still be running, as writers would not find the old one.
func (e *erasure) keepVacuumsKnown(ctx context.Context) error {
	latest, err := e.latest(ctx)
	if err != nil {
		return err
	}
	running, err := latest.RunningVacuums(ctx, -1, time.Time{})
	for i := 0; err == nil && i < len(running); i++ {
		if vacuum := running[i]; vacuum.Version < e.kept.Version {
			policy := retention.Policy{Cutoff: vacuum.Cutoff, UnloggedCutoff: vacuum.UnloggedCutoff}
			_, err = sweep.Run{Committer: e.committer, Planned: latest, Policy: policy}.Start(ctx, nil)
		}
	}
	return err
}

func (e *erasure) dropHistory(ctx context.Context) (err error) {
	e.awaitHooks(ctx)
	if e.report.LogFilesDeleted, err = e.kept.DropHistory(ctx, e.marked); err != nil {
		return err
	}
	e.report.OldestVersion = e.kept.Version
	e.log.Forget() // the head rests on files that are gone, and holds their content
	late, err := e.log.HoldsBefore(ctx, e.kept.Version)
	if late {
		return fmt.Errorf("a slow writer has put a file into the log before version %d", e.kept.Version)
	}
	return err
}

// checkLateCommits looks for a deleted leftover that its writer has committed after all, as other engines heed no vacuum.
func (e *erasure) checkLateCommits(ctx context.Context) error {
	latest, err := e.latest(ctx)
	if err != nil {
		return err
	}
	for add, err := range latest.Files(ctx, state.Query{Passing: true}) {
		if err != nil {
			return err
		}
		if name := e.log.Paths.Identity(add.Path); e.deleted[name] {
			if _, err := e.log.Store.Stat(ctx, name); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("a writer slower than the grace has committed %s, which has been deleted; first run deltactl doctor, and write its other rows again", name)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}
