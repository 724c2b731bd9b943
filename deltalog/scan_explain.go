package deltalog

import (
	"context"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine"
)

// SkipReason says why a condition rules out no file.
type SkipReason struct {
	// Condition is the filter, or one of the parts that AND joins in it.
	Condition string `json:"condition"`
	// Cause is "expression", "type", "notIndexed", "noStatistics", "nan", "overlap", "oneFile" or "allMatch".
	Cause string `json:"cause"`
	// Detail is for people, and may change.
	Detail string `json:"detail"`
}

// ExplainSkipping returns the reasons for each condition of a filter that rules out
// no file by itself. It reads only the log.
func (s *Snapshot) ExplainSkipping(ctx context.Context, where Expr) (reasons []SkipReason, err error) {
	defer errs.Recover(&err)
	filter, err := s.engine().Filter(engine.Expr(where))
	if err != nil {
		return nil, err
	}
	found, err := prune.Explain(ctx, s.state(), filter.Where)
	for _, reason := range found {
		reasons = append(reasons, SkipReason(reason))
	}
	return reasons, err
}
