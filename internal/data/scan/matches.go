package scan

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/values"
)

// Matches of fewer rows than smallMatch share a batch.
const smallMatch = 2048

// match is rows that have passed the filter.
type match struct {
	rows parquetio.RowSet
	// columns has an entry for each deciding column, which is nil unless the scan gives it out.
	columns []arrow.Array
	lease   *parquetio.Lease
}

func (m match) bytes() (bytes int64) {
	for _, column := range m.columns {
		if column != nil {
			bytes += values.Bytes(column)
		}
	}
	return bytes
}

// joinSmall joins neighbouring matches that are small.
func joinSmall(matches []match) (joined []match, err error) {
	for len(matches) > 0 {
		n, rows, start := 1, matches[0].rows.Len(), matches[0].rows.Start
		for ; n < len(matches) && rows < smallMatch; n++ {
			next := matches[n].rows
			if next.Len() >= smallMatch || next.Start+int64(next.Span)-start > math.MaxInt32 {
				break
			}
			rows += next.Len()
		}
		whole := matches[0]
		if n > 1 {
			if whole, err = join(matches[:n], rows); err != nil {
				return nil, err
			}
		}
		joined, matches = append(joined, whole), matches[n:]
	}
	return joined, nil
}

func join(matches []match, rows int) (whole match, err error) {
	start, last := matches[0].rows.Start, matches[len(matches)-1].rows
	whole.rows = parquetio.RowSet{Start: start, Span: int(last.Start-start) + last.Span, Picked: make([]int32, 0, rows)}
	for _, m := range matches {
		for i := range m.rows.Len() {
			whole.rows.Picked = append(whole.rows.Picked, int32(m.rows.At(i)-start))
		}
	}
	whole.columns = make([]arrow.Array, len(matches[0].columns))
	parts := make([]arrow.Array, len(matches))
	for column := range whole.columns {
		for i, m := range matches {
			parts[i] = m.columns[column]
		}
		if parts[0] == nil {
			continue
		}
		if whole.columns[column], err = array.Concatenate(parts, memory.DefaultAllocator); err != nil {
			return match{}, err
		}
	}
	for _, m := range matches {
		m.lease.End()
	}
	return whole, nil
}
