// Package doctor checks a table's integrity and health, and mends what the rest
// of the table proves the right state of.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/compact"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/vacuum"
)

// Options says how far to go. Nil checks the log and the files' sizes, and changes nothing.
type Options struct {
	// Deep reads every data file, and checks every checkpoint.
	Deep bool
	// Repair rebuilds bad checkpoints and checksums, gives up lost commits at the
	// end of the log, respells properties, and pins a clone's files in a source that
	// is an allowed location.
	Repair bool
	// RemoveLost takes files that no longer exist out of the table, and with them their rows.
	RemoveLost bool
	// Progress is told how many of the live files' bytes have been checked. It may be nil.
	Progress func(done, total int64)
}

// Report is what a check found.
type Report struct {
	Version int64 `json:"version"`
	// OldestVersion is the oldest that the log can rebuild. Its files may have been vacuumed.
	OldestVersion int64 `json:"oldestReadableVersion"`
	// LogTail counts the commits since the last checkpoint.
	LogTail     int64     `json:"numCommitsSinceCheckpoint"`
	Files       int64     `json:"numFiles"`
	Bytes       int64     `json:"sizeInBytes"`
	Sizes       []Bucket  `json:"fileSizes"`
	Rows        int64     `json:"numRows"`
	DeletedRows int64     `json:"numDeletedRows"`
	OrphanFiles int64     `json:"numOrphanFiles"`
	OrphanBytes int64     `json:"numOrphanBytes"`
	Findings    []Finding `json:"findings"`
}

// Bucket counts the files whose size is at least From and below the next bucket's.
type Bucket struct {
	From  int64 `json:"fromBytes"`
	Files int64 `json:"numFiles"`
}

// Finding is something that is wrong, or could be better.
type Finding struct {
	// Damage tells the first from the second.
	Damage   bool   `json:"damage"`
	Problem  string `json:"problem"`
	Repaired bool   `json:"repaired"`
	// Command holds the deltactl command that mends it, then its flags, without the table.
	Command []string `json:"command,omitempty"`
	// Advice says what to do where no command helps.
	Advice string `json:"advice,omitempty"`
}

// Damaged reports whether any damage is left.
func (r *Report) Damaged() bool {
	for _, finding := range r.Findings {
		if finding.Damage && !finding.Repaired {
			return true
		}
	}
	return false
}

const fromBackup = "put the file back from a backup, or from the store's own versions of it"

type exam struct {
	*Report
	Options
	table *deltalog.Table
	log   *state.Log
	lost  []*actions.Add
}

// Check examines a table. Damage is a finding; an error means that the check could not be made.
func Check(ctx context.Context, table *deltalog.Table, opts *Options) (_ *Report, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &Options{}
	}
	e := &exam{Report: &Report{Findings: []Finding{}}, Options: *opts, table: table, log: (*engine.Table)(table).Log()}
	if goesOn, err := e.checkHead(ctx); err != nil || !goesOn {
		return e.Report, err
	}
	latest, err := e.checkLog(ctx)
	if err != nil || latest == nil {
		return e.Report, err
	}
	if err := e.checkFiles(ctx, latest); err != nil {
		return nil, err
	}
	if err := e.checkPins(ctx, latest); err != nil {
		return nil, err
	}
	if err := e.checkRefs(ctx); err != nil {
		return nil, err
	}
	if e.Damaged() || latest.CheckWritable() != nil {
		return e.Report, nil
	}
	if err := e.checkSpelling(ctx, latest); err != nil {
		return nil, err
	}
	return e.Report, e.checkHealth(ctx, latest)
}

// isDamage tells what is wrong with the table from what is wrong with reaching it.
func isDamage(err error) bool { return errors.Is(err, errs.ErrCorrupt) }

func (e *exam) advise(command []string, format string, args ...any) {
	e.Findings = append(e.Findings, Finding{Problem: fmt.Sprintf(format, args...), Command: command})
}

func optimizeCommand(table *state.Snapshot, request compact.Request) []string {
	command := []string{"optimize"}
	if len(request.ZOrderBy) > 0 {
		command = append(command, "--zorder", strings.Join(request.ZOrderBy, ","))
	}
	if size := request.TargetSize; size > 0 && size != table.Properties.Int(property.TargetFileSize) {
		command = append(command, "--target-size", strconv.FormatInt(size, 10))
	}
	return command
}

func (e *exam) checkHealth(ctx context.Context, latest *state.Snapshot) error {
	if e.LogTail > 3*latest.Properties.Int(property.CheckpointInterval) {
		e.advise([]string{"checkpoint"}, "every reader replays %d commits", e.LogTail)
	}
	if err := e.ifPermitted(ctx, managed.Reorganization, func() error { return e.checkLayout(ctx, latest) }); err != nil {
		return err
	}
	return e.ifPermitted(ctx, managed.DataCleanup, func() error { return e.checkOrphans(ctx) })
}

// ifPermitted passes over a check for work that a managing catalog keeps to itself.
func (e *exam) ifPermitted(ctx context.Context, work managed.Maintenance, check func() error) error {
	if err := e.log.Permit(ctx, work); errors.Is(err, errs.ErrUnsupported) {
		return nil
	} else if err != nil {
		return err
	}
	return check()
}

func (e *exam) checkLayout(ctx context.Context, latest *state.Snapshot) error {
	files, request, err := compact.Advise(ctx, latest)
	if err == nil && files > 0 {
		e.advise(optimizeCommand(latest, request), "%d of the files are small, unclustered or largely deleted", files)
	}
	return err
}

func (e *exam) checkOrphans(ctx context.Context) error {
	plan, err := vacuum.NewPlan(ctx, e.table, nil)
	if err != nil {
		return err
	}
	for _, file := range plan.Files {
		e.OrphanFiles, e.OrphanBytes = e.OrphanFiles+1, e.OrphanBytes+file.Size
	}
	if e.OrphanFiles > 0 {
		e.advise([]string{"vacuum"}, "no retained version needs %d of the files in storage", e.OrphanFiles)
	}
	return nil
}
