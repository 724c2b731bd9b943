package write

import (
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/stats"
)

// Measurer gives a file that exists the statistics that a Writer would. It is safe for concurrent use.
type Measurer struct {
	// Columns are those that it needs the rows of.
	Columns schema.Schema
	layout  *layout
}

// NewMeasurer takes the clustering columns, which get statistics whatever the table's settings say.
func NewMeasurer(table *meta.Table, clustering [][]schema.Field) *Measurer {
	l := newLayout(table, Options{Clustering: clustering})
	return &Measurer{Columns: meta.Project(table.Schema, l.statsNames), layout: l}
}

// Lacks reports whether a file's statistics leave out something that the table asks for.
func (m *Measurer) Lacks(file *actions.Add) bool {
	recorded := stats.File{Columns: append([]stats.Column{}, m.layout.statsColumns...)}
	recorded.Decode(file.Stats)
	for _, column := range recorded.Columns {
		lacksBounds := meta.HasBounds(column.Type) && column.Min == nil && column.Max == nil && column.NullCount != recorded.NumRecords
		if lacksBounds || column.NullCount == stats.Unknown && column.Type.Kind.IsScalar() {
			return true
		}
	}
	return recorded.NumRecords == stats.Unknown
}

// Measure takes all rows of a file, as batches of Columns with their lengths.
func (m *Measurer) Measure(batches iter.Seq2[[]arrow.Array, int]) (string, error) {
	if len(m.Columns) == 0 {
		var file stats.File
		for _, rows := range batches {
			file.NumRecords += int64(rows)
		}
		return file.Encode(0), nil
	}
	// The Parquet writer is the one place that knows each type's order, and what to make of NaN.
	writer, err := parquetio.NewWriter(io.Discard, m.Columns, parquetio.WriterOptions{Codec: "uncompressed", RowGroupBytes: partitionBytes})
	if err != nil {
		return "", err
	}
	defer writer.Abandon()
	for columns, rows := range batches {
		if err := writer.Write(columns, rows); err != nil {
			return "", err
		}
	}
	if err := writer.Close(); err != nil {
		return "", err
	}
	return m.layout.statistics(writer), nil
}
