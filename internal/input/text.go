package input

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/absent"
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
	// lines has that of each row, and outlasts finish.
	lines []int
}

func newBatchBuilder(columns schema.Schema, result *arrow.Schema, habits *habits, marksAbsent bool) *batchBuilder {
	var marks *absent.Builder
	if marksAbsent {
		marks = absent.NewBuilder()
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, result)
	row := newRowAppender("column", columns, builder.Field, marking{marks: marks})
	for i, column := range columns {
		row.appenders[i] = respelling(habits.named(column.Name), column.Type, row.appenders[i])
	}
	return &batchBuilder{builder: builder, row: row}
}

// respelling makes an appender take the spellings of a habit. An error shows the value as it was written.
func respelling(h *habit, t schema.Type, appendPlain appender) appender {
	as := familyOf(t)
	if as == texts && len(h.file.dialect.Nulls) == 0 {
		return appendPlain
	}
	return func(field split.Field) error {
		plain, err := h.respell(field, as)
		if err != nil {
			return err
		}
		switch err = appendPlain(plain); {
		case err != nil && plain.Text != strings.TrimSpace(field.Text):
			return fmt.Errorf("it is written %.64q: %w", field.Text, err)
		case err == nil && h.guessed && !keeps(t, plain):
			return fmt.Errorf("%.64q would be changed by %s, the type inferred from earlier rows: make the table again with --schema", field.Text, t)
		}
		return err
	}
}

// add leaves the builder unusable if it fails.
func (b *batchBuilder) add(record split.Record) error {
	if err := b.append(record.Fields); err != nil {
		return &split.Error{Line: record.Line, Err: err}
	}
	b.lines, b.rows = append(b.lines[:b.rows], record.Line), b.rows+1
	for i := range record.Fields {
		b.bytes += len(record.Fields[i].Text)
	}
	return nil
}

func (b *batchBuilder) append(fields []split.Field) error {
	defer b.row.marks.EndRow()
	return b.row.append(fields)
}

func (b *batchBuilder) full() bool { return b.rows >= batchRows || b.bytes >= batchBytes }

func (b *batchBuilder) finish() arrow.RecordBatch {
	b.rows, b.bytes = 0, 0
	return absent.With(b.builder.NewRecordBatch(), b.row.marks.Finish())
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
