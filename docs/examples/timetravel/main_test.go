package main

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/testkit/sample"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestASnapshotsTimeLeadsBackToIt(t *testing.T) {
	dir := t.TempDir()
	table := sample.OrdersIn(tt.Must(logstore.Local(dir))(t))
	tt.OK(t, table.Close())
	first := tt.Must(tt.Must(table.AtVersion(t.Context(), 1))(t).Time(t.Context()))(t)
	for then, want := range map[time.Time]string{
		first:                 `^version 1 has 1 matching.*\nversion 2 has 2 matching`,
		first.Add(-time.Hour): `^the log does not reach.*\nversion 2 has 2 matching`,
	} {
		var out strings.Builder
		tt.OK(t, run(t.Context(), dir, then, deltalog.SQL("country = 'DE'"), &out))
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("got %s", &out)
		}
	}
}
