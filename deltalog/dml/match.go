package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/values"
)

// pairRows bounds the pairs of rows that are looked at together.
const pairRows = 16384

func (m *merge) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	for b, err := range m.source.blocks() {
		if err == nil {
			err = m.searchFor(ctx, tx, b, files, out)
		}
		if err != nil {
			return err
		}
	}
	if len(m.rules[notMatchedBySource]) == 0 {
		return nil
	}
	return m.searchUnmatched(ctx, tx, files, out)
}

func inReach(filter *prune.Filter, files []*target) (kept []scan.File) {
	for _, file := range files {
		if filter.MayMatch(file.Add) {
			kept = append(kept, file.toScan())
		}
	}
	return kept
}

// searchFor reads the keys of the files that a block can reach, and their other
// columns only where a key is in the block.
func (m *merge) searchFor(ctx context.Context, tx *commit.Txn, b block, files []*target, out *output) error {
	extents := make([]extent, len(m.join.keys))
	keys, err := m.keysOf(b, extents)
	if err != nil {
		return err
	}
	reach, err := m.join.reach(extents)
	if err != nil {
		return err
	}
	filter, err := prune.New(tx.Table, reach, targetAliases...)
	if err != nil {
		return err
	}
	reads := m.join.targetColumns()
	if m.join.rest != nil {
		reads = append(reads, m.join.rest.Columns()...)
	}
	p := &pairing{merge: m, block: b, sourceKeys: keys, index: newIndex(keys, b.Len), editor: newEditor(tx, out, m.rules[matched], reads)}
	p.editor.repeated, p.twins = m.refuseRepeat, p.setTwinsAside()
	options := scan.Options{Where: reach, Aliases: targetAliases, Probe: &scan.Probe{Columns: m.join.targetColumns(), Select: p.candidates}}
	return p.editor.scan(ctx, options, inReach(filter, files), func(file *target, rows rowSet) error { return p.pair(ctx, file, rows) })
}

func (m *merge) refuseRepeat(rows rowSet, row int) error {
	// Deleting a row twice is not ambiguous, if nothing else could be done to it.
	if rules := m.rules[matched]; len(rules) == 1 && rules[0].action == deletes && rules[0].condition == nil {
		return nil
	}
	keys, err := m.join.evaluate(false, rows.columns, rows.len())
	if err != nil || len(keys.keys) == 0 {
		return fmt.Errorf("%w of the table", ErrAmbiguous)
	}
	return ambiguous(keys, row)
}

// pairing matches rows of the table with those of one block.
type pairing struct {
	*merge
	block      block
	sourceKeys keyRows
	index      *index
	twins      map[int32][]int32
	editor     *editor
}

func (p *pairing) candidates(columns []arrow.Array, rows int) (found []int32, err error) {
	keys, err := p.join.evaluate(false, columns, rows)
	if err == nil {
		p.index.probe(keys, rows, func(row int, _ int32) { found = append(found, int32(row)) })
	}
	return found, err
}

func (p *pairing) pair(ctx context.Context, file *target, rows rowSet) error {
	keys, err := p.join.evaluate(false, rows.columns, rows.len())
	if err != nil {
		return err
	}
	var left, right []int32
	p.index.probe(keys, rows.len(), func(row int, first int32) {
		err = cmp.Or(err, p.checkNullKey(p.sourceKeys, int(first-1)))
		for next := first; next != 0 && err == nil; next = p.index.next[next-1] {
			if left, right = append(left, int32(row)), append(right, next-1); len(left) == pairRows {
				err = cmp.Or(ctx.Err(), p.apply(file, rows, left, right))
				left, right = left[:0], right[:0]
			}
		}
	})
	if err != nil || len(left) == 0 {
		return err
	}
	return p.apply(file, rows, left, right)
}

// apply takes pairs of rows whose keys are equal.
func (p *pairing) apply(file *target, rows rowSet, left, right []int32) error {
	own := values.TakeAll(rows.columns, left)
	pairs := rowSet{
		columns: slices.Insert(own, len(p.editor.tx.Table.Schema), values.TakeAll(p.block.Columns, right)...),
		origins: make([]int64, len(left)),
	}
	for i, row := range left {
		pairs.origins[i] = rows.origins[row]
	}
	kept := others(nil, pairs.len())
	if p.join.rest != nil {
		var err error
		if kept, err = p.join.rest.Select(pairs.columns, pairs.len()); err != nil {
			return err
		}
	}
	for _, i := range kept {
		file.joined.Add(uint64(pairs.origins[i]))
		if file.sources.CheckedAdd(uint64(p.block.first) + uint64(right[i])) {
			for _, twin := range p.twins[right[i]] {
				file.sources.Add(uint64(p.block.first) + uint64(twin))
			}
		}
	}
	return p.editor.edit(file, p.rules[matched], pairs.take(kept))
}

func (m *merge) searchUnmatched(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	reach, err := m.orUnmatched()
	if err != nil {
		return err
	}
	filter, err := prune.New(tx.Table, reach, targetAliases...)
	if err != nil {
		return err
	}
	rules := m.rules[notMatchedBySource]
	e := newEditor(tx, out, rules, nil)
	return e.scan(ctx, scan.Options{}, inReach(filter, files), func(file *target, rows rowSet) error {
		return e.edit(file, rules, rows.outside(file.joined))
	})
}

// outside returns the rows whose origins are not in a set.
func (s rowSet) outside(set *roaring64.Bitmap) rowSet {
	return s.take(slices.DeleteFunc(others(nil, s.len()), func(row int32) bool { return set.Contains(uint64(s.origins[row])) }))
}

func (m *merge) inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error) {
	if len(m.rules[notMatched]) == 0 {
		return nil, nil
	}
	joined := roaring64.New()
	for _, file := range files {
		joined.Or(file.sources)
	}
	if m.inserted != nil && joined.Equals(m.insertedFor) {
		return m.inserted, nil
	}
	m.inserted.discard(ctx)
	m.inserted, m.insertedFor = newOutput(ctx, tx, nil, m.needsChanges()), joined
	for b, err := range m.source.blocks() {
		for start := 0; start < b.Len && err == nil; start += pairRows {
			err = m.insertFrom(block{slice(b.Rows, start, min(start+pairRows, b.Len)), b.first + int64(start)})
		}
		if err != nil {
			return nil, err
		}
	}
	return m.inserted, m.inserted.close()
}

func (m *merge) insertFrom(b block) error {
	rows := rowSet{b.Columns, make([]int64, b.Len)}
	for i := range rows.origins {
		rows.origins[i] = b.first + int64(i)
	}
	return dispatch(m.rules[notMatched], rows.outside(m.insertedFor), func(r *rule, rows rowSet) error {
		made, err := r.insertedRows(rows)
		if err != nil {
			return err
		}
		return m.inserted.insert(made, rows.len())
	})
}
