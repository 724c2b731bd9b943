package main

import (
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/testkit/sample"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestEachChangeIsMirroredOnce(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	source := sample.OrdersIn(tt.Must(logstore.Local(from))(t))
	var out strings.Builder
	tt.OK(t, run(t.Context(), from, to, &out))
	tt.Must(dml.Update(t.Context(), source, dml.Assignments{"country": deltalog.SQL("'AT'")}, deltalog.SQL("id = 1"), nil))(t)
	tt.Must(dml.Delete(t.Context(), source, deltalog.SQL("id = 2"), nil))(t)
	tt.OK(t, source.Close())
	for range 2 {
		tt.OK(t, run(t.Context(), from, to, &out))
	}
	tt.Holds(t, tt.Open(t, tt.Must(logstore.Local(to))(t)), `1,"AT"`, `3,"DE"`)
	if strings.Count(out.String(), "\n") != 5 {
		t.Errorf("got %s", &out)
	}
}
