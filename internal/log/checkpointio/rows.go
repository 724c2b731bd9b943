package checkpointio

import (
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/values"
)

// This file converts the parts of file actions to and from the values of rows.

func orZero[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func optional(value any) *int64 {
	if n, ok := value.(int64); ok {
		return &n
	}
	return nil
}

func nullable(n *int64) any {
	if n == nil {
		return nil
	}
	return *n
}

func nullIfEmpty(text string) any {
	if text == "" {
		return nil
	}
	return text
}

func toMap(value any) map[string]string {
	entries, ok := value.([]values.Entry)
	if !ok {
		return nil
	}
	texts := make(map[string]string, len(entries))
	for _, entry := range entries {
		texts[orZero[string](entry.Key)] = orZero[string](entry.Value)
	}
	return texts
}

func fromPartitions(partitions actions.PartitionValues) []values.Entry {
	entries := make([]values.Entry, 0, len(partitions))
	if len(partitions) == 0 {
		return entries
	}
	for _, key := range slices.Sorted(maps.Keys(partitions)) {
		entries = append(entries, values.Entry{Key: key, Value: nullIfEmpty(partitions[key])})
	}
	return entries
}

func fromTags(tags map[string]string) any {
	if tags == nil {
		return nil
	}
	entries := fromPartitions(tags)
	for i := range entries {
		entries[i].Value = orZero[string](entries[i].Value)
	}
	return entries
}

func toVector(value any) *actions.DeletionVector {
	fields, ok := value.([]any)
	if !ok || orZero[string](fields[0]) == "" {
		return nil
	}
	vector := &actions.DeletionVector{
		StorageType:    orZero[string](fields[0]),
		PathOrInlineDV: orZero[string](fields[1]),
		SizeInBytes:    int32(orZero[int64](fields[3])),
		Cardinality:    orZero[int64](fields[4]),
	}
	if offset, ok := fields[2].(int64); ok {
		vector.Offset = new(int32(offset))
	}
	return vector
}

func fromVector(vector *actions.DeletionVector) any {
	if vector == nil {
		return nil
	}
	var offset any
	if vector.Offset != nil {
		offset = int64(*vector.Offset)
	}
	return []any{vector.StorageType, vector.PathOrInlineDV, offset, int64(vector.SizeInBytes), vector.Cardinality}
}

func toRemove(fields []any) *actions.Remove {
	remove := &actions.Remove{
		Path:                    orZero[string](fields[0]),
		DeletionTimestamp:       optional(fields[1]),
		DataChange:              orZero[bool](fields[2]),
		ExtendedFileMetadata:    orZero[bool](fields[3]),
		Size:                    optional(fields[5]),
		DeletionVector:          toVector(fields[6]),
		BaseRowID:               optional(fields[7]),
		DefaultRowCommitVersion: optional(fields[8]),
	}
	if partitions := toMap(fields[4]); partitions != nil {
		remove.PartitionValues = new(actions.PartitionValues(partitions))
	}
	return remove
}

func fromRemove(r *actions.Remove) []any {
	var partitions any
	if r.PartitionValues != nil {
		partitions = fromPartitions(*r.PartitionValues)
	}
	return []any{
		r.Path, nullable(r.DeletionTimestamp), r.DataChange, r.ExtendedFileMetadata, partitions,
		nullable(r.Size), fromVector(r.DeletionVector), nullable(r.BaseRowID), nullable(r.DefaultRowCommitVersion),
	}
}
