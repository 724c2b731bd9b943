package exec

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/values"
)

// summarizedScan returns the scan whose counts and extremes are all that an aggregate gives, or nil.
func summarizedScan(n *plan.Aggregate) *plan.Scan {
	scan, _ := n.Input.(*plan.Scan)
	if len(n.Keys) > 0 || slices.ContainsFunc(n.Calls, func(call plan.Call) bool {
		return call.Filter != nil || len(call.Args) > 1 || !slices.Contains([]string{"count", "min", "max"}, call.Function.Name)
	}) {
		return nil
	}
	return scan
}

// summary is the results of an aggregate for the files that the log has settled.
type summary struct {
	calls []plan.Call
	// columns has the position of each call's argument among those that are scanned.
	columns  []int
	counts   []int64
	extremes []any
}

// summarize reads only the files for which the log lacks an exact answer. It adds the others to the only group of some groups.
func (a aggregation) summarize(ctx context.Context, scan *plan.Scan, totals *groups, add sink) error {
	calls, counts := a.node.Calls, a.Profile.of(scan)
	s := summary{calls, make([]int, len(calls)), make([]int64, len(calls)), make([]any, len(calls))}
	for i, call := range calls {
		if len(call.Args) > 0 {
			s.columns[i] = slices.Index(scan.Columns, call.Args[0])
		}
	}
	settle := func(file source.Summary) bool {
		settled := s.take(file)
		if settled {
			counts.settledFiles.Add(1)
		}
		return settled
	}
	err := a.scan(ctx, scan, demand{workers: a.workers}, settle, func(worker int, b batch) error {
		counts.rows.Add(int64(b.rows))
		return add(worker, b)
	})
	for i := 0; i < len(calls) && err == nil; i++ {
		if calls[i].Function.Name == "count" {
			aggregate.AddCount(totals.states[i], s.counts[i])
		} else {
			err = totals.states[i].Add([]int32{0}, []arrow.Array{values.Array(calls[i].Result.Type, s.extremes[i])})
		}
	}
	return err
}

// answer returns a call's result for a file: a count, or else an extreme.
func (s *summary) answer(i int, file source.Summary) (count int64, extreme any, known bool) {
	if len(s.calls[i].Args) == 0 {
		return file.Rows, nil, true
	}
	column := file.Columns[s.columns[i]]
	switch s.calls[i].Function.Name {
	case "min":
		return 0, column.Min, column.Min != nil || column.Present == 0
	case "max":
		return 0, column.Max, column.Max != nil || column.Present == 0
	}
	return column.Present, nil, column.Present >= 0
}

func (s *summary) take(file source.Summary) bool {
	for i := range s.calls {
		if _, _, known := s.answer(i, file); !known {
			return false
		}
	}
	for i, call := range s.calls {
		count, extreme, _ := s.answer(i, file)
		if s.counts[i] += count; extreme != nil && (s.extremes[i] == nil || values.Compare(extreme, s.extremes[i]) > 0 == (call.Function.Name == "max")) {
			s.extremes[i] = extreme
		}
	}
	return true
}
