package keys

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// entry is a row, with the eight bytes of its key that are being sorted by.
type entry struct {
	word uint64
	ref  values.Ref
}

type sorting struct {
	ctx      context.Context
	offsets  [][]int32
	contents [][]byte
	spare    []entry
}

// Sort returns the rows of some results of Ordered, in the order of their keys. Equal ones keep theirs.
func Sort(ctx context.Context, ordered []arrow.Array) ([]values.Ref, error) {
	s, total := sorting{ctx: ctx}, 0
	for _, a := range ordered {
		s.offsets, s.contents, total = append(s.offsets, values.Offsets(a)), append(s.contents, values.Content(a)), total+a.Len()
	}
	entries := fresh[entry](total)[:0]
	for i, a := range ordered {
		for row := range a.Len() {
			entries = append(entries, entry{ref: values.Ref{Array: int32(i), Row: int32(row)}})
		}
	}
	s.spare = fresh[entry](total)
	s.sort(entries, 0)
	refs := make([]values.Ref, total)
	for i, e := range entries {
		refs[i] = e.ref
	}
	return refs, ctx.Err()
}

func (s *sorting) key(ref values.Ref) []byte {
	offsets := s.offsets[ref.Array]
	return s.contents[ref.Array][offsets[ref.Row]:offsets[ref.Row+1]]
}

// load takes each word from some depth of the key, and returns the bits in which they differ.
func (s *sorting) load(entries []entry, depth int) (differing uint64) {
	for i := range entries {
		if key := s.key(entries[i].ref); len(key) >= depth+8 {
			entries[i].word = binary.BigEndian.Uint64(key[depth:])
		} else {
			var padded [8]byte
			copy(padded[:], key[min(depth, len(key)):])
			entries[i].word = binary.BigEndian.Uint64(padded[:])
		}
		differing |= entries[i].word ^ entries[0].word
	}
	return differing
}

// sort takes keys that agree up to some depth. As none is a prefix of another, they all end there if one does.
func (s *sorting) sort(entries []entry, depth int) {
	var differing uint64
	for shared := 0; differing>>56 == 0; depth += shared {
		if len(entries) < 2 || len(s.key(entries[0].ref)) <= depth {
			return
		}
		differing = s.load(entries, depth)
		shared = bits.LeadingZeros64(differing) / 8
	}
	s.sortByWord(entries, differing)
	for start, i := 0, 1; i <= len(entries); i++ {
		if i < len(entries) && entries[i].word == entries[start].word {
			continue
		}
		if i-start > 1 && s.ctx.Err() == nil {
			s.sort(entries[start:i], depth+8)
		}
		start = i
	}
}

// sortByWord deals the entries out by their highest differing byte, so that each part soon fits the cache.
func (s *sorting) sortByWord(entries []entry, differing uint64) {
	const few = 48
	if len(entries) <= few {
		slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.word, b.word) })
		return
	}
	if differing == 0 || s.ctx.Err() != nil {
		return
	}
	shift := uint(max(bits.Len64(differing)-8, 0)) & 63
	var ends [256]int
	for _, e := range entries {
		ends[byte(e.word>>shift)]++
	}
	start := 0
	for digit, count := range ends {
		ends[digit], start = start, start+count
	}
	for _, e := range entries {
		s.spare[ends[byte(e.word>>shift)]] = e
		ends[byte(e.word>>shift)]++
	}
	copy(entries, s.spare)
	start = 0
	for _, end := range ends {
		if end-start > 1 {
			s.sortByWord(entries[start:end], differing&(1<<shift-1))
		}
		start = end
	}
}
