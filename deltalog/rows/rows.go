// Package rows appends and scans plain Go structs. Each exported field is a
// column, and the fields of an embedded struct count as the outer struct's own.
//
//	bool                    BOOLEAN
//	int8                    TINYINT
//	int16, uint8            SMALLINT
//	int32, uint16           INT
//	other integers          BIGINT
//	float32, float64        FLOAT, DOUBLE
//	string                  STRING
//	[]byte, [N]byte         BINARY
//	time.Time               TIMESTAMP, read back in UTC
//	[]E                     ARRAY
//	map[K]V                 MAP, with strings or integers as keys
//	struct                  STRUCT
//
// A named type is stored as its underlying type. A nil pointer, slice or map is
// null, and every other field is NOT NULL.
//
// A tag such as `delta:"price,decimal(9,2)"` gives a column's name, which may be
// empty, and one option. On a slice or map, the option applies to the values.
// The tag `delta:"-"` skips a field. So does `json:"-"` without a tag of ours,
// unless the table has that column: then it is an error until a tag says which.
//
//	date          a time.Time at midnight in its own zone is a DATE
//	ntz           a time.Time's wall clock is a TIMESTAMP_NTZ
//	decimal(p,s)  a string such as "12.50", or a big.Rat, is a DECIMAL
//	truncate      a time.Time drops what is finer than its column; it may follow date or ntz
//
// No value is changed silently. A uint64 beyond BIGINT, a time with nanoseconds,
// a decimal with too many digits and a null for a field that cannot be nil are
// all errors that name the field.
package rows

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
)

// batchRows is how many items Append converts at a time.
const batchRows = 8192

// Schema returns the columns of the struct type T. The members of a struct within
// a slice or map are nullable, as a table cannot have NOT NULL there.
func Schema[T any]() (schema.Schema, error) {
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	return meta.WithoutNestedNotNull(p.root.column.Fields), nil
}

// RecordBatch copies items into one Arrow batch, as an ingest.Appender takes.
// All batches of one T share one *arrow.Schema. They need no Release.
func RecordBatch[T any](items []T) (_ arrow.RecordBatch, err error) {
	defer errs.Recover(&err)
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	all, values := reflect.ValueOf(items), make([]reflect.Value, len(items))
	for i := range values {
		values[i] = all.Index(i)
	}
	members, err := p.root.encodeMembers(values)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(members))
	for i, data := range members {
		columns[i] = array.MakeFromData(data)
	}
	return array.NewRecordBatch(p.arrow, columns, int64(len(items))), nil
}

// Reader copies items into a stream of Arrow batches, as an overwrite or a merge takes.
func Reader[T any](items []T) (array.RecordReader, error) {
	p, err := planOf[T]()
	if err != nil {
		return nil, err
	}
	var batches []arrow.RecordBatch
	for chunk := range slices.Chunk(items, batchRows) {
		batch, err := RecordBatch(chunk)
		if err != nil {
			return nil, err
		}
		batches = append(batches, batch)
	}
	return array.NewRecordReader(p.arrow, batches)
}

// Append adds items to a table in one commit, as [deltalog.Table.Append] does.
func Append[T any](ctx context.Context, table *deltalog.Table, items []T, opts *deltalog.WriteOptions) (deltalog.Commit, error) {
	reader, err := Reader(items)
	if err != nil {
		return deltalog.Commit{}, err
	}
	return table.Append(ctx, reader, opts)
}

// Scan yields the matching rows, reading only T's columns: opts.Columns must be
// empty. Each must be in the table, in any letter case. A number may be read into a
// field of another width if it fits. Each item is the caller's own. An error ends
// the sequence.
func Scan[T any](ctx context.Context, snapshot *deltalog.Snapshot, opts *deltalog.ScanOptions) iter.Seq2[T, error] {
	return parallel.Generate(func(yield func(T) bool) error { return scan(ctx, snapshot, opts, yield) })
}

// Decode is Scan for rows that are already being read, such as those of a change
// feed. It ignores columns that T lacks, and releases the scanner when it ends.
func Decode[T any](scanner *deltalog.Scanner) iter.Seq2[T, error] {
	return parallel.Generate(func(yield func(T) bool) error { return decodeAll(scanner, yield) })
}

func scan[T any](ctx context.Context, snapshot *deltalog.Snapshot, opts *deltalog.ScanOptions, yield func(T) bool) error {
	p, err := planOf[T]()
	if err != nil {
		return err
	}
	var options deltalog.ScanOptions
	if opts != nil {
		options = *opts
	}
	if len(options.Columns) > 0 {
		return fmt.Errorf("the fields of %s choose the columns: leave ScanOptions.Columns empty", p.root.goType)
	}
	columns := snapshot.Schema()
	if err := write.CheckWithheld(p.arrow, columns); err != nil {
		return err
	}
	options.Columns = p.root.paths("")
	for _, path := range options.Columns {
		if _, err := meta.ResolveText(columns, path); err != nil {
			return errs.Mark(errs.ErrSchemaMismatch, err)
		}
	}
	scanner, err := snapshot.Scan(ctx, &options)
	if err != nil {
		return err
	}
	return decodeAll(scanner, yield)
}

func decodeAll[T any](scanner *deltalog.Scanner, yield func(T) bool) error {
	defer scanner.Release()
	p, err := planOf[T]()
	if err != nil {
		return err
	}
	if err := write.CheckWithheld(p.arrow, scanner.Columns()); err != nil {
		return err
	}
	// A type that does not match is an error even if no row does.
	if _, err := decodeBatch[T](p, array.NewRecordBuilder(memory.DefaultAllocator, scanner.Schema()).NewRecordBatch()); err != nil {
		return err
	}
	(*engine.Scanner)(scanner).ReuseMemory()
	for scanner.Next() {
		items, err := decodeBatch[T](p, scanner.RecordBatch())
		for _, item := range items {
			if !yield(item) {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return scanner.Err()
}

// decodeBatch returns the rows before the first that fails.
func decodeBatch[T any](p *plan, batch arrow.RecordBatch) (_ []T, err error) {
	defer errs.Recover(&err)
	read, err := p.root.decoder(array.RecordToStructArray(batch))
	if err != nil {
		return nil, err
	}
	items := make([]T, batch.NumRows())
	all := reflect.ValueOf(items)
	for i := range items {
		if err := read(i, all.Index(i)); err != nil {
			return items[:i], err
		}
	}
	return items, nil
}
