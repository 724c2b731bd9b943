package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/catalogtest"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/managed/managedtest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var orders = catalog.Name{Schema: "sales", Table: "orders"}

func newLake(t *testing.T) (catalog.Catalog, string) {
	dir := t.TempDir()
	return tt.Must(catalog.Directory(t.Context(), dir))(t), dir
}

func tableAt(t *testing.T, dir string, rows ...string) *deltalog.Table {
	table := tt.Create(t, tt.Must(logstore.Local(dir))(t), "id BIGINT")
	tt.Append(t, table, rows...)
	return table
}

func TestADirectoryKeepsTheContract(t *testing.T) {
	catalogtest.Run(t, func(t *testing.T) catalogtest.Fixture {
		lake, _ := newLake(t)
		return catalogtest.Fixture{Catalog: lake, Schema: "sales", Elsewhere: t.TempDir()}
	})
}

func TestFoldersAreFoundInTheirOwnLetterCase(t *testing.T) {
	lake, dir := newLake(t)
	tableAt(t, dir+"/Sales/Orders", "1")
	tt.OK(t, os.MkdirAll(dir+"/Sales/notes", 0o777))
	tt.Holds(t, tt.Must(catalog.Open(t.Context(), lake, orders, nil))(t), "1")
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "SALES"))(t), "Orders")

	if _, err := os.Stat(dir + "/Sales/ORDERS"); err == nil {
		t.Skip("this disk ignores letter case")
	}
	tableAt(t, dir+"/Sales/ORDERS", "2")
	_, err := catalog.Open(t.Context(), lake, orders, nil)
	tt.Fails(t, err, "differ only in letter case")
	tt.Holds(t, tt.Must(catalog.Open(t.Context(), lake, catalog.Name{Schema: "sales", Table: "ORDERS"}, nil))(t), "2")
}

func TestNoNameLeadsOutOfTheDirectory(t *testing.T) {
	lake, dir := newLake(t)
	for _, part := range []string{"..", ".", "a/../..", `a\b`, "%2e%2e", "", " a", "a\n", "_delta_log"} {
		for _, name := range []catalog.Name{{Schema: part, Table: "t"}, {Schema: "s", Table: part}} {
			if _, err := catalog.Create(t.Context(), lake, name, deltalog.Definition{Schema: tt.Schema(t, "id INT")}, nil); err == nil {
				t.Errorf("%q was taken", name)
			}
		}
	}
	if entries := tt.Must(os.ReadDir(dir))(t); len(entries) > 0 {
		t.Errorf("the directory holds %v", entries)
	}
	tableAt(t, dir+"/sales", "1")
	_, err := catalog.Create(t.Context(), lake, orders, deltalog.Definition{Schema: tt.Schema(t, "id INT")}, nil)
	tt.Fails(t, err, "inside the table")
}

func TestDropDeletesOnlyWhatIsTheTables(t *testing.T) {
	lake, dir := newLake(t)
	folder := dir + "/sales/orders"
	table := tableAt(t, folder, "1")
	tt.Must(refs.CreateBranch(t.Context(), table, "audit", nil))(t)
	tt.Must(refs.CreateTag(t.Context(), table, "q4", nil))(t)
	tt.OK(t, table.Close())
	isRefused := func(words ...string) {
		t.Helper()
		_, err := catalog.Drop(t.Context(), lake, orders, nil)
		tt.Fails(t, err, words...)
		tt.Holds(t, table, "1")
	}

	for _, name := range []string{"notes.txt", "export.parquet", ".env", "_README.md", ".git/HEAD"} {
		tt.Put(t, tt.Must(logstore.Local(folder))(t), name, "precious")
		isRefused(name)
		tt.OK(t, os.Remove(folder+"/"+name))
	}
	tt.OK(t, os.WriteFile(folder+"/_SUCCESS", nil, 0o666))

	tt.OK(t, tableAt(t, folder+"/_old", "2").Close())
	isRefused("another table", "_old")
	tt.OK(t, os.RemoveAll(folder+"/_old"))

	clone := tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), dir+"/sales/copy", nil))(t)
	isRefused("shallow clone", clone.Pin)
	tt.OK(t, os.Remove(filepath.Join(folder, "_pins", clone.Pin+".json")))

	_, err := catalog.Unregister(t.Context(), lake, orders)
	tt.Fails(t, err, "owns the files")
	tt.Must(catalog.Drop(t.Context(), lake, orders, nil))(t)
	if _, err := os.Stat(folder); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestDropSparesACloneOfABranch(t *testing.T) {
	ctx := t.Context()
	lake, dir := newLake(t)
	table := tt.Create(t, tt.Must(logstore.Local(dir+"/sales/orders"))(t), "id BIGINT")
	tt.Must(refs.CreateBranch(ctx, table, "audit", nil))(t)
	branch := tt.Must(refs.OpenBranch(ctx, table, "audit"))(t)
	tt.Append(t, branch, "1")
	tt.OK(t, errors.Join(branch.Close(), table.Close()))
	clone := tt.Must(alter.Clone(ctx, tt.Latest(t, branch), t.TempDir(), nil))(t)
	_, err := catalog.Drop(ctx, lake, orders, nil)
	tt.Fails(t, err, "shallow clone", "--branch audit", clone.Pin)
}

func TestDropSparesATableThatAnotherCatalogManages(t *testing.T) {
	lake, dir := newLake(t)
	files, manager := tt.Must(logstore.Local(dir+"/sales/orders"))(t), managedtest.NewTable()
	table := tt.Create(t, managed.New(files, manager.Client(nil)), "id BIGINT")
	tt.Append(t, table, "1")
	tt.OK(t, table.Shutdown(t.Context()))
	_, err := catalog.Drop(t.Context(), lake, orders, nil)
	tt.Fails(t, err, "catalog-managed")
	tt.Holds(t, table, "1")
}

func TestASymbolicLinkOnlyPointsToItsTable(t *testing.T) {
	ctx := t.Context()
	lake, dir := newLake(t)
	elsewhere := t.TempDir()
	table := tableAt(t, elsewhere, "1")
	tt.OK(t, errors.Join(table.Close(), os.Mkdir(dir+"/sales", 0o777)))
	link := func() {
		if err := os.Symlink(elsewhere, dir+"/sales/orders"); err != nil {
			t.Skip(err)
		}
	}
	link()
	if _, err := catalog.Drop(ctx, lake, orders, nil); !errors.Is(err, catalog.ErrExternal) {
		t.Errorf("got %v", err)
	}
	tt.Must(catalog.Unregister(ctx, lake, orders))(t)
	tt.Same(t, tt.Must(lake.Tables(ctx, "sales"))(t))
	tt.Holds(t, table, "1")

	link()
	tt.Must(catalog.Drop(ctx, lake, orders, &catalog.DropOptions{Purge: true}))(t)
	if _, err := os.Stat(elsewhere); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is still there: %v", err)
	}
}

func TestANewTableGoesIntoARootWithAPercentSign(t *testing.T) {
	parent := t.TempDir()
	lake := tt.Must(catalog.Directory(t.Context(), parent+"/a%20b"))(t)
	table := tt.Must(catalog.Create(t.Context(), lake, orders, deltalog.Definition{Schema: tt.Schema(t, "id INT")}, nil))(t)
	tt.OK(t, table.Close())
	tt.Must(os.Stat(parent + "/a%20b/sales/orders/_delta_log"))(t)
	tt.Holds(t, tt.Must(catalog.Open(t.Context(), lake, orders, nil))(t))
}

func TestADirectoryInABucketNamesNoTableOnADisk(t *testing.T) {
	ctx, root := t.Context(), logstore.Memory()
	logstore.Register("bucket", func(context.Context, string) (logstore.Store, error) { return root, nil })
	lake, private := tt.Must(catalog.Directory(ctx, "bucket://lake"))(t), tableAt(t, t.TempDir(), "1")
	tt.Fails(t, catalog.Register(ctx, lake, orders, private), "on a disk")
	tt.Put(t, root, "sales/orders.link.json", fmt.Sprintf(`{"formatVersion":1,"location":%q}`, private.URL()))
	_, err := catalog.Open(ctx, lake, orders, nil)
	tt.Fails(t, err, "on a disk")
}

func TestAConvertedTablesFilesAreItsOwn(t *testing.T) {
	lake, dir := newLake(t)
	source := t.TempDir()
	tt.OK(t, tableAt(t, source, "1").Close())
	tt.OK(t, os.MkdirAll(dir+"/sales/orders", 0o777))
	tt.OK(t, os.Rename(tt.Must(filepath.Glob(source + "/*.parquet"))(t)[0], dir+"/sales/orders/march.parquet"))
	tt.Must(alter.Convert(t.Context(), dir+"/sales/orders", nil))(t)
	tt.Must(catalog.Drop(t.Context(), lake, orders, nil))(t)
	tt.Same(t, tt.Must(lake.Tables(t.Context(), "sales"))(t))
}

func TestAWriteStartsNoNewTableWhereOneHasGone(t *testing.T) {
	lake, _ := newLake(t)
	creating := &deltalog.Options{CreateOnWrite: &deltalog.Definition{}, Background: deltalog.Background{NoChecksums: true}}
	write := func(table *deltalog.Table) error {
		_, err := table.Append(t.Context(), tt.Rows(t, "id BIGINT", "1"), nil)
		(*engine.Table)(table).Committer().AwaitHooks(t.Context())
		return err
	}
	creator := tt.Must(catalog.Open(t.Context(), lake, orders, creating))(t)
	tt.OK(t, write(creator))
	later := tt.Must(catalog.Open(t.Context(), lake, orders, creating))(t)
	tt.Must(catalog.Drop(t.Context(), lake, orders, nil))(t)
	tt.Fails(t, write(creator), "has been dropped")
	tt.Fails(t, write(later), "has been dropped")

	elsewhere := t.TempDir() + "/orders"
	moved := tableAt(t, elsewhere, "1")
	tt.OK(t, moved.Close())
	tt.OK(t, catalog.Register(t.Context(), lake, orders, moved))
	tt.OK(t, os.Rename(elsewhere, elsewhere+"-moved"))
	tt.Fails(t, write(tt.Must(catalog.Open(t.Context(), lake, orders, creating))(t)), "moved or deleted")
}
