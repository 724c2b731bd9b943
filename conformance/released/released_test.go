// Package released_test reads the tables that each release wrote. They are never
// changed or removed; write.sh adds those of a new one.
package released_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/sql/expr"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
)

// wantRows compares a scan, in any order, with the JSON Lines that the release printed.
func wantRows(t *testing.T, scanner *deltalog.Scanner, file string) {
	t.Helper()
	defer scanner.Release()
	var got []byte
	for scanner.Next() {
		spell := values.ObjectSpeller(scanner.Columns(), scanner.RecordBatch().Columns())
		for row := range int(scanner.RecordBatch().NumRows()) {
			got = append(spell(got, row), '\n')
		}
	}
	tt.OK(t, scanner.Err())
	tt.Same(t, strings.Split(string(got), "\n"), strings.Split(string(tt.Must(os.ReadFile(file))(t)), "\n")...)
}

// wantEveryValueFound holds skipping to the release's partition values, statistics and Bloom filters.
func wantEveryValueFound(t *testing.T, snapshot *deltalog.Snapshot) {
	t.Helper()
	all, counts := tt.Must(snapshot.Scan(t.Context(), nil))(t), map[string]int64{}
	defer all.Release()
	for all.Next() {
		for i, column := range all.Columns() {
			for row := 0; row < int(all.RecordBatch().NumRows()) && column.Type.Kind.IsScalar(); row++ {
				counts[expr.Quote(column.Name)+" <=> "+expr.Literal(column.Type, values.At(all.RecordBatch().Column(i), row))]++
			}
		}
	}
	tt.OK(t, all.Err())
	for where, want := range counts {
		matching := tt.Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
		var got int64
		for matching.Next() {
			got += matching.RecordBatch().NumRows()
		}
		if matching.Release(); matching.Err() != nil || got != want {
			t.Errorf("%s finds %d rows of %d, %v", where, got, want, matching.Err())
		}
	}
}

// openInTenYears gives the same results on every day that the test may run.
func openInTenYears(t *testing.T, dir string) *deltalog.Table {
	surroundings := env.Real()
	surroundings.Now = func() time.Time { return time.Now().AddDate(10, 0, 0) }
	table := (*deltalog.Table)(tt.Must(engine.Open(t.Context(), dir, engine.Options{Env: surroundings}))(t))
	t.Cleanup(func() { tt.OK(t, table.Close()) })
	return table
}

// continueIceberg wants a further commit described by the next file of the release's metadata.
func continueIceberg(t *testing.T, table *deltalog.Table, dir string) {
	t.Helper()
	written := tt.Must(filepath.Glob(filepath.Join(dir, "metadata", "v*.metadata.json")))(t)
	done := tt.Must(table.Append(t.Context(), tt.Rows(t, "id BIGINT, country STRING", `9,"NL"`), nil))(t)
	synced := tt.Must(iceberg.Sync(t.Context(), table))(t)
	if next := fmt.Sprintf("/v%d.metadata.json", len(written)+1); synced.Version != done.Version || !strings.HasSuffix(synced.Location, next) {
		t.Errorf("got %+v, want version %d in %s", synced, done.Version, next)
	}
}

func TestEveryReleasedTableOpensWhole(t *testing.T) {
	tables := tt.Must(filepath.Glob("testdata/*/*/table"))(t)
	if len(tables) == 0 {
		t.Fatal("there is no table")
	}
	for _, stored := range tables {
		t.Run(stored, func(t *testing.T) {
			dir, expected := t.TempDir(), filepath.Dir(stored)
			tt.OK(t, os.CopyFS(dir, os.DirFS(stored)))
			ctx, table := t.Context(), openInTenYears(t, dir)
			latest := tt.Latest(t, table)
			isOn := func(property string) bool { return latest.Metadata().Configuration[property] == "true" }
			if versions := tt.Must(filepath.Glob(expected + "/v*.jsonl"))(t); int64(len(versions)) != latest.Version()+1 {
				t.Fatalf("the latest version is %d, and %d were written", latest.Version(), len(versions))
			}
			for version := range latest.Version() + 1 {
				options := &deltalog.ScanOptions{RowTracking: isOn("delta.enableRowTracking")}
				snapshot := tt.Must(table.AtVersion(ctx, version))(t)
				wantRows(t, tt.Must(snapshot.Scan(ctx, options))(t), fmt.Sprintf("%s/v%d.jsonl", expected, version))
				// Other times are those of the files, which a checkout does not keep.
				if isOn("delta.enableInCommitTimestamps") {
					if then := tt.Must(table.AtTime(ctx, tt.Must(snapshot.Time(ctx))(t)))(t); then.Version() != version {
						t.Errorf("the time of version %d gives version %d", version, then.Version())
					}
				}
			}
			wantEveryValueFound(t, latest)
			if isOn("delta.enableChangeDataFeed") {
				feed := tt.Must(changes.Read(ctx, table, changes.Range{From: changes.Version(5)}, nil))(t)
				wantRows(t, feed, expected+"/changes.jsonl")
			}
			if batch, _ := latest.LastBatch("loader"); batch != 7 {
				t.Errorf("the loader is at batch %d", batch)
			}
			if report := tt.Must(doctor.Check(ctx, table, &doctor.Options{Deep: true}))(t); report.Damaged() {
				t.Errorf("damage: %+v", report.Findings)
			}
			if !isOn("delta.appendOnly") {
				if done := tt.Must(dml.Delete(ctx, table, deltalog.SQL("id = 1"), nil))(t); done.RowsDeleted != 1 {
					t.Errorf("a delete gives %+v", done)
				}
			}
			if latest.Metadata().Configuration["delta.universalFormat.enabledFormats"] == "iceberg" {
				continueIceberg(t, table, dir)
			}
			tt.Must(table.Checkpoint(ctx))(t)
		})
	}
}
