package hive

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/metastore"
	"github.com/delta/delta/internal/catalog/metastore/wire"
)

// The calls that versions 2.3 to 4 all have.
var (
	getAllDatabases = method{"get_all_databases", []string{metaException}, true}
	getDatabase     = method{"get_database", []string{noSuchObject, metaException}, true}
	getAllTables    = method{"get_all_tables", []string{metaException}, true}
	getTable        = method{"get_table_req", []string{metaException, noSuchObject}, true}
	getTables       = method{"get_table_objects_by_name_req", []string{metaException, invalidOperation, unknownDatabase}, true}
	createTable     = method{"create_table_with_environment_context", []string{alreadyExists, invalidObject, metaException, noSuchObject}, false}
	alterTable      = method{"alter_table_with_environment_context", []string{invalidOperation, metaException}, false}
	dropTable       = method{"drop_table", []string{noSuchObject, metaException}, false}
)

const (
	tablesPerCall    = 100
	databaseLocation = 3
	// noStatistics keeps the server from listing a table's files.
	noStatistics = "DO_NOT_UPDATE_STATS"
)

// capabilities holds INSERT_ONLY_TABLES, without which one such table fails the listing of its database.
var capabilities = wire.Struct{1: wire.ListOf[int32](2)}

type service struct{ *client }

// picksCatalog reports whether Hive would read a database's name as "@catalog#database".
func picksCatalog(schema string) bool { return strings.HasPrefix(schema, "@") }

func noSchema(schema string) error {
	return errs.New(catalog.ErrNoSchema, "the Hive Metastore has no database %s", schema)
}

func noTable(name catalog.Name) error {
	return errs.New(errs.ErrNoTable, "the Hive Metastore has no table %s", name)
}

func (s service) Schemas(ctx context.Context) ([]string, error) {
	reply, err := s.call(ctx, getAllDatabases, nil)
	return wire.Items[string](reply, 0), needing(err, "list", "the databases")
}

func (s service) SchemaLocation(ctx context.Context, schema string) (string, error) {
	if picksCatalog(schema) {
		return "", noSchema(schema)
	}
	reply, err := s.call(ctx, getDatabase, wire.Struct{1: schema})
	if thrown(err).name == noSuchObject {
		return "", noSchema(schema)
	}
	return reply.Struct(0).Text(databaseLocation), needing(err, "read the database", schema)
}

func (s service) Each(ctx context.Context, schema string, visit func(string, metastore.Record)) error {
	// A database that is missing lists as empty.
	if _, err := s.SchemaLocation(ctx, schema); err != nil {
		return err
	}
	reply, err := s.call(ctx, getAllTables, wire.Struct{1: schema})
	if err != nil {
		return needing(err, "list the tables of", schema)
	}
	for names := range slices.Chunk(wire.Items[string](reply, 0), tablesPerCall) {
		reply, err := s.call(ctx, getTables, wire.Struct{1: wire.Struct{1: schema, 2: wire.ListOf(names...), 3: capabilities}})
		if err != nil {
			return needing(err, "read the tables of", schema)
		}
		for _, table := range wire.Items[wire.Struct](reply.Struct(0), 1) {
			visit(table.Text(tableName), recordOf(table))
		}
	}
	return nil
}

func (s service) Get(ctx context.Context, name catalog.Name) (metastore.Record, error) {
	if picksCatalog(name.Schema) {
		return metastore.Record{}, noTable(name)
	}
	reply, err := s.call(ctx, getTable, wire.Struct{1: wire.Struct{1: name.Schema, 2: name.Table, 3: capabilities}})
	table := reply.Struct(0).Struct(1)
	switch {
	case thrown(err).name == noSuchObject:
		return metastore.Record{}, noTable(name)
	case err != nil:
		return metastore.Record{}, needing(err, "read the table", name)
	case table == nil:
		return metastore.Record{}, errEmpty(getTable)
	}
	record := recordOf(table)
	record.Replace = func(ctx context.Context, next metastore.Record) error { return s.replace(ctx, name, table, next) }
	return record, nil
}

func (s service) Create(ctx context.Context, name catalog.Name, record metastore.Record) error {
	environment := wire.Struct{1: wire.MapOf(map[string]string{noStatistics: "true"})}
	_, err := s.call(ctx, createTable, wire.Struct{1: newTable(name, record), 2: environment})
	// Which exception stands for a missing database depends on the version.
	if kind := thrown(err).name; kind == noSuchObject || kind == invalidObject {
		if _, lookup := s.SchemaLocation(ctx, name.Schema); errors.Is(lookup, catalog.ErrNoSchema) {
			return lookup
		}
	}
	return needing(err, "create tables in", name.Schema)
}

func (s service) Delete(ctx context.Context, name catalog.Name) error {
	// With true, Hive would delete the folder of a managed table, and of one with external.table.purge.
	const deleteData = false
	_, err := s.call(ctx, dropTable, wire.Struct{1: name.Schema, 2: name.Table, 3: deleteData})
	if thrown(err).name == noSuchObject {
		return noTable(name)
	}
	return needing(err, "drop the table", name)
}
