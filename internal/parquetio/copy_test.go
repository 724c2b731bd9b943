package parquetio

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// copyFile copies the columns that it can, decodes the others, and names those that were copied in the last row group.
func copyFile(t *testing.T, f *File, s schema.Schema, opts WriterOptions) (data []byte, w *Writer, copied []string, err error) {
	t.Helper()
	var out bytes.Buffer
	plan := must(NewWriterPlan(s, opts))
	original := must(plan.Match(f))
	w = plan.NewWriter(&out, Habits{})
	for number := range f.NumRowGroups() {
		group := w.NewColumnGroup(original, number, f.GroupRows(number))
		t.Cleanup(group.Close)
		copied = nil
		for i := range s {
			if must(group.Copy(t.Context(), i)) {
				copied = append(copied, s[i].Name)
			} else {
				r := must(f.Reader(number, s[i:i+1]))
				check(t, group.Write(i, must(r.Read(t.Context(), int(f.GroupRows(number))))[0], 2))
				check(t, group.Finish(i))
				r.Close()
			}
			if err := group.Flush(t.Context(), i); err != nil {
				return nil, nil, nil, err
			}
		}
		group.End()
	}
	check(t, w.Close())
	return out.Bytes(), w, copied, nil
}

// eachStatsPath visits the columns that a table's log has statistics of.
func eachStatsPath(s schema.Schema, parents []string, visit func([]string)) {
	for _, f := range s {
		if path := extend(parents, f.Name); f.Type.Kind == schema.Struct {
			eachStatsPath(f.Type.Fields, path, visit)
		} else {
			visit(path)
		}
	}
}

func TestCopiedChunksGiveWhatDecodedOnesDo(t *testing.T) {
	copies, columns := 0, 0
	for seed := range 60 {
		g := newGenerator(3000 + seed)
		s, n := g.fields(2), 1+g.IntN(500)
		opts := WriterOptions{CopiesOtherCodecs: true, Bloom: [][]string{{"c1"}}}
		var source []byte
		if seed%10 == 0 {
			n += pageRows
		}
		rows := g.table(s, n)
		if seed%2 == 0 {
			source, _ = write(t, s, rows, WriterOptions{Codec: []string{"snappy", "zstd"}[g.IntN(2)], RowGroupRows: int64(n - g.IntN(n)/100), Bloom: opts.Bloom})
		} else {
			source = arrowWrite(t, s.Arrow(), rows.arrays(s), parquet.WithCompression(compress.Codecs.Snappy), parquet.WithStoreDecimalAsInteger(g.IntN(2) == 0),
				parquet.WithDataPageVersion(parquet.DataPageVersion(g.IntN(2))), parquet.WithDataPageSize(300), parquet.WithBatchSize(40), parquet.WithMaxRowGroupLength(300))
		}
		f := open(source, NoMapping)
		if seed%4 == 0 { // so that chunks are fetched
			f.source.Remote, f.tail, f.tailStart = true, nil, f.source.Size
		}
		data, w, copied, err := copyFile(t, f, s, opts)
		check(t, err)
		copies, columns, f = copies+len(copied), columns+len(s), open(data, NoMapping)
		wantRead(t, f, s, rows)
		wantTable(t, s, must(arrowRead(data, s)), rows)
		wantSoundStats(t, f, s, rows)
		wantSoundIndexes(t, data, s, rows)
		_, decoded := write(t, s, rows, opts)
		eachStatsPath(s, nil, func(path []string) {
			got, want := w.Stats(path), decoded.Stats(path)
			if got.HasNaN != want.HasNaN || got.Nulls != want.Nulls || !want.HasNaN && (values.Compare(got.Min, want.Min) != 0 || values.Compare(got.Max, want.Max) != 0) {
				t.Errorf("seed %d, %v: got %+v, want %+v", seed, path, got, want)
			}
		})
		if len(s) > 1 && rows[1][0] != nil && s[1].Type.Kind.IsScalar() && !must(f.MayContain(t.Context(), 0, s[1:2], rows[1][:1])) {
			t.Errorf("seed %d: the Bloom filter denies %v", seed, rows[1][0])
		}
	}
	if copies < columns/4 {
		t.Errorf("only %d of %d columns were copied", copies, columns)
	}
}

func TestOnlyAChunkThatMeansTheSameIsCopied(t *testing.T) {
	const stored = "n INT, f DOUBLE, d DATE, s STRUCT<a: INT>"
	rows := table{{int64(1), int64(2)}, {1.5, math.NaN()}, {int64(-200_000), nil}, {[]any{int64(1)}, nil}}
	for name, c := range map[string]struct {
		columns string
		opts    WriterOptions
		change  func(*File)
		want    string
	}{
		"the same":              {want: "n f d s"},
		"reordered and renamed": {columns: "D DATE, n INT", want: "D n"},
		"widened":               {columns: "n BIGINT, d TIMESTAMP_NTZ, f DOUBLE", want: "f"},
		"added":                 {columns: "new INT, s STRUCT<a: INT, b: INT>, n INT", want: "n"},
		"NOT NULL":              {columns: "n INT NOT NULL, d DATE", want: "d"},
		"another codec":         {opts: WriterOptions{Codec: "zstd"}},
		"any codec":             {opts: WriterOptions{Codec: "zstd", CopiesOtherCodecs: true}, want: "n f d s"},
		"a new Bloom filter":    {opts: WriterOptions{Bloom: [][]string{{"n"}}}, want: "f d s"},
		"another writer":        {change: func(f *File) { f.createdBy = "parquet-mr version 1.13.1" }, want: "n d s"},
		"the Julian calendar":   {change: func(f *File) { f.julian.others = true }, want: "n f s"},
		"no bounds":             {change: func(f *File) { f.groups[0].chunks[0].max = nil }, want: "f d s"},
		"no count of nulls":     {change: func(f *File) { f.groups[0].chunks[0].nulls = -1 }, want: "f d s"},
	} {
		f, s := fileOf(t, stored, rows...), columnsOf(stored)
		if c.columns != "" {
			s = columnsOf(c.columns)
		}
		if c.change != nil {
			c.change(f)
		}
		data, _, copied, err := copyFile(t, f, s, c.opts)
		if check(t, err); strings.Join(copied, " ") != c.want {
			t.Errorf("%s: copied %v, want %s", name, copied, c.want)
		}
		want := must(readAll(f, s, 10))
		wantRead(t, open(data, NoMapping), s, want)
		wantSoundStats(t, open(data, NoMapping), s, want)
	}
}

func TestForeignLayoutsAreDecoded(t *testing.T) {
	s := columnsOf("at TIMESTAMP")
	rows := table{{int64(1), nil}}
	f := fileOf(t, "at TIMESTAMP", rows...)
	f.leaves[0].unit = millis
	legacy := handMade(t, group("l", optional, asList, intLeaf("array", repeated)), []uint8{0}, []uint8{2}, []byte{1, 0, 0, 0})
	legacy.groups[0].chunks[0].offsetIndexSize = 1
	for _, c := range []struct {
		file    *File
		columns schema.Schema
	}{{f, s}, {legacy, must(legacy.Schema())}} {
		if twins := must(must(NewWriterPlan(c.columns, WriterOptions{})).Match(c.file)).twins; twins[0] != nil {
			t.Errorf("%s would be copied", c.columns)
		}
	}
}

func TestCopiedStringBoundsAreNotCalledExact(t *testing.T) {
	s := columnsOf("a STRING")
	f := fileOf(t, "a STRING", []any{"apple", "pear"})
	f.groups[0].chunks[0].max = []byte("q")
	data, _, _, err := copyFile(t, f, s, WriterOptions{})
	check(t, err)
	stats := must(file.NewParquetReader(bytes.NewReader(data))).MetaData().RowGroups[0].Columns[0].MetaData.Statistics
	if string(stats.MaxValue) != "q" || stats.GetIsMaxValueExact() {
		t.Errorf("got %v", stats)
	}
}

func TestADamagedPageIsNotCopied(t *testing.T) {
	s := columnsOf("a STRING")
	data, _ := write(t, s, table{columnBy(40_000, func(row int) any { return fmt.Sprint(row) })}, WriterOptions{})
	c := open(data, NoMapping).groups[0].chunks[0]
	data = slices.Clone(data)
	data[c.start()+c.size-1]++
	_, _, _, err := copyFile(t, open(data, NoMapping), s, WriterOptions{})
	wantError(t, err, "checksum")
}
