package lake_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestNoNameLinkOrLogEntryLeadsOutside(t *testing.T) {
	ctx, inside, outside := t.Context(), t.TempDir(), t.TempDir()
	tableAt := func(dir, row string) *deltalog.Table {
		table := tt.Create(t, tt.Must(logstore.Local(dir))(t), "id INT")
		tt.Append(t, table, row)
		return table
	}
	own, foreign := tableAt(inside+"/own", "1"), tableAt(outside+"/foreign", "2")
	tt.Must(alter.Clone(ctx, tt.Latest(t, own), inside+"/pinned", nil))(t)
	tt.Must(alter.Clone(ctx, tt.Latest(t, foreign), inside+"/imported", nil))(t)
	unpinned := &alter.CloneOptions{Unpinned: true, Table: &deltalog.Options{ReadLocalTables: true}}
	tt.Must(alter.Clone(ctx, tt.Latest(t, own), inside+"/prying", unpinned))(t)
	tt.OK(t, os.Symlink(outside+"/foreign", inside+"/linked"))
	tableAt(inside+"/swapped", "3")
	swapped := tt.Must(filepath.Glob(inside + "/swapped/*.parquet"))(t)[0]
	tt.OK(t, os.Remove(swapped))
	tt.OK(t, os.Symlink(tt.Must(filepath.Glob(outside + "/foreign/*.parquet"))(t)[0], swapped))

	tables := tt.Must(lake.InFolder(ctx, inside, lake.Options{}))(t)
	tt.Same(t, tt.Must(tables.Search(ctx))(t), "imported", "own", "pinned", "prying", "swapped")
	tt.Holds(t, tt.Must(tables.Open(ctx, "pinned"))(t), "1")
	for _, name := range []string{"imported", "prying", "swapped"} {
		scanner, err := tt.Latest(t, tt.Must(tables.Open(ctx, name))(t)).Scan(ctx, nil)
		if err == nil {
			_, err = tt.Drain(scanner)
		}
		tt.Fails(t, err, "lies outside the table")
	}
	for _, name := range []string{"linked", "..", "own/..", "../" + filepath.Base(outside), "%2e%2e.x", "own._branches", "", "*", `a\b`} {
		if _, err := tables.Open(ctx, name); !errors.Is(err, lake.ErrBadName) && !errors.Is(err, deltalog.ErrNoTable) {
			t.Errorf("%q: %v", name, err)
		}
	}
}
