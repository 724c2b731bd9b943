package keys

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// wordDigits is the precision that a word always holds.
const wordDigits = 18

func wordsOf(t schema.Type) int {
	if t.Kind == schema.Decimal && t.Precision > wordDigits {
		return 2
	}
	return 1
}

// Plain returns a column whose values compare without regard to a collation as those of a do with it.
func Plain(t schema.Type, a arrow.Array) arrow.Array { return values.Collated(t, a) }

func (t *Table) plain(columns []arrow.Array) []arrow.Array {
	columns = slices.Clone(columns)
	for i, a := range columns {
		if columns[i] = Plain(t.types[i], a); arrow.IsNested(a.DataType().ID()) {
			columns[i] = values.Hashable(columns[i])
		}
	}
	return columns
}

func hasNulls(a arrow.Array) bool { return a.DataType().ID() != arrow.NULL && values.MayHaveNulls(a) }

// encode puts the keys of some rows into s.words. Unless they are being inserted, it also sets s.absent.
func (t *Table) encode(columns []arrow.Array, from, rows int, inserting bool, s *Scratch) {
	s.words = slices.Grow(s.words[:0], rows*t.stride)[:rows*t.stride]
	if clear(s.absent[:rows]); t.stride > t.width {
		clear(s.words)
	}
	offset := 0
	for position, a := range columns {
		out, width := strided{s.words[offset:], t.stride}, wordsOf(t.types[position])
		if id := a.DataType().ID(); id == arrow.STRING || id == arrow.BINARY {
			t.encodeTexts(out, a, from, rows, inserting, s)
		} else {
			out.putFixed(a, from, rows, width)
		}
		for i := 0; i < rows && hasNulls(a); i = nextNull(a, from, i+1, rows) {
			if a.IsValid(from + i) {
				continue
			}
			key := s.words[i*t.stride:][:t.stride]
			if clear(key[offset : offset+width]); t.stride == t.width {
				s.absent[i] = true
			} else {
				key[t.width+position/64] |= 1 << (position % 64)
			}
		}
		offset += width
	}
}

// nextNull returns the first of rows i and after, counted from some row, that is null, or else rows.
func nextNull(a arrow.Array, from, i, rows int) int {
	validity, offset := a.NullBitmapBytes(), a.Data().Offset()+from
	for ; i < rows && validity[(offset+i)>>3]>>((offset+i)&7)&1 != 0; i++ {
	}
	return i
}

// strided is one word of each key.
type strided struct {
	words  []uint64
	stride int
}

func (out strided) putFixed(a arrow.Array, from, rows, width int) {
	switch a := a.(type) {
	case *array.Null:
		for i := range rows {
			out.words[i*out.stride] = 0
		}
	case *array.Boolean:
		for i := range rows {
			if out.words[i*out.stride] = 0; a.Value(from + i) {
				out.words[i*out.stride] = 1
			}
		}
	case *array.Float32:
		putFloats(out, a.Float32Values()[from:][:rows])
	case *array.Float64:
		putFloats(out, a.Float64Values()[from:][:rows])
	case *array.Decimal128:
		for i, v := range values.Fixed[decimal128.Num](a)[from:][:rows] {
			out.words[i*out.stride+width-1] = uint64(v.HighBits())
			out.words[i*out.stride] = v.LowBits()
		}
	default:
		out.putIntegers(a, from, rows)
	}
}

func (out strided) putIntegers(a arrow.Array, from, rows int) {
	switch a.DataType().(arrow.FixedWidthDataType).Bytes() {
	case 1:
		putWidened(out, values.Fixed[int8](a)[from:][:rows])
	case 2:
		putWidened(out, values.Fixed[int16](a)[from:][:rows])
	case 4:
		putWidened(out, values.Fixed[int32](a)[from:][:rows])
	default:
		putWidened(out, values.Fixed[int64](a)[from:][:rows])
	}
}

type integer interface{ int8 | int16 | int32 | int64 }

func putWidened[T integer](out strided, in []T) {
	for i, v := range in {
		out.words[i*out.stride] = uint64(v)
	}
}

// putFloats makes the two zeros one, and all NaNs.
func putFloats[T float32 | float64](out strided, in []T) {
	for i, v := range in {
		word := math.Float64bits(float64(v))
		if math.IsNaN(float64(v)) {
			word = math.MaxUint64
		} else if v == 0 {
			word = 0
		}
		out.words[i*out.stride] = word
	}
}

// encodeTexts keeps a short text in its word, below its length. A longer one is numbered.
func (t *Table) encodeTexts(out strided, a arrow.Array, from, rows int, inserting bool, s *Scratch) {
	const longest, numbered = 7, 0xFF << 56
	offsets, content, long := values.Offsets(a)[from:][:rows+1], values.Content(a), s.long[:0]
	for i := range rows {
		start, size := int(offsets[i]), int(offsets[i+1]-offsets[i])
		switch {
		case size > longest:
			long = append(long, int32(i))
		case start+8 <= len(content):
			out.words[i*out.stride] = binary.LittleEndian.Uint64(content[start:])&(1<<(8*uint(size)&63)-1) | uint64(size)<<56
		default:
			var padded [8]byte
			copy(padded[:], content[start:start+size])
			out.words[i*out.stride] = binary.LittleEndian.Uint64(padded[:]) | uint64(size)<<56
		}
	}
	if hasNulls(a) {
		long = slices.DeleteFunc(long, func(i int32) bool { return a.IsNull(from + int(i)) })
	}
	for _, i := range long {
		s.hashes[i] = maphash.Bytes(textSeed, content[offsets[i]:offsets[i+1]])
	}
	for _, i := range long {
		s.slots[i] = t.texts.touch(s.hashes[i])
	}
	for _, i := range long {
		number := t.texts.number(content[offsets[i]:offsets[i+1]], s.hashes[i], inserting)
		out.words[int(i)*out.stride], s.absent[i] = numbered|uint64(uint32(number)), s.absent[i] || number < 0
	}
}
