package parquetio

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"sync"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/poison"
)

// A smaller page is not worth a goroutine.
const overlapBytes = 32 << 10

// sealedPage is a page as it is stored: its header, then its compressed body.
type sealedPage struct {
	stored *buffer
	header pageHeader
	err    error
}

var compressions = sync.Pool{New: func() any { return new(buffer) }}

func seal(codec codec, header pageHeader, body []byte) (page sealedPage) {
	defer func() {
		if cause := recover(); cause != nil {
			page.err = fmt.Errorf("compress a page: %w", errs.Internal(cause))
		}
	}()
	if len(body) > math.MaxInt32/8*7 {
		return sealedPage{err: errors.New("a value is too large for a Parquet page")}
	}
	compressed := compressions.Get().(*buffer)
	defer func() {
		poison.Fill(compressed.bytes)
		compressions.Put(compressed)
	}()
	if compressed.bytes, page.err = codec.compress(compressed.bytes, body); page.err != nil {
		return page
	}
	header.rawSize, header.size, header.crc = len(body), len(compressed.bytes), crc32.ChecksumIEEE(compressed.bytes)
	stored := newBuffer(maxWrittenHeader + header.size)
	stored.bytes = append(header.encode(stored.bytes[:0]), compressed.bytes...)
	return sealedPage{stored: stored, header: header}
}

// startSealing takes over the body of a data page. A page is counted only when
// the next one starts, so that where a file ends does not depend on timing.
func (c *columnWriter) startSealing(header pageHeader, body *buffer) error {
	if err := c.finishSealing(); err != nil {
		return err
	}
	done, codec := make(chan sealedPage, 1), c.codec
	c.sealing, c.sealingBytes = done, len(body.bytes)
	work := func() {
		page := seal(codec, header, body.bytes)
		body.release()
		done <- page
	}
	// The first page shows how well the column compresses, which Size relies on.
	if c.overlaps && c.rawBytes > 0 && c.sealingBytes >= overlapBytes {
		go work()
		return nil
	}
	work()
	return c.finishSealing()
}

func (c *columnWriter) finishSealing() error {
	if c.sealing == nil {
		return nil
	}
	page := <-c.sealing
	if c.sealing, c.sealingBytes = nil, 0; page.err == nil {
		c.pages = append(c.pages, c.count(page))
	}
	return page.err
}

// count adds a page to the sizes of the chunk and the column.
func (c *columnWriter) count(page sealedPage) *buffer {
	size, raw, compressed := int64(len(page.stored.bytes)), int64(page.header.rawSize), int64(page.header.size)
	c.chunk.size, c.chunk.rawSize = c.chunk.size+size, c.chunk.rawSize+size-compressed+raw
	c.rawBytes, c.encodedBytes = c.rawBytes+raw, c.encodedBytes+compressed
	return page.stored
}
