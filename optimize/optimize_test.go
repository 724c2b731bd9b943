package optimize_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

const vectorsOn = "delta.enableDeletionVectors=true"

func compact(t *testing.T, table *deltalog.Table, opts *optimize.Options) optimize.Result {
	return tt.Must(tt.Must(optimize.Compact(t.Context(), table, opts))(t).Run(t.Context()))(t)
}

func countFiles(t *testing.T, table *deltalog.Table, where string) int {
	return len(tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.SQL(where))))(t))
}

func inOrder(t *testing.T, table *deltalog.Table, want []string) {
	t.Helper()
	if got := tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)))(t); !slices.Equal(got, want) {
		t.Fatalf("got %.500v", got)
	}
}

func TestCompactionKeepsTheOrderOfArrivalAndASecondRunDoesNothing(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", "delta.appendOnly=true")
	for _, row := range tt.Numbers(0, 40) {
		tt.Append(t, table, row)
	}
	plan := tt.Must(optimize.Compact(t.Context(), table, &optimize.Options{TargetSize: 600}))(t)
	tt.Append(t, table, "40")
	result := tt.Must(plan.Run(t.Context()))(t)
	if len(plan.Tasks) < 2 || result.Commits != 1 || result.FilesRemoved != 40 {
		t.Fatalf("%d tasks did %+v", len(plan.Tasks), result)
	}
	for _, action := range tt.Actions(t, store, result.Version) {
		if action.Add != nil && action.Add.DataChange || action.Remove != nil && action.Remove.DataChange {
			t.Fatalf("%+v changes data", action)
		}
	}
	compact(t, table, nil)
	inOrder(t, table, tt.Numbers(0, 41))
	if again := compact(t, table, nil); again.Commits != 0 || countFiles(t, table, "") != 1 {
		t.Fatalf("%+v", again)
	}
}

func TestVectorsArePurged(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", vectorsOn)
	tt.Append(t, table, tt.Numbers(0, 100)...)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 99"), nil))(t)
	if result := compact(t, table, nil); result.Commits != 0 {
		t.Fatalf("one row in a hundred gave %+v", result)
	}
	actions := tt.Actions(t, store, compact(t, table, &optimize.Options{Purge: true}).Version)
	if actions[1].Remove.DeletionVector == nil || actions[2].Add.DeletionVector != nil {
		t.Fatalf("%+v, %+v", actions[1].Remove, actions[2].Add)
	}
	inOrder(t, table, tt.Numbers(0, 99))
}

func TestOnlyTheBinThatLostAFileIsRedone(t *testing.T) {
	inner := logstore.Memory()
	store := &tt.Hooked{Store: inner}
	table := tt.Create(t, inner, "id INT, day INT", "day", vectorsOn)
	tt.Append(t, table, "1,1", "2,1", "3,2")
	tt.Append(t, table, "4,1", "5,2")
	store.OnCreate = func(ctx context.Context, name string, data []byte) error {
		if name == logfile.CommitName(3) {
			tt.Must(dml.Delete(ctx, table, deltalog.SQL("id = 2"), nil))(t)
		}
		return inner.Create(ctx, name, data)
	}
	if result := compact(t, tt.Open(t, store), nil); result.Commits != 2 || result.FilesRemoved != 4 || len(tt.Names(t, inner, "part-")) != 6 {
		t.Fatalf("%+v left %v", result, tt.Names(t, inner, "part-"))
	}
	tt.Holds(t, table, "1,1", "4,1", "3,2", "5,2")
}

const points = "x BIGINT, s STRUCT<name: STRING>, filler BIGINT"

// skewed returns rows whose numbers crowd near zero and whose names share a long prefix.
func skewed(seed uint64, count int) (rows []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range count {
		rows = append(rows, fmt.Sprintf(`%d,{"name":"customer/%05d"},%d`, random.Int64N(1<<random.IntN(60)), random.IntN(100_000), random.Int64()))
	}
	return rows
}

func wantSkipping(t *testing.T, table *deltalog.Table) {
	t.Helper()
	all := countFiles(t, table, "")
	for _, where := range []string{"x = 70000", "s.name = 'customer/30000'"} {
		if kept := countFiles(t, table, where); all < 50 || kept*4 > all {
			t.Errorf("%s keeps %d of %d files", where, kept, all)
		}
	}
}

func TestZOrderSkipsOnEitherColumnWhateverTheMemory(t *testing.T) {
	rows := skewed(1, 30_000)
	for _, memory := range []int64{0, 1 << 20, 50 << 10} {
		table := tt.Create(t, logstore.Memory(), points)
		for part := range slices.Chunk(rows, 300) {
			tt.Must(table.Append(t.Context(), tt.Rows(t, points, part...), nil))(t)
		}
		var done, total int64
		opts := &optimize.Options{TargetSize: 8000, MemoryBytes: memory, TempDir: t.TempDir(), Progress: func(d, t int64) { done, total = d, t }}
		tt.Must(tt.Must(optimize.ZOrder(t.Context(), table, []string{"x", "s.name"}, opts))(t).Run(t.Context()))(t)
		tt.Holds(t, table, rows...)
		wantSkipping(t, table)
		if again := tt.Must(optimize.ZOrder(t.Context(), table, []string{"x", "s.name"}, opts))(t); len(again.Tasks) > 0 || done != total || total == 0 {
			t.Fatalf("%d tasks are left after %d of %d bytes", len(again.Tasks), done, total)
		}
	}
}

func TestClusteringLeavesClusteredDataAlone(t *testing.T) {
	definition := deltalog.Definition{Schema: tt.Schema(t, points), ClusterBy: []string{"x", "s.name"}, Properties: map[string]string{
		"delta.targetFileSize": "8000", "delta.columnMapping.mode": "name",
	}}
	table := tt.Must(deltalog.Create(t.Context(), "", definition, &deltalog.Options{Store: logstore.Memory()}))(t)
	first, second := skewed(1, 30_000), skewed(2, 100)
	tt.Append(t, table, first...)
	compact(t, table, nil)
	wantSkipping(t, table)
	tt.Append(t, table, second...)
	if result, again := compact(t, table, nil), compact(t, table, nil); result.FilesRemoved != 1 || again.Commits != 0 {
		t.Fatalf("%+v, then %+v", result, again)
	}
	tt.Holds(t, table, append(first, second...)...)
}

func TestBadRequestsAreRefused(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, tags ARRAY<INT>, day INT", "day")
	for column, says := range map[string]string{"day": "partition column", "tags": "no bounds", "idd": "did you mean id?"} {
		_, err := optimize.ZOrder(t.Context(), table, []string{column}, nil)
		tt.Fails(t, err, says)
	}
	_, err := optimize.Compact(t.Context(), table, &optimize.Options{Where: deltalog.SQL("id = 1")})
	tt.Fails(t, err, "only partition columns")
}

func TestAutoCompactionKeepsFilesFew(t *testing.T) {
	batches := 5000
	if testing.Short() {
		batches = 500
	}
	table := tt.Create(t, logstore.Memory(), "id INT", "delta.autoOptimize.autoCompact=true")
	for _, row := range tt.Numbers(0, batches) {
		tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", row), nil))(t)
	}
	tt.OK(t, table.Close())
	tt.Holds(t, table, tt.Numbers(0, batches)...)
	files := countFiles(t, table, "")
	if t.Logf("%d live files", files); files >= 200 {
		t.Fail()
	}
}

func TestCompactionUsesZstdUnlessTheTableNamesACodec(t *testing.T) {
	for setting, want := range map[string]compress.Compression{
		"delta.appendOnly=false": compress.Codecs.Zstd, "delta.parquet.compression.codec=snappy": compress.Codecs.Snappy,
	} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT", setting)
		tt.Append(t, table, "1")
		tt.Append(t, table, "2")
		compact(t, table, nil)
		files := tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.Expr{})))(t)
		reader := tt.Must(file.NewParquetReader(bytes.NewReader(tt.Must(logstore.ReadAll(t.Context(), store, files[0].Path))(t))))(t)
		if got := tt.Must(reader.MetaData().RowGroup(0).ColumnChunk(0))(t).Compression(); got != want {
			t.Errorf("%s: got %v", setting, got)
		}
	}
}
