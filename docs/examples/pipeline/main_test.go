package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
)

const childVariable = "PIPELINE_TEST_FOLDER"

func TestMain(m *testing.M) {
	if folder := os.Getenv(childVariable); folder != "" {
		os.Args = []string{"pipeline", folder}
		main()
		return
	}
	m.Run()
}

func wantFinalTables(t *testing.T, folder string) {
	t.Helper()
	var want []string
	for batch := range int64(batches) {
		for _, view := range batchOfViews(batch) {
			if view.Email != forgotten {
				want = append(want, view.ID.String())
			}
		}
	}
	var got []string
	views := tt.Open(t, tt.Must(logstore.Local(folder+"/views"))(t))
	for _, view := range tt.Must(parallel.Collect(rows.Scan[View](t.Context(), tt.Latest(t, views), nil)))(t) {
		got = append(got, view.ID.String())
	}
	tt.Same(t, got, want...)
	tt.Holds(t, tt.Open(t, tt.Must(logstore.Local(folder+"/customers"))(t)),
		`1,"ada@example.org","Riga",15`, `4,"cy@example.org","Kyiv",12`, `5,"di@example.org","Pune",18`)
	if left := traces.Of(t, tt.Must(logstore.Local(folder))(t), "zebulon"); len(left) > 0 {
		t.Errorf("the person is still in %v", left)
	}
}

func TestASecondRunChangesNothing(t *testing.T) {
	folder := t.TempDir()
	store := tt.Must(logstore.Local(folder))(t)
	var commits [2][]string
	for i := range commits {
		var out strings.Builder
		tt.OK(t, run(t.Context(), folder, &out))
		if commits[i] = tt.Names(t, store, ".json"); out.String() != "views: 240 rows\ncustomers: 3 rows\n" {
			t.Errorf("got %s", &out)
		}
	}
	if wantFinalTables(t, folder); !slices.Equal(commits[0], commits[1]) {
		t.Errorf("the logs went from %v to %v", commits[0], commits[1])
	}
}

// Where a kill lands depends on timing, and the result must not.
func TestKilledAtRandomItEndsWithTheSameTables(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a hundred processes")
	}
	r := rand.New(rand.NewPCG(20, 1))
	for range 6 {
		folder := t.TempDir()
		// Each run may live a little longer, so that one gets to the end.
		for patience := 10 * time.Millisecond; ; patience += patience / 8 {
			var printed bytes.Buffer
			child := exec.CommandContext(t.Context(), tt.Must(os.Executable())(t))
			child.Env, child.Stderr = append(os.Environ(), childVariable+"="+folder), &printed
			tt.OK(t, child.Start())
			kill := time.AfterFunc(patience/2+time.Duration(r.Int64N(int64(patience))), func() { _ = child.Process.Kill() })
			err := child.Wait()
			if err == nil {
				break
			}
			if kill.Stop() || printed.Len() > 0 {
				t.Fatalf("%v: %s", err, &printed)
			}
		}
		wantFinalTables(t, folder)
	}
}

// An erasure deletes version 0 before it gets to the later commits.
func TestARunGoesOnAfterAKillInTheErasuresLastStep(t *testing.T) {
	ctx, folder := t.Context(), t.TempDir()
	views := tt.Must(openViews(ctx, folder+"/views"))(t)
	tt.OK(t, appendViews(ctx, views))
	tt.OK(t, revertBackfill(ctx, views))
	tt.OK(t, tt.State(t, views).WriteCheckpoint(ctx))
	tt.OK(t, views.Close())
	tt.OK(t, os.Remove(folder+"/views/_delta_log/00000000000000000000.json"))
	tt.OK(t, run(ctx, folder, new(strings.Builder)))
	wantFinalTables(t, folder)
}
