package values

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"
)

// eightZeros turns the result of eightDigits into ASCII.
const eightZeros = 0x3030303030303030

// eightDigits returns the digits of n < 10^8, one to a byte, the first in the lowest.
// It divides all lanes at once: by 10,000, then by 100, then by 10.
func eightDigits(n uint64) uint64 {
	fours := n/10_000 | n%10_000<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f
	twos := high | (fours-high*100)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f
	return high | (twos-high*10)<<8
}

// appendWord appends the lowest n bytes of a word.
func appendWord(dst []byte, word uint64, n int) []byte {
	if cap(dst)-len(dst) < 8 {
		dst = slices.Grow(dst, 8)
	}
	binary.LittleEndian.PutUint64(dst[len(dst):len(dst)+8], word)
	return dst[:len(dst)+n]
}

func appendInt(dst []byte, v int64) []byte {
	if v <= -1e16 || v >= 1e16 {
		return strconv.AppendInt(dst, v, 10)
	}
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	if v >= 1e8 {
		return appendWord(appendInt(dst, v/1e8), eightDigits(uint64(v%1e8))|eightZeros, 8)
	}
	digits := eightDigits(uint64(v))
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendWord(dst, (digits|eightZeros)>>(8*zeros&63), 8-zeros)
}

// appendMillionths appends a point and the digits of n < 10^6, less the zeros after the first.
func appendMillionths(dst []byte, n uint64) []byte {
	digits := eightDigits(n) >> 8
	return appendWord(dst, digits|eightZeros&^0xff|'.', 8-bits.LeadingZeros64(digits|1<<8)/8)
}

// appendDouble is quick for numbers of at most 15 digits, six of them after the point.
// No two of those are the same double, so one that reads back as v is its shortest form.
func appendDouble(dst []byte, v float64) []byte {
	size := math.Abs(v)
	millionths := int64(size*1e6 + 0.5)
	if size >= 1e9 || float64(millionths)/1e6 != size {
		return appendFloat(dst, v, 64)
	}
	if math.Signbit(v) {
		dst = append(dst, '-')
	}
	return appendMillionths(appendInt(dst, millionths/1e6), uint64(millionths%1e6))
}

func appendDays(dst []byte, days int64) []byte {
	year, month, day := Midnight(days).Date()
	if year < 0 || year > 9999 {
		return appendDate(dst, Midnight(days))
	}
	digits := eightDigits(uint64(year*10_000+int(month)*100+day)) | eightZeros
	dst = appendWord(dst, digits&0xffffffff|'-'<<32|digits>>32&0xffff<<40|'-'<<56, 8)
	return appendWord(dst, digits>>48, 2)
}

// appendClock appends the time that lies some microseconds after midnight.
func appendClock(dst []byte, micros uint64) []byte {
	seconds := micros / 1e6
	digits := (eightDigits(seconds/3600*10_000+seconds/60%60*100+seconds%60) | eightZeros) >> 16
	dst = appendWord(dst, digits&0xffff|':'<<16|digits>>16&0xffff<<24|':'<<40|digits>>32<<48, 8)
	if micros%1e6 == 0 {
		return dst
	}
	return appendMillionths(dst, micros%1e6)
}

func appendMicros(dst []byte, micros int64) []byte {
	days := FloorDivide(micros, MicrosPerDay)
	return appendClock(append(appendDays(dst, days), 'T'), uint64(micros-days*MicrosPerDay))
}
