package parquetio

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// columnWriter encodes one leaf column, a chunk at a time.
type columnWriter struct {
	*leafColumn
	plan   *WriterPlan
	habits habits

	// These cover the whole file.
	nulls  []int64 // by step; negative if unknown
	bounds bounds
	// inputBytes are what it was given, and rawBytes what became encodedBytes by compression.
	inputBytes, rawBytes, encodedBytes int64

	chunkState
}

// chunkState is the part of a columnWriter that each row group starts afresh.
type chunkState struct {
	mode valueMode
	open openPage
	// rows have gone into pages, of which the first counted are in the sizes of chunk.
	rows    int64
	pages   []*writtenPage
	counted int

	dictionary     dictionary
	dictionaryPage *writtenPage
	// indexedValues have gone through the dictionary, and would take indexedBytes without it.
	indexedValues, indexedBytes int
	// failedEntries is the size of a dictionary that did not pay.
	failedEntries int

	chunk       chunk
	chunkBounds bounds
	hashes      []uint64
	bloom       []byte
	// copied stands in for all the pages, if the chunk comes from another file.
	copied *chunkCopy
}

// write adds rows from..to of a top-level column, to a row group that may come to have about groupRows.
func (c *columnWriter) write(w *workspace, column arrow.Array, from, to int, groupRows int64) (err error) {
	if w.arrays, err = descend(w.arrays[:0], column, c.steps); err != nil {
		return err
	}
	defer clear(w.arrays)
	for from < to {
		rows, room := min(to-from, pageRows-c.open.rows), pageBytes-c.open.size()
		for rows > 1 {
			size := c.weigh(w.arrays, from, from+rows)
			if size <= room {
				break
			}
			rows = max(int(int64(rows)*int64(room)/int64(size)), 1)
		}
		selected, err := w.shred(c, w.arrays, from, from+rows)
		if err != nil {
			return err
		}
		v, found, err := w.gather(w.arrays[len(w.arrays)-1], selected, c.leafColumn)
		if err != nil {
			return inColumn(c.path(), err)
		}
		c.open.add(&w.shredder, rows, v.count, c.leaf)
		c.open.bounds.merge(found)
		c.inputBytes += int64(v.plainSize)
		limit := fullPageBytes
		if from += rows; from == to {
			limit = c.plan.openPageBytes
		}
		c.addValues(w, v, limit, groupRows)
	}
	return nil
}

// addValues ends the open page if it has reached limit bytes.
func (c *columnWriter) addValues(w *workspace, v leafValues, limit int, groupRows int64) {
	p := &c.open
	isFull := func(more int) bool { return p.rows == pageRows || p.size()+more >= limit }
	if c.mode == undecided && isFull(v.plainSize) {
		expected := c.habits.chunkValues
		if expected == 0 {
			expected = groupRows * int64(p.present) / int64(p.rows)
		}
		v = c.decide(w, v, max(expected, 2*int64(p.present)))
	}
	if c.mode == dictionaryMode {
		c.index(v)
		if v = (leafValues{}); c.dictionaryIsHopeless() {
			c.leaveDictionary(w)
		}
	}
	if isFull(v.plainSize) {
		c.flushPage(w, v)
	} else {
		p.hold(v, c.leaf)
	}
}

// decide chooses the mode from the values that have waited and some more. It returns those still to be added.
func (c *columnWriter) decide(w *workspace, v leafValues, chunkValues int64) leafValues {
	p := &c.open
	c.dictionary.width, c.dictionary.slotsPerEntry = c.leaf.width(), 2
	if c.dictionary.hasWords() && len(c.plan.columns) <= manyLeaves {
		c.dictionary.slotsPerEntry = 4 // a word is found quickly only in its home slot
	}
	switch {
	case c.leaf.physical == typeBoolean:
		c.mode = plainMode
	case len(p.plain.items) == 0:
		c.mode = c.choose(w, v, chunkValues)
	default:
		p.hold(v, c.leaf)
		waiting := w.parse(p.plain.items, c.leaf)
		if c.mode = c.choose(w, waiting, chunkValues); c.mode == dictionaryMode {
			c.index(waiting)
			p.plain.release()
		}
		return leafValues{}
	}
	return v
}

func (c *columnWriter) index(v leafValues) {
	c.dictionary.encode(c.open.indexes.extend(v.count), v)
	c.indexedValues, c.indexedBytes = c.indexedValues+v.count, c.indexedBytes+v.plainSize
}

// leaveDictionary makes the chunk's further values plain. So are those of the open
// page, if no other page needs the dictionary and it saves nothing.
func (c *columnWriter) leaveDictionary(w *workspace) {
	p, d, saved := &c.open, &c.dictionary, c.dictionarySaves()
	if saved < c.indexedBytes/16 {
		c.failedEntries = d.count
	}
	if len(c.pages) == 0 && saved <= 0 {
		p.plain.reserve(c.indexedBytes)
		for _, index := range p.indexes.items {
			p.plain.items = append(p.plain.items, d.entry(index)...)
		}
		p.indexes.release()
		d.release()
	} else {
		c.flushPage(w, leafValues{})
		c.sealDictionary(w)
	}
	c.mode = plainMode
}

func (c *columnWriter) sealDictionary(w *workspace) {
	d := &c.dictionary
	if c.leaf.physical == typeBytes && c.leaf.rep > 0 {
		entries := w.parse(d.plain.items, c.leaf)
		c.chunkBounds.merge(textBounds(entries.data, entries.starts, entries.ends))
	}
	page := newWrittenPage(c.plan.codec, pageHeader{kind: pageDictionary, values: d.count}, len(d.plain.items))
	page.append(d.plain.items)
	c.observe(d.plain.items)
	d.release()
	page.seal(w)
	c.dictionaryPage, c.habits.pages = page, 0
	c.count(page)
}

// observe sees each value once in a plain page or in the dictionary.
func (c *columnWriter) observe(plain []byte) {
	if c.wantsBloom {
		c.hashes = appendHashes(c.hashes, plain, c.leaf.width())
	}
}

// flushFirstPage shows how well a column compresses, if no page has yet.
func (c *columnWriter) flushFirstPage(w *workspace) error {
	if c.rawBytes > 0 {
		return nil
	}
	if c.mode == undecided {
		c.decide(w, leafValues{}, 8*int64(c.open.present))
	}
	c.flushPage(w, leafValues{})
	return nil
}

// finishChunk encodes all that is left of the row group.
func (c *columnWriter) finishChunk(w *workspace) error {
	if c.mode == undecided {
		c.decide(w, leafValues{}, 2*int64(c.open.present))
	}
	if c.mode == dictionaryMode {
		c.leaveDictionary(w)
	}
	c.flushPage(w, leafValues{})
	c.describeChunk()
	if c.wantsBloom {
		c.bloom, c.hashes = encodeBloom(c.hashes), nil
	}
	return nil
}

func (c *columnWriter) describeChunk() {
	c.bounds.merge(c.chunkBounds)
	c.chunk.path, c.chunk.codec = c.physicalPath, c.plan.codec
	c.chunk.min, c.chunk.max = c.chunkBounds.encode(c.leaf, c.kind)
}

// count adds a sealed page to the sizes of the chunk and the column.
func (c *columnWriter) count(page *writtenPage) {
	size, raw, compressed := int64(len(page.bytes)), int64(page.header.rawSize), int64(page.header.size)
	c.chunk.size, c.chunk.rawSize = c.chunk.size+size, c.chunk.rawSize+size-compressed+raw
	c.rawBytes, c.encodedBytes = c.rawBytes+raw, c.encodedBytes+compressed
}

// countPages follows the sealing of all its pages, and returns the first error of that.
func (c *columnWriter) countPages() error {
	if page := c.dictionaryPage; page != nil && page.err != nil {
		return inColumn(c.path(), page.err)
	}
	for ; c.counted < len(c.pages); c.counted++ {
		page := c.pages[c.counted]
		if page.err != nil {
			return inColumn(c.path(), page.err)
		}
		c.count(page)
	}
	return nil
}

// groupLoad is what an unfinished row group amounts to, in bytes.
type groupLoad struct {
	// stored estimates its size in the file. Parts of that are dictionaries, and guessed for columns without a page.
	stored, dictionaries, guessed int64
	memory                        int64
}

func (c *columnWriter) addLoad(to *groupLoad) {
	p, d := &c.open, &c.dictionary
	pending := float64(len(p.plain.items) + len(d.plain.items) + len(p.indexes.items)*d.indexWidth()/8)
	if c.leaf.physical == typeBoolean {
		pending /= 8
	}
	switch {
	case c.rawBytes > 0:
		pending *= float64(c.encodedBytes) / float64(c.rawBytes)
	case c.plan.codec != codecNone:
		pending *= 0.6
		fallthrough
	default:
		to.guessed += int64(pending)
	}
	to.stored += c.chunk.size + int64(pending) + int64(len(c.hashes)*bloomBitsPerValue/8)
	to.dictionaries += int64(len(d.plain.items))
	to.memory += c.chunk.size + int64(p.memory()+d.memory()+8*cap(c.hashes))
}
