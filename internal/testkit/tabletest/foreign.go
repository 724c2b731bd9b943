package tabletest

import (
	"bytes"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore"
)

// Respell replaces each old text in a commit by the new one after it, to make the commit another writer's.
// Open the table again afterwards.
func Respell(t testing.TB, store logstore.Store, version int64, oldNew ...string) {
	t.Helper()
	name := logfile.CommitName(version)
	content := Must(logstore.ReadAll(t.Context(), store, name))(t)
	for i := 0; i < len(oldNew); i += 2 {
		if !bytes.Contains(content, []byte(oldNew[i])) {
			t.Fatalf("version %d lacks %s: %s", version, oldNew[i], content)
		}
	}
	Put(t, store, name, strings.NewReplacer(oldNew...).Replace(string(content)))
	OK(t, store.Delete(t.Context(), Names(t, store, ".crc")...))
}

// Files returns the live files of the table in a store.
func Files(t testing.TB, store logstore.Store) (files []*actions.Add) {
	t.Helper()
	for add, err := range Latest(t, Open(t, store)).Files(t.Context(), deltalog.Expr{}) {
		files = append(files, Must(add, err)(t))
	}
	return files
}
