// Package bridge lets the packages built on deltalog reach the machinery inside
// its types, so that deltalog need not export it. Package deltalog sets every
// variable when it is initialised.
package bridge

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/sql/expr"
)

var (
	// Committer takes a *deltalog.Table.
	Committer func(table any) *commit.Committer
	// Begin takes a *deltalog.Table, and starts a write on its cached head. Input
	// is the schema of the rows, which a table that is created on write may take.
	Begin func(ctx context.Context, table any, input schema.Schema, mergeSchema bool) (*commit.Txn, error)
	// Append is that of a *deltalog.Table, with *deltalog.WriteOptions, and lets prepare add
	// to the transaction before any row is read. It returns a deltalog.Commit.
	Append func(ctx context.Context, table any, rows array.RecordReader, options any, prepare func(*commit.Txn) error) (any, error)
	// BatchID takes a deltalog.BatchID. It returns nil for the zero one.
	BatchID func(id any) *commit.Batch
	// Finish commits the files that a transaction adds, unless it would change
	// nothing. It returns a deltalog.Commit.
	Finish func(ctx context.Context, tx *commit.Txn) (any, error)
	// Snapshot takes a *deltalog.Snapshot.
	Snapshot func(snapshot any) *state.Snapshot
	// Expr takes a deltalog.Expr, and the time of its statement. It returns nil for the zero one.
	Expr func(expression any, now time.Time) (*expr.Expr, error)
	// SetEnv takes a *deltalog.Options.
	SetEnv func(options any, surroundings *env.Env)
	// NewScanner returns a *deltalog.Scanner over batches of canonical columns.
	NewScanner func(ctx context.Context, columns schema.Schema, read func(context.Context) iter.Seq2[Rows, error]) any
)

// Rows is a batch of canonical columns.
type Rows struct {
	Columns []arrow.Array
	Len     int
	// Lease, if not nil, holds the memory of the columns.
	Lease *parquetio.Lease
}
