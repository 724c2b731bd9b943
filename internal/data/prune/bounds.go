package prune

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// bounds knows where in the log to find the ranges that a skipper asks for.
type bounds struct {
	skipper *expr.Skipper
	needs   checkpointio.Columns
	sources []source
	columns []stats.Column
}

// source is a partition column, a position in columns, or neither.
type source struct {
	partition *schema.Field
	name      string
	column    int
}

func newBounds(table *meta.Table, predicate *expr.Expr, relation expr.Relation) (*bounds, error) {
	bound, err := expr.BindPredicate(predicate, relation)
	if err != nil {
		return nil, err
	}
	b := &bounds{skipper: bound.Skipper()}
	for _, names := range b.skipper.Paths() {
		path, err := meta.Resolve(table.Schema, names)
		if err != nil {
			return nil, err
		}
		from, leaf := source{column: -1}, path[len(path)-1]
		switch {
		case table.IsPartition(names[0]):
			from.partition, from.name = &leaf, table.PhysicalName(leaf)
			b.needs |= checkpointio.Partitions
		// Writers disagree on what the null count of a nested value means.
		case leaf.Type.Kind.IsScalar():
			from.column = len(b.columns)
			b.columns = append(b.columns, stats.Column{Path: table.PhysicalPath(path), Type: leaf.Type})
			b.needs |= checkpointio.Stats
		}
		b.sources = append(b.sources, from)
	}
	return b, nil
}

// rangeReader holds the memory that one goroutine reuses from file to file.
type rangeReader struct {
	*bounds
	file stats.File
	out  []expr.Range
}

func (b *bounds) newReader() *rangeReader {
	return &rangeReader{bounds: b, file: stats.File{Columns: slices.Clone(b.columns)}, out: make([]expr.Range, len(b.sources))}
}

func (r *rangeReader) decode(statistics string) (err error) {
	defer errs.RecoverDecoding(&err)
	r.file.Decode(statistics)
	return nil
}

func (r *rangeReader) ranges(batch *checkpointio.Batch, row int) ([]expr.Range, error) {
	if len(r.columns) > 0 {
		if err := r.decode(batch.Stats(row)); err != nil {
			return nil, errs.New(errs.ErrCorrupt, "the log has bad statistics: %w%s", err, ofFile(batch.Path(row)))
		}
	}
	for i, from := range r.sources {
		r.out[i] = expr.Range{MayBeNull: true, MayHaveValue: true}
		if from.column >= 0 {
			r.out[i] = columnRange(&r.file.Columns[from.column], r.file.NumRecords)
		} else if from.partition != nil {
			if value, err := meta.ParsePartition(*from.partition, batch.Partition(row, from.name)); err == nil {
				r.out[i] = Point(value)
			}
		}
	}
	return r.out, nil
}

func columnRange(column *stats.Column, rows int64) expr.Range {
	kind := column.Type.Kind
	return expr.Range{
		Min: column.Min, Max: column.Max,
		MayBeNull:    column.NullCount != 0,
		MayHaveValue: column.NullCount < 0 || column.NullCount != rows,
		// Writers cut strings and timestamps, and leave NaN out.
		Exact: kind >= schema.Byte && kind <= schema.Long || kind == schema.Date || kind == schema.Decimal,
	}
}

// Point is the range of a column that holds one value.
func Point(value any) expr.Range {
	return expr.Range{Min: value, Max: value, MayBeNull: value == nil, MayHaveValue: value != nil, Exact: true}
}
