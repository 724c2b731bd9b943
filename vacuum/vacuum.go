// Package vacuum deletes the files that no version within a table's retention
// needs: data files, deletion vectors and change data, whether they were removed
// from the table or never committed to it. It keeps what is pinned, leaves files
// that no Delta writer can have made, and follows no symbolic link.
//
// Planning only reads, so a dry run stops there. If the live files cannot all be
// read, there is no plan.
package vacuum

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// ErrRetention means that less than the table's retention was asked for without Force.
var ErrRetention = errors.New("below the table's retention")

// Options adjusts a vacuum. Nil means the defaults.
type Options struct {
	// Retain is how long a file is kept after its removal, or if the log does not
	// know it, after it was written. Nil is the table's delta.deletedFileRetentionDuration.
	Retain *time.Duration
	// Force allows less than that, and less than a day for files that the log does not
	// know. It can break readers of older versions, and fail a write that is under way.
	Force bool
	// DeleteForeign also deletes the files that would be listed in Plan.Foreign.
	DeleteForeign bool
	// Release gives up pins, each by its name or by its holder's location.
	Release []string
	// LogOnly finds files from the log, without listing the table. It misses those
	// that were never committed, and those whose removal has left the log.
	LogOnly bool
	// Progress is told how many files have been deleted. Calls do not overlap.
	Progress func(done, total int64)
}

// File is a file to delete.
type File struct {
	// Path is relative to the table's root, and not escaped.
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// Plan lists what a vacuum would delete.
type Plan struct {
	// Files may be cut down before Run. Any that is added is ignored.
	Files []File `json:"files"`
	// Foreign lists files that are as old, and stay: the log does not name them, and
	// no Delta writer can have left them.
	Foreign []File `json:"foreignFiles"`
	// Pins lists those whose files stay, and Released names those that Run gives up.
	Pins     []Pin    `json:"pins"`
	Released []string `json:"releasedPins"`

	found     map[string]bool
	released  []string
	committer *commit.Committer
	planned   *state.Snapshot
	options   Options
	policy    retention.Policy
}

// Result says what a vacuum did. With an error, it tells how far it got.
type Result struct {
	Files int64 `json:"numDeletedFiles"`
	Bytes int64 `json:"numDeletedBytes"`
}

// writeAllowance is how long the files of a write are safe from a vacuum that is not
// forced, however short the retention.
const writeAllowance = 24 * time.Hour

// NewPlan finds the files to delete.
func NewPlan(ctx context.Context, table *deltalog.Table, opts *Options) (_ *Plan, err error) {
	defer errs.Recover(&err)
	p := &Plan{committer: (*engine.Table)(table).Committer()}
	if opts != nil {
		p.options = *opts
	}
	// The time comes first, so that whatever is committed later is too young to delete.
	now := p.committer.Log.Env.Now()
	if p.planned, err = p.committer.Log.Latest(ctx); err != nil {
		return nil, err
	}
	if err := p.planned.CheckWritable(); err != nil {
		return nil, err
	}
	configured, _ := p.planned.Properties.Duration(property.TombstoneRetention)
	retain := *cmp.Or(p.options.Retain, &configured)
	if retain < 0 {
		return nil, fmt.Errorf("a retention cannot be negative, as %s is", retain)
	}
	if retain < configured && !p.options.Force {
		return nil, fmt.Errorf("%s is %w of %s (%s): older versions and writes under way may need those files; force it if none do",
			retain, ErrRetention, configured, property.TombstoneRetention)
	}
	if p.options.LogOnly && p.options.DeleteForeign {
		return nil, errors.New("foreign files are not in the log, so a vacuum from the log alone cannot delete them")
	}
	if p.policy = retention.NewPolicy(now, retain, max(retain, writeAllowance)); p.options.Force {
		p.policy = retention.NewPolicy(now, retain, retain)
	}
	if p.released, err = findPins(ctx, p.committer.Log.Store, p.options.Release); err != nil {
		return nil, err
	}
	if err := p.findFiles(ctx); err != nil {
		return nil, fmt.Errorf("nothing can be vacuumed, as the files in use are not all known: %w", err)
	}
	p.Released = append([]string{}, p.released...)
	p.found = make(map[string]bool, len(p.Files))
	for _, file := range p.Files {
		p.found[file.Path] = true
	}
	return p, nil
}

func (p *Plan) findFiles(ctx context.Context) (err error) {
	s := search{retention.NewFiles(p.planned, p.policy), p.planned, p.policy}
	if err := s.ReadSnapshot(ctx); err != nil {
		return err
	}
	if p.Pins, err = readPins(ctx, p.planned.Log.Store, s.Files, p.released); err != nil {
		return err
	}
	if p.options.LogOnly {
		p.Files, err = s.byLog(ctx)
	} else {
		p.Files, p.Foreign, err = s.byListing(ctx)
		err = cmp.Or(err, p.findLedgerFiles(ctx))
	}
	if p.options.DeleteForeign {
		p.Files, p.Foreign = append(p.Files, p.Foreign...), nil
	}
	for _, files := range [][]File{p.Files, p.Foreign} {
		slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	}
	return err
}

// findLedgerFiles adds those of change capture. No tombstone tells when one left the table.
func (p *Plan) findLedgerFiles(ctx context.Context) error {
	unneeded, err := ledger.Unneeded(ctx, p.planned, p.policy.UnloggedCutoff)
	for _, object := range unneeded {
		p.Files = append(p.Files, File{object.Name, object.Size})
	}
	return err
}

// Run deletes the plan's files, except any that a commit or a pin has named since.
// It records its start in the history first, which keeps later ones from naming
// them. With nothing to delete, it commits nothing.
func (p *Plan) Run(ctx context.Context) (result Result, err error) {
	defer errs.Recover(&err)
	if p.committer == nil {
		return result, errors.New("only a plan from NewPlan can be run")
	}
	if len(p.released) > 0 {
		if err := pin.Release(ctx, p.committer.Log.Store, p.released...); err != nil {
			return result, err
		}
	}
	if len(p.Files) == 0 {
		return result, nil
	}
	started, err := p.start(ctx)
	if err != nil {
		return result, err
	}
	result, err = p.deleteUnnamed(ctx, started)
	if endErr := p.end(ctx, started, result, err); endErr != nil && err == nil {
		err = fmt.Errorf("the files were deleted, but the end of the vacuum is not recorded: %w", endErr)
	}
	return result, err
}

func (p *Plan) start(ctx context.Context) (*state.Snapshot, error) {
	var bytes int64
	for _, file := range p.Files {
		bytes += file.Size
	}
	configured, _ := p.planned.Properties.Duration(property.TombstoneRetention)
	parameters := map[string]string{
		"retentionCheckEnabled":      strconv.FormatBool(!p.options.Force),
		state.VacuumDefaultRetention: strconv.FormatInt(configured.Milliseconds(), 10),
		state.VacuumCutoff:           strconv.FormatInt(p.policy.Cutoff.UnixMilli(), 10),
		state.VacuumUnloggedCutoff:   strconv.FormatInt(p.policy.UnloggedCutoff.UnixMilli(), 10),
	}
	if p.options.Retain != nil {
		parameters[state.VacuumSpecifiedRetention] = strconv.FormatInt(p.options.Retain.Milliseconds(), 10)
	}
	return p.record(ctx, state.VacuumStart, parameters, map[string]int64{"numFilesToDelete": int64(len(p.Files)), "sizeOfDataToDelete": bytes})
}

// end is recorded even if the context has ended, as others wait for it. Only then does it have a time limit.
func (p *Plan) end(caller context.Context, started *state.Snapshot, result Result, failure error) error {
	const patience = time.Minute
	ctx, cancel := context.WithCancel(context.WithoutCancel(caller))
	defer cancel()
	defer context.AfterFunc(caller, func() {
		_ = env.Sleep(ctx, patience) // it ends early once the record is made
		cancel()
	})()
	parameters := map[string]string{state.VacuumStatus: state.VacuumCompleted, state.VacuumStartVersion: strconv.FormatInt(started.Version, 10)}
	if failure != nil {
		parameters[state.VacuumStatus] = state.VacuumFailed
	}
	_, err := p.record(ctx, state.VacuumEnd, parameters, map[string]int64{"numDeletedFiles": result.Files})
	return err
}

func (p *Plan) record(ctx context.Context, operation string, parameters map[string]string, metrics map[string]int64) (*state.Snapshot, error) {
	return commit.Operation[*state.Snapshot]{
		MaxAttempts: 20, Begin: p.committer.OnLatest, Validate: commit.SameTableAs(p.planned),
		Attempt: func(ctx context.Context, tx *commit.Txn) (*state.Snapshot, error) {
			tx.Description = commit.Description{Operation: operation, Parameters: parameters, Metrics: metrics}
			done, err := tx.Commit(ctx)
			return done.Snapshot, err
		},
	}.Run(ctx)
}

func (p *Plan) deleteUnnamed(ctx context.Context, started *state.Snapshot) (result Result, err error) {
	// Others take an older start for that of a vacuum that has died.
	const batchFiles, workers, longestRun = 1000, 8, state.VacuumLifetime - time.Hour
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	if started.Properties[property.TombstoneRetention] != p.planned.Properties[property.TombstoneRetention] {
		return result, fmt.Errorf("%s has changed since the plan was made", property.TombstoneRetention)
	}
	since := retention.NewFiles(started, p.policy)
	if _, err := readPins(ctx, started.Log.Store, since, nil); err != nil {
		return result, err
	}
	for later, err := range started.Commits(ctx, p.planned.Version+1) {
		if err == nil {
			err = since.KeepAll(later.Actions)
		}
		if err != nil {
			return result, err
		}
	}
	gained, err := ledger.Gained(ctx, p.planned, started)
	if err != nil {
		return result, err
	}
	for _, name := range gained {
		since.Keep(name)
	}
	files := slices.DeleteFunc(slices.Clone(p.Files), func(file File) bool { return !p.found[file.Path] || since.StandingOf(file.Path) == retention.Retained })
	batches := slices.Collect(slices.Chunk(files, batchFiles))
	var mu sync.Mutex
	err = parallel.Each(ctx, workers, len(batches), func(ctx context.Context, i int) error {
		var names []string
		var bytes int64
		for _, file := range batches[i] {
			names, bytes = append(names, file.Path), bytes+file.Size
		}
		if err := started.Log.Store.Delete(ctx, names...); err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		if result.Files, result.Bytes = result.Files+int64(len(names)), result.Bytes+bytes; p.options.Progress != nil {
			p.options.Progress(result.Files, int64(len(files)))
		}
		return nil
	})
	return result, err
}
