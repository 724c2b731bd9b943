package meta

import (
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/property"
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
		leaf := path[len(path)-1].Type
		if leaf.Kind == schema.Struct && leaf.UserDefined == nil || leaf.Kind == schema.Void || inUserDefined(path) || t.IsPartition(path[0].Name) {
			continue
		}
		// To Spark a user-defined type is one column, whose parts have no statistics.
		if seen++; leaf.UserDefined != nil {
			continue
		}
		covers := func(prefix []schema.Field) bool {
			return len(prefix) <= len(path) && slices.Equal(schema.Schema(prefix).Names(), schema.Schema(path[:len(prefix)]).Names())
		}
		if !hasList && (leading < 0 || seen <= leading) || slices.ContainsFunc(chosen, covers) {
			paths = append(paths, path)
		}
	}
	return paths
}

// takesStats reports whether Spark lets a column of a type be listed for statistics.
func takesStats(t schema.Type) bool {
	return t.UserDefined == nil && (HasBounds(t) || t.Kind == schema.Struct || t.Kind == schema.Variant)
}

func (t *Table) findBadStatsColumns(found flaws) {
	const prefix = "table property " + property.StatsColumns + ": "
	var earlier [][]string
	for _, name := range SplitNames(t.Properties[property.StatsColumns]) {
		path, err := ResolveText(t.Schema, name)
		if err != nil {
			found.add("statistics of nothing", []string{name}, prefix+"%w", err)
			continue
		}
		physical := t.PhysicalPath(path)
		switch leaf := path[len(path)-1].Type; {
		case t.IsPartition(path[0].Name):
			found.add("statistics", physical, prefix+"%s is a partition column, which has no statistics", name)
		case !takesStats(leaf) || inUserDefined(path):
			found.add("statistics", physical, prefix+"%s is of type %s, which has no bounds in the statistics", name, leaf)
		case slices.ContainsFunc(earlier, func(other []string) bool { return Overlap(other, physical) }):
			found.add("statistics", physical, prefix+"it lists %s twice", name)
		}
		earlier = append(earlier, physical)
	}
}

// CheckClusteringStats refuses a clustering column that the table's settings give no
// statistics, as other engines would write none. It passes one that had none in the
// base, which may be nil, either.
func (t *Table) CheckClusteringStats(clustering [][]schema.Field, base *Table, baseClustering [][]schema.Field) error {
	if base == nil {
		return t.clusteringFlaws(clustering).firstBeyond(nil)
	}
	return t.clusteringFlaws(clustering).firstBeyond(base.clusteringFlaws(baseClustering))
}

func (t *Table) clusteringFlaws(clustering [][]schema.Field) flaws {
	found, withStats := flaws{}, t.StatsPaths(nil)
	for _, path := range clustering {
		physical := t.PhysicalPath(path)
		if !slices.ContainsFunc(withStats, func(other []schema.Field) bool { return slices.Equal(t.PhysicalPath(other), physical) }) {
			found.add("clustering", physical, "the clustering column %s would have no statistics: list it in the table property %s, or raise %s",
				PathName(schema.Schema(path).Names()), property.StatsColumns, property.IndexedColumns)
		}
	}
	return found
}
