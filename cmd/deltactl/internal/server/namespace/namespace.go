// Package namespace puts each table of a lake into a namespace, for the APIs that know no table without one.
package namespace

import (
	"slices"
	"strings"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/internal/storeio"
)

const (
	// top holds the tables whose names have one part.
	top = "default"
	// folderNamedTop cannot be another folder, as no part of a name starts with _.
	folderNamedTop = "_" + top
)

// Mapping is one to one, and depends on no table, so a grant on one table never reaches another.
type Mapping struct{ hasTop bool }

// Of returns a lake's mapping. In a catalog every table has a schema, so default is like any other.
func Of(tables *lake.Lake) Mapping { return Mapping{hasTop: storeio.IsAbsolute(tables.Label)} }

// Split returns the namespace of a table's name, and its last part.
func (m Mapping) Split(name string) (levels []string, table string) {
	parts := strings.Split(name, ".")
	levels, table = parts[:len(parts)-1], parts[len(parts)-1]
	if len(levels) == 0 {
		return []string{top}, table
	}
	if m.hasTop && levels[0] == top {
		levels[0] = folderNamedTop
	}
	return levels, table
}

// Join undoes Split. For what Split never gives it returns "", which is no table's name.
func (m Mapping) Join(levels []string, table string) string {
	parts := append(slices.Clone(levels), table)
	if m.hasTop && len(parts) > 1 {
		switch parts[0] {
		case top:
			parts = parts[1:]
		case folderNamedTop:
			parts[0] = top
		}
	}
	name := strings.Join(parts, ".")
	if again, last := m.Split(name); last != table || !slices.Equal(again, levels) {
		return ""
	}
	return name
}
