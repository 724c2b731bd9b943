package hivetest

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/delta/delta/internal/catalog/metastore/wire"
)

const createTable = "create_table_with_environment_context"

// metaExceptions has the id of that exception in each method. The numbers here are those of hive_metastore.thrift.
var metaExceptions = map[string]int16{
	"get_all_databases": 1, "get_database": 2, "get_all_tables": 1, "get_table_req": 1, "get_table_objects_by_name_req": 1,
	createTable: 3, "alter_table_with_environment_context": 2, "drop_table": 2,
}

func throw(id int16, message string) wire.Struct { return wire.Struct{id: wire.Struct{1: message}} }

func (s *Server) database(name string) (_ *database, exists bool) {
	if db := s.databases[strings.ToLower(name)]; db != nil {
		return db, true
	}
	return &database{}, false
}

func (s *Server) carryOut(method string, arguments wire.Struct) wire.Struct {
	s.mu.Lock()
	defer s.mu.Unlock()
	db, exists := s.database(arguments.Text(1))
	request := arguments.Struct(1)
	switch method {
	case "get_all_databases":
		return wire.Struct{0: wire.ListOf(slices.Sorted(maps.Keys(s.databases))...)}
	case "get_database":
		if !exists {
			return throw(1, arguments.Text(1))
		}
		return wire.Struct{0: wire.Struct{1: arguments.Text(1), 3: db.location}}
	case "get_all_tables":
		return wire.Struct{0: wire.ListOf(slices.Sorted(maps.Keys(db.tables))...)}
	case "get_table_req":
		if db, _ := s.database(request.Text(1)); db.tables[request.Text(2)] != nil {
			return wire.Struct{0: wire.Struct{1: db.tables[request.Text(2)]}}
		}
		return throw(2, "table not found")
	case "get_table_objects_by_name_req":
		db, _ := s.database(request.Text(1))
		var tables []wire.Struct
		for _, name := range wire.Items[string](request, 2) {
			if table := db.tables[name]; table != nil {
				tables = append(tables, table)
			}
		}
		return wire.Struct{0: wire.Struct{1: wire.ListOf(tables...)}}
	case createTable:
		return s.create(request)
	case "alter_table_with_environment_context":
		return s.alter(db, arguments.Text(2), arguments.Struct(3), arguments.Struct(4).Dictionary(1))
	}
	return db.drop(arguments.Text(2), arguments[3] == true)
}

// makeFolder returns the folder of a new table if it was missing. Hive deletes that, with all in it, if the create fails.
func makeFolder(table wire.Struct) (made string) {
	folder, isLocal := strings.CutPrefix(table.Struct(7).Text(2), "file://")
	if !isLocal || os.Mkdir(folder, 0o700) != nil {
		return ""
	}
	return folder
}

func (s *Server) create(table wire.Struct) wire.Struct {
	db, exists := s.database(table.Text(2))
	switch {
	case !exists:
		return throw(2, table.Text(2))
	case db.tables[table.Text(1)] != nil:
		return throw(1, "Table "+table.Text(1)+" already exists")
	case checkColumns(table) != "":
		return throw(2, checkColumns(table))
	}
	parameters := table.Dictionary(9)
	parameters["transient_lastDdlTime"] = "1700000000"
	if parameters["EXTERNAL"] != "TRUE" {
		table = table.With(12, "MANAGED_TABLE")
	}
	db.tables[table.Text(1)] = table.With(9, wire.MapOf(parameters))
	return nil
}

func (s *Server) alter(db *database, name string, table wire.Struct, environment map[string]string) wire.Struct {
	old := db.tables[name]
	key, isConditional := environment["expected_parameter_key"]
	switch {
	case old == nil:
		return throw(1, "table doesn't exist")
	case isConditional && !s.ignoresConditions && old.Dictionary(9)[key] != environment["expected_parameter_value"]:
		return throw(2, "The table has been modified. The parameter value for key '"+key+"' is another")
	case checkColumns(table) != "":
		return throw(1, checkColumns(table))
	case len(wire.Items[wire.Struct](old, 8)) != len(wire.Items[wire.Struct](table, 8)):
		return throw(1, "partition keys can not be changed.")
	}
	before, after := Columns(old), Columns(table)
	for i := range min(len(before), len(after)) {
		if before[i].Text(2) != after[i].Text(2) {
			return throw(1, "The following columns have types incompatible with the existing columns in their respective positions :\n"+after[i].Text(1))
		}
	}
	db.tables[name] = table
	return nil
}

func (db *database) drop(name string, deleteData bool) wire.Struct {
	table := db.tables[name]
	if table == nil {
		return throw(1, name+" doesn't exist")
	}
	delete(db.tables, name)
	if deleteData && (table.Text(12) == "MANAGED_TABLE" || strings.EqualFold(table.Dictionary(9)["external.table.purge"], "true")) {
		if err := os.RemoveAll(strings.TrimPrefix(table.Struct(7).Text(2), "file:")); err != nil {
			return throw(2, err.Error())
		}
	}
	return nil
}

// Columns returns those of a table, without its partition keys.
func Columns(table wire.Struct) []wire.Struct { return wire.Items[wire.Struct](table.Struct(7), 1) }

// checkColumns has a lower limit than the client expects, as a server may.
func checkColumns(table wire.Struct) (problem string) {
	for _, column := range Columns(table) {
		if len(column.Text(2)) > 2000 {
			return "Invalid column type name is too long: " + column.Text(2)
		}
	}
	return ""
}
