package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

func structOf(fields schema.Schema) schema.Type {
	return schema.Type{Kind: schema.Struct, Fields: fields}
}

func partitionColumns(table *meta.Table) (columns schema.Schema) {
	for _, position := range table.Partitions {
		columns = append(columns, schema.Field{Name: table.Schema[position].Name, Type: table.Schema[position].Type, Nullable: true})
	}
	return columns
}

func partitionOf(table *meta.Table, file *actions.Add) (row []any, err error) {
	row = make([]any, len(table.Partitions))
	for i := 0; i < len(row) && err == nil; i++ {
		row[i], err = table.PartitionValue(table.Schema[table.Partitions[i]], file.PartitionValues)
	}
	return row, err
}

func liveRows(file *actions.Add) any {
	if rows, known := scan.LiveRows(file); known {
		return rows
	}
	return nil
}

// statistic is one kind of them, such as minValues, for a column or a struct of columns.
type statistic struct {
	schema.Field
	// key is its name in the log.
	key     string
	members []statistic
}

// newStatistic mirrors the fields for which typeOf gives a type. It has no members if there is none.
func newStatistic(table *meta.Table, name, key string, fields schema.Schema, typeOf func(schema.Type) (schema.Type, bool)) statistic {
	s := statistic{Field: schema.Field{Name: name, Type: structOf(nil), Nullable: true}, key: key}
	for _, field := range fields {
		member, has := newStatistic(table, field.Name, table.PhysicalName(field), field.Type.Fields, typeOf), false
		if field.Type.Kind == schema.Struct {
			has = len(member.members) > 0
		} else {
			member.Type, has = typeOf(field.Type)
		}
		if has {
			s.members, s.Type.Fields = append(s.members, member), append(s.Type.Fields, member.Field)
		}
	}
	return s
}

// parse gives null for what the log lacks, or has in a form that is not of the type.
func (s statistic) parse(logged []byte) any {
	if logged == nil {
		return nil
	}
	if s.members == nil {
		if value, err := values.ParseJSON(s.Type, logged); err == nil {
			return value
		}
		return nil
	}
	object, parsed := membersOf(logged), make([]any, len(s.members))
	for i, member := range s.members {
		parsed[i] = member.parse(object[member.key])
	}
	return parsed
}

func statisticsOf(table *meta.Table) []statistic {
	stored := slices.DeleteFunc(slices.Clone(table.Schema), func(field schema.Field) bool { return table.IsPartition(field.Name) })
	bound := func(t schema.Type) (schema.Type, bool) { return t, meta.HasBounds(t) }
	count := func(schema.Type) (schema.Type, bool) { return schema.Type{Kind: schema.Long}, true }
	return slices.DeleteFunc([]statistic{
		newStatistic(table, "minValues", "minValues", stored, bound),
		newStatistic(table, "maxValues", "maxValues", stored, bound),
		newStatistic(table, "nullCount", "nullCount", stored, count),
	}, func(s statistic) bool { return s.members == nil })
}

// files lists the live data files of a version.
func files(snapshot *state.Snapshot) *source.Stream {
	table, statistics := snapshot.Table, statisticsOf(snapshot.Table)
	columns := Columns("path STRING, size BIGINT, modificationTime TIMESTAMP, numRecords BIGINT, numDeletedRecords BIGINT")
	if len(table.Partitions) > 0 {
		columns = append(columns, schema.Field{Name: "partitionValues", Type: structOf(partitionColumns(table)), Nullable: true})
	}
	for _, s := range statistics {
		columns = append(columns, s.Field)
	}
	return listing(columns, func(ctx context.Context, add func(...any) bool) error {
		for file, err := range snapshot.Files(ctx, (&prune.Filter{}).Query(nil)) {
			if err != nil {
				return err
			}
			row, err := fileRow(table, statistics, file)
			if err != nil || !add(row...) {
				return err
			}
		}
		return nil
	})
}

func fileRow(table *meta.Table, statistics []statistic, file *actions.Add) ([]any, error) {
	path, deleted := file.Path, int64(0)
	if redact.HoldsSecret(path) {
		path = redact.URL(path)
	}
	if file.DeletionVector != nil {
		deleted = file.DeletionVector.Cardinality
	}
	row := []any{path, file.Size, file.ModificationTime * 1000, liveRows(file), deleted}
	partition, err := partitionOf(table, file)
	if len(partition) > 0 {
		row = append(row, partition)
	}
	logged := membersOf([]byte(file.Stats))
	for _, s := range statistics {
		row = append(row, s.parse(logged[s.key]))
	}
	return row, err
}

type partitionTotals struct {
	values             []any
	files, bytes, rows int64
	lacksCount         bool
}

// Partitions lists those of a version, in the order of their values. A table without partition columns is one.
func Partitions(snapshot *state.Snapshot) *source.Stream {
	keys := partitionColumns(snapshot.Table)
	columns := slices.Clone(keys)
	for _, total := range Columns("numFiles BIGINT, sizeInBytes BIGINT, numRecords BIGINT") {
		for keys.Index(total.Name) >= 0 {
			total.Name = "_" + total.Name
		}
		columns = append(columns, total)
	}
	return listing(columns, func(ctx context.Context, add func(...any) bool) error {
		all, err := totalsByPartition(ctx, snapshot, structOf(keys))
		for _, p := range all {
			var rows any = p.rows
			if p.lacksCount {
				rows = nil
			}
			if !add(append(p.values, p.files, p.bytes, rows)...) {
				break
			}
		}
		return err
	})
}

func totalsByPartition(ctx context.Context, snapshot *state.Snapshot, keys schema.Type) ([]*partitionTotals, error) {
	found := map[string]*partitionTotals{}
	for file, err := range snapshot.Files(ctx, (&prune.Filter{}).Query(nil)) {
		if err != nil {
			return nil, err
		}
		partition, err := partitionOf(snapshot.Table, file)
		if err != nil {
			return nil, err
		}
		// Writers spell one value in several ways.
		key := string(values.AppendJSON(nil, keys, partition))
		if found[key] == nil {
			found[key] = &partitionTotals{values: partition}
		}
		rows, known := scan.LiveRows(file)
		p := found[key]
		p.files, p.bytes, p.rows, p.lacksCount = p.files+1, p.bytes+file.Size, p.rows+rows, p.lacksCount || !known
	}
	return slices.SortedFunc(maps.Values(found), func(a, b *partitionTotals) int { return slices.CompareFunc(a.values, b.values, values.Compare) }), nil
}
