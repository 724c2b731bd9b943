package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// WriteOptions adjusts an append or an overwrite, as deltalog.WriteOptions describes.
type WriteOptions struct {
	Once         BatchID
	MergeSchema  bool
	UserMetadata string
	DryRun       bool
	// Prepare, if not nil, may add to the transaction before any row is read.
	Prepare func(*commit.Txn) error
}

// OverwriteOptions adjusts an overwrite, as deltalog.OverwriteOptions describes.
type OverwriteOptions struct {
	WriteOptions
	OverwriteSchema bool
	Schema          schema.Schema
	PartitionBy     []string
}

// Commit describes a write that succeeded. It converts to deltalog.Commit.
type Commit struct {
	Version            int64
	Skipped, Created   bool
	Rows, Files, Bytes int64
}

// Append adds rows in one commit.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, options WriteOptions) (Commit, error) {
	rows, input, err := write.Input(rows, t.Fitter(ctx))
	if err != nil {
		return Commit{}, err
	}
	tx, err := t.BeginWrite(ctx, input, options.MergeSchema)
	if err != nil {
		return Commit{}, err
	}
	tx.Parameters["mode"] = "Append"
	defer tx.Discard(ctx)
	done, err := fill(ctx, tx, rows, input, options)
	if err != nil || done.Skipped {
		return done, err
	}
	if t.premise != nil || options.Prepare != nil {
		return Finish(ctx, tx)
	}
	return t.finishAppend(ctx, tx)
}

// Overwrite replaces all rows in one commit.
func (t *Table) Overwrite(ctx context.Context, rows array.RecordReader, options OverwriteOptions) (Commit, error) {
	fit := t.Fitter(ctx)
	if len(options.Schema) > 0 {
		fit = FitterFor(options.Schema)
	}
	rows, input, err := write.Input(rows, fit)
	if err != nil {
		return Commit{}, err
	}
	if (len(options.Schema) > 0 || options.PartitionBy != nil) && !options.OverwriteSchema {
		return Commit{}, errors.New("OverwriteOptions.Schema needs OverwriteSchema, and so does PartitionBy")
	}
	columns := input
	if len(options.Schema) > 0 {
		columns = options.Schema
	} else if options.OverwriteSchema {
		columns = meta.FromInput(input)
	}
	if _, err := t.log.Refresh(ctx); err != nil {
		return Commit{}, err
	}
	tx, err := t.BeginWrite(ctx, columns, options.MergeSchema && !options.OverwriteSchema)
	if err == nil && options.OverwriteSchema && (tx.Read.Exists() || options.PartitionBy != nil) {
		err = replaceSchema(tx, columns, options.PartitionBy)
	}
	if err == nil {
		err = tx.CheckMayRemove()
	}
	if err == nil && !options.OverwriteSchema {
		err = rewrite.CheckSettles(ctx, tx)
	}
	if err == nil {
		err = removeAll(ctx, tx)
	}
	if err != nil {
		return Commit{}, err
	}
	tx.Parameters["mode"] = "Overwrite"
	return writeRows(ctx, tx, rows, input, options.WriteOptions)
}

func removeAll(ctx context.Context, tx *commit.Txn) error {
	for add, err := range tx.Files(ctx, &prune.Filter{}) {
		if err != nil {
			return err
		}
		tx.Remove(add, true)
	}
	tx.ReadsRows, tx.Metrics["numRemovedFiles"] = true, int64(len(tx.Removes))
	return nil
}

// BeginWrite starts a write on the cached head, so that a warm one reads nothing.
// Input is the schema of the rows, which a table that is created on write may take.
func (t *Table) BeginWrite(ctx context.Context, input schema.Schema, mergeSchema bool) (*commit.Txn, error) {
	head, err := t.writeBase(ctx, func(recent *state.Snapshot) bool { return fits(recent.Table, input, mergeSchema) })
	if err != nil {
		return nil, err
	}
	tx, err := t.begin(head)
	if err != nil {
		return nil, err
	}
	if !head.Exists() {
		if t.onWrite == nil {
			return nil, fmt.Errorf("%w at %s", errs.ErrNoTable, t.log.Store.URL())
		}
		definition := *t.onWrite
		if len(definition.Schema) == 0 {
			definition.Schema = meta.FromInput(input)
		} else if mergeSchema {
			definition.Schema = meta.Merge(definition.Schema, meta.WithStandIns(input))
		}
		tx.Adopts = true
		if err = definition.applyTo(tx); err == nil {
			err = tx.RequireVacant(ctx)
		}
	} else {
		tx.Table, err = tx.Table.Evolved(input, mergeSchema, t.log.Env)
	}
	if err != nil {
		return nil, err
	}
	tx.Operation, tx.Parameters["partitionBy"] = "WRITE", NameList(tx.Table.Metadata.PartitionColumns)
	return tx, tx.CheckDefinition()
}

// fits reports whether a table has every column of the input, at every depth, and
// needs no other change for it.
func fits(table *meta.Table, input schema.Schema, mergeSchema bool) bool {
	return meta.SameTypes(meta.Merge(table.Schema, input), table.Schema) && !table.Evolves(input, mergeSchema)
}

func replaceSchema(tx *commit.Txn, input schema.Schema, partitionBy []string) (err error) {
	clustering := tx.Clustering()
	draft := tx.Table.Draft()
	draft.ReplaceSchema(input)
	if partitionBy == nil {
		partitionBy = tx.Table.Partitioning()
	}
	if err := draft.Partition(partitionBy); err != nil {
		return err
	}
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return err
	}
	if tx.Parameters["partitionBy"] = NameList(tx.Table.Metadata.PartitionColumns); len(clustering) == 0 {
		return nil
	}
	names := make([]string, len(clustering))
	for i, path := range clustering {
		names[i] = meta.QuotedPath(schema.Schema(path).Names())
	}
	domain, err := tx.Table.ClusterBy(names)
	if err != nil {
		return err
	}
	tx.Domains = append(tx.Domains, domain)
	return tx.CheckClustering()
}

func writeRows(ctx context.Context, tx *commit.Txn, rows array.RecordReader, input schema.Schema, options WriteOptions) (Commit, error) {
	defer tx.Discard(ctx)
	if done, err := fill(ctx, tx, rows, input, options); err != nil || done.Skipped {
		return done, err
	}
	return Finish(ctx, tx)
}

// fill gives a transaction its options and files, unless it finds that the batch has landed.
func fill(ctx context.Context, tx *commit.Txn, rows array.RecordReader, input schema.Schema, options WriteOptions) (Commit, error) {
	if options.Prepare != nil {
		if err := options.Prepare(tx); err != nil {
			return Commit{}, err
		}
	}
	tx.Once, tx.UserMetadata, tx.DryRun = options.Once.Batch(), options.UserMetadata, options.DryRun
	if holder, err := tx.Landed(ctx); err != nil {
		return Commit{}, err
	} else if holder != nil {
		return Commit{Version: holder.Version, Skipped: true}, nil
	}
	tx.Renumber = func(ctx context.Context, later *meta.Table) error { return rewrite.Renumber(ctx, tx, later) }
	return Commit{}, WriteFiles(ctx, tx, rows, input)
}

// WriteFiles makes the rows the files that a transaction adds.
func WriteFiles(ctx context.Context, tx *commit.Txn, rows array.RecordReader, input schema.Schema) error {
	if err := write.CheckWithheld(rows.Schema(), tx.Table.Schema); err != nil {
		return err
	}
	conformer, err := tx.NewConformer(input)
	if err != nil {
		return err
	}
	writer := tx.NewWriter(ctx, write.Options{Omitted: conformer.StillOpen()})
	defer writer.Abort()
	for rows.Next() {
		batch := rows.RecordBatch()
		columns, err := write.Canonical(batch, input)
		if err == nil {
			columns, err = conformer.Apply(columns, int(batch.NumRows()))
		}
		if err == nil {
			err = writer.Write(columns, int(batch.NumRows()))
		}
		if err != nil {
			return write.Blame(rows, err)
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	tx.Adds, err = writer.Close()
	return err
}

// Finish commits a transaction, unless it would change nothing.
func Finish(ctx context.Context, tx *commit.Txn) (Commit, error) {
	if len(tx.Adds)+len(tx.Removes)+len(tx.Domains)+len(tx.Txns) == 0 && tx.Once == nil && tx.Table == tx.Read.Table {
		return Commit{Version: tx.Read.Version}, nil
	}
	done := Commit{Files: int64(len(tx.Adds))}
	for _, add := range tx.Adds {
		done.Rows += max(stats.NumRecords(add.Stats), 0)
		done.Bytes += add.Size
	}
	tx.Metrics["numFiles"], tx.Metrics["numOutputRows"], tx.Metrics["numOutputBytes"] = done.Files, done.Rows, done.Bytes
	if !tx.ReadsRows { // an overwrite leaves no file to bring along
		if err := rewrite.Settle(ctx, tx); err != nil {
			return Commit{}, err
		}
	}
	result, err := tx.Commit(ctx)
	if err != nil {
		return Commit{}, err
	}
	if result.Skipped {
		return Commit{Version: result.Snapshot.Version, Skipped: true}, nil
	}
	done.Version, done.Created = result.Snapshot.Version, result.Snapshot.Version == 0 && !tx.DryRun
	return done, nil
}
