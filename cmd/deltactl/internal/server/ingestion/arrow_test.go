package ingestion_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/server/ingestion"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func streamOf(t *testing.T, batch arrow.RecordBatch, times int, options ...ipc.Option) string {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, append(options, ipc.WithSchema(batch.Schema()))...)
	for range times {
		tt.OK(t, writer.Write(batch))
	}
	tt.OK(t, writer.Close())
	return stream.String()
}

func batchOf(t *testing.T, ddl string, rows ...string) arrow.RecordBatch {
	reader := tt.Rows(t, ddl, rows...)
	reader.Next()
	return reader.RecordBatch()
}

func column(name string, a arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Name: name, Type: a.DataType(), Nullable: true}}, nil), []arrow.Array{a}, int64(a.Len()))
}

func zeros(count int) arrow.Array {
	builder := array.NewInt32Builder(memory.DefaultAllocator)
	builder.AppendValues(make([]int32, count), nil)
	return builder.NewArray()
}

func TestAnArrowStreamIsOneBatch(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT, tags ARRAY<STRING>")
	rows := batchOf(t, "tags ARRAY<STRING>, id INT", `["a"],1`)
	f.want(f.post("app-id=a&batch-id=1", arrowStream, streamOf(t, rows, 2, ipc.WithZstd())), 200, `"version":1,"rows":2`)
	f.want(f.post("app-id=a&batch-id=2&allow-empty=true", arrowStream, streamOf(t, rows, 0)), 200, `"rows":0`)
	f.want(f.post("", arrowStream, streamOf(t, batchOf(t, "id DOUBLE", "1", "1.5"), 1)), 400, "row 2")
	whole := streamOf(t, rows, 2)
	f.want(f.post("", arrowStream, whole[:len(whole)-20]), 400, "cut short")
	f.want(f.post("", arrowStream, whole+whole), 400, "more data")
	f.want(f.post("", arrowStream, ""), 400)
	tt.Holds(t, table, `1,["a"]`, `1,["a"]`)
}

func TestASmallArrowStreamCannotStandForHugeRows(t *testing.T) {
	f := start(t, 4<<20)
	table := f.Create("t", "id INT, text STRING")
	long := batchOf(t, "text STRING", `"`+strings.Repeat("x", 100_000)+`"`).Column(0)
	views := array.NewStringViewBuilder(memory.DefaultAllocator)
	views.Append(strings.Repeat("x", 100_000))
	for _, entries := range []arrow.Array{long, views.NewArray()} {
		repeated := array.NewDictionaryArray(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: entries.DataType()}, zeros(1000), entries)
		f.want(f.post("", arrowStream, streamOf(t, column("text", repeated), 1)), 413)
	}
	f.want(f.post("", arrowStream, streamOf(t, column("id", array.NewNull(1<<30)), 1)), 413)
	f.want(f.post("", arrowStream, streamOf(t, column("id", zeros(2<<20)), 1, ipc.WithZstd())), 413)
	tt.Holds(t, table)
}

func TestNoDamagedCountInAnArrowStreamTakesMuchMemory(t *testing.T) {
	const ddl = "id BIGINT, tags ARRAY<STRUCT<name: STRING>>, at TIMESTAMP"
	options := input.Options{Format: input.Arrow, Table: tt.Schema(t, ddl)}
	rows := batchOf(t, ddl, `1,[{"name":"a"}],null`, "2,null,null")
	for _, whole := range []string{streamOf(t, rows, 1), streamOf(t, rows, 1, ipc.WithLZ4())} {
		for at := 0; at+4 <= len(whole); at += 4 {
			for _, count := range []uint32{0, 0x3fffffff, 0xfffffff0} {
				damaged, left := slices.Clip([]byte(whole)), int64(1<<20)
				binary.LittleEndian.PutUint32(damaged[at:], count)
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				_, err := input.ReadBody(t.Context(), damaged, options, func(bytes int64) error {
					if left -= bytes; left < 0 {
						return errors.New("too large")
					}
					return nil
				})
				if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 {
					t.Fatalf("%#x at %d takes %d bytes, and gives %v", count, at, after.TotalAlloc-before.TotalAlloc, err)
				}
			}
		}
	}
}
