package scan

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

func (s *Scan) read(ctx context.Context, t task, emit func(Batch) error) error {
	if s.byColumn && t.Rows > batchRows {
		return s.readByColumn(ctx, t, emit)
	}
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

// readByColumn decodes the columns of a task without a filter side by side.
func (s *Scan) readByColumn(ctx context.Context, t task, emit func(Batch) error) error {
	var runs []selection
	for at, end := t.Start, t.Start+t.Rows; at < end; at += batchRows {
		if rows := t.live(at, int(min(batchRows, end-at))); rows.len() > 0 {
			runs = append(runs, rows)
		}
	}
	type leased struct {
		array arrow.Array
		lease *parquetio.Lease
	}
	next := 0
	for parts, err := range parallel.Zip(ctx, len(s.rest), 1, func(ctx context.Context, i int, emit func(leased) error) error {
		reader := &columnReader{task: t, columns: s.rest[i : i+1]}
		defer reader.close()
		for _, rows := range runs {
			lease := s.newLease()
			arrays, err := reader.read(ctx, rows, lease)
			if err == nil {
				err = emit(leased{arrays[0], lease})
			}
			if err != nil {
				return err
			}
		}
		return nil
	}) {
		if err != nil {
			return s.fileError(t.File, err)
		}
		s.Counts.RowsRead.Add(int64(runs[next].len()))
		columns, lease := make([]arrow.Array, len(parts)), s.newLease()
		for i, part := range parts {
			columns[i] = part.array
			lease.Adopt(part.lease)
		}
		if err := emit(s.batchOf(t, runs[next], columns, lease)); err != nil {
			return err
		}
		next++
	}
	return nil
}

func (s *Scan) readBatch(ctx context.Context, deciding, rest *columnReader, rows selection) (Batch, error) {
	s.Counts.RowsRead.Add(int64(rows.len()))
	var columns []arrow.Array
	lease := s.newLease()
	if (s.predicate != nil || s.options.Probe != nil) && rows.len() > 0 {
		lease = new(parquetio.Lease)
		var err error
		if columns, err = deciding.read(ctx, rows, lease); err != nil {
			return Batch{}, err
		}
		matching, err := s.matching(columns, rows.len())
		if err != nil {
			return Batch{}, err
		}
		if len(matching) == 0 {
			lease.End()
			return Batch{}, nil
		}
		if len(matching) < rows.len() {
			for i := range columns {
				if slices.Contains(s.outputs, i) {
					columns[i] = values.Take(columns[i], matching)
				}
			}
			lease.End() // what is wanted has been copied
		}
		if !s.options.Leased {
			lease = nil
		}
		rows = rows.narrowed(matching)
	}
	if rows.len() == 0 {
		return Batch{}, nil
	}
	others, err := rest.read(ctx, rows, lease)
	if err != nil {
		return Batch{}, err
	}
	return s.batchOf(rest.task, rows, append(columns, others...), lease), nil
}

func (s *Scan) newLease() *parquetio.Lease {
	if !s.options.Leased {
		return nil
	}
	return new(parquetio.Lease)
}

// batchOf takes the deciding columns followed by the rest.
func (s *Scan) batchOf(t task, rows selection, columns []arrow.Array, lease *parquetio.Lease) Batch {
	batch := Batch{File: t.File, Lease: lease, Rows: rows.len(), FileRows: t.parquet.NumRows(), Columns: make([]arrow.Array, len(s.outputs))}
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
			batch.Positions[i] = t.groupStart + rows.start + row
		}
	}
	s.Counts.RowsMatched.Add(int64(batch.Rows))
	return batch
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
