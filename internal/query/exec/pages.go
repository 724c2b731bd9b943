package exec

import (
	"sort"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// pages is a store whose rows can be read by their position. It is quick while reads move on steadily.
type pages struct {
	store
	// ends has the position after each piece.
	ends   []int64
	loaded map[[2]int]arrow.Array
}

func (r *run) newPages(d *disk) *pages {
	return &pages{store: store{disk: d, memory: r.memory.reserve(workingPercent)}, loaded: map[[2]int]arrow.Array{}}
}

func (p *pages) add(b batch) error {
	if b.rows == 0 {
		return nil
	}
	p.ends = append(p.ends, p.rows+int64(b.rows))
	return p.store.add(b)
}

// pageOf returns the piece that has a row, and the position where that starts.
func (p *pages) pageOf(row int64) (page int, start int64) {
	page = sort.Search(len(p.ends), func(i int) bool { return p.ends[i] > row })
	return page, p.ends[page] - int64(p.pieces[page].rows)
}

func (p *pages) column(page, column int) (a arrow.Array, err error) {
	const mostLoaded = 16
	if a = p.loaded[[2]int{page, column}]; a != nil {
		return a, nil
	}
	if len(p.loaded) == mostLoaded {
		clear(p.loaded)
	}
	a, err = p.pieces[page].column(column)
	p.loaded[[2]int{page, column}] = a
	return a, err
}

// take returns some columns of some rows. A negative row gives null.
func (p *pages) take(columns []int, rows []int64) ([]arrow.Array, error) {
	refs, sources := make([]values.Ref, len(rows)), []int{}
	var start, end int64
	for i, row := range rows {
		if row >= 0 && (row < start || row >= end) {
			var page int
			page, start = p.pageOf(row)
			end, sources = p.ends[page], append(sources, page)
		}
		if refs[i] = (values.Ref{Array: int32(len(sources) - 1), Row: int32(row - start)}); row < 0 {
			refs[i].Array = -1
		}
	}
	if len(sources) == 0 {
		sources = append(sources, 0) // for the columns' types
	}
	arrays := make([][]arrow.Array, len(columns))
	for i, column := range columns {
		for _, page := range sources {
			a, err := p.column(page, column)
			if err != nil {
				return nil, err
			}
			arrays[i] = append(arrays[i], a)
		}
	}
	return values.GatherAll(arrays, refs), nil
}
