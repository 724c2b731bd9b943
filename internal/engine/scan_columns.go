package engine

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

const filePath, addedVersion = "file_path", "added_version"

// metadataColumn describes each row's file. As in Spark, its name gives way to the table's own.
func (s *Snapshot) metadataColumn() schema.Field {
	name := "_metadata"
	for s.state.Schema.Index(name) >= 0 {
		name = "_" + name
	}
	return schema.Field{Name: name, Type: schema.Type{Kind: schema.Struct, Fields: schema.Schema{
		{Name: filePath, Type: schema.Type{Kind: schema.String}},
		{Name: addedVersion, Type: schema.Type{Kind: schema.Long}, Nullable: true},
	}}}
}

// Selectable returns the columns that a scan can be asked for.
func (s *Snapshot) Selectable() schema.Schema {
	return append(slices.Clip(s.state.Schema), s.metadataColumn())
}

// NewestColumns returns those of the table's latest version.
func (s *Snapshot) NewestColumns(ctx context.Context) (schema.Schema, error) {
	latest, err := s.state.Log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	return latest.Schema, nil
}

func (s *Snapshot) project(names, excluded []string) (schema.Schema, error) {
	columns := s.state.Schema
	var paths [][]string
	for _, name := range names {
		if name == "*" && columns.Index(name) < 0 {
			for _, column := range columns {
				paths = append(paths, []string{column.Name})
			}
			continue
		}
		path, err := s.resolve(name)
		if err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	if len(names) > 0 {
		columns = meta.Project(s.Selectable(), paths)
	}
	for _, name := range excluded {
		path, err := s.resolve(name)
		if err != nil {
			return nil, fmt.Errorf("cannot exclude %s: %w", name, err)
		}
		if columns = without(columns, path); len(columns) == 0 {
			return nil, errors.New("every column is excluded")
		}
	}
	return columns, nil
}

func (s *Snapshot) resolve(name string) ([]string, error) {
	columns := s.state.Schema
	// Errors list the candidates, among which this one would only confuse.
	if strings.Contains(strings.ToLower(name), "_metadata") {
		columns = s.Selectable()
	}
	path, err := meta.ResolveText(columns, name)
	return schema.Schema(path).Names(), err
}

// without drops the field at a path, and any struct that this empties.
func without(fields schema.Schema, path []string) schema.Schema {
	i := fields.Index(path[0])
	if i < 0 {
		return fields
	}
	fields = slices.Clone(fields)
	if len(path) > 1 {
		if fields[i].Type.Fields = without(fields[i].Type.Fields, path[1:]); len(fields[i].Type.Fields) > 0 {
			return fields
		}
	}
	return slices.Delete(fields, i, i+1)
}

// withMetadata puts the metadata column, or the part of it that t has, at a position in each batch.
func (s *Snapshot) withMetadata(ctx context.Context, position int, t schema.Type, batches iter.Seq2[scan.Batch, error]) iter.Seq2[scan.Batch, error] {
	return parallel.Generate(func(emit func(scan.Batch) bool) (err error) {
		var arrivals *state.Arrivals
		if t.Fields.Index(addedVersion) >= 0 {
			if arrivals, err = s.state.Arrivals(ctx); err != nil {
				return fmt.Errorf("find the versions that added the files: %w", err)
			}
		}
		for batch, err := range batches {
			if err != nil {
				return err
			}
			batch.Columns = slices.Insert(batch.Columns, position, describeFile(t, batch.File.Add, arrivals, batch.Rows))
			if !emit(batch) {
				break
			}
		}
		return nil
	})
}

func describeFile(t schema.Type, file *actions.Add, arrivals *state.Arrivals, rows int) arrow.Array {
	members := make([]arrow.ArrayData, len(t.Fields))
	for i, member := range t.Fields {
		var value any
		if member.Name == filePath {
			value = redact.URL(file.Path)
		} else if version, known := arrivals.Of(file); known {
			value = version
		}
		members[i] = values.Repeat(member.Type, value, rows).Data()
	}
	return array.MakeFromData(array.NewData(t.Arrow(), rows, []*memory.Buffer{nil}, members, 0, 0))
}
