package input

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/logical"
)

// The library's own limit is below the batches that other tools write.
const maxArrowBatch = 2<<30 - 1

// ipcReader is what the readers of the file and stream forms share.
type ipcReader interface {
	Schema() *arrow.Schema
	Read() (arrow.RecordBatch, error)
}

func openArrow(s *source) (*typedFile, error) {
	reader, err := newIPCReader(s)
	if err != nil {
		return nil, fmt.Errorf("not valid Arrow IPC: %w", err)
	}
	stored := arrow.NewSchema(storedFields(reader.Schema().Fields()), nil)
	columns, err := schema.FromArrow(stored)
	if err != nil {
		return nil, err
	}
	meanings := logical.Leaves{}
	meanings.AddArrow(nil, reader.Schema().Fields()...)
	pandas, _ := reader.Schema().Metadata().GetValue(logical.PandasKey)
	return &typedFile{columns: columns, meanings: meanings, pandas: logical.ParsePandas(pandas), next: func() ([]arrow.Array, int, error) {
		for {
			batch, err := reader.Read()
			if err == io.EOF { //nolint:errorlint // A wrapped EOF is a file that is cut short.
				return nil, 0, nil
			}
			if err != nil {
				return nil, 0, err
			}
			if batch.NumRows() > 0 {
				arrays, err := canonicalColumns(batch, stored, columns)
				return arrays, int(batch.NumRows()), err
			}
		}
	}}, nil
}

func newIPCReader(s *source) (ipcReader, error) {
	if s.body != nil {
		return s.body.arrowReader()
	}
	limit := ipc.WithBodySizeLimit(maxArrowBatch)
	if s.copy == nil {
		stream, err := s.stream()
		if err != nil {
			return nil, err
		}
		if !startsWith(stream, arrowFileMagic) {
			reader, err := ipc.NewReader(stream, limit)
			return &wholeStream{reader, stream}, err
		}
	}
	file, err := s.seekableFile("ARROW1")
	if err != nil {
		return nil, err
	}
	return ipc.NewFileReader(file, limit)
}

// wholeStream refuses bytes after the end of a stream, which would be rows lost.
type wholeStream struct {
	ipcReader
	rest io.ByteReader
}

func (w *wholeStream) Read() (arrow.RecordBatch, error) {
	batch, err := w.ipcReader.Read()
	if !errors.Is(err, io.EOF) {
		return batch, err
	}
	if _, err = w.rest.ReadByte(); err == nil {
		err = errors.New("more data follows the end of the Arrow stream: give each stream as a file of its own")
	}
	return nil, err
}

func canonicalColumns(batch arrow.RecordBatch, stored *arrow.Schema, columns schema.Schema) ([]arrow.Array, error) {
	batch.Retain() // the reader would release it at its next call
	arrays := make([]arrow.Array, len(columns))
	for i, column := range columns {
		a := array.MakeFromData(asStored(batch.Column(i).Data(), stored.Field(i).Type))
		err := validate(a, column.Type)
		if err != nil {
			return nil, fmt.Errorf("column %q is damaged: %w", column.Name, err)
		}
		if arrays[i], err = values.Canonical(a, column.Type); err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
	}
	return arrays, nil
}

// validate checks offsets and lengths. Arrow's check refuses the null arrays of
// its own reader, so a type that holds one is checked by reading every value.
func validate(a arrow.Array, t schema.Type) error {
	if !hasVoid(t) {
		return array.ValidateFull(a)
	}
	canonical, err := values.Canonical(a, t)
	for i := 0; err == nil && i < a.Len(); i++ {
		values.At(canonical, i) // a panic is reported as damage
	}
	return err
}

func hasVoid(t schema.Type) bool {
	return t.Kind == schema.Void || t.Elem != nil && hasVoid(*t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return hasVoid(f.Type) })
}
