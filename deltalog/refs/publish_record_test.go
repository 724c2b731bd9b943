package refs_test

import (
	"slices"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog/refs"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAPublishIsNotRepeatedOnceSparkHasDroppedItsRecord(t *testing.T) {
	ctx, store := t.Context(), tt.Must(logstore.Local(t.TempDir()))(t)
	table := tt.Create(t, store, "id INT", "delta.setTransactionRetentionDuration=interval 1 day")
	tt.Must(refs.CreateBranch(ctx, table, "load", nil))(t)
	branch := tt.Must(refs.OpenBranch(ctx, table, "load"))(t)
	tt.Append(t, branch, "1")
	tt.OK(t, branch.Close())
	tt.Must(refs.Publish(ctx, table, "load", nil))(t)
	tt.OK(t, table.Close())

	head := tt.State(t, table)
	tt.Must(checkpointio.Write(ctx, store, checkpointio.Content{
		Version: head.Version, Summary: slices.DeleteFunc(head.Summary(), func(a actions.Action) bool { return a.Txn != nil }),
		Format: checkpointio.Format{Codec: "snappy"}, Tombstones: head.Tombstones(ctx),
		Files: head.Batches(ctx, state.Query{Query: checkpointio.Query{Want: checkpointio.All, ForWrite: true}}),
	}))(t)
	tt.OK(t, store.Delete(ctx, logfile.ChecksumName(head.Version)))

	table = tt.Open(t, store)
	if again := tt.Must(refs.Publish(ctx, table, "load", nil))(t); !again.Skipped {
		t.Errorf("%+v", again)
	}
	tt.Holds(t, table, "1")
}
