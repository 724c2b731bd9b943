package deltalog

import (
	"context"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/bridge"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
)

func init() {
	bridge.Committer = func(table any) *commit.Committer { return table.(*Table).committer }
	bridge.Begin = func(ctx context.Context, table any, input schema.Schema, mergeSchema bool) (*commit.Txn, error) {
		return table.(*Table).beginWrite(ctx, input, mergeSchema)
	}
	bridge.Append = func(ctx context.Context, table any, rows array.RecordReader, options any, prepare func(*commit.Txn) error) (any, error) {
		return table.(*Table).append(ctx, rows, options.(*WriteOptions), prepare)
	}
	bridge.BatchID = func(id any) *commit.Batch { return id.(BatchID).batch() }
	bridge.Finish = func(ctx context.Context, tx *commit.Txn) (any, error) { return finish(ctx, tx) }
	bridge.Snapshot = func(snapshot any) *state.Snapshot { return snapshot.(*Snapshot).state }
	bridge.Expr = func(e any, now time.Time) (*expr.Expr, error) { return e.(Expr).parsed.At(now), e.(Expr).err }
	bridge.SetEnv = func(options any, surroundings *env.Env) { options.(*Options).env = surroundings }
	bridge.NewScanner = func(ctx context.Context, columns schema.Schema, read func(context.Context) iter.Seq2[bridge.Rows, error]) any {
		return newScanner(ctx, columns, read)
	}
}
