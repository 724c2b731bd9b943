package exec

import (
	"sync"

	"github.com/delta/delta/internal/base/budget"
)

// The percentages of the limit up to which a step may grow. One that holds its rows while later steps
// run stops sooner, to leave those room. The rest is for scans, and for garbage that is not yet collected.
const holdingPercent, workingPercent = 35, 50

// memory counts what the steps of a query hold, within the process's budget.
type memory struct {
	limit int64
	share *budget.Share

	mu   sync.Mutex
	used int64
}

func newMemory(limit int64) *memory { return &memory{limit: limit, share: budget.Memory.NewShare()} }

func (m *memory) close() { m.share.Release() }

// reservation is what one holder has. It is for one goroutine at a time.
type reservation struct {
	memory         *memory
	percent, bytes int64
}

func (m *memory) reserve(percent int64) *reservation {
	return &reservation{memory: m, percent: percent}
}

// resize records a new size, and reports whether that fits. A little always does, so that each step gets on.
func (r *reservation) resize(bytes int64) (fits bool) {
	m := r.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used, r.bytes = m.used+bytes-r.bytes, bytes
	granted := m.share.Resize(0, m.used)
	return bytes <= m.limit/64 || m.used <= m.limit/100*r.percent && granted == m.used
}

// try grows only if that fits.
func (r *reservation) try(more int64) bool {
	fits := r.resize(r.bytes + more)
	if !fits {
		r.resize(r.bytes - more)
	}
	return fits
}

func (r *reservation) release() { r.resize(0) }
