package meta

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

// collationsKey is in a field's metadata only if a caller has put it there, in place of a type's Collation.
const collationsKey = "__COLLATIONS"

func isCollated(t schema.Type) bool { return t.Collation != "" }

func hasCollatedKey(t schema.Type) bool { return t.Key != nil && collation.In(*t.Key) != "" }

func isNarrowInterval(t schema.Type) bool {
	return t.Kind.IsInterval() && !t.Equal(values.WidestInterval(t.Kind))
}

func (t *Table) findMisplacedTypes(found flaws) {
	for _, field := range t.Schema {
		name, physical := schema.QuoteName(field.Name), []string{t.PhysicalName(field)}
		if isCollated(field.Type) && t.IsPartition(field.Name) {
			found.add("collated partition", physical, "cannot partition by %s, which has a collation", name)
		}
		if anyWithin(field.Type, hasCollatedKey) {
			found.add("collated key", physical, "column %s has a map whose keys have a collation, which the protocol forbids", name)
		}
		if t.Has(features.IntervalTypes) && anyWithin(field.Type, isNarrowInterval) {
			found.add("interval", physical, "column %s: the table feature %s allows only INTERVAL YEAR TO MONTH and INTERVAL DAY TO SECOND", name, features.IntervalTypes)
		}
	}
}
