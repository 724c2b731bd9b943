package unity

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
)

// olderCreation returns the request that registers a table with a server that lacks the Delta API.
func (t table) olderCreation(location string, version *deltalog.Snapshot) (object, error) {
	metadata := version.Metadata()
	var columns []object
	for position, field := range version.Schema() {
		asJSON, err := field.MarshalJSON()
		if err != nil {
			return nil, err
		}
		column := object{
			"name": field.Name, "position": position, "nullable": field.Nullable,
			"type_name": typeNames[field.Type.Kind], "type_text": typeText(field.Type), "type_json": string(asJSON),
		}
		if field.Type.Kind == schema.Decimal {
			column["type_precision"], column["type_scale"] = field.Type.Precision, field.Type.Scale
		}
		if index := slices.Index(metadata.PartitionColumns, field.Name); index >= 0 {
			column["partition_index"] = index
		}
		if comment := ""; field.Lookup("comment", &comment) {
			column["comment"] = comment
		}
		columns = append(columns, column)
	}
	request := object{
		"catalog_name": t.catalog, "schema_name": t.Schema, "name": t.Table, "table_type": "EXTERNAL", "data_source_format": "DELTA",
		"storage_location": location, "columns": columns, "properties": propertiesOf(metadata),
	}
	if metadata.Description != "" {
		request["comment"] = metadata.Description
	}
	return request, nil
}

var typeNames = map[schema.Kind]string{
	schema.Void: "NULL", schema.Boolean: "BOOLEAN", schema.Byte: "BYTE", schema.Short: "SHORT", schema.Integer: "INT", schema.Long: "LONG",
	schema.Float: "FLOAT", schema.Double: "DOUBLE", schema.Decimal: "DECIMAL", schema.String: "STRING", schema.Binary: "BINARY",
	schema.Date: "DATE", schema.Timestamp: "TIMESTAMP", schema.TimestampNTZ: "TIMESTAMP_NTZ", schema.Variant: "VARIANT",
	schema.Array: "ARRAY", schema.Map: "MAP", schema.Struct: "STRUCT", schema.YearMonthInterval: "INTERVAL", schema.DayTimeInterval: "INTERVAL",
}

// typeText is what Spark calls a type's catalog string.
func typeText(t schema.Type) string {
	switch t.Kind {
	case schema.String:
		return "string"
	case schema.Array:
		return "array<" + typeText(*t.Elem) + ">"
	case schema.Map:
		return "map<" + typeText(*t.Key) + "," + typeText(*t.Elem) + ">"
	case schema.Struct:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = schema.QuoteName(field.Name) + ":" + typeText(field.Type)
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return strings.ToLower(t.String())
}
