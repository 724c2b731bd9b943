package symlink_test

import (
	"context"
	"io"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/storeio"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const (
	enabled = "delta.compatibility.symlinkFormatManifest.enabled"
	dir     = "_symlink_format_manifest/"
)

// commit runs a change on a handle of its own, and waits for the work behind it.
func commit(t *testing.T, store logstore.Store, change func(*deltalog.Table)) {
	table := tt.Open(t, store)
	change(table)
	tt.OK(t, table.Close())
}

func deleting(t *testing.T, where string) func(*deltalog.Table) {
	return func(table *deltalog.Table) { tt.Must(dml.Delete(t.Context(), table, deltalog.SQL(where), nil))(t) }
}

// wantManifests checks their directories, and that together they list the live files.
func wantManifests(t *testing.T, store logstore.Store, want ...string) {
	t.Helper()
	var dirs, listed, live []string
	for _, name := range tt.Names(t, store, "/manifest") {
		dirs = append(dirs, strings.TrimPrefix(path.Dir(name)+"/", dir))
		for line := range strings.Lines(string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t))) {
			listed = append(listed, line)
		}
	}
	for _, add := range tt.Files(t, store) {
		live = append(live, store.URL()+"/"+storeio.DecodePath(add.Path)+"\n")
	}
	tt.Same(t, dirs, want...)
	tt.Same(t, listed, live...)
}

func TestManifestsFollowTheTable(t *testing.T) {
	store := tt.Must(logstore.Local(t.TempDir()))(t)
	table := tt.Create(t, store, "id INT, p STRING", "p")
	tt.Append(t, table, `1,"a b:é/%"`, `2,null`, `3,"c"`, `4,"c"`)
	tt.Put(t, store, dir+"p=gone/manifest", "file:/gone")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetProperties(map[string]string{enabled: "true"})}, nil))(t)
	tt.OK(t, table.Close())
	wantManifests(t, store, "p=a b%3Aé%2F%25/", "p=__HIVE_DEFAULT_PARTITION__/", "p=c/")
	commit(t, store, deleting(t, "id < 4"))
	wantManifests(t, store, "p=c/")
}

func TestAnEmptyTableWithoutPartitionsHasAnEmptyManifest(t *testing.T) {
	store := tt.Must(logstore.Local(t.TempDir()))(t)
	tt.OK(t, tt.Create(t, store, "id INT", enabled+"=true").Close())
	wantManifests(t, store, "")
	commit(t, store, func(table *deltalog.Table) { tt.Append(t, table, "1") })
	wantManifests(t, store, "")
	commit(t, store, deleting(t, "id = 1"))
	wantManifests(t, store, "")
}

func TestOnlyChangedManifestsAreWrittenAndAFailureIsMadeUpFor(t *testing.T) {
	store := &tt.Hooked{Store: logstore.Memory()}
	table := tt.Create(t, store, "id INT, p INT", "p", enabled+"=true")
	tt.Append(t, table, "1,1", "2,2", "3,3")
	tt.OK(t, table.Close())
	var mu sync.Mutex
	var written []string
	broken := true
	store.OnPut = func(ctx context.Context, name string, r io.Reader) error {
		mu.Lock()
		defer mu.Unlock()
		if path.Base(name) == "manifest" && broken {
			return logstore.ErrRejected
		} else if path.Base(name) == "manifest" {
			written = append(written, name)
		}
		return store.Store.Put(ctx, name, r)
	}
	commit(t, store, func(table *deltalog.Table) { tt.Append(t, table, "4,1") })
	broken = false
	commit(t, store, func(table *deltalog.Table) { tt.Append(t, table, "5,2") })
	tt.Same(t, written, dir+"p=1/manifest", dir+"p=2/manifest")
	wantManifests(t, store, "p=1/", "p=2/", "p=3/")
}

func TestASlowWriterLeavesNoOlderManifest(t *testing.T) {
	store := &tt.Hooked{Store: logstore.Memory()}
	tt.OK(t, tt.Create(t, store, "id INT", enabled+"=true").Close())
	var overtake sync.Once
	slow := &tt.Hooked{Store: store.Store, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		if path.Base(name) == "manifest" {
			overtake.Do(func() { commit(t, store, func(table *deltalog.Table) { tt.Append(t, table, "2") }) })
		}
		return store.Put(ctx, name, r)
	}}
	commit(t, slow, func(table *deltalog.Table) { tt.Append(t, table, "1") })
	wantManifests(t, store, "")
}
