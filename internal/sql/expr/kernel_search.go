package expr

import (
	"math"
	"math/bits"

	"github.com/delta/delta/internal/base/simd"
)

// searchShare says that searching all the bytes of a column costs about as much
// as trying a pattern on one row in so many.
const searchShare = 12

// markInOrder narrows rows to those that hold the literals, one after another. It
// stops early, and reports false, once so few are left that they are better tried one by one.
func (b batch) markInOrder(v vector, rows bitmap, literals []string) (_ bitmap, searched bool) {
	const mostLiterals = 8
	few := b.rows / searchShare
	if b.count(rows) <= few {
		return rows, false
	}
	content, offsets := v.content(), b.rebased(v.offsets)
	counts := sampleBytes(content)
	rarest, lowest := 0, math.Inf(1)
	for i, literal := range literals {
		if _, chance := counts.probes(literal); chance < lowest {
			rarest, lowest = i, chance
		}
	}
	hits := b.occurrences(content, literals[rarest], &counts)
	if places, all := firstPlaces(borrow[int32](b, few), hits); all {
		return b.and(rows, b.rowsAt(places, offsets)), false
	}
	left := append(borrow[int32](b, b.rows)[:0], b.rowsOf(rows)...)
	cursors := append(borrow[int32](b, len(offsets))[:0], offsets...)
	done := 0
	for ; done < min(len(literals), mostLiterals) && len(left) > few; done++ {
		mark, places := b.mark(), hits
		if done != rarest {
			places = b.occurrences(content, literals[done], &counts)
		}
		search := literalSearch{literals[done], places, v.data, int(v.offsets[0])}
		left = search.pass(left, cursors, offsets[1:])
		b.release(mark)
	}
	out := b.none()
	for _, row := range left {
		out.put(int(row), true)
	}
	return out, done == len(literals)
}

// byteCounts is how often each byte occurs in a sample.
type byteCounts [256]uint16

const sampleSize = 512

func sampleBytes(content []byte) (counts byteCounts) {
	// Short runs, since single bytes at one distance could all be the same part of a record.
	const run = 32
	for start := 0; start < len(content); start += max(len(content)/(sampleSize/run), run) {
		for _, c := range content[start:min(start+run, len(content))] {
			counts[c]++
		}
	}
	return counts
}

// probes chooses the rarest bytes of a literal, and guesses the chance of finding them all at a position.
func (c *byteCounts) probes(literal string) (probes [3]simd.Probe, chance float64) {
	chance = 1
	for i := range probes {
		best := -1
		for at := range len(literal) {
			taken := i > 0 && at == probes[0].Distance || i > 1 && at == probes[1].Distance
			if !taken && (best < 0 || c[literal[at]] < c[literal[best]]) {
				best = at
			}
		}
		if best < 0 {
			probes[i] = probes[0]
			continue
		}
		probes[i] = simd.Probe{Distance: best, Byte: literal[best]}
		chance *= float64(c[literal[best]]+1) / sampleSize
	}
	return probes, chance
}

// occurrences has a bit for each byte, set where a literal may start, and then two clear words.
func (b batch) occurrences(content []byte, literal string, counts *byteCounts) bitmap {
	places := borrow[uint64](b, wordsFor(len(content))+2)
	probes, _ := counts.probes(literal)
	simd.MarkProbes(places, content, probes)
	clear(places[len(places)-2:])
	return places
}

// firstPlaces lists as many set bits as there is room for, and reports whether those are all.
func firstPlaces(room []int32, hits bitmap) (places []int32, all bool) {
	n := 0
	for i, word := range hits {
		for ; word != 0; word &= word - 1 {
			if n == len(room) {
				return room, false
			}
			room[n] = int32(64*i + bits.TrailingZeros64(word))
			n++
		}
	}
	return room[:n], true
}

// rowsAt returns the rows that hold some bytes.
func (b batch) rowsAt(places, offsets []int32) bitmap {
	const stride = 16
	out, row := b.none(), 0
	for _, at := range places {
		for row+stride < len(offsets) && offsets[row+stride] <= at {
			row += stride
		}
		for offsets[row+1] <= at {
			row++
		}
		out.put(row, true)
	}
	return out
}

// literalSearch counts positions from base, where the first row starts in data.
type literalSearch struct {
	literal string
	places  bitmap
	data    []byte
	base    int
}

// skipped returns the distance to the next place, or 64 if it is not among so many.
func (m bitmap) skipped(from int) int {
	return bits.TrailingZeros64(m[from>>6]>>(from&63) | m[from>>6+1]<<1<<(^from&63))
}

// pass moves each row's cursor past the next occurrence, and drops the rows that have none.
func (s *literalSearch) pass(rows, cursors, ends []int32) []int32 {
	kept, size := 0, len(s.literal)
	word, mask := firstWord(s.literal)
	for _, row := range rows {
		at, last := int(cursors[row]), int(ends[row])-size
		at += s.places.skipped(at)
		// Whether a row has the literal cannot be predicted, but whether this look has settled that can.
		if bit(at <= last)&(bit(wordAt(s.data, s.base+at)&mask != word)|bit(size > wordBytes)) != 0 {
			at = s.next(at, last)
		}
		rows[kept], cursors[row] = row, int32(at+size)
		kept += int(bit(at <= last))
	}
	return rows[:kept]
}

// next returns the first occurrence from at to last, or else a later position.
func (s *literalSearch) next(at, last int) int {
	for at <= last && string(s.data[s.base+at:][:len(s.literal)]) != s.literal {
		at += 1 + s.places.skipped(at+1)
	}
	return at
}
