package values

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// spans returns the offsets of the result. Unless it has runs, it also returns where each row starts in its source.
func (p picks) spans(arrays []arrow.Array) (offsets, starts []int32) {
	sources := each(arrays, Offsets)
	offsets = make([]int32, len(p.rows)+1)
	var total int64
	if p.runs != nil {
		p.eachRun(func(from, to int, source, row int32) {
			own := sources[source][row : int(row)+to-from+1]
			shiftOffsets(offsets[from:], own, int32(total)-own[0])
			total += int64(own[to-from] - own[0])
		})
	} else {
		starts = make([]int32, len(p.rows))
		total = p.spanRows(sources, offsets[1:], starts)
	}
	if total > math.MaxInt32 {
		panic(errTooLarge)
	}
	return offsets, starts
}

func shiftOffsets(out, offsets []int32, by int32) {
	out = out[:len(offsets)]
	for i, offset := range offsets {
		out[i] = offset + by
	}
}

func (p picks) spanRows(sources [][]int32, ends, starts []int32) (total int64) {
	// A loop that does little else has many visits to memory under way.
	if only := sources[0]; p.sources == nil && !p.hasNull {
		for i, row := range p.rows {
			starts[i], ends[i] = only[row], only[row+1]
		}
	} else {
		for i, row := range p.rows {
			if row >= 0 {
				both := sources[p.source(i)][row : row+2]
				starts[i], ends[i] = both[0], both[1]
			}
		}
	}
	for i, start := range starts {
		total += int64(ends[i] - start)
		ends[i] = int32(total)
	}
	return total
}

func (p picks) bytes(arrays []arrow.Array, offsets, starts []int32) *memory.Buffer {
	size := int(offsets[len(p.rows)])
	contents, out := each(arrays, Content), make([]byte, size+ShortCopy)
	if p.runs != nil {
		sources := each(arrays, Offsets)
		p.eachRun(func(from, to int, source, row int32) {
			copy(out[offsets[from]:offsets[to]], contents[source][sources[source][row]:])
		})
	}
	p.copyRows(out, contents, offsets, starts)
	return memory.NewBufferBytes(out[:size])
}

func (p picks) copyRows(out []byte, contents [][]byte, offsets, starts []int32) {
	const together = 256
	var texts [together][]byte
	for from := 0; from < len(starts); from += together {
		part, bounds := texts[:min(together, len(starts)-from)], offsets[from:]
		// Touching the rows first lets their misses of the cache overlap. The branches on their lengths would not.
		for i := range part {
			if part[i] = nil; bounds[i+1] > bounds[i] {
				part[i] = contents[p.source(from+i)][starts[from+i]:]
				out[bounds[i]] = part[i][0]
			}
		}
		for i, text := range part {
			CopyShort(out[bounds[i]:], text, int(bounds[i+1]-bounds[i]))
		}
	}
}

// elements returns the picks from the elements of some lists.
func (p picks) elements(lists []arrow.Array, offsets, starts []int32) picks {
	if p.runs != nil {
		all := each(lists, Offsets)
		for i, row := range p.rows {
			starts = append(starts, all[p.source(i)][row])
		}
	}
	rows := elementRows(offsets, starts)
	if p.sources == nil {
		return newPicks(nil, rows)
	}
	sources := make([]int32, len(rows))
	for i, source := range p.sources {
		for at := offsets[i]; at < offsets[i+1]; at++ {
			sources[at] = source
		}
	}
	return newPicks(sources, rows)
}

// elementRows lists the elements of lists, given their offsets in a result and their starts in its source.
func elementRows(offsets, starts []int32) []int32 {
	rows := make([]int32, offsets[len(starts)])
	for i, start := range starts {
		for at := offsets[i]; at < offsets[i+1]; at++ {
			rows[at] = start + at - offsets[i]
		}
	}
	return rows
}
