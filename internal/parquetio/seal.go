package parquetio

import (
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
)

const (
	// pageHeadroom comes before a body, for its header and what makes it a literal of its codec.
	pageHeadroom = maxWrittenHeader + 16
	// One page in probeInterval is compressed whole, to see whether the others are worth it.
	probeInterval = 16
	// sampleBytes of the others show that the data has not changed. A page of twice that is simply compressed.
	sampleBytes = 2 << 10
)

// texture is how some pages take to compression.
type texture uint8

const (
	ordinary texture = iota
	incompressible
	// smallSteps suit compressSteps.
	smallSteps
)

// writtenPage is a page on its way into a file.
type writtenPage struct {
	header pageHeader
	codec  codec
	// held has the body after pageHeadroom. Once the page is sealed it has bytes, which are as they are stored.
	held  *buffer
	bytes []byte
	// likely is the texture of pages like it.
	likely texture
	// words counts the 64-bit integers that end the body, if those are its values.
	words int
	err   error

	// The rest is for the page index.
	firstRow int64
	nulls    int
	bounds   bounds
}

func newWrittenPage(codec codec, header pageHeader, bodySize int) *writtenPage {
	p := &writtenPage{header: header, codec: codec, held: newBuffer(pageHeadroom + bodySize + values.ShortCopy)}
	p.held.bytes = p.held.bytes[:pageHeadroom]
	return p
}

func (p *writtenPage) append(b []byte) { p.held.bytes = append(p.held.bytes, b...) }

func (p *writtenPage) body() []byte { return p.held.bytes[pageHeadroom:] }

// sealData seals a data page, or has another goroutine do that.
func (c *columnWriter) sealData(w *workspace, page *writtenPage) {
	h := &c.habits
	switch {
	case len(page.body()) < 2*sampleBytes:
		page.seal(w)
		return
	case h.pages%probeInterval == 0:
		h.texture = page.probe(w)
	default:
		page.likely = h.texture
		w.sealOrShare(page)
	}
	h.pages++
}

// probe seals the page, and returns its texture.
func (p *writtenPage) probe(w *workspace) texture {
	stepsSize := math.MaxInt
	if len(p.body()) >= sharedPageBytes && p.takesSteps(w) {
		stepsSize = len(w.compressed)
	}
	switch p.seal(w); {
	case stepsSize <= p.header.size+p.header.size/32:
		return smallSteps
	case !p.codec.isWorthwhile(p.header.rawSize, p.header.size):
		return incompressible
	}
	return ordinary
}

// takesSteps leaves the compressed body in the workspace if it reports true.
func (p *writtenPage) takesSteps(w *workspace) (suits bool) {
	if p.codec == codecSnappy && p.words > 0 {
		w.compressed, suits = compressSteps(w.compressed, p.body(), p.words)
	}
	return suits
}

// seal compresses the body and puts the header before it.
func (p *writtenPage) seal(w *workspace) {
	defer func() {
		if cause := recover(); cause != nil {
			p.err = fmt.Errorf("compress a page: %w", errs.Internal(cause))
		}
	}()
	if p.header.rawSize = len(p.body()); p.header.rawSize > math.MaxInt32/8*7 {
		p.err = errors.New("a value is too large for a Parquet page")
		return
	}
	start, err := p.compress(w)
	if p.err = err; err != nil {
		return
	}
	stored := p.held.bytes[start:]
	p.header.size, p.header.crc = len(stored), crc32.ChecksumIEEE(stored)
	w.compressed = p.header.encode(w.compressed[:0])
	p.bytes = p.held.bytes[start-len(w.compressed):]
	copy(p.bytes, w.compressed)
}

// compress returns where the result starts in held. A body that is not worth compressing stays where it is.
func (p *writtenPage) compress(w *workspace) (start int, err error) {
	body, asItIs := p.body(), p.codec == codecNone
	if p.likely == incompressible && !asItIs && len(body) <= longestLiteral {
		if w.compressed, err = p.codec.compress(w.compressed, body[len(body)/2:][:sampleBytes]); err != nil {
			return 0, err
		}
		asItIs = len(w.compressed) > sampleBytes*7/8
	}
	switch {
	case p.codec == codecNone:
		return pageHeadroom, nil
	case asItIs && p.codec == codecSnappy:
		w.compressed = appendSnappyLiteralHeader(w.compressed[:0], len(body), len(body))
		start = pageHeadroom - len(w.compressed)
		copy(p.held.bytes[start:], w.compressed)
		return start, nil
	case asItIs && p.codec == codecZstd:
		w.compressed = appendRawZstd(w.compressed[:0], body)
	case p.likely == smallSteps && p.takesSteps(w):
	default:
		if w.compressed, err = p.codec.compress(w.compressed, body); err != nil {
			return 0, err
		}
	}
	// The row group holds on to this, so it should be no larger than it must.
	p.held.release()
	p.held = newBuffer(maxWrittenHeader + len(w.compressed))
	copy(p.held.bytes[maxWrittenHeader:], w.compressed)
	return maxWrittenHeader, nil
}
