package parquetio

import (
	"slices"

	"github.com/delta/delta/internal/base/simd"
)

// addTexts is addWords for other values.
func (d *dictionary) addTexts(indexes []uint32, data []byte, starts, ends []int32, positions []uint8) {
	const together = 16
	var keys [together]simd.Key
	for part := range slices.Chunk(positions, together) {
		// Hashes that are worked out together overlap, as no branch lies between them.
		for j, i := range part {
			keys[j].Set(data[starts[i]:ends[i]])
		}
		for j, i := range part {
			indexes[i] = d.addText(data[starts[i]:ends[i]], &keys[j])
		}
	}
}

func (d *dictionary) addText(value []byte, key *simd.Key) uint32 {
	if d.isCrowded() {
		d.rebuild()
	}
	table, isLong := d.table.items, len(value) > simd.LongestKeyed
	hash := key.Hash()
	home, tag := simd.HomeSlot(hash, d.multiplier, d.shift), simd.SlotTag(hash, d.multiplier)
	at := home
	for ; table[at] != 0; at = (at + 1) & (len(table) - 1) {
		number := table[at] ^ tag
		if number <= simd.SlotNumber && (isLong && string(d.entry(number - 1)[4:]) == string(value) || !isLong && d.keyList()[number] == *key) {
			return number - 1
		}
	}
	if d.width == 0 {
		le.PutUint32(d.plain.extend(4), uint32(len(value)))
	}
	copy(d.plain.extend(len(value)), value)
	*(*simd.Key)(d.keys.extend(keyWords)), d.ends.extend(1)[0] = *key, uint32(len(d.plain.items))
	d.claim(at, home)
	table[at] |= tag
	return uint32(d.count - 1)
}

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
		w.starts[i], w.ends[i] = int32(d.startOf(uint32(index))+4), int32(d.ends.items[index])
	}
	return textBounds(d.plain.items, w.starts[:distinct], w.ends[:distinct])
}
