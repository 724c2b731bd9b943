package parquetio

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func fileOf(t *testing.T, columns string, rows ...[]any) *File {
	t.Helper()
	data, _ := write(t, columnsOf(columns), rows, WriterOptions{})
	return open(data, NoMapping)
}

func TestPrunedAndAbsentFields(t *testing.T) {
	one, two := int64(1), int64(2)
	f := fileOf(t, "s STRUCT<a: ARRAY<INT>, b: INT>, l ARRAY<STRUCT<x: INT, y: INT>>, m MAP<INT, STRUCT<x: INT>>",
		[]any{nil, []any{nil, nil}, []any{[]any{one, two}, two}},
		[]any{[]any{nil, []any{one, two}}, nil, []any{}},
		[]any{nil, []values.Entry{{Key: one}, {Key: two, Value: []any{one}}}, nil})
	wantRead(t, f, columnsOf("gone MAP<INT, STRUCT<z: STRING>>, L ARRAY<STRUCT<Y: INT, z: DATE>>, s STRUCT<z: INT>, m MAP<INT, STRUCT<z: INT>>"), table{
		{nil, nil, nil},
		{[]any{nil, []any{two, nil}}, nil, []any{}},
		{nil, []any{nil}, []any{nil}},
		{nil, []values.Entry{{Key: one}, {Key: two, Value: []any{nil}}}, nil},
	})
	batches := 0
	check(t, eachBatch(f, nil, 2, func([]arrow.Array) { batches++ }))
	if stats := f.Stats(0, columnsOf("gone INT")); batches != 2 || stats != (ColumnStats{Nulls: 3}) {
		t.Errorf("got %d batches without columns, and %+v for an absent column", batches, stats)
	}
}

func TestReleasingABatchLeavesTheAbsentFieldsOfTheNext(t *testing.T) {
	f := fileOf(t, "a INT", make([]any, 7))
	reader := must(f.Reader(0, columnsOf("gone STRUCT<z: STRING>")))
	defer reader.Close()
	for _, want := range []int{2, 2, 2, 1} {
		gone := must(reader.Read(t.Context(), 2))[0].(*array.Struct)
		if z := gone.Field(0); gone.Len() != want || gone.NullN() != want || z.Len() != want {
			t.Errorf("got %v, want %d nulls", gone, want)
		}
		gone.Release()
	}
}

// The race detector judges this one too.
func TestABatchOfAbsentFieldsCanBeUsedWhileTheNextIsRead(t *testing.T) {
	reader := must(fileOf(t, "a INT", make([]any, 4)).Reader(0, columnsOf("v VOID, s STRUCT<v: VOID>, l ARRAY<VOID>, m MAP<STRING, INT>")))
	defer reader.Close()
	first, counted := must(reader.Read(t.Context(), 2)), make(chan int)
	go func() {
		nulls := 0
		for _, column := range first {
			nulls += column.NullN()
			for _, child := range column.Data().Children() {
				nulls += child.NullN()
			}
		}
		counted <- nulls
	}()
	must(reader.Read(t.Context(), 2))
	if nulls := <-counted; nulls != 10 {
		t.Errorf("got %d nulls, want two in each column and in the struct's field", nulls)
	}
}

func TestVoidsAreLeftOutUnlessTheyHoldAShape(t *testing.T) {
	const columns = "v VOID, s STRUCT<v: VOID>, l ARRAY<VOID>"
	rows := table{{nil, nil}, {nil, []any{nil}}, {[]any{nil, nil}, nil}}
	data, w := write(t, columnsOf(columns), rows, WriterOptions{})
	f := open(data, NoMapping)
	wantRead(t, f, columnsOf(columns), rows)
	if names := must(f.Schema()).Names(); !slices.Equal(names, []string{"s", "l"}) || w.Stats([]string{"v"}).Nulls != 2 {
		t.Errorf("got columns %v and %+v", names, w.Stats([]string{"v"}))
	}
}

func TestWidening(t *testing.T) {
	for _, c := range []struct {
		from, to     string
		stored, want any
	}{
		{"TINYINT", "SMALLINT", int64(-5), int64(-5)},
		{"INT", "BIGINT", int64(-5), int64(-5)},
		{"INT", "DOUBLE", int64(-5), -5.0},
		{"FLOAT", "DOUBLE", float64(float32(0.1)), float64(float32(0.1))},
		{"INT", "DECIMAL(12,2)", int64(-5), decimal128.FromI64(-500)},
		{"BIGINT", "DECIMAL(21,1)", int64(math.MinInt64), decimal128.FromI64(math.MinInt64).IncreaseScaleBy(1)},
		{"DECIMAL(5,2)", "DECIMAL(30,4)", decimal128.FromI64(-123), decimal128.FromI64(-12300)},
		{"DATE", "TIMESTAMP_NTZ", int64(-1), int64(-values.MicrosPerDay)},
	} {
		data, _ := write(t, columnsOf("a "+c.from), table{{nil, c.stored}}, WriterOptions{Bloom: [][]string{{"a"}}})
		f, s := open(data, NoMapping), columnsOf("a "+c.to)
		wantRead(t, f, s, table{{nil, c.want}})
		if stats := f.Stats(0, s); stats != (ColumnStats{Min: c.want, Max: c.want, Nulls: 1}) || !must(f.MayContain(t.Context(), 0, s, []any{c.want})) {
			t.Errorf("%s as %s would be pruned: %+v", c.from, c.to, stats)
		}
	}
}

func TestMismatchedTypesNameTheColumn(t *testing.T) {
	for _, c := range [][2]string{
		{"BIGINT", "INT"}, {"DOUBLE", "FLOAT"}, {"DECIMAL(9,2)", "DECIMAL(9,3)"}, {"INT", "ARRAY<INT>"},
		{"ARRAY<INT>", "STRUCT<list: INT>"}, {"MAP<INT, INT>", "INT"}, {"STRUCT<x: INT>", "VARIANT"},
	} {
		_, err := fileOf(t, "s STRUCT<a: "+c[0]+">", []any{nil}).Reader(0, columnsOf("s STRUCT<a: "+c[1]+">"))
		wantError(t, err, `column "s.a"`)
	}
	_, err := fileOf(t, "s STRUCT<a: STRING>", []any{nil, []any{"1"}}).Reader(0, columnsOf("s STRUCT<a: INT>"))
	wantError(t, err, `column "s.a"`)
	// Text without a value has stood in for a type that was open.
	wantRead(t, fileOf(t, "a ARRAY<STRING>", []any{nil, []any{nil}}), columnsOf("a ARRAY<INT>"), table{{nil, []any{nil}}})
	_, err = readAll(fileOf(t, "a INT", []any{int64(300)}), columnsOf("a TINYINT"), 1)
	wantError(t, err, "out of range")
}

func TestColumnMapping(t *testing.T) {
	mapped := func(column, physical string, id int) schema.Schema {
		return schema.Schema{columnsOf(column)[0].With(physicalNameKey, physical).With(fieldIDKey, id)}
	}
	s := append(mapped("a INT", "col-1", 1), mapped("m MAP<INT, ARRAY<INT>>", "col-2", 2)...)
	s[1] = s[1].With(nestedIDsKey, map[string]int{"col-2.key": 3, "col-2.value": 4, "col-2.value.element": 5})
	data, w := write(t, s, table{{int64(7)}, {nil}}, WriterOptions{Mapping: ByName})
	stored := must(file.NewParquetReader(bytes.NewReader(data))).MetaData().Schema
	for i, want := range []string{"col-1 1", "col-2.key_value.key 3", "col-2.key_value.value.list.element 5"} {
		if got := fmt.Sprint(stored.Column(i).Path(), " ", stored.Column(i).SchemaNode().FieldID()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if stats := w.Stats([]string{"a"}); stats.Min != int64(7) {
		t.Errorf("got %+v by the logical name", stats)
	}
	renamed, addedAgain := mapped("b INT", "col-1", 9), mapped("a INT", "col-9", 1)
	wantRead(t, open(data, ByName), append(renamed, addedAgain...), table{{int64(7)}, {nil}})
	wantRead(t, open(data, ByID), append(renamed, addedAgain...), table{{nil}, {int64(7)}})

	plain, _ := write(t, s, table{{int64(7)}, {nil}}, WriterOptions{})
	wantRead(t, open(plain, ByID), columnsOf("a INT"), table{{int64(7)}})
	_, err := open(plain, ByID).Reader(0, s)
	wantError(t, err, "no field ids")
}

func TestWriterRefusesWhatItCannotStore(t *testing.T) {
	for _, c := range []struct {
		file, array string
		value       any
		want        string
	}{
		{"a INT NOT NULL", "a INT", nil, `"a": it is NOT NULL`},
		{"a ARRAY<STRUCT<x: INT NOT NULL>>", "a ARRAY<STRUCT<x: INT>>", []any{nil, []any{nil}}, `"a.element.x": it is NOT NULL`},
		{"a INT", "a BIGINT", int64(1), "cannot be written as INT"},
		{"a DECIMAL(3,1)", "a DECIMAL(3,1)", decimal128.FromI64(-1000), "more than 3 digits"},
	} {
		w := must(NewWriter(io.Discard, columnsOf(c.file), WriterOptions{}))
		wantError(t, w.Write(table{{c.value}}.arrays(columnsOf(c.array)), 1), c.want)
		wantError(t, w.Close(), c.want)
	}
	wantError(t, CheckCodec("lzo"), `"lzo"`)
	reader, writer := io.Pipe()
	check(t, reader.CloseWithError(errors.New("disk full")))
	wantError(t, must(NewWriter(writer, columnsOf("a INT"), WriterOptions{})).Close(), "disk full")
}

func TestStatisticsOfNaNLongStringsAndNestedNulls(t *testing.T) {
	low, high := strings.Repeat("日", 200), strings.Repeat("本", 200)
	s := columnsOf("f DOUBLE, t STRING, s STRUCT<x: INT, l: ARRAY<INT>>")
	rows := table{{math.NaN(), 2.0, -1.0}, {high, low, nil}, {nil, []any{nil, []any{}}, []any{int64(4), nil}}}
	data, w := write(t, s, rows, WriterOptions{})
	for path, want := range map[string]ColumnStats{
		"f": {Min: -1.0, Max: 2.0, HasNaN: true}, "t": {Min: low, Max: high, Nulls: 1}, "s": {Nulls: 1},
		"s.x": {Min: int64(4), Max: int64(4), Nulls: 2}, "s.l": {Nulls: 2}, "s.l.element": {Nulls: -1}, "unknown": {Nulls: -1},
	} {
		if got := w.Stats(strings.Split(path, ".")); got != want {
			t.Errorf("%s: got %+v, want %+v", path, got, want)
		}
	}
	f := open(data, NoMapping)
	wantSoundStats(t, f, s, rows)
	if stats := f.Stats(0, s[1:2]); stats.Min != low[:255] || stats.Max != high[:252]+"札" {
		t.Errorf("got %+v", stats)
	}
}

func TestUnsoundBoundsAreUnknown(t *testing.T) {
	s := columnsOf("a STRING")
	rows := table{{"a", strings.Repeat("z", 5000)}}
	wantSoundStats(t, open(arrowWrite(t, s.Arrow(), rows.arrays(s)), NoMapping), s, rows)

	f := fileOf(t, "a STRING", []any{"a", "é"})
	c := &f.groups[0].chunks[0]
	c.min, c.max, c.signedMin, c.signedMax = nil, nil, []byte("é"), []byte("é")
	if stats := f.Stats(0, s); stats.Min != nil || stats.Max != nil {
		t.Errorf("trusted bounds in signed order: %+v", stats)
	}
}

func TestBloomFiltersAgreeWithArrow(t *testing.T) {
	s, rows := columnsOf("n BIGINT, s STRING"), make(table, 2)
	for i := range int64(1000) {
		rows[0], rows[1] = append(rows[0], i), append(rows[1], fmt.Sprint(i%500))
	}
	ours, _ := write(t, s, rows, WriterOptions{Bloom: [][]string{{"n"}, {"s"}}})
	theirs := arrowWrite(t, s.Arrow(), rows.arrays(s), parquet.WithBloomFilterEnabled(true), parquet.WithBloomFilterNDV(1000))
	for _, f := range []*File{open(ours, NoMapping), open(theirs, NoMapping)} {
		strangers := 0
		for i := range int64(1000) {
			for column, stranger := range []any{-1 - i, fmt.Sprint("x", i)} {
				if !must(f.MayContain(t.Context(), 0, s[column:column+1], []any{stranger, rows[column][i]})) {
					t.Fatalf("%v is denied", rows[column][i])
				}
				if must(f.MayContain(t.Context(), 0, s[column:column+1], []any{stranger})) {
					strangers++
				}
			}
		}
		if strangers > 60 {
			t.Errorf("%d false positives in 2000", strangers)
		}
	}
	filters := must(must(file.NewParquetReader(bytes.NewReader(ours))).GetBloomFilterReader().RowGroup(0))
	if filter := (metadata.TypedBloomFilter[int64]{BloomFilter: must(filters.GetColumnBloomFilter(0))}); !filter.Check(999) || filter.Check(-1) {
		t.Error("arrow-go reads our filter differently")
	}
}

func TestHadoopLZ4(t *testing.T) {
	half := bytes.Repeat([]byte("delta "), 50)
	block := must(codecLZ4.compress(nil, half))
	sized := append(binary.BigEndian.AppendUint32(nil, uint32(len(block))), block...)
	frame := func(blocks int) []byte {
		return append(binary.BigEndian.AppendUint32(nil, uint32(blocks*len(half))), bytes.Repeat(sized, blocks)...)
	}
	for copies, page := range map[int][]byte{1: block, 3: append(frame(2), frame(1)...)} {
		if got := must(codecHadoopLZ4.decompress(page, copies*len(half))); !bytes.Equal(got.bytes, bytes.Repeat(half, copies)) {
			t.Errorf("got %q", got.bytes)
		}
	}
}

// largeFile has three columns of random numbers, so its size is predictable.
func largeFile(t *testing.T, rows int, opts WriterOptions) (schema.Schema, []byte, []int64) {
	s, g := columnsOf("a BIGINT, b BIGINT, c BIGINT"), newGenerator(0)
	numbers := make([]int64, rows)
	for i := range numbers {
		numbers[i] = g.Int64()
	}
	a := array.MakeFromData(validity{n: rows}.data(arrow.PrimitiveTypes.Int64, nil, arrow.GetBytes(numbers)))
	var out bytes.Buffer
	w := must(NewWriter(&out, s, opts))
	check(t, w.Write([]arrow.Array{a, a, a}, rows))
	estimate := w.Size()
	if check(t, w.Close()); rows > 100_000 && math.Abs(float64(estimate)/float64(out.Len())-1) > 0.05 {
		t.Errorf("estimated %d bytes of %d", estimate, out.Len())
	}
	return s, out.Bytes(), numbers
}

func TestRowGroupsEndAtTheirSize(t *testing.T) {
	_, data, _ := largeFile(t, 200_000, WriterOptions{RowGroupBytes: 2 << 20})
	if n := open(data, NoMapping).NumRowGroups(); n != 3 {
		t.Errorf("got %d row groups in %d bytes", n, len(data))
	}
}

type countingSource struct{ reads, bytes atomic.Int64 }

func (c *countingSource) open(t *testing.T, data []byte, remote bool) *File {
	src := Source{Size: int64(len(data)), Remote: remote, ReadAt: func(ctx context.Context, p []byte, off int64) error {
		c.reads.Add(1)
		c.bytes.Add(int64(len(p)))
		if len(p) > largestPart {
			t.Errorf("read %d bytes at once", len(p))
		}
		return sourceOf(data).ReadAt(ctx, p, off)
	}}
	return must(Open(t.Context(), src, NoMapping))
}

func TestReadsAreFewAndOnlyOfWhatIsNeeded(t *testing.T) {
	for _, c := range []struct {
		rows, columns   int
		reads, maxBytes int64
	}{
		{rows: 100, columns: 3, reads: 1, maxBytes: 4000},
		{rows: 60_000, columns: 2, reads: 2, maxBytes: 1_050_000},
		{rows: 2_200_000, columns: 1, reads: 4, maxBytes: 17_700_000},
	} {
		s, data, numbers := largeFile(t, c.rows, WriterOptions{RowGroupRows: 1 << 30})
		var source countingSource
		var got []int64
		check(t, eachBatch(source.open(t, data, true), s[:c.columns], 50_000, func(arrays []arrow.Array) {
			got = append(got, values.Fixed[int64](arrays[c.columns-1])...)
		}))
		if !slices.Equal(got, numbers) || source.reads.Load() != c.reads || source.bytes.Load() > c.maxBytes {
			t.Errorf("%+v: got %d rows in %d reads of %d bytes", c, len(got), source.reads.Load(), source.bytes.Load())
		}
	}
}

func TestSkipLeavesWholePagesUnread(t *testing.T) {
	s, data, numbers := largeFile(t, 300_000, WriterOptions{})
	data[100_000]++
	for _, remote := range []bool{false, true} {
		f := new(countingSource).open(t, data, remote)
		r := must(f.Reader(0, s))
		r.Skip(299_999)
		if got := values.At(must(r.Read(t.Context(), 5))[0], 0); got != numbers[299_999] {
			t.Errorf("got %v", got)
		}
		r.Close()
		_, err := readAll(f, s, 1)
		wantError(t, err, "checksum")
	}
}

func TestFailuresOfTheSourceReachTheCaller(t *testing.T) {
	s, data, _ := largeFile(t, 60_000, WriterOptions{})
	for _, remote := range []bool{false, true} {
		for cause, want := range map[error]string{errors.New("access denied"): "access denied", io.EOF: "shorter than"} {
			f := new(countingSource).open(t, data, remote)
			f.source.ReadAt = func(context.Context, []byte, int64) error { return cause }
			_, err := readAll(f, s, 10)
			wantError(t, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	f := new(countingSource).open(t, data, true)
	f.source.ReadAt = func(ctx context.Context, _ []byte, _ int64) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	}
	r := must(f.Reader(0, s))
	defer r.Close()
	if _, err := r.Read(ctx, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
