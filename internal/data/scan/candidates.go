package scan

import "github.com/delta/delta/internal/parquetio"

// keepToCandidates makes Only those of the file's Candidates that are to be read.
func (f *openFile) keepToCandidates() {
	only := f.Candidates.Clone()
	if f.Only != nil {
		only.And(f.Only)
	} else if f.deleted != nil {
		only.AndNot(f.deleted)
	}
	f.Only, f.deleted = only, nil
}

// hasAny reports whether Only holds one of some rows.
func (f *openFile) hasAny(start, rows int64) bool {
	marks := f.Only.Iterator()
	marks.AdvanceIfNeeded(uint64(start))
	return marks.HasNext() && marks.PeekNext() < uint64(start+rows)
}

// aroundCandidates returns ranges that hold the task's rows in Only. Near ones share a range.
func (t *task) aroundCandidates() (ranges []parquetio.RowRange) {
	marks := t.Only.Iterator()
	for marks.AdvanceIfNeeded(uint64(t.groupStart)); marks.HasNext(); {
		row := int64(marks.Next()) - t.groupStart
		if row >= t.rows {
			break
		}
		if last := len(ranges) - 1; last >= 0 && row-ranges[last].End < leastPagedRows {
			ranges[last].End = row + 1
		} else {
			ranges = append(ranges, parquetio.RowRange{Start: row, End: row + 1})
		}
	}
	return ranges
}
