package parquetio

import (
	"context"
	"slices"
)

// HasUnusedEntries reports whether a dictionary of text or bytes holds a value that no row has.
// Writers of categorical columns store all categories, whichever rows they are given.
func (f *File) HasUnusedEntries(ctx context.Context) (found bool, err error) {
	defer recoverCorrupt(&err)
	for _, group := range f.groups {
		for _, leaf := range f.leaves {
			if leaf.width() > 0 || group.chunks[leaf.column].dictionaryOffset <= 0 {
				continue
			}
			if group.rows == 0 {
				return true, nil
			}
			if found, err := f.leavesEntryUnused(ctx, group.chunks, group.rows, leaf); found || err != nil {
				return found, err
			}
		}
	}
	return false, nil
}

func (f *File) leavesEntryUnused(ctx context.Context, chunks []chunk, rows int64, leaf *node) (bool, error) {
	const batchRows = 8192
	p := planner{file: f, chunks: chunks}
	c := p.addColumn(leaf, []string{leaf.name})
	if err := p.attach(c, rows); err != nil {
		return false, inColumn(c.path, err)
	}
	r := &Reader{file: f, rows: rows, columns: p.columns}
	defer r.Close()
	c.usedEntries = []bool{}
	var plain plainValues
	var lease Lease
	defer lease.End()
	for r.position < rows {
		set := RowSet{Start: r.position, Span: int(min(rows-r.position, batchRows))}
		if err := r.moveOver(ctx, set); err != nil {
			return false, err
		}
		if err := c.read(ctx, set, &lease); err != nil {
			return false, r.failed(c, err)
		}
		if err := plain.markUsed(ctx, c); err != nil {
			return false, r.failed(c, err)
		}
		c.endBatch()
		lease.End()
	}
	return slices.Contains(c.usedEntries, false), nil
}

func (c *columnReader) markUsed(indexes []uint32) error {
	if len(c.usedEntries) < c.dictionary.count {
		c.usedEntries = make([]bool, c.dictionary.count)
	}
	for _, index := range indexes {
		if uint(index) >= uint(len(c.usedEntries)) {
			return errBadIndex
		}
		c.usedEntries[index] = true
	}
	return nil
}

// plainValues accounts for the pages after a writer has given its dictionary up. Those
// may hold the only rows of its last entries.
type plainValues struct {
	// unused holds the positions of the entries that no page before them has used.
	unused map[string]int
}

func (p *plainValues) markUsed(ctx context.Context, c *columnReader) error {
	if c.pages.storedDictionary != nil {
		if err := c.decodeDictionary(ctx); err != nil {
			return err
		}
	}
	if err := c.markUsed(nil); err != nil || c.values.count == 0 {
		return err
	}
	if p.unused == nil {
		p.unused = map[string]int{}
		for i, start := range c.dictionary.starts {
			if entry := c.dictionary.data[start:]; !c.usedEntries[i] {
				p.unused[string(entry[4:][:le.Uint32(entry)])] = i
			}
		}
	}
	for i := 0; i < c.values.count && len(p.unused) > 0; i++ {
		if entry, found := p.unused[string(c.values.value(i))]; found {
			c.usedEntries[entry] = true
		}
	}
	return nil
}
