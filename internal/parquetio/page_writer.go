package parquetio

import (
	"math/bits"

	"github.com/delta/delta/internal/values"
)

const (
	// A page ends at either limit, so that a lookup reads little and a page fits the processor's cache.
	pageRows      = 1 << 14
	pageBytes     = 256 << 10
	fullPageBytes = pageBytes * 3 / 4
)

// openPage gathers the levels and values of the next page.
type openPage struct {
	rows, slots, present int
	// These may end early. The other slots have the leaf's definition level, and start a row.
	def, rep pile[uint8]
	// Values go to one of these.
	plain   pile[byte]
	indexes pile[uint32]
	// bounds leave out strings, which are looked at when the page ends.
	bounds bounds
}

func (p *openPage) size() int {
	return len(p.def.items) + len(p.rep.items) + len(p.plain.items) + 4*len(p.indexes.items)
}

func (p *openPage) memory() int {
	return p.def.memory() + p.rep.memory() + p.plain.memory() + p.indexes.memory()
}

func (p *openPage) release() {
	p.def.release()
	p.rep.release()
	p.plain.release()
	p.indexes.release()
	*p = openPage{}
}

// add takes the levels of some rows.
func (p *openPage) add(s *shredder, rows, present int, leaf *node) {
	p.addLevels(&p.def, s.def, leaf.def)
	p.addLevels(&p.rep, s.rep, 0)
	p.rows, p.slots, p.present = p.rows+rows, p.slots+s.slots, p.present+present
}

func (p *openPage) addLevels(to *pile[uint8], levels []uint8, implied uint8) {
	if len(levels) > 0 {
		gap := p.slots - len(to.items)
		added := to.extend(gap + len(levels))
		fill(added[:gap], implied)
		copy(added[gap:], levels)
	}
}

// hold keeps values in the PLAIN encoding.
func (p *openPage) hold(v leafValues, leaf *node) {
	if v.count > 0 {
		p.plain.reserve(v.plainSize + values.ShortCopy)
		p.plain.items = v.appendPlain(p.plain.items, leaf)
	}
}

func (p *openPage) appendLevels(out []byte, levels *pile[uint8], implied, greatest uint8) []byte {
	if greatest == 0 {
		return out
	}
	start, width := len(out), bits.Len8(greatest)
	if out = append(out, 0, 0, 0, 0); len(levels.items) == 0 {
		out = appendRun(out, uint32(implied), p.slots, width)
	} else {
		fill(levels.extend(p.slots-len(levels.items)), implied)
		out = appendHybrid(out, levels.items, width)
	}
	le.PutUint32(out[start:], uint32(len(out)-start-4))
	return out
}

// flushPage ends the open page with some last values, which go straight into its body.
func (c *columnWriter) flushPage(w *workspace, last leafValues) {
	p := &c.open
	if p.slots == 0 {
		return
	}
	header := pageHeader{kind: pageData, values: p.slots}
	w.packed = p.appendLevels(p.appendLevels(w.packed[:0], &p.rep, 0, c.leaf.rep), &p.def, c.leaf.def, c.leaf.def)
	switch {
	case c.mode == dictionaryMode:
		width := c.dictionary.indexWidth()
		header.encoding, w.packed = encodingDictionary, appendHybrid(append(w.packed, byte(width)), p.indexes.items, width)
	case c.leaf.physical == typeBoolean:
		p.hold(last, c.leaf)
		w.packed, last = appendBits(w.packed, p.plain.items, 1), leafValues{}
		p.plain.release()
	}
	page := newWrittenPage(c.plan.codec, header, len(w.packed)+len(p.plain.items)+last.plainSize)
	page.append(w.packed)
	page.append(p.plain.items)
	page.held.bytes = last.appendPlain(page.held.bytes, c.leaf)
	if c.leaf.physical == typeInt64 && c.mode != dictionaryMode {
		page.words = p.present
	}
	c.observe(page.body()[len(w.packed):])
	if c.leaf.physical == typeBytes {
		c.boundText(w, last)
	}
	page.firstRow, page.nulls, page.bounds = c.rows, p.slots-p.present, p.bounds.stored(pageBoundPrefix, c.kind)
	c.chunkBounds.merge(p.bounds)
	c.chunk.values, c.chunk.nulls = c.chunk.values+int64(p.slots), c.chunk.nulls+int64(page.nulls)
	c.rows, c.pages = c.rows+int64(p.rows), append(c.pages, page)
	p.release()
	c.sealData(w, page)
}

func (c *columnWriter) boundText(w *workspace, last leafValues) {
	p := &c.open
	if c.mode == dictionaryMode {
		if c.leaf.rep == 0 { // within a list only the chunk has bounds, which the dictionary gives
			p.bounds = c.dictionary.textBounds(w, p.indexes.items)
		}
		return
	}
	p.bounds = textBounds(last.data, last.starts, last.ends)
	held := w.parse(p.plain.items, c.leaf) // only now, as this overwrites what last refers to
	p.bounds.merge(textBounds(held.data, held.starts, held.ends))
}
