package index_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/deltalog/query"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/testkit/dynamotest"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
)

const (
	ddl = "id BIGINT, n INT"
	dir = "_record_index/"
)

// fill appends files that statistics cannot tell apart: id i is in file i modulo their number.
func fill(t *testing.T, table *deltalog.Table, files, rows int) {
	for file := range files {
		var lines []string
		for row := range rows {
			lines = append(lines, fmt.Sprintf("%d,%d", row*files+file, file))
		}
		tt.Append(t, table, lines...)
	}
}

func settle(t *testing.T, table *deltalog.Table) {
	(*engine.Table)(table).Committer().AwaitHooks(t.Context())
}

// indexed returns a table with the ids up to 40 in 4 files.
func indexed(t *testing.T, store logstore.Store, settings ...string) *deltalog.Table {
	table := tt.Create(t, store, ddl, settings...)
	fill(t, table, 4, 10)
	tt.Must(index.Create(t.Context(), table, "id", nil))(t)
	settle(t, table)
	return table
}

// finds checks the rows of a filter, and how many files an index has spared.
func finds(t *testing.T, table *deltalog.Table, where string, skipped int64, want ...string) deltalog.ScanReport {
	t.Helper()
	settle(t, table)
	scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
	tt.Same(t, tt.Must(tt.Drain(scanner))(t), want...)
	report := scanner.Explain()
	if report.FilesSkippedByIndex != skipped {
		t.Fatalf("%s: the index spared %d files, not %d", where, report.FilesSkippedByIndex, skipped)
	}
	return report
}

func status(t *testing.T, table *deltalog.Table, column string) index.Status {
	settle(t, table)
	return tt.Must(index.Inspect(t.Context(), table, column, &index.Options{Verify: true}))(t)
}

func content(t *testing.T, store logstore.Store, name string) []byte {
	body := tt.Must(store.Get(t.Context(), name, 0, -1))(t)
	defer func() { _ = body.Close() }()
	return tt.Must(io.ReadAll(body))(t)
}

func TestTheLifeOfAnIndexOnEachStore(t *testing.T) {
	server := s3test.Start(t)
	items := dynamotest.NewTable().Client(func(_ context.Context, _ string, _ bool, do func() error) error { return do() })
	for name, store := range map[string]logstore.Store{
		"disk": tt.Must(logstore.Open(t.Context(), t.TempDir()))(t), "s3": server.Store(t, "plain"),
		"dynamodb": tt.Must(dynamo.Wrap(server.Store(t, "dynamo"), items, "delta_log", nil))(t),
	} {
		t.Run(name, func(t *testing.T) {
			table := indexed(t, store)
			if report := finds(t, table, "id = 17", 3, "17,1"); report.RowsRead != 1 {
				t.Fatalf("%d rows were read", report.RowsRead)
			}
			tt.Append(t, table, "-1,9", "99,9")
			finds(t, table, "id IN (17, 18, 50)", 3, "17,1", "18,2")
			got := status(t, table, "id")
			if want := (index.Status{Column: "id", Version: 6, Files: 5, IndexedFiles: 5, IndexedRows: 42, Parts: 1, Bytes: 42*12 + 5*20 + 12 + 40}); got != want {
				t.Fatalf("got %+v, want %+v", got, want)
			}
			if again := tt.Must(index.Create(t.Context(), table, "ID", nil))(t); again != got {
				t.Fatalf("a second creation gives %+v", again)
			}
			tt.OK(t, index.Drop(t.Context(), table, "id"))
			tt.Same(t, tt.Names(t, store, dir))
			finds(t, table, "id = 17", 0, "17,1")
			if err := index.Drop(t.Context(), table, "id"); !errors.Is(err, index.ErrNoIndex) {
				t.Fatalf("a second drop gives %v", err)
			}
		})
	}
}

func TestATableWithoutAnIndexMakesNoRequestForOne(t *testing.T) {
	server := s3test.Start(t)
	table := tt.Create(t, server.Store(t, "t"), ddl)
	fill(t, table, 4, 10)
	finds(t, table, "id = 17", 0, "17,1")
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, ddl, "17,7"), []string{"id"}, nil))(t)
	settle(t, table)
	asked := func() bool { return strings.Contains(fmt.Sprint(server.Requests()), "_record_index") }
	if asked() {
		t.Fatal("the index was asked for")
	}
	if tt.Must(index.Create(t.Context(), table, "id", nil))(t); !asked() {
		t.Fatal("the server does not show such requests")
	}
}

func TestEachOperationOpensOnlyTheFileWithItsKey(t *testing.T) {
	ctx, where, keys := t.Context(), deltalog.SQL("id = 17"), []string{"id"}
	// So many keys are too many to list in a predicate.
	many := []string{"17,7"}
	for id := 100; id < 200; id++ {
		many = append(many, fmt.Sprintf("%d,7", id), fmt.Sprintf("%d,7", -id))
	}
	changed := func(result dml.Result, err error) (int64, error) { return result.RowsUpdated + result.RowsDeleted, err }
	for name, operation := range map[string]func(*deltalog.Table) (int64, error){
		"count":  func(table *deltalog.Table) (int64, error) { return tt.Latest(t, table).Count(ctx, where) },
		"delete": func(table *deltalog.Table) (int64, error) { return changed(dml.Delete(ctx, table, where, nil)) },
		"update": func(table *deltalog.Table) (int64, error) {
			return changed(dml.Update(ctx, table, dml.Assignments{"n": deltalog.SQL("7")}, where, nil))
		},
		"upsert": func(table *deltalog.Table) (int64, error) {
			return changed(dml.Upsert(ctx, table, tt.Rows(t, ddl, many...), keys, nil))
		},
		"capture": func(table *deltalog.Table) (int64, error) {
			return changed(dml.ApplyChanges(ctx, table, tt.Rows(t, ddl, many...), keys, []string{"n"}, nil))
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := logstore.Memory()
			table := indexed(t, store)
			files := tt.Files(t, store)
			tt.OK(t, store.Delete(ctx, files[0].Path, files[2].Path, files[3].Path))
			if rows := tt.Must(operation(table))(t); rows != 1 {
				t.Fatalf("it found %d rows", rows)
			}
		})
	}
}

func TestSQLOpensOnlyTheFileWithItsKeys(t *testing.T) {
	ctx, orders, wanted := t.Context(), t.TempDir(), t.TempDir()
	store := tt.Must(logstore.Open(ctx, orders))(t)
	table := tt.Create(t, store, ddl)
	fill(t, table, 4, 3000)
	tt.Must(index.Create(ctx, table, "id", nil))(t)
	var ids []string
	for id := 1; id < 4*1100; id += 4 {
		ids = append(ids, fmt.Sprint(id))
	}
	tt.Append(t, tt.Create(t, tt.Must(logstore.Open(ctx, wanted))(t), "id BIGINT"), ids...)
	files := tt.Files(t, store)
	tt.OK(t, store.Delete(ctx, files[0].Path, files[2].Path, files[3].Path))
	for sql, want := range map[string]string{
		"SELECT n FROM orders WHERE id = 17":                       "1",
		"SELECT sum(id) FROM orders WHERE id IN (17, 21)":          "38",
		"SELECT sum(n) FROM orders o JOIN wanted w ON o.id = w.id": "1100",
	} {
		scanner := tt.Must(query.Run(ctx, sql, &query.Options{Tables: map[string]string{"orders": orders, "wanted": wanted}}))(t)
		tt.Same(t, tt.Must(tt.Drain(scanner))(t), want)
	}
}

func TestALookupReadsOnlyTheRowsOfALargeFile(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), ddl, "delta.enableDeletionVectors=true")
	fill(t, table, 2, 20_000)
	got := tt.Must(index.Create(t.Context(), table, "id", nil))(t)
	if got.Bytes > 13*got.IndexedRows {
		t.Fatalf("the index is too large: %+v", got)
	}
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 20001"), nil))(t)
	if report := finds(t, table, "id IN (3, 5, 20001, 39999)", 1, "3,1", "5,1", "39999,1"); report.RowsRead != 3 {
		t.Fatalf("%d rows were read", report.RowsRead)
	}
}

func TestCreatingAnIndexFailsNoWriterUnderWay(t *testing.T) {
	store := logstore.Memory()
	other := tt.Create(t, store, ddl)
	fill(t, other, 2, 10)
	hooked := &tt.Hooked{Store: store}
	var created atomic.Bool
	hooked.OnCreate = func(ctx context.Context, name string, data []byte) error {
		if !created.Swap(true) {
			tt.Must(index.Create(ctx, other, "id", nil))(t)
		}
		return store.Create(ctx, name, data)
	}
	table := tt.Open(t, hooked)
	if done := tt.Append(t, table, "-1,9", "99,9"); done.Version != 4 {
		t.Fatalf("the append is version %d", done.Version)
	}
	finds(t, table, "id = 7", 2, "7,1")
}

func TestAReaderWhosePartIsMergedAwayFindsTheNewOne(t *testing.T) {
	store := logstore.Memory()
	writer := indexed(t, store)
	hooked := &tt.Hooked{Store: store}
	var merged atomic.Bool
	hooked.OnGet = func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		if strings.HasPrefix(name, dir) && !merged.Swap(true) {
			tt.Append(t, writer, "-1,9", "99,9")
			settle(t, writer)
			if slices.Contains(tt.Names(t, store, dir), name) {
				t.Error("the part is still there")
			}
		}
		return store.Get(ctx, name, offset, length)
	}
	finds(t, tt.Open(t, hooked), "id = 17", 3, "17,1")
}

func TestDamageCostsTimeUntilItIsMended(t *testing.T) {
	store := logstore.Memory()
	table := indexed(t, store)
	name := tt.Names(t, store, dir)[0]
	stored := content(t, store, name)
	stored[0] ^= 1
	tt.OK(t, store.Put(t.Context(), name, strings.NewReader(string(stored))))
	finds(t, table, "id = 17", 0, "17,1")
	if got := status(t, table, "id"); got.DamagedParts != 1 || got.IndexedFiles != 0 {
		t.Fatalf("got %+v", got)
	}
	tt.Must(index.Create(t.Context(), table, "id", &index.Options{Verify: true}))(t)
	finds(t, table, "id = 17", 3, "17,1")
}

func TestAFileThatTakesTheNameOfAnotherIsNotCovered(t *testing.T) {
	store := logstore.Memory()
	indexed(t, store)
	files := tt.Files(t, store)
	tt.OK(t, store.Put(t.Context(), files[0].Path, strings.NewReader(string(content(t, store, files[1].Path)))))
	tt.Put(t, store, "_delta_log/00000000000000000006.json",
		fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true}}`, files[0].Path, files[1].Size))
	finds(t, tt.Open(t, store), "id = 17", 2, "17,1", "17,1")
}

func TestPartsOfFilesThatAreGoneAreDeleted(t *testing.T) {
	store := logstore.Memory()
	table := indexed(t, store)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("n < 2"), nil))(t)
	if got := status(t, table, "id"); got.Bytes != 20*12+2*20+12+40 || len(tt.Names(t, store, dir)) != 1 {
		t.Fatalf("got %+v", got)
	}
	finds(t, table, "id = 18", 1, "18,2")
}

func TestTasksBuildAnIndex(t *testing.T) {
	ctx, store := t.Context(), logstore.Memory()
	table := tt.Create(t, store, ddl)
	fill(t, table, 4, 10)
	tasks := tt.ViaJSON(t, tt.Must(index.Plan(ctx, table, "id", &index.Options{TaskBytes: 1}))(t))
	if got := status(t, table, "id"); len(tasks) != 4 || got.Parts != 0 {
		t.Fatalf("%d tasks, and %+v", len(tasks), got)
	}
	var results []index.TaskResult
	for _, task := range append(tasks, tasks[0]) {
		results = append(results, tt.ViaJSON(t, tt.Must(index.RunTask(ctx, tt.Open(t, store), task))(t)))
	}
	finds(t, table, "id = 17", 3, "17,1")
	_, err := index.CommitTasks(ctx, table, results[:3], nil)
	tt.Fails(t, err, "missing")
	if got := tt.Must(index.CommitTasks(ctx, table, results, nil))(t); got.Parts != 1 || got.IndexedRows != 40 {
		t.Fatalf("got %+v", got)
	}
	finds(t, table, "id = 17", 3, "17,1")
	tt.OK(t, index.Drop(ctx, table, "id"))
	_, err = index.RunTask(ctx, table, tasks[0])
	tt.Fails(t, err, "dropped")
	tt.Same(t, tt.Names(t, store, dir))
}
