package scan

import "github.com/delta/delta/internal/base/parallel"

// batchBytes guesses at the memory of some rows. A column's worth is added for their positions.
func (s *Scan) batchBytes(rows int64) int64 {
	const bytesPerValue = 16
	return rows * bytesPerValue * int64(len(s.outputs)+1)
}

// openCost is that of a file's footer, or of all of a small file, which is read whole.
func openCost(file File) parallel.Cost {
	return parallel.Cost{Results: 1, ResultBytes: min(max(file.Size, 0), 1<<20)}
}

func (s *Scan) readCost(t task) parallel.Cost {
	cost := parallel.Cost{Workers: 1, Results: t.Rows/batchRows + min(t.Rows%batchRows, 1), ResultBytes: s.batchBytes(min(t.Rows, batchRows))}
	if s.byColumn && t.Rows > batchRows {
		cost.ResultBytes *= 2 // the columns are as far ahead again
	}
	return cost
}
