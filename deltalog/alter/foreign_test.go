package alter_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	_ "github.com/delta/delta/deltalog/iceberg"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const compatV2, formats = "delta.enableIcebergCompatV2", "delta.universalFormat.enabledFormats"

func convert(t *testing.T, store logstore.Store, options alter.ConvertOptions) error {
	options.Table = &deltalog.Options{Store: store}
	_, err := alter.Convert(t.Context(), "", &options)
	return err
}

// arrowParquet returns another library's file of one row, which is given as JSON.
func arrowParquet(t *testing.T, row string, footer map[string]string, fields ...arrow.Field) string {
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(fields, nil), strings.NewReader("["+row+"]"))
	tt.OK(t, err)
	var content bytes.Buffer
	writer := tt.Must(pqarrow.NewFileWriter(batch.Schema(), &content, nil, pqarrow.DefaultWriterProps()))(t)
	for key, value := range footer {
		tt.OK(t, writer.AppendKeyValueMetadata(key, value))
	}
	tt.OK(t, writer.Write(batch))
	tt.OK(t, writer.Close())
	return content.String()
}

func int96Parquet(t *testing.T) string {
	root := tt.Must(pqschema.NewGroupNode("schema", parquet.Repetitions.Required, pqschema.FieldList{
		pqschema.NewInt96Node("a", parquet.Repetitions.Required, -1),
	}, -1))(t)
	var content bytes.Buffer
	writer := file.NewParquetWriter(&content, root)
	column := tt.Must(tt.Must(writer.AppendRowGroupChecked())(t).NextColumn())(t).(*file.Int96ColumnChunkWriter)
	tt.Must(column.WriteBatch([]parquet.Int96{parquet.NewInt96([3]uint32{0, 0, 2_440_588})}, nil, nil))(t)
	tt.OK(t, writer.Close())
	return content.String()
}

func TestConvertRefusesAColumnInTwoLetterCases(t *testing.T) {
	for _, ddl := range []string{"Market INT", "s STRUCT<Market: INT>", "l ARRAY<STRUCT<Market: INT>>", "m MAP<INT, STRUCT<Market: INT>>"} {
		// The second file is in the first task, or in another.
		for _, between := range []int{1, 16} {
			store := logstore.Memory()
			for n := range between {
				putParquet(t, store, fmt.Sprint("a", n), ddl, "null")
			}
			putParquet(t, store, "b", strings.Replace(ddl, "Market", "market", 1), "null")
			tt.Fails(t, convert(t, store, alter.ConvertOptions{}), "market is spelt Market")
			tt.Same(t, tt.Names(t, store, "_delta_log"))
		}
	}
}

func TestConvertRefusesFilesWhoseRowsCannotBeRead(t *testing.T) {
	for words, change := range map[string]func([]byte){
		// In the footer, the codec follows the column's name.
		"LZO":     func(content []byte) { content[bytes.LastIndex(content, []byte("id\x15\x02"))+3] = 6 },
		"corrupt": func(content []byte) { clear(content[4:12]) },
	} {
		store := logstore.Memory()
		putParquet(t, store, "1.parquet", "id INT", "1", "2")
		content := tt.Must(logstore.ReadAll(t.Context(), store, "1.parquet"))(t)
		change(content)
		tt.Put(t, store, "1.parquet", string(content))
		tt.Fails(t, convert(t, store, alter.ConvertOptions{}), "1.parquet cannot be read", words)
		options := &alter.ConvertOptions{Table: &deltalog.Options{Store: store}}
		_, err := alter.RunConvertTask(t.Context(), "", tt.Must(alter.PlanConvert(t.Context(), "", options))(t)[0], options)
		tt.Fails(t, err, words)
		tt.OK(t, convert(t, store, alter.ConvertOptions{FootersOnly: true}))
	}
}

func TestConvertGivesNoZoneToATimeThatHasNone(t *testing.T) {
	for directory, want := range map[string]string{
		"2024-01-01 10%3A00%3A00": "2024-01-01 10:00:00.000000", "2024-01-01T10%3A00%3A00+01%3A00": "2024-01-01T09:00:00.000000Z",
	} {
		store := logstore.Memory()
		putParquet(t, store, "at="+directory+"/1.parquet", "id INT", "1")
		tt.OK(t, convert(t, store, alter.ConvertOptions{PartitionBy: tt.Schema(t, "at TIMESTAMP")}))
		tt.Same(t, []string{tt.Files(t, store)[0].PartitionValues["at"]}, want)
	}
}

func TestFilesThatIcebergWouldMisreadAreRefusedOrRewritten(t *testing.T) {
	number, day := arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int32}, arrow.Field{Name: "a", Type: arrow.FixedWidthTypes.Date32}
	typed := func(t arrow.DataType) arrow.Field { return arrow.Field{Name: "a", Type: t} }
	numbered := func(id string) arrow.Field {
		return arrow.Field{Name: "a", Type: number.Type, Metadata: arrow.MetadataFrom(map[string]string{"PARQUET:field_id": id})}
	}
	partition := arrow.Field{Name: "p", Type: arrow.PrimitiveTypes.Int64}
	legacy := map[string]string{"org.apache.spark.version": "2.4.8"}
	for _, c := range []struct{ name, content, respelt, says string }{
		{name: "f", content: arrowParquet(t, `{"a":1}`, nil, number)},
		{name: "f", content: arrowParquet(t, `{"a":1}`, nil, numbered("1"))},
		{name: "f", content: arrowParquet(t, `{"a":1}`, nil, numbered("7")), says: "field ids of its own"},
		{name: "f", content: arrowParquet(t, `{"a":1}`, nil, number), respelt: "A", says: "letter case"},
		{name: "f", content: int96Parquet(t), says: "INT96"},
		{name: "f", content: arrowParquet(t, `{"a":"2020-01-01"}`, legacy, day)},
		{name: "f", content: arrowParquet(t, `{"a":"1000-01-01"}`, legacy, day), says: "Julian"},
		{name: "f", content: arrowParquet(t, `{"a":4000000000}`, nil, typed(arrow.PrimitiveTypes.Uint32)), says: "without a sign"},
		{name: "f", content: arrowParquet(t, `{"a":1}`, nil, typed(arrow.FixedWidthTypes.Timestamp_ms)), says: "microseconds"},
		{name: "f", content: arrowParquet(t, `{"a":[1]}`, nil, typed(arrow.ListOf(number.Type))), says: "within arrays"},
		{name: "p=1/f", content: arrowParquet(t, `{"a":1,"p":1}`, nil, number, partition)},
		{name: "p=1/f", content: arrowParquet(t, `{"a":1,"p":2}`, nil, number, partition), says: "partition column p"},
		{name: "p=1/f", content: arrowParquet(t, `{"p":1,"b":1}`, nil, arrow.Field{Name: "p", Type: arrow.PrimitiveTypes.Float64},
			arrow.Field{Name: "b", Type: number.Type}), says: "as DOUBLE, not BIGINT"},
		{name: "p=1/f", content: arrowParquet(t, `{"a":1}`, nil, number), says: "partition column p"},
	} {
		store := logstore.Memory()
		tt.Put(t, store, c.name, c.content)
		var options alter.ConvertOptions
		if c.name != "f" {
			options.PartitionBy = tt.Schema(t, "p BIGINT")
		}
		tt.OK(t, convert(t, store, options))
		if c.respelt != "" {
			tt.Respell(t, store, 0, `\"a\"`, `\"`+c.respelt+`\"`)
		}
		table := tt.Open(t, store)
		rows := tt.Read(t, tt.Latest(t, table), "")
		changes := []alter.Change{set(compatV2, "true"), set("delta.enableRowTracking", "true")}
		if _, err := alter.Apply(t.Context(), table, changes, nil); c.says == "" {
			tt.OK(t, err)
		} else {
			tt.Fails(t, err, c.says, "--rewrite")
		}
		tt.Must(alter.Apply(t.Context(), table, changes, &alter.Options{Rewrite: true}))(t)
		tt.Holds(t, table, rows...)
		if files := tt.Files(t, store); len(files) != 1 || (files[0].Path == c.name) != (c.says == "") || files[0].DataChange || files[0].BaseRowID == nil {
			t.Fatalf("%q leaves %+v", c.says, files[0])
		}
		// Sharing the table looks at the files again.
		apply(t, table, set(formats, "iceberg"))
	}
}

func TestFormatsThatWouldNotBeWrittenAreRefused(t *testing.T) {
	table := create(t, "id INT")
	try := func(changes ...alter.Change) error {
		_, err := alter.Apply(t.Context(), table, changes, nil)
		return err
	}
	tt.Fails(t, try(set(formats, "iceberg")), compatV2)
	tt.Fails(t, try(set("delta.enableIcebergCompatV1", "true"), set(formats, "iceberg")), compatV2)
	tt.Fails(t, try(set(formats, "hudi")), "hudi")
	tt.OK(t, try(set(formats, "iceberg"), set(compatV2, "true")))
	tt.Fails(t, try(alter.UnsetProperties(compatV2)), formats)
	tt.OK(t, try(alter.UnsetProperties(compatV2), alter.UnsetProperties(formats)))
	_, err := deltalog.Create(t.Context(), t.TempDir(), deltalog.Definition{Schema: tt.Schema(t, "id INT"), Properties: map[string]string{formats: "iceberg"}}, nil)
	tt.Fails(t, err, compatV2)

	store := logstore.Memory()
	tt.OK(t, tt.Create(t, store, "id INT", "k=v").Close())
	tt.Respell(t, store, 0, `"k":"v"`, `"`+formats+`":"hudi,iceberg"`)
	apply(t, tt.Open(t, store), set("owner", "another writer"))
}

func TestRestoreNeverLeavesIcebergReadersBehind(t *testing.T) {
	table := create(t, "id INT")
	plain := tt.Latest(t, table)
	apply(t, table, set(compatV2, "true"))
	compatible := tt.Latest(t, table)
	apply(t, table, set(formats, "iceberg"))
	tt.Append(t, table, "1")
	_, err := alter.Restore(t.Context(), table, plain, nil)
	tt.Fails(t, err, "Iceberg readers", formats)
	tt.Must(alter.Restore(t.Context(), table, compatible, nil))(t)
	tt.Holds(t, table)
	tt.Same(t, []string{tt.Latest(t, table).Metadata().Configuration[formats]}, "iceberg")
	apply(t, table, alter.UnsetProperties(formats))
	tt.Must(alter.Restore(t.Context(), table, plain, nil))(t)
}
