// Package changes reads what changed in a table: its change data feed, or with
// [Diff], the rows that two versions of any table differ by.
//
// Rows have the table's columns, then _change_type ("insert", "delete",
// "update_preimage" or "update_postimage"), _commit_version and
// _commit_timestamp. They come in the order of their commits.
//
// A commit that replaced the schema can only be the first of a range. The old
// columns of the rows that it deleted then follow the table's, and one whose name
// now has another type is called _old_NAME.
package changes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

// Bound is one end of a Range. The zero Bound is version 0 as a start, in
// Follow too, and the latest version as an end.
type Bound struct {
	version *int64
	time    *time.Time
	latest  bool
}

// Version bounds a range by a version.
func Version(version int64) Bound { return Bound{version: &version} }

// Time bounds a range by the time of its commits.
func Time(at time.Time) Bound { return Bound{time: &at} }

// Latest bounds a range by the table as it is. As a start, it leaves out every commit so far.
func Latest() Bound { return Bound{latest: true} }

// Range is a run of commits, both ends included. An end beyond the latest
// version means the latest.
type Range struct{ From, To Bound }

// Options adjusts a read. Nil means the defaults.
type Options struct {
	// Where selects rows, by the table's own columns or by those that are added, such as _change_type.
	Where deltalog.Expr
}

// ErrNoFeed means that a version was committed without delta.enableChangeDataFeed.
var ErrNoFeed = errors.New("the change data feed is off")

// Read returns the changes that a range of commits made, under the schema of the
// last of them. If the feed was off for one, or its files have been vacuumed, the
// stream ends in an error: it is never merely shorter.
func Read(ctx context.Context, table *deltalog.Table, commits Range, opts *Options) (_ *deltalog.Scanner, err error) {
	defer errs.Recover(&err)
	log := (*engine.Table)(table).Log()
	latest, err := log.Latest(ctx)
	if err != nil {
		return nil, err
	}
	timeline, err := latest.Timeline(ctx)
	if err != nil {
		return nil, err
	}
	from, to, err := commits.resolve(ctx, timeline, latest.Version)
	defer func() { err = orErased(ctx, log, from, err) }()
	if err != nil {
		return nil, err
	}
	f := &feed{timeline: timeline, from: from}
	if f.end, err = log.AtVersion(ctx, to); err != nil {
		return nil, err
	}
	if opts != nil {
		if f.where, err = engine.Expr(opts.Where).At(time.Now()); err != nil {
			return nil, err
		}
	}
	return f.open(ctx)
}

// resolve gives a from beyond to only where the range holds no commit.
func (r Range) resolve(ctx context.Context, timeline *state.Timeline, latest int64) (from, to int64, err error) {
	to = latest
	if r.To.version != nil {
		to = min(*r.To.version, latest)
	} else if r.To.time != nil {
		if to, err = timeline.VersionAt(ctx, *r.To.time); err != nil {
			return 0, 0, err
		}
	}
	if r.From.latest {
		return latest + 1, to, nil
	}
	if r.From.time != nil {
		if r.To.time != nil && r.From.time.After(*r.To.time) {
			return 0, 0, errors.New("the range of changes starts after its end")
		}
		from, err = firstSince(ctx, timeline, *r.From.time)
		return from, to, err
	}
	if r.From.version != nil {
		from = *r.From.version
	}
	switch {
	case from < 0 || from > latest:
		err = errs.New(errs.ErrNoVersion, "changes from version %d were asked for, and the latest is %d", from, latest)
	case from > to:
		err = fmt.Errorf("the range of changes starts at version %d, after its end at %d", from, to)
	}
	return from, to, err
}

func firstSince(ctx context.Context, timeline *state.Timeline, at time.Time) (int64, error) {
	before, err := timeline.VersionAt(ctx, at.Add(-time.Nanosecond))
	if versions := timeline.Versions(); errors.Is(err, errs.ErrNoVersion) && len(versions) > 0 {
		// Commits that have left the log may lie in the range, unless it starts at the first one left.
		earliest, timeErr := timeline.TimeOf(ctx, versions[0], nil)
		if versions[0] == 0 || timeErr == nil && earliest.Equal(at) {
			return versions[0], nil
		}
	}
	return before + 1, err
}
