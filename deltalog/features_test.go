package deltalog_test

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func appendSome(t *testing.T, table *deltalog.Table, ddl string, rows ...string) error {
	_, err := table.Append(t.Context(), tt.Rows(t, ddl, rows...), nil)
	return err
}

func createAnnotated(t *testing.T, ddl, key string, value any) *deltalog.Table {
	columns := tt.Schema(t, ddl)
	columns[0] = columns[0].With(key, value)
	table := tt.Must(deltalog.Create(t.Context(), t.TempDir(), deltalog.Definition{Schema: columns}, nil))(t)
	t.Cleanup(func() { tt.OK(t, table.Close()) })
	return table
}

func soleFile(t *testing.T, table *deltalog.Table) *actions.Add {
	var files []*actions.Add
	for add, err := range tt.Latest(t, table).Files(t.Context(), deltalog.Expr{}) {
		tt.OK(t, err)
		files = append(files, add)
	}
	if len(files) != 1 {
		t.Fatalf("got %d files", len(files))
	}
	return files[0]
}

func TestRowIDsSurviveEdits(t *testing.T) {
	const ddl = "k INT, v INT"
	for _, vectors := range []string{"false", "true"} {
		for _, mapping := range []string{"none", "name", "id"} {
			t.Run(vectors+" "+mapping, func(t *testing.T) {
				table := tt.Create(t, logstore.Memory(), ddl,
					"delta.enableRowTracking=true", "delta.enableDeletionVectors="+vectors, "delta.columnMapping.mode="+mapping)
				tracked := func(where string) []string {
					options := &deltalog.ScanOptions{Columns: []string{"k"}, Where: deltalog.SQL(where), RowTracking: true}
					return tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), options))(t)))(t)
				}
				tt.Append(t, table, "10,0", "11,0", "12,0", "13,0", "14,0")
				tt.Same(t, tracked(""), "10,0,1", "11,1,1", "12,2,1", "13,3,1", "14,4,1")
				tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("k = 10"), nil))(t)
				tt.Must(dml.Update(t.Context(), table, dml.Assignments{"v": deltalog.SQL("1")}, deltalog.SQL("k = 12"), nil))(t)
				tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, ddl, "13,1", "15,1"), []string{"k"}, nil))(t)
				tt.Same(t, tracked("k < 15"), "11,1,1", "12,2,3", "13,3,4", "14,4,1")
				var id, version int
				tt.Must(fmt.Sscanf(tracked("k = 15")[0], "15,%d,%d", &id, &version))(t)
				if id < 5 || version != 4 {
					t.Errorf("the inserted row has id %d and version %d", id, version)
				}
			})
		}
	}
}

func TestRowIDsNeedTrackingAndTheirNames(t *testing.T) {
	options := &deltalog.ScanOptions{RowTracking: true}
	_, err := tt.Latest(t, tt.Create(t, logstore.Memory(), "k INT")).Scan(t.Context(), options)
	tt.Fails(t, err, "delta.enableRowTracking")
	_, err = tt.Latest(t, tt.Create(t, logstore.Memory(), "_row_id INT", "delta.enableRowTracking=true")).Scan(t.Context(), options)
	tt.Fails(t, err, "_row_id")
}

func TestBloomFiltersSkipRowGroups(t *testing.T) {
	const ddl = "k STRING, other STRING"
	for _, table := range []*deltalog.Table{
		tt.Create(t, logstore.Memory(), ddl, "parquet.bloomFilter.columns=K", "delta.columnMapping.mode=id"),
		createAnnotated(t, ddl, "delta.bloomFilter.enabled", true),
	} {
		tt.Append(t, table, `"a","a"`, `"z","z"`)
		tt.Append(t, table, `"a","a"`, `"m","m"`, `"z","z"`)
		for where, want := range map[string]int64{"k = 'm'": 1, "other = 'm'": 2} {
			scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
			tt.Same(t, tt.Must(tt.Drain(scanner))(t), `"m","m"`)
			if report := scanner.Explain(); report.RowGroupsAfterStats != 2 || report.RowGroupsAfterBloom != want {
				t.Errorf("%s: got %+v", where, report)
			}
		}
	}
}

func TestDeclaredStringLengthsAreEnforced(t *testing.T) {
	for _, c := range []struct{ stored, declared, fits, exceeds string }{
		{"STRING", "varchar(2)", `"éé"`, `"abc"`},
		{"STRING", "char(2)", `null`, `"abc"`},
		{"ARRAY<STRING>", "array<varchar(1)>", `["a",null]`, `["a","bc"]`},
		{"MAP<STRING, STRING>", "map<string,char(1)>", `{"long":"a"}`, `{"a":"b","c":"de"}`},
		{"STRUCT<a: STRING, b: STRING>", "struct<a:string,b:varchar(1)>", `{"a":"long","b":"c"}`, `{"a":"a","b":"cd"}`},
	} {
		table := createAnnotated(t, "s "+c.stored, "__CHAR_VARCHAR_TYPE_STRING", c.declared)
		tt.Append(t, table, c.fits)
		if err := appendSome(t, table, "s "+c.stored, c.exceeds); !errors.Is(err, deltalog.ErrConstraint) {
			t.Errorf("%s: got %v", c.declared, err)
		}
		tt.Holds(t, table, c.fits)
	}
}

func TestEveryKindOfWriteGeneratesIdentityValues(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 10 INCREMENT BY -5), k INT")
	tt.OK(t, appendSome(t, table, "k INT", "1", "2"))
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "k INT", "2", "3"), []string{"k"}, nil))(t)
	appender, rows := ingest.New(table, nil), tt.Rows(t, "k INT", "4")
	for rows.Next() {
		tt.Must(appender.Append(t.Context(), rows.RecordBatch(), nil))(t)
	}
	tt.OK(t, appender.Close(t.Context()))
	tt.Fails(t, appendSome(t, table, "id BIGINT, k INT", "7,5"), "GENERATED ALWAYS")
	_, err := dml.Update(t.Context(), table, dml.Assignments{"id": deltalog.SQL("1")}, deltalog.SQL("k = 1"), nil)
	tt.Fails(t, err, "id")
	tt.Holds(t, table, "10,1", "5,2", "0,3", "-5,4")
}

func TestIdentityByDefaultTakesExplicitValues(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT GENERATED BY DEFAULT AS IDENTITY, k INT")
	tt.Append(t, table, "100,1")
	tt.OK(t, appendSome(t, table, "k INT", "2"))
	tt.Holds(t, table, "100,1", "1,2")
}

func TestIdentityDoesNotOverflow(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 9223372036854775807), k INT")
	tt.Fails(t, appendSome(t, table, "k INT", "1", "2"), "overflow")
	tt.OK(t, appendSome(t, table, "k INT", "3"))
	tt.Fails(t, appendSome(t, table, "k INT", "4"), "overflow")
	tt.Holds(t, table, "9223372036854775807,3")
}

func TestSettingsChooseTheColumnsWithStatistics(t *testing.T) {
	for setting, want := range map[string]string{
		"delta.dataSkippingNumIndexedCols=2":   `"minValues":{"a":1,"s":{"x":2}}`,
		"delta.dataSkippingNumIndexedCols=-1":  `"minValues":{"a":1,"s":{"x":2,"y":3},"b":4}`,
		"delta.dataSkippingNumIndexedCols=0":   ``,
		"delta.dataSkippingStatsColumns=b,s.y": `"minValues":{"s":{"y":3},"b":4}`,
	} {
		table := tt.Create(t, logstore.Memory(), "a INT, s STRUCT<x: INT, y: INT>, b INT", setting)
		tt.Append(t, table, `1,{"x":2,"y":3},4`)
		if stats := soleFile(t, table).Stats; !strings.Contains(stats, want) || want == "" && strings.Contains(stats, `"a"`) {
			t.Errorf("%s: got %s", setting, stats)
		}
	}
}

func TestRandomPrefixesReplacePartitionDirectories(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "k INT, p INT", "p", "delta.randomizeFilePrefixes=true", "delta.randomPrefixLength=5")
	tt.Append(t, table, "1,2")
	if path := soleFile(t, table).Path; !regexp.MustCompile(`^\w{5}/part-`).MatchString(path) {
		t.Errorf("got %s", path)
	}
	tt.Holds(t, table, "1,2")
}

func TestAZeroKeepsItsSignBesideTheOtherInAPartitionColumn(t *testing.T) {
	for _, kind := range []string{"FLOAT", "DOUBLE"} {
		table := tt.Create(t, logstore.Memory(), "k INT, p "+kind, "p")
		rows := []string{"1,0.0", "2,-0.0", "3,0.0"}
		tt.Append(t, table, rows...)
		tt.Holds(t, table, rows...)
	}
}

func TestPartitionColumnsAreMaterializedOnRequest(t *testing.T) {
	for setting, want := range map[string]int{"delta.appendOnly=false": 1, "delta.feature.materializePartitionColumns=supported": 2} {
		dir := t.TempDir()
		table := tt.Create(t, tt.Must(logstore.Local(dir))(t), "k INT, p INT", "p", setting)
		tt.Append(t, table, "1,2")
		stored := tt.Must(file.OpenParquetFile(dir+"/"+soleFile(t, table).Path, false))(t)
		if got := stored.MetaData().Schema.NumColumns(); got != want {
			t.Errorf("%s: the file has %d columns", setting, got)
		}
		tt.OK(t, stored.Close())
		tt.Holds(t, table, "1,2")
	}
}

func TestVariantsAreWrittenUnshredded(t *testing.T) {
	dir := t.TempDir()
	table := tt.Create(t, tt.Must(logstore.Local(dir))(t), "v VARIANT", "delta.enableVariantShredding=true")
	rows := []string{`{"a":[1,"b"]}`, `7`, `null`}
	tt.Append(t, table, rows...)
	tt.Holds(t, table, rows...)
	stored := tt.Must(file.OpenParquetFile(dir+"/"+soleFile(t, table).Path, false))(t)
	leaves := stored.MetaData().Schema
	if leaves.NumColumns() != 2 || tt.Latest(t, table).Schema()[0].Type.Kind != schema.Variant {
		t.Fatalf("got %s", leaves)
	}
	tt.Same(t, []string{leaves.Column(0).Path(), leaves.Column(1).Path()}, "v.metadata", "v.value")
	tt.OK(t, stored.Close())
}
