package parquetio

import "encoding/binary"

func appendHybrid[T packable](out []byte, values []T, width int) []byte {
	// A shorter run saves less than the headers that it costs.
	minRun := 8
	if width < 4 {
		minRun = 32
	}
	literal := 0
	for i := 0; i+8 <= len(values); {
		first := values[i]
		end := i
		for end+8 <= len(values) && allEqual((*[8]T)(values[end:]), first) {
			end += 8
		}
		if end == i {
			i += 8
			continue
		}
		run := end
		for run < len(values) && values[run] == first {
			run++
		}
		if run-i < minRun {
			i = end
			continue
		}
		out = appendPacked(out, values[literal:i], width)
		out = binary.AppendUvarint(out, uint64(run-i)<<1)
		out = le.AppendUint32(out, uint32(first))[:len(out)+(width+7)/8]
		i, literal = run, run
	}
	return appendPacked(out, values[literal:], width)
}

func allEqual[T packable](g *[8]T, v T) bool {
	return (g[0]^v)|(g[1]^v)|(g[2]^v)|(g[3]^v)|(g[4]^v)|(g[5]^v)|(g[6]^v)|(g[7]^v) == 0
}

func appendPacked[T packable](out []byte, values []T, width int) []byte {
	if len(values) == 0 {
		return out
	}
	return appendBits(binary.AppendUvarint(out, uint64(len(values)+7)/8<<1|1), values, width)
}

// appendBits packs values, padded with zeros to a multiple of eight.
func appendBits[T packable](out []byte, values []T, width int) []byte {
	const slack = 8
	out, dst := grow(out, (len(values)+7)/8*width+slack)
	if w := uint(width) & 15; width <= 8 {
		for ; len(values) >= 8; values, dst = values[8:], dst[width:] {
			low := uint64(values[0]) | uint64(values[1])<<w | (uint64(values[2])|uint64(values[3])<<w)<<(2*w)
			high := uint64(values[4]) | uint64(values[5])<<w | (uint64(values[6])|uint64(values[7])<<w)<<(2*w)
			le.PutUint64(dst, low|high<<(4*w))
		}
	}
	var pending uint64
	filled := 0
	for _, v := range values {
		pending |= uint64(v) << (filled & 63)
		if filled += width; filled >= 32 {
			le.PutUint32(dst, uint32(pending))
			dst, pending, filled = dst[4:], pending>>32, filled-32
		}
	}
	clear(dst)
	le.PutUint32(dst, uint32(pending))
	return out[:len(out)-slack]
}
