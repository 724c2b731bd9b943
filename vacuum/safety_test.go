package vacuum_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

var forced = &vacuum.Options{Retain: new(time.Duration), Force: true}

func paths(files []vacuum.File) (names []string) {
	for _, file := range files {
		names = append(names, file.Path)
	}
	return names
}

func TestOnlyWhatAWriterCouldHaveLeftIsAnOrphan(t *testing.T) {
	const id = "0a1b2c3d-0000-4000-8000-000000000001"
	orphans := []string{
		orphan, "p=a/" + inFlight, "p=a/0-" + id + "-0.parquet", "p=a/" + id + ".parquet", "deletion_vector_" + id + ".bin",
		"ab/" + inFlight, "_change_data/p=a/cdc-00000-" + id + ".c000.snappy.parquet", "p=a/20250101_120000_00001_abcde_" + id,
	}
	foreign := []string{
		"thesis.docx", "x.csv", "src/main.go", "old.parquet", "p=a/part-0.parquet", "p=a/notes.txt", "invoice-" + id + ".parquet",
		"backup/" + orphan, "q=1/" + orphan, "db/" + orphan, "_change_data/readme.md",
	}
	onFakeClock(t, "id INT, p STRING", []string{"p"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		for _, name := range slices.Concat(orphans, foreign) {
			tt.Put(t, store, name, "x")
		}
		time.Sleep(8 * day)
		plan := tt.Must(vacuum.NewPlan(t.Context(), table, nil))(t)
		tt.Same(t, paths(plan.Files), orphans...)
		tt.Same(t, paths(plan.Foreign), foreign...)
		tt.Same(t, planned(t, table, &vacuum.Options{DeleteForeign: true}), slices.Concat(orphans, foreign)...)
	})
}

func plainParquet(t *testing.T, ddl string) string {
	var content bytes.Buffer
	rows := tt.Rows(t, ddl, "1")
	writer := tt.Must(pqarrow.NewFileWriter(rows.Schema(), &content, nil, pqarrow.DefaultWriterProps()))(t)
	rows.Next()
	tt.OK(t, errors.Join(writer.Write(rows.RecordBatch()), writer.Close()))
	return content.String()
}

func TestPlainParquetWithSparksNamesIsForeign(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, elsewhere := logstore.Memory(), logstore.Memory()
		named := func(number string) string { return strings.Replace(orphan, "00000", number, 1) }
		older, left, other, encrypted := named("1"), named("2"), named("3"), named("4")
		tt.Put(t, store, older, plainParquet(t, "id INT"))
		time.Sleep(time.Hour)
		tt.Create(t, elsewhere, "id INT")
		tt.Put(t, store, logfile.CommitName(0), string(tt.Must(logstore.ReadAll(t.Context(), elsewhere, logfile.CommitName(0)))(t)))
		tt.Put(t, store, left, plainParquet(t, "id INT"))
		tt.Put(t, store, other, plainParquet(t, "price INT"))
		tt.Put(t, store, encrypted, "PARE........PARE")
		time.Sleep(8 * day)
		plan := tt.Must(vacuum.NewPlan(t.Context(), tt.Open(t, store), nil))(t)
		tt.Same(t, paths(plan.Files), left)
		tt.Same(t, paths(plan.Foreign), older, other, encrypted)
		tt.Put(t, store, "_SUCCESS", "")
		tt.Same(t, planned(t, tt.Open(t, store), nil))
	})
}

func TestAConvertedFileIsTheTablesAfterItsTombstoneHasGone(t *testing.T) {
	onFakeClock(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Put(t, store, "2019.parquet", "x")
		tx := tt.Must(table.Begin(t.Context()))(t)
		tx.Add(&actions.Add{Path: "2019.parquet", Size: 1, Stats: `{"numRecords":1}`})
		tt.Must(tx.Commit(t.Context(), nil))(t)
		remove(t, table, "true")
		tt.Append(t, table, "1")
		time.Sleep(8 * day)
		tt.Must(table.Checkpoint(t.Context()))(t)
		tt.Same(t, planned(t, tt.Open(t, store), nil), "2019.parquet")
	})
}

func TestNoLinkIsFollowedOutOfTheTable(t *testing.T) {
	dir := t.TempDir()
	store, outside := tt.Must(logstore.Local(filepath.Join(dir, "t")))(t), tt.Must(logstore.Local(filepath.Join(dir, "docs")))(t)
	table := tt.Create(t, store, "id INT, p STRING", "p")
	tt.Put(t, outside, "sub/thesis.docx", "x")
	tt.Put(t, outside, orphan, "x")
	for _, link := range []string{"link", "p=a", "_change_data"} {
		if err := os.Symlink("../docs", filepath.Join(dir, "t", link)); err != nil {
			t.Skip(err)
		}
	}
	tt.Append(t, table, `1,"a"`)
	remove(t, table, "true")
	tt.Put(t, store, logfile.CommitName(3), `{"remove":{"path":"link/sub/thesis.docx","deletionTimestamp":1,"dataChange":false}}`)
	before := tt.Names(t, outside, "")
	for _, options := range []vacuum.Options{{DeleteForeign: true}, {LogOnly: true}} {
		options.Retain, options.Force = new(time.Duration), true
		run(t, table, &options)
	}
	tt.Fails(t, store.Delete(t.Context(), "link/sub/thesis.docx"), "escapes")
	tt.Same(t, tt.Names(t, outside, ""), before...)
}

func TestWithNoRetentionTheFilesOfAWriteStayForADay(t *testing.T) {
	onFakeClock(t, "id INT", []string{"delta.deletedFileRetentionDuration=interval 0 hours"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1")
		removed := tt.Names(t, store, "part-")[0]
		remove(t, table, "true")
		tt.Put(t, store, inFlight, "x")
		time.Sleep(time.Hour)
		tt.Must(table.Checkpoint(t.Context()))(t)
		tt.Same(t, planned(t, tt.Open(t, store), nil), removed)
		tt.Same(t, planned(t, table, forced), removed, inFlight)
		time.Sleep(day)
		tt.Same(t, planned(t, table, nil), removed, inFlight)
	})
}

// writes commit files that they have written through a store.
var writes = map[string]func(*testing.T, *deltalog.Table, logstore.Store) error{
	"append": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		_, err := table.Append(t.Context(), tt.Rows(t, "id INT", "9"), nil)
		return err
	},
	"overwrite": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		_, err := table.Overwrite(t.Context(), tt.Rows(t, "id INT", "9"), nil)
		return err
	},
	"ingest": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		appender, rows := ingest.New(table, nil), tt.Rows(t, "id INT", "9")
		rows.Next()
		_, err := appender.Append(t.Context(), rows.RecordBatch(), nil)
		return errors.Join(err, appender.Close(t.Context()))
	},
	"vector": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		_, err := dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil)
		return err
	},
	"optimize": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		_, err := tt.Must(optimize.Compact(t.Context(), table, nil))(t).Run(t.Context())
		return err
	},
	"tasks": func(t *testing.T, table *deltalog.Table, _ logstore.Store) error {
		task := tt.Must(table.PlanAppend(t.Context(), []string{"a"}, nil))(t)[0]
		result := tt.Must(table.RunAppendTask(t.Context(), task, tt.Rows(t, "id INT", "9"), nil))(t)
		_, err := table.CommitAppendTasks(t.Context(), []deltalog.AppendTaskResult{result}, nil)
		return err
	},
	"own files": func(t *testing.T, table *deltalog.Table, store logstore.Store) error {
		file := tt.Actions(t, store, 1)[1].Add
		tt.Put(t, store, orphan, string(tt.Must(logstore.ReadAll(t.Context(), store, file.Path))(t)))
		tx := tt.Must(table.Begin(t.Context()))(t)
		tx.Add(&actions.Add{Path: orphan, Size: file.Size})
		_, err := tx.Commit(t.Context(), nil)
		return err
	},
}

// slowDeletes is a store whose deletes wait for a signal.
type slowDeletes struct {
	logstore.Store
	proceed chan struct{}
}

func (s slowDeletes) Delete(ctx context.Context, names ...string) error {
	<-s.proceed
	return s.Store.Delete(ctx, names...)
}

func TestNoCommitNamesAFileThatAVacuumTakes(t *testing.T) {
	for name, write := range writes {
		for _, stage := range []string{"ended", "running", "running, far behind", "harmless"} {
			t.Run(name+"/"+stage, func(t *testing.T) {
				onFakeClock(t, "id INT", []string{"delta.enableDeletionVectors=true", "delta.isolationLevel=WriteSerializable"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
					tt.Append(t, table, "1", "2")
					tt.Append(t, table, "3")
					tt.Put(t, store, inFlight, "x")
					time.Sleep(8 * day)
					var vacuums sync.WaitGroup
					slow, options := slowDeletes{store, make(chan struct{})}, forced
					if stage == "harmless" {
						options = nil
					}
					race := sync.OnceFunc(func() {
						time.Sleep(time.Second)
						vacuums.Go(func() { run(t, tt.Open(t, slow), options) })
						if synctest.Wait(); stage == "ended" {
							slow.proceed <- struct{}{}
							vacuums.Wait()
						}
						for i := 0; stage == "running, far behind" && i < 50; i++ {
							tt.Append(t, table, "7")
							synctest.Wait()
						}
					})
					hooked := &tt.Hooked{Store: store, OnPut: func(ctx context.Context, name string, r io.Reader) error {
						if !strings.HasPrefix(name, logfile.Dir) {
							defer race()
						}
						return store.Put(ctx, name, r)
					}}
					err := write(t, tt.Open(t, hooked), hooked)
					close(slow.proceed)
					if vacuums.Wait(); stage == "harmless" {
						tt.OK(t, err)
					} else if err == nil || !strings.Contains(err.Error(), "vacuum") && !strings.Contains(err.Error(), "is gone") {
						t.Errorf("the write ended with %v", err)
					}
					tt.Read(t, tt.Latest(t, tt.Open(t, store)), "")
				})
			})
		}
	}
}

func TestLogCleanUpGetsPastHadoopsChecksums(t *testing.T) {
	dir := t.TempDir()
	store := tt.Must(logstore.Local(dir))(t)
	table := tt.Create(t, store, "id INT")
	tt.Append(t, table, "1")
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.OK(t, table.Close())
	for i := range 600 {
		tt.OK(t, os.WriteFile(filepath.Join(dir, logfile.Dir, fmt.Sprintf(".%d.tmp", i)), nil, 0o600))
	}
	tt.Put(t, store, logfile.Dir+"/.00000000000000000000.json.crc", "x")
	for _, name := range tt.Names(t, store, logfile.Dir+"/0") {
		tt.OK(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-40*day)))
	}
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.Same(t, tt.Names(t, store, "00000000000000000000"))
}

func TestLogCleanUpKeepsTheStartOfARunningVacuum(t *testing.T) {
	onFakeClock(t, "id INT", []string{"delta.logRetentionDuration=interval 0 hours"}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		time.Sleep(20 * time.Hour)
		tt.Must(table.Checkpoint(t.Context()))(t)
		tt.Put(t, store, logfile.CommitName(1), `{"commitInfo":{"operation":"VACUUM START"}}`)
		tt.Append(t, table, "1")
		tt.Must(table.Checkpoint(t.Context()))(t)
		for _, want := range [][]string{{logfile.CommitName(1)}, nil} {
			time.Sleep(14 * time.Hour)
			tt.Must(table.Checkpoint(t.Context()))(t)
			tt.Same(t, tt.Names(t, store, logfile.CommitName(1)), want...)
		}
	})
}
