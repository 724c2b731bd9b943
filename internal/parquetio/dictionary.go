package parquetio

import (
	"hash/maphash"
	"math"
	"math/bits"

	"github.com/delta/delta/internal/base/poison"
)

const (
	maxDictionaryBytes = 1 << 20
	// dictionaryTrial is how many values show whether a dictionary will pay.
	dictionaryTrial = 1 << 14
	firstTableSize  = 256
)

// dictionary numbers the distinct values of a column chunk.
type dictionary struct {
	// plain is the body of the dictionary page, and starts has the position of
	// each entry in it.
	plain  []byte
	starts []uint32
	// table is probed linearly, and at most a quarter full.
	table, spare []dictionarySlot
	seen         int
}

type dictionarySlot struct {
	// key is a value of at most eight bytes, or the hash of a longer one.
	key uint64
	// number is the entry's index plus one; zero marks a free slot.
	number uint32
}

var hashSeed = maphash.MakeSeed()

func (d *dictionary) reset() {
	d.plain, d.starts, d.seen = d.plain[:0], d.starts[:0], 0
	d.table = resize(d.table, firstTableSize)
	clear(d.table)
}

func (d *dictionary) poison() {
	if poison.Enabled {
		poison.Fill(d.plain)
		poison.Fill(d.starts)
		noEntry := dictionarySlot{number: math.MaxUint32}
		fill(d.table[:cap(d.table)], noEntry)
		fill(d.spare[:cap(d.spare)], noEntry)
	}
}

func home(key uint64, tableSize int) int {
	high, low := bits.Mul64(key, 0x9e3779b97f4a7c15)
	return int((high^low)*0xd6e8feb86659fd93>>32) & (tableSize - 1)
}

// insert claims a free slot for the entry that the caller appends next.
func (d *dictionary) insert(slot int, key uint64) uint32 {
	d.starts = append(d.starts, uint32(len(d.plain)))
	d.table[slot] = dictionarySlot{key, uint32(len(d.starts))}
	if 4*len(d.starts) > len(d.table) {
		larger := resize(d.spare, 2*len(d.table))
		clear(larger)
		for _, entry := range d.table {
			if entry.number == 0 {
				continue
			}
			at := home(entry.key, len(larger))
			for larger[at].number != 0 {
				at = (at + 1) & (len(larger) - 1)
			}
			larger[at] = entry
		}
		d.table, d.spare = larger, d.table
	}
	return uint32(len(d.starts))
}

// encodeFixed gives the index of each of the PLAIN values.
func (d *dictionary) encodeFixed(indexes []uint32, plain []byte, width int) {
	switch width {
	case 4:
		encodeWords(d, indexes, view[uint32](plain), width)
	case 8:
		encodeWords(d, indexes, view[uint64](plain), width)
	default:
		for i := range indexes {
			indexes[i] = d.indexOf(plain[i*width:], width, 0)
		}
	}
}

func encodeWords[T uint32 | uint64](d *dictionary, indexes []uint32, words []T, width int) {
	table := d.table
	for i, word := range words {
		key := uint64(word)
		at := home(key, len(table))
		for table[at].key != key && table[at].number != 0 {
			at = (at + 1) & (len(table) - 1)
		}
		number := table[at].number
		if number == 0 {
			number = d.insert(at, key)
			d.plain, table = le.AppendUint64(d.plain, key)[:len(d.plain)+width], d.table
		}
		indexes[i] = number - 1
	}
}

func (d *dictionary) encodeStrings(indexes []uint32, offsets []int32, content []byte, s selection) (plainSize int) {
	for i := range indexes {
		at := s.at(i)
		start, size := int(offsets[at]), int(offsets[at+1]-offsets[at])
		plainSize += 4 + size
		if size < 8 && start+8 <= len(content) {
			key := shortKey(le.Uint64(content[start:]), size)
			if slot := d.table[home(key, len(d.table))]; slot.key == key && slot.number != 0 {
				indexes[i] = slot.number - 1
				continue
			}
		}
		indexes[i] = d.indexOf(content[start:], size, 4)
	}
	return plainSize
}

// shortKey makes of a value under eight bytes a key that no other value has.
func shortKey(word uint64, size int) uint64 { return word&(1<<(8*uint(size)&63)-1) | uint64(size)<<56 }

// indexOf looks up the first size bytes of from. Entries have a length prefix
// of 0 or 4 bytes.
func (d *dictionary) indexOf(from []byte, size, prefix int) uint32 {
	short := size < 8
	var key uint64
	if short {
		key = shortKey(bitsAt(from, 0), size)
	} else {
		key = maphash.Bytes(hashSeed, from[:size]) | 1<<63
	}
	at := home(key, len(d.table))
	for ; d.table[at].number != 0; at = (at + 1) & (len(d.table) - 1) {
		if slot := d.table[at]; slot.key == key && (short || string(d.entry(slot.number - 1)[prefix:]) == string(from[:size])) {
			return slot.number - 1
		}
	}
	number := d.insert(at, key)
	d.plain = append(le.AppendUint32(d.plain, uint32(size))[:len(d.plain)+prefix], from[:size]...)
	return number - 1
}

func (d *dictionary) entry(index uint32) []byte {
	if int(index)+1 < len(d.starts) {
		return d.plain[d.starts[index]:d.starts[index+1]]
	}
	return d.plain[d.starts[index]:]
}

func (d *dictionary) indexWidth() int { return max(1, bits.Len(uint(max(len(d.starts), 1)-1))) }

// hopeless says that the dictionary is full, or grows faster than it would if
// values were drawn evenly from as many as fit in it.
func (d *dictionary) hopeless() bool {
	if len(d.plain) > maxDictionaryBytes {
		return true
	}
	if d.seen < dictionaryTrial {
		return false
	}
	entries := float64(len(d.starts))
	capacity := maxDictionaryBytes * entries / float64(len(d.plain))
	return entries > -capacity*math.Expm1(-float64(d.seen)/capacity)
}
