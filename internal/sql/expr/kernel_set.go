package expr

import (
	"hash/maphash"
	"math"
	"math/bits"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/decimal"
	"github.com/delta/delta/internal/values"
)

func (c compiler) membership(n *node) kernel {
	run := c.tested(n.args[0], memberTest(n.args[0].typ, n.set.members))
	if !n.set.hasNull {
		return run
	}
	return func(b batch) vector {
		v := run(b)
		return b.booleans(v.bits, b.whereTrue(v))
	}
}

// memberTest takes members that are sorted, distinct and not null.
func memberTest(t schema.Type, members []any) test {
	// Up to this many, comparing with each member is quicker than looking a row up.
	few := 4
	if isText(t) {
		few = 2
	}
	switch {
	case !isScalar(t):
		return func(b batch, v vector) bitmap {
			return b.where(b.live(v), func(i int) bool {
				_, found := slices.BinarySearchFunc(members, v.at(t, i), values.Compare)
				return found
			})
		}
	case len(members) <= few:
		return anyEqualTest(t, members)
	case isText(t):
		return newTextSet(unboxAll[string](members)).mark
	case isFloat(t):
		return floatSetTest(unboxAll[float64](members))
	case t.Kind == schema.Decimal:
		return decimalSetTest(unboxAll[decimal.Num](members))
	}
	set := newIntegerSet(unboxAll[int64](members))
	return func(b batch, v vector) bitmap {
		if v.width == 4 {
			return markMembers(b, set, view[int32](v.data))
		}
		return markMembers(b, set, b.integers(v))
	}
}

func unboxAll[T any](boxes []any) []T {
	all := make([]T, len(boxes))
	for i, box := range boxes {
		all[i] = box.(T)
	}
	return all
}

func anyEqualTest(t schema.Type, members []any) test {
	tests := make([]test, len(members))
	for i, member := range members {
		tests[i] = constantTest(equal, constant(t, member))
	}
	return func(b batch, v vector) bitmap {
		found := b.none()
		for _, equals := range tests {
			found = b.or(found, equals(b, v))
		}
		return found
	}
}

// floatKeys gives equal numbers equal keys: there are many NaNs, and two zeros.
func floatKeys(keys []int64, numbers []float64) []int64 {
	for i, x := range numbers {
		if keys[i] = int64(math.Float64bits(x + 0)); isNaN(x) {
			keys[i] = -1
		}
	}
	return keys
}

func floatSetTest(members []float64) test {
	set := newIntegerSet(floatKeys(make([]int64, len(members)), members))
	return func(b batch, v vector) bitmap {
		return markMembers(b, set, floatKeys(borrow[int64](b, b.rows), b.doubles(v)))
	}
}

func lowHalves(keys []int64, digits []decimal.Num) []int64 {
	for i, x := range digits {
		keys[i] = int64(x.LowBits())
	}
	return keys
}

// decimalSetTest looks up the low halves, which settles it where 64 bits hold everything.
func decimalSetTest(members []decimal.Num) test {
	set := newIntegerSet(lowHalves(make([]int64, len(members)), members))
	_, leastIsSmall := values.Int64(members[0])
	_, greatestIsSmall := values.Int64(members[len(members)-1])
	return func(b batch, v vector) bitmap {
		x := view[decimal.Num](v.data)
		found := markMembers(b, set, lowHalves(borrow[int64](b, b.rows), x))
		if leastIsSmall && greatestIsSmall {
			return b.and(found, b.smallDecimals(x))
		}
		return b.where(found, func(i int) bool {
			_, isMember := slices.BinarySearchFunc(members, x[i], decimal.Num.Cmp)
			return isMember
		})
	}
}

// scramble mixes two words into a hash.
func scramble(x, y uint64) uint64 {
	high, low := bits.Mul64(x^0x2d358dccaa6c78a5, y^0x9e3779b97f4a7c15)
	return high ^ low
}

// hashIndex finds members by their hashes. A small filter turns most strangers
// away without a branch, and an open-addressing table settles the rest.
type hashIndex struct {
	filter bitmap
	shift  uint
	// slots has one more than a member's position, or 0.
	slots []int32
}

func newHashIndex(members int) hashIndex {
	size := bits.Len(uint(members))
	return hashIndex{make(bitmap, 1<<size), uint(64 - 6 - size), make([]int32, 2<<size)}
}

// add takes one hash for the filter and one for the table, which may be the same.
func (h *hashIndex) add(position int, rough, exact uint64) {
	h.filter.put(int(rough>>h.shift), true)
	slot := h.slot(exact)
	for h.slots[slot] != 0 {
		slot = h.slot(slot + 1)
	}
	h.slots[slot] = int32(position + 1)
}

func (h *hashIndex) slot(hash uint64) uint64 { return hash & uint64(len(h.slots)-1) }

func lookUp[T comparable](h *hashIndex, members []T, key T, exact uint64) bool {
	for slot := h.slot(exact); h.slots[slot] != 0; slot = h.slot(slot + 1) {
		if members[h.slots[slot]-1] == key {
			return true
		}
	}
	return false
}

// integerSet is a bitmap if its members lie close together, and else hashed.
type integerSet struct {
	members []int64
	least   int64
	// present has a bit for each value from least on, and ends in a clear one.
	present bitmap
	index   hashIndex
}

func newIntegerSet(members []int64) *integerSet {
	const bitsForAny, bitsForEach, mostBits = 1 << 16, 1 << 10, 1 << 24
	s := &integerSet{members: members, least: slices.Min(members)}
	if span := uint64(slices.Max(members) - s.least); span < min(bitsForAny+bitsForEach*uint64(len(members)), mostBits) {
		s.present = make(bitmap, wordsFor(int(span)+2))
		for _, member := range members {
			s.present.put(int(member-s.least), true)
		}
		return s
	}
	s.index = newHashIndex(len(members))
	for i, member := range members {
		hash := scramble(uint64(member), 0)
		s.index.add(i, hash, hash)
	}
	return s
}

func markMembers[T int32 | int64](b batch, s *integerSet, keys []T) bitmap {
	flags := borrow[bool](b, len(keys))
	if present, least := s.present, s.least; present != nil {
		last := uint64(64*len(present) - 1)
		for i, key := range keys {
			flags[i] = present.has(clamp(uint64(int64(key)-least), last))
		}
		return b.pack(flags)
	}
	filter, shift := s.index.filter, s.index.shift&63
	for i, key := range keys {
		flags[i] = filter.has(int(scramble(uint64(key), 0) >> shift))
	}
	for _, row := range b.rowsOf(b.and(b.pack(flags), b.active)) {
		flags[row] = lookUp(&s.index, s.members, int64(keys[row]), scramble(uint64(keys[row]), 0))
	}
	return b.pack(flags)
}

// clamp is min without a branch, which the compiler would use for an index.
func clamp(x, most uint64) int {
	excess, below := bits.Sub64(x, most, 0)
	return int(most + excess&-below)
}

type textSet struct {
	members []string
	index   hashIndex
	seed    maphash.Seed
}

func newTextSet(members []string) *textSet {
	s := &textSet{members, newHashIndex(len(members)), maphash.MakeSeed()}
	var data []byte
	var sketch [1]uint64
	for i, member := range members {
		data = append(append(data[:0], member...), make([]byte, wordBytes)...)
		sketchTexts(sketch[:], []int32{0, int32(len(member))}, data)
		s.index.add(i, sketch[0], s.hash(member, sketch[0]))
	}
	return s
}

// sketchTexts hashes the length, the first word and the last word of each text.
func sketchTexts(sketches []uint64, offsets []int32, data []byte) {
	for i := range sketches {
		from, size := int(offsets[i]), int(offsets[i+1]-offsets[i])
		beyond, mask := size-wordBytes, firstBytes(size)
		last := from + beyond&^(beyond>>63)
		sketches[i] = scramble(wordAt(data, from)&mask, wordAt(data, last)&mask+uint64(size))
	}
}

// hash reads the whole text, unless the sketch already has.
func (s *textSet) hash(text string, sketch uint64) uint64 {
	if len(text) <= 2*wordBytes {
		return sketch
	}
	return maphash.String(s.seed, text)
}

func (s *textSet) mark(b batch, v vector) bitmap {
	sketches, flags := borrow[uint64](b, b.rows), borrow[bool](b, b.rows)
	sketchTexts(sketches, v.offsets, v.data)
	filter, shift := s.index.filter, s.index.shift&63
	for i, sketch := range sketches {
		flags[i] = filter.has(int(sketch >> shift))
	}
	for _, row := range b.rowsOf(b.and(b.pack(flags), b.live(v))) {
		text := v.text(int(row))
		flags[row] = lookUp(&s.index, s.members, text, s.hash(text, sketches[row]))
	}
	return b.pack(flags)
}
