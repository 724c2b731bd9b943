// Package scan reads the rows of data files. It is the one place that applies
// column mapping, partition values, deletion vectors and row filters.
package scan

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// Options says what to read.
type Options struct {
	// Columns are fields of the table, possibly with structs cut down, or hidden
	// fields that data files may hold.
	Columns schema.Schema
	// Where selects rows; nil selects all.
	Where *expr.Expr
	// Aliases are what Where may call the table.
	Aliases []string
	// Probe selects further among the rows that Where does.
	Probe *Probe
	// Sieves and Skipping leave out rows that the caller has no use for, but only where that saves work.
	Sieves   []Sieve
	Skipping *expr.Expr
	// Sample is drawn before Where is tested.
	Sample Sample
	// Table, if set, stands in for the snapshot's definition, which it must extend.
	Table *meta.Table
	// AheadBytes, if set, is roughly how much may be read before it is asked for.
	AheadBytes int64
	// Positions asks for each row's position in its file.
	Positions bool
	// Leased promises to end most batches' leases, which saves allocating.
	Leased bool
}

// Probe is a filter in Go. As with a predicate, other columns are read only where it selects a row.
type Probe struct {
	// Columns holds positions in the table's schema.
	Columns []int
	// Select gets those columns at those positions, and must not keep them. It is called concurrently.
	Select func(columns []arrow.Array, rows int) ([]int32, error)
}

// Sieve is a test of one column's values that cannot fail.
type Sieve struct {
	Column string
	// Mark overwrites marks with a bit for each row that passes. It is called concurrently.
	Mark func(column arrow.Array, marks []uint64)
}

// File is a file to read.
type File struct {
	*actions.Add
	// Only, if set, holds the positions to read, in place of those that the
	// file's deletion vector leaves.
	Only *roaring64.Bitmap
	// Candidates, if set, holds the positions of all rows that can be of use. It may hold deleted ones.
	Candidates *roaring64.Bitmap
	// Version is where errors place the file, if not in the snapshot.
	Version *int64
	// Tag is the caller's own.
	Tag any
}

// Batch holds some rows of one file, and at least one.
type Batch struct {
	File      File
	Columns   []arrow.Array
	Rows      int
	Positions []int64
	// FileRows counts every row in the file, deleted or not.
	FileRows int64
	// Lease holds the memory of the columns. It is nil unless the scan is Leased.
	Lease *parquetio.Lease
}

// Counts says how much each level of a scan let through.
type Counts struct {
	RowGroups, AfterStats, AfterBloom atomic.Int64
	RowsRead, RowsMatched, BytesRead  atomic.Int64
}

// Scan reads files under the definition of one snapshot.
type Scan struct {
	Counts Counts

	snapshot *state.Snapshot
	options  Options
	// deciding holds the columns that the stages test, and rest those that are read
	// only in the rows that pass.
	deciding, rest schema.Schema
	stages         []*stage
	skipper        *expr.Skipper
	skipperPaths   [][]schema.Field
	// outputs holds each column's position in deciding followed by rest, and decidingOutputs those in deciding.
	outputs, decidingOutputs []int
}

// New plans a scan.
func New(snapshot *state.Snapshot, options Options) (*Scan, error) {
	s := &Scan{snapshot: snapshot, options: options}
	s.options.Table = cmp.Or(options.Table, snapshot.Table)
	if err := s.planStages(); err != nil {
		return nil, err
	}
	for _, column := range options.Columns {
		position := s.deciding.Index(column.Name)
		if position < 0 || !s.deciding[position].Type.Equal(column.Type) {
			position, s.rest = len(s.deciding)+len(s.rest), append(s.rest, column)
		} else if !slices.Contains(s.decidingOutputs, position) {
			s.decidingOutputs = append(s.decidingOutputs, position)
		}
		s.outputs = append(s.outputs, position)
	}
	return s, nil
}

// Lease makes the scan Leased, before it is read.
func (s *Scan) Lease() { s.options.Leased = true }

// Files wraps add actions for Read.
func Files(adds iter.Seq2[*actions.Add, error]) iter.Seq2[File, error] {
	return func(yield func(File, error) bool) {
		for add, err := range adds {
			if !yield(File{Add: add}, err) {
				return
			}
		}
	}
}

// Read yields the matching rows of the files, in order. It reads ahead as far as
// the process's budget lets it.
func (s *Scan) Read(ctx context.Context, files iter.Seq2[File, error]) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		// This also ends the opening of files, which a pipeline below would wait for.
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		tasks := parallel.Budgeted(ctx, parallel.Limits{Workers: storeio.Workers(s.snapshot.Log.Store), Ahead: 1}, files, openCost, s.open)
		for batch, err := range parallel.Budgeted(ctx, s.readLimits(), tasks, s.readCost, s.read) {
			if !yield(batch, err) {
				cancel()
				return
			}
		}
	}
}

// LiveRows returns how many rows of a file are in the table, if the log says.
func LiveRows(add *actions.Add) (rows int64, known bool) {
	if rows = stats.NumRecords(add.Stats); rows == stats.Unknown {
		return 0, false
	}
	if add.DeletionVector != nil {
		rows -= add.DeletionVector.Cardinality
	}
	return rows, rows >= 0
}
