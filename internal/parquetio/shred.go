package parquetio

import (
	"errors"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/base/simd"
	"github.com/delta/delta/internal/values"
)

// selection is the positions in a leaf's array whose values are stored: index,
// or from..to if that is nil.
type selection struct {
	from, to int
	index    []int32
}

func (s selection) len() int {
	if s.index != nil {
		return len(s.index)
	}
	return s.to - s.from
}

func (s selection) at(i int) int {
	if s.index != nil {
		return int(s.index[i])
	}
	return s.from + i
}

// shredder turns nested arrays into levels, one nesting level at a time.
type shredder struct {
	// slots counts the entries that the rows make in the leaf. While def is empty they all
	// have the leaf's level, and while rep is empty each starts a row.
	slots    int
	def, rep []uint8
	// live places, in the array of the current level, the slots that have not ended at a
	// null or an empty list. They are those that still have the leaf's level.
	live               selection
	index              []int32
	spareDef, spareRep []uint8
	spareIndex         []int32
}

func (s *shredder) poison() {
	poison.Fill(s.def)
	poison.Fill(s.rep)
	poison.Fill(s.index)
	poison.Fill(s.spareDef)
	poison.Fill(s.spareRep)
	poison.Fill(s.spareIndex)
}

var errNull = errors.New("it is NOT NULL, but holds a null")

// shred works out the levels of rows from..to, and which values go with them.
// It adds to nulls, for each step outside a list, the rows that are null there.
func (s *shredder) shred(c *columnWriter, arrays []arrow.Array, from, to int) (selection, error) {
	s.slots, s.def, s.rep, s.live = to-from, s.def[:0], s.rep[:0], selection{from: from, to: to}
	for i, step := range c.steps {
		if before := s.live.len(); before > 0 && values.MayHaveNulls(arrays[i]) {
			if s.endAtNulls(arrays[i], step.node.def-1, c.leaf.def); s.live.len() < before && step.node.repetition == required {
				return selection{}, inColumn(step.path, errNull)
			}
		}
		if step.node.rep == 0 {
			c.nulls[i] += int64(to - from - s.live.len())
		}
		if step.repeats() && s.live.len() > 0 {
			s.expand(values.Offsets(arrays[i]), step.node, c.leaf.def)
		}
	}
	return s.live, nil
}

// spell fills in def, and returns the positions of the live slots followed by one that may be read in vain.
func (s *shredder) spell(leafDef uint8) []int32 {
	if len(s.def) == 0 {
		s.def = resize(s.def, s.slots)
		fill(s.def, leafDef)
	}
	if s.live.index == nil {
		s.index = resize(s.index, s.live.len())
		for i := range s.index {
			s.index[i] = int32(s.live.from + i)
		}
	}
	s.index = append(s.index, s.index[0])
	return s.index
}

// keep makes the first count positions of index the live ones.
func (s *shredder) keep(count int) {
	switch s.index = s.index[:count]; {
	case count == 0:
		s.live = selection{}
	case int(s.index[count-1]-s.index[0]) == count-1:
		s.live = selection{from: int(s.index[0]), to: int(s.index[0]) + count}
	default:
		s.live = selection{index: s.index}
	}
}

func oneIf(condition bool) uint8 {
	if condition {
		return 1
	}
	return 0
}

func (s *shredder) endAtNulls(a arrow.Array, nullDef, leafDef uint8) {
	bitmap, offset := a.NullBitmapBytes(), a.Data().Offset()
	if len(bitmap) == 0 { // a VOID
		bitmap = make([]byte, (offset+a.Len()+7)/8)
	}
	if count := s.live.len(); s.live.index == nil {
		valid := bitutil.CountSetBits(bitmap, offset+s.live.from, count)
		if valid == count {
			return
		}
		if count == s.slots {
			s.def, s.index = spreadBits(s.def, bitmap, offset+s.live.from, count, nullDef, leafDef), resize(s.index, valid)
			listSetBits(s.index, bitmap, offset, s.live.from)
			s.keep(valid)
			return
		}
	}
	index, next, kept := s.spell(leafDef), 0, 0
	// Branches on these would often be guessed wrong.
	for i, level := range s.def {
		at, live := index[next], oneIf(level == leafDef)
		valid := bitmap[(offset+int(at))>>3] >> ((offset + int(at)) & 7) & 1
		s.def[i], index[kept] = level-(live&^valid)*(leafDef-nullDef), at
		next, kept = next+int(live), kept+int(live&valid)
	}
	s.keep(kept)
}

// spreadBytes has each bit of a byte in a byte of its own.
var spreadBytes = func() (table [256]uint64) {
	for b := range table {
		for bit := range 8 {
			table[b] |= uint64(b>>bit&1) << (8 * bit)
		}
	}
	return table
}()

// bitmapStep is how many whole bytes of a bitmap simd.BitsAt gives, in bits.
const bitmapStep = 56

// spreadBits returns a byte for each of count bits, in the memory of out if they fit.
func spreadBits(out, bitmap []byte, first, count int, unset, set uint8) []byte {
	out = resize(out, count+bitmapStep)
	for i := 0; i < count; i += bitmapStep {
		word, dst := simd.BitsAt(bitmap, first+i), (*[bitmapStep]byte)(out[i:])
		for j := 0; j < bitmapStep; j += 8 {
			le.PutUint64(dst[j:], uint64(unset)*spreadBytes[255]+uint64(set-unset)*spreadBytes[byte(word>>j)])
		}
	}
	return out[:count]
}

// listSetBits fills out with the positions, from one on, whose bits are set.
func listSetBits(out []int32, bitmap []byte, offset, from int) {
	for n := 0; n < len(out); from += bitmapStep {
		for word := simd.BitsAt(bitmap, offset+from) & (1<<bitmapStep - 1); word != 0 && n < len(out); word &= word - 1 {
			out[n] = int32(from + bits.TrailingZeros64(word))
			n++
		}
	}
}

// expand replaces each slot that holds a list by the slots of its elements.
func (s *shredder) expand(offsets []int32, list *node, leafDef uint8) {
	index := s.spell(leafDef)
	lists := index[:len(index)-1]
	from, to := int(offsets[lists[0]]), int(offsets[lists[len(lists)-1]+1])
	if len(s.rep) == 0 {
		s.rep = resize(s.rep, s.slots)
		clear(s.rep)
	}
	def, rep := resize(s.spareDef, s.slots+to-from), resize(s.spareRep, s.slots+to-from)
	fill(def, leafDef)
	fill(rep, list.rep+1)
	next, slot, elements := 0, 0, 0
	for i, level := range s.def {
		at, live := index[next], oneIf(level == leafDef)
		length := int(offsets[at+1]-offsets[at]) & -int(live)
		empty := oneIf(length == 0)
		def[slot], rep[slot] = level-(live&empty)*(leafDef-list.def), s.rep[i]
		next, slot, elements = next+int(live), slot+length+int(empty), elements+length
	}
	s.slots, s.def, s.rep, s.spareDef, s.spareRep = slot, def[:slot], rep[:slot], s.def, s.rep
	if s.live = (selection{from: from, to: to}); elements == to-from {
		return
	}
	// Some elements lie under a null.
	s.index, s.spareIndex = s.spareIndex[:0], s.index
	for _, at := range lists {
		for element := offsets[at]; element < offsets[at+1]; element++ {
			s.index = append(s.index, element)
		}
	}
	s.keep(elements)
}
