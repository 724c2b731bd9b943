package rewrite

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/values"
)

// Patch holds new values for some rows of a file, each at most once. The zero value changes nothing.
type Patch struct{ pieces []*piece }

// piece is some rows, with the table's columns followed by the Hidden ones. A column that they keep is nil.
type piece struct {
	// positions rise.
	positions []int64
	// One of these is nil.
	columns []arrow.Array
	shelved []*spill.Shelved
}

// Add keeps a reference to its arguments, and returns their memory.
func (p *Patch) Add(positions []int64, columns []arrow.Array) (bytes int64) {
	const arrayOverhead = 400
	p.pieces = append(p.pieces, &piece{positions: positions, columns: columns})
	bytes = 8 * int64(len(positions))
	for _, column := range columns {
		if column != nil {
			bytes += values.Bytes(column) + arrayOverhead
		}
	}
	return bytes
}

// Shelve moves the columns that are in memory to a shelf.
func (p *Patch) Shelve(shelf *spill.Shelf) (err error) {
	for _, next := range slices.Backward(p.pieces) {
		if next.shelved != nil {
			break
		}
		if next.shelved, err = shelf.Put(next.columns); err != nil {
			return err
		}
		next.columns = nil
	}
	return nil
}

func (p *piece) sets(column int) bool {
	if p.shelved != nil {
		return p.shelved[column] != nil
	}
	return p.columns[column] != nil
}

// size takes a column that it sets.
func (p *piece) size(column int) int64 {
	if p.shelved != nil {
		return p.shelved[column].Size()
	}
	return values.Bytes(p.columns[column])
}

// between returns the indexes in positions of those from..to.
func (p *piece) between(from, to int64) (first, end int) {
	if len(p.positions) == 0 || p.positions[0] >= to || p.positions[len(p.positions)-1] < from {
		return 0, 0
	}
	first, _ = slices.BinarySearch(p.positions, from)
	end, _ = slices.BinarySearch(p.positions, to)
	return first, end
}

// within returns the pieces that have rows among positions from..to.
func (p *Patch) within(from, to int64) *Patch {
	return &Patch{slices.DeleteFunc(slices.Clone(p.pieces), func(next *piece) bool {
		first, end := next.between(from, to)
		return first == end
	})}
}

// bytes estimates the size of a column's new values among positions from..to.
func (p *Patch) bytes(column int, from, to int64) (bytes int64) {
	for _, next := range p.pieces {
		if first, end := next.between(from, to); first < end && next.sets(column) {
			bytes += next.size(column) * int64(end-first) / int64(len(next.positions))
		}
	}
	return bytes
}

// columnPatch goes forwards through the new values of one column.
type columnPatch struct {
	column int
	pieces []*piece
	// loaded has the column of the shelved pieces that have been begun.
	loaded map[*piece]arrow.Array
}

func (p *Patch) of(column int) *columnPatch {
	c := &columnPatch{column: column, loaded: map[*piece]arrow.Array{}}
	for _, next := range p.pieces {
		if next.sets(column) {
			c.pieces = append(c.pieces, next)
		}
	}
	return c
}

// next returns the first position from one on that gets a value, or else limit.
func (c *columnPatch) next(from, limit int64) int64 {
	for _, p := range c.pieces {
		if first, end := p.between(from, limit); first < end {
			limit = p.positions[first]
		}
	}
	return limit
}

// each visits the new values of positions from..to.
func (c *columnPatch) each(from, to int64, visit func(positions []int64, given arrow.Array)) (err error) {
	for _, p := range c.pieces {
		first, end := p.between(from, to)
		if first == end {
			continue
		}
		given := c.loaded[p]
		if p.shelved == nil {
			given = p.columns[c.column]
		} else if given == nil {
			if given, err = p.shelved[c.column].Load(); err != nil {
				return err
			}
		}
		if c.loaded[p] = given; end == len(p.positions) {
			delete(c.loaded, p)
		}
		visit(p.positions[first:end], array.NewSlice(given, int64(first), int64(end)))
	}
	return nil
}

// rowsAfter counts positions from a start.
func rowsAfter(start int64, positions []int64) []int32 {
	rows := make([]int32, len(positions))
	for i, position := range positions {
		rows[i] = int32(position - start)
	}
	return rows
}

// rowsAmong finds some rising positions among more.
func rowsAmong(all, positions []int64) []int32 {
	rows, row := make([]int32, len(positions)), int32(0)
	for i, position := range positions {
		for all[row] < position {
			row++
		}
		rows[i] = row
	}
	return rows
}
