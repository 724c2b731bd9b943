package parquetio

import (
	"bytes"
	"context"
	"sync"

	"github.com/delta/delta/internal/base/poison"
)

// blockSlots are decoded at a time, which keeps their indexes in the cache.
const blockSlots = 1 << 12

// columnReader decodes the levels and values of one column chunk.
type columnReader struct {
	// undecoded is a dictionary page that no page has needed yet.
	undecoded *storedPage

	leaf *node
	path []string
	// levelsOnly is for a column that is read to learn where its parents are null.
	levelsOnly bool
	codec      codec
	stream     chunkStream
	page       dataPage
	// unopened counts the slots of the pages after this one.
	unopened int64
	// ahead has repetition levels that are decoded but not yet taken.
	ahead []uint8

	// slots, def, rep and values describe the latest batch. A level that can only
	// be zero is not kept.
	slots  int
	values vector
	*readScratch
}

// readScratch is memory that never ends up in an array.
type readScratch struct {
	guard      poison.Guard
	def, rep   []uint8
	block      []uint8
	ownLevels  []uint8
	indexes    []uint32
	dictionary vector
	// dictionaryLease keeps each pooled scratch from growing to the largest dictionary.
	dictionaryLease Lease
}

var readScratches = sync.Pool{New: func() any { return new(readScratch) }}

func newReadScratch() *readScratch {
	s := readScratches.Get().(*readScratch)
	s.guard.Acquire()
	return s
}

func (s *readScratch) releaseScratch() {
	s.guard.Release()
	s.dictionaryLease.End()
	s.dictionary.data = nil
	poison.Fill(s.def)
	poison.Fill(s.rep)
	poison.Fill(s.block)
	poison.Fill(s.ownLevels)
	poison.Fill(s.indexes)
	poison.Fill(s.dictionary.offsets)
	readScratches.Put(s)
}

func (c *columnReader) close() {
	c.page.release()
	c.stream.held.release()
	if c.readScratch != nil {
		c.releaseScratch()
	}
	*c = columnReader{}
}

// read passes over skip rows, and makes a batch of the rows after them.
func (c *columnReader) read(ctx context.Context, skip int64, rows int, lease *Lease) error {
	if c.readScratch == nil {
		c.readScratch = newReadScratch()
		c.dictionary.reset(c.leaf.width())
	}
	advance := c.advanceFlat
	if c.leaf.rep > 0 {
		advance = c.advanceRepeated
	}
	if skip > 0 {
		if err := advance(ctx, skip, false); err != nil {
			return err
		}
	}
	c.slots, c.def, c.rep = 0, c.def[:0], c.rep[:0]
	if c.values.lease != nil || lease != nil {
		c.values = vector{lease: lease}
	}
	c.values.reset(c.leaf.width())
	if err := advance(ctx, int64(rows), true); err != nil {
		return err
	}
	if c.leaf.rep > 0 && c.rep[0] != 0 {
		return corrupt("it starts in the middle of a list")
	}
	return nil
}

func (c *columnReader) exhausted() bool { return c.page.left == 0 && c.unopened == 0 }

func (c *columnReader) advanceFlat(ctx context.Context, rows int64, keep bool) error {
	for rows > 0 {
		if c.page.left == 0 {
			var skip int64
			if !keep {
				skip = rows
			}
			skipped, err := c.nextPage(ctx, skip)
			if err != nil {
				return err
			}
			rows -= skipped
		}
		n := min(rows, int64(c.page.left), blockSlots)
		rows -= n
		if err := c.take(int(n), keep, rows); err != nil {
			return err
		}
	}
	return nil
}

// advanceRepeated must see the slot after the last row to know that it is whole.
func (c *columnReader) advanceRepeated(ctx context.Context, rows int64, keep bool) error {
	for !c.exhausted() {
		if err := c.lookAhead(ctx); err != nil {
			return err
		}
		n := len(c.ahead)
		if starts := int64(bytes.Count(c.ahead, []byte{0})); starts <= rows {
			rows -= starts
		} else {
			for n = 0; c.ahead[n] != 0 || rows > 0; n++ {
				if c.ahead[n] == 0 {
					rows--
				}
			}
		}
		if keep {
			c.rep = append(c.rep, c.ahead[:n]...)
		}
		c.ahead = c.ahead[n:]
		if err := c.take(n, keep, rows); err != nil || len(c.ahead) > 0 {
			return err
		}
	}
	if rows > 0 {
		return corrupt("it has fewer rows than its row group")
	}
	return nil
}

func (c *columnReader) lookAhead(ctx context.Context) error {
	if len(c.ahead) > 0 {
		return nil
	}
	if c.page.left == 0 {
		if _, err := c.nextPage(ctx, 0); err != nil {
			return err
		}
	}
	c.block = resize(c.block, min(c.page.left, blockSlots))
	c.ahead = c.block
	return decodeLevels(&c.page.rep, c.ahead, c.leaf.rep)
}

func decodeLevels(d *hybridDecoder, out []uint8, greatest uint8) error {
	if d.packed == nil && d.left >= len(out) && d.value <= uint32(greatest) {
		return decodeHybrid(d, out)
	}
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

// take consumes n slots of the page. More rows are to come in this batch.
func (c *columnReader) take(n int, keep bool, rowsToCome int64) error {
	present := n
	if c.leaf.def > 0 {
		all, levels := grow(c.def, n)
		if err := decodeLevels(&c.page.def, levels, c.leaf.def); err != nil {
			return err
		}
		present = bytes.Count(levels, []byte{c.leaf.def})
		if c.def = all; !keep {
			c.def = all[:0]
		}
	}
	c.page.left, c.slots = c.page.left-n, c.slots+n
	if present == 0 || c.levelsOnly {
		return nil
	}
	// The row count is the file's claim, so it buys only so much memory.
	toCome := int(min(rowsToCome, trustedSize/int64(max(c.values.width, 8))))
	if keep && c.values.count == 0 {
		c.presize(c.slots + toCome)
	}
	return c.takeValues(present, keep, toCome*present/n)
}

func (c *columnReader) presize(slots int) {
	if v := &c.values; v.width == 0 {
		room := v.lease.take(4 * (slots + 1))
		v.offsets = append(view[int32](room[:cap(room)])[:0], 0)
		// With room from the start, short strings are copied in one pass.
		if d := &c.dictionary; c.page.indexed && d.count > 0 && len(d.data) <= shortCopy*d.count && cap(v.data) == 0 {
			v.data = v.lease.take(min(slots*(len(d.data)/d.count+1)+shortCopy, trustedSize))
		}
	} else if size := min(slots*v.width, trustedSize); cap(v.data) < size {
		v.data = v.lease.take(size)
	}
}

func (c *columnReader) takeValues(n int, keep bool, toCome int) (err error) {
	p := &c.page
	switch {
	case p.indexed:
		if c.dictionary.count == 0 {
			return errBadIndex
		}
		c.indexes = resize(c.indexes, n)
		if err := decodeHybrid(&p.indexes, c.indexes); err != nil || !keep {
			return err
		}
		return c.values.appendIndexed(&c.dictionary, c.indexes, toCome)
	case keep:
		p.plain, err = c.values.appendPlain(p.plain, n, toCome)
		return err
	}
	size, err := plainSize(p.plain, n, c.leaf.width())
	p.plain = p.plain[size:]
	return err
}
