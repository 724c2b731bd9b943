// Package keys numbers, sorts and sieves rows by the values of some columns, as SQL compares them.
package keys

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
)

// together is how many rows go through each step at once, so that their visits to memory overlap.
const together = 512

// The seed differs between processes, so no input can be made to collide.
var seed = rand.Uint64()

func mix(hash, word uint64) uint64 {
	high, low := bits.Mul64(hash^word, 0x9e3779b97f4a7c15)
	return (high ^ low) * 0xd6e8feb86659fd93
}

// slots is probed linearly, from the top bits of a hash. Each has the upper half of a hash, and a number plus one.
type slots struct {
	all   []uint64
	shift uint
}

// reserve makes room for so many entries.
func (s *slots) reserve(entries int) {
	if 2*entries <= len(s.all) && s.all != nil {
		return
	}
	order := uint(bits.Len(uint(2*entries + 15)))
	old := s.all
	s.all, s.shift = fresh[uint64](1<<order), 64-order
	for _, slot := range old {
		if slot != 0 {
			s.place(slot)
		}
	}
}

func (s *slots) place(slot uint64) {
	at := slot >> 32 << 32 >> s.shift
	for s.all[at] != 0 {
		at = (at + 1) & uint64(len(s.all)-1)
	}
	s.all[at] = slot
}

// Table gives each distinct key the next number from 0. Null is a value like any other, and
// integers of different widths are alike. Find is safe for concurrent use, once nothing is inserted.
type Table struct {
	types []schema.Type
	// A key is stride words: width for its values, and once a null has been seen, a bit for each column.
	words         []uint64
	width, stride int
	count         int
	slots         slots
	texts         texts
}

// NewTable takes the types of the key's columns, and a guess at how many keys there will be.
func NewTable(types []schema.Type, expected int) *Table {
	t := &Table{types: types}
	for _, column := range types {
		t.width += wordsOf(column)
	}
	t.stride, t.words = t.width, fresh[uint64](expected * t.width)[:0]
	t.slots.reserve(expected)
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.count }

// Bytes returns about the memory that the table takes.
func (t *Table) Bytes() int64 { return 8*int64(cap(t.words)+len(t.slots.all)) + t.texts.bytes() }

// Scratch is memory that one goroutine reuses between calls.
type Scratch struct {
	words         []uint64
	hashes, slots [together]uint64
	long          [together]int32
	// absent marks the rows that have a value which the table has never seen.
	absent [together]bool
}

// Insert sets the number of each row's key, and appends the rows that brought a new one.
func (t *Table) Insert(columns []arrow.Array, numbers, firsts []int32, s *Scratch) []int32 {
	if t.width == 0 {
		if clear(numbers); t.count == 0 && len(numbers) > 0 {
			t.count, firsts = 1, append(firsts, 0)
		}
		return firsts
	}
	columns = t.plain(columns)
	if t.stride == t.width && slices.ContainsFunc(columns, hasNulls) {
		t.makeRoomForNulls()
	}
	for from := 0; from < len(numbers); from += together {
		part := numbers[from:min(from+together, len(numbers))]
		t.slots.reserve(t.count + len(part))
		t.encode(columns, from, len(part), true, s)
		t.hash(len(part), s)
		firsts = t.insertPart(part, from, firsts, s)
	}
	return firsts
}

func (t *Table) insertPart(numbers []int32, from int, firsts []int32, s *Scratch) []int32 {
	all, shift, stride := t.slots.all, t.slots.shift&63, t.stride
	t.words = Doubled(t.words, len(numbers)*stride)
	for i, hash := range s.hashes[:len(numbers)] {
		key := s.words[i*stride:][:stride]
		for at := hash >> shift; ; at = (at + 1) & uint64(len(all)-1) {
			slot := all[at]
			if slot == 0 {
				numbers[i], firsts = int32(t.count), append(firsts, int32(from+i))
				t.count, t.words = t.count+1, append(t.words, key...)
				all[at] = hash>>32<<32 | uint64(t.count)
				break
			}
			if number := int32(slot) - 1; slot>>32 == hash>>32 && equal(t.words[int(number)*stride:], key) {
				numbers[i] = number
				break
			}
		}
	}
	return firsts
}

func equal(stored, key []uint64) bool {
	var difference uint64
	stored = stored[:len(key)]
	for i, word := range key {
		difference |= word ^ stored[i]
	}
	return difference == 0
}

// Find sets the number of each row's key, or -1.
func (t *Table) Find(columns []arrow.Array, numbers []int32, s *Scratch) {
	if t.width == 0 || t.count == 0 {
		for i := range numbers {
			numbers[i] = int32(t.count - 1)
		}
		return
	}
	columns = t.plain(columns)
	for from := 0; from < len(numbers); from += together {
		part := numbers[from:min(from+together, len(numbers))]
		t.encode(columns, from, len(part), false, s)
		t.hash(len(part), s)
		t.findPart(part, s)
	}
}

func (t *Table) findPart(numbers []int32, s *Scratch) {
	all, shift, stride := t.slots.all, t.slots.shift&63, t.stride
	mask := uint64(len(all) - 1)
	// Half of a hash nearly always settles it. Checking that apart lets the visits to the keys overlap too.
	for i, hash := range s.hashes[:len(numbers)] {
		slot := s.slots[i]
		for at := hash >> shift; slot != 0 && slot>>32 != hash>>32; slot = all[at] {
			at = (at + 1) & mask
		}
		numbers[i] = int32(slot) - 1
	}
	for i, number := range numbers {
		key := s.words[i*stride:][:stride]
		if number < 0 || !s.absent[i] && equal(t.words[int(number)*stride:], key) {
			continue
		}
		numbers[i] = -1
		for at := s.hashes[i] >> shift; all[at] != 0 && !s.absent[i]; at = (at + 1) & mask {
			if other := int32(all[at]) - 1; equal(t.words[int(other)*stride:], key) {
				numbers[i] = other
			}
		}
	}
}

// hash also reads each row's first slot, which brings that into the cache.
func (t *Table) hash(rows int, s *Scratch) {
	hashes := s.hashes[:rows]
	for i := range hashes {
		hashes[i] = mix(seed, s.words[i*t.stride])
	}
	for word := 1; word < t.stride; word++ {
		for i, hash := range hashes {
			hashes[i] = mix(hash, s.words[i*t.stride+word])
		}
	}
	all, shift := t.slots.all, t.slots.shift&63
	for i, hash := range hashes {
		s.slots[i] = all[hash>>shift]
	}
}

func (t *Table) makeRoomForNulls() {
	old := t.words
	t.stride = t.width + (len(t.types)+63)/64
	t.words = make([]uint64, t.count*t.stride, max(t.count, cap(old)/t.width)*t.stride)
	clear(t.slots.all)
	for number := range t.count {
		key, hash := t.words[number*t.stride:][:t.stride], seed
		copy(key, old[number*t.width:][:t.width])
		for _, word := range key {
			hash = mix(hash, word)
		}
		t.slots.place(hash>>32<<32 | uint64(number+1))
	}
}
