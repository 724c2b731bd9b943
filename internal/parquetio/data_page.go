package parquetio

import (
	"fmt"
	"math/bits"
)

// dataPage is the page being decoded.
type dataPage struct {
	// left counts the slots that are not yet taken.
	left     int
	def, rep hybridDecoder
	// Values come from indexes if indexed, and otherwise from plain.
	indexed bool
	indexes hybridDecoder
	plain   []byte

	stored     *storedPage
	transcoded *buffer
}

func (p *dataPage) release() {
	p.stored.release()
	p.transcoded.release()
	*p = dataPage{}
}

// openLevels returns the bytes of the page's values.
func (p *dataPage) openLevels(leaf *node) (values []byte, err error) {
	s := p.stored
	if s.kind == pageDataV2 {
		p.rep = hybridDecoder{rest: s.levels[:s.repSize], width: bits.Len8(leaf.rep)}
		p.def = hybridDecoder{rest: s.levels[s.repSize:], width: bits.Len8(leaf.def)}
		return s.content, nil
	}
	if p.rep, values, err = cutLevels(s.content, s.repEncoding, leaf.rep, s.values); err != nil {
		return nil, err
	}
	p.def, values, err = cutLevels(values, s.defEncoding, leaf.def, s.values)
	return values, err
}

func cutLevels(body []byte, e encoding, greatest uint8, n int) (d hybridDecoder, rest []byte, err error) {
	d.width = bits.Len8(greatest)
	switch {
	case greatest == 0:
		return d, body, nil
	case e == encodingRLE:
		d.rest, rest, err = cutSized(body)
		return d, rest, err
	case e != encodingBitPacked:
		return d, nil, fmt.Errorf("encoding number %d is not supported for levels", e)
	case n*d.width > 8*len(body):
		return d, nil, errShortPage
	}
	// This old encoding packs from the most significant bit.
	levels := make([]uint8, n)
	for bit := range n * d.width {
		levels[bit/d.width] = levels[bit/d.width]<<1 | body[bit/8]>>(7-bit%8)&1
	}
	d.rest = appendPacked(nil, levels, d.width)
	return d, body[(n*d.width+7)/8:], nil
}

func (p *dataPage) openValues(leaf *node, e encoding, data []byte, limit int) (err error) {
	switch {
	case len(data) == 0: // a page of nulls
	case e == encodingDictionary || e == encodingPlainDictionary:
		if data[0] > 32 {
			return corrupt("dictionary indexes claim %d bits", data[0])
		}
		p.indexed, p.indexes = true, hybridDecoder{rest: data[1:], width: int(data[0])}
	case e == encodingPlain && leaf.physical != typeBoolean:
		p.plain = data
	default:
		if p.transcoded, err = transcode(e, data, leaf, limit); err == nil {
			p.plain = p.transcoded.bytes
		}
	}
	return err
}
