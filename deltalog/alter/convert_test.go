package alter_test

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/parquetio"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// putParquet writes each row as a row group.
func putParquet(t *testing.T, store logstore.Store, name, ddl string, rows ...string) {
	var content bytes.Buffer
	writer := tt.Must(parquetio.NewWriter(&content, tt.Schema(t, ddl), parquetio.WriterOptions{RowGroupRows: 1}))(t)
	for batches := tt.Rows(t, ddl, rows...); batches.Next(); {
		tt.OK(t, writer.Write(batches.RecordBatch().Columns(), len(rows)))
	}
	tt.OK(t, writer.Close())
	tt.OK(t, store.Put(t.Context(), name, &content))
}

func TestConvertReadsPartitionsSchemasAndStatistics(t *testing.T) {
	store := logstore.Memory()
	putParquet(t, store, "day=2025-01-02/zip=007/n=01/s=a%2Fb+c%/1.parquet", "id SMALLINT", "5", "null", "1", "3")
	putParquet(t, store, "day=__HIVE_DEFAULT_PARTITION__/zip=12/n=2/s=x y/2", "id INT, tags ARRAY<STRING>", `9,["t"]`)
	for _, hidden := range []string{"_SUCCESS", "_temporary/0/x", "day=2025-01-02/.1.crc"} {
		tt.Put(t, store, hidden, "x")
	}
	var reported int64
	result := tt.Must(alter.Convert(t.Context(), "", &alter.ConvertOptions{
		PartitionBy: tt.Schema(t, "n INT"), Table: &deltalog.Options{Store: store}, Progress: func(done, _ int64) { reported = done },
	}))(t)
	if result.Rows != 5 || reported != 2 {
		t.Errorf("got %+v after %d files", result, reported)
	}
	table := tt.Open(t, store)
	latest := tt.Latest(t, table)
	tt.Same(t, []string{latest.Schema().String()}, tt.Schema(t, "id INT, tags ARRAY<STRING>, day DATE, zip STRING, n INT, s STRING").String())
	tt.Same(t, tt.Read(t, latest, "id >= 5"), `5,null,"2025-01-02","007",1,"a/b+c%"`, `9,["t"],null,"12",2,"x y"`)
	tt.Same(t, []string{filesAtHead(t, table)[0].Stats}, `{"numRecords":4,"minValues":{"id":1},"maxValues":{"id":5},"nullCount":{"id":1}}`)
}

func TestConvertNamesWhatIsWrongAndWritesNothing(t *testing.T) {
	for _, c := range []struct{ name, ddl, given, says string }{
		{name: "p=a/notes.txt", says: "notes.txt cannot be read as Parquet"},
		{name: "top.parquet", ddl: "id INT", says: "uneven"},
		{name: "old/2.parquet", ddl: "id INT", says: "COLUMN=VALUE"},
		{name: "p=b/2.parquet", ddl: "id BIGINT", says: "column id"},
		{name: "p=b/_delta_log/0.json", says: "table of its own"},
		{name: "_spark_metadata/0", says: "_spark_metadata/ is the log"},
		{name: "p=a/_spark_metadata/0", says: "p=a/_spark_metadata/ is the log"},
		{name: ".hoodie/hoodie.properties", says: ".hoodie/ is the log"},
		{name: "_SUCCESS", given: "p DATE", says: "partition column p"},
		{name: "_SUCCESS", given: "q DATE", says: "cannot partition by q"},
	} {
		store := logstore.Memory()
		options := &alter.ConvertOptions{Table: &deltalog.Options{Store: store}}
		if putParquet(t, store, "p=a/1.parquet", "id INT", "1"); c.ddl == "" {
			tt.Put(t, store, c.name, "some text")
		} else {
			putParquet(t, store, c.name, c.ddl, "2")
		}
		if c.given != "" {
			options.PartitionBy = tt.Schema(t, c.given)
		}
		_, err := alter.Convert(t.Context(), "", options)
		tt.Fails(t, err, c.says)
		tt.Same(t, tt.Names(t, store, "00000.json"))
	}
}

func TestConvertRefusesNanosecondTimestamps(t *testing.T) {
	nanoseconds := pqschema.NewTimestampLogicalType(true, pqschema.TimeUnitNanos)
	leaf := tt.Must(pqschema.NewPrimitiveNodeLogical("at", parquet.Repetitions.Optional, nanoseconds, parquet.Types.Int64, -1, -1))(t)
	event := tt.Must(pqschema.NewGroupNode("event", parquet.Repetitions.Optional, pqschema.FieldList{leaf}, -1))(t)
	root := tt.Must(pqschema.NewGroupNode("schema", parquet.Repetitions.Required, pqschema.FieldList{event}, -1))(t)
	var content bytes.Buffer
	tt.OK(t, file.NewParquetWriter(&content, root).Close())
	store := logstore.Memory()
	tt.Put(t, store, "1.parquet", content.String())
	_, err := alter.Convert(t.Context(), "", &alter.ConvertOptions{Table: &deltalog.Options{Store: store}})
	tt.Fails(t, err, "1.parquet: column event.at holds timestamps in nanoseconds")
}
