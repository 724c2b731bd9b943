package parquetio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// pagedFile has small pages, and a dictionary that some columns outgrow.
func pagedFile(t *testing.T, g generator, s schema.Schema, rows table, indexed bool) []byte {
	return arrowWrite(t, s.Arrow(), rows.arrays(s),
		parquet.WithCreatedBy("parquet-cpp-arrow version 20.0.0"), parquet.WithPageIndexEnabled(indexed),
		parquet.WithDataPageSize(int64(200+g.IntN(4000))), parquet.WithBatchSize(int64(20+g.IntN(300))),
		parquet.WithDictionaryPageSizeLimit(int64(1+g.IntN(20_000))), parquet.WithDataPageVersion(parquet.DataPageV2),
		parquet.WithCompression([]compress.Compression{compress.Codecs.Snappy, compress.Codecs.Uncompressed}[g.IntN(2)]))
}

// openAfar keeps nothing but the footer in hand, as if the file were large.
func openAfar(t *testing.T, data []byte, remote bool, counts *countingSource) *File {
	f := counts.open(t, data, remote)
	f.tail, f.tailStart = nil, int64(len(data))
	return f
}

// rowSets draws rising sets of rows: whole, dense and sparse, near and far apart.
func (g generator) rowSets(rows int) (sets []RowSet) {
	for at := g.IntN(2) * g.IntN(rows); at < rows; at += g.IntN(2) * g.IntN(rows/3+1) {
		set := RowSet{Start: int64(at), Span: 1 + g.IntN(rows-at)}
		if share := []float64{1, 0.9, 0.3, 0.002}[g.IntN(4)]; share < 1 {
			set.Picked = []int32{}
			for i := range set.Span {
				if g.Float64() < share {
					set.Picked = append(set.Picked, int32(i))
				}
			}
		}
		if at += set.Span; set.Len() > 0 {
			sets = append(sets, set)
		}
	}
	return sets
}

func (rows table) at(sets ...RowSet) table {
	picked := make(table, len(rows))
	for _, set := range sets {
		for i := range set.Len() {
			for column := range rows {
				picked[column] = append(picked[column], rows[column][set.At(i)])
			}
		}
	}
	return picked
}

func rangesOf(sets []RowSet) (ranges []RowRange) {
	for _, set := range sets {
		ranges = set.AppendRanges(ranges)
	}
	return ranges
}

func TestAnySetOfRowsIsReadInAnyWay(t *testing.T) {
	for seed := range 40 {
		if testing.Short() && seed == 8 {
			break
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			g := newGenerator(seed)
			s := g.fields(2)
			rows := g.table(s, 1+g.IntN(9000))
			ours, _ := write(t, s, rows, WriterOptions{})
			for _, data := range [][]byte{ours, pagedFile(t, g, s, rows, true), pagedFile(t, g, s, rows, false)} {
				for way := range 6 {
					sets := g.rowSets(len(rows[0]))
					r := must(openAfar(t, data, way%2 == 1, new(countingSource)).Reader(0, s))
					// What is expected is only a hint.
					check(t, r.Expect(t.Context(), rangesOf([][]RowSet{sets, sets, g.rowSets(len(rows[0]))}[g.IntN(3)])))
					got := make(table, len(s))
					for _, set := range sets {
						r.columnMajor = way >= 4
						for batch, err := range r.Stream(t.Context(), []RowSet{set}, way < 2) {
							check(t, err)
							got.add(batch.Columns)
							scribbleOn(batch.Lease)
						}
						for i := 0; way == 4 && i < len(r.columns); i++ {
							r.columns[i].forgetPage(r.file)
						}
					}
					r.Close()
					wantTable(t, s, got, rows.at(sets...))
				}
			}
		})
	}
}

func TestEncodedRowsAreTheSameRows(t *testing.T) {
	indexed := 0
	for seed := range 60 {
		g := newGenerator(seed)
		s := g.fields(seed % 4 / 3)[:1]
		rows := g.table(s, 1+g.IntN(5000))
		r := must(open(pagedFile(t, g, s, rows, true), NoMapping).Reader(0, s))
		for _, set := range g.rowSets(len(rows[0])) {
			lease := new(Lease)
			encoded := must(r.ReadEncoded(t.Context(), set, lease))
			if encoded.Indexes != nil {
				indexed++
			}
			all, last := make(table, 1), make(table, 1)
			all.add([]arrow.Array{must(encoded.Take(nil, lease))})
			last.add([]arrow.Array{must(encoded.Take([]int32{int32(set.Len() - 1)}, nil))})
			wantTable(t, s, all, rows.at(set))
			wantTable(t, s, last, rows.at(set.Slice(set.Len()-1, set.Len())))
			scribbleOn(lease)
		}
		r.Close()
	}
	if indexed < 20 {
		t.Errorf("only %d batches kept their indexes", indexed)
	}
}

func TestEveryValueLiesWithinItsPagesBounds(t *testing.T) {
	pagesSeen := 0
	for seed := range 60 {
		g := newGenerator(seed)
		s := g.fields(0)
		rows := g.table(s, 3000)
		f := open(pagedFile(t, g, s, rows, true), NoMapping)
		for i := range s {
			for _, page := range must(f.PageStats(t.Context(), 0, s[i:i+1])) {
				pagesSeen++
				nulls := int64(0)
				for _, v := range rows[i][page.Start:page.End] {
					switch {
					case v == nil:
						nulls++
					case isNaN(v) && page.HasNaN:
					case isNaN(v), values.Compare(v, page.Min) < 0, page.Max != nil && values.Compare(v, page.Max) > 0:
						t.Fatalf("seed %d, %s: %v is outside %+v", seed, s[i].Type, v, page)
					}
				}
				if page.Nulls != -1 && page.Nulls != nulls {
					t.Fatalf("seed %d, %s: %+v has %d nulls", seed, s[i].Type, page, nulls)
				}
			}
		}
	}
	if pagesSeen < 200 {
		t.Errorf("only %d pages had bounds", pagesSeen)
	}
}

func listsAndNumbers(t *testing.T) (schema.Schema, table, []byte) {
	g := newGenerator(0)
	g.nullOdds, g.distinct = 1, 1<<40
	s := columnsOf("n BIGINT, l ARRAY<BIGINT>")
	rows := g.table(s, 60_000)
	return s, rows, arrowWrite(t, s.Arrow(), rows.arrays(s), parquet.WithCreatedBy("parquet-mr version 1.15.0"), parquet.WithPageIndexEnabled(true),
		parquet.WithDataPageSize(8<<10), parquet.WithDictionaryPageSizeLimit(4<<10), parquet.WithDataPageVersion(parquet.DataPageV2))
}

func readExpected(f *File, s schema.Schema, set RowSet) (table, error) {
	r, got := must(f.Reader(0, s)), make(table, len(s))
	defer r.Close()
	if err := r.Expect(context.Background(), set.AppendRanges(nil)); err != nil {
		return nil, err
	}
	arrays, err := r.ReadRows(context.Background(), set, nil)
	got.add(arrays)
	return got, err
}

func TestOnlyThePagesOfWantedRowsAreFetched(t *testing.T) {
	s, rows, data := listsAndNumbers(t)
	set := RowSet{Span: 60_000, Picked: []int32{20_000, 50_000}}
	var counts countingSource
	f := openAfar(t, data, true, &counts)
	counts.reads.Store(0)
	counts.bytes.Store(0)
	wantTable(t, s, must(readExpected(f, s, set)), rows.at(set))
	// One request is for the indexes, and one for each page.
	if counts.reads.Load() > 5 || counts.bytes.Load() > int64(len(data))/10 {
		t.Errorf("%d reads took %d of %d bytes", counts.reads.Load(), counts.bytes.Load(), len(data))
	}
}

func TestADamagedOffsetIndexGivesTheRightRowsOrAnError(t *testing.T) {
	s, rows, data := listsAndNumbers(t)
	set := RowSet{Span: 60_000, Picked: []int32{5, 20_000, 59_999}}
	chunks := open(data, NoMapping).groups[0].chunks
	for at := chunks[0].offsetIndexOffset; at < chunks[1].offsetIndexOffset+chunks[1].offsetIndexSize; at++ {
		data[at] ^= 2
		if got, err := readExpected(openAfar(t, data, false, new(countingSource)), s, set); err == nil {
			wantTable(t, s, got, rows.at(set))
		} else if !errors.Is(err, errCorrupt) {
			t.Fatalf("byte %d: %v", at, err)
		}
		data[at] ^= 2
	}
}

func TestTheIndexOfAnUnknownWriterIsNotUsed(t *testing.T) {
	s, _, data := listsAndNumbers(t)
	f := open(data, NoMapping)
	known := must(f.PageStats(t.Context(), 0, s[:1]))
	f.createdBy = "another"
	if unknown := must(f.PageStats(t.Context(), 0, s[:1])); len(known) == 0 || unknown != nil {
		t.Errorf("got %d and %d pages", len(known), len(unknown))
	}
}

func TestBatchesOfLongValuesHaveFewRows(t *testing.T) {
	s, long := columnsOf("s STRING"), make([]any, 6000)
	g := newGenerator(0)
	texts := make([]string, 3)
	for i := range texts {
		for len(texts[i]) < 3000 {
			texts[i] += fmt.Sprint(g.Uint64())
		}
	}
	for i := range long {
		long[i] = texts[g.IntN(len(texts))]
	}
	data, _ := write(t, s, table{long}, WriterOptions{})
	for _, columnMajor := range []bool{false, true} {
		r, got := must(open(data, NoMapping).Reader(0, s)), make(table, 1)
		for r.columnMajor = columnMajor; ; {
			batch, err := r.Next(t.Context(), false)
			if errors.Is(err, io.EOF) {
				break
			}
			check(t, err)
			if got.add(batch.Columns); values.BytesOfAll(batch.Columns) > 2*batchBytes {
				t.Fatalf("a batch has %d rows", batch.Rows.Len())
			}
		}
		wantTable(t, s, got, table{long})
	}
}

func TestRunsOfAnyLengthDecodeAtAnyWidth(t *testing.T) {
	g := newGenerator(1)
	for width := 1; width <= 8; width++ {
		var want []uint8
		for range 300 {
			want = append(want, slices.Repeat([]uint8{uint8(g.UintN(1 << width))}, 1+g.IntN(4)/3*g.IntN(300))...)
		}
		encoded := appendHybrid(nil, want, width)
		bytes, words := hybridDecoder{rest: encoded, width: width}, hybridDecoder{rest: encoded, width: width}
		for len(want) > 0 {
			skip := g.IntN(min(len(want), 50))
			check(t, errors.Join(bytes.skip(skip), words.skip(skip)))
			n := 1 + g.IntN(min(len(want)-skip, 3000))
			small, large := make([]uint8, n), make([]uint32, n)
			check(t, errors.Join(decodeHybrid(&bytes, small), decodeHybrid(&words, large)))
			if !slices.Equal(small, want[skip:skip+n]) || !slices.EqualFunc(small, large, func(a uint8, b uint32) bool { return uint32(a) == b }) {
				t.Fatalf("width %d differs", width)
			}
			want = want[skip+n:]
		}
	}
}

// indexOfPages gives each page of a list's column the number of rows that start before it.
func indexOfPages(t *testing.T, f *File, s schema.Schema) (pages []pageLocation, withinRows int) {
	r := must(f.Reader(0, s))
	defer r.Close()
	for c, rows := r.columns[0], int64(0); !c.exhausted(); c.page.left = 0 {
		must(c.nextPage(t.Context(), 0))
		pages = append(pages, pageLocation{c.page.stored.offset, c.page.stored.wholeSize(), rows})
		levels := make([]uint8, c.page.left)
		check(t, decodeHybrid(&c.page.rep, levels))
		rows, withinRows = rows+int64(bytes.Count(levels, []byte{0})), withinRows+int(levels[0])
	}
	return pages, withinRows
}

// Until 2023, parquet-rs could end a page in the middle of a row, and still wrote an offset index.
func TestListsWhosePagesStartWithinARowAreReadWithoutTheIndex(t *testing.T) {
	s, lists := columnsOf("l ARRAY<BIGINT>"), make([]any, 20_000)
	for i := range lists {
		lists[i] = []any{int64(i), int64(-i), int64(i % 7), nil, int64(0)}[:2+i*i%7/2]
	}
	data := arrowWrite(t, s.Arrow(), table{lists}.arrays(s), parquet.WithDataPageSize(4<<10), parquet.WithBatchSize(97), parquet.WithDictionaryPageSizeLimit(64<<10))
	pages, withinRows := indexOfPages(t, open(data, NoMapping), s)
	if withinRows < len(pages)/3 {
		t.Fatalf("only %d of %d pages start within a row", withinRows, len(pages))
	}
	g := newGenerator(0)
	for way := range 20 {
		set := RowSet{Span: len(lists), Picked: []int32{g.Int32N(1000), 1000 + g.Int32N(2000), 5000 + g.Int32N(10_000), 19_999}}
		r, got := must(openAfar(t, data, way%2 == 0, new(countingSource)).Reader(0, s)), make(table, 1)
		r.columns[0].pages.locations = pages
		arrays, err := r.ReadRows(t.Context(), set, nil)
		check(t, err)
		got.add(arrays)
		r.Close()
		wantTable(t, s, got, table{lists}.at(set))
	}
}

func TestALongValueThatCompressesWellMakesNoHugeBatch(t *testing.T) {
	s, long := columnsOf("s STRING"), slices.Repeat([]any{strings.Repeat("a", 20_000)}, 5000)
	data, _ := write(t, s, table{long}, WriterOptions{Codec: "zstd"})
	r := must(open(data, NoMapping).Reader(0, s))
	defer r.Close()
	if rows := must(r.Next(t.Context(), false)).Rows.Len(); rows > firstBatchRows {
		t.Errorf("the first batch has %d rows", rows)
	}
}
