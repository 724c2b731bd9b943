package alter_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/table/features"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// quiet opens a handle that writes nothing in the background, so that its requests come in one order.
func quiet(t *testing.T, store logstore.Store) *deltalog.Table {
	off := deltalog.Background{NoCheckpoints: true, NoChecksums: true, NoLogCleanup: true}
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, Background: off}))(t)
	t.Cleanup(func() { tt.OK(t, table.Close()) })
	return table
}

// overtaken returns a handle whose first commit of an operation loses its version to a rival.
func overtaken(t *testing.T, store logstore.Store, operation string, rival func()) *deltalog.Table {
	t.Cleanup(func() {
		if rival != nil {
			t.Errorf("there was no commit of %s", operation)
		}
	})
	return quiet(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if rival != nil && bytes.Contains(data, []byte(`"operation":"`+operation+`"`)) {
			rival()
			rival = nil
		}
		return store.Create(ctx, name, data)
	}})
}

func TestADropGoesOnAfterAKillAtAnyWrite(t *testing.T) {
	for name, used := range usedFeatures {
		for writes, finished := int64(0), false; !finished; writes++ {
			store := logstore.Memory()
			rows := tt.Read(t, tt.Latest(t, used.create(t, store)), "")
			ctx, kill := context.WithCancel(t.Context())
			var sent atomic.Int64
			unlessKilled := func(write func() error) error {
				if sent.Add(1) > writes {
					kill()
					return errors.Join(context.Canceled, logstore.ErrRejected)
				}
				return write()
			}
			_, err := alter.DropFeature(ctx, quiet(t, &tt.Hooked{
				Store: store,
				OnCreate: func(ctx context.Context, name string, data []byte) error {
					return unlessKilled(func() error { return store.Create(ctx, name, data) })
				},
				OnPut: func(ctx context.Context, name string, r io.Reader) error {
					return unlessKilled(func() error { return store.Put(ctx, name, r) })
				},
			}), name, nil)
			if finished = ctx.Err() == nil; finished {
				tt.OK(t, err)
			}
			kill()
			table := tt.Open(t, store)
			tt.Holds(t, table, rows...)
			drop(t, table, name)
			used.checkGone(t, store, name)
			tt.Holds(t, table, rows...)
		}
	}
}

func TestADropOutlastsOtherWritersAtEachCommit(t *testing.T) {
	for name, operations := range map[string][]string{
		features.DeletionVectors: {"DISABLE FEATURE", "OPTIMIZE", "DELETION VECTOR TOMBSTONES", "BARRIER CHECKPOINT", "DROP FEATURE"},
		features.ColumnMapping:   {"REMOVE COLUMN MAPPING", "DROP FEATURE"},
		features.RowTracking:     {"DISABLE FEATURE", "ROW TRACKING UNBACKFILL", "DROP FEATURE"},
		features.TypeWidening:    {"OPTIMIZE", "REMOVE TYPE CHANGES"},
	} {
		for _, operation := range operations {
			store, used := logstore.Memory(), usedFeatures[name]
			rival := used.create(t, store)
			var rows []string
			drop(t, overtaken(t, store, operation, func() {
				tt.Append(t, rival, "7,null,7")
				deleteWhere(t, rival, "id + p = 3")
				rows = tt.Read(t, tt.Latest(t, rival), "")
			}), name)
			used.checkGone(t, store, name)
			tt.Holds(t, rival, rows...)
		}
	}
}

func TestUnmappingCopiesNoFileTwice(t *testing.T) {
	store := logstore.Memory()
	rival := tt.Create(t, store, "n INT", withMapping)
	tt.Append(t, rival, "1")
	var copies atomic.Int64
	counting := &tt.Hooked{Store: store, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		if strings.HasPrefix(name, "part-") {
			copies.Add(1)
		}
		return store.Put(ctx, name, r)
	}}
	drop(t, overtaken(t, counting, "REMOVE COLUMN MAPPING", func() { tt.Append(t, rival, "2") }), "columnMapping")
	if tt.Holds(t, rival, "1", "2"); copies.Load() != 2 {
		t.Fatalf("%d copies of 2 files", copies.Load())
	}
}

func TestATraceThatComesBackIsRemovedAgain(t *testing.T) {
	for name, bringBack := range map[string]func(rival *deltalog.Table, store logstore.Store, before []*actions.Add){
		features.DomainMetadata: func(rival *deltalog.Table, _ logstore.Store, _ []*actions.Add) {
			commitWith(t, rival, func(tx *deltalog.Txn) { tx.SetDomain("mine too", "{}") })
		},
		features.VariantShredding: func(rival *deltalog.Table, store logstore.Store, before []*actions.Add) {
			commitWith(t, rival, func(tx *deltalog.Txn) {
				for _, file := range before {
					if file.Stats == `{"numRecords":1}` {
						tx.Add(file)
					}
				}
			})
		},
	} {
		store, used := logstore.Memory(), usedFeatures[name]
		rival := used.create(t, store)
		before := tt.Files(t, store)
		result := drop(t, overtaken(t, store, "DROP FEATURE", func() { bringBack(rival, store, before) }), name)
		if used.checkGone(t, store, name); result.FilesRewritten+int64(len(result.RemovedDomains)) != 2 {
			t.Fatalf("%+v", result)
		}
	}
}

func TestADropGivesWayToAWriterThatSwitchesTheFeatureOn(t *testing.T) {
	store := logstore.Memory()
	rival := usedFeatures[features.DeletionVectors].create(t, store)
	table := overtaken(t, store, "DROP FEATURE", func() {
		tt.Must(alter.Restore(t.Context(), rival, tt.Must(rival.AtVersion(t.Context(), 2))(t), nil))(t)
	})
	_, err := alter.DropFeature(t.Context(), table, "deletionVectors", nil)
	if _, lost := errors.AsType[*conflict.Error](err); !lost || !tt.State(t, rival).Has(features.DeletionVectors) {
		t.Fatal(err)
	}
}

func TestAWriteUnderWayCannotUseADroppedFeature(t *testing.T) {
	store := logstore.Memory()
	rival := tt.Create(t, store, "n INT", "delta.enableChangeDataFeed=true")
	table := overtaken(t, store, "ADD CONSTRAINT", func() { drop(t, rival, "checkConstraints") })
	_, err := alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("k", "n > 0")}, nil)
	if lost, ok := errors.AsType[*conflict.Error](err); !ok || lost.Kind != conflict.ProtocolChanged {
		t.Fatal(err)
	}
}
