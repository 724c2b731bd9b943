package managed_test

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/coordinator/coordinatortest"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const ids = "id BIGINT"

func TestItKeepsTheCoordinatorsContract(t *testing.T) {
	coordinatortest.Run(t, func(*testing.T) coordinatortest.Open {
		table := managedtest.NewTable()
		table.Backlog = 3
		return func(files logstore.Store) coordinator.Coordinator {
			return coordinator.Of(managed.New(files, table.Client(nil)))
		}
	})
}

// fixture is a managed table, which each open reaches as a process of its own.
type fixture struct {
	*testing.T
	files   logstore.Store
	catalog *managedtest.Table
}

func newFixture(t *testing.T, settings ...string) fixture {
	f := fixture{t, tt.Must(logstore.Local(t.TempDir()))(t), managedtest.NewTable()}
	tt.OK(t, tt.Create(t, f.store(), ids, settings...).Shutdown(t.Context()))
	return f
}

func (f fixture) store() logstore.Store { return managed.New(f.files, f.catalog.Client(nil)) }

func (f fixture) open() *deltalog.Table { return tt.Open(f.T, f.store()) }

// appendUnpublished commits as a writer does that dies before it can publish.
func (f fixture) appendUnpublished(rows ...string) {
	table := tt.Open(f.T, managed.New(withoutLogWrites{f.files}, f.catalog.Client(nil)))
	for _, row := range rows {
		tt.Append(f.T, table, row)
	}
	tt.Fails(f.T, table.Shutdown(f.Context()), "publishing")
}

func TestRatifiedCommitsAreReadThoughUnpublishedAndNoOthers(t *testing.T) {
	f := newFixture(t)
	f.appendUnpublished("1", "2")
	tt.Same(t, tt.Names(t, f.files, "_delta_log/0"), logfile.ChecksumName(0), logfile.CommitName(0))
	for version := range int64(3) {
		tt.Put(t, f.files, logfile.CommitName(version+1), `{"remove":`)
	}
	tt.Put(t, f.files, managed.StagedDir+"/00000000000000000003.5b1c7c0e-0000-4000-8000-000000000000.json", `{"add":`)

	table := f.open()
	tt.Holds(t, table, "1", "2")
	if _, err := table.AtVersion(t.Context(), 3); !errors.Is(err, deltalog.ErrNoVersion) {
		t.Errorf("a version that the catalog lacks: %v", err)
	}
	tt.Append(t, table, "3")
	tt.OK(t, table.Shutdown(t.Context()))
	if state := tt.Must(f.catalog.Client(nil).Load(t.Context()))(t); state.Latest != 3 || len(state.Commits) > 0 {
		t.Errorf("the catalog still holds %+v", state)
	}
	tt.Holds(t, f.open(), "1", "2", "3")
}

func TestAWriterClearsTheBacklogOfDeadOnes(t *testing.T) {
	f := newFixture(t)
	f.catalog.Backlog = 2
	f.appendUnpublished("1", "2")
	tt.Append(t, f.open(), "3")
	tt.Holds(t, f.open(), "1", "2", "3")
}

func TestALogThatLacksAPublishedVersionIsNotReadAsAnEarlierOne(t *testing.T) {
	f := newFixture(t)
	table := f.open()
	tt.Append(t, table, "1")
	tt.OK(t, table.Shutdown(t.Context()))
	tt.OK(t, f.files.Delete(t.Context(), logfile.CommitName(1), logfile.ChecksumName(1)))
	table, err := deltalog.Open(t.Context(), "", &deltalog.Options{Store: f.store()})
	if err == nil {
		_, err = table.Latest(t.Context())
	}
	if !errors.Is(err, deltalog.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

func TestByPathItIsRefusedWithTheWayIn(t *testing.T) {
	f := newFixture(t)
	f.appendUnpublished("1")
	for _, hasEarlyChecksum := range []bool{false, true} {
		if hasEarlyChecksum {
			tt.Put(t, f.files, logfile.ChecksumName(1), "{}")
		}
		byPath := tt.Open(t, f.files)
		_, readErr := byPath.Latest(t.Context())
		_, writeErr := byPath.Append(t.Context(), tt.Rows(t, ids, "2"), nil)
		tt.Fails(t, readErr, "catalogManaged", "open it by its name")
		tt.Fails(t, writeErr, "catalogManaged", "open it by its name")
	}
	_, err := deltalog.Create(t.Context(), t.TempDir(), deltalog.Definition{Schema: tt.Schema(t, ids), Properties: f.catalog.Required}, nil)
	tt.Fails(t, err, "only a catalog can")
	if err := f.store().Create(t.Context(), logfile.CommitName(2), []byte("{}")); !errors.Is(err, logstore.ErrRejected) {
		t.Errorf("a commit past the catalog: %v", err)
	}
}

func TestNothingIsCommittedOrReadWhileTheCatalogIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		var isDown atomic.Bool
		table := tt.Open(t, managed.New(f.files, f.catalog.Client(func(_ context.Context, _ string, _ bool, do func() error) error {
			if isDown.Load() {
				return errors.Join(logstore.ErrRejected, errors.New("connection refused"))
			}
			return do()
		})))
		tt.Append(t, table, "1")
		synctest.Wait()
		isDown.Store(true)
		_, err := table.Append(t.Context(), tt.Rows(t, ids, "2"), nil)
		tt.Fails(t, err, "connection refused")
		_, err = table.Latest(t.Context())
		tt.Fails(t, err, "connection refused")
		if _, err := f.files.Stat(t.Context(), logfile.CommitName(2)); !errors.Is(err, fs.ErrNotExist) || len(tt.Names(t, f.files, ".parquet")) != 1 {
			t.Errorf("version 2 or its file is there: %v", err)
		}
		tt.Holds(t, f.open(), "1")
	})
}

func TestBatchesShareCommitsAndLandOnce(t *testing.T) {
	f := newFixture(t)
	var writers sync.WaitGroup
	for range 3 {
		table := f.open()
		writers.Go(func() {
			appender := ingest.New(table, nil)
			var receipts []*ingest.Receipt
			for i, row := range tt.Numbers(0, 50) {
				rows := tt.Rows(t, ids, row)
				rows.Next()
				receipt, err := appender.Submit(t.Context(), rows.RecordBatch(), &ingest.BatchOptions{Once: deltalog.Batch("app", int64(i))})
				if receipts = append(receipts, receipt); err != nil {
					t.Error(err)
					return
				}
			}
			for _, receipt := range receipts {
				if _, err := receipt.Wait(t.Context()); err != nil {
					t.Error(err)
				}
			}
			_ = appender.Close(t.Context())
		})
	}
	writers.Wait()
	tt.Holds(t, f.open(), tt.Numbers(0, 50)...)
	if version := tt.Latest(t, f.open()).Version(); version >= 50 {
		t.Errorf("50 batches took %d commits", version)
	}
}

func TestACatalogCannotNameAFileOutsideTheStagedCommits(t *testing.T) {
	f := newFixture(t)
	tt.Must(f.catalog.Client(nil).Ratify(t.Context(), managed.Proposal{Version: 1, Name: "../../secret.json", Data: []byte("x")}))(t)
	_, err := deltalog.Open(t.Context(), "", &deltalog.Options{Store: f.store()})
	tt.Fails(t, err, "no name in")
	if slices.ContainsFunc(tt.Names(t, f.files, ""), func(name string) bool { return strings.Contains(name, "secret") }) {
		t.Error("the file was written")
	}
}

func TestACatalogThatHasLostPublishedCommitsIsNotFollowed(t *testing.T) {
	f := newFixture(t)
	restored := managedtest.NewTable()
	first := tt.Must(logstore.ReadAll(t.Context(), f.files, logfile.CommitName(0)))(t)
	tt.Must(restored.Client(nil).Ratify(t.Context(), managed.Proposal{Name: "0.json", Data: first}))(t)
	tt.OK(t, restored.Client(nil).Published(t.Context(), 0))
	table := f.open()
	tt.Append(t, table, "1")
	tt.OK(t, table.Shutdown(t.Context()))

	behind := tt.Open(t, managed.New(f.files, restored.Client(nil)))
	tt.Fails(t, failure(behind.Latest(t.Context())), "the catalog has lost commits")
	tt.Fails(t, failure(behind.Append(t.Context(), tt.Rows(t, ids, "2"), nil)), "the catalog has lost commits")
	tt.Holds(t, f.open(), "1")
}
