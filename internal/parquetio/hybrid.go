package parquetio

import (
	"encoding/binary"

	"github.com/delta/delta/internal/base/simd"
)

// Levels and dictionary indexes are stored in a hybrid of repeated values and
// groups of eight bit-packed ones.

type packable interface{ uint8 | uint32 }

// unpackBits fills out with the packed values from number first on.
func unpackBits[T packable](out []T, src []byte, first, width int) {
	for ; len(out) > 0 && first&7 != 0; out, first = out[1:], first+1 {
		out[0] = T(simd.BitsAt(src, first*width) & (1<<width - 1))
	}
	src = src[min(first/8*width, len(src)):]
	switch out := any(out).(type) {
	case []uint8:
		simd.UnpackBytes(out, src, width)
	case []uint32:
		simd.UnpackWords(out, src, width)
	}
}

type hybridDecoder struct {
	rest  []byte
	width int
	// The current run has left values: those of packed from number next on,
	// or value again and again if packed is nil.
	left   int
	value  uint32
	packed []byte
	next   int
}

var errShortPage = corrupt("a page holds fewer values than it claims")

func (d *hybridDecoder) startRun() error {
	header, n := binary.Uvarint(d.rest)
	if n <= 0 || header>>32 != 0 {
		return errShortPage
	}
	count, rest := int(header>>1), d.rest[n:]
	switch {
	case header&1 == 0:
		size := (d.width + 7) / 8
		if size > len(rest) {
			return errShortPage
		}
		d.left, d.value, d.packed, d.rest = count, uint32(simd.BitsAt(rest[:size], 0)), nil, rest[size:]
		if uint64(d.value)>>d.width != 0 {
			return corrupt("a repeated value is wider than its %d bits", d.width)
		}
	case d.width == 0:
		d.left, d.value, d.packed, d.rest = 8*count, 0, nil, rest
	default:
		// Some writers leave out the padding of the last group.
		size := min(count*d.width, len(rest))
		d.left, d.packed, d.next, d.rest = 8*size/d.width, rest, 0, rest[size:]
	}
	return nil
}

func decodeHybrid[T packable](d *hybridDecoder, out []T) error {
	for len(out) > 0 {
		if d.left == 0 {
			written, read := decodeWholeRuns(out, d.rest, d.width)
			out, d.rest = out[written:], d.rest[read:]
			if err := d.startRun(); err != nil {
				return err
			}
		}
		n := min(d.left, len(out))
		if d.packed == nil {
			fill(out[:n], T(d.value))
		} else {
			unpackBits(out[:n], d.packed, d.next, d.width)
		}
		out, d.left, d.next = out[n:], d.left-n, d.next+n
	}
	return nil
}

// decodeWholeRuns always leaves some of out.
func decodeWholeRuns[T packable](out []T, src []byte, width int) (written, read int) {
	if bytes, are := any(out).([]uint8); are {
		return simd.DecodeByteRuns(bytes, src, width)
	}
	return simd.DecodeWordRuns(any(out).([]uint32), src, width)
}

func (d *hybridDecoder) skip(values int) error {
	for values > 0 {
		if d.left == 0 {
			if err := d.startRun(); err != nil {
				return err
			}
		}
		n := min(d.left, values)
		values, d.left, d.next = values-n, d.left-n, d.next+n
	}
	return nil
}
