//go:build !purego

package decompress

// patterns repeat the first bytes of a vector, by their number. The generators know the layout.
type patterns struct {
	positions [16][64]uint8
	// steps is the most of 32 bytes that is whole periods.
	steps [16]uint8
}

func (p *patterns) fill() {
	for period := 1; period < len(p.positions); period++ {
		p.steps[period] = uint8(32 - 32%period)
		for i := range p.positions[period] {
			p.positions[period][i] = uint8(i % period)
		}
	}
}

// copyMatch repeats earlier bytes of dst, and reports whether they are there and fit.
func copyMatch(dst []byte, written, offset, length int) (nowWritten int, valid bool) {
	if offset <= 0 || offset > written || length > len(dst)-written {
		return 0, false
	}
	for from, end := written-offset, written+length; written < end; {
		written += copy(dst[written:end], dst[from:written])
	}
	return written, true
}

// littleEndian reads a number of up to eight bytes.
func littleEndian(b []byte) (number int) {
	for i, part := range b {
		number |= int(part) << (8 * i)
	}
	return number
}
