package deltalog_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// borrow makes a table whose only file is a donor's, under a path that leads there.
func borrow(t *testing.T, store, donor logstore.Store, prefix string) {
	file := tt.Actions(t, counting(t, donor, 1), 1)[1].Add
	tx := tt.Must(tt.Create(t, store, ids).Begin(t.Context()))(t)
	tx.Add(&actions.Add{Path: prefix + file.Path, Size: file.Size})
	tt.Must(tx.Commit(t.Context(), nil))(t)
}

func TestALocalFileOutsideTheTableIsReadOnlyIfAllowed(t *testing.T) {
	for _, spelling := range []string{"../donor/", "%2E%2E/donor/", "file://DIR/donor/"} {
		dir := t.TempDir()
		store := tt.Must(logstore.Local(filepath.Join(dir, "table")))(t)
		borrow(t, store, tt.Must(logstore.Local(filepath.Join(dir, "donor")))(t), strings.Replace(spelling, "DIR", filepath.ToSlash(dir), 1))
		_, err := readAll(t, store)
		tt.Fails(t, err, "outside the table")
		allowing := &deltalog.Options{Store: store, AllowedLocations: []string{filepath.Join(dir, "donor")}}
		tt.Holds(t, tt.Must(deltalog.Open(t.Context(), "", allowing))(t), "1")
	}
}

func TestACloudTableReachesItsOwnBucketAndNoFurther(t *testing.T) {
	server := s3test.Start(t)
	borrow(t, server.Store(t, "near"), server.Store(t, "donor"), "s3a://lake/donor/")
	tt.Same(t, tt.Must(readAll(t, server.Store(t, "near")))(t), "1")

	for prefix, says := range map[string]string{
		"s3://other/": "outside the table", "file://" + t.TempDir() + "/": "outside the table",
		"s3://id:12/hunter2@other/": "outside the table", "s3://lake/donor/x?signature=hunter2&": "outside the table",
	} {
		name := fmt.Sprint("table-", len(prefix))
		borrow(t, server.Store(t, name), logstore.Memory(), prefix)
		_, err := readAll(t, server.Store(t, name))
		if tt.Fails(t, err, says); strings.Contains(err.Error(), "hunter2") {
			t.Fatal(err)
		}
	}
}

func TestNoPartitionValueLeadsOutOfTheTable(t *testing.T) {
	dir := t.TempDir()
	table := tt.Create(t, tt.Must(logstore.Local(filepath.Join(dir, "a", "table")))(t), "id INT, `../k` STRING", "../k")
	rows := []string{`1,".."`, `2,"../../x"`, `3,"/x"`, `4,"..\\..\\x"`, `5,"\u0000"`, `6,"file:/x"`}
	tt.Append(t, table, rows...)
	tt.Holds(t, table, rows...)
	for _, parent := range []string{dir, filepath.Join(dir, "a")} {
		if entries := tt.Must(os.ReadDir(parent))(t); len(entries) != 1 {
			t.Fatalf("%s holds %v", parent, entries)
		}
	}
}
