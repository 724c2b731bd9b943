package parquetio

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
)

func columnBy(n int, value func(row int) any) []any {
	column := make([]any, n)
	for row := range column {
		column[row] = value(row)
	}
	return column
}

// writeInBatches also returns the most memory that a row group has held.
func writeInBatches(t *testing.T, out io.Writer, s schema.Schema, arrays []arrow.Array, batch int, opts WriterOptions) (w *Writer, held int64) {
	t.Helper()
	w = must(NewWriter(out, s, opts))
	for from, n := 0, arrays[0].Len(); from < n; from += batch {
		part := make([]arrow.Array, len(arrays))
		for i, a := range arrays {
			part[i] = array.NewSlice(a, int64(from), int64(min(from+batch, n)))
		}
		check(t, w.Write(part, part[0].Len()))
		held = max(held, w.Buffered())
	}
	check(t, w.Close())
	return w, held
}

func TestRandomTablesOfManyPagesReadBackHereAndInArrow(t *testing.T) {
	for seed := range 12 {
		g := newGenerator(2000 + seed)
		g.distinct = []uint64{2, 300, 20_000, 1 << 40}[seed%4]
		s := g.fields(2)[:1]
		rows := g.table(s, 20_000+g.IntN(20_000))
		var out bytes.Buffer
		opts := WriterOptions{Codec: []string{"snappy", "zstd", "none"}[seed%3], Parallel: 2, Background: true, RowGroupRows: 18_000 + g.Int64N(30_000)}
		writeInBatches(t, &out, s, rows.arrays(s), 1+g.IntN(30_000), opts)
		f := open(out.Bytes(), NoMapping)
		wantRead(t, f, s, rows)
		wantTable(t, s, must(arrowRead(out.Bytes(), s)), rows)
		wantSoundStats(t, f, s, rows)
		wantSoundIndexes(t, out.Bytes(), s, rows)
	}
}

func TestOnlyValuesThatRepeatGetADictionary(t *testing.T) {
	const n = 200_000
	g := newGenerator(0)
	for name, c := range map[string]struct {
		typ   string
		value func(row int) any
		want  []bool // by row group
	}{
		"distinct numbers":     {"DOUBLE", func(int) any { return g.Float64() }, []bool{false, false}},
		"distinct text":        {"STRING", func(row int) any { return fmt.Sprint("key-", row) }, []bool{false, false}},
		"many that repeat":     {"BIGINT", func(int) any { return g.Int64N(30_000) * 1_000_003 }, []bool{true, true}},
		"a short cycle":        {"STRING", func(row int) any { return fmt.Sprint(row % 5000) }, []bool{true, true}},
		"a cycle beyond pages": {"INT", func(row int) any { return int64(row % 20_000) }, []bool{false, true}},
		"in step with hashing": {"BIGINT", func(int) any { return g.Int64N(2000) * 832_040 }, []bool{true, true}},
	} {
		s, rows := columnsOf("a "+c.typ), table{columnBy(n, c.value)}
		data, _ := write(t, s, rows, WriterOptions{RowGroupRows: n / 2})
		f := open(data, NoMapping)
		for group, want := range c.want {
			if got := f.groups[group].chunks[0].dictionaryOffset > 0; got != want {
				t.Errorf("%s, row group %d: got %v", name, group, got)
			}
		}
		wantRead(t, f, s, rows)
	}
}

func TestLongStringsThatRepeatFillTheirPages(t *testing.T) {
	s := columnsOf("a STRING")
	rows := table{columnBy(20_000, func(row int) any { return strings.Repeat("x", 20+row%3*300) + fmt.Sprint(row%7) })}
	data, _ := write(t, s, rows, WriterOptions{})
	if wantTable(t, s, must(arrowRead(data, s)), rows); len(data) > 4000 {
		t.Errorf("got %d bytes", len(data))
	}
}

func TestDataThatChangesItsTextureIsStillCompressed(t *testing.T) {
	const n, part = 12 * pageRows, 4 * pageRows
	g, s := newGenerator(0), columnsOf("noise BIGINT, steps BIGINT")
	rows := table{
		columnBy(n, func(row int) any { return []int64{g.Int64(), 7, g.Int64()}[row/part] }),
		columnBy(n, func(row int) any {
			return []any{int64(row) * 1000, int64(7), nil, g.Int64()}[row/part+row/(2*part)*g.IntN(2)]
		}),
	}
	for _, codec := range []string{"snappy", "zstd"} {
		data, _ := write(t, s, rows, WriterOptions{Codec: codec})
		wantTable(t, s, must(arrowRead(data, s)), rows)
		chunks := open(data, NoMapping).groups[0].chunks
		if chunks[0].size > 17*part || chunks[1].size > 11*part {
			t.Errorf("%s: got %d and %d bytes", codec, chunks[0].size, chunks[1].size)
		}
	}
}

func TestStepsDecompressToWhatTheyWere(t *testing.T) {
	g := newGenerator(0)
	for range 300 {
		body, words, word := bytes.Repeat([]byte{9}, g.IntN(100)), 1+g.IntN(200), g.Uint64()
		for range words {
			word += g.Uint64() >> g.IntN(65)
			body = le.AppendUint64(body, word)
		}
		block, _ := compressSteps(nil, body, words)
		if got := must(codecSnappy.decompress(block, len(body))); !bytes.Equal(got.bytes, body) {
			t.Fatalf("got %x, want %x", got.bytes, body)
		}
	}
}

func TestARowGroupOfManyColumnsStaysWithinItsMemory(t *testing.T) {
	const columns, n, groupBytes = 600, 12_000, 8 << 20
	g := newGenerator(0)
	kinds := columnsOf("a DOUBLE, b BIGINT, c STRING")
	three := table{
		columnBy(n, func(int) any { return g.Float64() }),
		columnBy(n, func(int) any { return g.Int64N(1500) * 1_000_003 }),
		columnBy(n, func(int) any { return fmt.Sprint("text ", g.IntN(1000)) }),
	}.arrays(kinds)
	var s schema.Schema
	for i := range columns {
		s = append(s, schema.Field{Name: fmt.Sprint("c", i), Type: kinds[i%3].Type})
	}
	for _, batch := range []int{100, n} {
		w, held := writeInBatches(t, io.Discard, s, slices.Repeat(three, columns/3), batch, WriterOptions{RowGroupBytes: groupBytes})
		if held > groupBytes*5/2 || len(w.footer.groups) < 3 || len(w.footer.groups) > 20 {
			t.Errorf("batches of %d: %d bytes are held, in %d row groups", batch, held, len(w.footer.groups))
		}
	}
}

type failingSink struct{ room int }

func (s *failingSink) Write(p []byte) (int, error) {
	if s.room -= len(p); s.room < 0 {
		return 0, io.ErrShortWrite
	}
	return len(p), nil
}

func TestAFailureInTheBackgroundFailsTheFile(t *testing.T) {
	s := columnsOf("a DOUBLE")
	arrays := table{columnBy(30_000, func(row int) any { return math.Sqrt(float64(row)) })}.arrays(s)
	w := must(NewWriter(&failingSink{room: 1000}, s, WriterOptions{Background: true, RowGroupRows: 30_000}))
	check(t, w.Write(arrays, 30_000))
	wantError(t, w.Close(), io.ErrShortWrite.Error())
}
