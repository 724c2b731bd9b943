package parquetio

import (
	"bytes"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/simd"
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

// boundsOf takes booleans or words, and at least one.
func boundsOf(plain []byte, leaf *node) bounds {
	switch leaf.physical {
	case typeBoolean:
		return bounds{min: bytes.IndexByte(plain, 0) < 0, max: bytes.IndexByte(plain, 1) >= 0}
	case typeInt32:
		return integerBounds(view[int32](plain), leaf)
	case typeInt64:
		return integerBounds(view[int64](plain), leaf)
	case typeFloat:
		return floatBounds(view[float32](plain))
	}
	return floatBounds(view[float64](plain))
}

func integerBounds[T int32 | int64](numbers []T, leaf *node) bounds {
	found := simd.Extremes[T]{Least: numbers[0], Greatest: numbers[0]}
	if found.Widen(numbers); leaf.annotation == asDecimal {
		return bounds{min: decimal128.FromI64(int64(found.Least)), max: decimal128.FromI64(int64(found.Greatest))}
	}
	return bounds{min: int64(found.Least), max: int64(found.Greatest)}
}

func floatBounds[T float32 | float64](numbers []T) bounds {
	found := simd.Extremes[T]{Least: T(math.Inf(1)), Greatest: T(math.Inf(-1))}
	if found.Widen(numbers); found.Least > found.Greatest {
		return bounds{hasNaN: found.HasNaN}
	}
	return bounds{min: float64(found.Least), max: float64(found.Greatest), hasNaN: found.HasNaN}
}

func decimalBounds(numbers []decimal128.Num) bounds {
	// Unlike Num.Less, this has no branch that the signs of the numbers could mislead.
	less := func(a, b decimal128.Num) bool {
		_, borrow := bits.Sub64(a.LowBits(), b.LowBits(), 0)
		_, borrow = bits.Sub64(uint64(a.HighBits())^1<<63, uint64(b.HighBits())^1<<63, borrow)
		return borrow != 0
	}
	least, greatest := numbers[0], numbers[0]
	for _, v := range numbers {
		if less(v, least) {
			least = v
		} else if less(greatest, v) {
			greatest = v
		}
	}
	return bounds{min: least, max: greatest}
}

// The first headBytes of strings settle most comparisons.
const headBytes = 16

// headMasks keeps so many bytes of two words.
var headMasks = func() (masks [headBytes + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

func textBounds(data []byte, starts, ends []int32) bounds {
	if len(starts) == 0 {
		return bounds{}
	}
	least := data[starts[0]:ends[0]]
	greatest := least
	leastHead, greatestHead := [2]uint64{math.MaxUint64, math.MaxUint64}, [2]uint64{}
	for i, start := range starts {
		v := data[start:ends[i]]
		var first, second uint64
		if mask := &headMasks[min(len(v), headBytes)]; cap(v) >= headBytes {
			first, second = le.Uint64(v[:8])&mask[0], le.Uint64(v[8:headBytes])&mask[1]
		} else {
			var key simd.Key
			key.Set(v)
			first, second = key[0], key[1]
		}
		first, second = bits.ReverseBytes64(first), bits.ReverseBytes64(second)
		if isAtMost(first, second, leastHead[0], leastHead[1]) && string(v) <= string(least) {
			least, leastHead = v, [2]uint64{first, second}
		}
		if isAtMost(greatestHead[0], greatestHead[1], first, second) && string(v) >= string(greatest) {
			greatest, greatestHead = v, [2]uint64{first, second}
		}
	}
	return bounds{min: string(least), max: string(greatest)}
}

// isAtMost compares two numbers of two words each.
func isAtMost(aHigh, aLow, bHigh, bLow uint64) bool {
	_, borrow := bits.Sub64(bLow, aLow, 0)
	_, borrow = bits.Sub64(bHigh, aHigh, borrow)
	return borrow == 0
}

// These are how much of a string goes into the footer, and into a page index.
const (
	boundPrefix     = 256
	pageBoundPrefix = 64
)

// stored returns the bounds as a file may hold them, or none. There are none beside
// a NaN, since other readers would take them to rule it out.
func (b bounds) stored(prefix int, kind schema.Kind) bounds {
	if b.hasNaN {
		return bounds{}
	}
	switch low := b.min.(type) {
	case string:
		high, found := upperPrefix(b.max.(string), prefix)
		if !found {
			return bounds{}
		}
		if len(low) > prefix || len(b.max.(string)) > prefix {
			b.min, b.max = strings.Clone(lowerPrefix(low, prefix, kind)), high
		}
	case float64:
		if low == 0 {
			b.min = math.Copysign(0, -1)
		}
		if b.max.(float64) == 0 {
			b.max = 0.0
		}
	}
	return b
}

// encode returns the bounds for a footer.
func (b bounds) encode(leaf *node, kind schema.Kind) (least, greatest []byte) {
	if b = b.stored(boundPrefix, kind); b.min == nil {
		return nil, nil
	}
	both := appendValue(make([]byte, 0, 16), b.min, leaf)
	return both, appendValue(both[len(both):], b.max, leaf)
}

func lowerPrefix(s string, prefix int, kind schema.Kind) string {
	end := min(len(s), prefix)
	for kind == schema.String && end < len(s) && end > prefix-utf8.UTFMax && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// upperPrefix returns a short string that is not below s.
func upperPrefix(s string, prefix int) (_ string, found bool) {
	if len(s) <= prefix {
		return s, true
	}
	for end := prefix; end > prefix/2; end-- {
		last, size := utf8.DecodeLastRuneInString(s[:end])
		if last != utf8.RuneError && utf8.ValidRune(last+1) {
			return s[:end-size] + string(last+1), true
		}
	}
	return "", false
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
		if leaf.physical == typeInt32 {
			return le.AppendUint32(out, uint32(v))
		}
		return le.AppendUint64(out, uint64(v))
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
