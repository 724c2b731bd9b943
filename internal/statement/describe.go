package statement

import (
	"context"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

func (r *run) describe(ctx context.Context, s *parse.Describe) (*Result, error) {
	rows, err := r.description(ctx, s)
	if err != nil {
		return nil, err
	}
	query := selecting(nil, r.catalog.Bind(rows), star())
	if query.Limit = s.Limit; s.Key != "" {
		query.Body.(*parse.Select).Where = expr.Build("lower(key) = lower(?)", s.Key)
	}
	return r.dispatch(ctx, query)
}

func (r *run) description(ctx context.Context, s *parse.Describe) (*source.Stream, error) {
	switch {
	case s.Query != nil:
		q, err := r.analyze(ctx, s.Query)
		if err != nil {
			return nil, err
		}
		return describeColumns(q.Schema), nil
	case s.Subject == parse.Columns:
		rows, err := r.catalog.Table(ctx, s.Table)
		if err != nil {
			return nil, err
		}
		return describeColumns(rows.Schema()), nil
	}
	table, err := r.catalog.Open(ctx, s.Table)
	if err != nil {
		return nil, err
	}
	switch snapshot, err := table.At(ctx, s.Table.Version, s.Table.Timestamp); {
	case err != nil:
		return nil, err
	case s.Subject == parse.History:
		return table.History(), nil
	case s.Subject == parse.Properties:
		return catalog.Properties(snapshot), nil
	case s.Subject == parse.Partitions:
		return catalog.Partitions(snapshot), nil
	default:
		return describeDetail(ctx, table.Handle.URL(), snapshot)
	}
}

func describeColumns(columns schema.Schema) *source.Stream {
	rows := make([][]any, len(columns))
	for i, column := range columns {
		var comment string
		column.Lookup("comment", &comment)
		rows[i] = []any{column.Name, column.Type.String(), column.Nullable, catalog.OrNull(comment)}
	}
	return catalog.Fixed(catalog.Columns("col_name STRING, data_type STRING, nullable BOOLEAN, comment STRING"), rows...)
}

// describeDetail has Spark's names for the columns.
func describeDetail(ctx context.Context, location string, snapshot *state.Snapshot) (*source.Stream, error) {
	totals, err := snapshot.Totals(ctx)
	if err != nil {
		return nil, err
	}
	metadata, protocol := snapshot.Metadata, snapshot.Protocol
	var created any
	if metadata.CreatedTime != nil {
		created = *metadata.CreatedTime * 1000
	}
	var clustering []string
	domain, _ := snapshot.Domain(meta.ClusteringDomain)
	for _, path := range snapshot.ClusteringColumns(domain) {
		clustering = append(clustering, meta.PathName(schema.Schema(path).Names()))
	}
	features := slices.Compact(slices.Sorted(slices.Values(slices.Concat(protocol.ReaderFeatures, protocol.WriterFeatures))))
	return catalog.Fixed(catalog.Columns(`format STRING, id STRING, name STRING, description STRING, location STRING, version BIGINT, createdAt TIMESTAMP,
		partitionColumns ARRAY<STRING>, clusteringColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, properties MAP<STRING, STRING>,
		minReaderVersion INT, minWriterVersion INT, tableFeatures ARRAY<STRING>`), []any{
		"delta", metadata.ID, catalog.OrNull(metadata.Name), catalog.OrNull(metadata.Description), location, snapshot.Version, created,
		catalog.TextArray(metadata.PartitionColumns), catalog.TextArray(clustering), totals.Files, totals.Bytes, catalog.TextMap(metadata.Configuration),
		int64(protocol.MinReaderVersion), int64(protocol.MinWriterVersion), catalog.TextArray(features),
	}), nil
}
