package curve

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// axis cuts one column's values into ranks of equal share.
type axis struct {
	// bounds are one fewer than a power of two.
	bounds [][]byte
	// heads holds the start of each bound, which settles most comparisons.
	heads []uint64
}

// head returns the eight bytes of a key after the one that tells null, which gives zero.
func head(key []byte) uint64 {
	var padded [8]byte
	copy(padded[:], key[1:])
	return binary.BigEndian.Uint64(padded[:])
}

// ranks counts, for each row, the bounds below its key.
func (a *axis) ranks(column arrow.Array, rows int) []uint32 {
	const together = 1024
	ranks := make([]uint32, rows)
	heads, areWhole := values.NumberKeys(column)
	var key []byte
	for row := 0; row < rows && !areWhole; row++ {
		key = values.AppendKey(key[:0], column, row)
		heads = append(heads, head(key))
	}
	for from := 0; from < rows; from += together {
		a.search(ranks[from:min(from+together, rows)], heads[from:])
	}
	for row, low := range ranks {
		// Only the head of a null can be that of another number.
		if (!areWhole || heads[row] == 0) && int(low) < len(a.heads) && a.heads[low] == heads[row] {
			if key = values.AppendKey(key[:0], column, row); bytes.Compare(a.bounds[low], key) < 0 {
				ranks[row] += uint32(sort.Search(len(a.bounds)-int(low), func(i int) bool { return bytes.Compare(a.bounds[int(low)+i], key) >= 0 }))
			}
		}
	}
	return ranks
}

// search counts the bounds with a lower head. It takes each step for all rows, so that none waits for its own last one.
func (a *axis) search(ranks []uint32, heads []uint64) {
	heads = heads[:len(ranks)]
	for size := uint32(len(a.heads)+1) / 2; size > 0; size /= 2 {
		middles := a.heads[size-1:]
		for i, low := range ranks {
			// A branch here would be guessed wrong half of the time.
			_, below := bits.Sub64(middles[low], heads[i], 0)
			ranks[i] = low + size&-uint32(below)
		}
	}
}
