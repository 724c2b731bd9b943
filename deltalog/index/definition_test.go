package index_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/index"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/erase"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

func apply(t *testing.T, table *deltalog.Table, changes ...alter.Change) {
	t.Helper()
	tt.Must(alter.Apply(t.Context(), table, changes, nil))(t)
}

func TestAnIndexFollowsItsColumnAndNotItsName(t *testing.T) {
	for _, mode := range []string{"name", "id"} {
		store := logstore.Memory()
		table := indexed(t, store, "delta.columnMapping.mode="+mode)
		apply(t, table, alter.RenameColumn("id", "key"), alter.RenameColumn("n", "id"))
		finds(t, table, "key = 17", 3, "17,1")
		finds(t, table, "id IN (1, 2) AND key BETWEEN 17 AND 18", 0, "17,1", "18,2")

		apply(t, table, alter.DropColumns("key"), alter.AddColumns("", tt.Schema(t, "key BIGINT")...))
		tt.Append(t, table, "5,17", "5,99")
		finds(t, table, "key = 17", 0, "5,17")
		tt.Same(t, tt.Names(t, store, dir))
		listed := tt.Must(index.List(t.Context(), table, nil))(t)
		if len(listed) != 1 || listed[0].Unusable == "" {
			t.Fatalf("got %+v", listed)
		}
		tt.OK(t, index.Drop(t.Context(), table, listed[0].Column))
	}
}

func TestAnIndexOutlastsAWideningOrIsBuiltAgain(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT, n INT", "delta.enableTypeWidening=true")
	fill(t, table, 4, 10)
	tt.Must(index.Create(t.Context(), table, "id", nil))(t)
	settle(t, table)
	parts := tt.Names(t, store, dir)
	apply(t, table, alter.SetType("id", schema.Type{Kind: schema.Long}))
	finds(t, table, "id = 17", 3, "17,1")
	tt.Same(t, tt.Names(t, store, dir), parts...)

	idle := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, Background: deltalog.Background{NoIndexing: true}}))(t)
	apply(t, idle, alter.SetType("id", schema.Type{Kind: schema.Decimal, Precision: 24, Scale: 2}))
	finds(t, idle, "id = 17", 0, "17.00,1")
	tt.Must(index.Create(t.Context(), table, "id", nil))(t)
	finds(t, idle, "id = 17", 3, "17.00,1")
	tt.OK(t, idle.Close())
}

func TestKeysOfEachKindAreFound(t *testing.T) {
	for _, c := range []struct{ typ, column, low, key, other, high, where string }{
		{"CHAR(4)", "k", `"a   "`, `"mm  "`, `"mn  "`, `"z   "`, "k = 'mm'"},
		{"CHAR(4)", "k", `"a   "`, `"mm  "`, `"mn  "`, `"z   "`, "k IN ('mm ', 'q')"},
		{"STRING", "k", `"a"`, `"m "`, `"n"`, `"z"`, "k <=> 'm '"},
		{"BINARY", "k", `"AA=="`, `"AAECAwQFBgcICQoLDA0ODw=="`, `"AQ=="`, `"/w=="`, "k = X'000102030405060708090A0B0C0D0E0F'"},
		{"DATE", "k", `"2000-01-01"`, `"2020-01-01"`, `"2020-01-02"`, `"2040-01-01"`, "k = '2020-01-01'"},
		{"SMALLINT", "k", "-9", "-3", "3", "9", "k = -3 OR k = 5"},
		{"STRUCT<a: INT, b: INT>", "k.b", `{"a":0,"b":0}`, `{"a":4,"b":3}`, `{"a":3,"b":4}`, `{"a":9,"b":9}`, "k.b = 3"},
	} {
		table := tt.Create(t, logstore.Memory(), "k "+c.typ)
		tt.Append(t, table, c.low, "null", c.key, c.high)
		tt.Append(t, table, c.low, c.other, c.high)
		tt.Must(index.Create(t.Context(), table, c.column, nil))(t)
		finds(t, table, c.where, 1, c.key)
		finds(t, table, c.column+" <=> NULL", 0, "null")
	}
}

func TestColumnsThatCannotHaveAnIndexAreRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "p INT, x DOUBLE, s STRING COLLATE UTF8_LCASE, a ARRAY<INT>", "p")
	for column, reason := range map[string]string{"p": "partition", "x": "DOUBLE", "s": "collation", "a": "ARRAY", "missing": "missing"} {
		_, err := index.Create(t.Context(), table, column, nil)
		tt.Fails(t, err, reason)
	}
}

func TestARestoreFindsRowsThatWereHiddenWhenTheIndexWasBuilt(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), ddl, "delta.enableDeletionVectors=true")
	fill(t, table, 4, 10)
	before := tt.Latest(t, table)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 17"), nil))(t)
	tt.Must(index.Create(t.Context(), table, "id", nil))(t)
	finds(t, table, "id = 17", 3)
	tt.Must(alter.Restore(t.Context(), table, before, nil))(t)
	finds(t, table, "id = 17", 3, "17,1")
}

func holdsHash(t *testing.T, store logstore.Store, id uint64) bool {
	hash := binary.LittleEndian.AppendUint64(nil, xxhash.Sum64(binary.LittleEndian.AppendUint64(nil, id)))
	return slices.ContainsFunc(tt.Names(t, store, dir), func(name string) bool { return bytes.Contains(content(t, store, name), hash) })
}

func eraseID17(t *testing.T, table *deltalog.Table) {
	plan := tt.Must(erase.NewPlan(t.Context(), table, deltalog.SQL("id = 17"), &erase.Options{Force: true, Grace: new(time.Duration)}))(t)
	if report := tt.Must(plan.Run(t.Context()))(t); !report.Complete || len(report.Remnants) > 0 {
		t.Fatalf("got %+v", report)
	}
}

func TestAnErasureTakesTheHashOfAKey(t *testing.T) {
	for _, vectors := range []string{"true", "false"} {
		store := logstore.Memory()
		indexed(t, store, "delta.enableDeletionVectors="+vectors)
		if !holdsHash(t, store, 17) {
			t.Fatal("the hash is not there to begin with")
		}
		name := tt.Names(t, store, dir)[0]
		old := content(t, store, name)
		// Upkeep would happen to rewrite so small a part.
		table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, Background: deltalog.Background{NoIndexing: true}}))(t)
		if eraseID17(t, table); holdsHash(t, store, 17) {
			t.Fatal("the hash is left")
		}
		finds(t, table, "id = 18", 2, "18,2")

		// It also goes if nothing else is left of the row.
		tt.OK(t, store.Put(t.Context(), name, bytes.NewReader(old)))
		if eraseID17(t, table); holdsHash(t, store, 17) {
			t.Fatal("the hash is left in a part that has outlasted its files")
		}
		tt.OK(t, table.Close())
	}
}

func TestAnErasureTakesTheHashFromABranchThatHasNothingElseOfTheRow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, store := t.Context(), logstore.Memory()
		tt.Create(t, store, ddl, "delta.enableDeletionVectors=false")
		// Upkeep would happen to rewrite so small a part.
		table := tt.Must(deltalog.Open(ctx, "", &deltalog.Options{Store: store, Background: deltalog.Background{NoIndexing: true}}))(t)
		defer func() { tt.OK(t, table.Close()) }()
		tt.Must(refs.CreateBranch(ctx, table, "work", nil))(t)
		branch := tt.Must(refs.OpenBranch(ctx, table, "work"))(t)
		fill(t, branch, 20, 1)
		tt.Must(index.Create(ctx, branch, "id", nil))(t)
		tt.Must(dml.Delete(ctx, branch, deltalog.SQL("id = 17"), nil))(t)
		for range 2 {
			time.Sleep(35 * 24 * time.Hour)
			tt.Must(tt.Must(vacuum.NewPlan(ctx, branch, nil))(t).Run(ctx))(t)
			tt.Append(t, branch, "99,0")
			tt.Must(branch.Checkpoint(ctx))(t)
		}
		if tt.OK(t, branch.Close()); !holdsHash(t, store, 17) {
			t.Fatal("the hash is not there to begin with")
		}
		if eraseID17(t, table); holdsHash(t, store, 17) || !holdsHash(t, store, 18) {
			t.Fatal("the hash is left, or others have gone")
		}
	})
}

func TestAnIndexServesATagAndTakesInWhatIsPublished(t *testing.T) {
	ctx, table := t.Context(), indexed(t, logstore.Memory(), "delta.enableDeletionVectors=true")
	tt.Must(refs.CreateTag(ctx, table, "before", nil))(t)
	tt.Must(refs.CreateBranch(ctx, table, "work", nil))(t)
	branch := tt.Must(refs.OpenBranch(ctx, table, "work"))(t)
	tt.Must(index.Create(ctx, branch, "id", nil))(t)
	tt.Must(dml.Upsert(ctx, branch, tt.Rows(t, ddl, "17,-1", "19,-1"), []string{"id"}, nil))(t)
	finds(t, branch, "id = 18", 4, "18,2")
	tt.OK(t, branch.Close())
	tt.Must(refs.Publish(ctx, table, "work", nil))(t)
	finds(t, table, "id = 17", 3, "17,-1")
	finds(t, table, "id = 18", 4, "18,2")
	tt.Same(t, tt.Read(t, tt.Must(refs.AtTag(ctx, table, "before"))(t), "id = 17"), "17,1")
}

func TestAPartThatAnErasureOvertakesIsTakenBack(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, ddl)
	fill(t, table, 4, 10)
	tasks := tt.Must(index.Plan(t.Context(), table, "id", nil))(t)
	slow := &tt.Hooked{Store: store}
	slow.OnPut = func(ctx context.Context, name string, r io.Reader) error {
		eraseID17(t, table)
		return store.Put(ctx, name, r)
	}
	tasks[0].Location = slow.URL()
	_, err := index.RunTask(t.Context(), tt.Open(t, slow), tasks[0])
	if tt.Fails(t, err, "erased"); holdsHash(t, store, 17) {
		t.Fatal("the hash is left")
	}
}
