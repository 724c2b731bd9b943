package write

import (
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/absent"
)

// Input takes a caller's rows. It returns the reader to use in their place, and their columns.
func Input(rows array.RecordReader, fit Fitter) (array.RecordReader, schema.Schema, error) {
	if rows == nil {
		return nil, nil, errors.New("there is no input")
	}
	columns, err := schema.FromArrow(rows.Schema())
	if err == nil {
		err = columns.Validate()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the input's schema: %w", err)
	}
	watched, err := unused(rows)
	if err != nil {
		return nil, nil, err
	}
	return fitted(rows, watched, columns, fit)
}

// Canonical returns the columns of a batch whose schema, by schema.FromArrow, is input.
// If its rows lack fields, their marks follow as one more column.
func Canonical(batch arrow.RecordBatch, input schema.Schema) ([]arrow.Array, error) {
	if int(batch.NumCols()) != len(input) {
		return nil, fmt.Errorf("a batch has %d columns, and the input's schema has %d", batch.NumCols(), len(input))
	}
	columns := make([]arrow.Array, len(input))
	for i, field := range input {
		column := batch.Column(i)
		if name := batch.ColumnName(i); name != field.Name || column.Len() != int(batch.NumRows()) {
			return nil, fmt.Errorf("column %s of a batch does not match the input's schema or the batch's length", schema.QuoteName(name))
		}
		var err error
		if columns[i], err = values.Canonical(array.MakeFromData(borrowed(column.Data())), field.Type); err != nil {
			return nil, fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
	}
	if marks := absent.Of(batch); marks != nil {
		columns = append(columns, marks)
	}
	return columns, nil
}

// borrowed shares the memory of a caller's array but not its reference counts,
// which our slices would raise and never lower.
func borrowed(data arrow.ArrayData) *array.Data {
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, buffer := range data.Buffers() {
		if buffer != nil {
			buffers[i] = memory.NewBufferBytes(buffer.Bytes())
		}
	}
	if data.DataType().ID() == arrow.DICTIONARY && data.Len() > 0 {
		return array.NewDataWithDictionary(data.DataType(), data.Len(), buffers, data.NullN(), data.Offset(), borrowed(data.Dictionary()))
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = borrowed(child)
	}
	return array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
}

// withheldKey is in the metadata of an Arrow schema that was made from a Go struct.
const withheldKey = "delta.withheld"

// Withheld is a field of a Go struct that is not stored, as it is tagged json:"-".
type Withheld struct {
	Field string
	// Path names the column that it would be, without steps for arrays and maps.
	Path []string
}

// Withhold returns a schema that CheckWithheld knows to lack some fields.
func Withhold(s *arrow.Schema, fields []Withheld) *arrow.Schema {
	if len(fields) == 0 {
		return s
	}
	encoded, _ := json.Marshal(fields) // strings cannot fail
	return arrow.NewSchema(s.Fields(), new(arrow.NewMetadata([]string{withheldKey}, []string{string(encoded)})))
}

// CheckWithheld refuses rows that withhold a field which the table has a column
// for, as nothing says whether it is wanted there.
func CheckWithheld(s *arrow.Schema, table schema.Schema) error {
	encoded, found := s.Metadata().GetValue(withheldKey)
	if !found {
		return nil
	}
	var fields []Withheld
	if err := json.Unmarshal([]byte(encoded), &fields); err != nil {
		return fmt.Errorf("the input's metadata %s: %w", withheldKey, err)
	}
	if i := slices.IndexFunc(fields, func(f Withheld) bool { return hasPath(table, f.Path) }); i >= 0 {
		path := fields[i].Path
		return fmt.Errorf(`field %s is tagged json:"-", and the table has the column %s: add the tag delta:%q to use it, or delta:"-" to leave it out`,
			fields[i].Field, meta.PathName(path), path[len(path)-1])
	}
	return nil
}

func hasPath(fields schema.Schema, path []string) bool {
	last := len(path) - 1
	return last < 0 || meta.FieldsWithin(fields, path[:last]).Index(path[last]) >= 0
}
