package expr

import (
	"math/bits"
	"unsafe"

	"github.com/delta/delta/internal/base/poison"
)

// scratch lends the buffers of an evaluation, and keeps them for the next.
// It is a stack: a mark is its height, and release goes back to one.
type scratch struct {
	lent [][]byte
	// spare holds buffers by the logarithm of their size.
	spare [bits.UintSize][][]byte
}

const smallestBuffer = 64

// borrow returns n elements that hold anything. T must be free of pointers.
func borrow[T any](b batch, n int) []T {
	var element T
	buffer := b.lend(n * int(unsafe.Sizeof(element)))
	return unsafe.Slice((*T)(unsafe.Pointer(&buffer[0])), n)
}

func (s *scratch) lend(size int) (buffer []byte) {
	class := bits.Len(uint(max(size, smallestBuffer) - 1))
	if last := len(s.spare[class]) - 1; last >= 0 {
		buffer, s.spare[class] = s.spare[class][last], s.spare[class][:last]
	} else {
		buffer = make([]byte, 1<<class)
		poison.Fill(buffer)
	}
	s.lent = append(s.lent, buffer)
	return buffer
}

func (s *scratch) mark() int { return len(s.lent) }

func (s *scratch) release(mark int) { s.keepOnly(mark, &vector{}) }

// keepOnly takes back what was lent since a mark, except for the buffers of v.
func (s *scratch) keepOnly(mark int, v *vector) {
	kept := s.lent[:mark]
	for _, buffer := range s.lent[mark:] {
		if liesIn(buffer, v.data) || liesIn(buffer, v.offsets) || liesIn(buffer, v.bits) || liesIn(buffer, v.valid) {
			kept = append(kept, buffer)
			continue
		}
		poison.Fill(buffer)
		class := bits.Len(uint(len(buffer) - 1))
		s.spare[class] = append(s.spare[class], buffer)
	}
	s.lent = kept
}

func liesIn[T any](buffer []byte, part []T) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(part)))-uintptr(unsafe.Pointer(&buffer[0])) < uintptr(len(buffer))
}

// view reads the memory of a slice as another type.
func view[To, From any](s []From) []To {
	var from From
	var to To
	if len(s) == 0 {
		return nil
	}
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), len(s)*int(unsafe.Sizeof(from))/int(unsafe.Sizeof(to)))
}
