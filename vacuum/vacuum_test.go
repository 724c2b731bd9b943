package vacuum_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

const (
	day      = 24 * time.Hour
	orphan   = "part-00000-0a1b2c3d-0000-4000-8000-000000000001-c000.snappy.parquet"
	inFlight = "part-0a1b2c3d-0000-5000-8000-000000000002.snappy.parquet"
)

func onFakeClock(t *testing.T, ddl string, settings []string, test func(*testing.T, logstore.Store, *deltalog.Table)) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		test(t, store, tt.Create(t, store, ddl, settings...))
	})
}

func planned(t *testing.T, table *deltalog.Table, opts *vacuum.Options) (names []string) {
	for _, file := range tt.Must(vacuum.NewPlan(t.Context(), table, opts))(t).Files {
		names = append(names, file.Path)
	}
	return names
}

func run(t *testing.T, table *deltalog.Table, opts *vacuum.Options) vacuum.Result {
	return tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, opts))(t).Run(t.Context()))(t)
}

func remove(t *testing.T, table *deltalog.Table, where string) {
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t)
}

func TestOldLiveFilesAndTheirVectorsStay(t *testing.T) {
	settings := []string{"_k", "delta.enableDeletionVectors=true", "delta.enableChangeDataFeed=true"}
	for _, logOnly := range []bool{false, true} {
		onFakeClock(t, "id INT, _k STRING", settings, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			tt.Append(t, table, `1,"a/b"`, `2,"a/b"`, `3,"a/b"`, `4,"c"`)
			remove(t, table, "id = 1")
			remove(t, table, "id IN (2, 4)")
			time.Sleep(8 * day)
			// The file of 4, the first vector, and three files of change data.
			if result := run(t, table, &vacuum.Options{LogOnly: logOnly}); result.Files != 5 || len(tt.Names(t, store, "deletion_vector")) != 1 {
				t.Fatalf("%+v left %v", result, tt.Names(t, store, ""))
			}
			tt.Holds(t, table, `3,"a/b"`)
			history := tt.Must(parallel.Collect(table.History(t.Context())))(t)
			if history[1].Operation != "VACUUM START" || history[0].Operation != "VACUUM END" {
				t.Fatalf("%+v", history)
			}
			tt.Same(t, planned(t, table, &vacuum.Options{LogOnly: logOnly}))
		})
	}
}

func TestAgeRunsFromTheRemovalOrElseFromTheFile(t *testing.T) {
	onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		removed := tt.Names(t, store, "part-")[0]
		for _, name := range []string{orphan, "_SUCCESS", ".hidden", "a/_temporary/x", "metadata/v1.json", "in/ner/_delta_log/0.json", "in/ner/x.parquet"} {
			tt.Put(t, store, name, "x")
		}
		time.Sleep(30 * day)
		remove(t, table, "true")
		tt.Put(t, store, inFlight, "x")
		time.Sleep(6 * day)
		tt.Same(t, planned(t, table, nil), orphan)

		time.Sleep(2 * day)
		tt.Must(table.Checkpoint(t.Context()))(t)
		cold := tt.Open(t, store)
		tt.Same(t, planned(t, cold, nil), orphan, inFlight, removed)
		tt.Same(t, planned(t, cold, &vacuum.Options{Retain: new(10 * day)}), orphan)
	})
}

func TestAShortRetentionNeedsForce(t *testing.T) {
	onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		remove(t, table, "true")
		none := new(time.Duration)
		if _, err := vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: none}); !errors.Is(err, vacuum.ErrRetention) {
			t.Fatal(err)
		}
		run(t, table, &vacuum.Options{Retain: none, Force: true})
		tt.Same(t, tt.Names(t, store, "part-"))
	})
}

func TestAFileThatIsAddedBackAfterThePlanIsSpared(t *testing.T) {
	onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		remove(t, table, "true")
		time.Sleep(8 * day)
		plan := tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t)
		tx := tt.Must(table.Begin(t.Context()))(t)
		tx.Add(tt.Actions(t, store, 1)[1].Add)
		tt.Must(tx.Commit(t.Context(), nil))(t)
		if result := tt.Must(plan.Run(t.Context()))(t); len(plan.Files) != 1 || result.Files != 0 {
			t.Fatalf("%+v of %+v", result, plan.Files)
		}
		tt.Holds(t, table, "1")
	})
}

func TestNothingIsPlannedUnlessTheLogIsUnderstood(t *testing.T) {
	for line, says := range map[string]string{
		`{"add":{"path":"a","deletionVector":{"storageType":"?"}}}`:                                "storage type",
		`{"add":{"path":"a","partitionValues":{}}`:                                                 logfile.CommitName(1),
		`{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["levitation"]}}`: "levitation",
	} {
		onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			tt.Put(t, store, logfile.CommitName(1), line)
			_, err := vacuum.NewPlan(t.Context(), table, nil)
			tt.Fails(t, err, says)
		})
	}
}

func TestLogCleanUpKeepsTheLastCheckpointBeforeTheCutOff(t *testing.T) {
	for _, policy := range []string{"classic", "v2"} {
		onFakeClock(t, "id INT", []string{"delta.checkpointInterval=3", "delta.checkpointPolicy=" + policy}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			appendUpTo := func(last int64) {
				for version := tt.Latest(t, table).Version(); version < last; version++ {
					tt.Append(t, table, "1")
					synctest.Wait()
				}
			}
			oldest := func() string {
				return strings.TrimLeft(strings.TrimPrefix(tt.Names(t, store, logfile.Dir+"/0")[0], logfile.Dir+"/"), "0")
			}
			appendUpTo(2)
			time.Sleep(40 * day)
			appendUpTo(7)
			if name := oldest(); name != ".crc" {
				t.Fatalf("with no checkpoint before the cut-off, the log starts at %s", name)
			}
			time.Sleep(40 * day)
			appendUpTo(9)
			if name := oldest(); name != "6.checkpoint.parquet" || len(tt.Names(t, store, logfile.CommitName(6))) != 1 {
				t.Fatalf("the log starts at %s", name)
			}
			cold := tt.Open(t, store)
			for version := int64(6); version <= 9; version++ {
				if rows := tt.Read(t, tt.Must(cold.AtVersion(t.Context(), version))(t), ""); int64(len(rows)) != version {
					t.Fatalf("version %d has %v", version, rows)
				}
			}
			if sidecars := tt.Names(t, store, "_sidecars"); policy == "v2" && len(sidecars) != 2 {
				t.Fatalf("%v", sidecars)
			}
		})
	}
}

func TestRaisingTheRetentionProtectsFilesWhoseTombstonesAreGone(t *testing.T) {
	onFakeClock(t, "id INT", []string{"delta.deletedFileRetentionDuration=interval 1 hour"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		time.Sleep(20 * day)
		remove(t, table, "true")
		time.Sleep(day)
		tt.Must(table.Checkpoint(t.Context()))(t)
		longer := tt.Latest(t, table).Metadata()
		longer.Configuration = nil
		tt.Put(t, store, logfile.CommitName(3), string(tt.Must(actions.Encode([]actions.Action{{Metadata: &longer}}))(t)))
		tt.Same(t, planned(t, tt.Open(t, store), nil))
	})
}

func TestLiveFilesBehindALinkStay(t *testing.T) {
	dir := t.TempDir()
	table := tt.Create(t, tt.Must(logstore.Local(dir))(t), "id INT, p STRING", "p")
	tt.Append(t, table, `1,"a"`)
	tt.OK(t, os.Rename(filepath.Join(dir, "p=a"), filepath.Join(dir, "moved")))
	if err := os.Symlink("moved", filepath.Join(dir, "p=a")); err != nil {
		t.Skip(err)
	}
	run(t, table, &vacuum.Options{Retain: new(time.Duration), Force: true})
	tt.Holds(t, table, `1,"a"`)
}
