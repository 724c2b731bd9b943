package meta

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/property"
)

// flaws holds what Spark or the protocol refuses in a definition. A key names the
// rule and its subject in a way that outlasts a rename.
type flaws map[string]error

func (f flaws) add(rule string, subject []string, format string, args ...any) {
	f[fmt.Sprintf("%s %q", rule, subject)] = fmt.Errorf(format, args...)
}

// firstBeyond returns a flaw that is not among the tolerated ones.
func (f flaws) firstBeyond(tolerated flaws) error {
	for _, key := range slices.Sorted(maps.Keys(f)) {
		if tolerated[key] == nil {
			return f[key]
		}
	}
	return nil
}

// checkFlaws refuses a flaw that the base lacks: one that a table already has must
// not block every change. Base may be nil.
func (t *Table) checkFlaws(base *Table) error {
	if base == nil {
		return t.flaws().firstBeyond(nil)
	}
	return t.flaws().firstBeyond(base.flaws())
}

func (t *Table) flaws() flaws {
	found := flaws{}
	t.findNestedNotNull(found)
	t.findHiddenNames(found)
	t.findBadStatsColumns(found)
	t.findManifestObstacles(found)
	t.findMisplacedTypes(found)
	return found
}

func (t *Table) findNestedNotNull(found flaws) {
	for path := range Paths(t.Schema) {
		if typ := path[len(path)-1].Type; typ.Elem != nil && !inUserDefined(path) && hasNotNullMember(typ) {
			found.add("not null", t.PhysicalPath(path), "column %s has NOT NULL in a struct within an array or map, which Spark refuses: leave it out",
				PathName(schema.Schema(path).Names()))
		}
	}
}

func hasNotNullMember(collection schema.Type) bool {
	forbidsNulls := func(t schema.Type) bool {
		return t.UserDefined == nil && (t.Elem != nil && !t.ContainsNull ||
			slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return !f.Nullable }))
	}
	return anyWithin(collection, func(t schema.Type) bool { return t.Kind == schema.Struct && anyWithin(t, forbidsNulls) })
}

// WithoutNestedNotNull allows nulls throughout the structs within arrays and maps,
// for columns that come from some input and not from a declaration.
func WithoutNestedNotNull(columns schema.Schema) schema.Schema {
	root := schema.Type{Kind: schema.Struct, Fields: columns.Clone()}
	relax(&root, false, false)
	return root.Fields
}

// relax allows nulls in the members of structs if inCollection, and also in the
// elements of arrays and maps if inMember. Going deeper switches each on.
func relax(t *schema.Type, inCollection, inMember bool) {
	if t == nil || t.UserDefined != nil {
		return
	}
	t.ContainsNull = t.ContainsNull || inMember && t.Elem != nil
	relax(t.Key, true, inMember)
	relax(t.Elem, true, inMember)
	for i := range t.Fields {
		t.Fields[i].Nullable = t.Fields[i].Nullable || inCollection
		relax(&t.Fields[i].Type, inCollection, inCollection)
	}
}

// changeColumns are those that the change data feed adds.
var changeColumns = []string{"_change_type", "_commit_version", "_commit_timestamp"}

// hiddenNames returns the names that the engine uses in files beside the table's columns.
func (t *Table) hiddenNames() []string {
	names := []string{t.Properties[property.RowIDColumn], t.Properties[property.RowVersionColumn]}
	if t.Properties.Bool(property.ChangeDataFeed) {
		names = append(names, changeColumns...)
	}
	return names
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (t *Table) findHiddenNames(found flaws) {
	hidden := t.hiddenNames()
	for _, field := range t.Schema {
		for _, name := range []string{field.Name, t.PhysicalName(field)} {
			if containsFold(hidden, name) {
				found.add("hidden", []string{name}, "column %s cannot be stored as %s: the table keeps row ids or changes under that name",
					schema.QuoteName(field.Name), schema.QuoteName(name))
			}
		}
	}
}

func (t *Table) findManifestObstacles(found flaws) {
	if !t.Properties.Bool(property.SymlinkManifests) {
		return
	}
	const refusal = "a table with " + property.SymlinkManifests + "=true cannot have %s, which the readers of manifests ignore"
	if t.Mapping != parquetio.NoMapping {
		found.add("manifest mapping", nil, refusal, "column mapping")
	}
	if t.Properties.Bool(property.DeletionVectors) {
		found.add("manifest vectors", nil, refusal, "deletion vectors")
	}
}

// CheckStorable refuses to write data files that would lose something, or that
// other engines refuse. A table may have such columns while it gets no rows.
func (t *Table) CheckStorable() error {
	isVoid := func(t schema.Type) bool { return t.Kind == schema.Void }
	for path := range Paths(t.Schema) {
		typ := path[len(path)-1].Type
		hasValues := slices.ContainsFunc(typ.Fields, func(f schema.Field) bool { return !isVoid(f.Type) })
		if (typ.Elem != nil || typ.Kind == schema.Struct && !hasValues) && anyWithin(typ, isVoid) {
			return fmt.Errorf("column %s is %s, and a data file cannot hold VOID within an array or map, or as all of a struct: "+
				"give it a type, with --schema for a new table or else with alter set-type (alter.SetType in Go)", PathName(schema.Schema(path).Names()), typ)
		}
	}
	for _, field := range t.Schema {
		if name := t.PhysicalName(field); t.Properties.Bool(property.RowTracking) && containsFold(t.hiddenNames(), name) {
			return fmt.Errorf("column %s shares its name in data files with the table's row ids: drop it, or copy the rows into a new table", schema.QuoteName(field.Name))
		}
	}
	return nil
}
