package meta

import (
	"github.com/delta/delta/actions/schema"
)

const (
	// BloomColumns is the table property that lists the columns with Bloom
	// filters. Spark refuses keys under "delta." that it does not know.
	BloomColumns = "parquet.bloomFilter.columns"
	// bloomKey is how Databricks marks such a column.
	bloomKey = "delta.bloomFilter.enabled"
)

// BloomPaths returns the names of the fields that get Bloom filters.
func (t *Table) BloomPaths() (paths [][]string) {
	for _, name := range SplitNames(t.Properties[BloomColumns]) {
		if path, err := ResolveText(t.Schema, name); err == nil {
			paths = append(paths, schema.Schema(path).Names())
		}
	}
	for path := range Paths(t.Schema) {
		var enabled bool
		if path[len(path)-1].Lookup(bloomKey, &enabled) && enabled {
			paths = append(paths, schema.Schema(path).Names())
		}
	}
	return paths
}
