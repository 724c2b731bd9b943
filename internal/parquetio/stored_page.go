package parquetio

import (
	"context"
	"hash/crc32"
)

// storedPage is a page on its way from the file to being decoded.
type storedPage struct {
	pageHeader
	// offset is that of its header, which takes headerSize.
	offset     int64
	headerSize int
	// stored is its body as in the file, and lies in held.
	stored []byte
	held   *block
	// levels are those that a pageDataV2 keeps apart, and content is the rest, decompressed.
	levels, content []byte
	decompressed    *buffer
	// unpacked is closed when the background has finished with the page, and nil if it never had it.
	unpacked chan struct{}
	err      error
}

func (p *storedPage) isData() bool { return p.kind == pageData || p.kind == pageDataV2 }

func (p *storedPage) isIndexed() bool {
	return p.encoding == encodingDictionary || p.encoding == encodingPlainDictionary
}

// peekPage reads the header of the next page, and stays before it.
func (s *chunkStream) peekPage(ctx context.Context) (*storedPage, error) {
	for want := int64(1); ; {
		window, err := s.peek(ctx, int(want))
		if err != nil {
			return nil, err
		}
		r := thriftReader{rest: window, wire: wireStruct}
		header := decodePageHeader(&r)
		if r.endedEarly() && int64(len(window)) < s.left() {
			want = min(2*int64(len(window)), s.left())
			continue
		}
		return &storedPage{pageHeader: header, offset: s.offset, headerSize: len(window) - len(r.rest)}, r.err
	}
}

func (p *storedPage) wholeSize() int64 { return int64(p.headerSize) + int64(p.size) }

// readBody passes over the page that was peeked at, and gives it its bytes.
func (s *chunkStream) readBody(ctx context.Context, p *storedPage) error {
	whole, held, err := s.take(ctx, int(p.wholeSize()))
	if err == nil {
		p.stored, p.held = whole[p.headerSize:], held
	}
	return err
}

// unpack checks and decompresses the stored bytes.
func (p *storedPage) unpack(c codec) (err error) {
	defer recoverCorrupt(&err)
	if p.hasCRC && crc32.ChecksumIEEE(p.stored) != p.crc {
		return corrupt("a page does not match its checksum")
	}
	apart := 0
	if p.kind == pageDataV2 {
		apart = p.repSize + p.defSize
	}
	p.levels, p.content = p.stored[:apart], p.stored[apart:]
	switch {
	case c == codecNone || p.kind == pageDataV2 && p.uncompressed:
		return nil
	case p.rawSize == apart:
		p.content = nil
		return nil
	}
	if p.decompressed, err = c.decompress(p.content, p.rawSize-apart); err != nil {
		return err
	}
	if p.content = p.decompressed.bytes; apart == 0 {
		p.held.release()
		p.held, p.stored, p.levels = nil, nil, nil
	}
	return nil
}

func (p *storedPage) unpackInBackground(c codec) {
	p.unpacked = make(chan struct{})
	go func() {
		defer close(p.unpacked)
		p.err = p.unpack(c)
	}()
}

func (p *storedPage) release() {
	if p == nil {
		return
	}
	if p.unpacked != nil {
		<-p.unpacked
	}
	p.held.release()
	p.decompressed.release()
}
