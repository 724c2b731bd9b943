package values

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Ref names a row of one of several arrays. A negative Row stands for null.
type Ref struct{ Array, Row int32 }

// Take returns the given rows of a. Row -1 gives null.
func Take(a arrow.Array, rows []int32) arrow.Array {
	return array.MakeFromData(newPicks(nil, rows).from([]arrow.Array{a}))
}

// TakeAll is Take on each column. Nil columns stay nil.
func TakeAll(columns []arrow.Array, rows []int32) []arrow.Array {
	p := newPicks(nil, rows)
	out := make([]arrow.Array, len(columns))
	for i, column := range columns {
		if column != nil {
			out[i] = array.MakeFromData(p.from(columns[i : i+1]))
		}
	}
	return out
}

// Gather returns the given rows of one or more arrays of the same type.
func Gather(arrays []arrow.Array, refs []Ref) arrow.Array {
	return GatherAll([][]arrow.Array{arrays}, refs)[0]
}

// GatherAll is Gather on the arrays of each column.
func GatherAll(columns [][]arrow.Array, refs []Ref) []arrow.Array {
	sources, rows := make([]int32, len(refs)), make([]int32, len(refs))
	for i, ref := range refs {
		sources[i], rows[i] = ref.Array, ref.Row
		if ref.Array < 0 {
			rows[i] = -1
		}
	}
	return newPicks(sources, rows).fromEach(columns)
}

// Run names rows From..To of one of several arrays.
type Run struct{ Array, From, To int32 }

// GatherRuns is GatherAll for rows that come in runs.
func GatherRuns(columns [][]arrow.Array, runs []Run) []arrow.Array {
	total := 0
	for _, run := range runs {
		total += int(run.To - run.From)
	}
	sources, rows := make([]int32, 0, total), make([]int32, 0, total)
	for _, run := range runs {
		for row := run.From; row < run.To; row++ {
			sources, rows = append(sources, run.Array), append(rows, row)
		}
	}
	return newPicks(sources, rows).fromEach(columns)
}

func (p picks) fromEach(columns [][]arrow.Array) []arrow.Array {
	out := make([]arrow.Array, len(columns))
	for i, arrays := range columns {
		out[i] = array.MakeFromData(p.from(arrays))
	}
	return out
}

// picks lists the rows to copy. Without sources, all are in the first array.
type picks struct {
	sources, rows []int32
	hasNull       bool
	// runs, if the rows come in long ones, has the position where each starts, and where the last ends.
	runs []int32
}

func newPicks(sources, rows []int32) picks {
	// Shorter runs are copied as quickly row by row.
	const longRun = 12
	p := picks{sources: sources, rows: rows}
	var signs, previous int32
	breaks := 0
	for _, row := range rows {
		signs, breaks, previous = signs|row, breaks+int(min(uint32(row-previous-1), 1)), row
	}
	if p.hasNull = signs < 0; p.hasNull || (breaks+1)*longRun > len(rows) {
		return p
	}
	for i, row := range rows {
		if i == 0 || row != rows[i-1]+1 || p.source(i) != p.source(i-1) {
			p.runs = append(p.runs, int32(i))
		}
	}
	p.runs = append(p.runs, int32(len(rows)))
	return p
}

func (p *picks) source(i int) int32 {
	if p.sources == nil {
		return 0
	}
	return p.sources[i]
}

// eachRun visits positions from..to of the result, which come from one array, from a row on.
func (p *picks) eachRun(visit func(from, to int, source, row int32)) {
	for i, to := range p.runs[1:] {
		from := int(p.runs[i])
		visit(from, int(to), p.source(from), p.rows[from])
	}
}

func (p picks) from(arrays []arrow.Array) arrow.ArrayData {
	t, n := arrays[0].DataType(), len(p.rows)
	if t.ID() == arrow.NULL {
		return array.NewNull(n).Data()
	}
	validity, nulls := p.validity(arrays)
	buffers := []*memory.Buffer{validity}
	var children []arrow.ArrayData
	switch t.ID() {
	case arrow.BOOL:
		buffers = append(buffers, p.booleans(arrays))
	case arrow.INT8:
		buffers = append(buffers, pickFixed[int8](p, arrays))
	case arrow.INT16:
		buffers = append(buffers, pickFixed[int16](p, arrays))
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
		buffers = append(buffers, pickFixed[int32](p, arrays))
	case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP, arrow.DURATION:
		buffers = append(buffers, pickFixed[int64](p, arrays))
	case arrow.DECIMAL128:
		buffers = append(buffers, pickFixed[decimal128.Num](p, arrays))
	case arrow.STRING, arrow.BINARY:
		offsets, starts := p.spans(arrays)
		buffers = append(buffers, bufferOf(offsets), p.bytes(arrays, offsets, starts))
	case arrow.LIST, arrow.MAP:
		offsets, starts := p.spans(arrays)
		buffers = append(buffers, bufferOf(offsets))
		elements := each(arrays, func(a arrow.Array) arrow.Array { return a.(array.ListLike).ListValues() })
		children = append(children, p.elements(arrays, offsets, starts).from(elements))
	case arrow.STRUCT:
		for i := range t.(*arrow.StructType).NumFields() {
			fields := each(arrays, func(a arrow.Array) arrow.Array { return a.(*array.Struct).Field(i) })
			children = append(children, p.from(fields))
		}
	default:
		panic(notCanonical(t))
	}
	return array.NewData(t, n, buffers, children, nulls, 0)
}

func each[T any](arrays []arrow.Array, part func(arrow.Array) T) []T {
	out := make([]T, len(arrays))
	for i, a := range arrays {
		out[i] = part(a)
	}
	return out
}

func bufferOf[T arrow.FixedWidthType](data []T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(data))
}

func (p picks) validity(arrays []arrow.Array) (*memory.Buffer, int) {
	if !p.hasNull && !slices.ContainsFunc(arrays, MayHaveNulls) {
		return nil, 0
	}
	out := p.bits(arrays, arrow.Array.NullBitmapBytes)
	return memory.NewBufferBytes(out), len(p.rows) - bitutil.CountSetBits(out, 0, len(p.rows))
}

func (p picks) booleans(arrays []arrow.Array) *memory.Buffer {
	return memory.NewBufferBytes(p.bits(arrays, func(a arrow.Array) []byte {
		if a.Len() == 0 {
			return nil
		}
		return a.Data().Buffers()[1].Bytes()
	}))
}

// bits picks from one bitmap of each array. An empty bitmap stands for all ones.
func (p picks) bits(arrays []arrow.Array, bitmapOf func(arrow.Array) []byte) []byte {
	bitmaps := each(arrays, bitmapOf)
	offsets := each(arrays, func(a arrow.Array) int { return a.Data().Offset() })
	out := make([]byte, (len(p.rows)+7)/8)
	if p.sources == nil && !p.hasNull && len(bitmaps[0]) > 0 {
		pickBits(out, bitmaps[0], offsets[0], p.rows)
		return out
	}
	for i, row := range p.rows {
		if row < 0 {
			continue
		}
		// A branch on the bit itself would often be guessed wrong.
		s, bit := p.source(i), byte(1)
		if at := offsets[s] + int(row); len(bitmaps[s]) > 0 {
			bit = bitmaps[s][at>>3] >> (at & 7) & 1
		}
		out[i>>3] |= bit << (i & 7)
	}
	return out
}

func pickBits(out, bitmap []byte, offset int, rows []int32) {
	for i := range out {
		var eight byte
		for bit, row := range rows[8*i : min(8*i+8, len(rows))] {
			at := offset + int(row)
			eight |= bitmap[at>>3] >> (at & 7) & 1 << (bit & 7)
		}
		out[i] = eight
	}
}

func pickFixed[T arrow.FixedWidthType](p picks, arrays []arrow.Array) *memory.Buffer {
	data, out := each(arrays, Fixed[T]), make([]T, len(p.rows))
	switch only := data[0]; {
	case p.runs != nil:
		p.eachRun(func(from, to int, source, row int32) { copy(out[from:to], data[source][row:int(row)+to-from]) })
	case p.sources == nil && !p.hasNull:
		for i, row := range p.rows {
			out[i] = only[row]
		}
	default:
		for i, row := range p.rows {
			if row >= 0 {
				out[i] = data[p.source(i)][row]
			}
		}
	}
	return bufferOf(out)
}
