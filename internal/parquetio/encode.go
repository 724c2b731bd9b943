package parquetio

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// appendPlain appends the selected values in the PLAIN encoding, except that a
// boolean takes a whole byte.
func appendPlain(out []byte, a arrow.Array, s selection, kind schema.Kind, leaf *node) ([]byte, error) {
	switch kind {
	case schema.String, schema.Binary:
		return appendStrings(out, values.Offsets(a), values.Content(a), s), nil
	case schema.Decimal:
		return appendDecimals(out, values.Fixed[decimal128.Num](a), s, leaf)
	}
	out, added := grow(out, s.len()*leaf.width())
	switch kind {
	case schema.Boolean:
		booleans := a.(*array.Boolean)
		for i := range added {
			if added[i] = 0; booleans.Value(s.at(i)) {
				added[i] = 1
			}
		}
	case schema.Byte:
		widen(view[int32](added), values.Fixed[int8](a), s)
	case schema.Short:
		widen(view[int32](added), values.Fixed[int16](a), s)
	case schema.Integer, schema.Date, schema.Float:
		pick(view[uint32](added), values.Fixed[uint32](a), s)
	default:
		pick(view[uint64](added), values.Fixed[uint64](a), s)
	}
	return out, nil
}

func widen[T int8 | int16](out []int32, from []T, s selection) {
	for i := range out {
		out[i] = int32(from[s.at(i)])
	}
}

func pick[T any](out, from []T, s selection) {
	if s.index == nil {
		copy(out, from[s.from:s.to])
	}
	for i, at := range s.index {
		out[i] = from[at]
	}
}

// shortCopy is the length up to which copying a fixed amount beats a call.
const shortCopy = 32

// copyValue copies n bytes, and may overwrite up to shortCopy bytes of dst.
func copyValue(dst, src []byte, n int) {
	if n <= shortCopy && len(src) >= shortCopy {
		low, high := [16]byte(src), [16]byte(src[16:])
		*(*[16]byte)(dst), *(*[16]byte)(dst[16:]) = low, high
	} else {
		copy(dst, src[:n])
	}
}

func appendStrings(out []byte, offsets []int32, content []byte, s selection) []byte {
	n := s.len()
	out, free := grow(out, 4*n+int(offsets[s.at(n-1)+1]-offsets[s.at(0)])+shortCopy)
	used := 0
	for i := range n {
		at := s.at(i)
		size := int(offsets[at+1] - offsets[at])
		le.PutUint32(free[used:], uint32(size))
		copyValue(free[used+4:], content[offsets[at]:], size)
		used += 4 + size
	}
	return out[:len(out)-len(free)+used]
}

func appendDecimals(out []byte, from []decimal128.Num, s selection, leaf *node) ([]byte, error) {
	limit := decimal128.GetScaleMultiplier(int(leaf.precision))
	negativeLimit := limit.Negate()
	for i := range s.len() {
		v := from[s.at(i)]
		if !v.Less(limit) || !negativeLimit.Less(v) {
			return nil, fmt.Errorf("%s has more than %d digits", v.ToString(leaf.scale), leaf.precision)
		}
		out = appendDecimal(out, v, leaf)
	}
	return out, nil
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
