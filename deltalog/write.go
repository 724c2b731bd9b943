package deltalog

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
)

// BatchID names one write of one application. The zero BatchID names none.
type BatchID engine.BatchID

// Batch returns the id of an application's numbered write. The write is skipped
// if the application has already committed that number or a higher one. AppID must
// be UTF-8, and not empty.
func Batch(appID string, number int64) BatchID {
	return BatchID(engine.NewBatchID(appID, number))
}

// After says that the write holds everything after previous, up to its own
// number, as with offsets in a queue. If another copy of the application has
// committed a number between the two, the write fails with a *conflict.Error
// instead of repeating those rows. It also fails if the application has
// committed, but not as far as previous.
func (b BatchID) After(previous int64) BatchID {
	return BatchID(engine.BatchID(b).After(previous))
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
	// DryRun does all of the work and gives its counts, but stores nothing. The
	// result has the version that was read, or -1 if there is no table yet.
	DryRun bool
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
// Rows can be read only once, so each try needs a new reader. One of Arrow's or of this
// package that an earlier write has read from is refused.
//
// An append of no rows commits only a batch id or a change of schema.
func (t *Table) Append(ctx context.Context, rows array.RecordReader, opts *WriteOptions) (_ Commit, err error) {
	defer errs.Recover(&err)
	done, err := t.engine().Append(ctx, reusingMemory(rows), orDefault(opts).forEngine())
	return Commit(done), err
}

// Overwrite replaces all rows in one commit. It fails with a *conflict.Error if
// another writer changes them meanwhile. Optimize does not change them.
func (t *Table) Overwrite(ctx context.Context, rows array.RecordReader, opts *OverwriteOptions) (_ Commit, err error) {
	defer errs.Recover(&err)
	options := orDefault(opts)
	done, err := t.engine().Overwrite(ctx, reusingMemory(rows), engine.OverwriteOptions{
		WriteOptions: options.forEngine(), OverwriteSchema: options.OverwriteSchema, Schema: options.Schema, PartitionBy: options.PartitionBy,
	})
	return Commit(done), err
}

func (o WriteOptions) forEngine() engine.WriteOptions {
	return engine.WriteOptions{Once: engine.BatchID(o.Once), MergeSchema: o.MergeSchema, UserMetadata: o.UserMetadata, DryRun: o.DryRun}
}
