package dml

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// patchBytes bounds the new values that wait in memory for their files to be rewritten.
var patchBytes int64 = 64 << 20

// patches keeps the new values of rows that stay in their place when their file is
// rewritten, so that the columns which do not change need not be decoded.
type patches struct {
	table *meta.Table
	// settle rewrites some files. It may be called during the search if that passes each file only once.
	settle     func([]*target) error
	singlePass bool
	tempDir    string

	// held have patches in memory, of so many bytes.
	held  []*target
	bytes int64
	shelf *spill.Shelf
}

// add takes the columns of some rows before and after an update. Those that were not read, or are not set, are nil.
func (p *patches) add(file *target, before rowSet, after []arrow.Array) error {
	given := slices.Clone(after)
	for i, old := range before.columns[:len(p.table.Schema)] {
		if old != nil && (old == given[i] || values.Identical(old, nil, given[i])) {
			given[i] = nil
		}
	}
	// An updated row keeps its id, and gets the new file's commit version.
	if hidden := rewrite.Hidden(p.table); hidden != nil {
		given = append(given, nil, values.Repeat(hidden[1].Type, nil, before.len()))
	}
	if len(p.held) == 0 || p.held[len(p.held)-1] != file {
		p.held = append(p.held, file)
	}
	bytes := file.patch.Add(before.origins, given)
	file.patched.AddMany(unsigned(before.origins))
	if file.patchBytes, p.bytes = file.patchBytes+bytes, p.bytes+bytes; p.bytes <= patchBytes {
		return nil
	}
	return p.relieve(file)
}

// relieve frees memory while a file is being searched.
func (p *patches) relieve(current *target) (err error) {
	if p.singlePass && len(p.held) > 1 {
		done := p.held[:len(p.held)-1]
		p.held, p.bytes = []*target{current}, current.patchBytes
		return p.settle(done)
	}
	if p.shelf == nil {
		if p.shelf, err = spill.NewShelf(p.tempDir); err != nil && p.singlePass {
			// What one file needs is no reason to fail where there is no temporary directory.
			p.bytes = 0
			return nil
		}
	}
	for i := 0; i < len(p.held) && err == nil; i++ {
		p.held[i].patchBytes, err = 0, p.held[i].patch.Shelve(p.shelf)
	}
	if p.bytes = 0; !p.singlePass {
		p.held = nil
	}
	return err
}

// staying returns the rows that an update leaves in their partition.
func (p *patches) staying(before rowSet, after []arrow.Array) []int32 {
	rows := others(nil, before.len())
	for _, position := range p.table.Partitions {
		if old := before.columns[position]; old != after[position] {
			same := values.RowComparer(old, after[position])
			rows = slices.DeleteFunc(rows, func(row int32) bool { return !same(row, row) })
		}
	}
	return rows
}

func unsigned(positions []int64) []uint64 { return arrow.GetData[uint64](arrow.GetBytes(positions)) }
