package query

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"io"
	"reflect"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/values"
)

// driverRows gives the batches of a scanner row by row.
type driverRows struct {
	scanner *deltalog.Scanner
	columns schema.Schema
	batch   []arrow.Array
	// next counts the rows of the batch that have been given.
	next, rows int
}

func (r *driverRows) Columns() []string { return r.columns.Names() }

func (r *driverRows) Close() error {
	r.scanner.Release()
	return nil
}

func (r *driverRows) Next(row []driver.Value) error {
	for r.next == r.rows {
		if !r.scanner.Next() {
			return cmp.Or(r.scanner.Err(), io.EOF)
		}
		batch := r.scanner.RecordBatch()
		r.batch, r.next, r.rows = batch.Columns(), 0, int(batch.NumRows())
	}
	for i, column := range r.columns {
		row[i] = driverValue(column.Type, values.At(r.batch[i], r.next))
	}
	r.next++
	return nil
}

// driverValue gives a decimal as text, which keeps every digit, and a nested value as JSON.
func driverValue(t schema.Type, value any) driver.Value {
	if value == nil {
		return nil
	}
	switch t.Kind {
	case schema.Boolean, schema.Byte, schema.Short, schema.Integer, schema.Long, schema.Float, schema.Double, schema.String:
		return value
	case schema.Binary:
		return []byte(value.(string))
	case schema.Date:
		return values.Midnight(value.(int64))
	case schema.Timestamp, schema.TimestampNTZ:
		return time.UnixMicro(value.(int64)).UTC()
	case schema.Variant, schema.Array, schema.Map, schema.Struct:
		return values.AppendJSON(nil, t, value)
	}
	return string(values.AppendText(nil, t, value))
}

func (r *driverRows) ColumnTypeScanType(index int) reflect.Type {
	switch r.columns[index].Type.Kind {
	case schema.Void:
		return reflect.TypeFor[any]()
	case schema.Boolean:
		return reflect.TypeFor[sql.NullBool]()
	case schema.Byte, schema.Short, schema.Integer, schema.Long:
		return reflect.TypeFor[sql.NullInt64]()
	case schema.Float, schema.Double:
		return reflect.TypeFor[sql.NullFloat64]()
	case schema.Date, schema.Timestamp, schema.TimestampNTZ:
		return reflect.TypeFor[sql.NullTime]()
	case schema.Binary, schema.Variant, schema.Array, schema.Map, schema.Struct:
		return reflect.TypeFor[[]byte]()
	}
	return reflect.TypeFor[sql.NullString]()
}

func (r *driverRows) ColumnTypeDatabaseTypeName(index int) string {
	return r.columns[index].Type.Kind.String()
}

func (r *driverRows) ColumnTypeNullable(index int) (nullable, ok bool) {
	return r.columns[index].Nullable, true
}

func (r *driverRows) ColumnTypePrecisionScale(index int) (precision, scale int64, ok bool) {
	t := r.columns[index].Type
	return int64(t.Precision), int64(t.Scale), t.Kind == schema.Decimal
}
