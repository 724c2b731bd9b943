// Package collector paces the garbage collector of deltactl. It imports little, so
// that it starts before the libraries whose tables would set off a collection.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	ballastBytes                  = 16 << 20
	leastGarbageBytes             = 24 << 20
	streamingBytes                = 420 << 20
	leastGCPercent, mostGCPercent = 20, 100
	// startGCPercent puts the first collection off to 64 MB, which a short command never reaches.
	startGCPercent = 1600

	// leastMemoryLimit keeps the collector from running all the time.
	leastMemoryLimit = 64 << 20
)

// ballast spares a small heap a collection after every few batches. It counts
// as held, yet memory that is never touched costs nothing.
var ballast []byte //nolint:unused // being held is its use

// init keeps a long job's peak near that of a short one. By default the
// heap grows to twice what is held. That pays for marking pointers, but a
// streaming job holds buffers, which cost nothing to mark. A user's GOGC rules.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(startGCPercent)
		afterEachCollection(func() {
			heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
			metrics.Read(heap)
			debug.SetGCPercent(gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()))
		})
	}
	ballast = make([]byte, ballastBytes)
}

// gcPercent allows garbage in proportion to the bytes that a collection must look through.
func gcPercent(liveBytes, scannedBytes uint64) int {
	const garbagePerScannedByte = 8
	garbageBytes := max(leastGarbageBytes, garbagePerScannedByte*scannedBytes)
	// Garbage alone should not take a streaming job over its bound.
	if liveBytes < streamingBytes && 2*liveBytes > streamingBytes && liveBytes+max(garbageBytes, liveBytes*leastGCPercent/100) > streamingBytes {
		return int(100 * max(streamingBytes-liveBytes, leastGarbageBytes) / liveBytes)
	}
	return int(min(max(100*garbageBytes/max(liveBytes, 1), leastGCPercent), mostGCPercent))
}

func afterEachCollection(do func()) {
	// Unlike a small number, a pointer never shares its allocation, so it goes in the next collection.
	runtime.AddCleanup(new(*byte), func(do func()) {
		do()
		afterEachCollection(do)
	}, do)
}

// LimitMemory keeps garbage from adding to a budget, unless the user's GOMEMLIMIT is lower still.
func LimitMemory(bytes int64) (restore func()) {
	before := debug.SetMemoryLimit(-1)
	debug.SetMemoryLimit(min(before, max(bytes, leastMemoryLimit)))
	return func() { debug.SetMemoryLimit(before) }
}
