package write

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/semaphore"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/values"
)

const (
	// arrayOverhead is about what an Arrow array costs besides its values, and pieceOverhead what a piece costs.
	arrayOverhead, pieceOverhead = 400, 32
	// gatheredBytes of waiting rows are put together at a time, which keeps them in the processor's cache.
	gatheredBytes = 512 << 10
	// encodingBytes of waiting rows are encoded at a time, which takes a few times their memory.
	encodingBytes = 16 << 20
	// A piece of sliceBytes for each column is worth writing as it lies.
	sliceBytes = 4 << 10
)

// heldBatch is the rows of one Write that wait, in the order of their partitions.
// Thousands of partitions then need no more arrays than one does.
type heldBatch struct {
	columns []arrow.Array
	bytes   int64
	// live counts those of its rows that have not been written.
	rows, live int
}

// piece is the rows of one partition in a held batch.
type piece struct {
	batch    *heldBatch
	from, to int32
}

func newHeldBatch(columns []arrow.Array, rows []int32) *heldBatch {
	taken := values.TakeAll(columns, rows)
	return &heldBatch{columns: taken, bytes: values.BytesOfAll(taken) + int64(len(taken))*arrayOverhead, rows: len(rows), live: len(rows)}
}

// hold copies some rows, which are those of the partitions one after the other.
func (w *Writer) hold(columns []arrow.Array, rows []int32, partitions []*partition) {
	batch, from := newHeldBatch(columns, rows), int32(0)
	for _, p := range partitions {
		to := from + p.batchRows
		bytes := batch.bytes*int64(p.batchRows)/int64(len(rows)) + pieceOverhead
		p.waiting, p.waitingBytes, w.waiting, from = append(p.waiting, piece{batch, from, to}), p.waitingBytes+bytes, w.waiting+bytes, to
	}
	w.held += batch.bytes + int64(len(partitions))*pieceOverhead
}

// forget follows the writing of some partitions' waiting rows.
func (w *Writer) forget(partitions ...*partition) {
	for _, p := range partitions {
		for _, written := range p.waiting {
			if written.batch.live -= int(written.to - written.from); written.batch.live == 0 {
				w.held -= written.batch.bytes
			}
		}
		w.waiting, w.held = w.waiting-p.waitingBytes, w.held-int64(len(p.waiting))*pieceOverhead
		p.waiting, p.waitingBytes = nil, 0
	}
}

// repack frees the memory of written rows that share a batch with waiting ones.
func (w *Writer) repack() {
	kept := map[*heldBatch][]int32{}
	for _, p := range w.ordered {
		for i, old := range p.waiting {
			if old.batch.live == old.batch.rows {
				continue
			}
			rows := kept[old.batch]
			p.waiting[i].from, p.waiting[i].to = int32(len(rows)), int32(len(rows))+old.to-old.from
			for row := old.from; row < old.to; row++ {
				rows = append(rows, row)
			}
			kept[old.batch] = rows
		}
	}
	for batch, rows := range kept {
		w.held -= batch.bytes
		*batch = *newHeldBatch(batch.columns, rows)
		w.held += batch.bytes
	}
}

// gather puts the rows of some pieces together.
func gather(pieces []piece) (columns []arrow.Array, rows int) {
	if len(pieces) == 1 {
		return slice(pieces[0].batch.columns, int(pieces[0].from), int(pieces[0].to)), int(pieces[0].to - pieces[0].from)
	}
	sources, numbers := make([][]arrow.Array, len(pieces[0].batch.columns)), map[*heldBatch]int32{}
	runs := make([]values.Run, len(pieces))
	for i, next := range pieces {
		number, known := numbers[next.batch]
		if !known {
			number = int32(len(numbers))
			numbers[next.batch] = number
			for column, a := range next.batch.columns {
				sources[column] = append(sources[column], a)
			}
		}
		runs[i], rows = values.Run{Array: number, From: next.from, To: next.to}, rows+int(next.to-next.from)
	}
	return values.GatherRuns(sources, runs), rows
}

func slice(columns []arrow.Array, from, to int) []arrow.Array {
	if len(columns) == 0 || to-from == columns[0].Len() {
		return columns
	}
	part := make([]arrow.Array, len(columns))
	for i, column := range columns {
		part[i] = array.NewSlice(column, int64(from), int64(to))
	}
	return part
}

func (p *partition) writeWaiting() error {
	if len(p.waiting) == 0 {
		return nil
	}
	together, pieceBytes := 1, p.waitingBytes/int64(len(p.waiting))
	if columns := int64(len(p.writer.layout.stored)); pieceBytes < sliceBytes*columns {
		together += int(max(gatheredBytes, sliceBytes*columns) / pieceBytes)
	}
	for pieces := range slices.Chunk(p.waiting, together) {
		if err := p.write(gather(pieces)); err != nil {
			return err
		}
	}
	return nil
}

// finish writes the waiting rows of some partitions, and ends their files.
func (w *Writer) finish(partitions []*partition) error {
	// Syncing a small file is mostly waiting, on a disk as on a network.
	workers := max(storeio.Workers(w.store), maxOpenFiles)
	// Neighbours have their rows next to each other, so small ones are gathered at once.
	var bands [][]*partition
	bytes := int64(0)
	for i, p := range partitions {
		last := len(bands) - 1
		if bytes += p.waitingBytes; i > 0 && bytes <= gatheredBytes && len(bands[last]) < len(partitions)/(4*workers) {
			bands[last] = bands[last][:len(bands[last])+1]
		} else {
			bands, bytes = append(bands, partitions[i:i+1]), p.waitingBytes
		}
	}
	encoding := semaphore.NewWeighted(encodingBytes)
	err := parallel.Each(w.ctx, workers, len(bands), func(ctx context.Context, i int) error {
		if len(bands[i]) > 1 {
			return finishBand(bands[i])
		}
		if err := bands[i][0].encodeRest(ctx, encoding); err != nil {
			return err
		}
		return bands[i][0].finishFile()
	})
	w.forget(partitions...)
	return err
}

func finishBand(band []*partition) error {
	var pieces []piece
	for _, p := range band {
		pieces = append(pieces, p.waiting...)
	}
	var columns []arrow.Array
	if len(pieces) > 0 {
		columns, _ = gather(pieces)
	}
	from := 0
	for _, p := range band {
		rows := 0
		for _, own := range p.waiting {
			rows += int(own.to - own.from)
		}
		if err := p.write(slice(columns, from, from+rows), rows); err != nil {
			return err
		}
		if err := p.finishFile(); err != nil {
			return err
		}
		from += rows
	}
	return nil
}

// encodeRest leaves only the waiting for the store.
func (p *partition) encodeRest(ctx context.Context, encoding *semaphore.Weighted) error {
	bytes := min(p.waitingBytes, encodingBytes)
	if err := encoding.Acquire(ctx, bytes); err != nil {
		return err
	}
	defer encoding.Release(bytes)
	if err := p.writeWaiting(); err != nil {
		return err
	}
	return p.endRowGroup()
}
