package scan

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// selection is some of the rows in a run of a row group.
type selection struct {
	start int64
	span  int
	// rows count from start, and rise. Nil is all of the span.
	rows []int32
}

func (s selection) len() int {
	if s.rows == nil {
		return s.span
	}
	return len(s.rows)
}

// narrowed keeps the rows at the given positions of the selection, and shrinks
// its span to fit them.
func (s selection) narrowed(kept []int32) selection {
	if len(kept) == s.len() {
		return s
	}
	if len(kept) == 0 {
		return selection{}
	}
	if s.rows != nil {
		for i, position := range kept {
			kept[i] = s.rows[position]
		}
	}
	first := kept[0]
	for i := range kept {
		kept[i] -= first
	}
	return selection{start: s.start + int64(first), span: int(kept[len(kept)-1]) + 1, rows: kept}
}

// live returns the rows of a run that the file's bitmap lets through.
func (t task) live(start int64, span int) selection {
	all := selection{start: start, span: span}
	bitmap, keepMarked := t.deleted, false
	if t.Only != nil {
		bitmap, keepMarked = t.Only, true
	}
	if bitmap == nil {
		return all
	}
	first := uint64(t.groupStart + start)
	marks := bitmap.Iterator()
	marks.AdvanceIfNeeded(first)
	kept := make([]int32, 0, span)
	for row := 0; row < span; row++ {
		mark := span
		if marks.HasNext() {
			mark = int(min(marks.Next()-first, uint64(span)))
		}
		for ; !keepMarked && row < mark; row++ {
			kept = append(kept, int32(row))
		}
		if row = mark; keepMarked && mark < span {
			kept = append(kept, int32(mark))
		}
	}
	return all.narrowed(kept)
}

func (s *Scan) read(ctx context.Context, t task, emit func(Batch) error) error {
	deciding, rest := &columnReader{task: t, columns: s.deciding}, &columnReader{task: t, columns: s.rest}
	defer deciding.close()
	defer rest.close()
	for at, end := t.Start, t.Start+t.Rows; at < end; at += batchRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch, err := s.readBatch(ctx, deciding, rest, t.live(at, int(min(batchRows, end-at))))
		if err != nil {
			return s.fileError(t.File, err)
		}
		if batch.Rows > 0 {
			if err := emit(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Scan) readBatch(ctx context.Context, deciding, rest *columnReader, rows selection) (Batch, error) {
	s.Counts.RowsRead.Add(int64(rows.len()))
	var columns []arrow.Array
	if (s.predicate != nil || s.options.Probe != nil) && rows.len() > 0 {
		var err error
		if columns, err = deciding.read(ctx, rows); err != nil {
			return Batch{}, err
		}
		matching, err := s.matching(columns, rows.len())
		if err != nil || len(matching) == 0 {
			return Batch{}, err
		}
		for i := range columns {
			if len(matching) < rows.len() && slices.Contains(s.outputs, i) {
				columns[i] = values.Take(columns[i], matching)
			}
		}
		rows = rows.narrowed(matching)
	}
	if rows.len() == 0 {
		return Batch{}, nil
	}
	others, err := rest.read(ctx, rows)
	if err != nil {
		return Batch{}, err
	}
	columns = append(columns, others...)

	batch := Batch{File: rest.File, Rows: rows.len(), FileRows: rest.parquet.NumRows(), Columns: make([]arrow.Array, len(s.outputs))}
	for i, position := range s.outputs {
		batch.Columns[i] = columns[position]
	}
	if s.options.Positions {
		batch.Positions = make([]int64, batch.Rows)
		for i := range batch.Positions {
			row := int64(i)
			if rows.rows != nil {
				row = int64(rows.rows[i])
			}
			batch.Positions[i] = rest.groupStart + rows.start + row
		}
	}
	s.Counts.RowsMatched.Add(int64(batch.Rows))
	return batch, nil
}

// matching returns the rows that the predicate and the probe both select.
func (s *Scan) matching(deciding []arrow.Array, count int) (rows []int32, err error) {
	if s.predicate != nil {
		if rows, err = s.predicate.Select(deciding, count); err != nil || len(rows) == 0 || s.options.Probe == nil {
			return rows, err
		}
	}
	narrowed := s.predicate != nil && len(rows) < count
	columns := make([]arrow.Array, len(s.options.Table.Schema))
	for i, position := range s.options.Probe.Columns {
		if columns[position] = deciding[i]; narrowed {
			columns[position] = values.Take(deciding[i], rows)
		}
	}
	if !narrowed {
		return s.options.Probe.Select(columns, count)
	}
	kept, err := s.options.Probe.Select(columns, len(rows))
	for i, position := range kept {
		kept[i] = rows[position]
	}
	return kept, err
}

// columnReader reads some columns of a task, forwards only. It touches the file
// only once a row is wanted.
type columnReader struct {
	task
	columns  schema.Schema
	reader   *parquetio.Reader
	position int64
}

func (r *columnReader) read(ctx context.Context, rows selection) ([]arrow.Array, error) {
	stored, err := r.readStored(ctx, rows)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(r.columns))
	for i, field := range r.columns {
		if value, isPartition := r.partitions[field.Name]; isPartition {
			columns[i] = values.Repeat(field.Type, value, rows.len())
		} else {
			columns[i], stored = stored[0], stored[1:]
		}
	}
	return columns, nil
}

func (r *columnReader) readStored(ctx context.Context, rows selection) (arrays []arrow.Array, err error) {
	if r.reader == nil {
		stored := slices.DeleteFunc(slices.Clone(r.columns), func(field schema.Field) bool {
			_, isPartition := r.partitions[field.Name]
			return isPartition
		})
		if len(stored) == 0 {
			return nil, nil
		}
		if r.reader, err = r.parquet.Reader(r.Group, stored); err != nil {
			return nil, err
		}
	}
	r.reader.Skip(rows.start - r.position)
	r.position = rows.start + int64(rows.span)
	arrays, err = r.reader.Read(ctx, rows.span)
	if errors.Is(err, io.EOF) || err == nil && arrays[0].Len() != rows.span {
		return nil, io.ErrUnexpectedEOF
	}
	if err == nil && rows.len() < rows.span {
		arrays = values.TakeAll(arrays, rows.rows)
	}
	return arrays, err
}

func (r *columnReader) close() {
	if r.reader != nil {
		r.reader.Close()
	}
}
