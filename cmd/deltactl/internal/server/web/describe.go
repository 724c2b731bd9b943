package web

import (
	"context"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
)

const (
	maxColumns    = 1000
	maxProperties = 200
	maxFeatures   = 100
)

type description struct {
	Name          string    `json:"name"`
	Comment       string    `json:"comment"`
	Version       int64     `json:"version"`
	Columns       []column  `json:"columns"`
	NumColumns    int       `json:"numColumns"`
	PartitionedBy []string  `json:"partitionColumns"`
	ClusteredBy   []string  `json:"clusteringColumns"`
	Properties    []setting `json:"properties"`
	NumProperties int       `json:"numProperties"`
	ReaderVersion int       `json:"minReaderVersion"`
	WriterVersion int       `json:"minWriterVersion"`
	Features      []string  `json:"features"`
}

type column struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	IsNullable bool   `json:"nullable"`
	Comment    string `json:"comment,omitempty"`
}

func (a *api) describe(ctx context.Context, c *door.Call, table *deltalog.Table) (any, error) {
	s, err := latest(ctx, table)
	if err != nil {
		return nil, err
	}
	features := slices.Concat(s.Protocol.ReaderFeatures, s.Protocol.WriterFeatures)
	slices.Sort(features)
	return description{
		Name: c.Table, Comment: clip(s.Metadata.Description, maxTextBytes), Version: s.Version,
		Columns: columnsOf(firstOf(s.Schema, maxColumns)), NumColumns: len(s.Schema),
		PartitionedBy: clipNames(s.Metadata.PartitionColumns, maxColumns), ClusteredBy: clipNames(clusteredBy(s), maxColumns),
		Properties: a.censor.settings(s.Metadata.Configuration, maxProperties), NumProperties: len(s.Metadata.Configuration),
		ReaderVersion: s.Protocol.MinReaderVersion, WriterVersion: s.Protocol.MinWriterVersion,
		Features: clipNames(slices.Compact(features), maxFeatures),
	}, nil
}

func latest(ctx context.Context, table *deltalog.Table) (*state.Snapshot, error) {
	snapshot, err := table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return (*engine.Snapshot)(snapshot).State(), nil
}

func columnsOf(fields []schema.Field) []column {
	columns := make([]column, len(fields))
	for i, field := range fields {
		var comment string
		field.Lookup("comment", &comment)
		columns[i] = column{clip(field.Name, maxNameBytes), clip(field.Type.String(), maxTextBytes), field.Nullable, clip(comment, maxTextBytes)}
	}
	return columns
}

func clusteredBy(s *state.Snapshot) (names []string) {
	configuration, isClustered := s.Domain(meta.ClusteringDomain)
	if !isClustered {
		return nil
	}
	for _, path := range s.ClusteringColumns(configuration) {
		names = append(names, strings.Join(schema.Schema(path).Names(), "."))
	}
	return names
}

func clipNames(names []string, most int) []string {
	names = firstOf(names, most)
	for i, name := range names {
		names[i] = clip(name, maxNameBytes)
	}
	return names
}
