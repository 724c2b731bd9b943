package parquetio

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/poison"
	"github.com/delta/delta/internal/values"
)

// slots are the entries that some rows make in one leaf column, worked out one
// nesting level at a time.
type slots struct {
	def, rep []uint8
	// index is each slot's position in the array of the current level, or -1
	// if the slot ended above it, at a null or an empty list.
	index []int32
}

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

// shredder turns nested arrays into levels.
type shredder struct {
	slots
	spare slots
	// Until a null or a list is met, the slots are the rows from..to and index
	// is not filled in.
	indexed  bool
	from, to int
	live     int
}

func (s *shredder) poison() {
	poison.Fill(s.def)
	poison.Fill(s.rep)
	poison.Fill(s.index)
	poison.Fill(s.spare.def)
	poison.Fill(s.spare.rep)
	poison.Fill(s.spare.index)
}

var errNull = errors.New("it is NOT NULL, but holds a null")

// shred works out the levels of rows from..to, and which values go with them.
// It adds to nulls, for each step outside a list, the rows that are null there.
func (s *shredder) shred(c *columnWriter, arrays []arrow.Array, from, to int) (selection, error) {
	s.indexed, s.from, s.to, s.live = false, from, to, to-from
	s.def, s.rep = resize(s.def, s.live), resize(s.rep, s.live)
	fill(s.def, c.leaf.def)
	clear(s.rep)
	for i, step := range c.steps {
		if s.live > 0 && values.MayHaveNulls(arrays[i]) {
			before := s.live
			if s.endAtNulls(arrays[i], step.node.def-1); s.live < before && step.node.repetition == required {
				return selection{}, inColumn(step.path, errNull)
			}
		}
		if step.node.rep == 0 {
			c.nulls[i] += int64(to - from - s.live)
		}
		if kind := step.typ.Kind; s.live > 0 && (kind == schema.Array || kind == schema.Map) {
			s.expand(values.Offsets(arrays[i]), step.node, c.leaf.def)
		}
	}
	return s.selection(), nil
}

func (s *shredder) fillIndex() {
	if s.indexed {
		return
	}
	s.indexed, s.index = true, resize(s.index, s.to-s.from)
	for i := range s.index {
		s.index[i] = int32(s.from + i)
	}
}

func (s *shredder) endAtNulls(a arrow.Array, def uint8) {
	bitmap, offset := a.NullBitmapBytes(), a.Data().Offset()
	if !s.indexed {
		valid := 0
		if len(bitmap) > 0 {
			valid = bitutil.CountSetBits(bitmap, offset+s.from, s.live)
		}
		switch valid {
		case s.live:
			return
		case 0:
			fill(s.def, def)
			s.live = 0
			return
		}
	}
	s.fillIndex()
	for i, at := range s.index {
		if at >= 0 && (len(bitmap) == 0 || bitutil.BitIsNotSet(bitmap, offset+int(at))) {
			s.index[i], s.def[i] = -1, def
			s.live--
		}
	}
}

// expand replaces each slot that holds a list by the slots of its elements.
func (s *shredder) expand(offsets []int32, list *node, leafDef uint8) {
	s.fillIndex()
	def, rep, index := s.spare.def[:0], s.spare.rep[:0], s.spare.index[:0]
	s.live = 0
	for i, at := range s.index {
		switch {
		case at < 0:
			def, rep, index = append(def, s.def[i]), append(rep, s.rep[i]), append(index, -1)
		case offsets[at] == offsets[at+1]:
			def, rep, index = append(def, list.def), append(rep, s.rep[i]), append(index, -1)
		default:
			level := s.rep[i]
			for element := offsets[at]; element < offsets[at+1]; element++ {
				def, rep, index = append(def, leafDef), append(rep, level), append(index, element)
				level = list.rep + 1
			}
			s.live += int(offsets[at+1] - offsets[at])
		}
	}
	s.slots, s.spare = slots{def, rep, index}, s.slots
}

func (s *shredder) selection() selection {
	switch {
	case s.live == 0:
		return selection{}
	case !s.indexed:
		return selection{from: s.from, to: s.to}
	}
	kept := 0
	for _, at := range s.index {
		s.index[kept] = at
		kept += int(^uint32(at) >> 31)
	}
	if from := int(s.index[0]); int(s.index[kept-1]) == from+kept-1 {
		return selection{from: from, to: from + kept}
	}
	return selection{index: s.index[:kept]}
}

// descend appends the array of each step.
func descend(arrays, columns []arrow.Array, steps []step) ([]arrow.Array, error) {
	var a arrow.Array
	for _, step := range steps {
		switch parent := a.(type) {
		case *array.Struct:
			a = parent.Field(step.child)
		case *array.Map:
			a = parent.ListValues().(*array.Struct).Field(step.child)
		case *array.List:
			a = parent.ListValues()
		default:
			a = columns[step.child]
		}
		if !holds(a.DataType(), step.typ) {
			return nil, inColumn(step.path, fmt.Errorf("an Arrow array of %s cannot be written as %s", a.DataType(), step.typ))
		}
		arrays = append(arrays, a)
	}
	return arrays, nil
}

// holds compares only the outermost level of two types.
func holds(have arrow.DataType, want schema.Type) bool {
	switch have := have.(type) {
	case *arrow.StructType:
		return want.Kind == schema.Struct && have.NumFields() == len(want.Fields) ||
			want.Kind == schema.Variant && have.NumFields() == len(variantFields)
	case *arrow.MapType:
		return want.Kind == schema.Map
	case *arrow.ListType:
		return want.Kind == schema.Array
	}
	return arrow.TypeEqual(have, want.Arrow())
}
