package parquetio

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// table is the values of some columns, column by column.
type table [][]any

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func columnsOf(text string) schema.Schema { return must(schema.Parse(text)) }

func (rows table) arrays(s schema.Schema) []arrow.Array {
	arrays := make([]arrow.Array, len(s))
	for i, f := range s {
		arrays[i] = values.Array(f.Type, rows[i]...)
	}
	return arrays
}

func (rows table) add(arrays []arrow.Array) {
	for i, a := range arrays {
		for row := range a.Len() {
			rows[i] = append(rows[i], values.At(a, row))
		}
	}
}

func (rows table) slice(from, to int) table {
	out := make(table, len(rows))
	for i := range rows {
		out[i] = rows[i][from:to]
	}
	return out
}

func wantTable(t *testing.T, s schema.Schema, got, want table) {
	t.Helper()
	for i, f := range s {
		if len(got[i]) != len(want[i]) {
			t.Fatalf("%s %s: got %d rows, want %d", f.Name, f.Type, len(got[i]), len(want[i]))
		}
		for row := range want[i] {
			if values.Compare(got[i][row], want[i][row]) != 0 {
				t.Fatalf("%s %s, row %d: got %v, want %v", f.Name, f.Type, row, got[i][row], want[i][row])
			}
		}
	}
}

func write(t testing.TB, s schema.Schema, rows table, opts WriterOptions) ([]byte, *Writer) {
	t.Helper()
	var out bytes.Buffer
	w := must(NewWriter(&out, s, opts))
	check(t, w.Write(rows.arrays(s), len(rows[0])))
	check(t, w.Close())
	return out.Bytes(), w
}

func sourceOf(data []byte) Source {
	return Source{Size: int64(len(data)), ReadAt: func(_ context.Context, p []byte, off int64) error {
		_, err := bytes.NewReader(data).ReadAt(p, off)
		return err
	}}
}

func open(data []byte, m Mapping) *File { return must(Open(context.Background(), sourceOf(data), m)) }

func eachBatch(f *File, s schema.Schema, batch int, visit func([]arrow.Array)) error {
	for group := range f.NumRowGroups() {
		r, err := f.Reader(group, s)
		if err != nil {
			return err
		}
		for err == nil {
			var arrays []arrow.Array
			var lease *Lease
			if batch%2 == 0 { // so that both kinds of memory are tested
				lease = new(Lease)
			}
			if arrays, err = r.ReadLeased(context.Background(), batch, lease); err == nil {
				visit(arrays)
			}
			scribbleOn(lease)
		}
		if r.Close(); !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// scribbleOn ends a lease, so that whatever relies on its memory's content fails.
func scribbleOn(lease *Lease) {
	for i := 0; lease != nil && i < len(lease.buffers); i++ {
		fill(lease.buffers[i].bytes[:cap(lease.buffers[i].bytes)], 0xa5)
	}
	lease.End()
}

func readAll(f *File, s schema.Schema, batch int) (table, error) {
	rows := make(table, len(s))
	return rows, eachBatch(f, s, batch, rows.add)
}

func wantRead(t *testing.T, f *File, s schema.Schema, want table) {
	t.Helper()
	got, err := readAll(f, s, 1000)
	check(t, err)
	wantTable(t, s, got, want)
}

func arrowWrite(t testing.TB, s *arrow.Schema, arrays []arrow.Array, options ...parquet.WriterProperty) []byte {
	t.Helper()
	var out bytes.Buffer
	w := must(pqarrow.NewFileWriter(s, &out, parquet.NewWriterProperties(options...), pqarrow.DefaultWriterProps()))
	check(t, w.Write(array.NewRecordBatch(s, arrays, int64(arrays[0].Len()))))
	check(t, w.Close())
	return out.Bytes()
}

func arrowRead(data []byte, s schema.Schema) (_ table, err error) {
	defer recoverCorrupt(&err)
	read, err := pqarrow.ReadTable(context.Background(), bytes.NewReader(data), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	rows := make(table, len(s))
	for i, f := range s {
		for _, chunk := range read.Column(i).Data().Chunks() {
			a, err := values.Canonical(chunk, f.Type)
			if err != nil {
				return nil, err
			}
			rows[i : i+1].add([]arrow.Array{a})
		}
	}
	return rows, nil
}

type generator struct {
	*rand.Rand
	// nullOdds is out of ten, and distinct limits the variety of leaves.
	nullOdds int
	distinct uint64
}

func newGenerator(seed int) generator {
	r := rand.New(rand.NewPCG(uint64(seed), 1))
	return generator{r, []int{0, 1, 5, 9}[r.IntN(4)], []uint64{1, 3, 300, 1 << 40}[r.IntN(4)]}
}

func (g generator) fields(depth int) schema.Schema {
	fields := make(schema.Schema, 1+g.IntN(4))
	for i := range fields {
		fields[i] = schema.Field{Name: fmt.Sprint("c", i), Type: g.dataType(depth), Nullable: g.IntN(4) > 0}
	}
	return fields
}

func (g generator) dataType(depth int) schema.Type {
	if depth == 0 || g.IntN(2) == 0 {
		t := schema.Type{Kind: schema.Boolean + schema.Kind(g.IntN(int(schema.TimestampNTZ)))}
		if t.Kind == schema.Decimal {
			t.Precision = 1 + g.Int32N(38)
			t.Scale = g.Int32N(t.Precision + 1)
		}
		return t
	}
	switch elem := g.dataType(depth - 1); g.IntN(3) {
	case 0:
		return schema.Type{Kind: schema.Array, Elem: &elem, ContainsNull: g.IntN(3) > 0}
	case 1:
		return schema.Type{Kind: schema.Map, Key: new(g.dataType(0)), Elem: &elem, ContainsNull: true}
	}
	return schema.Type{Kind: schema.Struct, Fields: g.fields(depth - 1)}
}

func (g generator) table(s schema.Schema, n int) table {
	rows := make(table, len(s))
	for i, f := range s {
		for range n {
			rows[i] = append(rows[i], g.value(f.Type, f.Nullable))
		}
	}
	return rows
}

func (g generator) value(t schema.Type, nullable bool) any {
	if nullable && g.IntN(10) < g.nullOdds {
		return nil
	}
	switch t.Kind {
	case schema.Array:
		elements := make([]any, g.IntN(4))
		for i := range elements {
			elements[i] = g.value(*t.Elem, t.ContainsNull)
		}
		return elements
	case schema.Map:
		entries := make([]values.Entry, g.IntN(3))
		for i := range entries {
			entries[i] = values.Entry{Key: g.value(*t.Key, false), Value: g.value(*t.Elem, t.ContainsNull)}
		}
		return entries
	case schema.Struct:
		fields := make([]any, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = g.value(f.Type, f.Nullable)
		}
		return fields
	}
	return leafValue(t, int64(g.Uint64N(g.distinct)*0x9e3779b97f4a7c15))
}

func leafValue(t schema.Type, noise int64) any {
	switch t.Kind {
	case schema.Boolean:
		return noise < 0
	case schema.Byte:
		return noise >> 56
	case schema.Short:
		return noise >> 48
	case schema.Integer, schema.Date:
		return noise >> 32
	case schema.Float:
		return float64(float32(noise))
	case schema.Double:
		return math.Float64frombits(uint64(noise))
	case schema.Decimal:
		small := min(t.Precision, 18)
		return decimal128.FromI64(noise % int64(math.Pow10(int(small)))).IncreaseScaleBy(t.Precision - small)
	case schema.String, schema.Binary:
		return strings.Repeat(fmt.Sprintf("%016x", uint64(noise)), 3)[:uint64(noise)%48]
	}
	return noise
}
