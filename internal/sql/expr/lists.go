package expr

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// This file lets functions of arrays and maps choose elements by position, and then copy them all at once.

const (
	// maxElements bounds an array that a function makes up, and maxBatchElements all the arrays of one step.
	maxElements, maxBatchElements = 10_000_000, 1 << 25
	// maxBatchBytes bounds the copies of a value, and the results of a lambda, in one step.
	maxBatchBytes = 1 << 30
)

var (
	errTooManyElements = fmt.Errorf("the array would have more than %d elements", maxElements)
	errTooManyInBatch  = fmt.Errorf("the arrays of one batch would have more than %d elements", maxBatchElements)
	errTooLarge        = errors.New("the values of one batch would take more than 1 GiB")
	errNullKey         = errors.New("a map key is null")
)

func listType(element schema.Type) schema.Type {
	return schema.Type{Kind: schema.Array, Elem: &element, ContainsNull: true}
}

func mapType(key, item schema.Type) schema.Type {
	return schema.Type{Kind: schema.Map, Key: &key, Elem: &item, ContainsNull: true}
}

func (b batch) nulls(t schema.Type) vector { return b.repeated(values.Array(t, nil)) }

// lists is a vector of arrays, or of maps, whose elements are entries.
type lists struct {
	offsets  []int32
	elements arrow.Array
	repeats  int32
}

func listsOf(v vector) lists {
	return lists{values.Offsets(v.array), v.array.(array.ListLike).ListValues(), int32(v.repeats)}
}

// span returns where a row's elements lie.
func (l lists) span(row int32) (from, to int32) {
	row &^= l.repeats
	return l.offsets[row], l.offsets[row+1]
}

func (l lists) size(row int32) int32 {
	from, to := l.span(row)
	return to - from
}

// part views the keys of maps, which are part 0, or their values, as arrays.
func (l lists) part(position int) lists {
	l.elements = l.elements.(*array.Struct).Field(position)
	return l
}

func isNullAt(a arrow.Array, i int32) bool {
	return a.DataType().ID() == arrow.NULL || a.IsNull(int(i))
}

// listing says which elements the array of each row is to have.
type listing struct {
	valid   bitmap
	offsets []int32
	refs    []values.Ref
}

// add takes the elements from..to of one of the sources.
func (l *listing) add(source, from, to int32) {
	for i := from; i < to; i++ {
		l.refs = append(l.refs, values.Ref{Array: source, Row: i})
	}
}

// repeat takes an element so many times. That at -1 is null.
func (l *listing) repeat(source, position int32, count int64) {
	for range count {
		l.refs = append(l.refs, values.Ref{Array: source, Row: position})
	}
}

// list has fill add the elements of some rows. The others are null, as is one for which it returns errNull.
func (b batch) list(rows bitmap, fill func(out *listing, row int32) error) *listing {
	out := &listing{valid: b.copyOf(rows), offsets: make([]int32, b.rows+1)}
	for row := range int32(b.rows) {
		var err error
		if out.valid.has(int(row)) {
			err = fill(out, row)
		}
		if len(out.refs) > maxBatchElements {
			err = errTooManyInBatch
		}
		if errors.Is(err, errNull) {
			out.valid.remove(int(row))
			out.refs = out.refs[:out.offsets[row]]
		} else if err != nil {
			b.fail(err)
			return &listing{valid: b.none(), offsets: make([]int32, b.rows+1)}
		}
		out.offsets[row+1] = int32(len(out.refs))
	}
	return out
}

// sideBySide lists the positions 0, 1 and so on, as far as the longest of a row's arrays reaches.
func (b batch) sideBySide(rows bitmap, sides ...lists) *listing {
	return b.list(rows, func(out *listing, row int32) error {
		var longest int32
		for _, side := range sides {
			longest = max(longest, side.size(row))
		}
		out.add(0, 0, longest)
		return nil
	})
}

// owners returns the row of each element.
func (l *listing) owners() []int32 {
	owners := make([]int32, len(l.refs))
	for row := range len(l.offsets) - 1 {
		for i := l.offsets[row]; i < l.offsets[row+1]; i++ {
			owners[i] = int32(row)
		}
	}
	return owners
}

// elementsOf returns what one side has at each position of sideBySide, and null past its end.
func (l *listing) elementsOf(side lists) arrow.Array {
	picked := l.owners()
	for i, row := range picked {
		from, to := side.span(row)
		if picked[i] = from + l.refs[i].Row; picked[i] >= to {
			picked[i] = -1
		}
	}
	return values.Take(side.elements, picked)
}

// positions returns those of sideBySide.
func (l *listing) positions() arrow.Array {
	positions := make([]int32, len(l.refs))
	for i, ref := range l.refs {
		positions[i] = ref.Row
	}
	return assemble(intType, len(positions), nil, nil, view[byte](positions))
}

// listsWith makes arrays or maps of an element for each that is listed.
func (b batch) listsWith(t schema.Type, l *listing, elements arrow.Array) vector {
	return b.vectorOf(assemble(t, b.rows, l.valid, []arrow.ArrayData{elements.Data()}, view[byte](l.offsets)))
}

// listsFrom makes them of the listed elements of some sources.
func (b batch) listsFrom(t schema.Type, l *listing, sources ...arrow.Array) vector {
	return b.listsWith(t, l, values.Gather(sources, l.refs))
}

// rearranged has arrange sort or drop the positions of each row's elements.
func (b batch) rearranged(t schema.Type, v vector, arrange func(l lists, order []int32) []int32) vector {
	l := listsOf(v)
	var order []int32
	return b.listsFrom(t, b.list(b.live(v), func(out *listing, row int32) error {
		order = order[:0]
		for i, to := l.span(row); i < to; i++ {
			order = append(order, i)
		}
		for _, i := range arrange(l, order) {
			out.add(0, i, i+1)
		}
		return nil
	}), l.elements)
}

// mapsWith is listsWith for keys that are known to be distinct and not null.
func (b batch) mapsWith(t schema.Type, l *listing, keys, items arrow.Array) vector {
	entryType := t.Arrow().(*arrow.MapType).Elem()
	entries := array.NewData(entryType, keys.Len(), []*memory.Buffer{nil}, []arrow.ArrayData{keys.Data(), items.Data()}, 0, 0)
	return b.listsWith(t, l, array.MakeFromData(entries))
}

// checkedMaps is mapsWith for any keys.
func (b batch) checkedMaps(t schema.Type, l *listing, keys, items arrow.Array) vector {
	var seen elementSet
	for row := 0; row < b.rows && b.failure == nil; row++ {
		seen.clear()
		for i := l.offsets[row]; i < l.offsets[row+1] && b.failure == nil; i++ {
			if isNullAt(keys, i) {
				b.fail(errNullKey)
			} else if !seen.add(keys, i) {
				b.fail(repeatedKey(*t.Key, values.At(keys, int(i))))
			}
		}
	}
	if b.failure != nil {
		return b.nulls(t)
	}
	return b.mapsWith(t, l, keys, items)
}

func repeatedKey(t schema.Type, key any) error {
	return fmt.Errorf("the map key %.64s is repeated", shown(t, key))
}

// elementSet holds values of one type, null among them, each with the position that it was added from.
type elementSet struct {
	positions map[string]int32
	key       []byte
}

func (s *elementSet) clear() {
	// Clearing takes as long as the map has ever been large.
	const mostReused = 256
	if s.positions == nil || len(s.positions) > mostReused {
		s.positions = map[string]int32{}
	}
	clear(s.positions)
}

// find returns -1 for a value that is not there.
func (s *elementSet) find(a arrow.Array, i int32) int32 {
	s.key = values.AppendKey(s.key[:0], a, int(i))
	if position, found := s.positions[string(s.key)]; found {
		return position
	}
	return -1
}

func (s *elementSet) add(a arrow.Array, i int32) (isNew bool) {
	if isNew = s.find(a, i) < 0; isNew {
		s.positions[string(s.key)] = i
	}
	return isNew
}

// reset leaves just the elements of one row.
func (s *elementSet) reset(l lists, row int32) {
	s.clear()
	for i, to := l.span(row); i < to; i++ {
		s.add(l.elements, i)
	}
}

// comparer orders elements as values.Compare does, without boxes.
type comparer struct{ left, right []byte }

func (c *comparer) compare(a arrow.Array, i int32, b arrow.Array, j int32) int {
	c.left, c.right = values.AppendKey(c.left[:0], a, int(i)), values.AppendKey(c.right[:0], b, int(j))
	return bytes.Compare(c.left, c.right)
}

// sorted puts the nulls first, or else last.
func (c *comparer) sorted(a arrow.Array, order []int32, nullsLast bool) []int32 {
	slices.SortStableFunc(order, func(i, j int32) int {
		if nullsLast && isNullAt(a, i) != isNullAt(a, j) {
			i, j = j, i
		}
		return c.compare(a, i, a, j)
	})
	return order
}
