package scan

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/parquetio"
)

const (
	// unfilteredRows have their deleted ones worked out at a time.
	unfilteredRows = 1 << 19
	// Matches wait until there are so many, so that the other columns are read for them
	// together: in few requests, and side by side. The first come out sooner.
	firstWaitingRows, waitingRows, waitingBytes = parquetio.MaxBatchRows, 16 * parquetio.MaxBatchRows, 8 << 20
)

// unwanted is an error of the consumer, which is not about the file.
type unwanted struct{ error }

func (s *Scan) read(ctx context.Context, t *task, emit func(Batch) error) error {
	defer t.close()
	read := s.readFiltered
	if len(s.stages) == 0 {
		read = s.readAll
	}
	err := read(ctx, t, func(batch Batch) error {
		if err := emit(batch); err != nil {
			return unwanted{err}
		}
		return nil
	})
	if stopped, is := errors.AsType[unwanted](err); is {
		return stopped.error
	}
	return s.fileError(t.File, err)
}

func (s *Scan) readAll(ctx context.Context, t *task, emit func(Batch) error) error {
	expected := []parquetio.RowRange{{End: t.rows}}
	for start := int64(0); start < t.rows; start += unfilteredRows {
		end := min(start+unfilteredRows, t.rows)
		rows := t.live(start, int(end-start))
		if rows.Len() == 0 {
			continue
		}
		if t.Only != nil {
			expected = parquetio.AppendRange(rows.AppendRanges(nil), parquetio.RowRange{Start: end, End: t.rows})
		}
		s.Counts.RowsRead.Add(int64(rows.Len()))
		if err := t.rest.Expect(ctx, expected); err != nil {
			return err
		}
		if err := s.emitMatches(ctx, t, []match{{rows: rows}}, emit); err != nil {
			return err
		}
	}
	return nil
}

func (s *Scan) readFiltered(ctx context.Context, t *task, emit func(Batch) error) error {
	left, err := s.candidates(ctx, t)
	if err != nil || len(left) == 0 {
		return err
	}
	for _, reader := range t.deciding {
		if err := reader.Expect(ctx, left); err != nil {
			return err
		}
	}
	f := s.newFilter(t)
	for enough := firstWaitingRows; len(left) > 0; enough = waitingRows {
		var matches []match
		if matches, left, err = s.findMatches(ctx, t, f, left, enough); err != nil || len(matches) == 0 {
			return err
		}
		if enough == firstWaitingRows {
			if err := t.rest.Expect(ctx, rangesOf(matches, left)); err != nil {
				return err
			}
		}
		if err := s.emitMatches(ctx, t, matches, emit); err != nil {
			return err
		}
	}
	return nil
}

func rangesOf(matches []match, undecided []parquetio.RowRange) (ranges []parquetio.RowRange) {
	for _, m := range matches {
		ranges = m.rows.AppendRanges(ranges)
	}
	for _, rows := range undecided {
		ranges = parquetio.AppendRange(ranges, rows)
	}
	return ranges
}

// findMatches filters ranges of rows until enough have matched, and returns what is left of the ranges.
func (s *Scan) findMatches(ctx context.Context, t *task, f *filter, ranges []parquetio.RowRange, enough int) (matches []match, left []parquetio.RowRange, err error) {
	for rows, bytes := 0, int64(0); len(ranges) > 0 && rows < enough && bytes < waitingBytes; {
		next := &ranges[0]
		span := min(next.End-next.Start, int64(f.batchRows()))
		live := t.live(next.Start, int(span))
		if next.Start += span; next.Start == next.End {
			ranges = ranges[1:]
		}
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		if live.Len() == 0 {
			continue
		}
		s.Counts.RowsRead.Add(int64(live.Len()))
		found, err := f.apply(ctx, live)
		if err != nil {
			return nil, nil, err
		}
		if found.rows.Len() > 0 {
			matches, rows, bytes = append(matches, found), rows+found.rows.Len(), bytes+found.bytes()
		}
	}
	matches, err = joinSmall(matches)
	return matches, ranges, err
}

// emitMatches reads the other columns of the rows.
func (s *Scan) emitMatches(ctx context.Context, t *task, matches []match, emit func(Batch) error) error {
	sets := make([]parquetio.RowSet, len(matches))
	for i, m := range matches {
		sets[i] = m.rows
	}
	// done counts the rows of the first match that are out.
	done := 0
	for rest, err := range t.rest.Stream(ctx, sets, s.options.Leased) {
		if err != nil {
			return err
		}
		m, rows := matches[0], rest.Rows.Len()
		columns := make([]arrow.Array, len(s.deciding), len(s.deciding)+len(s.rest))
		if rows == m.rows.Len() {
			copy(columns, m.columns)
			rest.Lease.Adopt(m.lease)
		} else {
			// Batches share this memory, so it goes to the collector.
			for _, i := range s.decidingOutputs {
				columns[i] = array.NewSlice(m.columns[i], int64(done), int64(done+rows))
			}
		}
		if done += rows; done == m.rows.Len() {
			matches[0], matches, done = match{}, matches[1:], 0
		}
		if err := emit(s.batchOf(t, rest.Rows, t.rest.appendColumns(columns, rest.Columns, rows), rest.Lease)); err != nil {
			return err
		}
	}
	return nil
}

// batchOf takes the deciding columns followed by the rest.
func (s *Scan) batchOf(t *task, rows parquetio.RowSet, columns []arrow.Array, lease *parquetio.Lease) Batch {
	batch := Batch{File: t.File, Lease: lease, Rows: rows.Len(), FileRows: t.parquet.NumRows(), Columns: make([]arrow.Array, len(s.outputs))}
	for i, position := range s.outputs {
		batch.Columns[i] = columns[position]
	}
	if s.options.Positions {
		batch.Positions = make([]int64, batch.Rows)
		for i := range batch.Positions {
			batch.Positions[i] = t.groupStart + rows.At(i)
		}
	}
	s.Counts.RowsMatched.Add(int64(batch.Rows))
	return batch
}
