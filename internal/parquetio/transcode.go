package parquetio

import (
	"fmt"
	"math"

	"github.com/delta/delta/internal/base/simd"
)

// transcode turns a page's values, of which there are at most limit, into what
// appendPlain reads. That leaves two decoders to be fast: this one's
// result and the dictionary.
func transcode(e encoding, data []byte, leaf *node, limit int) (*buffer, error) {
	switch {
	case e == encodingPlain && leaf.physical == typeBoolean:
		out := newBuffer(min(limit, 8*len(data)))
		unpackBits(out.bytes, data, 0, 1)
		return out, nil
	case e == encodingRLE && leaf.physical == typeBoolean:
		return decodeBooleanRuns(data, limit)
	case e == encodingStreamSplit && leaf.width() > 0:
		return joinStreams(data, leaf.width())
	case e == encodingDelta && leaf.isInteger():
		numbers, _, err := decodeDeltas(data, limit)
		if err == nil && leaf.physical == typeInt32 {
			narrow := view[int32](numbers.bytes)
			for i, v := range view[int64](numbers.bytes) {
				narrow[i] = int32(v)
			}
			numbers.bytes = numbers.bytes[:len(numbers.bytes)/2]
		}
		return numbers, err
	case (e == encodingDeltaLength || e == encodingDeltaBytes) && leaf.isBytes():
		return decodeDeltaStrings(data, e == encodingDeltaBytes, leaf.width(), limit)
	}
	return nil, fmt.Errorf("encoding number %d is not supported for its type", e)
}

// cutSized splits off a section that starts with its length.
func cutSized(data []byte) (section, rest []byte, err error) {
	size, err := plainSize(data, 1, 0)
	if err != nil {
		return nil, nil, err
	}
	return data[4:size], data[size:], nil
}

func decodeBooleanRuns(data []byte, limit int) (*buffer, error) {
	runs, _, err := cutSized(data)
	if err != nil {
		return nil, err
	}
	d, out := hybridDecoder{rest: runs, width: 1}, newBuffer(min(limit, 8*len(runs)))
	out.bytes = out.bytes[:0]
	for len(out.bytes) < limit && len(d.rest) > 0 {
		if err := d.startRun(); err != nil {
			return nil, err
		}
		var added []byte
		out.bytes, added = grow(out.bytes, min(d.left, limit-len(out.bytes)))
		if err := decodeHybrid(&d, added); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func joinStreams(data []byte, width int) (*buffer, error) {
	if len(data)%width != 0 {
		return nil, corrupt("split byte streams differ in length")
	}
	out, n := newBuffer(len(data)), len(data)/width
	for stream := range width {
		for i, b := range data[stream*n:][:n] {
			out.bytes[i*width+stream] = b
		}
	}
	return out, nil
}

var errBadDeltas = corrupt("a delta-encoded page is malformed")

// decodeDeltas reads DELTA_BINARY_PACKED into int64s, whose low halves are
// right for narrower values.
func decodeDeltas(data []byte, limit int) (_ *buffer, rest []byte, _ error) {
	r := thriftReader{rest: data}
	blockSize, miniblocks, count, last := r.uvarint(), r.uvarint(), r.uvarint(), r.varint()
	if r.err != nil || miniblocks == 0 || blockSize == 0 || blockSize > math.MaxInt32 || blockSize%miniblocks != 0 ||
		blockSize/miniblocks%8 != 0 || count > uint64(limit) || count/blockSize > uint64(len(data)) {
		return nil, nil, errBadDeltas
	}
	out := newBuffer(8 * int(count))
	numbers := view[int64](out.bytes)
	if count > 0 {
		numbers[0], numbers = last, numbers[1:]
	}
	for perMiniblock := int(blockSize / miniblocks); len(numbers) > 0 && r.err == nil; {
		least := r.varint()
		for _, width := range r.take(miniblocks) {
			n := min(perMiniblock, len(numbers))
			if n == 0 {
				break
			}
			if width > 64 || n*int(width) > 8*len(r.rest) {
				return nil, nil, errBadDeltas
			}
			last = addDeltas(numbers[:n], r.rest, int(width), least, last)
			numbers, r.rest = numbers[n:], r.rest[min(perMiniblock/8*int(width), len(r.rest)):]
		}
	}
	if r.err != nil {
		return nil, nil, errBadDeltas
	}
	return out, r.rest, nil
}

func addDeltas(out []int64, packed []byte, width int, least, last int64) int64 {
	mask := uint64(1)<<width - 1
	for i := range out {
		delta := simd.BitsAt(packed, i*width)
		if width > 56 {
			delta |= simd.BitsAt(packed, i*width+32) << 32
		}
		last += least + int64(delta&mask)
		out[i] = last
	}
	return last
}

// decodeDeltaStrings reads the lengths of shared prefixes if there are any,
// then the lengths of the suffixes, then those.
func decodeDeltaStrings(data []byte, sharesPrefixes bool, width, limit int) (_ *buffer, err error) {
	prefixes := &buffer{}
	if sharesPrefixes {
		if prefixes, data, err = decodeDeltas(data, limit); err != nil {
			return nil, err
		}
		defer prefixes.release()
	}
	suffixes, data, err := decodeDeltas(data, limit)
	if err != nil {
		return nil, err
	}
	defer suffixes.release()
	shared, lengths := view[int64](prefixes.bytes), view[int64](suffixes.bytes)
	if sharesPrefixes && len(shared) != len(lengths) {
		return nil, errBadDeltas
	}
	out := newBuffer(len(data) + 4*len(lengths))
	plain, previous := out.bytes[:0], []byte(nil)
	for i := range lengths {
		prefix, suffix := 0, int(uint32(lengths[i]))
		if sharesPrefixes {
			prefix = int(uint32(shared[i]))
		}
		if prefix > len(previous) || suffix > len(data) || width > 0 && prefix+suffix != width || len(plain) > math.MaxInt32 {
			return nil, errBadDeltas
		}
		if width == 0 {
			plain = le.AppendUint32(plain, uint32(prefix+suffix))
		}
		plain = append(append(plain, previous[:prefix]...), data[:suffix]...)
		previous, data = plain[len(plain)-prefix-suffix:], data[suffix:]
	}
	out.bytes = plain
	return out, nil
}
