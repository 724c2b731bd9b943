package parquetio

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/base/simd"
)

// blockSlots are decoded at a time, which keeps their indexes in the cache.
const blockSlots = 1 << 12

// columnReader finds the wanted rows in one column chunk, and decodes their levels and values.
type columnReader struct {
	leaf *node
	path []string
	// levelsOnly is for a column that is read to learn where its parents are null.
	levelsOnly bool
	convert    conversion
	chunk      *chunk
	groupRows  int64

	pages      pageReader
	page       dataPage
	dictionary decodedDictionary
	// row is the next to start.
	row int64
	// ahead has repetition levels that are decoded but not yet taken. It lies in repBlock.
	ahead, repBlock []uint8

	// slots, values and the scratch's def and rep describe the batch that is being made.
	// A level that can only be zero is not kept.
	slots  int
	values vector
	// While keepsIndexes, the batch's values are the scratch's keptIndexes.
	keepsIndexes bool
	// usedEntries, if not nil, notes which of the dictionary the rows have, in place of their values.
	usedEntries []bool
	*readScratch
}

// readScratch is memory that never ends up in an array. A column has it only while it makes a batch.
type readScratch struct {
	guard                        poison.Guard
	def, rep, wantedRows         []uint8
	picks, valuePicks            []int32
	indexes, starts, keptIndexes []uint32
	marks                        [3][]uint64
	// staged holds stored values on their way to being converted.
	staged vector
}

var readScratches = sync.Pool{New: func() any { return new(readScratch) }}

func newReadScratch() *readScratch {
	s := readScratches.Get().(*readScratch)
	s.guard.Acquire()
	s.def, s.rep, s.keptIndexes = s.def[:0], s.rep[:0], s.keptIndexes[:0]
	return s
}

func (s *readScratch) releaseScratch() {
	s.guard.Release()
	poison.Fill(s.def)
	poison.Fill(s.rep)
	poison.Fill(s.picks)
	poison.Fill(s.indexes)
	poison.Fill(s.keptIndexes)
	poison.Fill(s.staged.data)
	readScratches.Put(s)
}

func (c *columnReader) endBatch() {
	if c.readScratch != nil {
		c.releaseScratch()
		c.readScratch = nil
	}
	// The next column can have this memory while it is still in the cache.
	if c.row == c.groupRows {
		c.page.release()
		c.dictionary.release()
	}
}

func (c *columnReader) close() {
	c.endBatch()
	c.page.release()
	c.pages.close()
	c.dictionary.release()
	*c = columnReader{}
}

// read makes a batch of some rows, which come after those of the last.
func (c *columnReader) read(ctx context.Context, set RowSet, lease *Lease) error {
	c.readScratch, c.slots = newReadScratch(), 0
	// The counts are the file's claim, so they buy only so much memory.
	expected := float64(set.Len()) * float64(c.chunk.values) / float64(c.groupRows)
	if c.leaf.rep > 0 {
		expected *= 1.125
	}
	c.values.start(lease, int(min(expected, float64(trustedSize/max(c.values.width, 8)))))

	if set.Picked == nil {
		if err := c.readRun(ctx, set.Start, int64(set.Span), nil); err != nil {
			return err
		}
	}
	for picked := set.Picked; len(picked) > 0; {
		first := set.Start + int64(picked[0])
		near, _ := slices.BinarySearch(picked, int32(min(int64(picked[0])+c.runLimit(first), int64(set.Span))))
		if err := c.readRun(ctx, first, int64(picked[near-1]-picked[0])+1, picked[:near]); err != nil {
			return err
		}
		picked = picked[near:]
	}
	switch {
	case c.leaf.rep > 0 && c.rep[0] != 0:
		return corrupt("it starts in the middle of a list")
	case c.row == c.groupRows && !c.exhausted():
		return corrupt("it has more rows than its row group")
	}
	return nil
}

// runLimit returns how many rows from one on are worth going through for some of them.
func (c *columnReader) runLimit(row int64) int64 {
	if locations := c.pages.locations; locations != nil {
		if next := pageOf(locations, row) + 1; next < len(locations) {
			return min(locations[next].firstRow-row, blockSlots)
		}
	}
	return blockSlots
}

// readRun adds so many rows from first on, or only the picked ones, which count from picked[0].
func (c *columnReader) readRun(ctx context.Context, first, rows int64, picked []int32) error {
	if int64(len(picked)) == rows {
		picked = nil
	}
	if err := c.jumpTowards(ctx, first); err != nil {
		return err
	}
	if c.leaf.rep == 0 {
		return c.readFlat(ctx, first, first+rows, picked)
	}
	if first > c.row {
		if err := c.advanceRepeated(ctx, first-c.row, c.passSlots); err != nil {
			return err
		}
	}
	if picked != nil {
		return c.advanceRepeated(ctx, rows, c.pickingRows(rows, picked))
	}
	return c.advanceRepeated(ctx, rows, func(n int) error {
		c.rep = append(c.rep, c.ahead[:n]...)
		return c.takeSlots(n, nil)
	})
}

// jumpTowards goes to the start of a row's page, if the offset index says that it is a later one.
func (c *columnReader) jumpTowards(ctx context.Context, row int64) error {
	pages := c.pages.locations
	at := pageOf(pages, row)
	if at < 0 || pages[at].firstRow <= c.row {
		return nil
	}
	if c.row, c.ahead = pages[at].firstRow, nil; c.leaf.rep == 0 {
		c.pages.unopened = c.groupRows - c.row
	}
	if err := c.pages.jumpTo(ctx, pages[at]); err != nil {
		return err
	}
	if _, err := c.nextPage(ctx, 0); err != nil {
		return err
	}
	end := c.groupRows
	if at+1 < len(pages) {
		end = pages[at+1].firstRow
	}
	// The index has no checksum, and a wrong row in it would pair values with those of other rows.
	if rows, err := c.rowsInPage(); err != nil || rows == end-c.row {
		return err
	}
	if c.leaf.rep == 0 {
		return errBadOffsetIndex
	}
	// Some writers have ended a page of a list within a row. Their files are sound but for the index.
	c.page.release()
	c.pages.startOver(c.chunk)
	c.row = 0
	return nil
}

// rowsInPage counts those of a page that has just been opened. It is -1 if the page starts within a row.
func (c *columnReader) rowsInPage() (rows int64, err error) {
	if c.leaf.rep == 0 {
		return int64(c.page.left), nil
	}
	decoder := c.page.rep
	for left := c.page.left; left > 0 && err == nil; left -= len(c.repBlock) {
		c.repBlock = resize(c.repBlock, min(left, blockSlots))
		if err = decodeHybrid(&decoder, c.repBlock); rows == 0 && c.repBlock[0] != 0 {
			return -1, err
		}
		rows += int64(bytes.Count(c.repBlock, []byte{0}))
	}
	return rows, err
}

func (c *columnReader) exhausted() bool { return c.page.left == 0 && !c.pages.hasMore() }

// nextPage opens a page, after passing over whole ones of up to skip slots.
func (c *columnReader) nextPage(ctx context.Context, skip int64) (skipped int64, err error) {
	c.page.release()
	if c.page.stored, skipped, err = c.pages.next(ctx, skip); err != nil || c.page.stored == nil {
		return skipped, err
	}
	stored := c.page.stored
	if stored.isIndexed() && c.pages.storedDictionary != nil && !c.levelsOnly {
		if err := c.decodeDictionary(ctx); err != nil {
			return 0, err
		}
	}
	values, err := c.page.openLevels(c.leaf)
	if c.page.left = stored.values; err != nil || c.levelsOnly {
		return skipped, err
	}
	return skipped, c.page.openValues(c.leaf, stored.encoding, values, stored.values)
}

func (c *columnReader) readFlat(ctx context.Context, first, end int64, picked []int32) (err error) {
	// origin is the row that the picked ones count from.
	picking, origin := picked != nil, first
	if picking {
		origin -= int64(picked[0])
	}
	for c.row < end && err == nil {
		if picking {
			first = origin + int64(picked[0])
		}
		if c.row < first && int64(c.page.left) <= first-c.row {
			c.row, c.page.left = c.row+int64(c.page.left), 0
		}
		if c.page.left == 0 {
			var skipped int64
			skipped, err = c.nextPage(ctx, max(first-c.row, 0))
			c.row += skipped
			continue
		}
		n := min(int64(c.page.left), end-c.row, blockSlots)
		switch {
		case c.row < first:
			n = min(n, first-c.row)
			err = c.passSlots(int(n))
		case picking:
			within, _ := slices.BinarySearch(picked, int32(c.row+n-origin))
			c.picks = resize(c.picks, within)
			for i, row := range picked[:within] {
				c.picks[i] = row - picked[0]
			}
			picked, err = picked[within:], c.takeSlots(int(n), c.picks)
		default:
			err = c.takeSlots(int(n), nil)
		}
		c.row += n
	}
	return err
}

// advanceRepeated gives consume the slots of so many rows, whose levels start c.ahead.
// It must see the slot after the last row to know that it is whole.
func (c *columnReader) advanceRepeated(ctx context.Context, rows int64, consume func(slots int) error) error {
	for c.row += rows; !c.exhausted(); {
		if err := c.lookAhead(ctx); err != nil {
			return err
		}
		n := len(c.ahead)
		if starts := int64(bytes.Count(c.ahead, []byte{0})); starts <= rows {
			rows -= starts
		} else {
			n, rows = nthMark(c.marked(0, c.ahead, 0, 0), int(rows)), 0
		}
		err := consume(n)
		if c.ahead = c.ahead[n:]; err != nil || len(c.ahead) > 0 {
			return err
		}
	}
	if rows > 0 {
		return corrupt("it has fewer rows than its row group")
	}
	return nil
}

// pickingRows returns a consumer for advanceRepeated that takes the slots of the picked rows.
func (c *columnReader) pickingRows(rows int64, picked []int32) func(slots int) error {
	// The first entry is for slots that belong to no row, in a damaged file.
	c.wantedRows = resize(c.wantedRows, int(rows)+1)
	wanted, row := c.wantedRows, 0
	clear(wanted)
	for _, position := range picked {
		wanted[position-picked[0]+1] = 1
	}
	return func(n int) error {
		c.picks = resize(c.picks, max(n, 1))
		all, levels := grow(c.rep, n)
		picks, kept, at := c.picks, 0, row
		for slot, level := range c.ahead[:n] {
			at += int((uint(level) - 1) >> 63)
			picks[kept], levels[kept] = int32(slot), level
			kept += int(wanted[at])
		}
		c.rep, row = all[:len(c.rep)+kept], at
		return c.takeSlots(n, picks[:kept])
	}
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
	c.repBlock = resize(c.repBlock, min(c.page.left, blockSlots))
	c.ahead = c.repBlock
	return decodeLevels(&c.page.rep, c.ahead, c.leaf.rep)
}

// marked returns, in one of the scratch's bitmaps, which levels lie in a range.
func (s *readScratch) marked(bitmap int, levels []uint8, least, greatest uint8) []uint64 {
	s.marks[bitmap] = resize(s.marks[bitmap], (len(levels)+63)/64)
	simd.MarkBytes(s.marks[bitmap], levels, least, greatest)
	return s.marks[bitmap]
}
