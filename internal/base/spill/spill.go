// Package spill keeps batches of columns in a temporary file.
package spill

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
)

// Rows is a batch of canonical columns.
type Rows struct {
	Columns []arrow.Array
	Len     int
}

// File is written once, and can then be read any number of times.
type File struct {
	schema *arrow.Schema
	file   *os.File
	buffer *bufio.Writer
	writer *ipc.Writer
}

func createFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, "delta-spill-*")
	if err != nil {
		return nil, fmt.Errorf("spill to disk: %w", err)
	}
	// Where an open file can be unlinked, not even a kill leaves it behind.
	_ = os.Remove(file.Name())
	return file, nil
}

func removeFile(file *os.File) {
	_ = file.Close()
	_ = os.Remove(file.Name())
}

// Create starts a file in dir, or if that is empty in the system's temporary directory.
func Create(dir string, columns schema.Schema) (*File, error) {
	file, err := createFile(dir)
	if err != nil {
		return nil, err
	}
	f := &File{schema: columns.Arrow(), file: file, buffer: bufio.NewWriterSize(file, 256<<10)}
	f.writer = ipc.NewWriter(f.buffer, ipc.WithSchema(f.schema))
	return f, nil
}

// Write appends a batch.
func (f *File) Write(rows Rows) error {
	if err := f.writer.Write(array.NewRecordBatch(f.schema, rows.Columns, int64(rows.Len))); err != nil {
		return fmt.Errorf("spill to disk: %w", err)
	}
	return nil
}

// Read ends the writing, and yields the batches.
func (f *File) Read() iter.Seq2[Rows, error] {
	return parallel.Generate(func(emit func(Rows) bool) error {
		if f.writer != nil {
			if err := errors.Join(f.writer.Close(), f.buffer.Flush()); err != nil {
				return fmt.Errorf("spill to disk: %w", err)
			}
			f.writer, f.buffer = nil, nil
		}
		reader, err := ipc.NewReader(io.NewSectionReader(f.file, 0, 1<<62))
		if err != nil {
			return fmt.Errorf("read what was spilled to disk: %w", err)
		}
		for reader.Next() {
			batch := reader.RecordBatch()
			batch.Retain() // or the next read would empty it
			if !emit(Rows{batch.Columns(), int(batch.NumRows())}) {
				break
			}
		}
		return reader.Err()
	})
}

// Close deletes the file. A nil File has nothing to delete.
func (f *File) Close() {
	if f != nil {
		removeFile(f.file)
	}
}
