package parquetio

import (
	"errors"
	"math"
	"unsafe"

	"github.com/delta/delta/internal/base/simd"
)

// vector holds values side by side, with no place for nulls. A boolean takes a byte.
type vector struct {
	// width is 0 if the values vary in size.
	width int
	count int
	data  []byte
	// offsets has count+1 entries if width is 0.
	offsets []int32

	// lease provides its memory, which is made for the expected number of values.
	lease    *Lease
	expected int
	// bytesEach is the size of the values that vary, going by the last batch.
	bytesEach float64
}

var (
	errBatchTooLarge = errors.New("one batch holds more than 2 GiB of it; read fewer rows at a time")
	errBadIndex      = corrupt("an index is outside its dictionary")
)

// start leaves the vector's memory to whoever has it now.
func (v *vector) start(lease *Lease, expected int) {
	if v.width == 0 && v.count > 0 {
		v.bytesEach = float64(len(v.data)) / float64(max(v.expected, v.count))
	}
	v.count, v.data, v.offsets, v.lease, v.expected = 0, nil, nil, lease, expected
}

func (v *vector) reuse(width int) {
	v.width, v.count, v.data, v.offsets = width, 0, v.data[:0], v.offsets[:0]
}

func (v *vector) value(i int) []byte {
	if v.width == 0 {
		return v.data[v.offsets[i]:v.offsets[i+1]]
	}
	return v.data[i*v.width:][:v.width]
}

// reserve makes room for so many more bytes, or for as many as wished if it must move.
func (v *vector) reserve(needed, wished int) {
	if cap(v.data)-len(v.data) < needed {
		v.data = append(v.lease.take(len(v.data)+max(needed, wished, len(v.data)/2)), v.data...)
	}
}

// extend adds n values of fixed width, and returns their bytes to be filled.
func (v *vector) extend(n int) []byte {
	size, before := n*v.width, len(v.data)
	v.reserve(size, (v.expected-v.count)*v.width)
	v.data, v.count = v.data[:before+size], v.count+n
	return v.data[before:]
}

// extendOffsets returns the places of n more ends.
func (v *vector) extendOffsets(n int) []int32 {
	before := max(len(v.offsets), 1)
	if cap(v.offsets) < before+n {
		v.offsets = append(Lend[int32](v.lease, max(before+n, v.expected+1, before*3/2)), v.offsets...)
	}
	v.offsets = v.offsets[:before+n]
	v.offsets[0] = 0
	return v.offsets[before:]
}

// appendSized adds n values that each follow their length, and returns the bytes after them.
func (v *vector) appendSized(plain []byte, n int) ([]byte, error) {
	err := v.appendVarying(n, func(ends []int32, room []byte) int {
		copied, read := simd.CopySized(ends, room, len(v.data), plain)
		plain = plain[read:]
		return copied
	}, func(left int) (int, error) {
		size, err := plainSize(plain, left, 0)
		return size - 4*left, err
	})
	return plain, err
}

// appendSizedAt adds the values that locateSized has found at some starts.
func (v *vector) appendSizedAt(plain []byte, starts []uint32) error {
	return v.appendVarying(len(starts), func(ends []int32, room []byte) int {
		return simd.GatherSized(ends, room, len(v.data), plain, starts[len(starts)-len(ends):])
	}, func(left int) (size int, _ error) {
		for _, start := range starts[len(starts)-left:] {
			size += int(le.Uint32(plain[start:]))
		}
		return size, nil
	})
}

// appendVarying copies n values into the room that there is. Only if that runs out are the rest measured.
func (v *vector) appendVarying(n int, copyValues func(ends []int32, room []byte) (copied int), measure func(left int) (int, error)) error {
	guess := func(bytesEach float64) int {
		return int(min(bytesEach*float64(max(v.expected-v.count, 0))*1.125, trustedSize)) + simd.SizedSlack
	}
	if cap(v.data) == 0 {
		v.reserve(guess(v.bytesEach), 0)
	}
	for ends := v.extendOffsets(n); ; {
		if copied := copyValues(ends, v.data[:min(cap(v.data), math.MaxInt32)]); copied > 0 {
			v.data, v.count, ends = v.data[:ends[copied-1]], v.count+copied, ends[copied:]
		}
		if len(ends) == 0 {
			return nil
		}
		size, err := measure(len(ends))
		if err != nil {
			return err
		}
		if size > math.MaxInt32-len(v.data) {
			return errBatchTooLarge
		}
		v.reserve(size+simd.SizedSlack, guess(float64(size)/float64(len(ends))))
	}
}

// plainSize returns how many bytes the first n PLAIN values take.
func plainSize(plain []byte, n, width int) (int, error) {
	size := n * width
	for i := 0; width == 0 && i < n; i++ {
		if size+4 > len(plain) {
			return 0, errShortPage
		}
		size += 4 + int(le.Uint32(plain[size:size+4]))
	}
	if size > len(plain) {
		return 0, errShortPage
	}
	return size, nil
}

// locateSized finds where successive values that follow their lengths start, and returns the bytes after them.
func locateSized(starts []uint32, plain []byte) ([]byte, error) {
	at := 0
	for i := range starts {
		if at+4 > len(plain) {
			return nil, errShortPage
		}
		starts[i] = uint32(at)
		at += 4 + int(le.Uint32(plain[at:at+4]))
	}
	if at > len(plain) {
		return nil, errShortPage
	}
	return plain[at:], nil
}

func gatherFixed[I int32 | uint32](out, from []byte, width int, indexes []I) error {
	switch width {
	case 1:
		return gather(out, from, indexes)
	case 2:
		return gather(view[uint16](out), view[uint16](from), indexes)
	case 4:
		return gather(view[uint32](out), view[uint32](from), indexes)
	case 8:
		return gather(view[uint64](out), view[uint64](from), indexes)
	case 16:
		return gather(pairs(out), pairs(from), indexes)
	}
	for i, index := range indexes {
		if int(index) >= len(from)/width {
			return errBadIndex
		}
		copy(out[i*width:][:width], from[int(index)*width:])
	}
	return nil
}

func pairs(b []byte) [][2]uint64 {
	if len(b) < 16 {
		return nil
	}
	return unsafe.Slice((*[2]uint64)(unsafe.Pointer(&b[0])), len(b)/16)
}

func gather[T any, I int32 | uint32](out, from []T, indexes []I) error {
	out = out[:len(indexes)]
	size := uint(len(from))
	for len(indexes) >= 4 && len(out) >= 4 {
		a, b, c, d := uint(indexes[0]), uint(indexes[1]), uint(indexes[2]), uint(indexes[3])
		if a >= size || b >= size || c >= size || d >= size {
			return errBadIndex
		}
		out[0], out[1], out[2], out[3] = from[a], from[b], from[c], from[d]
		out, indexes = out[4:], indexes[4:]
	}
	for i, index := range indexes {
		if uint(index) >= size {
			return errBadIndex
		}
		out[i] = from[index]
	}
	return nil
}
