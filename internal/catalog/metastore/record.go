package metastore

import (
	"context"
	"maps"
	"path/filepath"
	"strings"
)

const (
	providerKey = "spark.sql.sources.provider"
	// FormatKey is where Athena and Iceberg name a table's format.
	FormatKey = "table_type"
	pathKey   = "path"
	// placeholderSuffix ends the location that Spark gives to the metastore in place of the real one.
	placeholderSuffix = "-__PLACEHOLDER__"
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
	}
	return "an entry that names no format"
}

// root returns where the table is, or "".
func (r Record) root() string {
	path := r.SerdeParameters[pathKey]
	for key, value := range r.SerdeParameters {
		if path == "" && strings.EqualFold(key, pathKey) {
			path = value
		}
	}
	if path == "" && !strings.HasSuffix(r.Location, placeholderSuffix) {
		path = r.Location
	}
	return fromHadoop(path)
}

// fromHadoop reads one of Hadoop's paths, which look like URLs but are not escaped. Those of
// clouds are taken so by logstore.Open too. A file URL might be decoded there, so it becomes a path.
func fromHadoop(location string) string {
	path, isFile := strings.CutPrefix(location, "file:")
	if strings.HasPrefix(path, "///") {
		path = path[len("//"):]
	}
	if !isFile || !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") {
		return location
	}
	if filepath.VolumeName(path[1:]) != "" {
		path = path[1:]
	}
	return filepath.FromSlash(path)
}

// toHadoop names the disk, as a bare path would mean the cluster's default file system.
func toHadoop(location string) string {
	if !filepath.IsAbs(location) {
		return location
	}
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(location), "/")
}
