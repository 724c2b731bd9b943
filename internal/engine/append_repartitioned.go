package engine

import (
	"context"
	"errors"
	"maps"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
)

// finishAppend is Finish for an append that depends on nothing but the definition. If it
// loses to a change of the partitioning, it moves its rows to the new partitions.
func (t *Table) finishAppend(ctx context.Context, tx *commit.Txn) (Commit, error) {
	done, failure := Finish(ctx, tx)
	lost, _ := errors.AsType[*conflict.Error](failure)
	if lost == nil || lost.Kind != conflict.MetadataChanged && lost.Kind != conflict.ProtocolChanged ||
		tx.Table != tx.Read.Table || tx.Table.HasIdentity() {
		return done, failure
	}
	next, err := t.committer.BeginLatest(ctx, false)
	if err != nil || !next.Read.Continues(tx.Read) || !next.Table.OnlyRepartitions(tx.Table) {
		return done, failure
	}
	defer next.Discard(ctx)
	next.Operation, next.UserMetadata, next.Once = tx.Operation, tx.UserMetadata, tx.Once
	maps.Copy(next.Parameters, tx.Parameters)
	next.Parameters["partitionBy"] = NameList(next.Table.Metadata.PartitionColumns)
	move, err := rewrite.NewRepartitioning(tx.Table, next.Stage)
	if err == nil {
		next.Adds, err = move.Copy(ctx, next.Stage, tx.Adds)
	}
	if err != nil {
		return Commit{}, errors.Join(failure, err)
	}
	return t.finishAppend(ctx, next)
}
