package alter

import (
	"context"
	"errors"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/managed"
)

// RepartitionOptions adjusts Repartition. Nil means the defaults.
type RepartitionOptions struct {
	// ClusterBy names clustering columns to take the place of all partitions. There is no way back from that.
	ClusterBy []string
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
	// DryRun does the work and gives the counts, but stores nothing. The result has the version that was read.
	DryRun bool
}

// RepartitionResult says what Repartition did. After a dry run, it says what a real one would.
type RepartitionResult struct {
	Result
	// FilesKept counts the files that stay as they are stored, under new partition values.
	FilesKept      int64 `json:"numKeptFiles"`
	FilesRewritten int64 `json:"numRewrittenFiles"`
	BytesRewritten int64 `json:"numRewrittenBytes"`
	FilesAdded     int64 `json:"numAddedFiles"`
}

// maxCatchUps is generous, as each costs only what other writers have changed since the last.
const maxCatchUps = 200

// Repartition gives a table another partitioning, or with an empty one none, in one commit that
// changes no row. The items are those of deltalog.Definition.PartitionBy. A file is rewritten only
// if its rows belong to several new partitions, or it lacks what the new layout needs in it.
//
// Other writers may go on meanwhile, and it takes their files in. Earlier versions stay readable.
func Repartition(ctx context.Context, table *deltalog.Table, partitionBy []string, opts *RepartitionOptions) (_ RepartitionResult, err error) {
	defer errs.Recover(&err)
	r := &repartition{items: partitionBy}
	if opts != nil {
		r.options = *opts
	}
	if len(partitionBy) > 0 && len(r.options.ClusterBy) > 0 {
		return RepartitionResult{}, errors.New("a table can be partitioned or clustered, not both")
	}
	committer := (*engine.Table)(table).Committer()
	first, err := committer.Log.Latest(ctx)
	if err != nil {
		return RepartitionResult{}, err
	}
	defer func() { r.moved.discard(ctx) }()
	return commit.Operation[RepartitionResult]{
		MaxAttempts: maxCatchUps, Begin: beginInTurn(committer), Validate: commit.SameTableAs(first), Attempt: r.attempt,
	}.Run(ctx)
}

type repartition struct {
	items   []string
	options RepartitionOptions
	// moved is the work of the earlier attempts, or nil.
	moved *movedFiles
}

func (r *repartition) attempt(ctx context.Context, tx *commit.Txn) (result RepartitionResult, err error) {
	if err := tx.Read.Log.Permit(ctx, managed.Reorganization); err != nil {
		return result, err
	}
	tx.UserMetadata, tx.DryRun = r.options.UserMetadata, r.options.DryRun
	if r.moved != nil && (!tx.Read.SameRules(r.moved.from) || !tx.Read.SameProtocol(r.moved.from)) {
		r.moved.discard(ctx)
		r.moved = nil
	}
	if err := r.define(tx); err != nil {
		return result, err
	}
	if result.Version = tx.Read.Version; tx.Table == tx.Read.Table && len(tx.Domains) == 0 {
		return result, nil
	}
	if r.moved == nil {
		if r.moved, err = newMovedFiles(tx); err != nil {
			return result, err
		}
	}
	if result, err = r.moved.fill(ctx, tx); err != nil {
		return RepartitionResult{}, err
	}
	tx.Operation = "REPARTITION"
	tx.Parameters = map[string]string{
		"oldPartitionBy": engine.NameList(tx.Read.Partitioning()), "partitionBy": engine.NameList(tx.Table.Partitioning()),
		"clusterBy": engine.NameList(r.options.ClusterBy),
	}
	tx.Metrics = map[string]int64{
		"numKeptFiles": result.FilesKept, "numRemovedFiles": result.FilesRewritten, "numRemovedBytes": result.BytesRewritten, "numAddedFiles": result.FilesAdded,
	}
	done, err := tx.Commit(ctx)
	if err != nil {
		return RepartitionResult{}, err
	}
	result.Result = Result{Version: done.Snapshot.Version, Committed: true}
	return result, nil
}

func (r *repartition) define(tx *commit.Txn) error {
	draft, err := tx.Table.Repartitioned(r.items)
	if err != nil {
		return err
	}
	// The files so far know the new columns by the physical names that the first attempt drew.
	for i, field := range draft.Schema {
		if r.moved != nil && tx.Read.Schema.Index(field.Name) < 0 {
			draft.Schema[i] = r.moved.to.Schema[r.moved.to.Schema.Index(field.Name)]
		}
	}
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return err
	}
	if len(r.options.ClusterBy) > 0 {
		if err := (&alteration{tx: tx}).apply(ClusterBy(r.options.ClusterBy...)); err != nil {
			return err
		}
	}
	return errors.Join(tx.CheckClustering(), tx.CheckDefinition())
}
