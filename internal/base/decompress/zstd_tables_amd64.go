//go:build !purego

package decompress

import (
	"math/bits"

	"github.com/delta/delta/internal/base/simd"
)

const mostSymbols = 64

// readTable sets up one code by its mode, and returns where its description ends.
func (s *sequenceDecoder) readTable(code int, mode uint8, src []byte, at int) (end int, valid bool) {
	const usual, oneSymbol, described = 0, 1, 2
	kind := &codeKinds[code]
	switch mode {
	case usual:
		s.buildTable(code, kind.usual, kind.usualLog)
	case oneSymbol:
		if at >= len(src) || int(src[at]) >= len(kind.symbols) {
			return 0, false
		}
		s.tables[code][0], s.logs[code] = kind.symbols[src[at]], 0
		at++
	case described:
		var room [mostSymbols]int16
		counts, log, size := readDistribution(room[:0:len(kind.symbols)], src[at:], kind.largestLog)
		if counts == nil {
			return 0, false
		}
		s.buildTable(code, counts, log)
		at += size
	}
	return at, s.logs[code] >= 0
}

// readDistribution returns how many of 1<<log states each symbol has, and the bytes that say so.
// A count of -1 is one state that is used less than that. The counts are nil if they are invalid.
func readDistribution(counts []int16, src []byte, largestLog int) (_ []int16, log, size int) {
	if log = int(simd.BitsAt(src, 0)&15) + 5; log > largestLog {
		return nil, 0, 0
	}
	position := 4
	for left := 1 << log; left > 0; {
		if len(counts) == cap(counts) {
			return nil, 0, 0
		}
		// The value is up to left+1, and the smallest ones take a bit less.
		width := bits.Len(uint(left + 1))
		ahead, half, short := int(simd.BitsAt(src, position)), 1<<(width-1), 1<<width-left-2
		value := ahead & (half - 1)
		if position += width - 1; value >= short {
			if position++; ahead&half != 0 {
				value += half - short
			}
		}
		counts, left = append(counts, int16(value-1)), left-max(value-1, 1-value)
		for zeros := 3; value == 1 && zeros == 3; position += 2 {
			if zeros = int(simd.BitsAt(src, position) & 3); zeros > cap(counts)-len(counts) {
				return nil, 0, 0
			}
			counts = append(counts, make([]int16, zeros)...)
		}
	}
	return counts, log, (position + 7) / 8
}

// buildTable takes counts that add up to 1<<log.
func (s *sequenceDecoder) buildTable(code int, counts []int16, log int) {
	var symbolOf [1 << largestFSELog]uint8
	var next [mostSymbols]uint16
	size := 1 << log
	usualEnd := size
	for symbol, count := range counts {
		if next[symbol] = uint16(count); count < 0 {
			usualEnd--
			symbolOf[usualEnd], next[symbol] = uint8(symbol), 1
		}
	}
	step, state := size>>1+size>>3+3, 0
	for symbol, count := range counts {
		for range count {
			symbolOf[state] = uint8(symbol)
			for state = (state + step) & (size - 1); state >= usualEnd && state != 0; {
				state = (state + step) & (size - 1)
			}
		}
	}
	table, symbols := s.tables[code][:size], codeKinds[code].symbols
	for state := range table {
		symbol := symbolOf[state] % mostSymbols
		rank, meaning := next[symbol], symbols[symbol]
		next[symbol]++
		stateBits := uint8(log + 1 - bits.Len16(rank))
		table[state] = fseEntry{stateBits, meaning.extraBits, rank<<(stateBits&15) - uint16(size), meaning.base}
	}
	s.logs[code] = log
}
