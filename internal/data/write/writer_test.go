package write_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

func define(t *testing.T, ddl string, settings ...string) *meta.Table {
	return tt.State(t, tt.Create(t, logstore.Memory(), ddl, settings...)).Table
}

func columnsOf(t *testing.T, columns schema.Schema, rows ...string) []arrow.Array {
	reader := tt.RowsOf(t, columns, rows...)
	reader.Next()
	return reader.RecordBatch().Columns()
}

func writeAll(t *testing.T, store logstore.Store, table *meta.Table, options write.Options, rows ...string) []*actions.Add {
	writer := write.NewWriter(t.Context(), store, env.Seeded(1), table, options)
	tt.OK(t, writer.Write(columnsOf(t, table.Schema, rows...), len(rows)))
	return tt.Must(writer.Close())(t)
}

func storedNames(t *testing.T, store logstore.Store, add *actions.Add) []string {
	file := tt.Must(storeio.OpenParquet(t.Context(), store, storeio.DecodePath(add.Path), add.Size, parquetio.NoMapping, nil))(t)
	return tt.Must(file.Schema())(t).Names()
}

func TestAFilesActionHasItsSizeAndStatistics(t *testing.T) {
	store := logstore.Memory()
	adds := writeAll(t, store, define(t, "id BIGINT, name STRING"), write.Options{}, `3,"b"`, `-1,null`, `7,"a"`)
	const want = `{"numRecords":3,"minValues":{"id":-1,"name":"a"},"maxValues":{"id":7,"name":"b"},"nullCount":{"id":0,"name":1}`
	if len(adds) != 1 || !adds[0].DataChange || !strings.HasPrefix(adds[0].Stats, want) {
		t.Fatalf("got %d files, the first %+v", len(adds), adds[0])
	}
	if object := tt.Must(store.Stat(t.Context(), adds[0].Path))(t); object.Size != adds[0].Size {
		t.Errorf("a file of %d bytes is recorded with %d", object.Size, adds[0].Size)
	}
}

func TestEachPartitionGetsAFileWithoutThePartitionColumn(t *testing.T) {
	store := logstore.Memory()
	var got []string
	for _, add := range writeAll(t, store, define(t, "id BIGINT, p STRING", "p"), write.Options{}, `1,"a/b"`, `2,null`, `3,"a/b"`, `4,"c"`) {
		got = append(got, fmt.Sprintf("%s %q %d", path.Dir(storeio.DecodePath(add.Path)), add.PartitionValues["p"], stats.NumRecords(add.Stats)))
		tt.Same(t, storedNames(t, store, add), "id")
	}
	tt.Same(t, got, `p=a%2Fb "a/b" 2`, `p=__HIVE_DEFAULT_PARTITION__ "" 1`, `p=c "c" 1`)
}

func TestMappedColumnsAreStoredUnderTheirPhysicalNames(t *testing.T) {
	store, table := logstore.Memory(), define(t, "id BIGINT, p INT", "p", "delta.columnMapping.mode=name")
	id, p := table.PhysicalName(table.Schema[0]), table.PhysicalName(table.Schema[1])
	table.Schema[0].Name, table.Schema[1].Name = "renamed", "also renamed"
	add := writeAll(t, store, table, write.Options{}, "1,2")[0]
	if tt.Same(t, storedNames(t, store, add), id); add.PartitionValues[p] != "2" || !strings.Contains(add.Stats, `"`+id+`":1`) {
		t.Errorf("got %+v for the columns %s and %s", add, id, p)
	}
}

func TestOmittedColumnsAreLeftOutUnlessNoneWouldRemain(t *testing.T) {
	store, table := logstore.Memory(), define(t, "a BIGINT, b STRING")
	tt.Same(t, storedNames(t, store, writeAll(t, store, table, write.Options{Omitted: []int{1}}, "1,null")[0]), "a")
	tt.Same(t, storedNames(t, store, writeAll(t, store, table, write.Options{Omitted: []int{0, 1}}, "null,null")[0]), "a", "b")
}

func TestFilesRollAtTheTargetSizeAndAreAnnouncedFirst(t *testing.T) {
	const target, rows = 8 << 10, 10000
	store := logstore.Memory()
	var announced []string
	adds := writeAll(t, store, define(t, "id BIGINT"), write.Options{TargetSize: target, Codec: "uncompressed", Staging: func(name string) {
		if slices.Contains(tt.Names(t, store, ""), name) {
			t.Errorf("%s exists before it is announced", name)
		}
		announced = append(announced, name)
	}}, tt.Numbers(0, rows)...)
	var total int64
	for i, add := range adds {
		if total += stats.NumRecords(add.Stats); add.Size > target*3/2 || add.Size < target/2 && i < len(adds)-1 {
			t.Errorf("file %d has %d bytes", i, add.Size)
		}
	}
	if tt.Same(t, tt.Names(t, store, ""), announced...); total != rows || len(adds) != len(announced) {
		t.Errorf("got %d rows in %d files, of which %d were announced", total, len(adds), len(announced))
	}
}

func TestARewrittenRowKeepsTheSpellingOfItsPartition(t *testing.T) {
	table := define(t, "id BIGINT, p INT", "p")
	writer := write.NewWriter(t.Context(), logstore.Memory(), env.Seeded(1), table, write.Options{})
	tt.OK(t, writer.From(&actions.Add{PartitionValues: actions.PartitionValues{"p": "007"}}))
	tt.OK(t, writer.Write(columnsOf(t, table.Schema, "1,7", "2,8"), 2))
	adds := tt.Must(writer.Close())(t)
	tt.Same(t, []string{adds[0].PartitionValues["p"], adds[1].PartitionValues["p"]}, "007", "8")
}

func TestAbortLeavesNoFile(t *testing.T) {
	store, table := logstore.Memory(), define(t, "id BIGINT")
	writer := write.NewWriter(t.Context(), store, env.Seeded(1), table, write.Options{})
	tt.OK(t, writer.Write(columnsOf(t, table.Schema, "1"), 1))
	writer.Abort()
	tt.Same(t, tt.Names(t, store, ""))
}

func TestAFailedUploadFailsClose(t *testing.T) {
	full, table := errors.New("the disk is full"), define(t, "id BIGINT")
	store := &tt.Hooked{Store: logstore.Memory(), OnPut: func(context.Context, string, io.Reader) error { return full }}
	writer := write.NewWriter(t.Context(), store, env.Seeded(1), table, write.Options{})
	tt.OK(t, writer.Write(columnsOf(t, table.Schema, "1"), 1))
	if adds, err := writer.Close(); adds != nil || !errors.Is(err, full) {
		t.Errorf("got %v, %v", adds, err)
	}
}

func TestRowsThatShrinkALotDoNotEndAFileEarly(t *testing.T) {
	rows := slices.Repeat([]string{`"the same text"`, `"another text"`}, 5000)
	if adds := writeAll(t, logstore.Memory(), define(t, "s STRING"), write.Options{TargetSize: 8 << 10}, rows...); len(adds) != 1 {
		t.Errorf("got %d files, the first of %d bytes", len(adds), adds[0].Size)
	}
}
