package parquetio

import (
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/simd"
)

const (
	maxDictionaryBytes = 1 << 20
	firstTableSize     = 128
	// goldenMultiplier spreads a range of integers over a table without collisions.
	goldenMultiplier = 0x9e3779b97f4a7c15
	// lookedUp values are first sought in their home slots alone, which takes no branch.
	lookedUp = 256
	keyWords = len(simd.Key{})
)

// dictionary numbers the distinct values of a column chunk.
type dictionary struct {
	// width is that of the leaf, and slotsPerEntry how sparse the table is kept.
	width, slotsPerEntry int
	count                int
	// plain is the body of the dictionary page.
	plain pile[byte]
	// Unless the values are words, each has a simd.Key, after an unused one, and its end in plain.
	keys pile[uint64]
	ends pile[uint32]
	// table is probed linearly. A slot holds an index plus one, or zero. Beside keys it has a tag too.
	table      pile[uint32]
	multiplier uint64
	shift      int
	// displaced adds up how far new entries lie from their homes.
	displaced int
}

func (d *dictionary) hasWords() bool { return d.width == 4 || d.width == 8 }

func (d *dictionary) memory() int {
	return d.plain.memory() + d.keys.memory() + d.ends.memory() + d.table.memory()
}

func (d *dictionary) release() {
	d.plain.release()
	d.keys.release()
	d.ends.release()
	d.table.release()
	d.count = 0
}

func (d *dictionary) keyList() []simd.Key {
	return unsafe.Slice((*simd.Key)(unsafe.Pointer(unsafe.SliceData(d.keys.items))), len(d.keys.items)/keyWords)
}

// isCrowded says that the table must be rebuilt before it takes another entry.
func (d *dictionary) isCrowded() bool {
	return d.count*d.slotsPerEntry >= len(d.table.items) || d.displaced > 2*d.count+64
}

// rebuild makes the table larger, or else hashes differently, as the values are in step with the multiplier.
func (d *dictionary) rebuild() {
	size := len(d.table.items)
	switch {
	case size == 0:
		size, d.multiplier = firstTableSize, goldenMultiplier
		if !d.hasWords() {
			clear(d.keys.extend(keyWords))
		}
	case d.count*d.slotsPerEntry >= size:
		size *= 2
	default:
		d.multiplier = (d.multiplier^d.multiplier>>29)*goldenMultiplier | 1
	}
	d.table.release()
	table := d.table.extend(size)
	clear(table)
	d.shift, d.displaced = bits.LeadingZeros64(uint64(size-1)), 0
	for i := range d.count {
		hash := d.hashOf(i)
		at := simd.HomeSlot(hash, d.multiplier, d.shift)
		for table[at] != 0 {
			at = (at + 1) & (size - 1)
		}
		if table[at] = uint32(i + 1); !d.hasWords() {
			table[at] |= simd.SlotTag(hash, d.multiplier)
		}
	}
}

func (d *dictionary) hashOf(index int) uint64 {
	switch d.width {
	case 4:
		return uint64(le.Uint32(d.plain.items[4*index:]))
	case 8:
		return le.Uint64(d.plain.items[8*index:])
	}
	return d.keyList()[index+1].Hash()
}

// encode gives the index of each of the values.
func (d *dictionary) encode(indexes []uint32, v leafValues) {
	var missed [lookedUp]uint8
	for from := 0; from < v.count; from += lookedUp {
		to := min(from+lookedUp, v.count)
		part := indexes[from:to]
		switch {
		case d.count == 0 || d.width == 0 && v.plainSize > 2*simd.LongestKeyed*v.count:
			fill(part, simd.NotFound)
		case d.width == 4:
			lookUpWords(d, part, view[uint32](v.data)[from:to])
		case d.width == 8:
			lookUpWords(d, part, view[uint64](v.data)[from:to])
		default:
			simd.KeyTable{Slots: d.table.items, Keys: d.keyList(), Multiplier: d.multiplier}.LookUp(part, v.data, v.starts[from:to], v.ends[from:to])
		}
		switch rest := listMissed(&missed, part); d.width {
		case 4:
			addWords(d, part, view[uint32](v.data)[from:to], rest)
		case 8:
			addWords(d, part, view[uint64](v.data)[from:to], rest)
		default:
			d.addTexts(part, v.data, v.starts[from:to], v.ends[from:to], rest)
		}
	}
}

func listMissed(missed *[lookedUp]uint8, indexes []uint32) []uint8 {
	var all simd.Extremes[int32]
	if all.Widen(view[int32](arrow.GetBytes(indexes))); all.Least >= 0 {
		return nil
	}
	count := 0
	for i, index := range indexes {
		missed[uint8(count)] = uint8(i)
		count += int(index >> 31)
	}
	return missed[:count]
}

// lookUpWords gives simd.NotFound for a word that is not in its home slot.
func lookUpWords[T uint32 | uint64](d *dictionary, indexes []uint32, words []T) {
	table, entries, multiplier, shift := d.table.items, view[T](d.plain.items), d.multiplier, d.shift
	indexes = indexes[:len(words)]
	for i, word := range words {
		indexes[i] = table[simd.HomeSlot(uint64(word), multiplier, shift)]
	}
	// In loops of their own, the two visits to memory each overlap with many others.
	for i, word := range words {
		index := indexes[i] - 1
		// A free slot may as well stand for the first entry, as that is compared too.
		index &^= uint32(int32(index) >> 31)
		differing := uint64(entries[index] ^ word)
		indexes[i] = index | uint32(int64(differing|-differing)>>63)
	}
}

// addWords gives the words at some positions their indexes.
func addWords[T uint32 | uint64](d *dictionary, indexes []uint32, words []T, positions []uint8) {
	d.plain.reserve(len(positions) * d.width)
	entries := view[T](d.plain.items[:cap(d.plain.items)])
	for _, i := range positions {
		if d.isCrowded() {
			d.rebuild()
		}
		word, table := words[i], d.table.items
		home := simd.HomeSlot(uint64(word), d.multiplier, d.shift)
		at := home
		for table[at] != 0 && entries[table[at]-1] != word {
			at = (at + 1) & (len(table) - 1)
		}
		if table[at] == 0 {
			entries[d.count], d.plain.items = word, d.plain.items[:len(d.plain.items)+d.width]
			d.claim(at, home)
		}
		indexes[i] = table[at] - 1
	}
}

// claim gives a free slot to the next entry.
func (d *dictionary) claim(at, home int) {
	d.count++
	d.displaced += (at - home) & (len(d.table.items) - 1)
	d.table.items[at] = uint32(d.count)
}

func (d *dictionary) startOf(index uint32) uint32 {
	if index == 0 {
		return 0
	}
	return d.ends.items[index-1]
}

// entry returns a value in the PLAIN encoding.
func (d *dictionary) entry(index uint32) []byte {
	if d.width > 0 {
		return d.plain.items[int(index)*d.width:][:d.width]
	}
	return d.plain.items[d.startOf(index):d.ends.items[index]]
}

func (d *dictionary) indexWidth() int { return max(1, bits.Len(uint(max(d.count, 1)-1))) }
