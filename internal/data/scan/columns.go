package scan

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// columnReader reads some columns of a row group: from the file, or from its partition values.
type columnReader struct {
	*parquetio.Reader
	// constants has an entry for each column, which is nil if it is stored.
	constants []*values.Constant
}

func (f *openFile) newReader(group int, columns schema.Schema) (r *columnReader, err error) {
	r = &columnReader{constants: make([]*values.Constant, len(columns))}
	stored := make(schema.Schema, 0, len(columns))
	for i, field := range columns {
		if value, isPartition := f.partitions[field.Name]; isPartition {
			r.constants[i] = &values.Constant{Type: field.Type, Value: value}
		} else {
			stored = append(stored, field)
		}
	}
	r.Reader, err = f.parquet.Reader(group, stored)
	return r, err
}

// appendColumns adds all of the reader's columns, given the stored ones.
func (r *columnReader) appendColumns(columns, stored []arrow.Array, rows int) []arrow.Array {
	for _, constant := range r.constants {
		if constant != nil {
			columns = append(columns, array.MakeFromData(constant.Data(rows)))
		} else {
			columns, stored = append(columns, stored[0]), stored[1:]
		}
	}
	return columns
}
