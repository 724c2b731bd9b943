// Package env is the one source of time, randomness and background work, so
// that a test can replay a failure from its seed.
package env

import (
	"context"
	cryptorand "crypto/rand"
	"encoding/binary"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/uuid"
)

// Env is what a table takes from its surroundings.
type Env struct {
	Now func() time.Time
	// Go starts work that outlives the call that asked for it.
	Go func(work func())

	mu     sync.Mutex
	source *rand.ChaCha8
}

// Real returns the surroundings of a running program.
func Real() *Env {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // documented never to fail
	return fromSeed(seed)
}

// Seeded is Real with randomness that repeats.
func Seeded(seed uint64) *Env {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], seed)
	return fromSeed(key)
}

func fromSeed(seed [32]byte) *Env {
	return &Env{Now: time.Now, Go: func(work func()) { go work() }, source: rand.NewChaCha8(seed)}
}

// UUID returns a random UUID.
func (e *Env) UUID() uuid.UUID {
	e.mu.Lock()
	defer e.mu.Unlock()
	return uuid.Must(uuid.NewRandomFromReader(e.source)) // ChaCha8 never fails
}

// Jitter returns a random duration from zero up to limit.
func (e *Env) Jitter(limit time.Duration) time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Duration(e.source.Uint64() % uint64(max(limit, 1)))
}

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err()
}
