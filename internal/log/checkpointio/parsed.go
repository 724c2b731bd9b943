package checkpointio

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/values"
)

// Format is what a table's properties say about its checkpoints.
type Format struct {
	// Codec is a value of delta.parquet.compression.codec. Empty is snappy.
	Codec string
	// Parsed also stores statistics and partition values in typed columns.
	Parsed *Parsed
}

// Parsed lists, by physical name, the columns to store in their own types.
type Parsed struct {
	Stats, Partitions schema.Schema
	// Only leaves the statistics' JSON out.
	Only bool
}

// addField returns the add column of the format.
func (f Format) addField() schema.Field {
	field := addColumn
	if f.Parsed == nil {
		return field
	}
	fields := slices.Clone(field.Type.Fields)
	if f.Parsed.Only {
		fields = slices.Delete(fields, statsField, statsField+1)
	}
	fields = appendStruct(fields, "partitionValues_parsed", f.Parsed.Partitions)

	bounds := mapLeaves(f.Parsed.Stats, func(t schema.Type) (schema.Type, bool) {
		return t, t.Kind >= schema.Byte && t.Kind <= schema.TimestampNTZ && t.Kind != schema.Binary
	})
	counts := mapLeaves(f.Parsed.Stats, func(schema.Type) (schema.Type, bool) { return schema.Type{Kind: schema.Long}, true })
	stats := mustParse("numRecords BIGINT, tightBounds BOOLEAN")
	stats = appendStruct(appendStruct(appendStruct(stats, "minValues", bounds), "maxValues", bounds), "nullCount", counts)
	field.Type.Fields = appendStruct(fields, "stats_parsed", stats)
	return field
}

// appendStruct leaves an empty struct out, as Parquet has none.
func appendStruct(fields schema.Schema, name string, members schema.Schema) schema.Schema {
	if len(members) == 0 {
		return fields
	}
	return append(fields, schema.Field{Name: name, Type: structOf(members), Nullable: true})
}

func mapLeaves(columns schema.Schema, change func(schema.Type) (_ schema.Type, keep bool)) (mapped schema.Schema) {
	for _, column := range columns {
		if column.Type.Kind == schema.Struct {
			mapped = appendStruct(mapped, column.Name, mapLeaves(column.Type.Fields, change))
		} else if t, keep := change(column.Type); keep {
			mapped = append(mapped, schema.Field{Name: column.Name, Type: t, Nullable: true})
		}
	}
	return mapped
}

// column returns the batch as an add column of the given type.
func (b *Batch) column(t schema.Type) (arrow.Array, error) {
	children := make([]arrow.ArrayData, len(t.Fields))
	for i, field := range t.Fields {
		if position := addColumn.Type.Fields.Index(field.Name); position >= 0 {
			column := b.columns[position]
			if column == nil {
				column = values.Repeat(field.Type, nil, b.rows)
			}
			children[i] = column.Data()
			continue
		}
		cells := make([]any, b.rows)
		for row := range cells {
			switch field.Name {
			case "stats_parsed":
				if err := errs.Decoding(func() error {
					cells[row] = parseStats(field.Type, []byte(b.Stats(row)))
					return nil
				}); err != nil {
					return nil, errs.New(errs.ErrCorrupt, "the statistics of %s: %w", redact.URL(b.Path(row)), err)
				}
			case "partitionValues_parsed":
				var err error
				if cells[row], err = b.parsePartitions(field.Type.Fields, row); err != nil {
					return nil, err
				}
			}
		}
		children[i] = values.Array(field.Type, cells...).Data()
	}
	return array.MakeFromData(array.NewData(t.Arrow(), b.rows, []*memory.Buffer{nil}, children, 0, 0)), nil
}

func (b *Batch) parsePartitions(columns schema.Schema, row int) (parsed []any, err error) {
	parsed = make([]any, len(columns))
	for i, column := range columns {
		if parsed[i], err = values.ParsePartition(column.Type, b.Partition(row, column.Name)); err != nil {
			return nil, named(b.Path(row), err)
		}
	}
	return parsed, nil
}

// parseStats gives null, which means unknown, for whatever does not fit its type.
func parseStats(t schema.Type, text []byte) any {
	if len(text) == 0 {
		return nil
	}
	if t.Kind != schema.Struct {
		if value, err := values.ParseJSON(t, text); err == nil {
			return value
		}
		return nil
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(text, &members) != nil {
		return nil
	}
	parsed := make([]any, len(t.Fields))
	for i, field := range t.Fields {
		parsed[i] = parseStats(field.Type, members[field.Name])
	}
	return parsed
}
