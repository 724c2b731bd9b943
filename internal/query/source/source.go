// Package source is where a query's rows come from: a table at one version, or any stream of batches.
package source

import (
	"context"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
)

// Source can be read any number of times, and gives the same rows each time.
type Source interface {
	// Name is for plans, and holds no secret.
	Name() string
	Schema() schema.Schema
	// Estimate describes the rows that must be read for a predicate, which may be nil. It is only a guide for planning.
	Estimate(ctx context.Context, where *expr.Expr, columns []string) (Estimate, error)
	// Read yields the rows that match. The caller ends each batch's lease.
	Read(ctx context.Context, request Request) iter.Seq2[engine.Rows, error]
}

// Estimate is what is known of a source without reading its rows.
type Estimate struct {
	// Rows counts those that must be read, and AllRows those of the whole source.
	Rows, AllRows float64
	// Bounds has the least and the greatest value of the columns for which those are known.
	Bounds map[string][2]any
}

// Request says what to read.
type Request struct {
	// Columns are fields of the schema, possibly with structs cut down.
	Columns schema.Schema
	// Where names columns as the schema does. It is nil for all rows.
	Where *expr.Expr

	// The rest only saves work, and a source may ignore it.

	Keys []Keys
	// Settle is offered each file of which every row matches. If it returns true, the file is not read.
	Settle func(Summary) bool
	// AheadBytes, if set, is roughly how much may be read before it is asked for.
	AheadBytes int64
	// Report, if set, is told at the end how much was read.
	Report func(engine.ScanReport)
}

// Keys says that only rows with certain values in a column are of use, as the other side of a join has no others.
type Keys struct {
	Column string
	// Values, if set, has those values. A null among them stands for no row.
	Values arrow.Array
	// Condition holds for those rows, and is for skipping by statistics.
	Condition *expr.Expr
	// Mark sets a bit for each of those rows, and maybe for others. It is called concurrently.
	Mark func(column arrow.Array, marks []uint64)
}

// Summary is what the log says of a file.
type Summary struct {
	Rows int64
	// Columns follow those of the request.
	Columns []ColumnSummary
}

// ColumnSummary is what the log says of a column in a file.
type ColumnSummary struct {
	// Present counts the values that are not null, or is negative if that is unknown.
	Present int64
	// Min and Max are nil unless rows have just these values.
	Min, Max any
}
