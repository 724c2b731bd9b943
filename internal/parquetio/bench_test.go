package parquetio

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func benchmarkTable(n int) (schema.Schema, []arrow.Array) {
	s := columnsOf("id BIGINT, at TIMESTAMP, account INT, amount DOUBLE, kind STRING, token STRING, flag BOOLEAN, tags ARRAY<STRING>")
	g, rows := newGenerator(0), make(table, len(s))
	for i := range int64(n) {
		row := []any{
			i, 1_700_000_000_000_000 + i*1000, g.Int64N(20_000), float64(g.IntN(1_000_000)) / 100, fmt.Sprint("kind-", g.IntN(20)),
			fmt.Sprintf("%016x", g.Uint64()), g.IntN(2) == 0, []any{"a", "bb", "ccc"}[:g.IntN(4)],
		}
		if g.IntN(10) == 0 {
			row[3] = nil
		}
		for column, v := range row {
			rows[column] = append(rows[column], v)
		}
	}
	return s, rows.arrays(s)
}

func benchmarkFiles(b *testing.B, run func(b *testing.B, s schema.Schema, write func() []byte)) {
	for _, n := range []int{10, 500_000} {
		s, arrays := benchmarkTable(n)
		var size int64
		for _, a := range arrays {
			size += values.Bytes(a)
		}
		for _, codec := range []string{"snappy", "zstd"} {
			b.Run(fmt.Sprint(n, "-rows/", codec), func(b *testing.B) {
				b.SetBytes(size)
				b.ReportAllocs()
				var out bytes.Buffer
				run(b, s, func() []byte {
					out.Reset()
					w := must(NewWriter(&out, s, WriterOptions{Codec: codec}))
					check(b, w.Write(arrays, n))
					check(b, w.Close())
					return out.Bytes()
				})
			})
		}
	}
}

func BenchmarkWrite(b *testing.B) {
	benchmarkFiles(b, func(b *testing.B, _ schema.Schema, write func() []byte) {
		for b.Loop() {
			write()
		}
	})
}

func BenchmarkRead(b *testing.B) {
	benchmarkFiles(b, func(b *testing.B, s schema.Schema, write func() []byte) {
		data := write()
		for b.Loop() {
			check(b, eachBatch(open(data, NoMapping), s, 1<<15, func([]arrow.Array) {}))
		}
	})
}
