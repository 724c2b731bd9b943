package deltalog_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var v2ByHand = []string{"delta.checkpointPolicy=v2", "delta.checkpointInterval=1000000"}

func TestAV2CheckpointCostsWhatChanged(t *testing.T) {
	files := 1_000_000
	if testing.Short() {
		files = 100_000
	}
	inner, written := logstore.Memory(), 0
	store := &tt.Hooked{Store: inner, OnPut: func(ctx context.Context, name string, r io.Reader) error {
		err := inner.Put(ctx, name, r)
		written += int(tt.Must(inner.Stat(ctx, name))(t).Size)
		return err
	}}
	table, random := tt.Create(t, store, ids, v2ByHand...), rand.New(rand.NewPCG(1, 2))
	start := tt.Latest(t, table)
	tt.Put(t, inner, logfile.CommitName(1), `{"commitInfo":{}}`)
	tt.Must(checkpointio.Write(t.Context(), store, checkpointio.Content{
		Version: 1, Summary: []actions.Action{{Protocol: new(start.Protocol())}, {Metadata: new(start.Metadata())}},
		V2: &checkpointio.V2{NewID: func() string { return fmt.Sprint(random.Uint64()) }},
		Files: parallel.Generate(func(emit func(*checkpointio.Batch) bool) error {
			adds := make([]*actions.Add, 10_000)
			for range files / len(adds) {
				for i := range adds {
					adds[i] = &actions.Add{Path: fmt.Sprintf("%x", random.Uint64()), Size: 1}
				}
				emit(checkpointio.NewBatch(adds))
			}
			return nil
		}),
	}))(t)
	full := written
	for _, row := range tt.Numbers(0, 10) {
		tt.Append(t, table, row)
	}
	written = 0
	version := tt.Must(table.Checkpoint(t.Context()))(t)
	t.Logf("a full checkpoint wrote %d bytes, and the next %d", full, written)
	tt.OK(t, table.Close())
	cleanLogBefore(t, inner, version)
	tt.OK(t, inner.Delete(t.Context(), logfile.ChecksumName(version)))
	if totals := tt.Must(tt.Latest(t, tt.Open(t, inner)).Totals(t.Context()))(t); written*50 >= full || totals.Files != int64(files+10) {
		t.Fatalf("it holds %d files", totals.Files)
	}
}

func TestEveryV2CheckpointEqualsAReplayOfTheCommits(t *testing.T) {
	rounds := int64(1000)
	if testing.Short() {
		rounds = 100
	}
	store, random := logstore.Memory(), rand.New(rand.NewPCG(3, 4))
	table := tt.Create(t, store, ids, v2ByHand...)
	replayed, mostSidecars := map[string]string{}, 0
	for version := int64(1); version <= rounds; version++ {
		tx := tt.Must(table.Begin(t.Context()))(t)
		for _, n := range random.Perm(int(20 + version/4))[:1+random.IntN(3)] {
			if file := (&actions.Add{Path: fmt.Sprint("f", n), Size: version}); replayed[file.Path] != "" && replayed[file.Path] != "removed" {
				tx.Remove(file)
			} else {
				tx.Add(file)
			}
		}
		tt.Must(tx.Commit(t.Context(), &deltalog.CommitOptions{}))(t)
		for _, action := range tt.Actions(t, store, version) {
			if action.Add != nil {
				replayed[action.Add.Path] = fmt.Sprint(action.Add.Size)
			} else if action.Remove != nil {
				replayed[action.Remove.Path] = "removed"
			}
		}
		tt.Must(table.Checkpoint(t.Context()))(t)

		reader := tt.Must(checkpointio.Open(t.Context(), store, []logstore.Object{{Name: logfile.CheckpointName(version)}}))(t)
		var got, want []string
		for _, batch := range tt.Must(parallel.Collect(reader.Files(t.Context(), checkpointio.Query{Want: checkpointio.Identity | checkpointio.Size})))(t) {
			for i := range batch.Len() {
				got = append(got, fmt.Sprint(batch.Path(i), " ", batch.Size(i)))
			}
		}
		for _, remove := range tt.Must(parallel.Collect(reader.Tombstones(t.Context())))(t) {
			got = append(got, remove.Path+" removed")
		}
		for path, fate := range replayed {
			want = append(want, path+" "+fate)
		}
		tt.Same(t, got, want...)
		mostSidecars = max(mostSidecars, len(reader.Summary())-3)
	}
	if mostSidecars < 2 || mostSidecars > 10 {
		t.Fatalf("a checkpoint had up to %d sidecars", mostSidecars)
	}
}

func TestOnlyTheNewestCheckpointsSidecarsAreReused(t *testing.T) {
	store := &tt.Hooked{Store: logstore.Memory()}
	table := tt.Create(t, store, "id INT, k INT", append(v2ByHand, "k")...)
	tt.Append(t, table, "1,1", "2,2", "3,3", "4,4", "5,5", "6,6")
	tt.Must(table.Checkpoint(t.Context()))(t)
	old := tt.Names(t, store, "_sidecars")

	tt.Append(t, table, "7,7")
	aside := logstore.Memory()
	for _, name := range tt.Names(t, store, ".json") {
		tt.Put(t, aside, name, string(tt.Must(logstore.ReadAll(t.Context(), store, name))(t)))
	}
	tt.Must(tt.Open(t, aside).Checkpoint(t.Context()))(t)
	for _, name := range tt.Names(t, aside, ".parquet") {
		tt.Put(t, store, name, string(tt.Must(logstore.ReadAll(t.Context(), aside, name))(t)))
	}

	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT, k INT", "8,8"), nil))(t)
	version := tt.Must(table.Checkpoint(t.Context()))(t)
	tt.OK(t, table.Close())
	cleanLogBefore(t, store, version)
	tt.OK(t, store.Delete(t.Context(), old...))
	if rows := tt.Must(readAll(t, store))(t); len(rows) != 8 {
		t.Fatalf("%v", rows)
	}
}
