package values

import (
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
)

// hashedRows are worked on together, so that their visits to memory overlap.
const hashedRows = 512

// cachedSlots fit the processor's cache.
const cachedSlots = 1 << 16

// RowIndex finds rows by their values in some primitive columns, which must be
// Identical to match. It is safe for concurrent use.
type RowIndex struct {
	columns []arrow.Array
	// slots are probed linearly, from the top bits of a hash. Each has the upper half of a hash, and a row plus one.
	slots []uint64
	shift int
	// sieve rules out most other rows without a visit to slots, which is far larger.
	sieve []uint64
}

func comparerOf(a, b []arrow.Array) func(i, j int32) bool {
	tests := make([]func(i, j int32) bool, len(a))
	for i := range tests {
		tests[i] = RowComparer(a[i], b[i])
	}
	return allOf(tests)
}

// mesh gives each hash three bits of one word, so that a test touches memory once.
func (x *RowIndex) mesh(hash uint64) (word int, mask uint64) {
	return int(hash >> 32 * uint64(len(x.sieve)) >> 32), 1<<(hash>>26&63) | 1<<(hash>>20&63) | 1<<(hash>>14&63)
}

// NewRowIndex also returns, for each row, the first that is identical to it.
func NewRowIndex(columns []arrow.Array, rows int) (_ *RowIndex, firsts []int32) {
	order := bits.Len(uint(rows + rows/2))
	x := &RowIndex{columns: columns, slots: make([]uint64, 1<<order), shift: 64 - order, sieve: make([]uint64, rows/4+1)}
	firsts, same := make([]int32, rows), comparerOf(columns, columns)
	var hashes [hashedRows]uint64
	for from := 0; from < rows; from += hashedRows {
		part := hashes[:min(hashedRows, rows-from)]
		HashRows(part, columns, from)
		if len(x.slots) > cachedSlots {
			x.guess(firsts[from:], part) // only to have the slots in the cache
		}
		for i, hash := range part {
			row := int32(from + i)
			at, first := x.lookUp(hash, x.slots[hash>>x.shift], row, same)
			if firsts[row] = first; first < 0 {
				word, mask := x.mesh(hash)
				x.sieve[word] |= mask
				x.slots[at], firsts[row] = hash>>32<<32|uint64(row+1), row
			}
		}
	}
	return x, firsts
}

// lookUp takes the content of the hash's first slot. It returns the row that matches, or else -1 and a free slot.
// Without same, half of the hash settles that.
func (x *RowIndex) lookUp(hash, slot uint64, row int32, same func(i, j int32) bool) (at int, found int32) {
	for at = int(hash >> x.shift); slot != 0; slot = x.slots[at] {
		if slot>>32 == hash>>32 && (same == nil || same(int32(slot)-1, row)) {
			break
		}
		at = (at + 1) & (len(x.slots) - 1)
	}
	return at, int32(slot) - 1
}

// sift visits, a part at a time, the rows of some other columns that pass the sieve.
func (x *RowIndex) sift(columns []arrow.Array, rows int, visit func(passed []int32, hashes []uint64)) {
	var hashes [hashedRows]uint64
	var passed [hashedRows]int32
	for from := 0; from < rows; from += hashedRows {
		part, count := hashes[:min(hashedRows, rows-from)], 0
		HashRows(part, columns, from)
		var misses [hashedRows]uint64
		for i, hash := range part {
			word, mask := x.mesh(hash)
			misses[i] = mask &^ x.sieve[word]
		}
		for i, hash := range part {
			hashes[count], passed[count] = hash, int32(from+i)
			count += int((misses[i] - 1) &^ misses[i] >> 63)
		}
		visit(passed[:count], hashes[:count])
	}
}

// guess gives each hash the first row that has its upper half, or -1.
func (x *RowIndex) guess(firsts []int32, hashes []uint64) {
	var slots [hashedRows]uint64
	for i, hash := range hashes {
		slots[i] = x.slots[hash>>x.shift]
	}
	for i, hash := range hashes {
		_, firsts[i] = x.lookUp(hash, slots[i], 0, nil)
	}
}

// Candidates returns the rows of some other columns that are in the index, and a few more.
func (x *RowIndex) Candidates(columns []arrow.Array, rows int) (found []int32) {
	x.sift(columns, rows, func(passed []int32, hashes []uint64) {
		// The sieve errs for about one row in a hundred, which matters only where few match.
		if len(passed) > hashedRows/24 {
			found = append(found, passed...)
			return
		}
		var firsts [hashedRows]int32
		x.guess(firsts[:], hashes)
		for i, row := range passed {
			if firsts[i] >= 0 {
				found = append(found, row)
			}
		}
	})
	return found
}

// Find returns the rows of some other columns that are in the index, and the first row that each is identical to there.
func (x *RowIndex) Find(columns []arrow.Array, rows int) (found, firsts []int32) {
	same := comparerOf(x.columns, columns)
	x.sift(columns, rows, func(passed []int32, hashes []uint64) {
		var guessed [hashedRows]int32
		x.guess(guessed[:], hashes)
		for i, row := range passed {
			first := guessed[i]
			if first >= 0 && !same(first, row) {
				_, first = x.lookUp(hashes[i], x.slots[hashes[i]>>x.shift], row, same)
			}
			if first >= 0 {
				found, firsts = append(found, row), append(firsts, first)
			}
		}
	})
	return found, firsts
}
