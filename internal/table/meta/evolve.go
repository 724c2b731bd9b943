package meta

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values/casts"
)

// columnLists are the properties that hold column names with commas between. Those in dataColumnLists take no partition column.
var (
	dataColumnLists = []string{property.StatsColumns, BloomColumns, property.PolicyZOrderBy}
	columnLists     = append([]string{property.PolicyRetainRowsBy}, dataColumnLists...)
)

// AlterProperties is SetProperties for a table that exists. It asks for the
// features that the properties need.
func (d *Draft) AlterProperties(given map[string]string) error {
	if err := d.SetProperties(given); err != nil {
		return err
	}
	without := Draft{Schema: d.Schema, Properties: maps.Clone(d.Properties)}
	for _, spelt := range slices.Sorted(maps.Keys(given)) {
		key, err := property.Spell(spelt)
		if err != nil {
			return err
		}
		if slices.Contains(columnLists, key) {
			for _, name := range SplitNames(given[spelt]) {
				if _, err := ResolveText(d.Schema, name); err != nil {
					return fmt.Errorf("table property %s: %w", key, err)
				}
			}
		}
		d.versionsAsked = d.versionsAsked || key == property.MinReaderVersion || key == property.MinWriterVersion
		delete(without.Properties, key)
	}
	usedAnyway := without.usedFeatures()
	for _, name := range d.usedFeatures() {
		if !slices.Contains(usedAnyway, name) {
			d.Features = append(d.Features, name)
		}
	}
	return nil
}

// Relist keeps the properties that list columns right when a column is about to
// get a new name, or with an empty one, to be dropped.
func (d *Draft) Relist(column []string, newName string) { d.relist(columnLists, column, newName) }

func (d *Draft) relist(keys, column []string, newName string) {
	for _, key := range keys {
		var kept []string
		changed := false
		for _, listed := range SplitNames(d.Properties[key]) {
			path, err := ResolveText(d.Schema, listed)
			names := schema.Schema(path).Names()
			if err != nil || len(names) < len(column) || !Overlap(names, column) {
				kept = append(kept, listed)
				continue
			}
			if changed = true; newName != "" {
				names[len(column)-1] = newName
				kept = append(kept, PathName(names))
			}
		}
		if changed {
			d.Properties[key] = strings.Join(kept, ",")
		}
	}
}

// ReplaceSchema gives the draft other columns. Those that go are no longer listed in
// properties, and those that keep their name and type keep their mapping, as in Spark.
func (d *Draft) ReplaceSchema(input schema.Schema) {
	for path := range Paths(d.Schema) {
		names := schema.Schema(path).Names()
		later, err := Resolve(input, names)
		if err != nil || takesStats(path[len(path)-1].Type) && !takesStats(later[len(later)-1].Type) {
			d.Relist(names, "")
		}
	}
	replaced := input.Clone()
	for i, field := range replaced {
		if j := d.Schema.Index(field.Name); j >= 0 && d.Schema[j].Type.Equal(field.Type) {
			copyMapping(&replaced[i], d.Schema[j])
		}
	}
	d.Schema = replaced
}

// copyMapping gives a field the ids and physical names of another of the same type.
func copyMapping(to *schema.Field, from schema.Field) {
	for _, key := range []string{ColumnIDKey, PhysicalNameKey, NestedIDsKey} {
		if value := from.Metadata[key]; value != nil {
			*to = to.With(key, value)
		}
	}
	var within func(to, from *schema.Type)
	within = func(to, from *schema.Type) {
		if to == nil {
			return
		}
		within(to.Key, from.Key)
		within(to.Elem, from.Elem)
		for i := range to.Fields {
			copyMapping(&to.Fields[i], from.Fields[i])
		}
	}
	within(&to.Type, &from.Type)
}

func typeChanges(field schema.Field) (changes []TypeChange) {
	field.Lookup(TypeChangesKey, &changes)
	return changes
}

// Widen changes the type at a place in a field of the draft, and records that.
// Within leads there through arrays and maps.
func Widen(field *schema.Field, within []string, place *schema.Type, to schema.Type) {
	// Entries stay as they are written, since other writers add keys of their own.
	var changes []json.RawMessage
	field.Lookup(TypeChangesKey, &changes)
	entry, _ := json.Marshal(TypeChange{From: *place, To: to, FieldPath: strings.Join(within, ".")}) // primitive types always encode
	changes = append(changes, entry)
	field.Metadata, *place = field.With(TypeChangesKey, changes).Metadata, to
}

// evolve takes in some input. It always settles open types. To merge schemas it also adds
// the columns that only the input has, and widens types if the table enables that.
func (d *Draft) evolve(input schema.Schema, mergeSchema bool) {
	if d.settle(input); !mergeSchema {
		return
	}
	d.Schema = mergeWith(d.Schema, input, WithStandIns)
	if d.base.WidensTypes() {
		d.Schema = d.Schema.Clone()
		d.widenFields(nil, d.Schema, input)
	}
}

// WidensTypes reports whether columns may change to wider types.
func (t *Table) WidensTypes() bool {
	return t.Properties.Bool(property.TypeWidening) && t.Has(features.TypeWidening)
}

// Evolves reports whether a write of some input changes the definition.
func (t *Table) Evolves(input schema.Schema, mergeSchema bool) bool {
	d := Draft{Schema: t.Schema, Properties: t.Properties, PartitionBy: t.Metadata.PartitionColumns, base: t}
	d.evolve(input, mergeSchema)
	return !SameTypes(d.Schema, t.Schema) || countOpen(d.Schema) != countOpen(t.Schema)
}

// Evolved returns the definition that a write of some input leaves.
func (t *Table) Evolved(input schema.Schema, mergeSchema bool, surroundings *env.Env) (*Table, error) {
	if !t.Evolves(input, mergeSchema) {
		return t, nil
	}
	d := t.Draft()
	d.evolve(input, mergeSchema)
	return d.Finish(surroundings)
}

// SameTypes reports whether two lists of columns have the same names and types.
func SameTypes(a, b schema.Schema) bool {
	return schema.Type{Kind: schema.Struct, Fields: a}.Equal(schema.Type{Kind: schema.Struct, Fields: b})
}

func (d *Draft) widenFields(parent []string, fields, input schema.Schema) {
	for _, given := range input {
		if i := fields.Index(given.Name); i >= 0 {
			d.widenType(append(slices.Clip(parent), fields[i].Name), &fields[i], nil, &fields[i].Type, given.Type)
		}
	}
}

func (d *Draft) widenType(path []string, field *schema.Field, within []string, place *schema.Type, given schema.Type) {
	into := func(step string, member *schema.Type, given schema.Type) {
		d.widenType(path, field, append(slices.Clip(within), step), member, given)
	}
	switch {
	case place.UserDefined != nil:
	case place.Kind == schema.Struct:
		d.widenFields(slices.Concat(path, within), place.Fields, given.Fields)
	case place.Kind == schema.Array && given.Kind == schema.Array:
		into("element", place.Elem, *given.Elem)
	case place.Kind == schema.Map && given.Kind == schema.Map:
		into("key", place.Key, *given.Key)
		into("value", place.Elem, *given.Elem)
	case !IsComputed(*field) && d.RuleUsing(slices.Concat(path, within)) == "":
		if to := casts.Evolved(*place, given); !to.Equal(*place) && (d.base.IcebergCompat() == 0 || icebergWidens(*place, to)) {
			Widen(field, within, place, to)
		}
	}
}
