package simulation_test

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/stats"
)

func numbered(definition *deltalog.Definition, _ *rand.Rand) {
	serial := schema.Field{Name: "serial", Type: schema.Type{Kind: schema.Long}}
	definition.Schema = append(definition.Schema, serial.With("delta.identity.start", 10).With("delta.identity.step", -3))
	definition.Properties["delta.enableInCommitTimestamps"] = "true"
	definition.Properties["delta.feature.rowTracking"] = "supported"
}

// checkNumbering wants identity values and row ids unique, and commit times rising.
func checkNumbering(w *world) {
	ctx, table := context.Background(), w.openDirectly(w.bucket.archive)
	history := tt.Must(parallel.Collect(table.History(ctx)))(w.t)
	for i := 1; i < len(history); i++ {
		if !history[i].Timestamp.Before(history[i-1].Timestamp) {
			w.violate("version %d is no later than the one before", history[i-1].Version)
		}
	}
	latest, serials, rowIDs := tt.Latest(w.t, table), map[string]bool{}, map[int64]bool{}
	for _, serial := range tt.Must(tt.Drain(tt.Must(latest.Scan(ctx, &deltalog.ScanOptions{
		Columns: []string{"serial"}, Where: deltalog.SQL("serial <= 10 AND (10 - serial) % 3 = 0"),
	}))(w.t)))(w.t) {
		serials[serial] = true
	}
	for _, file := range tt.Must(parallel.Collect(latest.Files(ctx, deltalog.Expr{})))(w.t) {
		for row := range stats.NumRecords(file.Stats) {
			rowIDs[*file.BaseRowID+row] = true
		}
	}
	if rows := len(w.versions[len(w.versions)-1]); len(serials) != rows || len(rowIDs) != rows {
		w.violate("%d rows have %d identity values and %d row ids", rows, len(serials), len(rowIDs))
	}
}

// The simulator accepts no conflict from an append, so all that meet no fault succeed.
func TestNumberedAppendsSurviveFaults(t *testing.T) {
	explore(t, scenario{name: "numbering", define: numbered, roles: []role{appender, appender, producer, ingester}, check: checkNumbering}, 30)
}
