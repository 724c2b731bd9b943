// Package checkpointio reads and writes the files that fold a table's log:
// classic, multi-part and V2 checkpoints, and the pointer to the newest one.
// File actions stay in columns, and are streamed.
package checkpointio

import (
	"fmt"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const (
	textMap   = "MAP<STRING, STRING>"
	vectorDDL = "STRUCT<storageType: STRING, pathOrInlineDv: STRING, offset: INT, sizeInBytes: INT, cardinality: BIGINT>"
)

// The positions of the fields of addColumn.
const (
	pathField = iota
	partitionsField
	sizeField
	modifiedField
	dataChangeField
	statsField
	tagsField
	vectorField
	baseRowField
	rowVersionField
	clusteringField
	addFields
)

var (
	addColumn = mustParse(`add STRUCT<path: STRING, partitionValues: ` + textMap + `, size: BIGINT,
		modificationTime: BIGINT, dataChange: BOOLEAN, stats: STRING, tags: ` + textMap + `,
		deletionVector: ` + vectorDDL + `, baseRowId: BIGINT, defaultRowCommitVersion: BIGINT, clusteringProvider: STRING>`)[0]

	removeColumn = mustParse(`remove STRUCT<path: STRING, deletionTimestamp: BIGINT, dataChange: BOOLEAN,
		extendedFileMetadata: BOOLEAN, partitionValues: ` + textMap + `, size: BIGINT,
		deletionVector: ` + vectorDDL + `, baseRowId: BIGINT, defaultRowCommitVersion: BIGINT>`)[0]

	// The first field of each of these is one that the action always has.
	summaryColumns = mustParse(`
		protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT, readerFeatures: ARRAY<STRING>, writerFeatures: ARRAY<STRING>>,
		metaData STRUCT<id: STRING, name: STRING, description: STRING, format: STRUCT<provider: STRING, options: ` + textMap + `>,
			schemaString: STRING, partitionColumns: ARRAY<STRING>, configuration: ` + textMap + `, createdTime: BIGINT>,
		txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>,
		domainMetadata STRUCT<domain: STRING, configuration: STRING, removed: BOOLEAN>`)

	v2Columns = mustParse(`
		checkpointMetadata STRUCT<version: BIGINT, tags: ` + textMap + `>,
		sidecar STRUCT<path: STRING, sizeInBytes: BIGINT, modificationTime: BIGINT, tags: ` + textMap + `>`)
)

func mustParse(ddl string) schema.Schema {
	parsed, err := schema.Parse(ddl)
	if err != nil {
		panic(err)
	}
	return parsed
}

func structOf(fields schema.Schema) schema.Type {
	return schema.Type{Kind: schema.Struct, Fields: fields}
}

// summaryAction converts one value of a summary column. Such rows are few, so
// they go through the log's own codec.
func summaryAction(column schema.Field, value any) (action actions.Action, err error) {
	line := values.AppendJSON(nil, structOf(schema.Schema{column}), []any{value})
	if err := json.Unmarshal(line, &action); err != nil {
		return action, fmt.Errorf("malformed %s action: %w", column.Name, err)
	}
	return action, nil
}

// summaryRow is the reverse of summaryAction, for all the columns.
func summaryRow(columns schema.Schema, action actions.Action) ([]any, error) {
	line, err := json.Marshal(&action)
	if err != nil {
		return nil, err
	}
	row, err := values.ParseJSON(structOf(columns), line)
	if err != nil {
		return nil, fmt.Errorf("cannot store %.200s: %w", line, err)
	}
	return row.([]any), nil
}
