package glue

import (
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/internal/catalog/metastore"
)

// keptFields are those of a Table that a TableInput also has, and that are not ours to set.
// An update replaces the whole entry, so a table stays plain JSON, and loses nothing that we do not know.
var keptFields = []string{"Name", "Owner", "LastAccessTime", "LastAnalyzedTime", "Retention", "TableType", "ViewOriginalText", "ViewExpandedText"}

func text(parent object, key string) string {
	value, _ := parent[key].(string)
	return value
}

func child(parent object, key string) object {
	value, _ := parent[key].(object)
	return value
}

func children(parent object, key string) (objects []object) {
	items, _ := parent[key].([]any)
	for _, item := range items {
		if value, ok := item.(object); ok {
			objects = append(objects, value)
		}
	}
	return objects
}

func parametersOf(parent object) map[string]string {
	parameters, stored := map[string]string{}, child(parent, "Parameters")
	for key := range stored {
		parameters[key] = text(stored, key)
	}
	return parameters
}

func recordOf(table object) metastore.Record {
	storage := child(table, "StorageDescriptor")
	return metastore.Record{
		Type: text(table, "TableType"), Location: text(storage, "Location"), InputFormat: text(storage, "InputFormat"),
		SerdeParameters: parametersOf(child(storage, "SerdeInfo")),
		Parameters:      parametersOf(table), Comment: text(table, "Description"),
		Columns: columnsOf(storage, "Columns"), PartitionKeys: columnsOf(table, "PartitionKeys"),
		LinksTo: linkTarget(table),
	}
}

func linkTarget(table object) string {
	target := child(table, "TargetTable")
	if target == nil {
		return ""
	}
	name := text(target, "DatabaseName") + "." + text(target, "Name")
	if id := text(target, "CatalogId"); id != "" {
		name += " in the catalog " + id
	}
	return name
}

func columnsOf(parent object, key string) (columns []metastore.Column) {
	for _, column := range children(parent, key) {
		columns = append(columns, metastore.Column{Name: text(column, "Name"), Type: text(column, "Type"), Comment: text(column, "Comment")})
	}
	return columns
}

// isDescribedElsewhere reports whether the columns are those of a linked table, of another metastore or of the schema registry.
func isDescribedElsewhere(table object) bool {
	return table["TargetTable"] != nil || table["FederatedTable"] != nil || child(table, "StorageDescriptor")["SchemaReference"] != nil
}

func newTable(name string, record metastore.Record) object {
	return object{
		"Name": name, "TableType": record.Type,
		"StorageDescriptor": object{
			"Location": record.Location, "InputFormat": record.InputFormat, "OutputFormat": record.OutputFormat, "NumberOfBuckets": -1,
			"SerdeInfo": object{"SerializationLibrary": record.Serde, "Parameters": record.SerdeParameters},
		},
	}
}

// tableInput returns a table with the parameters, comment and columns of a record.
func tableInput(table object, record metastore.Record) object {
	storage, stored := object{}, map[string]object{}
	maps.Copy(storage, child(table, "StorageDescriptor"))
	for _, column := range slices.Concat(children(storage, "Columns"), children(table, "PartitionKeys")) {
		stored[strings.ToLower(text(column, "Name"))] = column
	}
	storage["Columns"] = columnInputs(record.Columns, stored)
	keys := columnInputs(record.PartitionKeys, stored)
	for _, key := range keys {
		// Glue refuses them on a partition key, which the entry may have listed as a plain column.
		delete(key, "Parameters")
	}
	input := object{"StorageDescriptor": storage, "PartitionKeys": keys, "Parameters": record.Parameters}
	for _, key := range keptFields {
		if value := table[key]; value != nil {
			input[key] = value
		}
	}
	if record.Comment != "" {
		input["Description"] = record.Comment
	}
	return input
}

// columnInputs keeps what else the stored column of each name has, such as its parameters.
func columnInputs(columns []metastore.Column, stored map[string]object) []object {
	inputs := make([]object, len(columns))
	for i, column := range columns {
		input := object{}
		maps.Copy(input, stored[column.Name])
		input["Name"], input["Type"], input["Comment"] = column.Name, column.Type, column.Comment
		if inputs[i] = input; column.Comment == "" {
			delete(input, "Comment")
		}
	}
	return inputs
}
