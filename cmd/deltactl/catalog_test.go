package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
)

func TestCommandsWorkOnACatalogManagedTable(t *testing.T) {
	const orders = "main.sales.orders"
	t.Chdir(t.TempDir())
	server := unitytest.Start(t, "file://"+filepath.ToSlash(t.TempDir()))
	tt.OK(t, os.WriteFile("config.toml", []byte("[catalogs.main]\nkind = 'unity'\nurl = '"+server.URL+"'\n"), 0o600))
	tt.OK(t, os.WriteFile("a.csv", []byte("id\n1\n"), 0o600))
	t.Setenv("DELTACTL_CONFIG", "config.toml")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	holds := func(rows ...string) {
		t.Helper()
		tt.Same(t, strings.Fields(mustRun(t, "", "scan", orders, "--format", "csv"))[1:], rows...)
	}
	runTasks := func(plan string) {
		t.Helper()
		mustRun(t, mustRun(t, plan, "task", "run", orders), "task", "commit", orders)
	}

	mustRun(t, "", "overwrite", orders, "a.csv", "--dry-run")
	tt.Same(t, strings.Fields(mustRun(t, "", "catalog", "tables", "main", "--format", "csv"))[1:])
	for range 2 {
		mustRun(t, "", "append", orders, "a.csv", "--new-files-only")
	}
	mustRun(t, `{"id":2}`+"\n", "ingest", orders)
	runTasks(mustRun(t, "", "append", orders, "a.csv", "--plan"))
	holds("1", "1", "2")
	mustRun(t, "", "revert", orders, "--version", "1")
	holds("1", "1")
	mustRun(t, "", "restore", orders, "--version", "1")
	holds("1", "2")
	runTasks(mustRun(t, "", "optimize", orders, "--plan"))
	for _, command := range []string{"checkpoint", "describe", "history", "files", "doctor"} {
		mustRun(t, "", command, orders)
	}
	holds("1", "2")
	if entry := server.Table("orders"); len(entry.Commits) != 5 || entry.Published != 5 {
		t.Errorf("the catalog has ratified %d commits, and knows of %d in the log", len(entry.Commits), entry.Published)
	}
	for _, command := range []string{"scan", "doctor", "history", "convert"} {
		if got := deltactl(t.Context(), strings.NewReader(""), command, server.Table("orders").Location); !strings.Contains(got.stderr, "open it by its name") {
			t.Errorf("%s by path: %+v", command, got)
		}
	}
}
