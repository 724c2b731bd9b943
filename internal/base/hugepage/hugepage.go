// Package hugepage asks the system to back new buffers with huge pages. Touching memory
// for the first time is much of a short job's work, and costs several times less so.
//
// The advice outlasts the buffers and covers their neighbours, so it is for a process that
// is all ours. In a program that runs for long the buffers are reused, and it would gain little.
package hugepage

import "sync/atomic"

var enabled atomic.Bool

// Enable makes Advise take effect.
func Enable() { enabled.Store(true) }

// Advise takes memory that has just been allocated, and has not been written to.
func Advise(memory []byte) {
	if enabled.Load() && len(memory) >= smallestAdvised {
		advise(memory)
	}
}

const smallestAdvised = 8 << 10
