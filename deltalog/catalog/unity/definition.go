package unity

import (
	"maps"
	"slices"
	"strings"

	json "github.com/goccy/go-json"
	"github.com/tidwall/gjson"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/table/property"
)

// object is a part of a request. Its keys are sent in order, so the same one always has the same bytes.
type object = map[string]any

// creation returns the request of the Delta API that makes a table.
func creation(name, tableType, location string, protocol actions.Protocol, metadata actions.Metadata, millis int64) object {
	request := object{
		"name": name, "table-type": tableType, "location": location, "last-commit-timestamp-ms": millis,
		"columns": columnsOf(metadata), "partition-columns": append([]string{}, metadata.PartitionColumns...),
		"protocol": protocolOf(protocol), "properties": propertiesOf(metadata),
	}
	if metadata.Description != "" {
		request["comment"] = metadata.Description
	}
	return request
}

func protocolOf(protocol actions.Protocol) object {
	return object{
		"min-reader-version": protocol.MinReaderVersion, "reader-features": append([]string{}, protocol.ReaderFeatures...),
		"min-writer-version": protocol.MinWriterVersion, "writer-features": append([]string{}, protocol.WriterFeatures...),
	}
}

func columnsOf(metadata actions.Metadata) any { return typeOf(gjson.Parse(metadata.SchemaString)) }

// typeOf spells a type of the log as the Delta API does, which has hyphens in its keys and no user-defined types.
func typeOf(logged gjson.Result) any {
	isTrue := func(flag gjson.Result) bool { return flag.Type != gjson.False }
	switch logged.Get("type").Str {
	case "udt":
		return typeOf(logged.Get("sqlType"))
	case "array":
		return object{"type": "array", "element-type": typeOf(logged.Get("elementType")), "contains-null": isTrue(logged.Get("containsNull"))}
	case "map":
		return object{
			"type": "map", "key-type": typeOf(logged.Get("keyType")), "value-type": typeOf(logged.Get("valueType")),
			"value-contains-null": isTrue(logged.Get("valueContainsNull")),
		}
	case "struct":
		fields := []object{}
		for _, field := range logged.Get("fields").Array() {
			metadata := json.RawMessage("{}")
			if given := field.Get("metadata"); given.IsObject() {
				metadata = json.RawMessage(given.Raw)
			}
			fields = append(fields, object{"name": field.Get("name").Str, "type": typeOf(field.Get("type")), "nullable": isTrue(field.Get("nullable")), "metadata": metadata})
		}
		return object{"type": "struct", "fields": fields}
	}
	return logged.Str
}

// isDerived reports whether a property is the server's to set, from the protocol, the domains or its own books.
func isDerived(key string) bool {
	return strings.HasPrefix(key, property.FeaturePrefix) || slices.Contains([]string{
		property.MinReaderVersion, property.MinWriterVersion, "clusteringColumns", "delta.clusteringColumns",
		"delta.rowTracking.rowIdHighWaterMark", "delta.lastUpdateVersion", "delta.lastCommitTimestamp",
	}, key)
}

func propertiesOf(metadata actions.Metadata) map[string]string {
	properties := map[string]string{}
	for key, value := range metadata.Configuration {
		if !isDerived(key) {
			properties[key] = value
		}
	}
	return properties
}

// changesTo returns the updates that give a record the partition columns and properties of some metadata.
func (r *record) changesTo(metadata actions.Metadata, removed []string) (updates []object) {
	if !slices.Equal(r.Metadata.PartitionColumns, metadata.PartitionColumns) {
		updates = append(updates, object{"action": "set-partition-columns", "partition-columns": append([]string{}, metadata.PartitionColumns...)})
	}
	changed := propertiesOf(metadata)
	maps.DeleteFunc(changed, func(key, value string) bool {
		stored, isStored := r.Metadata.Properties[key]
		return isStored && stored == value
	})
	if len(changed) > 0 {
		updates = append(updates, object{"action": "set-properties", "updates": changed})
	}
	if removed = slices.DeleteFunc(slices.Clone(removed), isDerived); len(removed) > 0 {
		updates = append(updates, object{"action": "remove-properties", "removals": removed})
	}
	return updates
}

func setColumns(metadata actions.Metadata) object {
	return object{"action": "set-columns", "columns": columnsOf(metadata)}
}

func setComment(metadata actions.Metadata) object {
	return object{"action": "set-table-comment", "comment": metadata.Description}
}

func setProtocol(protocol actions.Protocol) object {
	return object{"action": "set-protocol", "protocol": protocolOf(protocol)}
}

func assertID(id string) object { return object{"type": "assert-table-uuid", "uuid": id} }
