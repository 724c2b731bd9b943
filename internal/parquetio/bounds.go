package parquetio

import (
	"bytes"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// bounds are the least and greatest of some values, leaving out NaN.
type bounds struct {
	min, max any
	hasNaN   bool
}

func (b *bounds) merge(other bounds) {
	b.hasNaN = b.hasNaN || other.hasNaN
	if other.min == nil {
		return
	}
	if b.min == nil || values.Compare(other.min, b.min) < 0 {
		b.min = other.min
	}
	if b.max == nil || values.Compare(other.max, b.max) > 0 {
		b.max = other.max
	}
}

// boundsOf takes values as appendPlain gives them.
func boundsOf(plain []byte, leaf *node) bounds {
	if len(plain) == 0 {
		return bounds{}
	}
	switch leaf.physical {
	case typeBoolean:
		return bounds{min: bytes.IndexByte(plain, 0) < 0, max: bytes.IndexByte(plain, 1) >= 0}
	case typeInt32:
		return integerBounds(view[int32](plain), leaf)
	case typeInt64:
		return integerBounds(view[int64](plain), leaf)
	case typeFloat:
		return floatBounds(view[float32](plain))
	case typeDouble:
		return floatBounds(view[float64](plain))
	case typeFixed:
		return decimalBounds(plain, leaf.length)
	}
	return stringBounds(plain)
}

func integerBounds[T int32 | int64](numbers []T, leaf *node) bounds {
	least, greatest := numbers[0], numbers[0]
	for _, v := range numbers {
		least, greatest = min(least, v), max(greatest, v)
	}
	if leaf.annotation == asDecimal {
		return bounds{min: decimal128.FromI64(int64(least)), max: decimal128.FromI64(int64(greatest))}
	}
	return bounds{min: int64(least), max: int64(greatest)}
}

func floatBounds[T float32 | float64](numbers []T) (b bounds) {
	least, greatest := T(math.Inf(1)), T(math.Inf(-1))
	for _, v := range numbers {
		if v >= least && v <= greatest {
			continue
		}
		if math.IsNaN(float64(v)) {
			b.hasNaN = true
		} else {
			least, greatest = min(least, v), max(greatest, v)
		}
	}
	if least <= greatest {
		b.min, b.max = float64(least), float64(greatest)
	}
	return b
}

func decimalBounds(plain []byte, width int) bounds {
	least, _ := bigEndianDecimal(plain[:width])
	greatest := least
	for ; len(plain) > 0; plain = plain[width:] {
		if v, _ := bigEndianDecimal(plain[:width]); v.Less(least) {
			least = v
		} else if greatest.Less(v) {
			greatest = v
		}
	}
	return bounds{min: least, max: greatest}
}

func stringBounds(plain []byte) bounds {
	least, _ := nextPlain(plain, 0)
	greatest := least
	// The first eight bytes settle most comparisons.
	leastHead, greatestHead := uint64(math.MaxUint64), uint64(0)
	for len(plain) > 0 {
		size := int(le.Uint32(plain))
		head := bits.ReverseBytes64(bitsAt(plain[4:], 0)) &^ (math.MaxUint64 >> (8 * uint(size)))
		v := plain[4 : 4+size]
		if head <= leastHead && string(v) <= string(least) {
			least, leastHead = v, head
		}
		if head >= greatestHead && string(v) >= string(greatest) {
			greatest, greatestHead = v, head
		}
		plain = plain[4+size:]
	}
	return bounds{min: string(least), max: string(greatest)}
}

// boundPrefix is how much of a string goes into the footer.
const boundPrefix = 256

// encode returns the bounds for a footer. There are none beside a NaN, since
// other readers would take them to rule it out.
func (b bounds) encode(leaf *node, kind schema.Kind) (least, greatest []byte) {
	if b.min == nil || b.hasNaN {
		return nil, nil
	}
	switch low := b.min.(type) {
	case string:
		return lowerPrefix(low, kind), upperPrefix(b.max.(string))
	case float64:
		if low == 0 {
			b.min = math.Copysign(0, -1)
		}
		if b.max.(float64) == 0 {
			b.max = 0.0
		}
	}
	return appendValue(nil, b.min, leaf), appendValue(nil, b.max, leaf)
}

func lowerPrefix(s string, kind schema.Kind) []byte {
	end := min(len(s), boundPrefix)
	for kind == schema.String && end < len(s) && end > boundPrefix-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return append([]byte{}, s[:end]...)
}

// upperPrefix returns a short string that is not below s, or nil.
func upperPrefix(s string) []byte {
	if len(s) <= boundPrefix {
		return append([]byte{}, s...)
	}
	for end := boundPrefix; end > boundPrefix/2; end-- {
		last, size := utf8.DecodeLastRuneInString(s[:end])
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return utf8.AppendRune([]byte(s[:end-size]), last+1)
		}
	}
	return nil
}

// appendValue appends v as statistics and Bloom filters see it.
func appendValue(out []byte, v any, leaf *node) []byte {
	switch v := v.(type) {
	case bool:
		if v {
			return append(out, 1)
		}
		return append(out, 0)
	case int64:
		return le.AppendUint64(out, uint64(v))[:len(out)+leaf.width()]
	case float64:
		if leaf.physical == typeFloat {
			return le.AppendUint32(out, math.Float32bits(float32(v)))
		}
		return le.AppendUint64(out, math.Float64bits(v))
	case decimal128.Num:
		return appendDecimal(out, v, leaf)
	}
	return append(out, v.(string)...)
}
