package write

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
)

// Structs is a batch or a reader that was made from Go structs, before their table was known.
type Structs interface {
	// Layout gives the rows the names and types that a table has for them.
	// Mentioned holds the names by which SQL calls them.
	Layout(table schema.Schema, mentioned []string) Layout
}

// Layout is how some Structs go into one table.
type Layout struct {
	// Columns has what Schema cannot say, such as the lengths of arrays.
	Columns schema.Schema
	Schema  *arrow.Schema
	Arrange func(arrow.RecordBatch) (arrow.RecordBatch, error)
}

// Fitter finds the layout for the table that is being written. Given is the rows' own schema.
type Fitter func(rows Structs, given *arrow.Schema) (Layout, error)

// pliableKey is in the metadata of an Arrow schema whose Layout depends on the table.
const pliableKey = "delta.pliable"

// MarkPliable returns a schema of which IsPliable is true.
func MarkPliable(s *arrow.Schema) *arrow.Schema {
	marks := s.Metadata().ToMap()
	marks[pliableKey] = "true"
	return arrow.NewSchema(s.Fields(), new(arrow.MetadataFrom(marks)))
}

// IsPliable is false of Structs that have one Layout for all tables.
func IsPliable(s *arrow.Schema) bool { return s.Metadata().FindKey(pliableKey) >= 0 }

// checkCopy refuses a copy of pliable rows, which can no longer be fitted, where a
// conversion would store the text of a value, such as a UUID, in place of its bytes.
func checkCopy(given, stored schema.Type) error {
	for given.Elem != nil && stored.Elem != nil {
		given, stored = *given.Elem, *stored.Elem
	}
	if given.Kind == schema.String && stored.Kind == schema.Binary {
		return errs.New(errs.ErrSchemaMismatch, "a copy of a batch of Go structs has text for a BINARY column: write the batch itself")
	}
	for _, field := range given.Fields {
		if i := stored.Fields.Index(field.Name); i >= 0 {
			if err := checkCopy(field.Type, stored.Fields[i].Type); err != nil {
				return err
			}
		}
	}
	return nil
}

// copied is Structs for a copy of them.
type copied struct {
	schema  *arrow.Schema
	columns schema.Schema
}

func (c copied) Layout(table schema.Schema, _ []string) Layout {
	err := checkCopy(schema.Type{Fields: c.columns}, schema.Type{Fields: table})
	return Layout{c.columns, c.schema, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) { return batch, err }}
}

// StructsOf returns nil unless a batch, which has some columns, was made from Go structs.
func StructsOf(batch arrow.RecordBatch, columns schema.Schema) Structs {
	if structs, is := batch.(Structs); is {
		return structs
	}
	if IsPliable(batch.Schema()) {
		return copied{batch.Schema(), columns}
	}
	return nil
}

// structReader gives each batch of a reader its Layout.
type structReader struct {
	array.RecordReader
	layout Layout
	// peeked says that the inner reader is already at the next batch.
	peeked bool
	batch  arrow.RecordBatch
	// before counts the rows of the batches before this one.
	before int
	err    error
}

// fitted returns the reader to use, and its columns. Given is the caller's own reader, which rows wraps.
func fitted(given, rows array.RecordReader, columns schema.Schema, fit Fitter) (_ array.RecordReader, _ schema.Schema, err error) {
	r := &structReader{RecordReader: rows}
	structs, is := given.(Structs)
	if !is && !IsPliable(rows.Schema()) {
		return rows, columns, nil
	}
	if !is {
		// The caller has put batches of structs into a reader of their own.
		if r.peeked = rows.Next(); r.peeked {
			structs = StructsOf(rows.RecordBatch(), columns)
		}
		if structs == nil {
			structs = copied{rows.Schema(), columns}
		}
	}
	if r.layout, err = fit(structs, rows.Schema()); err != nil {
		return nil, nil, err
	}
	return r, r.layout.Columns, nil
}

func (r *structReader) Next() bool {
	if r.batch != nil {
		r.before, r.batch = r.before+int(r.batch.NumRows()), nil
	}
	if r.err != nil || !r.peeked && (r.RecordReader.Err() != nil || !r.RecordReader.Next()) {
		return false
	}
	r.peeked = false
	batch, err := r.layout.Arrange(r.RecordReader.RecordBatch())
	if r.err = NameRow(err, r.before); err == nil {
		r.batch = batch
	}
	return err == nil
}

func (r *structReader) Schema() *arrow.Schema          { return r.layout.Schema }
func (r *structReader) RecordBatch() arrow.RecordBatch { return r.batch }
func (r *structReader) Record() arrow.RecordBatch      { return r.batch }
func (r *structReader) Err() error                     { return cmp.Or(r.err, r.RecordReader.Err()) }

// Blame names the row of Go structs that an error about the current batch is due to.
func Blame(rows array.RecordReader, err error) error {
	if structs, is := rows.(*structReader); is {
		return NameRow(err, structs.before)
	}
	return err
}

// BlameRecord is Blame for an error about any row of the input.
func BlameRecord(rows array.RecordReader, err error) error {
	_, areStructs := rows.(*structReader)
	if at, isPlaced := errors.AsType[*errs.RecordError](err); isPlaced && areStructs {
		return NameRow(errs.AtRow(int(at.Record), err), 0)
	}
	return err
}

// NameRow is for an error that may be about one row of a batch, which comes after some others.
func NameRow(err error, before int) error {
	at, isOfOne := errors.AsType[*errs.RowError](err)
	if !isOfOne {
		return err
	}
	return fmt.Errorf("row %d (index %d): %w", before+at.Row+1, before+at.Row, err)
}
