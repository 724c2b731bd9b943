package parquetio

import (
	"hash/maphash"
	"math/bits"
)

const (
	maxDictionaryBytes = 1 << 20
	firstTableSize     = 128
	// goldenMultiplier spreads a range of integers over a table without collisions.
	goldenMultiplier = 0x9e3779b97f4a7c15
	// inlineBytes is the length up to which a value is its own key.
	inlineBytes = 16
	recordWords = 3
)

// dictionary numbers the distinct values of a column chunk.
type dictionary struct {
	// width is that of the leaf, and slotsPerEntry how sparse the table is kept.
	width, slotsPerEntry int
	count                int
	// plain is the body of the dictionary page.
	plain pile[byte]
	// records has, unless the values are words, each one's key, then its start in plain and its size.
	records pile[uint64]
	// table is probed linearly. A slot holds an index plus one, or zero.
	table      pile[uint32]
	multiplier uint64
	shift      int
	// displaced adds up how far new entries lie from their homes.
	displaced int
}

var hashSeed = maphash.MakeSeed()

func isWord(width int) bool { return width == 4 || width == 8 }

func (d *dictionary) memory() int { return d.plain.memory() + d.records.memory() + d.table.memory() }

// close gives up what is needed only to add values.
func (d *dictionary) close() {
	d.records.release()
	d.table.release()
}

func (d *dictionary) release() {
	d.close()
	d.plain.release()
	d.count = 0
}

func homeSlot(key, multiplier uint64, shift int) int {
	return int((key ^ key>>32) * multiplier >> (shift & 63))
}

func foldKey(low, high, multiplier uint64, size int) uint64 {
	return low + bits.RotateLeft64(high*multiplier, 29) + uint64(size)<<59
}

// isCrowded says that the table must be rebuilt before it takes another entry.
func (d *dictionary) isCrowded(count int) bool {
	return count*d.slotsPerEntry >= len(d.table.items) || d.displaced > 2*count+64
}

// rebuild makes the table larger, or else hashes differently, as the values are in step with the multiplier.
func (d *dictionary) rebuild() {
	size := len(d.table.items)
	switch {
	case size == 0:
		size, d.multiplier = firstTableSize, goldenMultiplier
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
		at := homeSlot(d.keyOf(i), d.multiplier, d.shift)
		for table[at] != 0 {
			at = (at + 1) & (size - 1)
		}
		table[at] = uint32(i + 1)
	}
}

func (d *dictionary) keyOf(index int) uint64 {
	switch d.width {
	case 4:
		return uint64(le.Uint32(d.plain.items[4*index:]))
	case 8:
		return le.Uint64(d.plain.items[8*index:])
	}
	record := d.records.items[recordWords*index:]
	return foldKey(record[0], record[1], d.multiplier, int(uint32(record[2])))
}

// encode gives the index of each of the values.
func (d *dictionary) encode(indexes []uint32, v leafValues) {
	for done := 0; done < v.count; {
		if d.isCrowded(d.count) {
			d.rebuild()
		}
		switch d.width {
		case 4:
			done += encodeWords(d, indexes[done:], view[uint32](v.data)[done:])
		case 8:
			done += encodeWords(d, indexes[done:], view[uint64](v.data)[done:])
		default:
			done += d.encodeSpans(indexes[done:], v.data, v.starts[done:], v.ends[done:])
		}
	}
}

// encodeWords stops when the table is crowded, and returns how far it has come.
func encodeWords[T uint32 | uint64](d *dictionary, indexes []uint32, words []T) (done int) {
	d.plain.reserve(min(len(words), len(d.table.items)/d.slotsPerEntry-d.count) * d.width)
	table, entries := d.table.items, view[T](d.plain.items[:cap(d.plain.items)])
	multiplier, shift := d.multiplier, d.shift
	for indexes = indexes[:len(words)]; done < len(words); done++ {
		word := words[done]
		home := homeSlot(uint64(word), multiplier, shift)
		at, number := home, table[home]
		for number != 0 && entries[number-1] != word {
			at = (at + 1) & (len(table) - 1)
			number = table[at]
		}
		if number == 0 {
			if d.isCrowded(d.count) {
				break
			}
			entries[d.count] = word
			number = d.claim(at, home)
		}
		indexes[done] = number - 1
	}
	d.plain.items = d.plain.items[:d.count*d.width]
	return done
}

// claim gives a free slot to the next entry, and returns what it then holds.
func (d *dictionary) claim(at, home int) uint32 {
	d.count++
	d.displaced += (at - home) & (len(d.table.items) - 1)
	d.table.items[at] = uint32(d.count)
	return uint32(d.count)
}

// inlineMasks keeps so many bytes of two words.
var inlineMasks = func() (masks [inlineBytes + 1][2]uint64) {
	for size := range masks {
		masks[size] = [2]uint64{1<<(8*size) - 1, 1<<(8*max(size-8, 0)) - 1}
	}
	return masks
}()

// spanKey returns a short value itself, and the hash of a longer one.
func spanKey(value []byte) (low, high uint64) {
	if len(value) > inlineBytes {
		return maphash.Bytes(hashSeed, value), 0
	}
	var padded [inlineBytes]byte
	copy(padded[:], value)
	return le.Uint64(padded[:]), le.Uint64(padded[8:])
}

// encodeSpans is encodeWords for values of any size.
func (d *dictionary) encodeSpans(indexes []uint32, data []byte, starts, ends []int32) (done int) {
	table, records := d.table.items, d.records.items
	for ends, indexes = ends[:len(starts)], indexes[:len(starts)]; done < len(starts); done++ {
		start, size := int(starts[done]), int(ends[done]-starts[done])
		var low, high uint64
		if uint(size) <= inlineBytes && start+inlineBytes <= len(data) {
			both := (*[inlineBytes]byte)(data[start:])
			low, high = le.Uint64(both[:])&inlineMasks[size][0], le.Uint64(both[8:])&inlineMasks[size][1]
		} else {
			low, high = spanKey(data[start : start+size])
		}
		home := homeSlot(foldKey(low, high, d.multiplier, size), d.multiplier, d.shift)
		at, number := home, table[home]
		for ; number != 0; number = table[at] {
			record := (*[recordWords]uint64)(records[recordWords*(number-1):])
			if (record[0]^low)|(record[1]^high)|uint64(uint32(record[2])^uint32(size)) == 0 &&
				(size <= inlineBytes || string(d.plain.items[record[2]>>32:][:size]) == string(data[start:start+size])) {
				break
			}
			at = (at + 1) & (len(table) - 1)
		}
		if number == 0 {
			if d.isCrowded(d.count) {
				break
			}
			d.addSpan(data[start:start+size], low, high)
			number, records = d.claim(at, home), d.records.items
		}
		indexes[done] = number - 1
	}
	return done
}

func (d *dictionary) addSpan(value []byte, low, high uint64) {
	if d.width == 0 {
		le.PutUint32(d.plain.extend(4), uint32(len(value)))
	}
	record := d.records.extend(recordWords)
	record[0], record[1], record[2] = low, high, uint64(len(d.plain.items))<<32|uint64(len(value))
	copy(d.plain.extend(len(value)), value)
}

// entry returns a value in the PLAIN encoding.
func (d *dictionary) entry(index uint32) []byte {
	if d.width > 0 {
		return d.plain.items[int(index)*d.width:][:d.width]
	}
	place := d.records.items[recordWords*index+2]
	return d.plain.items[place>>32-4:][:uint32(place)+4]
}

func (d *dictionary) indexWidth() int { return max(1, bits.Len(uint(max(d.count, 1)-1))) }

// textBounds returns the bounds of the strings that some indexes stand for.
func (d *dictionary) textBounds(w *workspace, indexes []uint32) bounds {
	w.marks, w.starts, w.ends = resize(w.marks, d.count), resize(w.starts, len(indexes)+1), resize(w.ends, len(indexes))
	marks, used, distinct := w.marks, w.starts, 0
	clear(marks)
	for i := 0; i < len(indexes) && distinct < len(marks); i++ {
		index := indexes[i]
		used[distinct] = int32(index)
		distinct += int(marks[index] ^ 1)
		marks[index] = 1
	}
	for i, index := range used[:distinct] {
		place := d.records.items[recordWords*index+2]
		w.starts[i], w.ends[i] = int32(place>>32), int32(place>>32)+int32(place)
	}
	return textBounds(d.plain.items, w.starts[:distinct], w.ends[:distinct])
}
