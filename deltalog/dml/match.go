package dml

import (
	"cmp"
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/values"
)

// pairRows and pairBytes bound the pairs of rows that are looked at together. The more
// there are, the more of them lie near each other in the source.
const pairRows, pairBytes = 1 << 16, 12 << 20

func (m *merge) search(ctx context.Context, tx *commit.Txn, files []*target, out *output) error {
	if out.patches != nil {
		out.patches.singlePass = len(m.source.shelved) <= 1 && len(m.rules[notMatchedBySource]) == 0
		out.patches.tempDir = m.options.TempDir
	}
	for b, err := range m.source.blocks(m.source.everyColumn()...) {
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
	p := &pairing{merge: m, block: b, sourceKeys: keys, index: newIndex(keys, b.Len), matched: make([]uint64, b.Len/64+1)}
	reached := inReach(filter, files)
	if out.patches != nil && b.first == 0 && p.isBetterMoved(ctx, tx, reached) {
		out.patches = nil
	}
	p.editor = newEditor(tx, out, m.rules[matched], reads)
	p.editor.repeated, p.editor.batchRows, p.twins = m.refuseRepeat, b.rowsAtOnce(), p.setTwinsAside()
	options := scan.Options{Where: reach, Aliases: targetAliases, Probe: p.index.sieve(m.join)}
	defer p.noteSources()
	return p.editor.scan(ctx, options, reached, func(file *target, rows rowSet) error { return p.pair(ctx, file, rows) })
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
	// matched has a bit for each row of the block that has matched one of file.
	matched []uint64
	file    *target
}

func (p *pairing) pair(ctx context.Context, file *target, rows rowSet) error {
	keys, err := p.join.evaluate(false, rows.columns, rows.len())
	if err != nil {
		return err
	}
	found, firsts := p.index.probe(keys, rows.len())
	left, right, mayBeNull := make([]int32, 0, len(found)), make([]int32, 0, len(found)), !p.sourceKeys.allCanMatch()
	for i := 0; i < len(found) && err == nil; i++ {
		if mayBeNull {
			err = p.checkNullKey(p.sourceKeys, int(firsts[i]-1))
		}
		for next := firsts[i]; next != 0 && err == nil; next = p.index.next[next-1] {
			if left, right = append(left, found[i]), append(right, next-1); len(left) == p.editor.batchRows {
				err = cmp.Or(ctx.Err(), p.apply(ctx, file, rows, left, right))
				left, right = left[:0], right[:0]
			}
		}
	}
	if err != nil || len(left) == 0 {
		return err
	}
	return p.apply(ctx, file, rows, left, right)
}

// apply takes pairs of rows whose keys are equal.
func (p *pairing) apply(ctx context.Context, file *target, rows rowSet, left, right []int32) error {
	given, err := p.block.take(ctx, right)
	if err != nil {
		return err
	}
	own := slices.Clip(rows.columns)
	if len(left) != rows.len() || !isRising(left) {
		own = values.TakeAll(rows.columns, left)
	}
	pairs := rowSet{
		columns: slices.Insert(own, len(p.editor.tx.Table.Schema), given...),
		origins: takePositions(rows.origins, left),
		records: make([]int64, len(right)),
	}
	for i, row := range right {
		pairs.records[i] = p.block.first + int64(row)
	}
	kept := others(nil, pairs.len())
	if p.join.rest != nil {
		if kept, err = p.join.rest.Select(pairs.columns, pairs.len()); err != nil {
			return err
		}
	}
	if pairs = pairs.take(kept); len(p.rules[notMatchedBySource]) > 0 {
		file.joined.AddMany(unsigned(pairs.origins))
	}
	if len(p.rules[notMatched]) > 0 {
		if file != p.file {
			p.noteSources()
			p.file = file
		}
		for _, i := range kept {
			p.markSource(right[i])
		}
	}
	return p.editor.edit(file, p.rules[matched], pairs)
}

func (p *pairing) markSource(row int32) {
	if p.matched[row/64]>>(row%64)&1 == 0 {
		p.matched[row/64] |= 1 << (row % 64)
		for _, twin := range p.twins[row] {
			p.matched[twin/64] |= 1 << (twin % 64)
		}
	}
}

// noteSources gives the file the source rows that have matched. In order, they are added far more quickly.
func (p *pairing) noteSources() {
	if p.file == nil {
		return
	}
	var rows []uint64
	for i, word := range p.matched {
		for ; word != 0; word &= word - 1 {
			rows = append(rows, uint64(p.block.first)+uint64(64*i+bits.TrailingZeros64(word)))
		}
	}
	p.file.sources.AddMany(rows)
	clear(p.matched)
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
