// Package erase deletes rows for good, with every trace of them in a table's storage.
//
// A trace can lie in any old file and anywhere in the log, so an erasure gives up the
// whole history: afterwards the storage holds the table's present rows and no more.
// Planning only reads, and says what that would cost. An erasure that failed or was killed
// is finished by planning and running it again.
package erase

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// ErrRetention means that an erasure would take what the table's retention keeps, and was not forced.
var ErrRetention = errors.New("inside the table's retention")

// Options adjusts an erasure. Nil means the defaults.
type Options struct {
	// Force allows the loss of versions within delta.deletedFileRetentionDuration.
	// Whoever is still reading one of them then fails.
	Force bool
	// Always gives up the history even if no trace of the rows is found. With the
	// predicate false, that erases rows which have been deleted already, whichever they are.
	Always bool
	// Grace is how long writes that are under way get to finish before the history goes. Nil
	// is six seconds, or a minute if the table has had a commit within the last hour from
	// another engine than this one or delta-rs. A write that lasts through the grace may
	// fail. Give less than six seconds only if nothing else writes.
	Grace *time.Duration
}

// Plan says what an erasure would do.
type Plan struct {
	// Found is false if nothing that can be removed shows a trace of the rows. Run then keeps the history.
	Found bool `json:"found"`
	// Rows counts the table's present rows that match.
	Rows int64 `json:"numRows"`
	// Files and Bytes measure what is to be rewritten: the files that hold such rows,
	// and all that hold values which no present row has.
	Files int64 `json:"numFilesToRewrite"`
	Bytes int64 `json:"numBytesToRewrite"`
	// The versions from OldestVersion to Version will be lost, with their changes.
	OldestVersion int64 `json:"oldestVersion"`
	Version       int64 `json:"version"`
	// NeedsForce says that Run will fail with ErrRetention unless Options.Force is set.
	NeedsForce bool `json:"needsForce"`
	// Grace is the wait that Options.Grace describes, and OtherEngines says why it is long.
	Grace        time.Duration `json:"graceNanos"`
	OtherEngines bool          `json:"otherEngines"`
	// Remnants lists what will stay.
	Remnants []Remnant `json:"remnants"`

	table   *deltalog.Table
	where   deltalog.Expr
	options Options
	planned *state.Snapshot
	search  *searcher
}

// Reason says why a file stays.
type Reason string

// The reasons.
const (
	// Pinned files stay until their pin is released or their tag or branch dropped, and the erasure is run again.
	Pinned Reason = "pinned"
	// Outside files are those of a clone's source, or lie behind a symbolic link.
	Outside Reason = "outside"
	// Foreign files lie in the table's folder, and are not known to be the table's.
	Foreign Reason = "foreign"
	// HashedKeys files are those in which change capture remembers keys, as salted hashes. They
	// stay, as without them a late change would bring a deleted row back.
	HashedKeys Reason = "hashedKeys"
	// WrittenMeanwhile is for matching rows that another writer committed during the erasure.
	WrittenMeanwhile Reason = "writtenMeanwhile"
)

// Remnant is a file that an erasure leaves, and that holds the rows or may.
type Remnant struct {
	Reason Reason `json:"reason"`
	// Path is relative to the table's root, or a URL. It is not escaped.
	Path string `json:"path"`
	// HoldsRows says that a matching row was found in it. Otherwise none could be ruled out.
	HoldsRows bool `json:"holdsRows"`
	// Pin names the pin of a Pinned file, and Holder the table that reads it, if there is one.
	Pin    string `json:"pin,omitempty"`
	Holder string `json:"holder,omitempty"`
	// Tag or Branch names the one that the pin is for. All in a branch's folder counts as Pinned.
	Tag    string `json:"tag,omitempty"`
	Branch string `json:"branch,omitempty"`
}

// Report says what an erasure did. With an error, it tells how far that got.
type Report struct {
	// Complete says that the erasure has ended, and that its only Remnants are hashed keys, and
	// foreign files in which no row was found. Backups, and the versions that a bucket keeps of
	// deleted objects, are beyond its knowledge.
	Complete bool `json:"complete"`
	// OldestVersion is the first that can still be read.
	OldestVersion   int64     `json:"oldestVersion"`
	RowsDeleted     int64     `json:"numDeletedRows"`
	FilesRewritten  int64     `json:"numRewrittenFiles"`
	FilesDeleted    int64     `json:"numDeletedFiles"`
	BytesDeleted    int64     `json:"numDeletedBytes"`
	LogFilesDeleted int64     `json:"numDeletedLogFiles"`
	Remnants        []Remnant `json:"remnants"`
}

// NewPlan searches a table's storage for the rows for which a predicate is true.
func NewPlan(ctx context.Context, table *deltalog.Table, where deltalog.Expr, opts *Options) (_ *Plan, err error) {
	defer errs.Recover(&err)
	p := &Plan{table: table, where: where}
	if opts != nil {
		p.options = *opts
	}
	if p.options.Grace != nil && *p.options.Grace < 0 {
		return nil, fmt.Errorf("a grace cannot be negative, as %s is", *p.options.Grace)
	}
	log := (*engine.Table)(table).Log()
	if err := log.RefuseIfManaged("an erasure would have to rewrite commits that the catalog has ratified, and cannot reach what the catalog keeps: " +
		"delete the rows, and let the catalog's clean-up take their files and history"); err != nil {
		return nil, err
	}
	if p.planned, err = log.Latest(ctx); err != nil {
		return nil, err
	}
	if err := p.planned.CheckWritable(); err != nil {
		return nil, err
	}
	if p.search, err = newSearcher(p.planned, where); err != nil {
		return nil, err
	}
	if p.OldestVersion, err = log.Earliest(ctx); err != nil {
		return nil, err
	}
	p.Version = p.planned.Version
	if err := p.findLive(ctx); err != nil {
		return nil, err
	}
	if err := p.findOld(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// findLive looks at the files of the planned version.
func (p *Plan) findLive(ctx context.Context) error {
	files, err := p.search.examineLive(ctx, p.planned)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.holdsRows || file.hasUnusedEntries || file.DeletionVector != nil {
			p.Files, p.Bytes = p.Files+1, p.Bytes+file.Size
		}
		p.Found, p.Rows = p.Found || file.holdsRows || file.hasUnusedEntries, p.Rows+file.liveMatches
	}
	if p.Rows == 0 {
		return nil
	}
	tx, err := (*engine.Table)(p.table).Committer().Begin(p.planned)
	if err != nil {
		return err
	}
	return tx.CheckMayRemove()
}

// findOld looks at the log, and at all other files.
func (p *Plan) findOld(ctx context.Context) error {
	log := p.planned.Log
	now := log.Env.Now()
	found, err := takeSurvey(ctx, p.search, p.planned, p.planned.Version+1, now)
	if err != nil {
		return err
	}
	p.Remnants, p.OtherEngines = found.remnants, found.hasOtherEngines
	switch p.Grace = log.Coordinator.Freshness() + time.Second; {
	case p.options.Grace != nil:
		p.Grace = *p.options.Grace
	case p.OtherEngines:
		p.Grace = time.Minute
	}
	if p.Found = p.Found || p.options.Always || found.mentionsValues; !p.Found {
		if p.Found, err = found.showsTrace(ctx); err != nil {
			return err
		}
	}
	if !p.Found {
		p.Files, p.Bytes = 0, 0
		return nil
	}
	committed, err := p.planned.Time(ctx)
	kept, _ := p.planned.Properties.Duration(property.TombstoneRetention)
	p.NeedsForce = kept > 0 && (p.Files > 0 || now.Sub(committed) < kept) ||
		now.Sub(found.newestLeftover) < retention.WriteAllowance || !p.planned.Properties.Bool(property.LogCleanup)
	return err
}

func isComplete(remnants []Remnant) bool {
	return !slices.ContainsFunc(remnants, func(r Remnant) bool { return r.Reason != Foreign && r.Reason != HashedKeys || r.HoldsRows })
}
