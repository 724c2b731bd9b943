package dv

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

var errDisorder = errors.New("its values do not rise")

// validate checks a serialized 32-bit bitmap, which the library has read without
// error, for what would make lookups wrong. The library's own check takes time
// that grows with the square of the runs.
func validate(data []byte) error {
	const cookieWithRuns, offsetsFrom, arrayLimit, bitmapBytes = 12347, 4, 4096, 8192
	word := func(data []byte, i int) int { return int(binary.LittleEndian.Uint16(data[2*i:])) }

	count, hasRuns := word(data, 1)+1, word(data, 0) == cookieWithRuns
	var isRuns []byte
	if hasRuns {
		isRuns, data = data[4:4+(count+7)/8], data[4+(count+7)/8:]
	} else {
		count, data = int(binary.LittleEndian.Uint32(data[4:])), data[8:]
	}
	headers, data := data[:4*count], data[4*count:]
	if !hasRuns || count >= offsetsFrom {
		data = data[4*count:]
	}

	for i := range count {
		if i > 0 && word(headers, 2*i) <= word(headers, 2*i-2) {
			return errDisorder
		}
		cardinality, found, last := word(headers, 2*i+1)+1, 0, -1
		switch {
		case hasRuns && isRuns[i/8]&(1<<(i%8)) != 0:
			runs := word(data, 0)
			for run := range runs {
				start, length := word(data, 1+2*run), word(data, 2+2*run)+1
				if start <= last || start+length-1 > math.MaxUint16 {
					return errDisorder
				}
				found, last = found+length, start+length-1
			}
			data = data[2+4*runs:]
		case cardinality <= arrayLimit:
			for ; found < cardinality && word(data, found) > last; found++ {
				last = word(data, found)
			}
			data = data[2*cardinality:]
		default:
			for _, b := range data[:bitmapBytes] {
				found += bits.OnesCount8(b)
			}
			data = data[bitmapBytes:]
		}
		if found != cardinality {
			return errors.New("a container does not hold the rising values that its header counts")
		}
	}
	return nil
}
