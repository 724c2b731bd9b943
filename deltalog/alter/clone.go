package alter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/retention"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// CloneOptions adjusts Clone. Nil means a shallow clone.
type CloneOptions struct {
	// Deep copies the files. Otherwise the clone names those of the source, and
	// leaves a pin there, which keeps them from package vacuum until it is released.
	Deep bool
	// Unpinned makes a shallow clone that writes nothing to its source. It breaks
	// once the source vacuums its files.
	Unpinned bool
	// Unmaintained sets delta-go.policy.enabled=false, as a replica needs. Otherwise the
	// clone has the source's policy, except that it deletes no old rows.
	Unmaintained bool
	// Table says how to open the new table. For a shallow clone outside the source's
	// bucket or disk, its AllowedLocations must cover the source.
	Table *deltalog.Options
	// Progress is told how many files have been copied. Calls do not overlap.
	Progress func(done, total int64)
}

// CloneResult says what a clone holds.
type CloneResult struct {
	SourceVersion int64 `json:"sourceVersion"`
	// Files and Bytes count the data files, whether or not they were copied.
	Files int64 `json:"numFiles"`
	Bytes int64 `json:"sizeInBytes"`
	// Pin is the name of the pin that a shallow clone has left in its source.
	Pin string `json:"pin,omitempty"`
	// Version is the clone's own, and FilesCopied counts the data files that this call copied.
	Version     int64 `json:"version"`
	FilesCopied int64 `json:"numCopiedFiles"`
}

// Clone makes a new table whose version 0 has the rows and definition of a
// snapshot, but not its id, name, history or transaction ids. It refuses a location
// that holds other files.
//
// A deep clone into an earlier deep clone of the same table copies only the files
// that are new, and commits them as its next version. Any other table at the location,
// or a clone whose rows have been changed, gives deltalog.ErrTableExists.
func Clone(ctx context.Context, source *deltalog.Snapshot, location string, opts *CloneOptions) (_ CloneResult, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &CloneOptions{}
	}
	if opts.Deep && opts.Unpinned {
		return CloneResult{}, errors.New("a deep clone needs no pin: ask for Deep or for Unpinned")
	}
	from := (*engine.Snapshot)(source).State()
	committer, head, err := openDirectory(ctx, location, opts.Table)
	if err == nil && !opts.Deep {
		const reason = "a shallow clone would share files between it and a table with other permissions and another clean-up: make a deep one"
		err = cmp.Or(from.Log.RefuseIfManaged(reason), committer.Log.RefuseIfManaged(reason))
	}
	if err != nil {
		return CloneResult{}, err
	}
	defer committer.Close()
	if opts.Deep && head.Exists() {
		return cloneAgain(ctx, from, committer, opts)
	}
	var result CloneResult
	var pins *retention.Pins
	err = create(ctx, committer, head, func(tx *commit.Txn) (err error) {
		if result, err = planClone(ctx, from, tx, opts); err != nil {
			return err
		}
		if opts.Deep {
			copies, err := planCopies(ctx, from, tx, nil)
			if err != nil {
				return err
			}
			result.FilesCopied = copies.dataFiles
			return copies.run(ctx, tx, opts.Progress)
		}
		if !opts.Unpinned && len(tx.Adds) > 0 {
			result.Pin = pin.CloneName(from.Log.Env.UUID())
			if pins, err = pinFiles(ctx, from, tx, result.Pin); err != nil {
				return err
			}
		}
		return referToFiles(ctx, from.Log, tx)
	})
	if err != nil && pins != nil && !errors.As(err, new(*deltalog.UnknownOutcomeError)) {
		pins.Release(ctx)
	}
	if err != nil {
		return CloneResult{}, err
	}
	return result, nil
}

// openDirectory returns the latest version at a location, which is the empty one if that is no table.
func openDirectory(ctx context.Context, location string, opts *deltalog.Options) (*commit.Committer, *state.Snapshot, error) {
	var options deltalog.Options
	if opts != nil {
		options = *opts
	}
	options.CreateOnWrite = &deltalog.Definition{}
	table, err := deltalog.Open(ctx, location, &options)
	if err != nil {
		return nil, nil, err
	}
	committer := (*engine.Table)(table).Committer()
	head, err := committer.Log.Refresh(ctx)
	return committer, head.Snapshot, err
}

// createAt commits version 0 of a table as fill leaves it, or else deletes what fill staged.
func createAt(ctx context.Context, location string, opts *deltalog.Options, fill func(*commit.Txn) error) error {
	committer, head, err := openDirectory(ctx, location, opts)
	if err != nil {
		return err
	}
	defer committer.Close()
	return create(ctx, committer, head, fill)
}

func create(ctx context.Context, committer *commit.Committer, head *state.Snapshot, fill func(*commit.Txn) error) error {
	if head.Exists() {
		return fmt.Errorf("%w at %s", errs.ErrTableExists, committer.Log.Store.URL())
	}
	tx, err := committer.Begin(head)
	if err != nil {
		return err
	}
	defer tx.Discard(ctx)
	if err := fill(tx); err != nil {
		return err
	}
	_, err = tx.Commit(ctx)
	return err
}

// planClone gives the transaction the source's definition, domains and files.
func planClone(ctx context.Context, from *state.Snapshot, tx *commit.Txn, opts *CloneOptions) (_ CloneResult, err error) {
	log := tx.Read.Log
	isBranch := pin.MainLineOf(log.Store.URL()) == from.Log.Store.URL()
	if !isBranch && storeio.Nested(from.Log.Store.URL(), log.Store.URL()) {
		return CloneResult{}, fmt.Errorf("cannot clone %s to %s: one lies inside the other, so a vacuum would delete its files", from.Log.Store.URL(), log.Store.URL())
	}
	if !tx.Read.Exists() {
		if err := tx.RequireVacant(ctx); err != nil {
			return CloneResult{}, err
		}
	}
	if tx.Table, err = clonedAcrossCatalogs(from, tx); err != nil {
		return CloneResult{}, err
	}
	// A branch is published with its properties, and no maintenance reaches it.
	if !isBranch {
		if tx.Table, err = withClonesPolicy(tx.Table, opts.Unmaintained); err != nil {
			return CloneResult{}, err
		}
	}
	if err := tx.CheckDefinition(); err != nil {
		return CloneResult{}, err
	}
	if tx.Adds, err = parallel.Collect(from.Files(ctx, state.Query{Passing: true})); err != nil {
		return CloneResult{}, err
	}
	for i, add := range tx.Adds {
		cloned := *add
		cloned.DataChange, cloned.DefaultRowCommitVersion = true, nil
		if cloned.BaseRowID != nil {
			cloned.DefaultRowCommitVersion = new(tx.Read.Version + 1)
		}
		tx.Adds[i] = &cloned
	}
	for _, action := range from.Summary() {
		if action.DomainMetadata != nil {
			tx.Domains = append(tx.Domains, action.DomainMetadata)
		}
		// A branch skips the batches that the main line has, for as long as that would.
		if isBranch && action.Txn != nil && engine.IsUsersApp(action.Txn.AppID) {
			tx.Txns, tx.TxnsNeverExpire = append(tx.Txns, action.Txn), true
		}
	}
	result := CloneResult{SourceVersion: from.Version, Files: int64(len(tx.Adds)), Bytes: bytesOfFiles(tx.Adds)}
	describeClone(tx, from, result, opts.Deep)
	// The clone's log repeats the source's, with the values in its statistics.
	log.KeepWithin(from.Log.Limit().And(from.Log.Paths.RootLimit()).Elsewhere())
	if err := ledger.Carry(ctx, from, tx); err != nil {
		return CloneResult{}, err
	}
	return result, assignMissingRowIDs(ctx, from, tx)
}

// clonedDefinition returns the source's, with the identity of the clone, which may not exist yet.
func clonedDefinition(source *meta.Table, clone *state.Snapshot) (_ *meta.Table, err error) {
	surroundings, protocol, metadata := clone.Log.Env, source.Protocol, source.Metadata
	metadata.Configuration = maps.Clone(metadata.Configuration)
	for _, aboutSourceLog := range []string{property.InCommitTimestampVersion, property.InCommitTimestampStart, property.ProtectedBefore} {
		delete(metadata.Configuration, aboutSourceLog)
	}
	// The commit versions that files hold are the source's, so the clone must not find them.
	if metadata.Configuration[property.RowVersionColumn] != "" {
		metadata.Configuration[property.RowVersionColumn] = "_row-commit-version-col-" + surroundings.UUID().String()
	}
	if clone.Exists() {
		metadata = keepOwn(metadata, source, clone.Table)
		protocol, err = coveringProtocol(source, clone.Table)
	} else {
		metadata.ID, metadata.Name, metadata.CreatedTime = surroundings.UUID().String(), "", new(surroundings.Now().UnixMilli())
	}
	if err != nil {
		return nil, err
	}
	table, err := meta.New(protocol, metadata)
	if err != nil {
		return nil, err
	}
	return table.Respelt(), nil
}

func describeClone(tx *commit.Txn, from *state.Snapshot, result CloneResult, deep bool) {
	tx.Operation = cloneOperation
	tx.Parameters = map[string]string{
		"source": from.Log.Store.URL(), sourceVersionParameter: strconv.FormatInt(from.Version, 10), "isShallow": strconv.FormatBool(!deep),
	}
	if deep {
		tx.Parameters[sourceIDParameter] = from.Metadata.ID
	}
	tx.Metrics = map[string]int64{
		"sourceNumOfFiles": result.Files, "sourceTableSize": result.Bytes,
		"numCopiedFiles": 0, "copiedFilesSize": 0, "numRemovedFiles": 0, "removedFilesSize": 0,
	}
}
