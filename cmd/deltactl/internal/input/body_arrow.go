package input

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/internal/values"
)

// readArrowBody joins the batches of a stream.
func (p *planner) readArrowBody(ctx context.Context, s *source) (arrow.RecordBatch, error) {
	file, err := openTyped(ctx, s)
	if err != nil {
		return nil, err
	}
	pieces, next := []piece(nil), file.next
	var total int
	for {
		arrays, rows, err := next()
		if err != nil {
			return nil, err
		} else if rows == 0 {
			break
		}
		pieces, total = append(pieces, piece{arrays: arrays, rows: rows}), total+rows
	}
	if total == 0 {
		empty := make([]arrow.Array, len(p.columns))
		for i, column := range p.columns {
			empty[i] = values.Repeat(column.Type, nil, 0)
		}
		return array.NewRecordBatch(p.columns.Arrow(), empty, 0), nil
	}
	whole, err := join(pieces, total)
	file.next = func() ([]arrow.Array, int, error) { return whole.arrays, total, err }
	return typedBatches(file, p.columns, p.columns.Arrow(), p.opts.marksAbsent())()
}

func (b *body) arrowReader() (ipcReader, error) {
	stream := bytes.NewReader(b.content)
	reader, err := ipc.NewReader(stream, ipc.WithAllocator(chargedAllocator{b}))
	return chargedReader{&wholeStream{reader, stream}, b}, err
}

// chargedAllocator has the memory of messages and of decompressed buffers reserved.
type chargedAllocator struct{ body *body }

func (a chargedAllocator) Allocate(size int) []byte {
	a.body.charge(int64(size), 1)
	return memory.DefaultAllocator.Allocate(size)
}

func (a chargedAllocator) Reallocate(size int, old []byte) []byte {
	a.body.charge(int64(size), 1)
	return memory.DefaultAllocator.Reallocate(size, old)
}

func (chargedAllocator) Free([]byte) {}

// chargedReader reserves what each batch will take once its dictionaries, runs and views are spelt out.
type chargedReader struct {
	ipcReader
	body *body
}

func (r chargedReader) Read() (arrow.RecordBatch, error) {
	batch, err := r.ipcReader.Read()
	if err != nil {
		return nil, err
	}
	for _, column := range batch.Columns() {
		r.body.chargeValues(column, 0, column.Len())
	}
	return batch, nil
}

func (b *body) chargeValues(a arrow.Array, from, to int) {
	b.charge(int64(to-from), 1) // which bounds the time of this walk
	switch a := a.(type) {
	case array.ExtensionArray:
		b.chargeValues(a.Storage(), from, to)
	case *array.Struct:
		for i := range a.NumField() {
			b.chargeValues(a.Field(i), from, to)
		}
	case *array.Dictionary:
		for i := from; i < to; i++ {
			if a.IsValid(i) {
				b.chargeValues(a.Dictionary(), a.GetValueIndex(i), a.GetValueIndex(i)+1)
			}
		}
	case *array.RunEndEncoded:
		for i := from; i < to; i++ {
			run := a.GetPhysicalIndex(i)
			b.chargeValues(a.Values(), run, run+1)
		}
	case array.ListLike:
		for i := from; i < to; i++ {
			start, end := a.ValueOffsets(i)
			b.charge(end-start, b.elementBytes)
			b.chargeValues(a.ListValues(), int(start), int(end))
		}
	case interface{ ValueLen(i int) int }:
		for i := from; i < to; i++ {
			b.charge(int64(a.ValueLen(i)), 1)
		}
	default:
		if fixed, ok := a.DataType().(arrow.FixedWidthDataType); ok {
			b.charge(int64(to-from), int64(fixed.Bytes()))
		}
	}
}
