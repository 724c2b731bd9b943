package main

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/refs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestTheLakeHasAPastThatCanBeRead(t *testing.T) {
	ctx, lake := t.Context(), t.TempDir()
	tt.OK(t, run(ctx, lake))
	orders := tt.Open(t, tt.Must(logstore.Local(filepath.Join(lake, "sales", "orders")))(t))
	if past := tt.Must(orders.AtTime(ctx, time.Now().AddDate(0, 0, -10)))(t); past.Version() != 11 {
		t.Errorf("ten days ago it was at version %d", past.Version())
	}
	firstWeek := tt.Must(refs.AtTag(ctx, orders, "week-1"))(t)
	if count := tt.Must(firstWeek.Count(ctx, deltalog.Expr{}))(t); count != 3675 {
		t.Errorf("the first week has %d orders", count)
	}
}
