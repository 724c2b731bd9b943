package values

import (
	"math"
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
	case arrow.INT32, arrow.FLOAT32, arrow.DATE32:
		buffers = append(buffers, pickFixed[int32](p, arrays))
	case arrow.INT64, arrow.FLOAT64, arrow.TIMESTAMP:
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

// spans returns the offsets of the result. Unless it has runs, it also returns where each row starts in its source.
func (p picks) spans(arrays []arrow.Array) (offsets, starts []int32) {
	sources := each(arrays, Offsets)
	offsets = make([]int32, len(p.rows)+1)
	var total int64
	if p.runs != nil {
		p.eachRun(func(from, to int, source, row int32) {
			own := sources[source][row : int(row)+to-from+1]
			shiftOffsets(offsets[from:], own, int32(total)-own[0])
			total += int64(own[to-from] - own[0])
		})
	} else {
		starts = make([]int32, len(p.rows))
		total = p.spanRows(sources, offsets[1:], starts)
	}
	if total > math.MaxInt32 {
		panic(errTooLarge)
	}
	return offsets, starts
}

func shiftOffsets(out, offsets []int32, by int32) {
	out = out[:len(offsets)]
	for i, offset := range offsets {
		out[i] = offset + by
	}
}

func (p picks) spanRows(sources [][]int32, ends, starts []int32) (total int64) {
	// A loop that does little else has many visits to memory under way.
	if only := sources[0]; p.sources == nil && !p.hasNull {
		for i, row := range p.rows {
			starts[i], ends[i] = only[row], only[row+1]
		}
	} else {
		for i, row := range p.rows {
			if row >= 0 {
				both := sources[p.source(i)][row : row+2]
				starts[i], ends[i] = both[0], both[1]
			}
		}
	}
	for i, start := range starts {
		total += int64(ends[i] - start)
		ends[i] = int32(total)
	}
	return total
}

// shortCopy is the length up to which copying a fixed amount beats a call.
const shortCopy = 32

// copyShort copies n bytes, and may overwrite up to shortCopy bytes of dst.
func copyShort(dst, src []byte, n int) {
	if n <= shortCopy && len(src) >= shortCopy {
		low, high := [16]byte(src), [16]byte(src[16:])
		*(*[16]byte)(dst), *(*[16]byte)(dst[16:]) = low, high
	} else {
		copy(dst, src[:n])
	}
}

func (p picks) bytes(arrays []arrow.Array, offsets, starts []int32) *memory.Buffer {
	size := int(offsets[len(p.rows)])
	contents, out := each(arrays, Content), make([]byte, size+shortCopy)
	if p.runs != nil {
		sources := each(arrays, Offsets)
		p.eachRun(func(from, to int, source, row int32) {
			copy(out[offsets[from]:offsets[to]], contents[source][sources[source][row]:])
		})
	}
	p.copyRows(out, contents, offsets, starts)
	return memory.NewBufferBytes(out[:size])
}

func (p picks) copyRows(out []byte, contents [][]byte, offsets, starts []int32) {
	const together = 256
	var texts [together][]byte
	for from := 0; from < len(starts); from += together {
		part, bounds := texts[:min(together, len(starts)-from)], offsets[from:]
		// Touching the rows first lets their misses of the cache overlap. The branches on their lengths would not.
		for i := range part {
			if part[i] = nil; bounds[i+1] > bounds[i] {
				part[i] = contents[p.source(from+i)][starts[from+i]:]
				out[bounds[i]] = part[i][0]
			}
		}
		for i, text := range part {
			copyShort(out[bounds[i]:], text, int(bounds[i+1]-bounds[i]))
		}
	}
}

// elements returns the picks from the elements of some lists.
func (p picks) elements(lists []arrow.Array, offsets, starts []int32) picks {
	if p.runs != nil {
		all := each(lists, Offsets)
		for i, row := range p.rows {
			starts = append(starts, all[p.source(i)][row])
		}
	}
	rows := elementRows(offsets, starts)
	if p.sources == nil {
		return newPicks(nil, rows)
	}
	sources := make([]int32, len(rows))
	for i, source := range p.sources {
		for at := offsets[i]; at < offsets[i+1]; at++ {
			sources[at] = source
		}
	}
	return newPicks(sources, rows)
}

// elementRows lists the elements of lists, given their offsets in a result and their starts in its source.
func elementRows(offsets, starts []int32) []int32 {
	rows := make([]int32, offsets[len(starts)])
	for i, start := range starts {
		for at := offsets[i]; at < offsets[i+1]; at++ {
			rows[at] = start + at - offsets[i]
		}
	}
	return rows
}
