package exec

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/values"
)

// A step makes batches of at most this many rows, and of about so many bytes.
const batchRows, batchBytes = 8192, 2 << 20

// batch has a column for each that its step puts out.
type batch struct {
	columns []arrow.Array
	rows    int
	// borrowed says that its memory is reused once the sink returns, or is part of something larger.
	borrowed bool
}

func (b batch) bytes() int64 { return values.BytesOfAll(b.columns) }

func (b batch) pick(positions []int) batch {
	b.columns = pick(b.columns, positions)
	return b
}

// take gives null for row -1.
func (b batch) take(rows []int32) batch {
	return batch{columns: values.TakeAll(b.columns, rows), rows: len(rows)}
}

// keep is take for rows in ascending order, each at most once.
func (b batch) keep(rows []int32) batch {
	if len(rows) == b.rows {
		return b
	}
	return b.take(rows)
}

func (b batch) slice(from, to int) batch {
	if to-from == b.rows {
		return b
	}
	sliced := batch{columns: make([]arrow.Array, len(b.columns)), rows: to - from, borrowed: true}
	for i, column := range b.columns {
		sliced.columns[i] = array.NewSlice(column, int64(from), int64(to))
	}
	return sliced
}

// owned returns a batch that can be kept.
func (b batch) owned() batch {
	if !b.borrowed {
		return b
	}
	return b.take(sequence(0, b.rows))
}

func sequence(from, to int) []int32 {
	rows := make([]int32, to-from)
	for i := range rows {
		rows[i] = int32(from + i)
	}
	return rows
}

// byColumn returns the arrays of each column of some batches, of which there is at least one.
func byColumn(batches []batch) [][]arrow.Array {
	columns := make([][]arrow.Array, len(batches[0].columns))
	for _, b := range batches {
		for i, column := range b.columns {
			columns[i] = append(columns[i], column)
		}
	}
	return columns
}

// concat takes at least one batch.
func concat(batches []batch) batch {
	if len(batches) == 1 {
		return batches[0]
	}
	var whole batch
	runs := make([]values.Run, len(batches))
	for i, b := range batches {
		runs[i], whole.rows = values.Run{Array: int32(i), To: int32(b.rows)}, whole.rows+b.rows
	}
	whole.columns = values.GatherRuns(byColumn(batches), runs)
	return whole
}

// nulls returns rows that are null in every column.
func nulls(columns []plan.Column, rows int) batch {
	b := batch{rows: rows}
	for _, c := range columns {
		b.columns = append(b.columns, values.Repeat(c.Type, nil, rows))
	}
	return b
}

func typesOf(columns []plan.Column) []schema.Type {
	types := make([]schema.Type, len(columns))
	for i, c := range columns {
		types[i] = c.Type
	}
	return types
}

// rowsFor returns how many rows of some size a batch of some bytes has.
func rowsFor(bytes, rowBytes int64) int { return int(min(max(bytes/max(rowBytes, 1), 1), batchRows)) }

// spans cuts a count into parts of some length.
func spans(count, length int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from := 0; from < count && yield(from, min(from+length, count)); from += length {
		}
	}
}
