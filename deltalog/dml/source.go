package dml

import (
	"cmp"
	"context"
	"iter"
	"runtime"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// indexBytesPerRow is about what a source row costs in the hash table.
const indexBytesPerRow = 36

// source is a merge's input, in blocks that each fit the memory budget. One block
// stays in memory; more go to disk.
type source struct {
	columns schema.Schema
	rows    int64
	// hasGaps says that some row does not give every field. The marks are a last column of each block.
	loaded, hasGaps bool
	only            *spill.Rows
	shelf           *spill.Shelf
	shelved         []shelvedBlock
}

type shelvedBlock struct {
	columns []*spill.Shelved
	rows    int
}

// block is a run of the source's rows.
type block struct {
	spill.Rows
	// first is the number of rows before it.
	first int64
}

// take is values.TakeAll. Rows from all over a block keep a core waiting for memory, so it uses several.
func (b block) take(ctx context.Context, rows []int32) ([]arrow.Array, error) {
	const worthSharing = 1 << 14
	if len(rows)*len(b.Columns) < worthSharing {
		return values.TakeAll(b.Columns, rows), nil
	}
	taken := make([]arrow.Array, len(b.Columns))
	return taken, parallel.Each(ctx, runtime.GOMAXPROCS(0), len(taken), func(_ context.Context, i int) error {
		taken[i] = values.Take(b.Columns[i], rows)
		return nil
	})
}

func (b block) rowsAtOnce() int {
	return int(min(pairBytes*int64(b.Len)/(weigh(b.Rows)+1)+1, pairRows))
}

// load reads all of the input. Close must follow, even after an error.
func (s *source) load(ctx context.Context, input array.RecordReader, budget int64, dir string) (err error) {
	// One block is read while another goes to disk. The only one is held twice while it is joined up.
	var spilling errgroup.Group
	defer func() { err = cmp.Or(err, spilling.Wait()) }()
	spills := false
	limit := min(budget/2+1, 1<<30)
	var pending []spill.Rows
	var held int64
	s.loaded = true
	for input.Next() {
		columns, err := write.Canonical(input.RecordBatch(), s.columns)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		whole := spill.Rows{Columns: columns, Len: int(input.RecordBatch().NumRows())}
		if len(columns) > len(s.columns) {
			s.hasGaps = true
		} else {
			whole.Columns = append(columns, array.MakeArrayOfNull(memory.DefaultAllocator, absent.Type.Arrow(), whole.Len))
		}
		step := int(int64(whole.Len)/(1+weigh(whole)/max(limit/4, 1))) + 1
		for start := 0; start < whole.Len; start += step {
			if held >= limit {
				if err := spilling.Wait(); err != nil {
					return err
				}
				full := pending
				spilling.Go(func() error { return s.spill(full, dir) })
				pending, held, spills = nil, 0, true
			}
			// The copy is ours, whatever the reader does with its buffers.
			piece, err := join(slice(whole, start, min(start+step, whole.Len)))
			if err != nil {
				return err
			}
			pending, held, s.rows = append(pending, piece), held+weigh(piece), s.rows+int64(piece.Len)
		}
	}
	switch err := cmp.Or(input.Err(), spilling.Wait()); {
	case err != nil || len(pending) == 0:
		return err
	case spills:
		return s.spill(pending, dir)
	}
	only, err := join(pending...)
	s.only = &only
	return err
}

func weigh(rows spill.Rows) int64 {
	bytes := int64(rows.Len) * indexBytesPerRow
	for _, column := range rows.Columns {
		bytes += values.Bytes(column)
	}
	return bytes
}

func slice(rows spill.Rows, start, end int) spill.Rows {
	part := spill.Rows{Len: end - start}
	for _, column := range rows.Columns {
		part.Columns = append(part.Columns, array.NewSlice(column, int64(start), int64(end)))
	}
	return part
}

// join empties the pieces, so that each column is free once it has been copied.
func join(pieces ...spill.Rows) (joined spill.Rows, err error) {
	joined.Columns = make([]arrow.Array, len(pieces[0].Columns))
	for i := 0; i < len(joined.Columns) && err == nil; i++ {
		joined.Columns[i], err = joinColumn(pieces, i)
	}
	for _, piece := range pieces {
		joined.Len += piece.Len
	}
	return joined, err
}

func joinColumn(pieces []spill.Rows, column int) (arrow.Array, error) {
	if pieces[0].Columns[column] == nil {
		return nil, nil
	}
	parts := make([]arrow.Array, len(pieces))
	for i, piece := range pieces {
		parts[i], piece.Columns[column] = piece.Columns[column], nil
	}
	return array.Concatenate(parts, memory.DefaultAllocator)
}

func (s *source) spill(pieces []spill.Rows, dir string) (err error) {
	defer errs.Recover(&err)
	if s.shelf == nil {
		if s.shelf, err = spill.NewShelf(dir); err != nil {
			return err
		}
	}
	var stored shelvedBlock
	for _, piece := range pieces {
		stored.rows += piece.Len
	}
	for i := range pieces[0].Columns {
		joined, err := joinColumn(pieces, i)
		if err != nil {
			return err
		}
		shelved, err := s.shelf.Put([]arrow.Array{joined})
		if err != nil {
			return err
		}
		stored.columns = append(stored.columns, shelved...)
	}
	s.shelved = append(s.shelved, stored)
	return nil
}

// everyColumn lists the source's columns and its marks.
func (s *source) everyColumn() []int {
	all := make([]int, len(s.columns)+1)
	for i := range all {
		all[i] = i
	}
	return all
}

// blocks yields at least the columns at some positions. The others may be nil.
func (s *source) blocks(positions ...int) iter.Seq2[block, error] {
	return parallel.Generate(func(emit func(block) bool) (err error) {
		if s.only != nil {
			emit(block{Rows: *s.only})
		}
		var first int64
		for _, stored := range s.shelved {
			b := block{spill.Rows{Columns: make([]arrow.Array, len(stored.columns)), Len: stored.rows}, first}
			for i := 0; i < len(positions) && err == nil; i++ {
				if position := positions[i]; b.Columns[position] == nil {
					b.Columns[position], err = stored.columns[position].Load()
				}
			}
			if first += int64(b.Len); err != nil || !emit(b) {
				break
			}
		}
		return err
	})
}

func (s *source) close() { s.shelf.Close() }
