package parquetio

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
)

func TestLeasedBatchesOutliveAReaderThatFailsAtAnyRead(t *testing.T) {
	const rowCount, batch = 6000, 500
	g := newGenerator(3)
	g.nullOdds, g.distinct = 1, 3000
	s := columnsOf("a BIGINT, b STRING, c ARRAY<STRING>")
	rows, refused := g.table(s, rowCount), errors.New("refused")
	for _, codec := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy} {
		data := arrowWrite(t, s.Arrow(), rows.arrays(s), parquet.WithCompression(codec), parquet.WithDataPageSize(4<<10),
			parquet.WithBatchSize(100), parquet.WithDictionaryPageSizeLimit(8<<10))
		for _, remote := range []bool{false, true} {
			for allowed, err := int64(0), refused; errors.Is(err, refused); allowed++ {
				f := open(data, NoMapping)
				f.tailStart = f.source.Size // so that no column is in memory yet
				var reads atomic.Int64
				f.source.Remote, f.source.ReadAt = remote, func(ctx context.Context, p []byte, offset int64) error {
					if reads.Add(1) > allowed {
						return refused
					}
					return sourceOf(data).ReadAt(ctx, p, offset)
				}
				r, lease := must(f.Reader(0, s)), new(Lease)
				r.Skip(batch)
				var kept [][]arrow.Array
				for err = nil; err == nil; {
					var arrays []arrow.Array
					if arrays, err = r.ReadLeased(t.Context(), batch, lease); err == nil {
						kept = append(kept, arrays)
					}
				}
				r.Close()
				r.Close()
				if !errors.Is(err, refused) && (allowed == 0 || !errors.Is(err, io.EOF)) {
					t.Fatalf("%s, remote %t, after %d reads: %v", codec, remote, allowed, err)
				}
				got := make(table, len(s))
				for _, arrays := range kept {
					got.add(arrays)
				}
				wantTable(t, s, got, rows.slice(batch, batch+batch*len(kept)))
				lease.End()
			}
		}
	}
}
