package parquetio

// RowRange is the rows of a row group from Start up to End.
type RowRange struct{ Start, End int64 }

// RowSet is some rows of a row group.
type RowSet struct {
	Start int64
	Span  int
	// Picked counts from Start, rises, and stays below Span. Nil is all of the span.
	Picked []int32
}

// Len returns the number of rows.
func (s RowSet) Len() int {
	if s.Picked == nil {
		return s.Span
	}
	return len(s.Picked)
}

// At returns the position in the row group of the set's row i.
func (s RowSet) At(i int) int64 {
	if s.Picked == nil {
		return s.Start + int64(i)
	}
	return s.Start + int64(s.Picked[i])
}

// Slice returns the set's rows from one up to another.
func (s RowSet) Slice(from, to int) RowSet {
	if s.Picked == nil {
		return RowSet{Start: s.Start + int64(from), Span: to - from}
	}
	s.Picked = s.Picked[from:to:to]
	return s
}

// Narrowed returns the set's rows at some rising positions.
func (s RowSet) Narrowed(positions []int32) RowSet {
	if len(positions) == s.Len() {
		return s
	}
	picked := make([]int32, len(positions))
	if copy(picked, positions); s.Picked != nil {
		for i, position := range positions {
			picked[i] = s.Picked[position]
		}
	}
	s.Picked = picked
	return s
}

// AppendRanges adds ranges that cover the set. They may take in a few rows more.
func (s RowSet) AppendRanges(ranges []RowRange) []RowRange {
	if s.Picked == nil {
		return AppendRange(ranges, RowRange{s.Start, s.Start + int64(s.Span)})
	}
	const bridged = 32
	for picked := s.Picked; len(picked) > 0; {
		n := 1
		for n < len(picked) && picked[n]-picked[n-1] <= bridged {
			n++
		}
		ranges = AppendRange(ranges, RowRange{s.Start + int64(picked[0]), s.Start + int64(picked[n-1]) + 1})
		picked = picked[n:]
	}
	return ranges
}

// AppendRange adds a range that starts no sooner than the last, and joins the two if they touch.
func AppendRange(ranges []RowRange, next RowRange) []RowRange {
	switch last := len(ranges) - 1; {
	case next.End <= next.Start:
	case last >= 0 && next.Start <= ranges[last].End:
		ranges[last].End = max(ranges[last].End, next.End)
	default:
		ranges = append(ranges, next)
	}
	return ranges
}
