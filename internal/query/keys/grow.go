package keys

import (
	"unsafe"

	"github.com/delta/delta/internal/base/hugepage"
)

// fresh allocates memory that will be visited at random, which huge pages make much cheaper.
func fresh[T any](length int) []T {
	s := make([]T, length)
	var element T
	hugepage.Advise(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), length*int(unsafe.Sizeof(element))))
	return s
}

// Doubled makes room for more elements. Append would grow a long slice by a quarter, and so copy it five times as often.
func Doubled[T any](s []T, more int) []T {
	if len(s)+more <= cap(s) {
		return s
	}
	return append(fresh[T](max(2*cap(s), len(s)+more))[:0], s...)
}
