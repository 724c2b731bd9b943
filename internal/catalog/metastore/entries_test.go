package metastore_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/glue"
	"github.com/delta/delta/deltalog/catalog/hive"
	"github.com/delta/delta/internal/testkit/gluetest"
	"github.com/delta/delta/internal/testkit/hivetest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const provider = "spark.sql.sources.provider"

func entryOf(kind string, parameters object, location string, serde object) object {
	return object{"Name": "orders", "TableType": kind, "Parameters": parameters, "StorageDescriptor": object{
		"Location": location, "SerdeInfo": object{"Parameters": serde},
		"InputFormat": "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat",
	}}
}

func TestEachEnginesEntryLeadsToItsTable(t *testing.T) {
	l := newLake(t)
	for want, entry := range map[string]object{
		"s3a://lake/spark":      entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "s3a://lake/orders-__PLACEHOLDER__", object{"path": "s3a://lake/spark"}),
		"s3://lake/trino":       entryOf("MANAGED_TABLE", object{provider: "DELTA"}, "s3://lake/trino", object{"path": "s3://lake/trino"}),
		"s3://lake/athena a%20": entryOf("EXTERNAL_TABLE", object{"table_type": "DELTA"}, "s3://lake/athena a%20", nil),
		"s3://lake/uniform":     entryOf("EXTERNAL_TABLE", object{provider: "delta", "table_type": "ICEBERG"}, "", object{"PATH": "s3://lake/uniform"}),
		"/lake/a b%20c":         entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "", object{"path": "file:/lake/a b%20c"}),
		"/lake/slashes":         entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "file:///lake/slashes", nil),
	} {
		l.Put("sales", entry)
		if found := l.find(); filepath.ToSlash(found.Location) != want || found.Managed {
			t.Errorf("got %+v, want %s", found, want)
		}
	}
	l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "s3://lake/orders-__PLACEHOLDER__", nil))
	_, err := l.catalog.Find(t.Context(), orders)
	tt.Fails(t, err, "does not say where the table is")
}

func TestWhatIsNoDeltaTableIsNamedAndLeftAlone(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	table := l.byPath()
	for want, entry := range map[string]object{
		"is a view":                          entryOf("VIRTUAL_VIEW", object{provider: "delta"}, l.dir+"/orders", nil),
		"in the format iceberg":              entryOf("EXTERNAL_TABLE", object{"table_type": "ICEBERG"}, "s3://lake/a", nil),
		"in the format parquet":              entryOf("EXTERNAL_TABLE", object{provider: "parquet"}, "s3://lake/a", nil),
		"stored with MapredParquetInputForm": entryOf("EXTERNAL_TABLE", object{"classification": "delta"}, "s3://lake/a", nil),
		"a transactional Hive table":         entryOf("MANAGED_TABLE", object{"transactional": "true"}, "s3://lake/a", nil),
		"names no format":                    {"Name": "orders"},
	} {
		l.Put("sales", entry)
		l.equal(tt.Must(l.catalog.Tables(t.Context(), "sales"))(t), "[]")
		_, notCreated := catalog.Create(t.Context(), l.catalog, orders, l.definition("id INT"), nil)
		notRemoved, notRegistered := l.catalog.Remove(t.Context(), orders), catalog.Register(t.Context(), l.catalog, orders, table)
		for _, err := range []error{notCreated, notRemoved, notRegistered} {
			tt.Fails(t, err, want)
		}
		l.equal([]bool{errors.Is(notCreated, deltalog.ErrUnsupported), errors.Is(notRegistered, deltalog.ErrTableExists), l.entry() != nil}, "[true true true]")
	}
}

func TestANewEntryIsExternalAndHasEveryType(t *testing.T) {
	l := newLake(t)
	l.create("Day DATE COMMENT 'when', a BOOLEAN, b TINYINT, c SMALLINT, d INT, e BIGINT, f FLOAT, g DOUBLE, h DECIMAL(9,2), `i j` VARCHAR(3), "+
		"k BINARY, l TIMESTAMP, m TIMESTAMP_NTZ, n VARIANT, o MAP<STRING, ARRAY<STRUCT<X: INT, y: STRING>>>, p INTERVAL DAY TO SECOND, region STRING", "region", "Day")
	l.hasColumns("a boolean", "b tinyint", "c smallint", "d int", "e bigint", "f float", "g double", "h decimal(9,2)", "i j string", "k binary", "l timestamp",
		"m timestamp", "n struct<metadata:binary,value:binary>", "o map<string,array<struct<X:int,y:string>>>", "p bigint", "region string", "day date when")
	entry, parameters, location := l.entry(), l.parameters(), "file://"+l.dir+"/orders"
	storage := entry["StorageDescriptor"].(object)
	l.equal([]any{entry["TableType"], len(entry["PartitionKeys"].([]any)), storage["Location"], storage["SerdeInfo"].(object)["Parameters"].(object)["path"]},
		[]any{"EXTERNAL_TABLE", 2, location, location})
	delete(parameters, "deltactl.copiedComments")
	l.equal(parameters, object{"EXTERNAL": "TRUE", "delta.lastUpdateVersion": "0", "spark.sql.partitionProvider": "catalog", provider: "delta", "table_type": "delta"})
}

func TestANewTableGoesToItsSchemaOrTheWarehouse(t *testing.T) {
	l := newLake(t)
	l.AddDatabase("sales", "file:"+l.dir+"/a b%20c/")
	l.create("id INT")
	tt.Must(os.Stat(l.dir + "/a b%20c/orders/_delta_log"))(t)

	l.AddDatabase("sales", "")
	_, err := l.catalog.Place(t.Context(), orders)
	tt.Fails(t, err, "no location", "warehouse")
	housed := tt.Must(glue.New(t.Context(), &glue.Options{Config: l.Config(), Warehouse: "s3://lake/tables/"}))(t)
	l.equal(tt.Must(housed.Place(t.Context(), catalog.Name{Schema: "Sales", Table: "Orders"}))(t).Location, "s3://lake/tables/sales.db/orders")
	_, err = housed.Place(t.Context(), catalog.Name{Schema: "nowhere", Table: "orders"})
	l.equal(errors.Is(err, catalog.ErrNoSchema), true)
	_, err = glue.New(t.Context(), &glue.Options{Config: l.Config(), Warehouse: "tables"})
	tt.Fails(t, err, "absolute")
}

func manyFields(count int) string {
	fields := make([]string, count)
	for i := range fields {
		fields[i] = fmt.Sprintf("field_with_a_long_name_%04d INT", i)
	}
	return strings.Join(fields, ", ")
}

func TestColumnsThatCannotBeSpeltGiveWayToThePlaceholder(t *testing.T) {
	for _, ddl := range []string{
		"odd STRUCT<`a b`: INT>", "odd STRUCT<`1`: INT>", "`a,b` INT", "`a\nb` INT", strings.Repeat("x", 256) + " INT", "odd STRUCT<" + manyFields(4200) + ">",
	} {
		l := newLake(t)
		l.create("id INT, day DATE", "day")
		l.alter(l.add(ddl))
		l.hasColumns(placeholder)
		l.alter(alter.DropColumns(schema.QuoteName(tt.Schema(t, ddl)[0].Name)))
		l.hasColumns("id int", "day date")
	}
}

func TestColumnsThatTheServiceRefusesAreOfferedOnce(t *testing.T) {
	l := newLake(t)
	l.Intercept(func(call gluetest.Call) *gluetest.Fault {
		if table, ok := call.Input["TableInput"].(object); ok && len(gluetest.Columns(table)) > 2 {
			return &gluetest.Fault{Code: "InvalidInputException", Message: "too large"}
		}
		return nil
	})
	l.create("a INT, b INT, c INT")
	l.hasColumns(placeholder)
	l.Calls()
	l.alter(alter.SetProperties(map[string]string{"x": "y"}))
	l.equal(l.Operations(), "GetTable")
	l.alter(alter.DropColumns("c"))
	l.hasColumns("a int", "b int")
	l.equal(l.parameters()["deltactl.refusedColumns"], nil)
}

func TestCommentsAreCutToFitAndOnlyOursAreTakenAway(t *testing.T) {
	l := newLake(t)
	l.create("a INT, b INT")
	l.edit(func(entry, _, _ object) { gluetest.Columns(entry)[1]["Comment"] = "by a steward" })
	l.alter(alter.SetColumnComment("a", "one\ntwo "+strings.Repeat("é", 200)), alter.SetComment(strings.Repeat("x", 3000)))
	l.hasColumns("a int one two "+strings.Repeat("é", 123), "b int by a steward")
	l.equal(l.entry()["Description"], strings.Repeat("x", 2048))
	l.alter(alter.SetColumnComment("a", ""), alter.SetComment(""))
	l.hasColumns("a int", "b int by a steward")
	l.equal(l.entry()["Description"], nil)
}

func TestSparksCopyOfTheSchemaIsKeptCurrentIfThereIsOne(t *testing.T) {
	const key, empty = "spark.sql.sources.schema", `{"type":"struct","fields":[]}`
	l := newLake(t)
	joined := func() (whole string) {
		parameters := l.parameters()
		count := tt.Must(strconv.Atoi(parameters[key+".numParts"].(string)))(t)
		for i := range count {
			part := parameters[key+".part."+strconv.Itoa(i)].(string)
			l.equal(len(part) <= 4000 && !strings.ContainsFunc(part, func(r rune) bool { return r > 127 }), true)
			whole += part
		}
		l.equal([]any{parameters[key], parameters[key+".part."+strconv.Itoa(count)]}, []any{nil, nil})
		return whole
	}
	l.create("id INT, day DATE", "day")
	l.edit(func(_, _, parameters object) { parameters[key] = empty })
	l.alter(l.add("a INT"))
	l.equal(l.parameters()[key], empty)

	l.edit(func(_, _, parameters object) {
		parameters[key], parameters[key+".numPartCols"], parameters[key+".partCol.0"] = `{"type":"struct","fields":[{"name":"id"}]}`, "1", "day"
	})
	l.alter(l.add("`größe😀` INT, "+manyFields(100)), alter.RenameColumn("day", "placed"))
	l.equal(tt.Must(schema.ParseJSON(joined()))(t), tt.Latest(t, l.byPath()).Schema())
	l.equal(l.parameters()[key+".partCol.0"], "placed")

	l.alter(alter.SetColumnComment("id", strings.Repeat("x", 600_000)))
	l.equal([]any{joined(), l.parameters()[key+".numPartCols"], l.parameters()[key+".partCol.0"]}, []any{empty, "0", nil})
}

// crashing stops a write between its name and its first commit.
type crashing struct{ catalog.Catalog }

var errCrash = errors.New("crash")

func (c crashing) Add(ctx context.Context, name catalog.Name, location string, table *deltalog.Snapshot) error {
	return errors.Join(c.Catalog.Add(ctx, name, location, table), errCrash)
}

func TestACrashAfterTheNameIsRepairedByWritingAgain(t *testing.T) {
	l, metastore := newLake(t), hivetest.New(t)
	metastore.AddDatabase("sales", "file:"+t.TempDir())
	for _, c := range []catalog.Catalog{l.catalog, tt.Must(hive.New(metastore.URL, nil))(t)} {
		write := func(c catalog.Catalog, ddl string) error {
			table := tt.Must(catalog.Open(t.Context(), c, orders, &deltalog.Options{CreateOnWrite: new(l.definition(ddl))}))(t)
			_, err := table.Append(t.Context(), tt.Rows(t, ddl, "1", "2"), nil)
			return errors.Join(err, table.Shutdown(t.Context()))
		}
		l.equal(errors.Is(write(crashing{c}, "first INT"), errCrash), true)
		l.equal(tt.Must(c.Tables(t.Context(), "sales"))(t), "[orders]")
		_, err := catalog.Open(t.Context(), c, orders, nil)
		l.equal(errors.Is(err, deltalog.ErrNoTable), true)
		tt.OK(t, write(c, "id BIGINT"))
		tt.Holds(t, tt.Must(catalog.Open(t.Context(), c, orders, nil))(t), "1", "2")
	}
	l.hasColumns("id bigint")
	l.equal(hivetest.Columns(metastore.Table("sales", "orders")), "[map[1:id 2:bigint]]")
}

func TestAPathWithoutASchemeIsNotTakenForALocalOne(t *testing.T) {
	l := newLake(t)
	l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "hdfs://cluster/data/orders", object{"path": "/data/orders"}))
	l.equal(l.find().Location, "hdfs://cluster/data/orders")

	l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, "hdfs://cluster/orders-__PLACEHOLDER__", object{"path": l.dir}))
	_, err := l.catalog.Find(t.Context(), orders)
	tt.Fails(t, err, l.dir, "which file system")
	l.AddDatabase("sales", l.dir)
	_, err = l.catalog.Place(t.Context(), orders)
	tt.Fails(t, err, l.dir, "which file system")
}

func TestCredentialsInALocationAreNotPassedOn(t *testing.T) {
	const location = "s3a://key:hunter2@lake/sales"
	l := newLake(t)
	l.AddDatabase("sales", location)
	l.Put("sales", entryOf("EXTERNAL_TABLE", object{provider: "delta"}, location, nil))
	_, notDropped := catalog.Drop(t.Context(), l.catalog, orders, nil)
	_, notPlaced := l.catalog.Place(t.Context(), orders)
	for _, err := range []error{notDropped, notPlaced} {
		tt.Fails(t, err, "holds credentials", "s3a://lake/sales")
		l.equal(strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestAResourceLinkGivesNoRightToDropItsTarget(t *testing.T) {
	l := newLake(t)
	l.create("id INT")
	tt.Append(t, l.byPath(), "1")
	target := object{"CatalogId": "111122223333", "DatabaseName": "theirs", "Name": "shared"}
	l.edit(func(entry, _, _ object) { entry["TargetTable"] = target })
	_, err := catalog.Drop(t.Context(), l.catalog, orders, &catalog.DropOptions{Purge: true})
	tt.Fails(t, err, "resource link to theirs.shared in the catalog 111122223333")
	tt.Holds(t, l.open(), "1")

	l.Put("sales", object{"Name": "orders", "TargetTable": target})
	_, err = l.catalog.Find(t.Context(), orders)
	tt.Fails(t, err, "resource link to theirs.shared", "glue:GetTable")
}

func TestOthersCommentsComeBackAfterThePlaceholder(t *testing.T) {
	l := newLake(t)
	l.create("a INT COMMENT 'from the log', b INT, c INT")
	l.edit(func(entry, _, _ object) {
		gluetest.Columns(entry)[1]["Comment"], gluetest.Columns(entry)[2]["Comment"] = "by a steward", "by another"
	})
	l.alter(l.add("`x,y` INT"))
	l.hasColumns(placeholder)
	l.alter(alter.DropColumns("`x,y`", "c"), alter.SetColumnComment("a", ""))
	l.hasColumns("a int", "b int by a steward")
	l.equal(strings.Contains(fmt.Sprint(l.parameters()), "deltactl."), false)
}

func TestAColumnWithParametersCanBecomeAPartitionKey(t *testing.T) {
	l := newLake(t)
	l.create("id INT, day DATE", "day")
	l.edit(func(entry, storage, _ object) {
		gluetest.Columns(entry)[1]["Parameters"] = object{"pii": "no"}
		storage["Columns"], entry["PartitionKeys"] = gluetest.Columns(entry), nil
	})
	l.alter(l.add("a INT"))
	l.hasColumns("id int", "a int", "day date")
}
