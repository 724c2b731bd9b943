package parquetio

import (
	"context"
	"runtime"
	"sort"
)

const (
	// Reading ahead starts after so many pages in a row, none of them skipped.
	pagesInEarnest = 3
	// A smaller page is not worth a goroutine, and a larger one not its memory.
	smallestPageAhead, largestPageAhead = 32 << 10, 8 << 20
)

// pageReader finds the pages of a column chunk that are wanted.
type pageReader struct {
	codec  codec
	stream chunkStream
	// unopened counts the slots of the pages to come. After a jump in a list, there are fewer.
	unopened int64
	jumped   bool
	// locations is the offset index, if it has been read.
	locations []pageLocation
	// storedDictionary is a dictionary page that no page has needed yet. Writers give a
	// dictionary up once it is full, so later pages may never need it.
	storedDictionary *chunkStream

	// readsAhead is for a column that is too much work for one core. Queued pages
	// come before those of the stream, and are decompressed in the background.
	readsAhead bool
	inARow     int
	queued     []*storedPage
}

func (r *pageReader) close() {
	for _, p := range r.queued {
		p.release()
	}
	r.stream.close()
	r.dropStoredDictionary()
}

func (r *pageReader) dropStoredDictionary() {
	if r.storedDictionary != nil {
		r.storedDictionary.close()
		r.storedDictionary = nil
	}
}

func (r *pageReader) hasMore() bool {
	return r.unopened > 0 && (!r.jumped || len(r.queued) > 0 || r.stream.left() > 0)
}

// next returns the next data page that has slots, decompressed. It first passes over
// whole pages of up to skip slots in all, and returns how many; if that is all of
// skip, it returns no page.
func (r *pageReader) next(ctx context.Context, skip int64) (_ *storedPage, skipped int64, err error) {
	for skip == 0 || skipped < skip {
		p, err := r.peek(ctx)
		if err != nil {
			return nil, 0, err
		}
		if p.isData() {
			if r.unopened -= int64(p.values); r.unopened < 0 {
				return nil, 0, corrupt("its pages hold more values than the footer says")
			}
		}
		switch {
		case p.kind == pageDictionary:
			err = r.setDictionaryAside(ctx, p.wholeSize())
		case !p.isData():
			r.pass(p)
		case int64(p.values) <= skip-skipped:
			r.pass(p)
			skipped += int64(p.values)
		default:
			return p, skipped, r.load(ctx, p)
		}
		if err != nil {
			return nil, 0, err
		}
	}
	return nil, skipped, nil
}

func (r *pageReader) peek(ctx context.Context) (*storedPage, error) {
	if len(r.queued) > 0 {
		return r.queued[0], nil
	}
	return r.stream.peekPage(ctx)
}

func (r *pageReader) pass(p *storedPage) {
	if r.inARow = 0; len(r.queued) == 0 {
		r.stream.advance(p.wholeSize())
		return
	}
	r.queued = r.queued[1:]
	p.release()
}

func (r *pageReader) setDictionaryAside(ctx context.Context, size int64) (err error) {
	r.dropStoredDictionary()
	r.storedDictionary, err = r.stream.setAside(ctx, size)
	return err
}

func (r *pageReader) load(ctx context.Context, p *storedPage) error {
	if len(r.queued) > 0 {
		r.queued = r.queued[1:]
	} else if err := r.stream.readBody(ctx, p); err != nil {
		return err
	}
	if r.inARow++; r.readsAhead && r.inARow >= pagesInEarnest {
		r.readAhead(ctx)
	}
	if p.unpacked == nil {
		return p.unpack(r.codec)
	}
	<-p.unpacked
	return p.err
}

func (r *pageReader) readAhead(ctx context.Context) {
	for len(r.queued) < min(runtime.GOMAXPROCS(0), 8) && r.stream.left() > 0 {
		offset := r.stream.offset
		p, err := r.stream.peekPage(ctx)
		if err == nil && (!p.isData() || p.rawSize < smallestPageAhead || p.rawSize > largestPageAhead) {
			return
		}
		if err == nil {
			err = r.stream.readBody(ctx, p)
		}
		if err != nil {
			// If the page is wanted, it is read again, and the error comes then.
			r.stream.hold(nil, nil)
			r.stream.offset, r.readsAhead = offset, false
			return
		}
		p.unpackInBackground(r.codec)
		r.queued = append(r.queued, p)
	}
}

// pageOf returns the position in the offset index of the page that holds a row.
func pageOf(locations []pageLocation, row int64) int {
	return sort.Search(len(locations), func(i int) bool { return locations[i].firstRow > row }) - 1
}

// jumpTo passes over all that lies before a page.
func (r *pageReader) jumpTo(ctx context.Context, page pageLocation) error {
	if before := r.locations[0].offset - r.stream.offset; before > 0 {
		if err := r.setDictionaryAside(ctx, before); err != nil {
			return err
		}
	}
	for len(r.queued) > 0 && r.queued[0].offset < page.offset {
		r.pass(r.queued[0])
	}
	next := r.stream.offset
	if len(r.queued) > 0 {
		next = r.queued[0].offset
	}
	if next > page.offset {
		return errBadOffsetIndex
	}
	if next < page.offset {
		r.stream.advance(page.offset - next)
		r.inARow = 0
	}
	r.jumped = true
	return nil
}

// startOver goes back to the start of the chunk, and gives up its offset index.
func (r *pageReader) startOver(c *chunk) {
	r.close()
	*r = pageReader{codec: r.codec, stream: chunkStream{offset: c.start(), end: r.stream.end, source: r.stream.source}, unopened: c.values}
}

var errBadOffsetIndex = corrupt("its offset index disagrees with its pages")

// loadDictionary returns the dictionary page that was set aside, decompressed.
func (r *pageReader) loadDictionary(ctx context.Context) (*storedPage, error) {
	defer r.dropStoredDictionary()
	stream := r.storedDictionary
	if _, err := stream.peek(ctx, int(stream.left())); err != nil {
		return nil, err
	}
	p, err := stream.peekPage(ctx)
	if err != nil {
		return nil, err
	}
	if p.kind != pageDictionary {
		return nil, errBadOffsetIndex
	}
	if err := stream.readBody(ctx, p); err != nil {
		return nil, err
	}
	return p, p.unpack(r.codec)
}
