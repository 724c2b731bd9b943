package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

// ErrRemoval means that a commit removed or changed rows without a change data
// feed to say which.
var ErrRemoval = errors.New("a commit removed data")

// FollowOptions adjusts Follow. Nil means the defaults.
type FollowOptions struct {
	Options
	// Interval is the wait between looks at a table that has nothing new. The default is a second.
	Interval time.Duration
	// SkipRemovals passes over the whole of a commit that would give ErrRemoval.
	SkipRemovals bool
	// Diff finds the rows of such a commit as the function Diff does, by comparing its files.
	Diff bool
	// On is DiffOptions.On for those commits.
	On []string
	// CurrentRows makes the first Commit hold all the rows of the starting version, as
	// inserts. That is the latest version for the zero Bound and for Latest, and for a
	// time the version that the table had then.
	CurrentRows bool
	// TableID, if set, is the table that the position was saved for. Another is refused.
	TableID string
}

// Commit is the changes of one version.
type Commit struct {
	// Version plus one, with TableID, is the position to save once the rows have been dealt with.
	Version int64
	TableID string
	// Skipped says that SkipRemovals left its rows out.
	Skipped bool
	// CurrentRows says that Rows is the whole table at this version, and not what the
	// version changed. It takes the place of all that the caller has from before.
	CurrentRows bool
	// Rows has the version's own schema, and is released when the loop moves on.
	Rows *deltalog.Scanner
}

// Follow yields each commit from a position on, and waits for new ones until the
// context ends, which is then its error. Commits that change no row, such as
// compaction, come with no rows. The zero Bound is version 0, not the latest.
//
// It needs no change data feed: without one, appended rows are inserts, and a
// commit that removes data ends it with ErrRemoval, unless Diff or SkipRemovals is set.
func Follow(ctx context.Context, table *deltalog.Table, from Bound, opts *FollowOptions) iter.Seq2[Commit, error] {
	var options FollowOptions
	if opts != nil {
		options = *opts
	}
	return parallel.Generate(func(emit func(Commit) bool) error {
		f := &follower{log: (*engine.Table)(table).Log(), options: options}
		for err := f.start(ctx, from); ; {
			var commit Commit
			if err == nil {
				commit, err = f.next(ctx)
			}
			if err != nil {
				return orErased(ctx, f.log, f.position, err)
			}
			more := emit(commit)
			if commit.Rows.Release(); !more {
				return nil
			}
		}
	})
}

type follower struct {
	log     *state.Log
	options FollowOptions

	// position is the next version to yield, and previous the one before, once one has been.
	position int64
	previous *state.Snapshot
	latest   *state.Snapshot
	timeline *state.Timeline
}

func (f *follower) start(ctx context.Context, from Bound) (err error) {
	defer errs.Recover(&err)
	if f.options.Diff && f.options.SkipRemovals {
		return errors.New("a commit that removes data is either compared or skipped: ask for Diff or for SkipRemovals")
	}
	if len(f.options.On) > 0 && !f.options.Diff {
		return errors.New("key columns pair the rows of files that are compared, so On needs Diff")
	}
	where, err := engine.Expr(f.options.Where).At(time.Now())
	if err != nil {
		return err
	}
	if f.latest, err = f.log.Latest(ctx); err != nil {
		return err
	}
	if f.options.TableID = cmp.Or(f.options.TableID, f.latest.Metadata.ID); f.options.TableID != f.latest.Metadata.ID {
		return f.replaced()
	}
	if from.time != nil && from.time.After(f.log.Env.Now()) {
		return errors.New("a table cannot be followed from a time in the future")
	}
	// A bad key must not wait for a commit that removes data to be found.
	if _, err := keyColumns(f.latest.Schema, f.options.On); err != nil {
		return err
	}
	if f.timeline, err = f.latest.Timeline(ctx); err != nil {
		return err
	}
	if f.options.CurrentRows {
		f.position, err = from.versionIn(ctx, f.timeline, f.latest.Version)
		return err
	}
	// The position after the latest version is that of a reader who is up to date.
	if from.latest || from.version != nil && *from.version == f.latest.Version+1 {
		f.position, f.previous = f.latest.Version+1, f.latest
	} else if f.position, _, err = (Range{From: from}).resolve(ctx, f.timeline, f.latest.Version); err != nil {
		return err
	}
	// A bad predicate must not wait for the next commit to be found.
	if f.position > f.latest.Version {
		_, err = (&feed{end: f.latest, where: where}).plan()
	}
	return err
}

func (f *follower) next(ctx context.Context) (_ Commit, err error) {
	defer errs.Recover(&err)
	for idle := false; f.position > f.latest.Version; idle = true {
		if idle {
			if err := env.Sleep(ctx, cmp.Or(max(f.options.Interval, 0), time.Second)); err != nil {
				return Commit{}, err
			}
		}
		if err := f.look(ctx); err != nil {
			return Commit{}, err
		}
	}
	one := &feed{from: f.position, timeline: f.timeline, tailing: &f.options, current: f.options.CurrentRows && f.previous == nil}
	if one.where, err = engine.Expr(f.options.Where).At(time.Now()); err != nil {
		return Commit{}, err
	}
	if f.previous == nil {
		one.end, err = f.log.AtVersion(ctx, f.position)
	} else {
		one.end, err = f.previous.Next(ctx)
	}
	if err != nil {
		return Commit{}, err
	}
	if one.end.Metadata.ID != f.options.TableID {
		return Commit{}, f.replaced()
	}
	rows, err := one.open(ctx)
	err = orErased(ctx, f.log, f.position, err)
	f.previous, f.position = one.end, f.position+1
	return Commit{Version: one.end.Version, TableID: f.options.TableID, Skipped: one.skipped, CurrentRows: one.current, Rows: rows}, err
}

func (f *follower) replaced() error {
	return errs.Mark(errs.ErrReplaced, fmt.Errorf("the table at %s is no longer the one with the id %s: it has been replaced", f.log.Store.URL(), f.options.TableID))
}

func (f *follower) look(ctx context.Context) error {
	latest, err := f.log.Latest(ctx)
	if err != nil {
		return err
	}
	if latest.Metadata.ID != f.latest.Metadata.ID || latest.Version < f.latest.Version {
		return f.replaced()
	}
	if f.latest = latest; latest.Version >= f.position {
		f.timeline, err = f.timeline.Continue(ctx, latest)
	}
	return err
}
