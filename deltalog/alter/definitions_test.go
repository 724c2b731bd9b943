package alter_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const statsColumns = "delta.dataSkippingStatsColumns"

func refuses(t *testing.T, table *deltalog.Table, words string, changes ...alter.Change) {
	t.Helper()
	_, err := alter.Apply(t.Context(), table, changes, nil)
	tt.Fails(t, err, words)
}

func overwriteSchema(t *testing.T, table *deltalog.Table, ddl string, values ...string) error {
	_, err := table.Overwrite(t.Context(), tt.Rows(t, ddl, values...), &deltalog.OverwriteOptions{OverwriteSchema: true})
	return err
}

func TestCreateRefusesWhatSparkOrTheProtocolRefuses(t *testing.T) {
	const manifests = "delta.compatibility.symlinkFormatManifest.enabled=true "
	for _, c := range []struct{ column, properties, cluster, says string }{
		{column: "g BIGINT GENERATED ALWAYS AS (id + 1)", says: "it gives INT"},
		{column: "g TIMESTAMP GENERATED ALWAYS AS (current_timestamp)", says: "changes with time"},
		{column: "g INT GENERATED ALWAYS AS (year(now()) - id)", says: "changes with time"},
		{column: "g STRING GENERATED ALWAYS AS (split_part(p, 'a', 1))", says: "Spark refuses"},
		{column: "g DOUBLE GENERATED ALWAYS AS (id + rand())", says: "another value each time"},
		{column: "g STRING DEFAULT uuid()", says: "another value each time"},
		{column: "x INT", properties: "delta.constraints.c=x>rand()", says: "another value each time"},
		{column: "g VARIANT GENERATED ALWAYS AS (parse_json(p))", says: "VARIANT cannot be generated"},
		{column: "v VARIANT DEFAULT parse_json('1')", says: "only to NULL"},
		{column: "a ARRAY<STRUCT<x: INT NOT NULL>>", says: "NOT NULL"},
		{column: "s STRUCT<m: MAP<INT, ARRAY<STRUCT<t: STRUCT<x: INT NOT NULL>>>>>", says: "column s.m has NOT NULL"},
		{column: "x INT", properties: statsColumns + "=y", says: "no column y"},
		{column: "x INT", properties: statsColumns + "=P", says: "partition column"},
		{column: "s STRUCT<x: INT>", properties: statsColumns + "=s,s.x", says: "twice"},
		{column: "x BOOLEAN", properties: statsColumns + "=x", says: "no bounds"},
		{column: "x INT", properties: statsColumns + "=id", cluster: "x", says: "no statistics"},
		{column: "x INT", properties: "delta.dataSkippingNumIndexedCols=2", cluster: "x", says: "no statistics"},
		{column: "x INT", properties: "delta.columnMapping.maxColumnId=9", says: "maintained"},
		{column: "x INT", properties: "delta.rowTracking.materializedRowIdColumnName=x", says: "maintained"},
		{column: "x INT", properties: "delta.inCommitTimestampEnablementVersion=5", says: "maintained"},
		{column: "x INT", properties: manifests + "delta.enableDeletionVectors=true", says: "deletion vectors"},
		{column: "x INT", properties: manifests + "delta.columnMapping.mode=name", says: "column mapping"},
	} {
		definition := deltalog.Definition{Schema: tt.Schema(t, "id INT, p STRING, "+c.column), Properties: map[string]string{}}
		for setting := range strings.FieldsSeq(c.properties) {
			key, value, _ := strings.Cut(setting, "=")
			definition.Properties[key] = value
		}
		if definition.ClusterBy = strings.Fields(c.cluster); c.cluster == "" {
			definition.PartitionBy = []string{"p"}
		}
		_, err := deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: logstore.Memory()})
		tt.Fails(t, err, c.says)
	}
}

func TestChangesRefuseWhatSparkOrTheProtocolRefuses(t *testing.T) {
	table := create(t, "id INT, n INT, a ARRAY<STRUCT<x: INT>>", "delta.enableRowTracking=true",
		"delta.feature.allowColumnDefaults=supported", "delta.dataSkippingNumIndexedCols=1")
	hidden := tt.Latest(t, table).Metadata().Configuration["delta.rowTracking.materializedRowIdColumnName"]
	hiddenColumn := schema.QuoteName(strings.ToUpper(hidden)) + " BIGINT"
	refuses(t, table, "with a default", alter.AddColumns("", tt.Schema(t, "d INT DEFAULT 1")...))
	refuses(t, table, "NOT NULL", alter.SetNotNull("a.element.x"))
	refuses(t, table, "row ids", alter.AddColumns("", tt.Schema(t, hiddenColumn)...))
	refuses(t, table, "row ids", set("delta.columnMapping.mode", "name"), alter.RenameColumn("n", hidden))
	refuses(t, table, "no statistics", alter.ClusterBy("n"))
	_, err := table.Append(t.Context(), tt.Rows(t, hiddenColumn, "1"), &deltalog.WriteOptions{MergeSchema: true})
	tt.Fails(t, err, "row ids")

	apply(t, table, alter.ClusterBy("n"), set(statsColumns, "n"))
	refuses(t, table, "no statistics", alter.UnsetProperties(statsColumns))
}

func TestAFlawThatATableHasBlocksNoOtherChange(t *testing.T) {
	store := logstore.Memory()
	ddl := "id INT, g INT GENERATED ALWAYS AS (id + 1), a ARRAY<STRUCT<x: INT>>"
	tt.OK(t, tt.Create(t, store, ddl, "delta.columnMapping.mode=name", statsColumns+"=id").Close())
	tt.Respell(t, store, 0, `Columns":"id"`, `Columns":"gone"`, `id + 1`, `id + 1L`,
		`\"x\",\"type\":\"integer\",\"nullable\":true`, `\"x\",\"type\":\"integer\",\"nullable\":false`)
	table := tt.Open(t, store)
	apply(t, table, alter.RenameColumn("a", "b"), alter.AddColumns("", tt.Schema(t, "z INT")...))
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil))(t)
	tt.Holds(t, table, "1,2,null,null")
}

func TestAColumnThatSharesItsNameWithRowIDsGetsNoMoreRows(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id BIGINT, n INT", "delta.enableRowTracking=true")
	hidden := tt.Latest(t, table).Metadata().Configuration["delta.rowTracking.materializedRowIdColumnName"]
	tt.OK(t, table.Close())
	tt.Respell(t, store, 0, hidden, "id")
	table = tt.Open(t, store)
	_, err := table.Append(t.Context(), tt.Rows(t, "id BIGINT", "1"), nil)
	tt.Fails(t, err, "row ids")
	apply(t, table, set("delta.columnMapping.mode", "name"), alter.DropColumns("id"))
	tt.Append(t, table, "2")
	tt.Holds(t, table, "2")
}

func TestColumnsFromInputLoseNestedNotNull(t *testing.T) {
	const strict, relaxed = "a ARRAY<STRUCT<x: INT NOT NULL>>, s STRUCT<y: INT NOT NULL>", "a ARRAY<STRUCT<x: INT>>, s STRUCT<y: INT NOT NULL>"
	options := &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{}}
	table := tt.Must(deltalog.Open(t.Context(), "", options))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, strict, `[{"x":1}],{"y":2}`), nil))(t)
	tt.Same(t, []string{tt.Latest(t, table).Schema().String()}, relaxed)
	tt.OK(t, overwriteSchema(t, table, strict, `[{"x":1}],{"y":2}`))
	tt.Same(t, []string{tt.Latest(t, table).Schema().String()}, relaxed)

	type line struct{ Counts []int64 }
	type order struct{ Lines []line }
	definition := deltalog.Definition{Schema: tt.Must(rows.Schema[order]())(t)}
	orders := tt.Must(deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: logstore.Memory()}))(t)
	tt.Must(rows.Append(t.Context(), orders, []order{{Lines: []line{{Counts: []int64{1}}}}}, nil))(t)
}

func TestNestedVoidTakesRowsOnceItHasAType(t *testing.T) {
	for _, c := range []struct{ typ, part, row string }{
		{"ARRAY<VOID>", "v.element", "[null]"},
		{"MAP<STRING, VOID>", "v.value", "null"},
		{"STRUCT<a: VOID>", "v.a", "null"},
		{"ARRAY<STRUCT<a: VOID, b: INT>>", "v.element.a", "null"},
	} {
		table := create(t, "id INT, v "+c.typ)
		_, err := table.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil)
		tt.Fails(t, err, "cannot hold VOID")
		apply(t, table, alter.SetType(c.part, schema.Type{Kind: schema.String}))
		tt.Append(t, table, "1,"+c.row)
		tt.Holds(t, table, "1,"+c.row)
	}
}

func TestAVoidColumnTakesAnyTypeWithoutAFeature(t *testing.T) {
	table := create(t, "id INT, v VOID, s STRUCT<a: VOID, b: INT>", "delta.columnMapping.mode=id")
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil))(t)
	before := tt.Latest(t, table).Protocol()
	apply(t, table, alter.SetType("v", tt.Must(schema.ParseType("STRUCT<x: INT>"))(t)), alter.SetType("s.a", schema.Type{Kind: schema.Long}))
	tt.Append(t, table, `2,{"x":3},{"a":4,"b":5}`)
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "v IS NULL AND s.a IS NULL"), "1,null,null")
	after := tt.Latest(t, table)
	if len(tt.Read(t, after, "v.x = 3 AND s.a = 4")) != 1 || after.Protocol().MinWriterVersion != before.MinWriterVersion ||
		strings.Contains(after.Metadata().SchemaString, "typeChanges") {
		t.Fatal(after.Protocol(), after.Metadata().SchemaString)
	}
}

func TestThePropertyThatMaterializesPartitionsAsksForItsFeature(t *testing.T) {
	table := create(t, "p INT, `a b` INT", "p")
	apply(t, table, set("delta.enableMaterializePartitionColumnsFeature", "true"))
	if protocol := tt.Latest(t, table).Protocol(); !slices.Contains(protocol.WriterFeatures, "materializePartitionColumns") || protocol.MinReaderVersion != 1 {
		t.Fatal(protocol)
	}
	tt.Append(t, table, "1,2")
	tt.Holds(t, table, "1,2")
}

func physicalNames(t *testing.T, table *deltalog.Table) map[string]string {
	names := map[string]string{}
	meta.AnyField(tt.Latest(t, table).Schema(), func(field schema.Field) bool {
		var physical string
		field.Lookup(meta.PhysicalNameKey, &physical)
		names[field.Name] = physical
		return false
	})
	return names
}

func TestOnlyANewTableStoresColumnsUnderTheirOwnNames(t *testing.T) {
	table := create(t, "id INT, c INT, s STRUCT<x: INT>, _change_type INT", "delta.columnMapping.mode=name", statsColumns+"=id,s.x")
	tt.Append(t, table, `1,2,{"x":3},4`)
	apply(t, table, alter.DropColumns("c"), alter.AddColumns("", tt.Schema(t, "c INT")...),
		alter.RenameColumn("_change_type", "kind"), set("delta.enableChangeDataFeed", "true"))
	tt.Holds(t, table, `1,{"x":3},4,null`)
	names := physicalNames(t, table)
	maps.DeleteFunc(names, func(name, physical string) bool { return name != physical })
	tt.Same(t, slices.Collect(maps.Keys(names)), "id", "s", "x")

	tt.OK(t, overwriteSchema(t, table, "id INT, s STRING", `5,"a"`))
	if names := physicalNames(t, table); names["id"] != "id" || !strings.HasPrefix(names["s"], "col-") {
		t.Error(names)
	}
	wantProperty(t, table, statsColumns, "id")
}

func TestUserDefinedTypesOutlastChanges(t *testing.T) {
	const stored = `{\"type\":\"struct\",\"fields\":[{\"name\":\"x\",\"type\":\"integer\",\"nullable\":true,\"metadata\":{}}]}`
	const point = `{\"type\":\"udt\",\"class\":\"org.example.Point\",\"sqlType\":` + stored + `}`
	store := logstore.Memory()
	tt.OK(t, tt.Create(t, store, "id INT, p STRUCT<x: INT>, a ARRAY<STRUCT<x: INT>>").Close())
	tt.Respell(t, store, 0, stored, point)
	table := tt.Open(t, store)
	tt.Append(t, table, `1,{"x":2},[{"x":3}]`)
	apply(t, table, set("delta.columnMapping.mode", "name"), alter.RenameColumn("p", "q"))
	tt.Must(table.Append(t.Context(), tt.Rows(t, "q STRUCT<x: INT>, z INT", `{"x":4},5`), &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Holds(t, table, `1,{"x":2},[{"x":3}],null`, `null,{"x":4},null,5`)
	if text := tt.Latest(t, table).Metadata().SchemaString; strings.Count(text, strings.ReplaceAll(point, `\`, "")) != 2 {
		t.Fatal(text)
	}
	wantProperty(t, table, "delta.columnMapping.maxColumnId", "4")
	refuses(t, table, "user-defined", alter.RenameColumn("q.x", "y"))
	refuses(t, table, "user-defined", alter.AddColumns("q", tt.Schema(t, "y INT")...))
	_, err := table.Append(t.Context(), tt.Rows(t, "q STRUCT<y: INT>", `{"y":4}`), &deltalog.WriteOptions{MergeSchema: true})
	tt.Fails(t, err, "user-defined")
}
