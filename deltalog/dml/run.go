package dml

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/data/keyindex"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

const (
	// maxRedos bounds the redos that throw work away.
	maxRedos = 20
	// maxAttempts also counts those that only take in new files, and are cheap.
	maxAttempts = 1000
	// roundBytes of data files are searched together. A merge reads its source once for each round.
	roundBytes = 1 << 30
)

// operation is what differs between deletes, updates, merges and replacements.
// It is bound to one definition of the table.
type operation interface {
	// filter keeps every file that may hold a row that matters.
	filter() *prune.Filter
	// needsChanges says whether a change feed could not do with the adds and removes.
	needsChanges() bool
	// search marks the rows of some files that go, and writes what replaces them.
	search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error
	// inserts returns the rows to add once all files have been searched, or nil. They stay its own.
	// It also stages what the ledger is to note.
	inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error)
	describe(tx *commit.Txn, result Result, vectors vectorCounts)
	discard(ctx context.Context)
}

// indivisible is an operation that must search all its files at once, and so starts again after any conflict.
type indivisible interface{ isIndivisible() }

// planner binds an operation to a transaction, whose definition it may change.
type planner func(*commit.Txn) (operation, error)

// job is an operation's work so far, which outlasts a lost commit.
type job struct {
	handle  *engine.Table
	options Options
	// now is the time that every expression sees, in every attempt.
	now  time.Time
	plan planner

	op operation
	// read is the version that targets belong to, and table the definition to leave.
	read       *state.Snapshot
	table      *meta.Table
	domains    []*actions.DomainMetadata
	identities *write.Identities
	// writtenAfter is the transaction's WrittenAfter for the work so far.
	writtenAfter int64
	targets      []*target
	rounds       []*round
	// vectors stages the files of deletion vectors.
	vectors *commit.Stage
	// wasted says that the last attempt had to throw earlier work away.
	wasted bool
	// redos counts the attempts that did.
	redos int
}

func run(ctx context.Context, table *deltalog.Table, options Options, now time.Time, plan planner) (Result, error) {
	j := &job{handle: (*engine.Table)(table), options: options, now: now, plan: plan}
	defer j.discard(ctx)
	attempts := maxAttempts
	if j.handle.HasPremise() {
		attempts = 1
	}
	return commit.Operation[Result]{MaxAttempts: attempts, Begin: j.begin, Validate: j.validate, Attempt: j.attempt, Redo: j.redo}.Run(ctx)
}

// begin makes this handle's appends wait, if the attempt is to catch up with appends.
func (j *job) begin(ctx context.Context, past commit.Attempts) (*commit.Txn, error) {
	return j.handle.BeginEdit(ctx, past.Conflict != nil && past.Conflict.Kind == conflict.ConcurrentAppend)
}

func (j *job) validate(_ context.Context, read *state.Snapshot, _ commit.Attempts) error {
	if j.read != nil && j.read.Metadata.ID != read.Metadata.ID {
		return fmt.Errorf("%w: %w", errNotReplayable, commit.Replaced(read))
	}
	return nil
}

// redo counts by the work that was lost. The kind cannot tell a cheap loss, as a
// winner that rewrites a file adds one too.
func (j *job) redo(past commit.Attempts) bool {
	if j.wasted {
		j.redos, j.wasted = j.redos+1, false
	}
	isOthersBatch := past.Conflict.Kind == conflict.ConcurrentTransaction && !errors.Is(past.Err, ledger.ErrMoved)
	return !isOthersBatch && !errors.Is(past.Err, errNotReplayable) && j.redos < maxRedos
}

// attempt brings the work up to the transaction's version, and commits it.
func (j *job) attempt(ctx context.Context, tx *commit.Txn) (_ Result, err error) {
	tx.Now, tx.DryRun = j.now, j.options.DryRun
	if tx.Once, tx.UserMetadata = engine.BatchID(j.options.Once).Batch(), j.options.UserMetadata; tx.Once.LandedIn(tx.Read) {
		return Result{Version: tx.Read.Version, Skipped: true}, nil
	}
	if j.op != nil && j.holdsFor(tx.Read) {
		err = j.catchUp(ctx, tx)
	} else {
		err = j.start(ctx, tx)
	}
	if j.wasted {
		tx.ReleaseTurn() // what follows may take long
	}
	if err == nil {
		err = j.search(ctx, tx)
	}
	if err == nil {
		err = j.settle(ctx, tx, j.targets)
	}
	if err != nil {
		return Result{}, err
	}
	inserted, err := j.op.inserts(ctx, tx, j.targets)
	if err != nil {
		return Result{}, err
	}
	return j.commit(ctx, tx, inserted)
}

// holdsFor reports whether the work so far was done under a later version's rules.
func (j *job) holdsFor(later *state.Snapshot) bool {
	if _, is := j.op.(indivisible); is {
		return false
	}
	usesMarks := len(j.identities.Runs()) > 0 || j.table != j.read.Table
	return later.Version >= j.read.Version && later.SameProtocol(j.read.Table) &&
		(later.SameMetadata(j.read.Table) || !usesMarks && later.SameRules(j.read.Table))
}

func (j *job) start(ctx context.Context, tx *commit.Txn) error {
	j.wasted = j.op != nil
	j.discard(ctx)
	op, err := j.plan(tx)
	if err != nil {
		j.wasted = true
		return err
	}
	j.op, j.read, j.table, j.domains, j.vectors = op, tx.Read, tx.Table, tx.Domains, tx.NewStage()
	j.identities, j.writtenAfter = tx.Identities, tx.WrittenAfter
	if err := tx.CheckDefinition(); err != nil {
		return err
	}
	for file, err := range keyindex.Narrow(ctx, tx.Read, tx.Read.Files(ctx, op.filter().Query(nil)), soughtBy(op, tx.Read), nil) {
		if err != nil {
			return err
		}
		found := newTarget(file.Add)
		found.candidates, j.targets = file.Candidates, append(j.targets, found)
	}
	return nil
}

// catchUp applies the winners' commits to the targets, and forgets only the work
// that depended on a file that they replaced.
func (j *job) catchUp(ctx context.Context, tx *commit.Txn) error {
	if tx.Identities = j.identities; j.table != j.read.Table {
		tx.Table, tx.Domains = j.table, j.domains
	}
	tx.WrittenAfter = j.writtenAfter
	keyOf := tx.Read.Log.FileID
	// latest holds the last word on each file: its add, or nil if it is gone.
	latest := map[state.FileID]*actions.Add{}
	var added []*actions.Add
	for winner, err := range tx.Read.Commits(ctx, j.read.Version+1) {
		if err != nil {
			return err
		}
		tx.PassOver(winner)
		for _, action := range winner.Actions {
			if add := action.Add; add != nil {
				latest[keyOf(add.Path, add.DeletionVector)], added = add, append(added, add)
			} else if remove := action.Remove; remove != nil {
				latest[keyOf(remove.Path, remove.DeletionVector)] = nil
			}
		}
	}
	j.targets = slices.DeleteFunc(j.targets, func(file *target) bool {
		_, replaced := latest[keyOf(file.Path, file.DeletionVector)]
		if replaced {
			j.forget(ctx, file)
		}
		return replaced
	})
	for _, add := range added {
		if latest[keyOf(add.Path, add.DeletionVector)] == add && j.op.filter().MayMatch(add) {
			j.targets = append(j.targets, newTarget(add))
		}
	}
	j.read, j.table, j.writtenAfter = tx.Read, tx.Table, tx.WrittenAfter
	return nil
}

// forget drops what was made of a file, and has the files searched again whose
// new rows share data files with its own.
func (j *job) forget(ctx context.Context, file *target) {
	if !file.edited() {
		return
	}
	j.wasted = true
	stale, shared := []*target{file}, file.round
	if len(shared.adds)+len(shared.cdc) > 0 {
		shared.discard(ctx)
		j.rounds = slices.DeleteFunc(j.rounds, func(r *round) bool { return r == shared })
		stale = slices.DeleteFunc(shared.files, func(other *target) bool { return !other.edited() })
	}
	for _, other := range stale {
		other.copies.discard(ctx)
		*other = *newTarget(other.Add)
	}
	j.vectors.Discard(ctx)
	for _, other := range j.targets {
		if other != nil && other.masked != nil {
			other.masked, other.settled = nil, false
		}
	}
}

// search takes the new targets in rounds, so that a redo loses one round's work at most.
func (j *job) search(ctx context.Context, tx *commit.Txn) error {
	r, bytes := &round{}, int64(0)
	for _, file := range j.targets {
		if file.round != nil {
			continue
		}
		if _, is := j.op.(indivisible); bytes >= roundBytes && !is {
			if err := j.searchRound(ctx, tx, r); err != nil {
				return err
			}
			r, bytes = &round{}, 0
		}
		file.round, r.files, bytes = r, append(r.files, file), bytes+file.Size
	}
	if len(r.files) == 0 {
		return nil
	}
	return j.searchRound(ctx, tx, r)
}

func (j *job) searchRound(ctx context.Context, tx *commit.Txn, r *round) error {
	r.output = newOutput(ctx, tx, rewrite.Hidden(tx.Table), j.op.needsChanges())
	j.rounds = append(j.rounds, r)
	if !masksRows(tx.Table) {
		held := &patches{table: tx.Table, singlePass: true, settle: func(files []*target) error { return j.settle(ctx, tx, files) }}
		defer func() { held.shelf.Close() }()
		r.patches = held
	}
	if err := j.op.search(ctx, tx, r.files, r.output); err != nil {
		return err
	}
	if err := r.close(); err != nil || r.patches == nil {
		return err
	}
	return j.settle(ctx, tx, r.files) // which frees their patches
}

func (j *job) commit(ctx context.Context, tx *commit.Txn, inserted *output) (Result, error) {
	result := Result{Version: tx.Read.Version}
	include := func(o *output) {
		if o != nil {
			tx.Include(o.stage)
			tx.Adds, tx.CDC = append(tx.Adds, o.adds...), append(tx.CDC, o.cdc...)
			result.FilesAdded, result.RowsInserted = result.FilesAdded+int64(len(o.adds)), result.RowsInserted+o.inserted
		}
	}
	var vectors vectorCounts
	// The handle's premise says more closely what a query has read.
	if _, isPaired := j.op.(*paired); !isPaired {
		tx.Observe(j.op.filter())
		for _, file := range j.targets {
			tx.ObserveFile(file.Add)
		}
	}
	for _, file := range j.targets {
		if !file.edited() {
			continue
		}
		tx.Remove(file.Add, true)
		include(file.copies)
		vectors.count(file)
		result.RowsUpdated, result.RowsDeleted = result.RowsUpdated+file.updated, result.RowsDeleted+file.deleted
		if result.RowsCopied += file.copied; file.masked != nil {
			tx.Adds, result.FilesMasked = append(tx.Adds, file.masked), result.FilesMasked+1
		} else {
			result.FilesRemoved++
		}
	}
	for _, r := range j.rounds {
		include(r.output)
	}
	include(inserted)
	if len(tx.Adds)+len(tx.Removes)+len(tx.Txns) == 0 && meta.SameTypes(tx.Table.Schema, tx.Read.Schema) {
		if tx.Table, tx.Domains = tx.Read.Table, nil; tx.Once == nil {
			return result, nil
		}
	}
	j.op.describe(tx, result, vectors)
	tx.Include(j.vectors)
	done, err := tx.Commit(ctx)
	if err != nil {
		return Result{}, err
	}
	if done.Skipped {
		return Result{Version: done.Snapshot.Version, Skipped: true}, nil
	}
	result.Version, result.Committed = done.Snapshot.Version, !tx.DryRun
	return result, nil
}

func (j *job) discard(ctx context.Context) {
	if j.op == nil {
		return
	}
	for _, r := range j.rounds {
		r.discard(ctx)
	}
	for _, file := range j.targets {
		file.copies.discard(ctx)
	}
	j.vectors.Discard(ctx)
	j.op.discard(ctx)
	j.op, j.rounds, j.targets = nil, nil, nil
}

var errNotReplayable = errors.New("the operation cannot be redone")
