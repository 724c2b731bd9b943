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
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/sweep"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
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
	// Pins lists those whose files stay, and Released names those that Run gives up, those of expired tags among them.
	Pins     []Pin    `json:"pins"`
	Released []string `json:"releasedPins"`

	found     map[string]bool
	known     *retention.Files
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
	if err := cmp.Or(p.planned.CheckWritable(), p.committer.Log.Permit(ctx, managed.DataCleanup)); err != nil {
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
	if p.policy = retention.NewPolicy(now, retain, max(retain, retention.WriteAllowance)); p.options.Force {
		p.policy = retention.NewPolicy(now, retain, retain)
	}
	if p.released, err = findPins(ctx, p.committer.Log.Store, p.options.Release); err != nil {
		return nil, err
	}
	if err := p.findFiles(ctx, now); err != nil {
		return nil, fmt.Errorf("nothing can be vacuumed, as the files in use are not all known: %w", err)
	}
	p.Released = append([]string{}, p.released...)
	p.found = make(map[string]bool, len(p.Files))
	for _, file := range p.Files {
		p.found[file.Path] = true
	}
	return p, nil
}

func (p *Plan) findFiles(ctx context.Context, now time.Time) (err error) {
	lapsed, err := ref.Lapsed(ctx, p.planned.Log, now.Add(-retention.WriteAllowance))
	if err != nil {
		return err
	}
	p.released = append(p.released, lapsed...)
	p.known = retention.NewFiles(p.planned, p.policy)
	s := search{p.known, p.planned, p.policy}
	if err := s.ReadSnapshot(ctx); err != nil {
		return err
	}
	if p.Pins, err = readPins(ctx, s.Files, p.released); err != nil {
		return err
	}
	if p.options.LogOnly {
		p.Files, err = s.byLog(ctx)
	} else {
		p.Files, p.Foreign, err = s.byListing(ctx)
		err = cmp.Or(err, p.findLedgerFiles(ctx), p.findLeftovers(ctx))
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
		if p.known.StandingOf(object.Name) != retention.Retained {
			p.Files = append(p.Files, File{object.Name, object.Size})
		}
	}
	return err
}

// findLeftovers adds the files of tags and branches that are gone.
func (p *Plan) findLeftovers(ctx context.Context) error {
	leftovers, err := ref.Leftovers(ctx, p.planned.Log, p.released)
	for _, object := range leftovers {
		if p.policy.MayDelete(retention.Unlogged, object.ModTime) {
			p.Files = append(p.Files, File{object.Name, object.Size})
		}
	}
	return err
}

// Run deletes the plan's files, except any that a commit or a pin has named since.
// It records its start in the history first, which keeps later ones from naming
// them. On a disk, it removes the folders that it empties. With nothing to delete, it
// commits nothing.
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
	var files []logstore.Object
	for _, file := range p.Files {
		if p.found[file.Path] {
			files = append(files, logstore.Object{Name: file.Path, Size: file.Size})
		}
	}
	parameters := map[string]string{"retentionCheckEnabled": strconv.FormatBool(!p.options.Force)}
	if p.options.Retain != nil {
		parameters[state.VacuumSpecifiedRetention] = strconv.FormatInt(p.options.Retain.Milliseconds(), 10)
	}
	done, err := sweep.Run{Committer: p.committer, Planned: p.planned, Policy: p.policy, Parameters: parameters, Progress: p.options.Progress}.Delete(ctx, files)
	return Result(done), err
}
