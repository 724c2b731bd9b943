// Package budget shares a process's memory and workers among its pipelines: scans,
// writes and sorts.
//
// Nothing here ever waits, so no order of use can deadlock. A pipeline is granted
// what is free, and always the least that it needs to go on. It asks again as it
// works, and so takes up what others have given back.
//
// The largest share is not counted. So a pipeline that runs alone gets all that it
// asks for, and a large sort does not starve the scan that feeds it. All shares
// together stay within the pool's size, plus the largest, plus the minimums.
package budget

import (
	"math"
	"runtime"
	"runtime/debug"
	"sync"
)

// The pools of the process.
var (
	// Memory counts bytes: half of GOMEMLIMIT, or 1 GiB without one.
	Memory = &Pool{size: memoryBytes}
	// Workers counts goroutines at work.
	Workers = &Pool{size: workerCount}
)

func memoryBytes() int64 {
	if limit := debug.SetMemoryLimit(-1); limit < math.MaxInt64 {
		return limit / 2 // the rest is for garbage, and for the program's own data
	}
	return 1 << 30
}

// workerCount exceeds the cores, as a worker may be waiting for a store.
func workerCount() int64 { return 4 * int64(max(runtime.GOMAXPROCS(0)+1, 8)) }

// Pool is an amount of something to share. It is safe for concurrent use.
type Pool struct {
	// size is asked each time, as a program may change its limits while it runs.
	size func() int64

	mu sync.Mutex
	// held has the shares that hold anything, and total is their sum.
	held  map[*Share]int64
	total int64
}

// Share is what one pipeline holds of a pool. It is safe for concurrent use.
type Share struct{ pool *Pool }

// NewShare returns a share that holds nothing. Release must follow.
func (p *Pool) NewShare() *Share { return &Share{p} }

// Size returns how much there is to share.
func (p *Pool) Size() int64 { return p.size() }

// InUse returns what all shares hold.
func (p *Pool) InUse() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.total
}

// room returns how much a share may hold in all.
func (p *Pool) room(s *Share) int64 {
	size, others := p.size(), p.total-p.held[s]
	if others <= size {
		return math.MaxInt64 // whichever share is then the largest, the rest fit
	}
	var largest int64
	for other, amount := range p.held {
		if other != s {
			largest = max(largest, amount)
		}
	}
	return size - (others - largest)
}

func (p *Pool) set(s *Share, amount int64) {
	p.total += amount - p.held[s]
	if amount == 0 {
		delete(p.held, s)
		return
	}
	if p.held == nil {
		p.held = map[*Share]int64{}
	}
	p.held[s] = amount
}

// Take adds up to want to the share, and returns how much. It adds least even if
// that is not free.
func (s *Share) Take(least, want int64) int64 {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	granted := min(want, max(least, p.room(s)-p.held[s]))
	p.set(s, p.held[s]+granted)
	return granted
}

// TryTake adds an amount to the share only if all of it is free.
func (s *Share) TryTake(amount int64) bool {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if amount > 0 && amount > p.room(s)-p.held[s] {
		return false
	}
	p.set(s, p.held[s]+amount)
	return true
}

// Resize is Take for a new total, which may be less than the share holds.
func (s *Share) Resize(least, want int64) int64 {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	granted := min(want, max(least, p.room(s)))
	p.set(s, granted)
	return granted
}

// Held returns what the share holds.
func (s *Share) Held() int64 {
	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	return s.pool.held[s]
}

// Return gives back some of what was taken.
func (s *Share) Return(amount int64) {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(s, p.held[s]-amount)
}

// Release gives back all that the share holds.
func (s *Share) Release() {
	p := s.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.set(s, 0)
}
