package parquetio

import (
	"cmp"
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/values"
)

const (
	// A page ends at either limit. Readers skip rows by the page.
	pageBytes = 512 << 10
	pageSlots = 1 << 15
	// strideRows are shredded at a time, which keeps their levels in the cache.
	strideRows = 1 << 12
)

// columnWriter encodes one leaf column, a chunk at a time.
type columnWriter struct {
	steps        []step
	leaf         *node
	kind         schema.Kind
	physicalPath []string
	codec        codec
	wantsBloom   bool
	// overlaps allows a page to be compressed while the next is filled.
	overlaps bool

	// These cover the whole file.
	nulls                  []int64 // by step
	bounds                 bounds
	rawBytes, encodedBytes int64

	chunkState
	// idle is the last row group's open page, kept for its memory.
	idle *openPage
}

// chunkState is the part of a columnWriter that each row group starts afresh.
type chunkState struct {
	open           *openPage
	useDictionary  bool
	indexedPages   int
	dictionaryPage *buffer
	pages          []*buffer
	// sealing brings the page after those, which has sealingBytes before compression.
	sealing      chan sealedPage
	sealingBytes int
	chunk        chunk
	chunkBounds  bounds
	hashes       []uint64
	bloom        []byte
}

// openPage gathers the levels and values of the next page.
type openPage struct {
	guard    poison.Guard
	def, rep []uint8
	present  int
	// Values go to plain, or to indexes, which stand for indexedBytes of plain.
	plain        []byte
	indexes      []uint32
	indexedBytes int
	dictionary   dictionary
}

const largestPooledPage = 128 << 10

func (p *openPage) footprint() int {
	const slotBytes = 16
	d := &p.dictionary
	return cap(p.def) + cap(p.rep) + cap(p.plain) + cap(d.plain) + 4*(cap(p.indexes)+cap(d.starts)) + slotBytes*(cap(d.table)+cap(d.spare))
}

// workspace is the scratch memory of one goroutine.
type workspace struct {
	guard poison.Guard
	shredder
	arrays []arrow.Array
	dense  []byte
}

var (
	openPages  = sync.Pool{New: func() any { return new(openPage) }}
	workspaces = sync.Pool{New: func() any { return new(workspace) }}
)

func newOpenPage() *openPage {
	p := openPages.Get().(*openPage)
	p.guard.Acquire()
	return p
}

func (p *openPage) release() {
	p.guard.Release()
	poison.Fill(p.def)
	poison.Fill(p.rep)
	poison.Fill(p.plain)
	poison.Fill(p.indexes)
	p.dictionary.poison()
	openPages.Put(p)
}

func newWorkspace() *workspace {
	w := workspaces.Get().(*workspace)
	w.guard.Acquire()
	return w
}

func (w *workspace) release() {
	w.guard.Release()
	w.poison()
	poison.Fill(w.dense)
	workspaces.Put(w)
}

func (p *openPage) reset() {
	p.def, p.rep, p.plain, p.indexes = p.def[:0], p.rep[:0], p.plain[:0], p.indexes[:0]
	p.present, p.indexedBytes = 0, 0
}

func (c *columnWriter) write(w *workspace, columns []arrow.Array, from, to int) (err error) {
	if w.arrays, err = descend(w.arrays[:0], columns, c.steps); err != nil {
		return err
	}
	defer clear(w.arrays)
	if c.open == nil {
		if c.open, c.idle = c.idle, nil; c.open == nil {
			c.open = newOpenPage()
		}
		c.open.reset()
		c.open.dictionary.reset()
		c.useDictionary = c.leaf.physical != typeBoolean
	}
	a := w.arrays[len(w.arrays)-1]
	rowBytes := values.Bytes(a) / int64(w.arrays[0].Len())
	stride := int(min(max(pageBytes/(rowBytes+1), 1), strideRows))
	for ; from < to; from += stride {
		selected, err := w.shred(c, w.arrays, from, min(from+stride, to))
		if err != nil {
			return err
		}
		if err := c.add(w, a, selected); err != nil {
			return inColumn(c.path(), err)
		}
	}
	return nil
}

func (c *columnWriter) path() []string { return c.steps[len(c.steps)-1].path }

func (c *columnWriter) add(w *workspace, a arrow.Array, s selection) error {
	p := c.open
	p.def, p.present = append(p.def, w.def...), p.present+s.len()
	if c.leaf.rep > 0 {
		p.rep = append(p.rep, w.rep...)
	}
	if err := c.addValues(w, a, s); err != nil {
		return err
	}
	if c.useDictionary && p.dictionary.hopeless() {
		if !c.dropUselessDictionary() {
			if err := c.flushPage(); err != nil {
				return err
			}
		}
		c.useDictionary = false
	}
	if len(p.plain) >= pageBytes || len(p.def) >= pageSlots {
		return c.flushPage()
	}
	return nil
}

func (c *columnWriter) addValues(w *workspace, a arrow.Array, s selection) (err error) {
	p := c.open
	if s.len() == 0 {
		return nil
	}
	if !c.useDictionary {
		p.plain, err = appendPlain(p.plain, a, s, c.kind, c.leaf)
		return err
	}
	var indexes []uint32
	p.indexes, indexes = grow(p.indexes, s.len())
	p.dictionary.seen += s.len()
	if c.leaf.physical == typeBytes {
		p.indexedBytes += p.dictionary.encodeStrings(indexes, values.Offsets(a), values.Content(a), s)
		return nil
	}
	if w.dense, err = appendPlain(w.dense[:0], a, s, c.kind, c.leaf); err != nil {
		return err
	}
	p.dictionary.encodeFixed(indexes, w.dense, c.leaf.width())
	p.indexedBytes += len(w.dense)
	return nil
}

// dropUselessDictionary turns the open page into a plain one, if no other page
// needs the dictionary and it saves next to nothing.
func (c *columnWriter) dropUselessDictionary() bool {
	const pageOverhead = 24
	p := c.open
	if c.indexedPages > 0 || p.indexedBytes > len(p.dictionary.plain)+len(p.indexes)*p.dictionary.indexWidth()/8+pageOverhead {
		return false
	}
	for _, index := range p.indexes {
		p.plain = append(p.plain, p.dictionary.entry(index)...)
	}
	p.indexes, c.useDictionary = p.indexes[:0], false
	p.dictionary.reset()
	return true
}

func appendLevels(out, levels []uint8, greatest uint8) []byte {
	if greatest == 0 {
		return out
	}
	start := len(out)
	out = appendHybrid(append(out, 0, 0, 0, 0), levels, bits.Len8(greatest))
	le.PutUint32(out[start:], uint32(len(out)-start-4))
	return out
}

func (c *columnWriter) flushPage() error {
	p := c.open
	if len(p.def) == 0 {
		return nil
	}
	header := pageHeader{kind: pageData, values: len(p.def)}
	body := newBuffer(len(p.plain) + len(p.indexes)*p.dictionary.indexWidth()/8 + len(p.def))
	body.bytes = appendLevels(appendLevels(body.bytes[:0], p.rep, c.leaf.rep), p.def, c.leaf.def)
	switch {
	case c.useDictionary:
		width := p.dictionary.indexWidth()
		header.encoding, body.bytes = encodingDictionary, appendHybrid(append(body.bytes, byte(width)), p.indexes, width)
		c.indexedPages++
	case c.leaf.physical == typeBoolean:
		body.bytes = appendBits(body.bytes, p.plain, 1)
	default:
		body.bytes = append(body.bytes, p.plain...)
	}
	c.observe(p.plain)
	c.chunk.values += int64(len(p.def))
	c.chunk.nulls += int64(len(p.def) - p.present)
	p.reset()
	return c.startSealing(header, body)
}

// observe sees each value once in a plain page or in the dictionary.
func (c *columnWriter) observe(plain []byte) {
	c.chunkBounds.merge(boundsOf(plain, c.leaf))
	if c.wantsBloom {
		c.hashes = appendHashes(c.hashes, plain, c.leaf.width())
	}
}

// finishChunk encodes all that is left of the row group.
func (c *columnWriter) finishChunk(*workspace) error {
	if c.useDictionary {
		c.dropUselessDictionary()
	}
	if err := cmp.Or(c.flushPage(), c.finishSealing()); err != nil {
		return inColumn(c.path(), err)
	}
	if d := &c.open.dictionary; c.indexedPages > 0 {
		c.observe(d.plain)
		page := seal(c.codec, pageHeader{kind: pageDictionary, values: len(d.starts)}, d.plain)
		if page.err != nil {
			return inColumn(c.path(), page.err)
		}
		c.dictionaryPage = c.count(page)
	}
	// Every column draws on the pool, so each entry would end up as large as the largest needs.
	if c.open.footprint() <= largestPooledPage {
		c.open.release()
	} else {
		c.idle = c.open
	}
	c.open = nil
	c.bounds.merge(c.chunkBounds)
	c.chunk.path, c.chunk.codec = c.physicalPath, c.codec
	c.chunk.min, c.chunk.max = c.chunkBounds.encode(c.leaf, c.kind)
	if c.wantsBloom {
		c.bloom = encodeBloom(c.hashes)
	}
	return nil
}

// buffered estimates what the chunk so far will take in the file.
func (c *columnWriter) buffered() int64 {
	p := c.open
	if p == nil {
		return 0
	}
	pending := float64(len(p.plain) + len(p.dictionary.plain) + len(p.indexes)*p.dictionary.indexWidth()/8)
	if c.leaf.physical == typeBoolean {
		pending /= 8
	}
	pending += float64(c.sealingBytes)
	switch {
	case c.rawBytes > 0:
		pending *= float64(c.encodedBytes) / float64(c.rawBytes)
	case c.codec != codecNone:
		pending *= 0.6 // a guess until a page is compressed
	}
	return c.chunk.size + int64(pending) + int64(len(c.hashes)*bloomBitsPerValue/8)
}
