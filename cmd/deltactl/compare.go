package main

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// compareDefinition lets a script give create's flags on every run, and refuses
// them if the table is not what they describe.
func compareDefinition(wanted deltalog.Definition, snapshot *deltalog.Snapshot) error {
	table := (*engine.Snapshot)(snapshot).State()
	if len(wanted.PartitionBy) > 0 && !table.IsPartitionedBy(wanted.PartitionBy) {
		return fmt.Errorf("the table exists, partitioned by (%s), and --partition-by cannot change that: use deltactl alter partition-by",
			strings.Join(table.Partitioning(), ", "))
	}
	// The table may have gained columns since it was made.
	for _, column := range wanted.Schema {
		if i := table.Schema.Index(column.Name); i < 0 || !isAsDeclared(table.Schema[i], column) {
			return notTrue("what --schema says of the column " + schema.QuoteName(column.Name))
		}
	}
	for _, given := range slices.Sorted(maps.Keys(wanted.Properties)) {
		key, err := property.Spell(given)
		if err != nil {
			return err
		}
		if value := wanted.Properties[given]; !hasProperty(table.Table, key, value) {
			return notTrue(fmt.Sprintf("--property %s=%s", given, value))
		}
	}
	if len(wanted.ClusterBy) > 0 {
		current, _ := table.Domain(meta.ClusteringDomain)
		if domain, err := table.ClusterBy(wanted.ClusterBy); err != nil || domain.Configuration != current {
			return notTrue("--cluster-by")
		}
	}
	switch {
	case wanted.Name != "" && wanted.Name != table.Metadata.Name:
		return notTrue("--name")
	case wanted.Description != "" && wanted.Description != table.Metadata.Description:
		return notTrue("--description")
	}
	return nil
}

func notTrue(flag string) error {
	return fmt.Errorf("the table exists, and %s is not true of it: leave the flag out, or change the table with deltactl alter", flag)
}

func isAsDeclared(column, declared schema.Field) bool {
	for key, value := range declared.Metadata {
		if !bytes.Equal(column.Metadata[key], value) {
			return false
		}
	}
	return column.Type.Equal(declared.Type) && (declared.Nullable || !column.Nullable)
}

func hasProperty(table *meta.Table, key, value string) bool {
	if feature, isFeature := strings.CutPrefix(key, property.FeaturePrefix); isFeature {
		return table.Has(feature)
	}
	switch asked := (property.Map{key: value}); key {
	case property.MinReaderVersion:
		return asked.Check() == nil && int64(table.Protocol.MinReaderVersion) >= asked.Int(key)
	case property.MinWriterVersion:
		return asked.Check() == nil && int64(table.Protocol.MinWriterVersion) >= asked.Int(key)
	case property.StatsColumns:
		stored, isSet := table.Properties[key]
		return isSet && table.SpellValue(key, stored) == table.SpellValue(key, value)
	}
	return table.Properties.Means(key, value)
}
