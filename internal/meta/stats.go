package meta

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/property"
)

// StatsPaths returns the leaves to collect statistics on, in the schema's order.
func (t *Table) StatsPaths(clustering [][]schema.Field) [][]schema.Field {
	listed, hasList := t.Properties[property.StatsColumns]
	chosen := slices.Clone(clustering)
	for _, name := range SplitNames(listed) {
		if path, err := ResolveText(t.Schema, name); err == nil {
			chosen = append(chosen, path)
		}
	}
	leading := t.Properties.Int(property.IndexedColumns)
	var paths [][]schema.Field
	var seen int64
	for path := range Paths(t.Schema) {
		kind := path[len(path)-1].Type.Kind
		if kind == schema.Struct || kind == schema.Void || t.IsPartition(path[0].Name) {
			continue
		}
		seen++
		covers := func(prefix []schema.Field) bool {
			return len(prefix) <= len(path) && slices.Equal(schema.Schema(prefix).Names(), schema.Schema(path[:len(prefix)]).Names())
		}
		if !hasList && (leading < 0 || seen <= leading) || slices.ContainsFunc(chosen, covers) {
			paths = append(paths, path)
		}
	}
	return paths
}
