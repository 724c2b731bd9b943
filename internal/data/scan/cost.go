package scan

import (
	"runtime"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
)

// openCost is that of a file's footer, or of all of a small file, which is read whole.
func openCost(file File) parallel.Cost {
	return parallel.Cost{Results: 1, ResultBytes: min(max(file.Size, 0), 1<<20)}
}

func (s *Scan) readCost(t *task) parallel.Cost {
	cost := parallel.Cost{Workers: 1, Results: t.rows/int64(t.rest.BatchRows()) + 1}
	for _, reader := range t.readers() {
		cost.ResultBytes += reader.BatchBytes()
		cost.WorkingBytes += reader.WorkingBytes()
	}
	// The columns are decoded this far ahead of the batches.
	cost.WorkingBytes += min(cost.Results-1, 2) * cost.ResultBytes
	return cost
}

// readLimits says how many row groups are read at once. Without a filter, the columns of one
// keep the cores busy, and a second only fills the gaps. With one, most of the work is
// finding few rows, which can be done far ahead.
func (s *Scan) readLimits() parallel.Limits {
	cores := int64(runtime.GOMAXPROCS(0))
	limits := parallel.Limits{Workers: int(cores) + 1, Ahead: 2, Bytes: cores * (24 << 20)}
	if len(s.stages) > 0 {
		limits.Ahead, limits.Bytes = 4, cores*(96<<20)
	}
	if storeio.IsRemote(s.snapshot.Log.Store) {
		limits.Workers, limits.Bytes = max(limits.Workers, 16), max(limits.Bytes, 256<<20)
	}
	if ahead := s.options.AheadBytes; ahead > 0 {
		limits.Bytes = min(limits.Bytes, ahead)
	}
	return limits
}
