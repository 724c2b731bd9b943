package hugepage

import (
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Go maps its heap in aligned chunks of this size, and fills them from below.
const heapChunk = 4 << 20

var advisedUpTo atomic.Uintptr

func advise(memory []byte) {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(memory)))
	end := (start + uintptr(len(memory)) + heapChunk - 1) &^ (heapChunk - 1)
	if start &^= heapChunk - 1; end > advisedUpTo.Load() {
		advisedUpTo.Store(end)
		// Without huge pages the call fails, and nothing is lost.
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, end-start, unix.MADV_HUGEPAGE)
	}
}
