package write

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/stats"
)

// layout is what a table's definition says about its new files.
type layout struct {
	table *meta.Table
	// stored holds the positions of the columns that go into files, and columns their fields.
	stored     []int
	columns    schema.Schema
	parquet    parquetio.WriterOptions
	plan       *parquetio.WriterPlan
	statsPaths [][]schema.Field
	// statsColumns describes each of those paths in the log, and statsNames in a file.
	statsColumns []stats.Column
	statsNames   [][]string
	targetSize   int64
	dir          string
	// unstorable is why the table can get no rows, or nil.
	unstorable error
}

func newLayout(table *meta.Table, options Options) *layout {
	l := &layout{table: table, targetSize: options.TargetSize, dir: options.Dir, unstorable: table.CheckStorable()}
	if l.targetSize <= 0 {
		l.targetSize = table.Properties.Int(property.TargetFileSize)
	}
	materialize := table.MaterializesPartitions() || table.Properties.Bool(property.WritePartitionColumns)
	for i, field := range slices.Concat(table.Schema, options.Hidden) {
		if !slices.Contains(table.Partitions, i) {
			l.stored, l.columns = append(l.stored, i), append(l.columns, field)
		}
	}
	if materialize {
		// The protocol wants the partition columns after the others.
		for _, i := range table.Partitions {
			l.stored, l.columns = append(l.stored, i), append(l.columns, table.Schema[i])
		}
	}
	l.parquet = parquetio.WriterOptions{Mapping: table.Mapping, Codec: table.Properties.Text(property.Codec), Parallel: runtime.GOMAXPROCS(0), Background: true}
	if l.parquet.CopiesOtherCodecs = table.Properties[property.Codec] == ""; l.parquet.CopiesOtherCodecs && options.Codec != "" {
		l.parquet.Codec = options.Codec
	}
	l.parquet.Bloom = table.BloomPaths()
	if l.parquet.RowGroupBytes = options.RowGroupBytes; options.RowGroupBytes == 0 && len(table.Partitions) > 0 {
		l.parquet.RowGroupBytes = partitionBytes
	}
	l.statsPaths = table.StatsPaths(options.Clustering)
	if len(options.Omitted) > 0 {
		l.omit(options.Omitted)
	}
	for _, path := range l.statsPaths {
		l.statsColumns = append(l.statsColumns, stats.Column{Path: table.PhysicalPath(path), Type: path[len(path)-1].Type})
		l.statsNames = append(l.statsNames, schema.Schema(path).Names())
	}
	if l.unstorable == nil {
		l.plan, l.unstorable = parquetio.NewWriterPlan(l.columns, l.parquet)
	}
	return l
}

// omit leaves columns out of the files and their statistics, unless that would leave them none of their own.
func (l *layout) omit(positions []int) {
	isOwn := func(position int) bool {
		return position < len(l.table.Schema) && l.table.Schema[position].Type.Kind != schema.Void && !slices.Contains(l.table.Partitions, position)
	}
	omitted := map[string]bool{}
	for _, position := range positions {
		if isOwn(position) {
			omitted[l.table.Schema[position].Name] = true
		}
	}
	isOmitted := func(position int) bool { return isOwn(position) && omitted[l.table.Schema[position].Name] }
	if !slices.ContainsFunc(l.stored, func(position int) bool { return isOwn(position) && !isOmitted(position) }) {
		return
	}
	l.stored = slices.DeleteFunc(l.stored, isOmitted)
	l.columns = slices.DeleteFunc(l.columns, func(column schema.Field) bool { return omitted[column.Name] })
	l.statsPaths = slices.DeleteFunc(slices.Clone(l.statsPaths), func(path []schema.Field) bool { return omitted[path[0].Name] })
}

func (l *layout) statistics(written *parquetio.Writer) string {
	file := stats.File{NumRecords: written.NumRows(), Columns: slices.Clone(l.statsColumns)}
	for i, names := range l.statsNames {
		column, found := &file.Columns[i], written.Stats(names)
		if column.NullCount = found.Nulls; !found.HasNaN {
			column.Min, column.Max = found.Min, found.Max
		}
	}
	return file.Encode(int(l.table.Properties.Int(property.StringPrefix)))
}

// fileName returns the name of a partition's file that has a unique id. A name loses
// nothing by leaving the partition out, as its values are read from the log.
func (l *layout) fileName(rootURL string, id uuid.UUID, partition actions.PartitionValues) string {
	name, properties := l.dir+l.partitionDir(partition), l.table.Properties
	if properties.Bool(property.RandomPrefixes) || len(partition) > 0 && (l.table.Mapping != parquetio.NoMapping || !datafile.Fits(rootURL, name)) {
		name = l.dir + id.String()[:min(properties.Int(property.PrefixLength), datafile.LongestPrefix)] + "/"
	}
	codec := "." + strings.ToLower(l.parquet.Codec)
	if codec == ".none" || codec == ".uncompressed" {
		codec = ""
	}
	return fmt.Sprintf("%spart-%s%s.parquet", name, id, codec)
}

func (l *layout) partitionDir(partition actions.PartitionValues) (dir string) {
	for _, position := range l.table.Partitions {
		column := l.table.Schema[position].Name
		value := cmp.Or(storeio.EscapeName(partition[column]), "__HIVE_DEFAULT_PARTITION__")
		// Windows drops a final dot.
		dir += strings.TrimRight(storeio.EscapeName(column)+"="+value, ".") + "/"
	}
	return dir
}
