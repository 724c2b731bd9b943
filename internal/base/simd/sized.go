package simd

import "encoding/binary"

// A sized value is some bytes after their number, which takes four.

// SizedSlack is how much room after its buffers lets a copy of sized values run at full speed.
const SizedSlack = 64

// CopySized copies successive values of src to data from end on, and sets where each
// ends there. It stops at one that overruns src or data, which must be under 2 GiB.
// The bytes of data after the last value may change.
func CopySized(ends []int32, data []byte, end int, src []byte) (copied, read int) {
	copied, read = copySizedQuickly(ends, data, end, src)
	if copied > 0 {
		end = int(ends[copied-1])
	}
	for ; copied < len(ends); copied++ {
		size, fits := copyOneSized(data[end:], src[read:])
		if !fits {
			break
		}
		read, end = read+4+size, end+size
		ends[copied] = int32(end)
	}
	return copied, read
}

// GatherSized is CopySized for the values that start at some positions of src.
func GatherSized(ends []int32, data []byte, end int, src []byte, starts []uint32) (copied int) {
	for ends = ends[:len(starts)]; copied < len(ends); copied++ {
		if copied += gatherSizedQuickly(ends[copied:], data, end, src, starts[copied:]); copied > 0 {
			end = int(ends[copied-1])
		}
		if copied == len(ends) {
			break
		}
		size, fits := copyOneSized(data[end:], src[starts[copied]:])
		if !fits {
			break
		}
		end += size
		ends[copied] = int32(end)
	}
	return copied
}

func copyOneSized(to, from []byte) (size int, fits bool) {
	const short = 16
	if len(from) < 4 {
		return 0, false
	}
	stated := uint64(binary.LittleEndian.Uint32(from))
	switch from = from[4:]; {
	case stated > uint64(min(len(to), len(from))):
		return 0, false
	case stated <= short && min(len(to), len(from)) >= short:
		*(*[short]byte)(to) = [short]byte(from) // quicker than a call
	default:
		copy(to, from[:stated])
	}
	return int(stated), true
}
