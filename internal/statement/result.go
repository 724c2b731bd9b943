package statement

import (
	"context"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/statement/catalog"
)

// Result is the rows of a query, or those that say what a change did.
type Result struct {
	Rows *deltalog.Scanner
	// Affected counts the rows that were inserted, updated or deleted.
	Affected int64
	// Notes are for people.
	Notes []string

	catalog *catalog.Catalog
}

// Limit returns how open a copy of the rows may be.
func (r *Result) Limit(ctx context.Context) (fileperm.Limit, error) { return r.catalog.Limit(ctx) }

// Close waits for the work that follows a commit. It leaves Rows to the caller, who must first be done with them if they read input files.
func (r *Result) Close() { r.catalog.Close() }

func resultOf(ctx context.Context, rows *source.Stream) *Result {
	return &Result{Rows: (*deltalog.Scanner)(engine.NewScanner(ctx, rows.Columns, rows.Open))}
}

// report is the result of a change, which can be read though the context has ended since.
func report(ctx context.Context, columns string, row ...any) *Result {
	return resultOf(context.WithoutCancel(ctx), catalog.Fixed(catalog.Columns(columns), row))
}

func reportRows(ctx context.Context, affected int64, done dml.Result) *Result {
	result := report(ctx, "num_affected_rows BIGINT, num_inserted_rows BIGINT, num_updated_rows BIGINT, num_deleted_rows BIGINT, version BIGINT, committed BOOLEAN",
		affected, done.RowsInserted, done.RowsUpdated, done.RowsDeleted, done.Version, done.Committed)
	result.Affected = affected
	return result
}
