//go:build poison

package poison

import (
	"runtime/debug"
	"sync/atomic"
)

// Enabled says that the build has the tag poison.
const Enabled = true

// Guard is part of a pooled value, and notices when that is released twice. A
// list under one lock would order goroutines, and so hide races from the detector.
type Guard struct{ released atomic.Bool }

// Acquire records that the value has left its pool.
func (g *Guard) Acquire() { g.released.Store(false) }

// Release records that the value is given up, and ends the process if it already was.
func (g *Guard) Release() {
	if !g.released.Swap(true) {
		return
	}
	// On this goroutine a panic would be turned into an error, which a test of bad input expects.
	stack := debug.Stack()
	go func() { panic("pooled memory was released twice, the second time by " + string(stack)) }()
	select {}
}
