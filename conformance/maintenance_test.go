package conformance_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/optimize"
	"github.com/delta/delta/vacuum"
)

func TestPublicTablesKeepTheirRowsThroughOptimizeAndVacuum(t *testing.T) {
	eachReadableCopy(t, func(t *testing.T, _, dir string) {
		table := openCopy(t, dir)
		before := tt.Read(t, tt.Latest(t, table), "")
		rewriting, err := optimize.Compact(t.Context(), table, &optimize.Options{Purge: true})
		deleting := &vacuum.Options{Retain: new(time.Duration), Force: true}
		if errors.Is(err, deltalog.ErrUnsupported) && hasUnknownFeature(tt.Latest(t, table)) {
			_, err := vacuum.NewPlan(t.Context(), table, deleting)
			tt.Fails(t, err, "table feature")
			return
		}
		tt.Must(tt.Must(rewriting, err)(t).Run(t.Context()))(t)
		tt.Must(tt.Must(vacuum.NewPlan(t.Context(), table, deleting))(t).Run(t.Context()))(t)
		tt.Holds(t, openCopy(t, dir), before...)
		if again := tt.Must(optimize.Compact(t.Context(), table, &optimize.Options{Purge: true}))(t); len(again.Tasks) > 0 {
			t.Fatalf("a second run has %d tasks", len(again.Tasks))
		}
	})
}

func hasUnknownFeature(snapshot *deltalog.Snapshot) bool {
	features := snapshot.Protocol().WriterFeatures
	return slices.Contains(features, "collations") || slices.Contains(features, "liquid")
}
