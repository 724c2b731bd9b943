package deltalog_test

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func scanWith(t *testing.T, snapshot *deltalog.Snapshot, options deltalog.ScanOptions) []string {
	t.Helper()
	return tt.Must(tt.Drain(tt.Must(snapshot.Scan(t.Context(), &options))(t)))(t)
}

func TestASeedAlwaysDrawsTheSameRows(t *testing.T) {
	type row struct {
		ID   int64
		Wide string
	}
	table := tt.Create(t, logstore.Memory(), "id BIGINT, wide STRING", "delta.enableDeletionVectors=true")
	for file := range 2 {
		items := make([]row, 70_000)
		for i := range items {
			items[i] = row{int64(file*len(items) + i), fmt.Sprintf("%0100d", i)}
		}
		tt.Must(rows.Append(t.Context(), table, items, nil))(t)
	}
	latest := tt.Latest(t, table)
	options := deltalog.ScanOptions{Exclude: []string{"wide"}, Sample: 0.1, Seed: 7}
	sample := scanWith(t, latest, options)
	// That is seven standard deviations.
	if math.Abs(float64(len(sample))-14_000) > 800 {
		t.Fatalf("a tenth of 140,000 rows is %d", len(sample))
	}

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	var wide, inTasks []string
	for _, spelt := range scanWith(t, latest, deltalog.ScanOptions{Sample: 0.1, Seed: 7, Where: deltalog.SQL("length(wide) > 0")}) {
		wide = append(wide, strings.Split(spelt, ",")[0])
	}
	tt.Same(t, wide, sample...)
	options.TaskBytes = 1
	for _, task := range tt.Must(latest.PlanScan(t.Context(), &options))(t) {
		inTasks = append(inTasks, tt.Must(tt.Drain(tt.Must(table.RunScanTask(t.Context(), tt.ViaJSON(t, task), nil))(t)))(t)...)
	}
	tt.Same(t, inTasks, sample...)
	if slices.Equal(sample, scanWith(t, latest, deltalog.ScanOptions{Exclude: options.Exclude, Sample: 0.1, Seed: 8})) {
		t.Error("another seed draws the same rows")
	}

	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id % 100 = 0"), nil))(t)
	tt.Same(t, scanWith(t, tt.Latest(t, table), options), slices.DeleteFunc(sample, func(id string) bool { return tt.Must(strconv.Atoi(id))(t)%100 == 0 })...)
	for _, fraction := range []float64{-0.1, 1.5, math.NaN()} {
		_, err := latest.Scan(t.Context(), &deltalog.ScanOptions{Sample: fraction})
		tt.Fails(t, err, "between 0 and 1")
	}
}

func TestExcludeLeavesOutColumnsAndMembers(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, person STRUCT<name: STRING, email: STRING>")
	tt.Append(t, table, `1,{"name":"a","email":"b"}`)
	latest := tt.Latest(t, table)
	tt.Same(t, scanWith(t, latest, deltalog.ScanOptions{Exclude: []string{"person.EMAIL"}}), `1,{"name":"a"}`)
	tt.Same(t, scanWith(t, latest, deltalog.ScanOptions{Exclude: []string{"person.email", "person.name"}, Where: deltalog.SQL("person.name = 'a'")}), "1")
	for words, excluded := range map[string][]string{"did you mean email": {"person.emial"}, "every column": {"id", "person"}} {
		_, err := latest.Scan(t.Context(), &deltalog.ScanOptions{Exclude: excluded})
		tt.Fails(t, err, words)
	}
}

func TestAScanShowsTheVersionThatAddedEachFile(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", "delta.enableDeletionVectors=true", "delta.checkpointInterval=4")
	tt.Append(t, table, tt.Numbers(0, 100)...)
	tt.Append(t, table, "100")
	// Neither a deletion vector nor listing a file again adds it.
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)
	tt.Append(t, table, "101")
	tt.OK(t, table.Close())
	again := tt.Actions(t, store, 2)
	again = slices.DeleteFunc(again, func(a actions.Action) bool { return a.Add == nil })
	tt.OK(t, store.Create(t.Context(), logfile.CommitName(5), tt.Must(actions.Encode(again))(t)))
	table = tt.Open(t, store)
	tt.Append(t, table, "102")

	options := deltalog.ScanOptions{Columns: []string{"_metadata.added_version", "*"}, Where: deltalog.SQL("id >= 99")}
	tt.Same(t, scanWith(t, tt.Latest(t, table), options), `{"added_version":1},99`, `{"added_version":2},100`, `{"added_version":4},101`, `{"added_version":6},102`)
	type located struct {
		File struct {
			Path string `json:"file_path"`
		} `delta:"_metadata"`
	}
	if found := tt.Must(parallel.Collect(rows.Scan[located](t.Context(), tt.Latest(t, table), &deltalog.ScanOptions{Where: deltalog.SQL("id = 100")})))(t); len(found) != 1 || found[0].File.Path != again[0].Add.Path {
		t.Errorf("got %v, want %s", found, again[0].Add.Path)
	}

	tt.OK(t, store.Delete(t.Context(), logfile.CommitName(0), logfile.CommitName(1), logfile.CommitName(2)))
	tt.Same(t, scanWith(t, tt.Latest(t, tt.Open(t, store)), options),
		`{"added_version":null},99`, `{"added_version":null},100`, `{"added_version":null},101`, `{"added_version":6},102`)

	own := tt.Create(t, logstore.Memory(), "_metadata INT", "delta.enableRowTracking=true")
	tt.Append(t, own, "5")
	tt.Same(t, scanWith(t, tt.Latest(t, own), deltalog.ScanOptions{Columns: []string{"_metadata", "__metadata.added_version"}, RowTracking: true}), `5,{"added_version":1},0,1`)
}

func TestExplainSaysWhyAConditionSkipsNothing(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "p INT, id INT, mixed INT, x DOUBLE, blob BINARY, name STRING, late INT", "p", "delta.dataSkippingNumIndexedCols=5")
	tt.Append(t, table, `1,1,1,1,"AA==","a",1`, `1,2,9,2,"AA==","z",1`)
	one := tt.Latest(t, table)
	tt.Append(t, table, `1,3,1,3,"AQ==","a",2`, `1,4,9,4,"AQ==","z",2`)
	check := func(snapshot *deltalog.Snapshot, where string, want ...string) {
		t.Helper()
		var causes []string
		for _, reason := range tt.Must(snapshot.ExplainSkipping(t.Context(), deltalog.SQL(where)))(t) {
			causes = append(causes, reason.Cause)
		}
		if !slices.Equal(causes, want) {
			t.Errorf("%s: got %v, want %v", where, causes, want)
		}
	}
	check(one, "id = 1", "oneFile")
	for where, causes := range map[string]string{
		"": "", "id = 1": "", "p = 2": "", "p = 1": "allMatch", "id > 0": "allMatch", "mixed = 5": "overlap", "name LIKE 'b%'": "overlap",
		"id % 2 = 0": "expression", "name LIKE '%b'": "expression", "id = 1 OR lower(name) = 'a'": "expression", "x > 100": "nan",
		"blob = X'00'": "type", "late = 1": "notIndexed", "late IS NULL": "notIndexed", "id = 1 AND mixed = 5 AND late = 1": "overlap notIndexed",
	} {
		check(tt.Latest(t, table), where, strings.Fields(causes)...)
	}
	tt.OK(t, table.Close())
	tt.Put(t, store, logfile.CommitName(3), `{"add":{"path":"p=1/bare.parquet","partitionValues":{"p":"1"},"size":9,"modificationTime":1,"dataChange":true}}`)
	check(tt.Latest(t, tt.Open(t, store)), "mixed = 5", "noStatistics", "overlap")
}
