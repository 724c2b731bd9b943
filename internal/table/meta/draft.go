package meta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// Draft is a definition being made or changed. Finish checks and completes it.
type Draft struct {
	Name, Description string
	Schema            schema.Schema
	PartitionBy       []string
	Properties        property.Map
	// Features are asked for whether or not the definition uses them.
	Features []string
	// MayRaise lets Finish raise the protocol for what the definition uses.
	MayRaise bool
	// KeepsRows says that there are rows, which a column cannot come to be generated under.
	KeepsRows bool

	// versionsAsked says that a user set delta.minReaderVersion or delta.minWriterVersion.
	versionsAsked bool
	// base is nil for a new table.
	base *Table
}

// NewDraft starts the definition of a new table.
func NewDraft() *Draft { return &Draft{Properties: property.Map{}, MayRaise: true} }

// Draft starts a change to the definition.
func (t *Table) Draft() *Draft {
	d := &Draft{
		Name: t.Metadata.Name, Description: t.Metadata.Description, Schema: t.Schema.Clone(),
		PartitionBy: slices.Clone(t.Metadata.PartitionColumns), Properties: property.Map{}, base: t,
	}
	maps.Copy(d.Properties, t.Properties)
	return d
}

// SetProperties takes properties as a user spells them. It refuses the keys that the engine maintains.
func (d *Draft) SetProperties(given map[string]string) error {
	for _, spelt := range slices.Sorted(maps.Keys(given)) {
		key, err := property.SpellSettable(spelt)
		if err != nil {
			return err
		}
		name, isFeature := strings.CutPrefix(key, property.FeaturePrefix)
		if !isFeature {
			if err := (property.Map{key: given[spelt]}).Check(); err != nil {
				return err
			}
			d.Properties[key] = given[spelt]
			continue
		}
		if _, known := features.Find(name); !known {
			return features.CheckWrite(actions.Protocol{WriterFeatures: []string{name}})
		}
		if value := strings.ToLower(given[spelt]); value != "supported" && value != "enabled" {
			return fmt.Errorf("table property %s is %q: it must be \"supported\"", key, given[spelt])
		}
		d.Features = append(d.Features, name)
	}
	return nil
}

// Finish returns the definition, with the lowest protocol that it needs. If
// nothing differs from the base, that is the base itself.
func (d *Draft) Finish(surroundings *env.Env) (*Table, error) {
	if err := d.checkColumns(); err != nil {
		return nil, err
	}
	if d.Properties.Bool(property.RowTracking) && d.Properties.Bool(property.RowTrackingSuspended) {
		return nil, fmt.Errorf("%s and %s cannot both be true", property.RowTracking, property.RowTrackingSuspended)
	}
	d.mapForIceberg()
	protocol, err := d.protocol()
	if err != nil {
		return nil, err
	}
	if err := d.assignPhysicalNames(protocol, surroundings); err != nil {
		return nil, err
	}
	d.nameRowTrackingColumns(surroundings)

	var metadata actions.Metadata
	if d.base != nil {
		metadata = d.base.Metadata
	} else {
		metadata.ID, metadata.CreatedTime = surroundings.UUID().String(), new(surroundings.Now().UnixMilli())
		metadata.Format.Provider = "parquet"
	}
	metadata.Name, metadata.Description = d.Name, d.Description
	metadata.PartitionColumns, metadata.Configuration = d.PartitionBy, d.Properties
	if metadata.SchemaString, err = d.schemaString(); err != nil {
		return nil, err
	}
	table, err := New(protocol, metadata)
	if err != nil {
		return nil, err
	}
	if table = table.Respelt(); d.base != nil && table.SameProtocol(d.base) && table.SameMetadata(d.base) {
		return d.base, nil
	}
	if err := table.checkFilledColumns(d.base); err != nil {
		return nil, err
	}
	if err := table.checkFlaws(d.base); err != nil {
		return nil, err
	}
	if err := table.checkIceberg(d.base); err != nil {
		return nil, err
	}
	return table, table.CheckWritable()
}

// schemaString keeps another writer's spelling of a schema that has not changed.
func (d *Draft) schemaString() (string, error) {
	text, err := d.Schema.MarshalJSON()
	if err == nil && d.base != nil {
		if before, _ := d.base.Schema.MarshalJSON(); string(before) == string(text) {
			return d.base.Metadata.SchemaString, nil
		}
	}
	return string(text), err
}

func (d *Draft) checkColumns() error {
	if len(d.Schema) == 0 {
		return errors.New("a table needs at least one column")
	}
	if err := d.Schema.Validate(); err != nil {
		return err
	}
	d.PartitionBy = slices.Clone(d.PartitionBy)
	for i, name := range d.PartitionBy {
		position := d.Schema.Index(name)
		if position < 0 {
			return fmt.Errorf("cannot partition by %s: %w", name, NoColumn([]string{name}, d.Schema))
		}
		field := d.Schema[position]
		if field.Type.Kind == schema.Void || !field.Type.Kind.IsScalar() {
			return fmt.Errorf("cannot partition by %s, which is of type %s", name, field.Type)
		}
		if d.PartitionBy[i] = field.Name; slices.Contains(d.PartitionBy[:i], field.Name) {
			return fmt.Errorf("cannot partition by %s twice", name)
		}
	}
	stored := func(f schema.Field) bool {
		return f.Type.Kind != schema.Void && !slices.Contains(d.PartitionBy, f.Name)
	}
	if !slices.ContainsFunc(d.Schema, stored) {
		return errors.New("a table needs a column that is neither a partition column nor of type VOID")
	}
	for _, reserved := range changeColumns {
		if d.Properties.Bool(property.ChangeDataFeed) && d.Schema.Index(reserved) >= 0 {
			return fmt.Errorf("a table with a change data feed cannot have a column named %s", reserved)
		}
	}
	return nil
}

func (d *Draft) protocol() (actions.Protocol, error) {
	protocol := features.Lowest()
	if d.base != nil {
		protocol = d.base.Protocol
	}
	// These two are requests, which the protocol action answers; they are not stored.
	reader, writer := int(d.Properties.Int(property.MinReaderVersion)), int(d.Properties.Int(property.MinWriterVersion))
	_, readerAsked := d.Properties[property.MinReaderVersion]
	_, writerAsked := d.Properties[property.MinWriterVersion]
	if (d.MayRaise || d.versionsAsked) && (readerAsked || writerAsked) {
		delete(d.Properties, property.MinReaderVersion)
		delete(d.Properties, property.MinWriterVersion)
		protocol = features.AtLeast(protocol, reader, writer)
	}
	protocol = features.Raise(protocol, d.Features...)
	used := d.usedFeatures()
	if !d.MayRaise {
		before := d.base.Draft().usedFeatures()
		used = slices.DeleteFunc(used, func(name string) bool { return slices.Contains(before, name) })
		for _, name := range used {
			if !features.Has(protocol, name) {
				return protocol, fmt.Errorf("%s needs the table feature %s, which can lock out older engines; to allow it, set the table property %s%s=supported",
					d.userOf(name), name, property.FeaturePrefix, name)
			}
		}
	}
	return features.Raise(protocol, used...), nil
}

// userOf names the column whose type needs a feature, if that is why it is needed.
func (d *Draft) userOf(feature string) string {
	kind, isOfType := map[string]schema.Kind{features.TimestampNTZ: schema.TimestampNTZ, features.VariantType: schema.Variant}[feature]
	for _, column := range d.Schema {
		needsIt := func(t schema.Type) bool {
			return isOfType && t.Kind == kind || feature == features.Collations && isCollated(t)
		}
		if AnyType(schema.Schema{column}, needsIt) {
			return "the column " + schema.QuoteName(column.Name)
		}
	}
	return "this"
}

func (d *Draft) usedFeatures() []string {
	hasKey := func(key string) bool {
		return AnyField(d.Schema, func(f schema.Field) bool { return f.Metadata[key] != nil })
	}
	hasKind := func(kind schema.Kind) bool {
		return AnyType(d.Schema, func(t schema.Type) bool { return t.Kind == kind })
	}
	p := d.Properties
	uses := map[string]bool{
		features.AppendOnly:            p.Bool(property.AppendOnly),
		features.ChangeDataFeed:        p.Bool(property.ChangeDataFeed),
		features.CheckConstraints:      len(p.Constraints()) > 0,
		features.Collations:            hasKey(collationsKey) || AnyType(d.Schema, isCollated),
		features.ColumnDefaults:        hasKey(DefaultKey),
		features.ColumnMapping:         !p.Is(property.ColumnMapping, "none"),
		features.DeletionVectors:       p.Bool(property.DeletionVectors),
		features.GeneratedColumns:      hasKey(GenerationKey),
		features.IcebergCompatV1:       p.Bool(property.IcebergCompatV1),
		features.IcebergCompatV2:       p.Bool(property.IcebergCompatV2),
		features.IdentityColumns:       hasKey(IdentityKey),
		features.InCommitTimestamp:     p.Bool(property.InCommitTimestamps),
		features.Invariants:            hasKey(InvariantKey) || AnyField(d.Schema, func(f schema.Field) bool { return !f.Nullable }),
		features.MaterializePartitions: p.Bool(property.MaterializePartitions),
		features.RowTracking:           p.Bool(property.RowTracking),
		features.TimestampNTZ:          hasKind(schema.TimestampNTZ),
		features.TypeWidening:          p.Bool(property.TypeWidening) || hasKey(TypeChangesKey),
		features.V2Checkpoint:          p.Is(property.CheckpointPolicy, "v2"),
		features.VariantShredding:      p.Bool(property.VariantShredding),
		features.VariantType:           hasKind(schema.Variant),
	}
	maps.DeleteFunc(uses, func(_ string, used bool) bool { return !used })
	return slices.Sorted(maps.Keys(uses))
}

// assignPhysicalNames gives an id and a physical name to each field that lacks them.
func (d *Draft) assignPhysicalNames(protocol actions.Protocol, surroundings *env.Env) error {
	// The property has no effect under a protocol that lacks the feature.
	wasMapped := d.base != nil && d.base.Mapping != parquetio.NoMapping
	if !wasMapped && !features.Has(protocol, features.ColumnMapping) {
		return nil
	}
	if wasMapped && !d.Properties.Is(property.ColumnMapping, d.base.Properties.Text(property.ColumnMapping)) ||
		d.base != nil && !wasMapped && d.Properties.Is(property.ColumnMapping, "id") {
		return fmt.Errorf("%s of an existing table can only change from none to name, as its files are written for the mode it has", property.ColumnMapping)
	}
	if d.Properties.Is(property.ColumnMapping, "none") {
		return nil
	}
	lastID := d.Properties.Int(property.MaxColumnID)
	AnyField(d.Schema, func(field schema.Field) bool {
		var id int64
		field.Lookup(ColumnIDKey, &id)
		lastID = max(lastID, id)
		for _, id := range nestedIDs(field) {
			lastID = max(lastID, id)
		}
		return false
	})
	// A new table has no file with an earlier column of the same name. So its columns
	// are stored under their own, where readers that ignore the mapping find them.
	ownNames := d.base == nil && !AnyField(d.Schema, func(f schema.Field) bool { return f.Metadata[PhysicalNameKey] != nil })
	d.Schema = MapFields(d.Schema, func(field schema.Field) schema.Field {
		if field.Metadata[ColumnIDKey] == nil {
			lastID++
			field = field.With(ColumnIDKey, lastID)
		}
		switch {
		case d.base != nil && !wasMapped:
			// The files that exist know the column by its present name.
			return field.With(PhysicalNameKey, field.Name)
		case field.Metadata[PhysicalNameKey] != nil:
			return field
		case ownNames && !containsFold(changeColumns, field.Name):
			return field.With(PhysicalNameKey, field.Name)
		}
		return field.With(PhysicalNameKey, "col-"+surroundings.UUID().String())
	})
	if d.Properties.Bool(property.IcebergCompatV2) {
		d.Schema = MapFields(d.Schema, func(field schema.Field) schema.Field { return withNestedIDs(field, &lastID) })
	}
	d.Properties[property.MaxColumnID] = strconv.FormatInt(lastID, 10)
	return nil
}

func (d *Draft) nameRowTrackingColumns(surroundings *env.Env) {
	if !d.Properties.Bool(property.RowTracking) {
		return
	}
	if d.Properties[property.RowIDColumn] == "" {
		d.Properties[property.RowIDColumn] = "_row-id-col-" + surroundings.UUID().String()
	}
	if d.Properties[property.RowVersionColumn] == "" {
		d.Properties[property.RowVersionColumn] = "_row-commit-version-col-" + surroundings.UUID().String()
	}
}
