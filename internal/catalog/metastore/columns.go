package metastore

import (
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// maxColumnText is Glue's limit for a column's name and comment, and within Hive's.
const maxColumnText = 255

// hiveTypes gives a type that Hive lacks as it is stored, since a word that
// an engine cannot parse would keep it from loading the entry at all.
var hiveTypes = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.Byte: "tinyint", schema.Short: "smallint", schema.Integer: "int", schema.Long: "bigint",
	schema.Float: "float", schema.Double: "double", schema.String: "string", schema.Binary: "binary",
	schema.Date: "date", schema.Timestamp: "timestamp",

	schema.TimestampNTZ: "timestamp", schema.Variant: "struct<metadata:binary,value:binary>",
	schema.YearMonthInterval: "int", schema.DayTimeInterval: "bigint", schema.Void: "string",
}

// columns reports false if any of them cannot be spelt, or is too long.
func (s Style) columns(fields schema.Schema, comments *comments) (_ []Column, fit bool) {
	columns := make([]Column, len(fields))
	for i, field := range fields {
		name := strings.ToLower(field.Name)
		spelt, ok := hiveType(field.Type)
		if !ok || len(spelt) > s.MaxType || oneLine(name, maxColumnText) != name || strings.Contains(name, ",") {
			return nil, false
		}
		var comment string
		field.Lookup("comment", &comment)
		columns[i] = Column{name, spelt, comments.choose(name, oneLine(comment, maxColumnText))}
	}
	return columns, len(columns) > 0
}

func hiveType(t schema.Type) (spelt string, ok bool) {
	switch t.Kind {
	case schema.Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale), true
	case schema.Array:
		element, ok := hiveType(*t.Elem)
		return "array<" + element + ">", ok
	case schema.Map:
		key, keyOK := hiveType(*t.Key)
		value, valueOK := hiveType(*t.Elem)
		return "map<" + key + "," + value + ">", keyOK && valueOK
	case schema.Struct:
		members := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			if spelt, ok = hiveType(field.Type); !ok || !isPlainWord(field.Name) {
				return "", false
			}
			members[i] = field.Name + ":" + spelt
		}
		return "struct<" + strings.Join(members, ",") + ">", len(members) > 0
	}
	spelt, ok = hiveTypes[t.Kind]
	return spelt, ok
}

// isPlainWord is what a field's name must be, as Hive's types have no quotes.
func isPlainWord(name string) bool {
	for i, r := range name {
		if isLetter := r == '_' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'; !isLetter && (i == 0 || r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}
