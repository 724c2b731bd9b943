// Package prune rules files out by their partition values and statistics. It
// never drops one that might hold a matching row.
package prune

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// Filter is a predicate bound to a table. It is safe for concurrent use.
type Filter struct {
	Table *meta.Table
	// Where is the whole predicate, or nil if every row matches.
	Where *expr.Expr
	// Aliases are what Where may call the table.
	Aliases []string
	// Residual is the part that partition values cannot settle, or nil.
	Residual *expr.Expr

	partitions *expr.Bound
	bounds     *bounds
	generated  *generated
}

// Counts says how many files passed each level, and how many of the last a record index has ruled out.
type Counts struct{ Files, AfterPartitions, AfterStats, SkippedByIndex atomic.Int64 }

// New binds a predicate, which may be nil, and may call the table by some aliases.
func New(table *meta.Table, where *expr.Expr, aliases ...string) (*Filter, error) {
	f := &Filter{Table: table, Where: where, Aliases: aliases}
	if where == nil {
		return f, nil
	}
	relation := expr.Relation{Aliases: aliases, Schema: table.Schema}
	var onPartitions, others []*expr.Expr
	for _, part := range where.Conjuncts() {
		bound, err := expr.BindPredicate(part, relation)
		if err != nil {
			return nil, err
		}
		if part.IsVolatile() || slices.ContainsFunc(bound.Columns(), func(column int) bool { return !slices.Contains(table.Partitions, column) }) {
			others = append(others, part)
		} else {
			onPartitions = append(onPartitions, part)
		}
	}
	var err error
	if len(onPartitions) > 0 {
		if f.partitions, err = expr.BindPredicate(expr.And(onPartitions...), relation); err != nil {
			return nil, err
		}
	}
	if f.Residual = expr.And(others...); f.Residual != nil {
		if f.bounds, err = newBounds(table, f.Residual, relation); err != nil {
			return nil, err
		}
		f.generated = newGenerated(table, f.bounds.skipper)
	}
	return f, nil
}

// Skipper returns the test of the Residual, or nil if there is none.
func (f *Filter) Skipper() *expr.Skipper {
	if f.bounds == nil {
		return nil
	}
	return f.bounds.skipper
}

// Query returns the query for the files that may match. Counts may be nil.
func (f *Filter) Query(counts *Counts) state.Query {
	q := state.Query{Counting: counts != nil}
	if f.partitions != nil || f.generated != nil {
		q.Decide |= checkpointio.Partitions
	}
	if f.bounds != nil {
		q.Decide |= f.bounds.needs
	}
	if f.Where != nil || counts != nil {
		q.Keep = func(batch *checkpointio.Batch) ([]int32, error) { return f.keep(batch, counts) }
	}
	return q
}

func (f *Filter) keep(batch *checkpointio.Batch, counts *Counts) ([]int32, error) {
	rows, err := f.inPartitions(batch)
	if err != nil {
		return nil, err
	}
	if f.generated != nil {
		rows = f.generated.keep(batch, rows)
	}
	afterPartitions := len(rows)
	if f.bounds != nil {
		if rows, err = f.withinBounds(batch, rows); err != nil {
			return nil, err
		}
	}
	if counts != nil {
		counts.Files.Add(int64(batch.Len()))
		counts.AfterPartitions.Add(int64(afterPartitions))
		counts.AfterStats.Add(int64(len(rows)))
	}
	return rows, nil
}

// withinBounds returns those of the files whose statistics allow a match.
func (f *Filter) withinBounds(batch *checkpointio.Batch, rows []int32) ([]int32, error) {
	reader, kept := f.bounds.newReader(), rows[:0]
	for _, row := range rows {
		ranges, err := reader.ranges(batch, int(row))
		if err != nil {
			return nil, err
		}
		if f.bounds.skipper.MayMatch(ranges) {
			kept = append(kept, row)
		}
	}
	return kept, nil
}

// inPartitions returns the files whose partition values match, evaluating the
// predicate once for each distinct partition.
func (f *Filter) inPartitions(batch *checkpointio.Batch) ([]int32, error) {
	rows := make([]int32, batch.Len())
	for i := range rows {
		rows[i] = int32(i)
	}
	if f.partitions == nil {
		return rows, nil
	}
	var fields []schema.Field
	var names []string
	for _, column := range f.partitions.Columns() {
		fields = append(fields, f.Table.Schema[column])
		names = append(names, f.Table.PhysicalName(f.Table.Schema[column]))
	}

	distinct, partitionOf := map[string]int32{}, make([]int32, len(rows))
	cells := make([][]any, len(fields))
	var key []byte
	for i := range rows {
		key = appendPartitionKey(key[:0], batch, i, names)
		partition, seen := distinct[string(key)]
		if !seen {
			partition = int32(len(distinct))
			distinct[string(key)] = partition
			for j, field := range fields {
				value, err := meta.ParsePartition(field, batch.Partition(i, names[j]))
				if err != nil {
					return nil, fmt.Errorf("%w%s", err, ofFile(batch.Path(i)))
				}
				cells[j] = append(cells[j], value)
			}
		}
		partitionOf[i] = partition
	}

	columns := make([]arrow.Array, len(f.Table.Schema))
	for j, column := range f.partitions.Columns() {
		columns[column] = values.Array(fields[j].Type, cells[j]...)
	}
	selected, err := f.partitions.Select(columns, len(distinct))
	matches := make([]bool, len(distinct))
	for _, partition := range selected {
		matches[partition] = true
	}
	return slices.DeleteFunc(rows, func(row int32) bool { return !matches[partitionOf[row]] }), err
}

func appendPartitionKey(key []byte, batch *checkpointio.Batch, row int, names []string) []byte {
	for _, name := range names {
		// No valid UTF-8 holds this byte.
		key = append(append(key, batch.Partition(row, name)...), 0xff)
	}
	return key
}

// ofFile names a file, if its path was among the columns read.
func ofFile(path string) string {
	if path == "" {
		return ""
	}
	return ", in the entry of " + redact.URL(path)
}

// MayMatch reports whether a file may hold a matching row.
func (f *Filter) MayMatch(add *actions.Add) bool {
	if f.Where == nil {
		return true
	}
	rows, err := f.keep(checkpointio.NewBatch([]*actions.Add{add}), nil)
	return err != nil || len(rows) > 0
}

// MatchesWhole reports whether the log proves that every row matches, in a file
// that the filter has kept.
func (f *Filter) MatchesWhole(add *actions.Add) bool {
	if f.bounds == nil {
		return true
	}
	ranges, err := f.bounds.newReader().ranges(checkpointio.NewBatch([]*actions.Add{add}), 0)
	return err == nil && f.bounds.skipper.MustMatch(ranges)
}
