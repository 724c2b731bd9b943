package scan

// selection is some of the rows in a run of a row group.
type selection struct {
	start int64
	span  int
	// rows count from start, and rise. Nil is all of the span.
	rows []int32
}

func (s selection) len() int {
	if s.rows == nil {
		return s.span
	}
	return len(s.rows)
}

// narrowed keeps the rows at the given positions of the selection, and shrinks
// its span to fit them.
func (s selection) narrowed(kept []int32) selection {
	if len(kept) == s.len() {
		return s
	}
	if len(kept) == 0 {
		return selection{}
	}
	if s.rows != nil {
		for i, position := range kept {
			kept[i] = s.rows[position]
		}
	}
	first := kept[0]
	for i := range kept {
		kept[i] -= first
	}
	return selection{start: s.start + int64(first), span: int(kept[len(kept)-1]) + 1, rows: kept}
}

// live returns the rows of a run that the file's bitmap lets through.
func (t task) live(start int64, span int) selection {
	all := selection{start: start, span: span}
	bitmap, keepMarked := t.deleted, false
	if t.Only != nil {
		bitmap, keepMarked = t.Only, true
	}
	if bitmap == nil {
		return all
	}
	first := uint64(t.groupStart + start)
	marks := bitmap.Iterator()
	marks.AdvanceIfNeeded(first)
	kept := make([]int32, 0, span)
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
	return all.narrowed(kept)
}
