package changes

import (
	"context"
	"iter"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
)

// currentFiles yields the files of the last version, as if it had inserted all of their rows.
func (f *feed) currentFiles(ctx context.Context) iter.Seq2[scan.File, error] {
	return parallel.Generate(func(emit func(scan.File) bool) error {
		committed, err := f.timeline.TimeOf(ctx, f.end.Version, nil)
		if err != nil {
			return err
		}
		filter, err := prune.New(f.end.Table, f.where)
		if err != nil {
			return err
		}
		from, query := origin{version: f.end.Version, micros: committed.UnixMicro(), changeType: inserted}, filter.Query(nil)
		query.Passing = true
		for add, err := range f.end.Files(ctx, query) {
			if err != nil || !emit(scan.File{Add: add, Tag: from}) {
				return err
			}
		}
		return nil
	})
}

// versionIn returns the version that the table had at a bound.
func (b Bound) versionIn(ctx context.Context, timeline *state.Timeline, latest int64) (int64, error) {
	switch {
	case b.time != nil:
		return timeline.VersionAt(ctx, *b.time)
	case b.version == nil:
		return latest, nil
	case *b.version > latest:
		return *b.version, errs.New(errs.ErrNoVersion, "the rows of version %d were asked for, and the latest is %d", *b.version, latest)
	}
	return *b.version, nil
}
