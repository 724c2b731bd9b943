// Package rows appends and scans plain Go structs, or pointers to them. Each exported
// field is a column, and the fields of an embedded struct count as the outer struct's own.
// A new table gets these types:
//
//	bool                            BOOLEAN
//	int8                            TINYINT
//	int16, uint8                    SMALLINT
//	int32, uint16                   INT
//	other integers                  BIGINT
//	float32, float64                FLOAT, DOUBLE
//	string                          STRING
//	[]byte, [N]byte                 BINARY
//	time.Time                       TIMESTAMP, without its nanoseconds, read back in UTC
//	[]E                             ARRAY
//	[N]E                            ARRAY, whose length the column enforces
//	map[K]V                         MAP, with strings or integers as keys
//	struct                          STRUCT
//	sql.Null[V], sql.NullString...  that of the value, and nullable
//	decimal.Decimal                 DECIMAL(38,18)
//	driver.Valuer                   that of its Value: STRING for a uuid.UUID
//	encoding.TextMarshaler          STRING, as for a netip.Addr
//	json.RawMessage, map[K]any      STRING, holding JSON
//
// Any other named type is stored as its underlying type. A nil pointer, slice or
// map is null. Reading goes through sql.Scanner or encoding.TextUnmarshaler.
//
// A tag such as `delta:"price,decimal(9,2)"` gives a column's name, which may be
// empty, and one option. Without a name there, the json tag gives it, or else the field.
// The tag `delta:"-"` skips a field. So does `json:"-"` without a tag of ours,
// unless the table has that column: then it is an error until a tag says which.
//
//	date          a time.Time at midnight in its own zone is a DATE
//	ntz           a time.Time's wall clock is a TIMESTAMP_NTZ
//	decimal(p,s)  a decimal type, a string such as "12.50", or a big.Rat is a DECIMAL
//	json          the whole field is JSON in a STRING
//	variant       the whole field is JSON in a VARIANT
//	marshal       a type's methods are used even where the column could hold its plain value
//	truncate      after date, a time.Time drops its time of day
//
// On a slice or map, all but json and variant apply to the values.
//
// An existing table's names and types rule. If it has a field under its Go name, a
// UUID as BINARY or a sql.NullString as a STRUCT, that is how they are written and read.
//
// A uint64 beyond BIGINT, a decimal with too many digits and a null for a field
// that cannot be nil are all errors that name the field and the row.
package rows

import (
	"context"
	"iter"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/table/meta"
)

// batchRows is how many items Append converts at a time.
const batchRows = 8192

// Schema returns the columns of a new table for T. The members of a struct within
// a slice or map are nullable, as a table cannot have NOT NULL there.
func Schema[T any]() (schema.Schema, error) {
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	return meta.WithoutNestedNotNull(p.usual.root.typ.Fields), nil
}

// RecordBatch copies items into one Arrow batch, as an ingest.Appender takes. A write
// fits it to the table, unless it is given a copy. It needs no Release.
//
// All batches of one T share one *arrow.Schema, except one with a value that only
// some existing table can take, such as a decimal with 20 digits after the point.
func RecordBatch[T any](items []T) (_ arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	_, batches, err := p.show(0, p.encodeRows(reflect.ValueOf(items)))
	if err != nil {
		return nil, err
	}
	return batches[0], nil
}

// Reader copies items into a stream of Arrow batches, as an overwrite or a merge takes.
func Reader[T any](items []T) (_ array.RecordReader, err error) {
	defer errs.Recover(&err)
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	var parts []*encoded
	for chunk := range slices.Chunk(items, batchRows) {
		parts = append(parts, p.encodeRows(reflect.ValueOf(chunk)))
	}
	shown, batches, err := p.show(0, parts...)
	if err != nil {
		return nil, err
	}
	stream, err := array.NewRecordReader(shown.schema, batches)
	if err != nil {
		return nil, err
	}
	return &reader{stream, p}, nil
}

// ReaderSeq is Reader for items that are taken as the stream is read. Release it, which
// ends the sequence. It may yield one pointer again and again, but must not reuse
// the slices, maps and pointers within an item.
func ReaderSeq[T any](items iter.Seq[T]) (array.RecordReader, error) {
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	return &reader{array.ReaderFromIter(p.usual.schema, func(yield func(arrow.RecordBatch, error) bool) {
		before := 0
		for chunk := range chunks(items, p.pointers) {
			_, batches, err := p.show(before, p.encodeRows(reflect.ValueOf(chunk)))
			if err != nil {
				yield(nil, err)
				return
			}
			if before += len(chunk); !yield(batches[0], nil) {
				return
			}
		}
	}), p}, nil
}

// chunks yields one slice again and again. It copies what pointers point to.
func chunks[T any](items iter.Seq[T], pointers bool) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		var chunk []T
		for item := range items {
			if chunk = append(chunk, item); pointers {
				if last := reflect.ValueOf(&chunk[len(chunk)-1]).Elem(); !last.IsNil() {
					copied := reflect.New(last.Type().Elem())
					copied.Elem().Set(last.Elem())
					last.Set(copied)
				}
			}
			if len(chunk) == batchRows {
				if !yield(chunk) {
					return
				}
				chunk = chunk[:0]
			}
		}
		if len(chunk) > 0 {
			yield(chunk)
		}
	}
}

// Append adds items to a table in one commit, as [deltalog.Table.Append] does.
func Append[T any](ctx context.Context, table *deltalog.Table, items []T, opts *deltalog.WriteOptions) (deltalog.Commit, error) {
	stream, err := Reader(items)
	if err != nil {
		return deltalog.Commit{}, err
	}
	return table.Append(ctx, stream, opts)
}

// AppendSeq is Append for a sequence, as ReaderSeq takes it, which need not fit in
// memory. A sequence that fails commits nothing if it cancels the context before it ends.
func AppendSeq[T any](ctx context.Context, table *deltalog.Table, items iter.Seq[T], opts *deltalog.WriteOptions) (deltalog.Commit, error) {
	stream, err := ReaderSeq(items)
	if err != nil {
		return deltalog.Commit{}, err
	}
	defer stream.Release()
	return table.Append(ctx, stream, opts)
}
