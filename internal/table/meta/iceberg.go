package meta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/stats"
)

// NestedIDsKey holds the ids of the array elements, map keys and map values within a field.
const NestedIDsKey = "delta.columnMapping.nested.ids"

// IcebergCompat returns the version of Iceberg compatibility that is active, or 0.
func (t *Table) IcebergCompat() int {
	switch {
	case t.Properties.Bool(property.IcebergCompatV2) && t.Has(features.IcebergCompatV2):
		return 2
	case t.Properties.Bool(property.IcebergCompatV1) && t.Has(features.IcebergCompatV1):
		return 1
	}
	return 0
}

// SharedWithIceberg reports whether Iceberg metadata is to be written behind the table's commits.
func (t *Table) SharedWithIceberg() bool { return t.IcebergCompat() == 2 && t.asksForFormat("iceberg") }

func (t *Table) asksForFormat(name string) bool {
	formats := property.SplitList(strings.ToLower(t.Properties[property.UniversalFormats]))
	return slices.Contains(formats, name)
}

// CheckFormats refuses to ask for metadata that would not be written. What another
// writer has asked for may stay. Base may be nil.
func (t *Table) CheckFormats(base *Table) error {
	unwritten := func(t *Table) bool { return t.asksForFormat("iceberg") && !t.SharedWithIceberg() }
	switch {
	case t.asksForFormat("hudi") && (base == nil || !base.asksForFormat("hudi")):
		return fmt.Errorf("%s cannot have hudi, as only Iceberg metadata is written", property.UniversalFormats)
	case unwritten(t) && (base == nil || !unwritten(base)):
		return fmt.Errorf("%s=iceberg needs %s=true: set both, or neither", property.UniversalFormats, property.IcebergCompatV2)
	}
	return nil
}

// CheckIcebergFile refuses a file whose action breaks the table's Iceberg compatibility.
func (t *Table) CheckIcebergFile(add *actions.Add) error {
	switch {
	case t.IcebergCompat() == 0:
	case add.DeletionVector != nil:
		return fmt.Errorf("the file %s has a deletion vector, which Iceberg compatibility forbids", redact.URL(add.Path))
	case stats.NumRecords(add.Stats) == stats.Unknown:
		return fmt.Errorf("the file %s lacks numRecords in its statistics, which Iceberg compatibility needs", redact.URL(add.Path))
	}
	return nil
}

// mapForIceberg switches column mapping on along with Iceberg compatibility.
func (d *Draft) mapForIceberg() {
	for _, key := range []string{property.IcebergCompatV1, property.IcebergCompatV2} {
		switchedOn := d.Properties.Bool(key) && (d.base == nil || !d.base.Properties.Bool(key))
		if switchedOn && d.Properties.Is(property.ColumnMapping, "none") {
			d.Properties[property.ColumnMapping] = "name"
		}
	}
}

// nestedIDs returns a field's nested ids, or nil.
func nestedIDs(field schema.Field) (ids map[string]int64) {
	field.Lookup(NestedIDsKey, &ids)
	return ids
}

// withNestedIDs gives an id to each element, key and value that lacks one.
func withNestedIDs(field schema.Field, lastID *int64) schema.Field {
	before, after := nestedIDs(field), map[string]int64{}
	var visit func(key string, t schema.Type)
	assign := func(key string, t schema.Type) {
		if after[key] = before[key]; after[key] == 0 {
			*lastID++
			after[key] = *lastID
		}
		visit(key, t)
	}
	visit = func(key string, t schema.Type) {
		switch t.Kind {
		case schema.Array:
			assign(key+".element", *t.Elem)
		case schema.Map:
			assign(key+".key", *t.Key)
			assign(key+".value", *t.Elem)
		}
	}
	var physical string
	field.Lookup(PhysicalNameKey, &physical)
	if visit(physical, field.Type); len(after) == 0 {
		return field
	}
	return field.With(NestedIDsKey, after)
}

// icebergWidens reports whether Iceberg allows a widening that Delta does.
func icebergWidens(from, to schema.Type) bool {
	if to.Kind == schema.Decimal {
		return from.Kind == schema.Decimal && from.Scale == to.Scale
	}
	return to.Kind <= schema.Long || from.Kind == schema.Float
}

// checkIceberg refuses a definition that breaks its Iceberg compatibility. Base may be nil.
func (t *Table) checkIceberg(base *Table) error {
	version := t.IcebergCompat()
	// A change is checked for its formats once all its steps have been taken.
	if base == nil {
		if err := t.CheckFormats(nil); err != nil {
			return err
		}
	}
	if version == 0 {
		return nil
	}
	if obstacle := t.icebergObstacle(version, base); obstacle != "" {
		return fmt.Errorf("a table with delta.enableIcebergCompatV%d=true cannot %s", version, obstacle)
	}
	return nil
}

func (t *Table) icebergObstacle(version int, base *Table) (obstacle string) {
	switch {
	case t.Mapping == parquetio.NoMapping:
		return "do without " + property.ColumnMapping
	case version == 2 && t.Properties.Bool(property.IcebergCompatV1) && t.Has(features.IcebergCompatV1):
		return "also have " + property.IcebergCompatV1 + "=true"
	case t.Has(features.DeletionVectors) && (version == 1 || t.Properties.Bool(property.DeletionVectors)):
		return "have deletion vectors"
	case base != nil && base.IcebergCompat() > 0 && len(base.Partitions) > 0 && !t.keepsPartitionsOf(base):
		return "change its partition columns"
	}
	AnyType(t.Schema, func(typ schema.Type) bool {
		if typ.Kind == schema.Void || typ.Kind == schema.Variant || typ.Kind.IsInterval() || typ.UserDefined != nil || version == 1 && typ.Elem != nil {
			obstacle = "have a column of type " + typ.String()
		}
		for _, field := range typ.Fields {
			for _, change := range typeChanges(field) {
				if !icebergWidens(change.From, change.To) {
					obstacle = fmt.Sprintf("have column %s change from %s to %s", schema.QuoteName(field.Name), change.From, change.To)
				}
			}
		}
		return obstacle != ""
	})
	return obstacle
}

func (t *Table) keepsPartitionsOf(base *Table) bool {
	return slices.EqualFunc(t.Partitions, base.Partitions, func(i, j int) bool {
		return t.Schema[i].Name == base.Schema[j].Name || t.PhysicalName(t.Schema[i]) == base.PhysicalName(base.Schema[j])
	})
}
