package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	fake "github.com/delta/delta/internal/testkit/icebergresttest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// icebergLake has one table, which is lake.sales.orders in a directory and ice.sales.orders in an Iceberg catalog.
type icebergLake struct {
	*testing.T
	server        *fake.Server
	config, table string
}

func newIcebergLake(t *testing.T) icebergLake {
	dir := t.TempDir()
	l := icebergLake{t, fake.Start(t, "sales"), filepath.Join(dir, "config.toml"), filepath.Join(dir, "lake", "sales", "orders")}
	l.configure("ice", l.server.URL+"/")
	l.quietly("create", "lake.sales.orders", "--schema", "id INT",
		"--property", "delta.enableIcebergCompatV2=true", "--property", "delta.universalFormat.enabledFormats=iceberg")
	l.quietly("catalog", "register", "ice.sales.orders", l.table)
	return l
}

func (l icebergLake) configure(name, url string) {
	text := fmt.Sprintf("[catalogs.lake]\nurl = 'lake'\n[catalogs.%s]\nkind = 'icebergrest'\nurl = %q\nwarehouse = %q\ntoken = %q\n", name, url, fake.Warehouse, fake.Token)
	tt.OK(l, os.WriteFile(l.config, []byte(text), 0o600))
}

func (l icebergLake) run(args ...string) outcome {
	return deltactl(l.Context(), strings.NewReader("id\n1\n"), append(args, "--config", l.config)...)
}

func (l icebergLake) quietly(args ...string) {
	l.Helper()
	if got := l.run(args...); got.status != exitDone || strings.Contains(got.stderr, "warning") {
		l.Fatalf("%q: %+v", args, got)
	}
}

func (l icebergLake) warns(words string, args ...string) {
	l.Helper()
	if got := l.run(args...); got.status != exitDone || !strings.Contains(got.stderr, words) {
		l.Fatalf("%q: %+v", args, got)
	}
}

func (l icebergLake) shows(table string, version int) {
	l.Helper()
	tt.Same(l, []string{l.server.Table("sales", table).Properties["delta-version"]}, fmt.Sprint(version))
}

func TestIcebergEntriesFollowWritesByAnyRoute(t *testing.T) {
	l := newIcebergLake(t)
	l.quietly("catalog", "register", "ice.sales.second", "lake.sales.orders")
	for i, args := range [][]string{
		{"append", l.table, "-"},
		{"append", "lake.sales.orders", "-"},
		{"append", "ice.sales.orders", "-"},
		{"sql", "INSERT INTO ICE.Sales.Second VALUES (2)"},
		{"sql", "DELETE FROM delta.`" + l.table + "` WHERE id = 2"},
		{"overwrite", l.table, "-", "--overwrite-schema"},
		{"restore", l.table, "--version", "1"},
	} {
		l.quietly(args...)
		l.shows("orders", i+1)
		l.shows("second", i+1)
	}
	l.quietly("branch", "create", l.table, "draft")
	l.server.TakeRequests()
	l.quietly("append", l.table, "-", "--branch", "draft")
	clone := filepath.Join(t.TempDir(), "clone")
	l.quietly("clone", l.table, clone, "--deep")
	l.quietly("append", clone, "-")
	l.quietly("scan", l.table)
	tt.Same(t, l.server.TakeRequests())
	l.quietly("branch", "publish", l.table, "draft")
	tt.Same(t, []string{l.server.Table("sales", "orders").Current().Summary["total-records"]}, "2")

	l.quietly("catalog", "unregister", "ice.sales.orders")
	l.quietly("catalog", "unregister", "ice.sales.second")
	l.server.TakeRequests()
	l.quietly("append", l.table, "-")
	tt.Same(t, l.server.TakeRequests())
}

func TestATableCannotSendDeltactlToACatalogThatIsNotConfigured(t *testing.T) {
	l := newIcebergLake(t)
	other := fake.Start(t, "sales")
	l.configure("ice", other.URL)
	l.server.TakeRequests()
	l.warns("Iceberg readers of sales.orders at "+l.server.URL, "append", l.table, "-")
	tt.Same(t, append(l.server.TakeRequests(), other.TakeRequests()...))

	l.configure("renamed", l.server.URL)
	l.quietly("iceberg", "sync", l.table)
	l.shows("orders", 1)
}

func TestAnIcebergEntryThatCannotFollowIsWarnedOf(t *testing.T) {
	l := newIcebergLake(t)
	copied := filepath.Join(t.TempDir(), "copy")
	tt.OK(t, os.CopyFS(copied, os.DirFS(l.table)))
	l.warns("and not for this one", "append", copied, "-")
	l.warns("not shared with Iceberg readers", "alter", l.table, "unset-property", "delta.universalFormat.enabledFormats")
	l.shows("orders", 0)

	l.quietly("catalog", "unregister", "ice.sales.orders")
	l.warns("if it is no longer wanted, delete", "append", copied, "-")
	if got := l.run("iceberg", "sync", copied); got.status != exitFailed || !strings.Contains(got.stdout, ".metadata.json") {
		t.Errorf("got %+v", got)
	}
}
