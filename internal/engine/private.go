package engine

import (
	"context"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/fileperm"
)

// LimitOfRows returns how open a copy of the rows that may match a predicate may be.
func (s *Snapshot) LimitOfRows(ctx context.Context, where Expr) (limit fileperm.Limit, _ error) {
	paths := s.state.Log.Paths
	if !paths.OnDisk() {
		return limit, nil
	}
	filter, err := s.Filter(where)
	if err != nil {
		return limit, err
	}
	query := filter.Query(nil)
	query.Passing = true
	for file, err := range s.state.Files(ctx, query) {
		if err != nil {
			return limit, err
		}
		limit = limit.And(paths.Limit(file.Path))
	}
	return limit, nil
}

// LimitOfHistory is LimitOfRows for all the data files that the log knows.
func (s *Snapshot) LimitOfHistory(ctx context.Context) (limit fileperm.Limit, err error) {
	if paths := s.state.Log.Paths; paths.OnDisk() {
		err = s.state.EachKnownFile(ctx, func(path string, _ *actions.Remove) { limit = limit.And(paths.Limit(path)) })
	}
	return limit, err
}
