package conformance_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/testkit/cases"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// eachReadableCopy runs a test on a copy of every public table whose newest
// version has readable rows. The name is the table's, such as "golden/basic".
func eachReadableCopy(t *testing.T, test func(t *testing.T, name, dir string)) {
	root := os.Getenv("DELTA_TEST_TABLES")
	if root == "" {
		t.Skip("DELTA_TEST_TABLES is not set")
	}
	seen := map[string]bool{}
	for _, c := range tt.Must(cases.Load(root))(t) {
		if c.Version != nil || c.Changes != nil || c.Expect.Data == "" || seen[c.Table] {
			continue
		}
		seen[c.Table] = true
		name := filepath.Base(filepath.Dir(c.Table)) + "/" + filepath.Base(c.Table)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			tt.OK(t, os.CopyFS(dir, os.DirFS(c.Table)))
			test(t, name, dir)
		})
	}
	if len(seen) == 0 {
		t.Fatal("no table has readable rows")
	}
}

// openCopy opens a table without its warnings, which some public tables earn.
func openCopy(t *testing.T, dir string) *deltalog.Table {
	table := tt.Must(deltalog.Open(t.Context(), dir, &deltalog.Options{Logger: slog.New(slog.DiscardHandler)}))(t)
	t.Cleanup(func() { tt.OK(t, table.Close()) })
	return table
}
