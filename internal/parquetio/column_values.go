package parquetio

import (
	"bytes"
	"math/bits"
)

// The methods in this file consume slots of the open page.

// takeLevels adds the next definition levels to the batch's, and counts the values that they stand for.
func (c *columnReader) takeLevels(n int) (levels []uint8, present int, err error) {
	if c.page.left -= n; c.leaf.def == 0 {
		return nil, n, nil
	}
	c.def, levels = grow(c.def, n)
	err = decodeLevels(&c.page.def, levels, c.leaf.def)
	return levels, bytes.Count(levels, []byte{c.leaf.def}), err
}

func (c *columnReader) passSlots(n int) error {
	levels, present, err := c.takeLevels(n)
	if c.def = c.def[:len(c.def)-len(levels)]; err != nil || c.levelsOnly {
		return err
	}
	return c.passValues(present)
}

func (c *columnReader) passValues(n int) error {
	if c.page.indexed {
		return c.page.indexes.skip(n)
	}
	size, err := plainSize(c.page.plain, n, c.leaf.width())
	c.page.plain = c.page.plain[size:]
	return err
}

// takeSlots adds n slots to the batch, or only those at some positions if picks is not nil.
func (c *columnReader) takeSlots(n int, picks []int32) error {
	levels, present, err := c.takeLevels(n)
	if err != nil {
		return err
	}
	if picks == nil {
		c.slots += n
	} else {
		c.slots += len(picks)
		picks = c.pickLevels(levels, present < n, picks)
	}
	switch {
	case c.levelsOnly || present == 0:
		return nil
	case picks != nil && len(picks) == 0:
		return c.passValues(present)
	case c.page.indexed:
		return c.takeIndexed(present, picks)
	}
	if c.keepsIndexes {
		if c.keepsIndexes = false; len(c.keptIndexes) > 0 {
			err = c.appendEntries(&c.values, c.keptIndexes)
		}
	}
	if err == nil {
		c.page.plain, err = c.appendPlain(&c.values, c.page.plain, present, picks)
	}
	return err
}

// pickLevels keeps some of the latest levels, and returns the positions of their values among all.
func (c *columnReader) pickLevels(levels []uint8, hasNulls bool, picks []int32) (valuePicks []int32) {
	if levels == nil {
		return picks
	}
	if c.def = c.def[:len(c.def)-len(levels)+len(picks)]; !hasNulls {
		return picks
	}
	present := c.marked(0, levels, c.leaf.def, c.leaf.def)
	var before [blockSlots / 64]int32
	for i := 1; i < len(present); i++ {
		before[i] = before[i-1] + int32(bits.OnesCount64(present[i-1]))
	}
	c.valuePicks = resize(c.valuePicks, max(len(picks), 1))
	valuePicks, kept := c.valuePicks, 0
	for i, slot := range picks {
		word, bit := present[slot>>6], uint(slot&63)
		levels[i], valuePicks[kept] = levels[slot], before[slot>>6]+int32(bits.OnesCount64(word&(1<<bit-1)))
		kept += int(word >> bit & 1)
	}
	return valuePicks[:kept]
}

func (c *columnReader) takeIndexed(n int, picks []int32) error {
	c.indexes = resize(c.indexes, n)
	indexes := c.indexes
	if err := decodeHybrid(&c.page.indexes, indexes); err != nil {
		return err
	}
	if picks != nil {
		for i, position := range picks {
			indexes[i] = indexes[position]
		}
		indexes = indexes[:len(picks)]
	}
	if c.keepsIndexes {
		c.keptIndexes = append(c.keptIndexes, indexes...)
		return nil
	}
	if c.usedEntries != nil {
		return c.markUsed(indexes)
	}
	return c.appendEntries(&c.values, indexes)
}

// appendPlain adds n PLAIN values, or the picked ones, converted. It returns the bytes after them.
func (c *columnReader) appendPlain(to *vector, plain []byte, n int, picks []int32) (rest []byte, err error) {
	width, stored := c.leaf.width(), to
	// The count is the file's claim, and each string takes four bytes at least.
	if width > 0 && n > len(plain)/width || width == 0 && n > len(plain)/4 {
		return nil, errShortPage
	}
	if c.convert != nil {
		stored = &c.staged
		stored.reuse(width)
	}
	switch rest = plain[n*width:]; {
	case width == 0 && picks == nil:
		rest, err = stored.appendSized(plain, n)
	case width == 0:
		c.starts = resize(c.starts, n)
		if rest, err = locateSized(c.starts, plain); err == nil {
			for i, position := range picks {
				c.starts[i] = c.starts[position]
			}
			err = stored.appendSizedAt(plain, c.starts[:len(picks)])
		}
	case picks != nil:
		err = gatherFixed(stored.extend(len(picks)), plain[:n*width], width, picks)
	case c.convert == nil:
		copy(to.extend(n), plain)
	default:
		stored = &vector{width: width, count: n, data: plain[:n*width]}
	}
	if err == nil && c.convert != nil {
		err = c.convert(to.extend(stored.count), stored)
	}
	return rest, err
}

func decodeLevels(d *hybridDecoder, out []uint8, greatest uint8) error {
	if err := decodeHybrid(d, out); err != nil {
		return err
	}
	for level := int(greatest) + 1; level < 1<<d.width; level++ {
		if bytes.IndexByte(out, uint8(level)) >= 0 {
			return corrupt("a level is deeper than the schema")
		}
	}
	return nil
}

// nthMark returns the position of the set bit that has n before it.
func nthMark(marks []uint64, n int) int {
	at := 0
	for ; bits.OnesCount64(marks[at]) <= n; at++ {
		n -= bits.OnesCount64(marks[at])
	}
	word := marks[at]
	for range n {
		word &= word - 1
	}
	return 64*at + bits.TrailingZeros64(word)
}
