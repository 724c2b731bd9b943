package deltalog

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
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// BatchID names one write of one application. The zero BatchID names none.
type BatchID struct {
	appID           string
	number, after   int64
	isSet, hasAfter bool
}

// Batch returns the id of an application's numbered write. The write is skipped
// if the application has already committed that number or a higher one. AppID must
// be UTF-8, and not empty.
func Batch(appID string, number int64) BatchID {
	return BatchID{appID: appID, number: number, isSet: true}
}

// After says that the write holds everything after previous, up to its own
// number, as with offsets in a queue. If another copy of the application has
// committed a number between the two, the write fails with a *conflict.Error
// instead of repeating those rows. It also fails if the application has
// committed, but not as far as previous.
func (b BatchID) After(previous int64) BatchID {
	b.after, b.hasAfter = previous, true
	return b
}

func (b BatchID) batch() *commit.Batch {
	if !b.isSet {
		return nil
	}
	batch := &commit.Batch{AppID: b.appID, Number: b.number}
	if b.hasAfter {
		batch.After = &b.after
	}
	return batch
}

// WriteOptions adjusts a write. Nil means the defaults.
type WriteOptions struct {
	// Once makes the write safe to repeat.
	Once BatchID
	// MergeSchema adds the input's new columns to the table, instead of refusing them.
	// With delta.enableTypeWidening=true it also widens columns to the input's types.
	MergeSchema bool
	// UserMetadata is kept in the commit's history entry.
	UserMetadata string
}

// OverwriteOptions adjusts an overwrite. Nil means the defaults.
type OverwriteOptions struct {
	WriteOptions
	// OverwriteSchema makes the input's columns the table's.
	OverwriteSchema bool
	// Schema gives OverwriteSchema other columns than the input's, which must fit them.
	Schema schema.Schema
	// PartitionBy gives OverwriteSchema other partition columns. Nil keeps the table's,
	// and an empty list leaves it without any.
	PartitionBy []string
}

// Commit describes a write that succeeded.
type Commit struct {
	// Version is the one that the write made. If it made none, this is a version
	// that holds its effect.
	Version int64 `json:"version"`
	// Skipped says that the batch had been committed before.
	Skipped bool `json:"skipped"`
	// Created says that the write also created the table.
	Created bool `json:"created"`
	// Rows, Files and Bytes measure what was added.
	Rows  int64 `json:"numRows"`
	Files int64 `json:"numFiles"`
	Bytes int64 `json:"sizeInBytes"`
}

// Append adds rows in one commit. Columns are matched by name; absent ones are
// null, or take their default or generated value; and values are converted where
// that changes none. It does not conflict with other writers unless they change
// the schema, properties or protocol, and retries until its context ends. On an
// object store, such a change also conflicts if it came up to five seconds before
// the call, as a warm append reads nothing.
//
// A new column of only nulls is a STRING until a later write gives it a type, which
// is a change of schema that needs no MergeSchema.
//
// An append of no rows commits only a batch id or a change of schema.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, opts *WriteOptions) (Commit, error) {
	return t.append(ctx, rows, opts, func(*commit.Txn) error { return nil })
}

func (t *Table) append(ctx context.Context, rows array.RecordReader, opts *WriteOptions, prepare func(*commit.Txn) error) (_ Commit, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	input, err := write.InputSchema(rows)
	if err != nil {
		return Commit{}, err
	}
	tx, err := t.beginWrite(ctx, input, options.MergeSchema)
	if err == nil {
		err = prepare(tx)
	}
	if err != nil {
		return Commit{}, err
	}
	tx.Parameters["mode"] = "Append"
	return writeRows(ctx, tx, rows, input, options)
}

// Overwrite replaces all rows in one commit. It fails with a *conflict.Error if
// another writer changes them meanwhile. Optimize does not change them.
func (t *Table) Overwrite(ctx context.Context, rows array.RecordReader, opts *OverwriteOptions) (_ Commit, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	input, err := write.InputSchema(rows)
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
	tx, err := t.beginWrite(ctx, columns, options.MergeSchema && !options.OverwriteSchema)
	if err == nil && options.OverwriteSchema && (tx.Read.Exists() || options.PartitionBy != nil) {
		err = replaceSchema(tx, columns, options.PartitionBy)
	}
	if err == nil {
		err = tx.CheckMayRemove()
	}
	if err == nil && !options.OverwriteSchema {
		err = rewrite.CheckSettles(ctx, tx)
	}
	if err != nil {
		return Commit{}, err
	}
	for add, err := range tx.Files(ctx, &prune.Filter{}) {
		if err != nil {
			return Commit{}, err
		}
		tx.Remove(add, true)
	}
	tx.ReadsRows, tx.Parameters["mode"] = true, "Overwrite"
	tx.Metrics["numRemovedFiles"] = int64(len(tx.Removes))
	return writeRows(ctx, tx, rows, input, options.WriteOptions)
}

// beginWrite starts a write on the cached head, so that a warm one reads nothing.
func (t *Table) beginWrite(ctx context.Context, input schema.Schema, mergeSchema bool) (*commit.Txn, error) {
	head, err := t.log.Recent(ctx)
	if err == nil && (!head.Exists() || !fits(head.Table, input, mergeSchema)) {
		// Another writer may just have made the table, or added the column.
		head, err = t.log.Refresh(ctx)
	}
	if err != nil {
		return nil, err
	}
	tx, err := t.committer.Begin(head.Snapshot)
	if err != nil {
		return nil, err
	}
	if !head.Exists() {
		if t.definition == nil {
			return nil, fmt.Errorf("%w at %s", ErrNoTable, t.URL())
		}
		definition := *t.definition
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
	tx.Operation, tx.Parameters["partitionBy"] = "WRITE", jsonList(tx.Table.Metadata.PartitionColumns)
	return tx, tx.Table.CheckWritable()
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
	if partitionBy != nil {
		if draft.PartitionBy = partitionBy; len(partitionBy) > 0 && tx.Table.Has(features.Clustering) {
			return errors.New("a clustered table cannot be partitioned")
		}
	}
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return err
	}
	if tx.Parameters["partitionBy"] = jsonList(tx.Table.Metadata.PartitionColumns); len(clustering) == 0 {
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
	tx.Once, tx.UserMetadata = options.Once.batch(), options.UserMetadata
	if holder, err := tx.Landed(ctx); err != nil {
		return Commit{}, err
	} else if holder != nil {
		return Commit{Version: holder.Version, Skipped: true}, nil
	}
	tx.Renumber = func(ctx context.Context, later *meta.Table) error { return rewrite.Renumber(ctx, tx, later) }
	if err := writeFiles(ctx, tx, rows, input); err != nil {
		return Commit{}, err
	}
	return finish(ctx, tx)
}

// writeFiles makes the rows the files that a transaction adds.
func writeFiles(ctx context.Context, tx *commit.Txn, rows array.RecordReader, input schema.Schema) error {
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
			return err
		}
	}
	if err := rows.Err(); err != nil {
		return err
	}
	tx.Adds, err = writer.Close()
	return err
}

// finish commits a transaction, unless it would change nothing.
func finish(ctx context.Context, tx *commit.Txn) (Commit, error) {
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
	done.Version, done.Created = result.Snapshot.Version, result.Snapshot.Version == 0
	return done, nil
}
