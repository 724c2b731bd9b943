package deltalog_test

import (
	"slices"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestHistorySaysWhichVersionsCanBeRead(t *testing.T) {
	// So many files are found by a listing.
	for _, files := range []int{1, 2100} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT, part INT", "part", "delta.checkpointInterval=3")
		rows := tt.Numbers(0, files)
		for i := range rows {
			rows[i] = "0," + rows[i]
		}
		tt.Append(t, table, rows...)
		tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, part INT", "1,-1"), &deltalog.WriteOptions{Once: deltalog.Batch("app", 7)}))(t)
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, part INT", "2,-2"), nil))(t)
		tt.Append(t, table, "3,-2")
		tt.OK(t, table.Close())

		check := func(want ...int64) {
			t.Helper()
			var got []int64
			for entry, err := range tt.Open(t, store).HistoryWith(t.Context(), &deltalog.HistoryOptions{CheckReadable: true}) {
				if tt.OK(t, err); *entry.Readable {
					got = append(got, entry.Version)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		check(4, 3, 2, 1, 0)
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "part=-1/")...))
		check(4, 3, 1, 0)
		tt.OK(t, store.Delete(t.Context(), logfile.CommitName(0)))
		check(4, 3)

		history := tt.Must(parallel.Collect(tt.Open(t, store).History(t.Context())))(t)
		only := &deltalog.HistoryOptions{Since: history[2].Timestamp, Until: history[2].Timestamp}
		found := tt.Must(parallel.Collect(tt.Open(t, store).HistoryWith(t.Context(), only)))(t)
		if len(found) != 1 || !slices.Equal(found[0].Batches, []deltalog.Position{{AppID: "app", Batch: 7}}) {
			t.Fatalf("%+v", found)
		}
	}
}
