package erase_test

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/erase"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

// requireStubs fails unless the versions from first to before kept are stubs, and those before them are gone.
func requireStubs(t *testing.T, store logstore.Store, first, kept int64) {
	t.Helper()
	for version := range kept {
		data, err := logstore.ReadAll(t.Context(), store, logfile.CommitName(version))
		if version < first && !errors.Is(err, fs.ErrNotExist) || version >= first && !state.IsStub(data) {
			t.Fatalf("version %d is %q, %v", version, data, err)
		}
	}
}

func TestErasedVersionsStayTakenForTheLogsRetention(t *testing.T) {
	for _, timestamps := range []string{"false", "true"} {
		synctest.Test(t, func(t *testing.T) {
			const day = 24 * time.Hour
			ctx, store := t.Context(), logstore.Memory()
			table := withPast(t, store, "delta.enableInCommitTimestamps="+timestamps)
			first := run(t, table, byName, &erase.Options{Force: true}).OldestVersion
			requireStubs(t, store, 1, first)

			oldest := int64(-1)
			for entry, err := range table.History(ctx) {
				tt.OK(t, err)
				if oldest = entry.Version; oldest == first && time.Since(entry.Timestamp) < 5*time.Second {
					t.Errorf("the stubs have moved version %d to %s", first, entry.Timestamp)
				}
			}
			if _, err := table.AtVersion(ctx, first-1); oldest != first || !errors.Is(err, deltalog.ErrNoVersion) {
				t.Errorf("the history starts at %d, not %d, and the version before gives %v", oldest, first, err)
			}
			if _, err := dml.Revert(ctx, table, 2, 2, nil); !errors.Is(err, deltalog.ErrNoVersion) {
				t.Errorf("a revert gives %v", err)
			}
			tt.Must(tt.Must(vacuum.NewPlan(ctx, table, nil))(t).Run(ctx))(t)

			eraseAgain := func(after time.Duration) int64 {
				time.Sleep(after)
				tt.Append(t, table, `2,"zebulon","back"`)
				report := run(t, table, byName, atOnce)
				requireErased(t, store, report, others...)
				return report.OldestVersion
			}
			requireStubs(t, store, 1, eraseAgain(20*day))
			third := eraseAgain(20 * day)
			requireStubs(t, store, first, third)

			time.Sleep(32 * day)
			tt.OK(t, tt.State(t, table).CleanLog(ctx))
			requireStubs(t, store, third, third)
		})
	}
}

func TestAnAppendThatLosesToAStubGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		tt.OK(t, withPast(t, store).Close())
		writer := tt.Open(t, slow(store, 0))
		tt.Append(t, writer, `8,"cy","c"`)
		synctest.Wait()
		report := run(t, tt.Open(t, store), byName, atOnce)
		tt.Append(t, writer, `9,"cy","c"`)
		requireErased(t, store, report, append(others, `8,"cy","c"`, `9,"cy","c"`)...)
	})
}

func TestACommitThatIsErasedBeforeItsReplyIsNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := logstore.Memory()
		tt.OK(t, withPast(t, store).Close())
		stalled := tt.Open(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
			if name == logfile.CommitName(5) && store.Create(ctx, name, data) == nil {
				run(t, tt.Open(t, store), byName, &erase.Options{Force: true})
			}
			return store.Create(ctx, name, data) // as a client does that has had no reply
		}})
		if _, err := stalled.Append(t.Context(), tt.Rows(t, columns, `9,"cy","c"`), nil); !errors.As(err, new(*deltalog.UnknownOutcomeError)) {
			t.Errorf("got %v", err)
		}
		tt.Holds(t, tt.Open(t, store), append(others, `9,"cy","c"`)...)
	})
}

// afterDelete calls a function each time that files have been deleted.
type afterDelete struct {
	logstore.Store
	then func(names []string)
}

func (s afterDelete) Delete(ctx context.Context, names ...string) error {
	defer s.then(names)
	return s.Store.Delete(ctx, names...)
}

func TestALateCommitOfADeletedLeftoverIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store, elsewhere := t.Context(), logstore.Memory(), logstore.Memory()
		tt.OK(t, withPast(t, store).Close())
		tt.Append(t, tt.Create(t, elsewhere, columns), `6,"zebulon","f"`, `7,"cy","g"`)
		leftover := tt.Names(t, elsewhere, "part-")[0]
		tt.Put(t, store, leftover, string(tt.Must(logstore.ReadAll(ctx, elsewhere, leftover))(t)))
		table := tt.Open(t, afterDelete{store, func(names []string) {
			if strings.Contains(strings.Join(names, " "), leftover) {
				next := tt.Latest(t, tt.Open(t, store)).Version() + 1
				tt.Put(t, store, logfile.CommitName(next), string(tt.Must(logstore.ReadAll(ctx, elsewhere, logfile.CommitName(1)))(t)))
			}
		}})
		_, err := tt.Must(erase.NewPlan(ctx, table, deltalog.SQL(byName), atOnce))(t).Run(ctx)
		tt.Fails(t, err, leftover)
	})
}

func TestTheMarkCannotBeMoved(t *testing.T) {
	ctx := t.Context()
	table := withPast(t, logstore.Memory())
	kept := run(t, table, byName, atOnce).OldestVersion
	_, err := alter.Rewind(ctx, table, deltalog.Position{AppID: state.ErasureApp}, nil)
	tt.Fails(t, err, "no batch")
	_, err = table.Append(ctx, tt.Rows(t, columns, `9,"cy","c"`), &deltalog.WriteOptions{Once: deltalog.Batch(state.ErasureApp, 99)})
	tt.Fails(t, err, "kept for erasures")
	if got, positions := tt.State(t, table).ErasedBefore(), tt.Latest(t, table).Positions(); got != kept || len(positions) > 0 {
		t.Errorf("the mark is %d, not %d, and the positions are %v", got, kept, positions)
	}
}
