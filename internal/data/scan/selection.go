package scan

import (
	"context"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/parquetio"
)

// live returns the rows of a run that are to be read.
func (t *task) live(start int64, span int) parquetio.RowSet {
	return t.sample.narrow(t.unmasked(start, span), t.groupStart)
}

// unmasked returns the rows of a run that the file's bitmap lets through.
func (t *task) unmasked(start int64, span int) parquetio.RowSet {
	rows := parquetio.RowSet{Start: start, Span: span}
	bitmap, keepMarked := t.deleted, false
	if t.Only != nil {
		bitmap, keepMarked = t.Only, true
	}
	if bitmap == nil {
		return rows
	}
	first := uint64(t.groupStart + start)
	marks := bitmap.Iterator()
	marks.AdvanceIfNeeded(first)
	kept := []int32{}
	if !keepMarked {
		if !marks.HasNext() || marks.PeekNext()-first >= uint64(span) {
			return rows
		}
		kept = make([]int32, 0, span)
	}
	for row := 0; row < span; row++ {
		mark := span
		if marks.HasNext() {
			mark = int(min(marks.Next()-first, uint64(span)))
		}
		for ; !keepMarked && row < mark; row++ {
			kept = append(kept, int32(row))
		}
		if row = mark; keepMarked && mark < span {
			kept = append(kept, int32(mark))
		}
	}
	if len(kept) < span {
		rows.Picked = kept
	}
	return rows
}

// Fewer rows than this seldom fill more than a page.
const leastPagedRows = 1024

// candidates returns the rows of a task that neither an index nor the bounds of its pages rule out.
func (s *Scan) candidates(ctx context.Context, t *task) (_ []parquetio.RowRange, err error) {
	defer errs.RecoverDecoding(&err)
	if t.Candidates != nil {
		return t.aroundCandidates(), nil
	}
	all := []parquetio.RowRange{{End: t.rows}}
	if s.skipper == nil || t.rows < leastPagedRows {
		return all, nil
	}
	columns := make([][]parquetio.PageStats, len(s.skipperPaths))
	for i, path := range s.skipperPaths {
		if _, isPartition := t.partitions[path[0].Name]; !isPartition {
			if columns[i], err = t.parquet.PageStats(ctx, t.group, path); err != nil {
				return nil, err
			}
		}
	}
	if !slices.ContainsFunc(columns, func(pages []parquetio.PageStats) bool { return pages != nil }) {
		return all, nil
	}
	ranges, err := s.groupRanges(t.openFile, t.group)
	if err != nil {
		return nil, err
	}
	// The columns' pages end at different rows, so each stretch goes to the nearest end.
	var kept []parquetio.RowRange
	for start := int64(0); start < t.rows; {
		end := t.rows
		for i, pages := range columns {
			if pages == nil {
				continue
			}
			if pages[0].End == start {
				columns[i] = pages[1:]
			}
			page := columns[i][0]
			ranges[i], end = rangeOf(page.ColumnStats, page.End-page.Start), min(end, page.End)
		}
		if s.skipper.MayMatch(ranges) {
			kept = parquetio.AppendRange(kept, parquetio.RowRange{Start: start, End: end})
		}
		start = end
	}
	return kept, nil
}
