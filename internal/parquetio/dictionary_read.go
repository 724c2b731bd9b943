package parquetio

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/simd"
)

// decodedDictionary holds a chunk's dictionary, converted to the type that is read.
type decodedDictionary struct {
	count int
	// start and end are where it lies in the file.
	start, end int64
	// data has the values side by side. If they vary in width, each follows its length, which is at its start.
	data   []byte
	starts []uint32
	memory Lease
	// array holds the same values in memory of its own, once it has been asked for.
	array arrow.Array
}

func (d *decodedDictionary) release() {
	d.memory.End()
	*d = decodedDictionary{}
}

func (c *columnReader) decodeDictionary(ctx context.Context) error {
	page := dataPage{}
	defer page.release()
	var err error
	if page.stored, err = c.pages.loadDictionary(ctx); err != nil {
		return err
	}
	stored := page.stored
	if stored.encoding != encodingPlain && stored.encoding != encodingPlainDictionary {
		return fmt.Errorf("encoding number %d is not supported for a dictionary", stored.encoding)
	}
	if err := page.openValues(c.leaf, encodingPlain, stored.content, stored.values); err != nil {
		return err
	}
	if stored.values > len(page.plain)/max(c.leaf.width(), 1) {
		return errShortPage
	}
	if len(c.keptIndexes) > 0 {
		return corrupt("it has more than one dictionary")
	}
	d := &c.dictionary
	d.release()
	d.count, d.start, d.end = stored.values, stored.offset, stored.offset+stored.wholeSize()
	switch {
	case c.convert != nil:
		converted := vector{width: c.values.width}
		converted.start(&d.memory, d.count)
		_, err = c.appendPlain(&converted, page.plain, d.count, nil)
		d.data = converted.data
		return err
	case stored.decompressed != nil && page.transcoded == nil:
		d.data, d.memory.buffers, stored.decompressed = page.plain, append(d.memory.buffers, stored.decompressed), nil
	default:
		d.data = append(d.memory.take(len(page.plain)+simd.SizedSlack), page.plain...)
	}
	if c.values.width > 0 {
		d.data = d.data[:d.count*c.values.width]
		return nil
	}
	d.starts = Lend[uint32](&d.memory, d.count)[:d.count]
	_, err = locateSized(d.starts, d.data)
	d.data = d.data[:min(cap(d.data), len(d.data)+simd.SizedSlack)]
	return err
}

// appendEntries adds entries of the dictionary.
func (c *columnReader) appendEntries(to *vector, indexes []uint32) error {
	if to.width > 0 {
		return gatherFixed(to.extend(len(indexes)), c.dictionary.data, to.width, indexes)
	}
	c.starts = resize(c.starts, len(indexes))
	if err := gather(c.starts, c.dictionary.starts, indexes); err != nil {
		return err
	}
	return to.appendSizedAt(c.dictionary.data, c.starts)
}
