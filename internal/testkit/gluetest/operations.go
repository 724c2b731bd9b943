package gluetest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const pageSize = 2

var inputFields = []string{
	"Name", "Description", "Owner", "LastAccessTime", "LastAnalyzedTime", "Retention", "StorageDescriptor", "PartitionKeys",
	"ViewOriginalText", "ViewExpandedText", "TableType", "Parameters", "TargetTable", "ViewDefinition", "FederatedTable",
}

func text(object Object, key string) string {
	value, _ := object[key].(string)
	return value
}

func (s *Server) carryOut(call Call) (Object, *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	input, missing := clone(call.Input), &Fault{Code: "EntityNotFoundException", Message: "Entity Not Found"}
	switch call.Operation {
	case "GetDatabases":
		return page(input, "DatabaseList", s.databases, func(name string) Object { return Object{"Name": name} }), nil
	case "GetDatabase":
		if db := s.databases[text(input, "Name")]; db != nil && db.location != "" {
			return Object{"Database": Object{"Name": input["Name"], "LocationUri": db.location}}, nil
		} else if db != nil {
			return Object{"Database": Object{"Name": input["Name"]}}, nil
		}
	}
	db := s.databases[text(input, "DatabaseName")]
	if db == nil {
		return nil, missing
	}
	name := text(input, "Name")
	table, isWrite := input["TableInput"].(Object)
	if isWrite {
		if problem := check(table); problem != "" {
			return nil, &Fault{Code: "ValidationException", Message: problem}
		}
		name = strings.ToLower(text(table, "Name"))
	}
	stored := db.tables[name]
	switch {
	case call.Operation == "GetTables":
		return page(input, "TableList", db.tables, func(name string) Object { return clone(db.tables[name]) }), nil
	case call.Operation == "CreateTable" && stored != nil:
		return nil, &Fault{Code: "AlreadyExistsException", Message: "Table already exists."}
	case call.Operation != "CreateTable" && stored == nil:
		return nil, missing
	case call.Operation == "GetTable":
		return Object{"Table": clone(stored)}, nil
	case call.Operation == "DeleteTable":
		delete(db.tables, name)
	case input["VersionId"] != nil && input["VersionId"] != stored["VersionId"]:
		return nil, &Fault{Code: "ConcurrentModificationException", Message: "Update table failed due to concurrent modifications."}
	default:
		db.store(table)
	}
	return Object{}, nil
}

// page starts with an empty one, as Glue may where permissions hide its items.
func page[T any](input Object, key string, named map[string]T, item func(string) Object) Object {
	if input["NextToken"] == nil {
		return Object{"NextToken": "0"}
	}
	from, _ := strconv.Atoi(text(input, "NextToken"))
	names, items := slices.Sorted(maps.Keys(named)), []Object{}
	for _, name := range names[min(from, len(names)):min(from+pageSize, len(names))] {
		items = append(items, item(name))
	}
	if from+pageSize < len(names) {
		return Object{key: items, "NextToken": strconv.Itoa(from + pageSize)}
	}
	return Object{key: items}
}

func (db *database) store(table Object) {
	name, version := strings.ToLower(text(table, "Name")), 0
	if old := db.tables[name]; old != nil {
		version, _ = strconv.Atoi(text(old, "VersionId"))
		version++
	}
	for _, column := range Columns(table) {
		column["Name"] = strings.ToLower(text(column, "Name"))
	}
	table["Name"], table["VersionId"], table["CreateTime"], table["IsRegisteredWithLakeFormation"] = name, strconv.Itoa(version), 1.7e9, false
	db.tables[name] = table
}

// Columns returns those of a table, and then its partition keys.
func Columns(table Object) (columns []Object) {
	storage, _ := table["StorageDescriptor"].(Object)
	plain, _ := storage["Columns"].([]any)
	keys, _ := table["PartitionKeys"].([]any)
	for _, column := range slices.Concat(plain, keys) {
		columns = append(columns, column.(Object))
	}
	return columns
}

// check holds a TableInput to the constraints of the API reference.
func check(table Object) (problem string) {
	isLine := func(value string, limit int) bool {
		return utf8.RuneCountInString(value) <= limit && !strings.ContainsFunc(value, func(r rune) bool { return r < ' ' && r != '\t' })
	}
	for key := range table {
		if !slices.Contains(inputFields, key) {
			return "unknown field " + key
		}
	}
	for _, column := range Columns(table) {
		if name := text(column, "Name"); name == "" || !isLine(name, 255) || !isLine(text(column, "Type"), 131072) || !isLine(text(column, "Comment"), 255) {
			return "a column failed to satisfy a constraint"
		}
	}
	keys, _ := table["PartitionKeys"].([]any)
	if slices.ContainsFunc(keys, func(key any) bool { return key.(Object)["Parameters"] != nil }) {
		return "Parameters not supported for partition columns"
	}
	parameters, _ := table["Parameters"].(Object)
	for key := range parameters {
		if !isLine(key, 255) || len(text(parameters, key)) > 512000 {
			return "a parameter failed to satisfy a constraint"
		}
	}
	if !isLine(text(table, "Name"), 255) || utf8.RuneCountInString(text(table, "Description")) > 2048 {
		return "the name or description failed to satisfy a constraint"
	}
	return ""
}
