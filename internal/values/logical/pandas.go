package logical

import (
	"cmp"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
)

// PandasKey is where pandas describes a data frame in a file's metadata.
const PandasKey = "pandas"

// Pandas is that description. The zero value says nothing.
type Pandas struct {
	// Index has the names of columns, and objects for ranges that are not stored.
	Index   []any          `json:"index_columns"`
	Columns []pandasColumn `json:"columns"`
	// Partitions is written by fastparquet.
	Partitions []pandasColumn `json:"partition_columns"`
}

type pandasColumn struct {
	Name   string `json:"field_name"`
	Pandas string `json:"pandas_type"`
	Numpy  string `json:"numpy_type"`
}

// ParsePandas reads what is under PandasKey, which may be nothing.
func ParsePandas(text string) (p Pandas) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if decoder.UseNumber(); errs.Decoding(func() error { return decoder.Decode(&p) }) != nil {
		return Pandas{}
	}
	return p
}

// IsRowNumber reports whether a column is an index of integers without a name, which
// filtering leaves behind. One of dates or labels is data.
func (p Pandas) IsRowNumber(column schema.Field) bool {
	isInteger := column.Type.Kind >= schema.Byte && column.Type.Kind <= schema.Long
	return isInteger && strings.HasPrefix(column.Name, "__index_level_") && slices.Contains(p.Index, any(column.Name))
}

// Range is an index whose values count evenly.
type Range struct {
	Name              string
	Start, Stop, Step int64
}

// Len returns the number of its values.
func (r Range) Len() int64 {
	return max(0, (r.Stop-r.Start+r.Step-int64(cmp.Compare(r.Step, 0)))/r.Step)
}

// NamedRange returns the index, if it has a name and the file does not store it.
func (p Pandas) NamedRange() (r Range, found bool) {
	if len(p.Index) != 1 {
		return r, false
	}
	described, _ := json.Marshal(p.Index[0]) // it has been JSON
	err := json.Unmarshal(described, &r)
	return r, err == nil && r.Name != "" && r.Step != 0
}

var pandasKinds = map[string]schema.Kind{
	"unicode": schema.String, "str": schema.String, "string": schema.String, "bool": schema.Boolean, "date": schema.Date,
	"int8": schema.Byte, "int16": schema.Short, "int32": schema.Integer, "int64": schema.Long,
	"uint8": schema.Short, "uint16": schema.Integer, "uint32": schema.Long,
	"float32": schema.Float, "float64": schema.Double, "datetime": schema.TimestampNTZ, "datetimetz": schema.Timestamp,
}

// TypeOf returns the type of one of the frame's columns, which the file may lack, or VOID.
func (p Pandas) TypeOf(name string) schema.Type {
	for _, column := range slices.Concat(p.Columns, p.Partitions) {
		if column.Name != name {
			continue
		}
		if column.Pandas == "object" {
			return schema.Type{Kind: pandasKinds[column.Numpy]}
		}
		return schema.Type{Kind: pandasKinds[column.Pandas]}
	}
	return schema.Type{}
}
