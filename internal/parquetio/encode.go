package parquetio

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// leafValues are some values of a leaf, in an Arrow array's memory or a workspace's.
type leafValues struct {
	count, plainSize int
	// data is in the PLAIN encoding, except that a boolean takes a whole byte and that strings may lie anywhere.
	data []byte
	// starts and ends place the values in data, unless they are words or booleans.
	starts, ends []int32
}

// gather returns the selected values of an array, and their bounds unless they are strings.
func (w *workspace) gather(a arrow.Array, s selection, c *leafColumn) (leafValues, bounds, error) {
	switch {
	case s.len() == 0:
		return leafValues{}, bounds{}, nil
	case c.leaf.physical == typeBytes:
		return w.gatherText(values.Offsets(a), values.Content(a), s), bounds{}, nil
	}
	var data []byte
	if c.kind != schema.Decimal {
		data = w.gatherFixed(a, s, c.kind)
		return w.parse(data, c.leaf), boundsOf(data, c.leaf), nil
	}
	numbers := selected(&w.decimals, values.Fixed[decimal128.Num](a), s)
	w.dense = resize(w.dense, len(numbers)*c.leaf.width()+decimal128Bytes)
	data = w.dense[:len(numbers)*c.leaf.width()]
	var found bounds
	switch {
	case c.leaf.physical == typeInt32 && narrowDecimals(view[int32](data), numbers), c.leaf.physical == typeInt64 && narrowDecimals(view[int64](data), numbers):
		found = boundsOf(data, c.leaf)
	case c.leaf.physical == typeFixed:
		putBigEndian(w.dense, numbers, c.leaf.length)
		fallthrough
	default:
		found = decimalBounds(numbers)
	}
	return w.parse(data, c.leaf), found, checkDigits(found, c.leaf)
}

// selected copies values into scratch only if they are not next to each other.
func selected[T any](scratch *[]T, from []T, s selection) []T {
	if s.index == nil {
		return from[s.from:s.to]
	}
	*scratch = resize(*scratch, len(s.index))
	out := *scratch
	for i, at := range s.index {
		out[i] = from[at]
	}
	return out
}

func (w *workspace) gatherText(offsets []int32, content []byte, s selection) leafValues {
	v := leafValues{count: s.len(), data: content, starts: selected(&w.starts, offsets, s), ends: selected(&w.ends, offsets[1:], s)}
	size := v.ends[v.count-1] - v.starts[0]
	if s.index != nil {
		size = 0
		for i, start := range v.starts {
			size += v.ends[i] - start
		}
	}
	v.plainSize = 4*v.count + int(size)
	return v
}

func (w *workspace) gatherFixed(a arrow.Array, s selection, kind schema.Kind) []byte {
	switch kind {
	case schema.Boolean:
		from := s.at(0)
		w.marks = spreadBits(w.marks, a.Data().Buffers()[1].Bytes(), a.Data().Offset()+from, s.at(s.len()-1)+1-from, 0, 1)
		for i, at := range s.index {
			w.marks[i] = w.marks[int(at)-from]
		}
		return w.marks[:s.len()]
	case schema.Byte:
		w.words = resize(w.words, s.len())
		widen(w.words, values.Fixed[int8](a), s)
	case schema.Short:
		w.words = resize(w.words, s.len())
		widen(w.words, values.Fixed[int16](a), s)
	case schema.Integer, schema.Date, schema.Float, schema.YearMonthInterval:
		return arrow.GetBytes(selected(&w.words, values.Fixed[int32](a), s))
	default:
		return arrow.GetBytes(selected(&w.longs, values.Fixed[int64](a), s))
	}
	return arrow.GetBytes(w.words)
}

// parse finds the values in bytes that appendPlain has made.
func (w *workspace) parse(plain []byte, leaf *node) leafValues {
	v, width := leafValues{data: plain, plainSize: len(plain)}, leaf.width()
	if width > 0 && width <= 8 {
		v.count = len(plain) / width
		return v
	}
	w.starts, w.ends = w.starts[:0], w.ends[:0]
	for at := 0; at < len(plain); {
		size := width
		if width == 0 {
			size, at = int(le.Uint32(plain[at:])), at+4
		}
		w.starts, w.ends = append(w.starts, int32(at)), append(w.ends, int32(at+size))
		at += size
	}
	v.count, v.starts, v.ends = len(w.starts), w.starts, w.ends
	return v
}

// appendPlain needs room for values.ShortCopy bytes more than it appends. A boolean takes a whole byte.
func (v leafValues) appendPlain(out []byte, leaf *node) []byte {
	if leaf.physical != typeBytes {
		return append(out, v.data...)
	}
	free, ends := out[len(out):cap(out)], v.ends[:len(v.starts)]
	for i, start := range v.starts {
		size := int(ends[i] - start)
		le.PutUint32(free, uint32(size))
		values.CopyShort(free[4:], v.data[start:], size)
		free = free[4+size:]
	}
	return out[:len(out)+v.plainSize]
}

func widen[T int8 | int16](out []int32, from []T, s selection) {
	for i := range out {
		out[i] = int32(from[s.at(i)])
	}
}

const decimal128Bytes = 16

// narrowDecimals reports whether all the numbers fit.
func narrowDecimals[T int32 | int64](out []T, numbers []decimal128.Num) bool {
	var lost int64
	for i, v := range numbers[:len(out)] {
		narrow := T(v.LowBits())
		out[i] = narrow
		lost |= (int64(narrow) ^ int64(v.LowBits())) | (int64(narrow)>>63 ^ v.HighBits())
	}
	return lost == 0
}

// putBigEndian keeps the last width bytes of each number, and overwrites up to 16 bytes after them.
func putBigEndian(out []byte, numbers []decimal128.Num, width int) {
	shift := uint(8*(decimal128Bytes-width)) & 63
	for i, v := range numbers {
		whole := (*[decimal128Bytes]byte)(out[i*width:])
		binary.BigEndian.PutUint64(whole[:], uint64(v.HighBits())<<shift|v.LowBits()>>1>>(63-shift))
		binary.BigEndian.PutUint64(whole[8:], v.LowBits()<<shift)
	}
}

func checkDigits(found bounds, leaf *node) error {
	limit := decimal128.GetScaleMultiplier(int(leaf.precision))
	for _, v := range []decimal128.Num{found.min.(decimal128.Num), found.max.(decimal128.Num)} {
		if !v.Less(limit) || !limit.Negate().Less(v) {
			return fmt.Errorf("%s has more than %d digits", v.ToString(leaf.scale), leaf.precision)
		}
	}
	return nil
}

func appendDecimal(out []byte, v decimal128.Num, leaf *node) []byte {
	switch leaf.physical {
	case typeInt32:
		return le.AppendUint32(out, uint32(v.LowBits()))
	case typeInt64:
		return le.AppendUint64(out, v.LowBits())
	}
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(v.HighBits()))
	binary.BigEndian.PutUint64(whole[8:], v.LowBits())
	return append(out, whole[16-leaf.length:]...)
}

// bigEndianDecimal reads a two's complement number, and says whether it fits.
func bigEndianDecimal(b []byte) (decimal128.Num, bool) {
	var sign byte
	if len(b) > 0 && b[0] >= 0x80 {
		sign = 0xff
	}
	for len(b) > 16 && b[0] == sign && (b[1]^sign) < 0x80 {
		b = b[1:]
	}
	if len(b) > 16 {
		return decimal128.Num{}, false
	}
	var whole [16]byte
	le.PutUint64(whole[:], uint64(int8(sign)))
	le.PutUint64(whole[8:], uint64(int8(sign)))
	copy(whole[16-len(b):], b)
	return decimal128.New(int64(binary.BigEndian.Uint64(whole[:])), binary.BigEndian.Uint64(whole[8:])), true
}

// nextPlain splits the first value off PLAIN bytes that are known to be sound.
func nextPlain(plain []byte, width int) (value, rest []byte) {
	if width == 0 {
		width, plain = int(le.Uint32(plain)), plain[4:]
	}
	return plain[:width], plain[width:]
}
