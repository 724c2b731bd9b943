package input

import (
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/input/split"
)

// A batch ends at whichever of these it reaches first.
const (
	batchRows  = 16 << 10
	batchBytes = 16 << 20
)

// batchBuilder types records and collects them.
type batchBuilder struct {
	builder *array.RecordBuilder
	row     *rowAppender
	rows    int
	bytes   int
}

func newBatchBuilder(columns schema.Schema, result *arrow.Schema) *batchBuilder {
	builder := array.NewRecordBuilder(memory.DefaultAllocator, result)
	return &batchBuilder{builder: builder, row: newRowAppender("column", columns, builder.Field)}
}

// add leaves the builder unusable if it fails.
func (b *batchBuilder) add(record split.Record) error {
	if err := b.row.append(record.Fields); err != nil {
		return &split.Error{Line: record.Line, Err: err}
	}
	b.rows++
	for i := range record.Fields {
		b.bytes += len(record.Fields[i].Text)
	}
	return nil
}

func (b *batchBuilder) full() bool { return b.rows >= batchRows || b.bytes >= batchBytes }

func (b *batchBuilder) finish() arrow.RecordBatch {
	b.rows, b.bytes = 0, 0
	return b.builder.NewRecordBatch()
}

func textBatches(records split.Splitter, b *batchBuilder) nextBatch {
	return func() (arrow.RecordBatch, error) {
		for !b.full() {
			record, err := records.Next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err == nil {
				err = b.add(record)
			}
			if err != nil {
				return nil, err
			}
		}
		if b.rows == 0 {
			return nil, nil
		}
		return b.finish(), nil
	}
}
