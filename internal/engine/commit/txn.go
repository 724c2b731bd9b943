// Package commit turns transactions into versions. A commit is won, lost or of
// unknown outcome, and this package never mistakes one for another.
package commit

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Txn collects the reads and writes of one commit. Only its Stage is safe for concurrent use.
type Txn struct {
	*Stage
	Description
	Changes
	Checks

	// Identities hands out identity values. If a winning commit has taken them, Renumber
	// gives the new files others; without it, that is a conflict.
	Identities *write.Identities
	Renumber   func(ctx context.Context, later *meta.Table) error

	committer         *Committer
	holdsTurn, inHook bool
	included          []*Stage
	// passedGate says that an attempt has, and pause is the request that the later ones make.
	passedGate bool
	pause      pauseRequest

	// These are what it has read, which winning commits must have left alone.
	filters   []*prune.Filter
	readPaths map[string]bool
	readApps  []string
}

// Description is what the history shows of a commit.
type Description struct {
	Operation    string
	Parameters   map[string]string
	Metrics      map[string]int64
	UserMetadata string
}

// Changes is a commit's actions, other than those of the definition.
type Changes struct {
	Adds    []*actions.Add
	Removes []*actions.Remove
	CDC     []*actions.CDC
	Txns    []*actions.Txn
	// TxnsNeverExpire leaves them without a time, which delta.setTransactionRetentionDuration goes by.
	TxnsNeverExpire bool
	// OtherFiles names new files that the commit depends on, and that no action names.
	OtherFiles []string
	// Once is a batch that turns the commit into a skip if it has landed before.
	Once *Batch
	// Unverified says that an add may repeat a live file or a remove miss one, so
	// that the commit's effect on the totals is not known.
	Unverified bool
	// CopiesRows says that rows moved to new files without their row ids.
	CopiesRows bool
	// ProtectsHistory moves the definition's checkpoint protection up to the version that lands.
	ProtectsHistory bool
}

// Checks adjusts how a transaction is held against the commits that won before it.
type Checks struct {
	// WrittenAfter is a version that was in the log before any of the files to add
	// existed, or up to which no vacuum can delete them. It starts as Read's.
	WrittenAfter int64
	// Origin is that of the files to add.
	Origin retention.Origin
	// ReadsRows says that it depends on the table's rows, and not on which files hold
	// them. It must have read all files, and remove all or none.
	ReadsRows bool
	// CheckWinner, if set, may refuse each winning commit, beyond what conflict.Check does.
	CheckWinner func(winner state.Commit) error
	// Consulted, if set, tells the commit of further rows of Read that the transaction depends on.
	Consulted func() []*prune.Filter
}

// Begin starts a transaction on a snapshot, which may be the empty one.
func (c *Committer) Begin(read *state.Snapshot) (*Txn, error) {
	if c.closed.Load() {
		return nil, errs.ErrClosed
	}
	return c.begin(read)
}

// BeginInHook is Begin for a post-commit hook, which goes on after Close.
func (c *Committer) BeginInHook(read *state.Snapshot) (*Txn, error) {
	tx, err := c.begin(read)
	if err == nil {
		tx.inHook = true
	}
	return tx, err
}

func (c *Committer) begin(read *state.Snapshot) (*Txn, error) {
	if read.Exists() {
		if err := features.CheckWrite(read.Protocol); err != nil {
			return nil, err
		}
	}
	return &Txn{
		Stage:       &Stage{Now: time.Now(), Read: read, Table: read.Table, claim: newClaim(read)},
		Description: Description{Parameters: map[string]string{}, Metrics: map[string]int64{}},
		Checks:      Checks{WrittenAfter: read.Version},
		Identities:  &write.Identities{}, committer: c, readPaths: map[string]bool{},
	}, nil
}

// BeginLatest starts a transaction on the latest version. If exclusive, this
// committer's other commits wait from now until ReleaseTurn.
func (c *Committer) BeginLatest(ctx context.Context, exclusive bool) (tx *Txn, err error) {
	if exclusive {
		if err := c.turn.Acquire(ctx); err != nil {
			return nil, err
		}
	}
	latest, err := c.Log.Latest(ctx)
	if err == nil {
		tx, err = c.Begin(latest)
	}
	if err == nil {
		tx.holdsTurn = exclusive
	} else if exclusive {
		c.turn.Release()
	}
	return tx, err
}

// ReleaseTurn lets other commits go ahead, if the transaction was holding them up.
func (t *Txn) ReleaseTurn() {
	if t.holdsTurn {
		t.holdsTurn = false
		t.committer.turn.Release()
	}
}

// Files yields the files that may match a filter, and records the read.
func (t *Txn) Files(ctx context.Context, filter *prune.Filter) iter.Seq2[*actions.Add, error] {
	return func(yield func(*actions.Add, error) bool) {
		t.Observe(filter)
		for add, err := range t.Read.Files(ctx, filter.Query(nil)) {
			if err == nil && filter.Where != nil {
				t.ObserveFile(add)
			}
			if !yield(add, err) {
				return
			}
		}
	}
}

// Observe records that the transaction depends on all the rows that match a filter.
func (t *Txn) Observe(filter *prune.Filter) { t.filters = append(t.filters, filter) }

func (t *Txn) observeConsulted(ctx context.Context) error {
	if t.Consulted == nil {
		return nil
	}
	for _, filter := range t.Consulted() {
		for _, err := range t.Files(ctx, filter) {
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// ObserveFile records that the transaction depends on a file's staying as it is.
func (t *Txn) ObserveFile(add *actions.Add) { t.readPaths[t.Read.Log.Paths.Identity(add.Path)] = true }

// AppVersion returns how far an application has written, and records the read.
func (t *Txn) AppVersion(appID string) (int64, bool) {
	t.readApps = append(t.readApps, appID)
	return t.Read.AppVersion(appID)
}

// Remove takes a live file out of the table.
func (t *Txn) Remove(add *actions.Add, dataChange bool) {
	t.Removes = append(t.Removes, add.Remove(t.Read.Log.Env.Now(), dataChange))
}

// Landed returns a snapshot that already holds the transaction's batch, or nil
// if none is known. A cached one is not trusted with that.
func (t *Txn) Landed(ctx context.Context) (*state.Snapshot, error) {
	if !t.Once.LandedIn(t.Read) {
		return nil, nil
	}
	head, err := t.Read.Log.Refresh(ctx)
	if err != nil || !t.Once.LandedIn(head.Snapshot) {
		return nil, err
	}
	return head.Snapshot, nil
}

// CheckClustering refuses a definition that leaves a clustering column without statistics.
func (t *Txn) CheckClustering() error {
	if !t.Read.Exists() {
		return t.Table.CheckClusteringStats(t.Clustering(), nil, nil)
	}
	before, _ := t.Read.Domain(meta.ClusteringDomain)
	return t.Table.CheckClusteringStats(t.Clustering(), t.Read.Table, t.Read.ClusteringColumns(before))
}

// isBlind reports whether the transaction only adds files, having read none.
func (t *Txn) isBlind() bool { return len(t.filters) == 0 && len(t.Removes) == 0 }

// CheckMayRemove refuses to take rows out of an append-only table.
func (t *Txn) CheckMayRemove() error {
	if t.Read.Exists() && t.Read.Properties.Bool(property.AppendOnly) {
		return errs.New(errs.ErrConstraint, "rows cannot be removed or changed, as the table has %s=true", property.AppendOnly)
	}
	return nil
}

// CheckDefinition refuses to leave a definition that this program cannot write under.
func (t *Txn) CheckDefinition() error {
	if err := cmp.Or(t.Table.CheckWritable(), t.checkManaged()); err != nil || t.committer.admit == nil {
		return err
	}
	return t.committer.admit(t.Table)
}

// validate refuses a commit that would break the protocol.
func (t *Txn) validate() error {
	if err := t.CheckDefinition(); err != nil {
		return err
	}
	if slices.ContainsFunc(t.Removes, func(r *actions.Remove) bool { return r.DataChange }) {
		if err := t.CheckMayRemove(); err != nil {
			return err
		}
	}
	if err := t.Once.Check(); err != nil {
		return err
	}
	seen := make(map[state.FileID]bool, len(t.Adds)+len(t.Removes))
	once := func(path string, vector *actions.DeletionVector) error {
		key := t.Read.Log.FileID(path, vector)
		if seen[key] {
			return fmt.Errorf("the commit names the file %s twice", redact.URL(path))
		}
		seen[key] = true
		return nil
	}
	for _, add := range t.Adds {
		if err := once(add.Path, add.DeletionVector); err != nil {
			return err
		}
		if err := t.Table.CheckIcebergFile(add); err != nil {
			return err
		}
	}
	for _, remove := range t.Removes {
		if err := once(remove.Path, remove.DeletionVector); err != nil {
			return err
		}
	}
	return nil
}

// change returns what the commit does to the totals, or nil if that is not known.
func (t *Txn) change() *state.Totals {
	if t.Unverified {
		return nil
	}
	change := &state.Totals{Files: int64(len(t.Adds) - len(t.Removes))}
	for _, add := range t.Adds {
		change.Bytes += add.Size
	}
	for _, remove := range t.Removes {
		if remove.Size == nil {
			return nil
		}
		change.Bytes -= *remove.Size
	}
	return change
}
