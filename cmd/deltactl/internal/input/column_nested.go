package input

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

func newNested(base columnBase, rows int) column {
	parts := make([]column, len(base.parts))
	for i := range parts {
		parts[i] = newColumn(&base.parts[i], rows, base.batchMemory)
	}
	if base.typ.Kind == schema.Struct {
		return &structColumn{base, parts, newGatherer("field", base.typ.Fields)}
	}
	return &listColumn{columnBase: base, parts: parts, cells: make([][]split.Cell, len(parts)), offsets: append(grow[int32](base.batchMemory, nil, rows+1), 0)}
}

// open returns a cell as an object or array, whether it is JSON or a cell of CSV that holds some.
// Otherwise the column gets a null.
func (c *columnBase) open(t *split.Tape, i int, cell split.Cell, want split.Kind) (_ split.Cell, ok bool) {
	var err error
	switch text := t.Text(cell); {
	case cell.Kind == want:
		return cell, true
	case cell.Kind <= split.Null:
		c.addNull(i, cell.Kind)
		return cell, false
	case c.meansNull(text, cell.Kind) && !c.inferred:
		c.addNull(i, split.Null)
		return cell, false
	case cell.Kind <= split.String && !c.inferred:
		if cell, err = t.Parse(cell); cell.Kind == want {
			return cell, true
		}
	}
	if err != nil {
		c.fail(i, fmt.Errorf("%.64q is not a valid %s: %w", t.Text(cell), c.typ, err))
	} else {
		c.fail(i, fmt.Errorf("%.64q is not a valid %s", t.Text(cell), c.typ))
	}
	return cell, false
}

func (c *columnBase) sortedNotes() []note {
	slices.SortStableFunc(c.notes, func(a, b note) int { return cmp.Compare(a.cell, b.cell) })
	return c.notes
}

// gatherer sorts the members of objects into cells for each field.
type gatherer struct {
	noun  string // "column" or "field"
	index *nameIndex
	// cells holds those of the first field, then those of the second.
	cells []split.Cell
	rows  int
}

func newGatherer(noun string, fields schema.Schema) *gatherer {
	return &gatherer{noun: noun, index: newNameIndex(fields.Names())}
}

// step returns how many objects may be gathered at a time.
func (g *gatherer) step() int { return max(1<<16/(len(g.index.names)+1), 32) }

func (g *gatherer) start(rows int) {
	g.cells, g.rows = slices.Grow(g.cells[:0], rows*len(g.index.names))[:rows*len(g.index.names)], rows
	clear(g.cells)
}

func (g *gatherer) of(field int) []split.Cell { return g.cells[field*g.rows:][:g.rows] }

func (g *gatherer) gather(t *split.Tape, row int, object split.Cell) (err error) {
	for members, position := t.Members(object), 0; members.More(); position++ {
		name, value := t.Text(members.Next()), members.Next()
		switch field := g.index.find(position, name); {
		case field < 0 && err == nil:
			err = unknownName(g.noun, name, g.index.names)
		case field < 0:
		case g.cells[field*g.rows+row].Kind != split.Absent:
			err = repeatedName(name)
		default:
			g.cells[field*g.rows+row] = value
		}
	}
	return err
}

func (g *gatherer) hide(row int) {
	for at := row; at < len(g.cells); at += g.rows {
		g.cells[at].Kind = split.Hidden
	}
}

type structColumn struct {
	columnBase
	members  []column
	gatherer *gatherer
}

func (c *structColumn) add(t *split.Tape, cells []split.Cell) []note {
	c.notes = c.notes[:0]
	for first, g := 0, c.gatherer; first < len(cells); first += g.step() {
		g.start(min(g.step(), len(cells)-first))
		for row, cell := range cells[first:][:g.rows] {
			if object, ok := c.open(t, first+row, cell, split.Object); !ok {
				g.hide(row)
			} else if err := g.gather(t, row, object); err != nil {
				c.notes = append(c.notes, note{first + row, err})
			}
		}
		for field, member := range c.members {
			for _, n := range member.add(t, g.of(field)) {
				c.notes = append(c.notes, note{first + n.cell, within(n.err, "field %q", g.index.names[field])})
			}
		}
	}
	c.length += len(cells)
	return c.sortedNotes()
}

// within says where a fault lies, if there is one.
func within(err error, place string, name any) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", fmt.Sprintf(place, name), err)
}

func finishAll(columns []column) []arrow.ArrayData {
	all := make([]arrow.ArrayData, len(columns))
	for i, c := range columns {
		all[i] = c.finish()
	}
	return all
}

func (c *structColumn) finish() arrow.ArrayData { return c.data(finishAll(c.members)) }

// listColumn is an array, whose one part is its elements, or a map, with keys and values.
type listColumn struct {
	columnBase
	parts   []column
	cells   [][]split.Cell
	offsets []int32
	keys    map[string]bool
}

func (c *listColumn) add(t *split.Tape, cells []split.Cell) []note {
	want, before := split.Array, c.offsets[c.length]
	if c.notes = c.notes[:0]; c.typ.Kind == schema.Map {
		want = split.Object
	}
	for part := range c.cells {
		c.cells[part] = c.cells[part][:0]
	}
	for i, cell := range cells {
		if list, ok := c.open(t, i, cell, want); ok {
			first := len(c.cells[0])
			for members := t.Members(list); members.More(); {
				for part := range c.cells {
					c.cells[part] = append(c.cells[part], members.Next())
				}
			}
			if want == split.Object {
				c.checkKeys(t, i, c.cells[0][first:])
			}
		}
		c.offsets = append(c.offsets, before+int32(len(c.cells[0])))
	}
	ends := c.offsets[c.length+1:]
	for part, column := range c.parts {
		for _, n := range column.add(t, c.cells[part]) {
			i, _ := slices.BinarySearch(ends, before+int32(n.cell)+1)
			if n.err != nil && want == split.Object {
				n.err = within(n.err, "key %.64q", t.Text(c.cells[0][n.cell]))
			} else if n.err != nil {
				n.err = within(n.err, "element %d", before+int32(n.cell)-c.offsets[c.length+i]+1)
			}
			c.notes = append(c.notes, note{i, n.err})
		}
	}
	c.length += len(cells)
	return c.sortedNotes()
}

func (c *listColumn) checkKeys(t *split.Tape, i int, keys []split.Cell) {
	if c.keys == nil || len(c.keys) > 2*len(keys)+8 {
		c.keys = make(map[string]bool, len(keys))
	}
	clear(c.keys)
	for _, key := range keys {
		if c.keys[t.Text(key)] {
			c.notes = append(c.notes, note{i, fmt.Errorf("the key %.64q appears twice", t.Text(key))})
			return
		}
		c.keys[t.Text(key)] = true
	}
}

func (c *listColumn) finish() arrow.ArrayData {
	children := finishAll(c.parts)
	if entry, isMap := c.typ.Arrow().(*arrow.MapType); isMap {
		children = []arrow.ArrayData{array.NewData(entry.Elem(), children[0].Len(), []*memory.Buffer{nil}, children, 0, 0)}
	}
	return c.data(children, arrow.GetBytes(c.offsets))
}
