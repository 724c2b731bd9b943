// Package meta is a table's definition, parsed: its protocol, schema,
// partitioning and properties. It also makes new and changed definitions.
package meta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
)

// The keys of a field's metadata.
const (
	PhysicalNameKey = "delta.columnMapping.physicalName"
	ColumnIDKey     = "delta.columnMapping.id"
	InvariantKey    = "delta.invariants"
	GenerationKey   = "delta.generationExpression"
	DefaultKey      = "CURRENT_DEFAULT"
	IdentityKey     = "delta.identity.start"
	TypeChangesKey  = "delta.typeChanges"
)

// Table is a definition that can be read. It never changes.
type Table struct {
	Protocol   actions.Protocol
	Metadata   actions.Metadata
	Properties property.Map
	Schema     schema.Schema
	Mapping    parquetio.Mapping
	// Partitions holds the positions in Schema of the partition columns.
	Partitions []int
}

// New parses a definition, and refuses one that we cannot read.
func New(protocol actions.Protocol, metadata actions.Metadata) (*Table, error) {
	if protocol.MinReaderVersion < 1 {
		return nil, errs.New(errs.ErrCorrupt, "its protocol has no reader version")
	}
	if err := features.CheckRead(protocol); err != nil {
		return nil, err
	}
	if provider := metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, errs.New(errs.ErrUnsupported, "the table's data files are %s, not Parquet", provider)
	}
	t := &Table{Protocol: protocol, Metadata: metadata, Properties: metadata.Configuration}
	// Old writers made a table first and gave it a schema with its first rows.
	if metadata.SchemaString != "" {
		var err error
		if t.Schema, err = schema.ParseJSON(metadata.SchemaString); errors.Is(err, errs.ErrUnsupported) {
			return nil, fmt.Errorf("the table cannot be read: %w", errors.Unwrap(err))
		} else if err != nil {
			return nil, errs.New(errs.ErrCorrupt, "its schema cannot be read: %w", err)
		}
	}
	for _, name := range metadata.PartitionColumns {
		position := t.Schema.Index(name)
		if position < 0 {
			return nil, errs.New(errs.ErrCorrupt, "the partition column %q is not in its schema", name)
		}
		t.Partitions = append(t.Partitions, position)
	}
	if err := t.readMapping(); err != nil {
		return nil, err
	}
	return t, checkTypeChanges(t.Schema)
}

func (t *Table) readMapping() error {
	mode, set := t.Properties[property.ColumnMapping]
	switch {
	case !set || strings.EqualFold(mode, "none"):
	case t.Protocol.MinReaderVersion != 2 && !t.Has(features.ColumnMapping):
	case strings.EqualFold(mode, "name"):
		t.Mapping = parquetio.ByName
	case strings.EqualFold(mode, "id"):
		t.Mapping = parquetio.ByID
	default:
		return errs.New(errs.ErrUnsupported, "the table has the column mapping mode %q", mode)
	}
	if t.Mapping != parquetio.NoMapping && AnyField(t.Schema, func(f schema.Field) bool { return f.Metadata[PhysicalNameKey] == nil }) {
		return errs.New(errs.ErrCorrupt, "it maps columns, and one of them has no physical name")
	}
	return nil
}

// Has reports whether the protocol supports a feature.
func (t *Table) Has(feature string) bool { return features.Has(t.Protocol, feature) }

// HasInCommitTimestamps reports whether commits carry their own time.
func (t *Table) HasInCommitTimestamps() bool {
	return t.Properties.Bool(property.InCommitTimestamps) && t.Has(features.InCommitTimestamp)
}

// AssignsRowIDs reports whether new files must be given row ids.
func (t *Table) AssignsRowIDs() bool {
	return t.Has(features.RowTracking) && !t.Properties.Bool(property.RowTrackingSuspended)
}

// CheckWritable refuses a definition whose rules we cannot keep.
func (t *Table) CheckWritable() error {
	if err := features.CheckWrite(t.Protocol); err != nil {
		return err
	}
	return t.Properties.CheckBinding()
}

// SameProtocol reports whether two definitions have equal protocols.
func (t *Table) SameProtocol(other *Table) bool {
	a, b := t.Protocol, other.Protocol
	return a.MinReaderVersion == b.MinReaderVersion && a.MinWriterVersion == b.MinWriterVersion &&
		slices.Equal(a.ReaderFeatures, b.ReaderFeatures) && slices.Equal(a.WriterFeatures, b.WriterFeatures)
}

// SameLayout reports whether two definitions agree in schema, partitioning and properties.
func (t *Table) SameLayout(other *Table) bool {
	return t.Metadata.SchemaString == other.Metadata.SchemaString &&
		slices.Equal(t.Partitions, other.Partitions) && maps.Equal(t.Properties, other.Properties)
}

// SameMetadata reports whether two definitions have equal metadata.
func (t *Table) SameMetadata(other *Table) bool {
	a, b := &t.Metadata, &other.Metadata
	return t == other || a.ID == b.ID && a.Name == b.Name && a.Description == b.Description && t.SameLayout(other)
}

// PhysicalName returns the name that a field has in data files, statistics and partition values.
func (t *Table) PhysicalName(field schema.Field) string {
	name := field.Name
	if t.Mapping != parquetio.NoMapping {
		field.Lookup(PhysicalNameKey, &name)
	}
	return name
}

// PhysicalPath is PhysicalName for each field of a path.
func (t *Table) PhysicalPath(path []schema.Field) []string {
	names := make([]string, len(path))
	for i, field := range path {
		names[i] = t.PhysicalName(field)
	}
	return names
}

// IsPartition reports whether a top-level column is a partition column.
func (t *Table) IsPartition(name string) bool {
	return slices.ContainsFunc(t.Partitions, func(i int) bool { return strings.EqualFold(t.Schema[i].Name, name) })
}

// PartitionValue returns the value of a partition column in a file's action.
func (t *Table) PartitionValue(field schema.Field, partitions actions.PartitionValues) (any, error) {
	return ParsePartition(field, t.PartitionText(field, partitions))
}

// PartitionText returns that value as the action spells it.
func (t *Table) PartitionText(field schema.Field, partitions actions.PartitionValues) string {
	name := t.PhysicalName(field)
	text, found := partitions[name]
	for other, value := range partitions {
		if !found && strings.EqualFold(other, name) {
			text = value
		}
	}
	return text
}

// ParsePartition reads the text of a partition value.
func ParsePartition(field schema.Field, text string) (any, error) {
	value, err := values.ParsePartition(field.Type, text)
	if err != nil {
		return nil, errs.New(errs.ErrCorrupt, "the log has a bad value for the partition column %s: %w", schema.QuoteName(field.Name), err)
	}
	return value, nil
}

// UsedFeatures returns the features that the columns and properties call for.
func (t *Table) UsedFeatures() []string { return t.Draft().usedFeatures() }
