package parquetio

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// wantSoundIndexes holds a file's page indexes, as arrow-go reads them, against its pages and rows.
func wantSoundIndexes(t *testing.T, data []byte, s schema.Schema, rows table) {
	t.Helper()
	f, from := open(data, NoMapping), 0
	indexes := must(file.NewParquetReader(bytes.NewReader(data))).GetPageIndexReader()
	isIndexed := f.groups[0].chunks[0].offsetIndexSize > 0
	for group, stored := range f.groups {
		for leaf, c := range stored.chunks {
			if c.offsetIndexSize > 0 != isIndexed {
				t.Fatal("only some chunks have an offset index")
			}
			if isIndexed {
				locations := must(must(indexes.RowGroup(group)).GetOffsetIndex(leaf)).GetPageLocations()
				wantPagesAt(t, f, group, leaf, locations)
			}
		}
		for i := range s {
			for _, page := range must(f.PageStats(t.Context(), group, s[i:i+1])) {
				wantWithin(t, page.ColumnStats, rows[i][from+int(page.Start):from+int(page.End)])
			}
		}
		from += int(stored.rows)
	}
}

func wantWithin(t *testing.T, stats ColumnStats, column []any) {
	t.Helper()
	nulls := int64(0)
	for _, v := range column {
		if v == nil {
			nulls++
		} else if isNaN(v) != stats.HasNaN && isNaN(v) || !isNaN(v) && (values.Compare(v, stats.Min) < 0 || stats.Max != nil && values.Compare(v, stats.Max) > 0) {
			t.Fatalf("%v is outside %+v", v, stats)
		}
	}
	if nulls != stats.Nulls {
		t.Fatalf("%+v, but there are %d nulls", stats, nulls)
	}
}

// wantPagesAt walks a chunk's pages, and counts the rows in each by its levels.
func wantPagesAt(t *testing.T, f *File, group, leaf int, locations []*metadata.PageLocation) {
	t.Helper()
	c, rep := &f.groups[group].chunks[leaf], f.leaves[leaf].rep
	stream, row := f.stream(c.dataOffset, c.start()+c.size), int64(0)
	for _, location := range locations {
		page := must(stream.peekPage(t.Context()))
		if location.Offset != page.offset || int64(location.CompressedPageSize) != page.wholeSize() || location.FirstRowIndex != row {
			t.Fatalf("got %v for a page of %d bytes at %d, after %d rows", location, page.wholeSize(), page.offset, row)
		}
		check(t, stream.readBody(t.Context(), page))
		check(t, page.unpack(c.codec))
		levels := make([]uint8, page.values)
		if rep > 0 {
			decoder, _, err := cutLevels(page.content, encodingRLE, rep, page.values)
			check(t, err)
			check(t, decodeHybrid(&decoder, levels))
		}
		if row += int64(bytes.Count(levels, []byte{0})); levels[0] != 0 {
			t.Fatal("a page starts within a row")
		}
	}
	if stream.left() != 0 || row != f.groups[group].rows {
		t.Fatalf("the pages have %d rows, and leave %d bytes", row, stream.left())
	}
}

func TestColumnIndexesAreWhatArrowReads(t *testing.T) {
	const n = 3 * pageRows
	s := columnsOf("up BIGINT, down DOUBLE, text STRING, nan DOUBLE, same INT, list ARRAY<INT>")
	rows := table{
		columnBy(n, func(row int) any { return []any{int64(row), nil, int64(row)}[row/pageRows] }),
		columnBy(n, func(row int) any { return float64(-row) }),
		columnBy(n, func(row int) any { return fmt.Sprint([]int{5, 9, 1}[row/pageRows], strings.Repeat("é", 50), row%2) }),
		columnBy(n, func(row int) any { return math.Sqrt(float64(row - 1)) }),
		columnBy(n, func(row int) any { return int64(row % 2) }),
		columnBy(n, func(row int) any { return slices.Repeat([]any{int64(row)}, row%20) }),
	}
	data, _ := write(t, s, rows, WriterOptions{})
	wantSoundIndexes(t, data, s, rows)
	group := must(must(file.NewParquetReader(bytes.NewReader(data))).GetPageIndexReader().RowGroup(0))
	up := must(group.GetColumnIndex(0)).(*metadata.TypedColumnIndex[int64])
	down := must(group.GetColumnIndex(1)).(*metadata.TypedColumnIndex[float64])
	text, accents := must(group.GetColumnIndex(2)), strings.Repeat("é", 30)
	for _, c := range [][2]string{
		{fmt.Sprint(up.GetBoundaryOrder(), up.GetNullPages(), up.GetNullCounts(), up.MinValues()[0], up.MaxValues()[0]), "ASCENDING [false true false] [0 16384 0] 0 16383"},
		{fmt.Sprint(down.GetBoundaryOrder(), down.MinValues(), down.MaxValues()), "DESCENDING [-16383 -32767 -49151] [0 -16384 -32768]"},
		{fmt.Sprintf("%v %s %s", text.GetBoundaryOrder(), text.GetMinValues()[1], text.GetMaxValues()[1]), "UNORDERED 9" + accents + "é 9" + accents + "ê"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
	chunks := open(data, NoMapping).groups[0].chunks
	for i, c := range chunks[3:] {
		if c.columnIndexSize != 0 {
			t.Errorf("%s has a column index", s[3+i].Name)
		}
	}
	last := chunks[len(chunks)-1]
	if chunks[2].columnIndexOffset+chunks[2].columnIndexSize != chunks[0].offsetIndexOffset ||
		int(last.offsetIndexOffset+last.offsetIndexSize) != len(data)-trailerBytes-len(footerOf(data)) {
		t.Error("the indexes do not lie together before the footer")
	}
}

func TestAFileOfSinglePagesHasNoIndex(t *testing.T) {
	if c := fileOf(t, "a INT", []any{int64(1), int64(2)}).groups[0].chunks[0]; c.offsetIndexSize+c.columnIndexSize != 0 {
		t.Errorf("got %+v", c)
	}
}
