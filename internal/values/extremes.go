package values

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// ExtremeRows returns rows with the least and the greatest value, or none if all are
// null. It knows only the types that keys commonly have.
func ExtremeRows(a arrow.Array) (rows []int32, known bool) {
	switch a.DataType().ID() {
	case arrow.INT32, arrow.DATE32, arrow.INTERVAL_MONTHS:
		return extremeRows(Fixed[int32](a), validityOf(a)), true
	case arrow.INT64, arrow.TIMESTAMP, arrow.DURATION:
		return extremeRows(Fixed[int64](a), validityOf(a)), true
	case arrow.STRING:
		texts, column := make([]string, a.Len()), a.(*array.String)
		for row := range texts {
			texts[row] = column.Value(row)
		}
		return extremeRows(texts, validityOf(a)), true
	}
	return nil, false
}

func extremeRows[T cmp.Ordered](all []T, valid bitmap) (rows []int32) {
	var least, greatest T
	for row, v := range all {
		switch {
		case valid.bit(row) == 0:
		case rows == nil:
			least, greatest, rows = v, v, []int32{int32(row), int32(row)}
		case v < least:
			least, rows[0] = v, int32(row)
		case v > greatest:
			greatest, rows[1] = v, int32(row)
		}
	}
	return rows
}
