package alter_test

import (
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func create(t *testing.T, ddl string, settings ...string) *deltalog.Table {
	return tt.Create(t, tt.Must(logstore.Open(t.Context(), t.TempDir()))(t), ddl, settings...)
}

func apply(t *testing.T, table *deltalog.Table, changes ...alter.Change) {
	t.Helper()
	tt.Must(alter.Apply(t.Context(), table, changes, nil))(t)
}

func set(key, value string) alter.Change { return alter.SetProperties(map[string]string{key: value}) }

func TestDroppedColumnStaysGoneAndRenamesKeepValues(t *testing.T) {
	table := create(t, "id INT, c STRING, p INT", "p", "delta.dataSkippingStatsColumns=id,c")
	tt.Append(t, table, `1,"old",7`)
	apply(t, table, set("delta.columnMapping.mode", "name"), alter.DropColumns("c"), alter.AddColumns("", tt.Schema(t, "c STRING")...),
		alter.RenameColumn("id", "a.b"), alter.RenameColumn("p", "q"), alter.MoveColumn("q", ""), alter.AddConstraint("k", "q = 7"))
	tt.Holds(t, table, "7,1,null")
	tt.Same(t, []string{tt.Latest(t, table).Metadata().Configuration["delta.dataSkippingStatsColumns"]}, "`a.b`")
}

func TestRefusalsCommitNothing(t *testing.T) {
	table := create(t, "id INT, n BIGINT, p INT", "p", "delta.constraints.k=id > 0")
	tt.Append(t, table, "1,null,1")
	mapped := set("delta.columnMapping.mode", "name")
	for words, changes := range map[string][]alter.Change{
		"columnMapping.mode=name": {alter.DropColumns("n")},
		"CHECK constraint k":      {mapped, alter.RenameColumn("id", "x")},
		"partitioned":             {mapped, alter.DropColumns("p")},
		"exists already":          {alter.AddColumns("", tt.Schema(t, "ID INT")...)},
		"no widening":             {alter.SetType("n", schema.Type{Kind: schema.Integer})},
		"timestampNtz=supported":  {alter.AddColumns("", tt.Schema(t, "x TIMESTAMP_NTZ")...)},
		"NOT NULL":                {alter.SetNotNull("n")},
		"n = null":                {alter.AddConstraint("c", "n > 0")},
		"maintained":              {set("delta.columnMapping.maxColumnId", "9")},
		"delta.appendOnly?":       {set("delta.apendOnly", "true")},
		"hold the partition":      {set("delta.enableIcebergCompatV2", "true")},
		"cannot use a column":     {set("delta.feature.allowColumnDefaults", "supported"), alter.SetDefault("n", "id")},
	} {
		_, err := alter.Apply(t.Context(), table, changes, nil)
		tt.Fails(t, err, words)
	}
	if version := tt.Latest(t, table).Version(); version != 1 {
		t.Fatalf("version %d", version)
	}
}

func TestWideningByHandAndOnWrite(t *testing.T) {
	table := create(t, "n INT, a ARRAY<INT>", "delta.enableTypeWidening=true")
	tt.Append(t, table, "1,[2]")
	apply(t, table, alter.SetType("a.element", schema.Type{Kind: schema.Long}))
	tt.Must(table.Append(t.Context(), tt.Rows(t, "n BIGINT", "5000000000"), &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Holds(t, table, "1,[2]", "5000000000,null")
	if text := tt.Latest(t, table).Metadata().SchemaString; strings.Count(text, "fromType") != 2 || !strings.Contains(text, `"fieldPath":"element"`) {
		t.Fatal(text)
	}
}

func TestRowTrackingBackfillsAndIcebergNumbersNestedFields(t *testing.T) {
	table := create(t, "a ARRAY<INT>")
	apply(t, table, set("delta.enableIcebergCompatV2", "true"))
	tt.Append(t, table, "[1]", "[2]")
	apply(t, table, set("delta.enableRowTracking", "true"), set("delta.enableInCommitTimestamps", "true"))
	tt.Append(t, table, "[3]")
	tt.Holds(t, table, "[1]", "[2]", "[3]")
	latest := tt.Latest(t, table)
	mark, _ := latest.Domain("delta.rowTracking")
	tt.Same(t, []string{mark, latest.Metadata().Configuration["delta.columnMapping.maxColumnId"]}, `{"rowIdHighWaterMark":2}`, "2")
}

func TestIcebergCompatV1MapsColumnsAndForbidsArrays(t *testing.T) {
	table := create(t, "n INT")
	tt.Append(t, table, "1")
	apply(t, table, set("delta.enableIcebergCompatV1", "true"))
	tt.Append(t, table, "2")
	tt.Holds(t, table, "1", "2")
	tt.Same(t, []string{tt.Latest(t, table).Metadata().Configuration["delta.columnMapping.mode"]}, "name")
	for _, change := range []alter.Change{alter.AddColumns("", tt.Schema(t, "a ARRAY<INT>")...), set("delta.enableDeletionVectors", "true")} {
		_, err := alter.Apply(t.Context(), table, []alter.Change{change}, nil)
		tt.Fails(t, err, "delta.enableIcebergCompatV1=true cannot")
	}
}

func TestIcebergCompatV2IsRefusedOverFilesWithArraysOrMaps(t *testing.T) {
	for _, ddl := range []string{"a ARRAY<INT>", "m MAP<INT, INT>", "s STRUCT<a: ARRAY<INT>>"} {
		table := create(t, "id INT, "+ddl)
		tt.Append(t, table, "1,null")
		_, err := alter.Apply(t.Context(), table, []alter.Change{set("delta.enableIcebergCompatV2", "true")}, nil)
		tt.Fails(t, err, "field ids", "--rewrite")
	}
}
