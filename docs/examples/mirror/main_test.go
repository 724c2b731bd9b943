package main

import (
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/erase"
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

func TestAMirrorBehindAnErasureEndsWithoutTheRows(t *testing.T) {
	ctx, from, to := t.Context(), t.TempDir(), t.TempDir()
	source := sample.OrdersIn(tt.Must(logstore.Local(from))(t))
	tt.Append(t, source, `4,"Atlantis",1`)
	var out strings.Builder
	tt.OK(t, run(ctx, from, to, &out))
	tt.Must(tt.Must(erase.NewPlan(ctx, source, deltalog.SQL("country = 'Atlantis'"), &erase.Options{Force: true, Grace: new(time.Duration)}))(t).Run(ctx))(t)
	tt.OK(t, run(ctx, from, to, &out))
	tt.Must(dml.Delete(ctx, source, deltalog.SQL("id = 3"), nil))(t)
	tt.OK(t, source.Close())
	tt.OK(t, run(ctx, from, to, &out))

	store := tt.Must(logstore.Local(to))(t)
	tt.Holds(t, tt.Open(t, store), `1,"DE"`, `2,"FR"`)
	for _, name := range tt.Names(t, store, "") {
		if stored := tt.Must(logstore.ReadAll(ctx, store, name))(t); strings.Contains(string(stored), "Atlantis") {
			t.Errorf("%s has the erased row", name)
		}
	}
	if strings.Count(out.String(), "started again") != 1 {
		t.Errorf("got %s", &out)
	}
}
