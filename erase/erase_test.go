package erase_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/doctor"
	_ "github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/erase"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

// person is in no value but those of the rows to erase.
const person = "zebulon"

const (
	columns = "id BIGINT, name STRING, note STRING"
	feed    = "delta.enableChangeDataFeed=true"
	vectors = "delta.enableDeletionVectors=true"
	byName  = "name = '" + person + "'"
)

var (
	others = []string{`1,"ann","x"`, `3,"bob","b"`, `4,"ann","d"`}
	atOnce = &erase.Options{Force: true, Grace: new(time.Duration)}
)

// withPast returns a table whose rows are the others, and one of the person, who has had more.
func withPast(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	ctx, table := t.Context(), tt.Create(t, store, columns, append(settings, "delta.checkpointInterval=3")...)
	tt.Append(t, table, `1,"ann","a"`, `2,"zebulon","zebulon was here"`, `3,"bob","b"`)
	tt.Append(t, table, `4,"ann","d"`, `5,"zebulon","e"`)
	tt.Must(dml.Update(ctx, table, dml.Assignments{"note": deltalog.SQL("'x'")}, deltalog.SQL("id <= 2"), nil))(t)
	tt.Must(dml.Delete(ctx, table, deltalog.SQL(byName+" AND id = 5"), &dml.Options{UserMetadata: "asked by zebulon"}))(t)
	return table
}

func run(t *testing.T, table *deltalog.Table, where string, opts *erase.Options) erase.Report {
	t.Helper()
	return tt.Must(tt.Must(erase.NewPlan(t.Context(), table, deltalog.SQL(where), opts))(t).Run(t.Context()))(t)
}

func requireErased(t *testing.T, store logstore.Store, report erase.Report, rows ...string) {
	t.Helper()
	tt.Same(t, traces.Of(t, store, person, avroRecords))
	if !report.Complete || len(report.Remnants) > 0 {
		t.Fatalf("got %+v", report)
	}
	table := tt.Open(t, store)
	tt.Holds(t, table, rows...)
	if health := tt.Must(doctor.Check(t.Context(), table, &doctor.Options{Deep: true}))(t); health.Damaged() || health.OldestVersion != report.OldestVersion {
		t.Fatalf("got %+v after %+v", health, report)
	}
}

func TestNoStoredByteHasThePerson(t *testing.T) {
	for name, settings := range map[string][]string{
		"plain":       nil,
		"feed":        {feed, "delta.parquet.compression.codec=zstd"},
		"vectors":     {feed, vectors, "delta.enableRowTracking=true"},
		"partitioned": {"name", feed, vectors, "delta.deletedFileRetentionDuration=36500 days"},
		"mapped":      {"name", "delta.columnMapping.mode=name", "delta.enableInCommitTimestamps=true"},
		"sidecars":    {"name", "delta.checkpointPolicy=v2", "delta.checkpoint.writeStatsAsStruct=true"},
		"iceberg":     {"name", "delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg"},
		"manifests":   {"name", "delta.compatibility.symlinkFormatManifest.enabled=true"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			store := tt.Must(logstore.Local(dir))(t)
			tt.OK(t, withPast(t, store, settings...).Close())
			if len(traces.Of(t, store, person, avroRecords)) < 5 {
				t.Fatalf("the search finds only %q", traces.Of(t, store, person, avroRecords))
			}
			// This writer has read the tombstones, and makes the checkpoints after the erasure.
			writer := tt.Open(t, store)
			tt.Holds(t, writer, append(others, `2,"zebulon","x"`)...)
			table := tt.Open(t, store)
			report := run(t, table, byName, atOnce)
			tt.OK(t, table.Close())
			if report.RowsDeleted != 1 {
				t.Errorf("got %+v", report)
			}
			requireErased(t, store, report, others...)
			for range 3 {
				tt.Append(t, writer, `9,"cy","c"`)
			}
			tt.OK(t, writer.Shutdown(t.Context()))
			tt.Same(t, traces.Of(t, store, person, avroRecords))
			tt.OK(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
				if strings.Contains(path, person) {
					t.Errorf("%s is left", path)
				}
				return err
			}))
			if tt.Must(erase.NewPlan(t.Context(), table, deltalog.SQL(byName), nil))(t).Found {
				t.Error("a second erasure finds a trace")
			}
		})
	}
}

func TestRowsThatLeftTheTableEarlierAreErased(t *testing.T) {
	for _, vacuums := range []bool{false, true} {
		store := logstore.Memory()
		table := tt.Create(t, store, columns, vectors)
		tt.Append(t, table, append(others, `2,"zebulon","e"`)...)
		tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 2"), nil))(t)
		if vacuums { // so that only the log has a trace
			tt.Must(tt.Must(optimize.Compact(t.Context(), table, &optimize.Options{Purge: true}))(t).Run(t.Context()))(t)
			tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration), Force: true}))(t).Run(t.Context()))(t)
		}
		requireErased(t, store, run(t, table, byName, atOnce), others...)
	}
}

func TestAHiddenEarlierStateGoesThoughItDoesNotMatch(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, columns, vectors)
	tt.Append(t, table, append(others, `2,"zebulon","e"`)...)
	tt.Must(dml.Update(t.Context(), table, dml.Assignments{"name": deltalog.SQL("'zed'")}, deltalog.SQL("id = 2"), nil))(t)
	requireErased(t, store, run(t, table, "name = 'zed'", atOnce), others...)
}

func TestAPredicateThatMatchedNothingIsErased(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, columns)
	tt.Append(t, table, others...)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(byName), &dml.Options{Once: deltalog.Batch("app", 1)}))(t)
	requireErased(t, store, run(t, table, byName, atOnce), others...)
}

// The file is pyarrow's, of categorical columns from which the person's row was filtered out.
func TestUnusedDictionaryEntriesAreErased(t *testing.T) {
	for _, name := range []string{"categories", "nested_categories"} {
		store := logstore.Memory()
		tt.Put(t, store, "part-0.parquet", string(tt.Must(os.ReadFile("testdata/"+name+".parquet"))(t)))
		tt.Must(alter.Convert(t.Context(), "", &alter.ConvertOptions{Table: &deltalog.Options{Store: store}}))(t)
		table := tt.Open(t, store)
		// This copies the chunk, with its dictionary.
		tt.Must(dml.Update(t.Context(), table, dml.Assignments{"id": deltalog.SQL("id + 10")}, deltalog.SQL("true"), nil))(t)
		rows := tt.Read(t, tt.Latest(t, table), "")
		if len(rows) != 2 || !slices.Contains(traces.Of(t, store, person, avroRecords), "part-0.parquet") {
			t.Fatalf("got the rows %q, and traces in %q", rows, traces.Of(t, store, person, avroRecords))
		}
		requireErased(t, store, run(t, table, "id = 2", atOnce), rows...)
	}
}

func TestNoTraceKeepsTheHistory(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, withPast(t, store, feed).Close())
	table := tt.Open(t, store)
	// So many values make the writer give a dictionary up.
	var many []string
	for i := range 60_000 {
		many = append(many, fmt.Sprintf(`%d,"%d","%040d"`, 10+i, i/7, i*7919%(100+i/2)))
	}
	tt.Append(t, table, many...)
	tt.OK(t, table.Close())
	before := tt.Names(t, store, "")
	if report := run(t, tt.Open(t, store), "name = 'nobody'", atOnce); !report.Complete || report.OldestVersion != 0 {
		t.Errorf("got %+v", report)
	}
	tt.Same(t, tt.Names(t, store, ""), before...)
}

func TestRefusalsChangeNothing(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	tt.OK(t, withPast(t, store).Close())
	table, before := tt.Open(t, store), tt.Names(t, store, "")
	plan := tt.Must(erase.NewPlan(ctx, table, deltalog.SQL(byName), nil))(t)
	if _, err := plan.Run(ctx); !errors.Is(err, erase.ErrRetention) || !plan.NeedsForce || plan.Rows != 1 || plan.Files != 1 || plan.Version != 4 || plan.Grace != 6*time.Second {
		t.Errorf("got %v for %+v", err, plan)
	}
	for where, words := range map[string]string{"": "needs a predicate", "alias = 'a'": "alias", `"name" = 'a'`: "name"} {
		_, err := erase.NewPlan(ctx, table, deltalog.SQL(where), atOnce)
		tt.Fails(t, err, words)
	}
	tt.Same(t, tt.Names(t, store, ""), before...)

	ledger := tt.Create(t, logstore.Memory(), columns, "delta.appendOnly=true")
	tt.Append(t, ledger, `2,"zebulon","e"`)
	_, err := erase.NewPlan(ctx, ledger, deltalog.SQL(byName), atOnce)
	tt.Fails(t, err, "delta.appendOnly")
}

func TestAnotherEngineGetsALongerGrace(t *testing.T) {
	store := logstore.Memory()
	tt.OK(t, withPast(t, store).Close())
	tt.Respell(t, store, 4, "delta-go", "Apache-Spark/4.0.0")
	if plan := tt.Must(erase.NewPlan(t.Context(), tt.Open(t, store), deltalog.SQL(byName), nil))(t); !plan.OtherEngines || plan.Grace != time.Minute {
		t.Errorf("got %+v", plan)
	}
}

func TestLeftoversGoUnlessAWriterMayStillCommitThem(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := withPast(t, store, "name")
	leave := func(row, as string) string {
		elsewhere := logstore.Memory()
		tt.Append(t, tt.Create(t, elsewhere, columns, "name"), row)
		name := tt.Names(t, elsewhere, "part-")[0]
		tt.Put(t, store, strings.NewReplacer("part-", as).Replace(name), string(tt.Must(logstore.ReadAll(ctx, elsewhere, name))(t)))
		return name
	}
	leave(`6,"zebulon","f"`, "part-")
	slow := leave(`7,"cy","g"`, "part-")
	for _, name := range []string{
		"name=ann/.tmp-ABCDEFG", "_delta_log/.tmp-ABCDEFG", "_delta_log/.tmp/00000000000000000002.json.0f", "_delta_log/_commit_0f.json.tmp",
		"_delta_log/00000000000000000001.00000000000000000002.compacted.json", "_delta_log/_sidecars/unused.parquet",
	} {
		tt.Put(t, store, name, person)
	}
	requireErased(t, store, run(t, tt.Open(t, store), byName, atOnce), others...)
	tt.Same(t, tt.Names(t, store, slow), slow)

	tt.Put(t, store, "README.md", "hello")
	if report := run(t, table, byName, atOnce); !report.Complete || len(report.Remnants) != 1 || report.Remnants[0] != (erase.Remnant{Reason: erase.Foreign, Path: "README.md"}) {
		t.Errorf("got %+v", report)
	}
	leave(`6,"zebulon","f"`, "export-")
	if report := run(t, table, byName, atOnce); report.Complete || len(traces.Of(t, store, person, avroRecords)) != 1 {
		t.Errorf("got %+v", report)
	}
}

func TestPinsAndSourcesAreReported(t *testing.T) {
	ctx, sourceDir, cloneDir := t.Context(), t.TempDir(), t.TempDir()
	store := tt.Must(logstore.Local(sourceDir))(t)
	source := withPast(t, store)
	cloned := tt.Must(alter.Clone(ctx, tt.Latest(t, source), cloneDir, nil))(t)
	cloneStore := tt.Must(logstore.Local(cloneDir))(t)
	clone := tt.Open(t, cloneStore)

	plan := tt.Must(erase.NewPlan(ctx, source, deltalog.SQL(byName), atOnce))(t)
	report := tt.Must(plan.Run(ctx))(t)
	left := traces.Of(t, store, person, avroRecords)
	want := []erase.Remnant{{Reason: erase.Pinned, Path: left[0], HoldsRows: true, Pin: cloned.Pin, Holder: cloneStore.URL()}}
	if len(left) != 1 || report.Complete || !slices.Equal(report.Remnants, want) || !slices.Equal(plan.Remnants, want) {
		t.Fatalf("got %+v after %+v, and traces in %q", report, plan.Remnants, left)
	}
	tt.Holds(t, clone, append(others, `2,"zebulon","x"`)...)

	inClone := run(t, clone, byName, atOnce)
	if want := []erase.Remnant{{Reason: erase.Outside, Path: store.URL() + "/" + left[0], HoldsRows: true}}; inClone.Complete || !slices.Equal(inClone.Remnants, want) {
		t.Fatalf("got %+v", inClone)
	}
	tt.Same(t, traces.Of(t, cloneStore, person, avroRecords))

	tt.Must(tt.Must(vacuum.NewPlan(ctx, source, &vacuum.Options{Release: []string{cloned.Pin}}))(t).Run(ctx))(t)
	requireErased(t, store, run(t, source, byName, atOnce), others...)
}

func TestAFollowerThatLagsIsToldToStartAgain(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := withPast(t, store, feed)
	reader := tt.Open(t, store)
	var report erase.Report
	var failure error
	for commit, err := range changes.Follow(ctx, reader, changes.Version(1), nil) {
		if failure = err; err == nil {
			report = run(t, table, byName, atOnce)
			if _, err := tt.Drain(commit.Rows); !errors.Is(err, changes.ErrErased) {
				t.Errorf("the rows in hand end with %v", err)
			}
		}
	}
	_, readErr := changes.Read(ctx, reader, changes.Range{From: changes.Version(report.OldestVersion - 1)}, nil)
	_, timeErr := changes.Read(ctx, reader, changes.Range{From: changes.Time(time.Now().Add(-time.Hour))}, nil)
	_, futureErr := changes.Read(ctx, reader, changes.Range{From: changes.Version(1000)}, nil)
	if !errors.Is(failure, changes.ErrErased) || !errors.Is(readErr, changes.ErrErased) || !errors.Is(timeErr, changes.ErrErased) || errors.Is(futureErr, changes.ErrErased) {
		t.Errorf("got %v; %v; %v; %v", failure, readErr, timeErr, futureErr)
	}
	tt.Same(t, tt.Must(tt.Drain(tt.Must(changes.Read(ctx, reader, changes.Range{From: changes.Version(report.OldestVersion)}, nil))(t)))(t))
}
