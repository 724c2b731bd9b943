package hive

import (
	"maps"
	"os/user"

	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/internal/catalog/metastore"
	"github.com/delta/delta/internal/catalog/metastore/wire"
)

// The ids of the fields of Table, StorageDescriptor, SerDeInfo and FieldSchema in hive_metastore.thrift.
const (
	tableName, tableDatabase, tableOwner, tableStorage  = 1, 2, 3, 7
	tablePartitionKeys, tableParameters, tableType      = 8, 9, 12
	storageColumns, storageLocation, storageInputFormat = 1, 2, 3
	storageOutputFormat, storageBuckets, storageSerde   = 4, 6, 7
	storageBucketBy, storageSortBy, storageParameters   = 8, 9, 10
	serdeLibrary, serdeParameters                       = 2, 3
	columnName, columnType, columnComment               = 1, 2, 3
)

const commentKey = "comment"

func recordOf(table wire.Struct) metastore.Record {
	storage, parameters := table.Struct(tableStorage), table.Dictionary(tableParameters)
	return metastore.Record{
		Type: table.Text(tableType), Location: storage.Text(storageLocation), InputFormat: storage.Text(storageInputFormat),
		SerdeParameters: storage.Struct(storageSerde).Dictionary(serdeParameters),
		Parameters:      parameters, Comment: parameters[commentKey],
		Columns: columnsOf(storage, storageColumns), PartitionKeys: columnsOf(table, tablePartitionKeys),
	}
}

func columnsOf(parent wire.Struct, id int16) (columns []metastore.Column) {
	for _, column := range wire.Items[wire.Struct](parent, id) {
		columns = append(columns, metastore.Column{Name: column.Text(columnName), Type: column.Text(columnType), Comment: column.Text(columnComment)})
	}
	return columns
}

func newTable(name catalog.Name, record metastore.Record) wire.Struct {
	var owner string
	if current, err := user.Current(); err == nil {
		owner = current.Username
	}
	return described(wire.Struct{
		tableName: name.Table, tableDatabase: name.Schema, tableOwner: owner, tableType: record.Type,
		tablePartitionKeys: wire.ListOf[wire.Struct](),
		tableStorage: wire.Struct{
			storageLocation: record.Location, storageInputFormat: record.InputFormat, storageOutputFormat: record.OutputFormat,
			storageSerde:   wire.Struct{serdeLibrary: record.Serde, serdeParameters: wire.MapOf(record.SerdeParameters)},
			storageBuckets: int32(-1), storageBucketBy: wire.ListOf[string](), storageSortBy: wire.ListOf[wire.Struct](),
			storageParameters: wire.MapOf(nil),
		},
	}, record)
}

// described returns a copy of a table with the parameters, comment and columns of a record.
func described(table wire.Struct, record metastore.Record) wire.Struct {
	parameters := maps.Clone(record.Parameters)
	if delete(parameters, commentKey); record.Comment != "" {
		parameters[commentKey] = record.Comment
	}
	columns := make([]wire.Struct, len(record.Columns))
	for i, column := range record.Columns {
		if columns[i] = (wire.Struct{columnName: column.Name, columnType: column.Type}); column.Comment != "" {
			columns[i][columnComment] = column.Comment
		}
	}
	storage := table.Struct(tableStorage).With(storageColumns, wire.ListOf(columns...))
	return table.With(tableStorage, storage).With(tableParameters, wire.MapOf(parameters))
}
