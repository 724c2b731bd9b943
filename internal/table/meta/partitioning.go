package meta

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// CutPartition is CutName at a comma, for a list that may hold transforms such as bucket(16, id).
func CutPartition(list string) (item, rest string, found bool) {
	end := transformEnd(list)
	if end == 0 {
		return CutName(list, ',')
	}
	tail, rest, found := strings.Cut(list[end:], ",")
	return strings.TrimSpace(list[:end] + tail), rest, found
}

// IsTransform reports whether a column was added only to partition by.
func IsTransform(field schema.Field) bool {
	return field.Metadata[TransformKey] != nil && field.Metadata[GenerationKey] != nil
}

// WithoutTransforms returns the columns that a writer has to think of.
func WithoutTransforms(columns schema.Schema) schema.Schema {
	return slices.DeleteFunc(slices.Clone(columns), IsTransform)
}

// Partition sets the partitioning. An item is a column's name, or else a transform,
// whose column is added unless the draft has it.
func (d *Draft) Partition(items []string) error {
	if len(items) > 0 && d.base != nil && d.base.Has(features.Clustering) {
		return errors.New("a clustered table cannot be partitioned")
	}
	d.PartitionBy = nil
	for _, item := range items {
		name, err := d.partitionColumn(item)
		if err != nil {
			return fmt.Errorf("cannot partition by %s: %w", item, err)
		}
		d.PartitionBy = append(d.PartitionBy, name)
	}
	return nil
}

func (d *Draft) partitionColumn(item string) (name string, _ error) {
	switch isColumn := d.Schema.Index(item) >= 0; {
	case !isColumn && transformEnd(item) == 0 && strings.HasSuffix(item, ")"):
		return "", errors.New("it is no column, and the transforms are year, month, day, hour, bucket and truncate")
	case isColumn || transformEnd(item) == 0:
		return item, nil
	}
	t, err := parseTransform(item)
	if err != nil {
		return "", err
	}
	column, err := t.column(d.Schema)
	if err != nil {
		return "", err
	}
	d.Schema, d.Features = slices.Clone(d.Schema), append(d.Features, features.GeneratedColumns)
	isSame := func(f schema.Field) bool {
		return f.Type.Equal(column.Type) && bytes.Equal(f.Metadata[GenerationKey], column.Metadata[GenerationKey])
	}
	if same := slices.IndexFunc(d.Schema, isSame); same >= 0 {
		return d.Schema[same].Name, nil
	}
	position := d.Schema.Index(column.Name)
	if position < 0 {
		d.Schema = append(d.Schema, column)
		return column.Name, nil
	}
	// Rows from a table that is partitioned alike bring the column along. Writes then check its values.
	existing := d.Schema[position]
	if d.KeepsRows || !existing.Type.Equal(column.Type) || IsComputed(existing) || HasDefault(existing) {
		return "", fmt.Errorf("its generated column would be named %s, and there is another of that name", schema.QuoteName(column.Name))
	}
	d.Schema[position] = existing.With(GenerationKey, column.Metadata[GenerationKey]).With(TransformKey, column.Metadata[TransformKey])
	return column.Name, nil
}

// Partitioning returns the items from which Partition makes the table's partitioning.
func (t *Table) Partitioning() (items []string) {
	for _, position := range t.Partitions {
		item := t.Schema[position].Name
		if IsTransform(t.Schema[position]) {
			t.Schema[position].Lookup(TransformKey, &item)
		}
		items = append(items, item)
	}
	return items
}

// IsPartitionedBy reports whether some items of Partition describe the table.
func (t *Table) IsPartitionedBy(items []string) bool {
	d := &Draft{Schema: t.Schema, KeepsRows: true}
	return d.Partition(items) == nil && slices.EqualFunc(d.PartitionBy, t.Metadata.PartitionColumns, strings.EqualFold)
}

// Repartitioned starts a definition that has the table's rows under another partitioning.
// The columns of transforms that it no longer has are dropped.
func (t *Table) Repartitioned(items []string) (*Draft, error) {
	d := t.Draft()
	d.KeepsRows = true
	if err := d.Partition(items); err != nil {
		return nil, err
	}
	for _, field := range slices.Clone(d.Schema) {
		partitions := containsFold(d.PartitionBy, field.Name)
		if partitions && !t.IsPartition(field.Name) || !partitions && IsTransform(field) {
			d.relist(dataColumnLists, []string{field.Name}, "")
		}
		if partitions || !IsTransform(field) {
			continue
		}
		if rule := d.RuleUsing([]string{field.Name}); rule != "" {
			return nil, fmt.Errorf("the column %s goes with the old partitioning, and %s uses it", schema.QuoteName(field.Name), rule)
		}
		d.Schema = slices.DeleteFunc(d.Schema, func(f schema.Field) bool { return f.Name == field.Name })
	}
	if !slices.EqualFunc(d.PartitionBy, t.Metadata.PartitionColumns, strings.EqualFold) {
		t.RememberPartitions(d.Properties)
	}
	return d, nil
}

// PartitionKeys returns the names under which a file's action has its partition values, sorted.
func (t *Table) PartitionKeys() (names []string) {
	for _, position := range t.Partitions {
		names = append(names, t.PhysicalName(t.Schema[position]))
	}
	slices.Sort(names)
	return names
}

// SamePartitionKeys reports whether the partition values of one definition's files fit the other.
func (t *Table) SamePartitionKeys(other *Table) bool {
	return slices.Equal(t.PartitionKeys(), other.PartitionKeys())
}

// FormerPartitions returns the physical names of the columns by which folders of older files may be named.
func (t *Table) FormerPartitions() (names []string) {
	for _, name := range SplitNames(t.Properties[property.FormerPartitions]) {
		names = append(names, UnquoteName(name))
	}
	return names
}

// RememberPartitions makes the table's present and former partition columns the former ones of its successor.
func (t *Table) RememberPartitions(successor property.Map) {
	names := append(t.FormerPartitions(), t.PartitionKeys()...)
	for i, name := range names {
		names[i] = schema.QuoteName(name)
	}
	slices.Sort(names)
	successor[property.FormerPartitions] = strings.Join(slices.Compact(names), ",")
}

// OnlyRepartitions reports whether a table differs from an earlier one in its partitioning,
// and in nothing else that rows depend on.
func (t *Table) OnlyRepartitions(earlier *Table) bool {
	columns := func(t *Table) string {
		text, _ := WithoutTransforms(t.Schema).MarshalJSON()
		return string(text)
	}
	properties := func(t *Table) property.Map {
		kept := maps.Clone(t.Respelt().Properties)
		for _, key := range append([]string{property.FormerPartitions, property.MaxColumnID}, columnLists...) {
			delete(kept, key)
		}
		return kept
	}
	return !slices.Equal(t.Metadata.PartitionColumns, earlier.Metadata.PartitionColumns) &&
		t.Mapping == earlier.Mapping && columns(t) == columns(earlier) && maps.Equal(properties(t), properties(earlier))
}

// MaterializesPartitions reports whether the protocol wants partition columns in the data files too.
func (t *Table) MaterializesPartitions() bool {
	return t.IcebergCompat() > 0 || t.Has(features.MaterializePartitions)
}
