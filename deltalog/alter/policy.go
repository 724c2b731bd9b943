package alter

import (
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// keepPolicy leaves a restored table its present policy, as the old one may be what deleted the rows.
func keepPolicy(restored property.Map, current, target *meta.Table) {
	maps.DeleteFunc(restored, func(key, _ string) bool { return strings.HasPrefix(key, property.PolicyPrefix) })
	for key, value := range current.Properties {
		if key == property.PolicyRetainRowsBy || key == property.PolicyZOrderBy {
			restored[key] = formerNames(value, current, target)
		} else if strings.HasPrefix(key, property.PolicyPrefix) {
			restored[key] = value
		}
	}
}

// formerNames gives listed columns the names that they have in the target, and leaves out those that it lacks.
func formerNames(list string, current, target *meta.Table) string {
	if current.Metadata.SchemaString == target.Metadata.SchemaString {
		return list
	}
	var names []string
	for _, name := range meta.SplitNames(list) {
		column, err := meta.ResolveText(current.Schema, name)
		if err != nil {
			return list
		}
		for former := range meta.Paths(target.Schema) {
			if slices.Equal(target.PhysicalPath(former), current.PhysicalPath(column)) {
				names = append(names, meta.PathName(schema.Schema(former).Names()))
			}
		}
	}
	return strings.Join(names, ",")
}

// withClonesPolicy keeps maintenance from deleting the rows of a copy, which may have been made to save them.
func withClonesPolicy(clone *meta.Table, unmaintained bool) (*meta.Table, error) {
	properties := property.Map{}
	maps.Copy(properties, clone.Properties)
	switch {
	case unmaintained:
		properties[property.PolicyEnabled] = "false"
	case properties[property.PolicyRetainRowsBy] != "" || properties[property.PolicyRetainRowsFor] != "":
		properties[property.PolicyRetainRowsBy] = ""
	default:
		return clone, nil
	}
	metadata := clone.Metadata
	metadata.Configuration = properties
	return meta.New(clone.Protocol, metadata)
}
