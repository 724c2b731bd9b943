package meta

import (
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/property"
)

// Respelt returns the definition with each property in the spelling that every
// engine parses. That is t itself if none differs.
func (t *Table) Respelt() *Table {
	properties := maps.Clone(t.Properties)
	for key, value := range properties {
		properties[key] = t.SpellValue(key, value)
	}
	if maps.Equal(properties, t.Properties) {
		return t
	}
	respelt := *t
	respelt.Properties, respelt.Metadata.Configuration = properties, properties
	return &respelt
}

// SpellValue is property.SpellValue, and also spells the statistics columns as SQL names.
func (t *Table) SpellValue(key, value string) string {
	if key != property.StatsColumns {
		return property.SpellValue(key, value)
	}
	names := SplitNames(value)
	for i, name := range names {
		path, err := ResolveText(t.Schema, name)
		if err != nil {
			continue
		}
		parts := schema.Schema(path).Names()
		if names[i] = PathName(parts); len(parts) > 1 && t.Schema.Index(names[i]) >= 0 {
			names[i] = QuotedPath(parts)
		}
	}
	return strings.Join(names, ",")
}

// Misspelt returns the keys of the properties that Respelt changes.
func (t *Table) Misspelt() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.Properties)), func(key string) bool {
		return t.SpellValue(key, t.Properties[key]) == t.Properties[key]
	})
}
