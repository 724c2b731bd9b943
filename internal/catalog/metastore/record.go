package metastore

import (
	"context"
	"maps"
	"strings"
)

const (
	providerKey = "spark.sql.sources.provider"
	// FormatKey is where Athena and Iceberg name a table's format.
	FormatKey = "table_type"
	// icebergKey is where Iceberg's writers commit, also in an entry that they share with a Delta table.
	icebergKey = "metadata_location"
)

// Record is the part of an entry that we read or write.
type Record struct {
	// Type is EXTERNAL_TABLE, VIRTUAL_VIEW or the like.
	Type                             string
	Location                         string
	InputFormat, OutputFormat, Serde string
	SerdeParameters                  map[string]string

	Parameters             map[string]string
	Comment                string
	Columns, PartitionKeys []Column
	// LinksTo names the target, if the entry is one of Glue's resource links.
	LinksTo string

	// Replace stores the parameters, comment and columns of next, and leaves the rest of the entry as
	// it was read. It may fail with ErrChanged or ErrUnfit. It is nil if the entry is not ours to change.
	Replace func(ctx context.Context, next Record) error
}

// Column has a type in Hive's spelling.
type Column struct{ Name, Type, Comment string }

// newRecord has no columns yet. Its formats are those that Spark and Trino give, which keep
// Hive from reading the folder as plain Parquet, deleted rows and all.
func (s Style) newRecord(location string) Record {
	location = toHadoop(location)
	parameters := map[string]string{providerKey: "delta", "spark.sql.partitionProvider": "catalog", "EXTERNAL": "TRUE"}
	maps.Copy(parameters, s.Parameters)
	return Record{
		Type: "EXTERNAL_TABLE", Location: location, Parameters: parameters,
		InputFormat:     "org.apache.hadoop.mapred.SequenceFileInputFormat",
		OutputFormat:    "org.apache.hadoop.hive.ql.io.HiveSequenceFileOutputFormat",
		Serde:           "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
		SerdeParameters: map[string]string{pathKey: location, "serialization.format": "1"},
	}
}

// otherKind says what an entry stands for, or returns "" for a Delta table.
func (r Record) otherKind() string {
	// The provider comes first, as an entry can offer a Delta table to Iceberg's readers too.
	format := strings.ToLower(r.Parameters[providerKey])
	if format == "" || format == "hive" {
		format = strings.ToLower(r.Parameters[FormatKey])
	}
	switch {
	case strings.HasSuffix(r.Type, "_VIEW"):
		return "a view"
	case strings.EqualFold(r.Parameters["transactional"], "true"):
		return "a transactional Hive table"
	case format == "delta":
		return ""
	case format != "":
		return "a table in the format " + format
	case strings.Contains(r.InputFormat, "Symlink"):
		return "a table of symlink manifests"
	case r.InputFormat != "":
		return "a Hive table stored with " + r.InputFormat[strings.LastIndex(r.InputFormat, ".")+1:]
	case r.LinksTo != "":
		return "a resource link to " + r.LinksTo + " that Glue did not follow (that needs glue:GetTable on the target, and a database that is no link)"
	}
	return "an entry that names no format"
}

// isOursToUpdate reports whether the entry stands for the table at a location, and nobody else keeps its columns.
func (r Record) isOursToUpdate(location string) bool {
	return r.Replace != nil && r.Parameters[icebergKey] == "" && r.otherKind() == "" && r.isAt(location)
}
