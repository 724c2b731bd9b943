package parquetio

import (
	"encoding/base64"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values/logical"
)

const arrowSchemaKey, sparkSchemaKey = "ARROW:schema", "org.apache.spark.sql.parquet.row.metadata"

// DeclareIntervals returns a footer's metadata with Spark's schema added, if the columns
// have intervals. Nothing else tells those from integers.
func DeclareIntervals(metadata map[string][]byte, columns schema.Schema) (map[string][]byte, error) {
	if !hasInterval(&schema.Type{Fields: columns}) {
		return metadata, nil
	}
	text, err := columns.MarshalJSON()
	declared := map[string][]byte{sparkSchemaKey: text}
	maps.Copy(declared, metadata)
	return declared, err
}

func hasInterval(t *schema.Type) bool {
	return t != nil && (t.Kind.IsInterval() || hasInterval(t.Key) || hasInterval(t.Elem) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return hasInterval(&f.Type) }))
}

// Pandas returns what pandas has said of the file, if it wrote it.
func (f *File) Pandas() logical.Pandas {
	return logical.ParsePandas(string(f.metadata[logical.PandasKey]))
}

// Meanings returns what the types of Schema leave out. Parquet has no duration and
// no zone, so the schema that the writer has put in the footer counts too.
func (f *File) Meanings() logical.Leaves {
	declared, found := logical.Leaves{}, logical.Leaves{}
	declared.AddSpark(f.metadata[sparkSchemaKey])
	declared.AddArrow(nil, f.arrowFields()...)
	shape{node: f.root}.eachLeaf(nil, func(path []string, n *node) { found.Set(path, n.meaning(declared.At(path))) })
	return found
}

// DeclaredType returns the type that the writer meant a column to have, or VOID. The
// file need not hold the column, as a partition's files often do not.
func (f *File) DeclaredType(name string) schema.Type {
	if columns, err := f.Schema(); err == nil && columns.Index(name) >= 0 {
		return columns[columns.Index(name)].Type
	}
	for _, field := range f.arrowFields() {
		if columns, err := schema.FromArrow(arrow.NewSchema([]arrow.Field{field}, nil)); err == nil && field.Name == name {
			return columns[0].Type
		}
	}
	return f.Pandas().TypeOf(name)
}

// arrowFields is empty unless the footer has an Arrow schema that can be read.
func (f *File) arrowFields() []arrow.Field {
	encoded := string(f.metadata[arrowSchemaKey])
	reader, err := ipc.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)), ipc.WithMetadataSizeLimit(int64(len(encoded))))
	if err != nil {
		return nil
	}
	return reader.Schema().Fields()
}

// eachLeaf passes over variants, whose parts are their own business.
func (s shape) eachLeaf(path []string, visit func([]string, *node)) {
	list, element := s.list()
	switch entries := s.entries(); {
	case list != nil:
		element.eachLeaf(extend(path, "element"), visit)
	case entries != nil:
		for i, child := range entries.children {
			shape{node: child}.eachLeaf(extend(path, [...]string{"key", "value"}[i]), visit)
		}
	case s.isLeaf():
		visit(path, s.node)
	case s.annotation != asVariant:
		for _, child := range s.children {
			shape{node: child}.eachLeaf(extend(path, child.name), visit)
		}
	}
}

var unitLengths = map[timeUnit]time.Duration{millis: time.Millisecond, micros: time.Microsecond, nanos: time.Nanosecond}

// meaning trusts a leaf's own unit, as writers change it on the way to the file.
func (n *node) meaning(declared logical.Leaf) logical.Leaf {
	unit := unitLengths[n.unit]
	switch {
	case n.physical == typeInt96, n.annotation == asTimestamp && n.physical == typeInt64:
		return logical.Leaf{Kind: logical.Timestamp, Unit: unit, Zone: declared.Zone}
	case n.annotation == asTime && n.isInteger() && unit != 0:
		// Arrow's times have no zone, though its writers long marked them as in UTC.
		if n.utc && declared.Kind != logical.TimeOfDay {
			return logical.Leaf{Kind: logical.TimeOfDay, Unit: unit, Zone: "UTC"}
		}
		return logical.Leaf{Kind: logical.TimeOfDay, Unit: unit}
	case n.annotation == asInterval && n.physical == typeFixed && n.length == 12:
		return logical.Leaf{Kind: logical.MonthsDaysMillis}
	case (n.annotation == asUUID || declared.Kind == logical.UUID) && n.physical == typeFixed && n.length == 16:
		return logical.Leaf{Kind: logical.UUID}
	case n.isInteger() && !n.unsigned && (n.annotation == 0 || n.annotation == asInteger) &&
		(declared.Kind <= logical.Months || declared.Kind == logical.Period):
		if declared.Kind == logical.Timestamp {
			declared.Kind = logical.Ticks
		}
		return declared
	}
	return logical.Leaf{}
}

// Holds reports whether the file stores a column of the table.
func (f *File) Holds(column schema.Field) (bool, error) {
	n, err := f.find(f.root, column)
	return n != nil, err
}
