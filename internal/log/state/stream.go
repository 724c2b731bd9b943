package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
)

// keepAmong runs a query's filter on some rows of a batch, and returns the
// positions in the whole batch of those that it keeps.
func keepAmong(q checkpointio.Query, batch *checkpointio.Batch, rows []int32) ([]int32, error) {
	if q.Keep == nil || len(rows) == 0 {
		return rows, nil
	}
	kept, err := q.Keep(batch.Take(rows))
	for i, position := range kept {
		kept[i] = rows[position]
	}
	return kept, err
}

func (l *Log) openSegment(ctx context.Context, g *segment, q checkpointio.Query, tombstones bool) (reader *checkpointio.Reader, t *tail, err error) {
	err = together(ctx,
		func(ctx context.Context) (err error) {
			if g.checkpoint != nil {
				reader, err = l.openCheckpoint(ctx, g.checkpoint)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			t, err = l.replay(ctx, g.commits, q, tombstones)
			return err
		})
	return reader, t, err
}

// queryError keeps a filter's failure from being taken for damage to the log.
type queryError struct{ error }

func (l *Log) streamFiles(ctx context.Context, g *segment, q Query, emit func(*checkpointio.Batch) bool) error {
	reader, t, err := l.openSegment(ctx, g, q.Query, false)
	if err != nil {
		return err
	}
	if reader != nil {
		masked, maskLater := l.masked(q, t)
		for batch, err := range reader.Files(ctx, masked) {
			if failed, ok := errors.AsType[queryError](err); ok {
				return failed.error
			} else if err != nil {
				return g.checkpoint.unreadable(ctx, err)
			}
			if maskLater {
				batch = batch.Take(l.untouched(t, batch))
			}
			if batch.Len() > 0 && !emit(batch) {
				return nil
			}
		}
	}
	for _, batch := range t.added {
		if batch, err = batch.Unpack(); err != nil || !emit(batch) {
			return err
		}
	}
	return nil
}

// masked adapts a query to a checkpoint whose files the tail may have replaced.
// Unless the filter must see live files only, it is cheaper to mask its result.
func (l *Log) masked(q Query, t *tail) (adapted checkpointio.Query, maskLater bool) {
	adapted = q.Query
	if len(t.touched) > 0 {
		adapted.Want |= checkpointio.Identity
	}
	if q.Keep == nil {
		return adapted, len(t.touched) > 0
	}
	// A filter on partition values can fail, which it must not do over a removed file.
	maskFirst := (q.Counting || q.Decide&checkpointio.Partitions != 0 && t.removes) && len(t.touched) > 0
	if maskFirst {
		adapted.Decide |= checkpointio.Identity
	}
	adapted.Keep = func(batch *checkpointio.Batch) (rows []int32, err error) {
		if maskFirst {
			rows, err = keepAmong(q.Query, batch, l.untouched(t, batch))
		} else {
			rows, err = q.Keep(batch)
		}
		if err != nil {
			return nil, queryError{err}
		}
		return rows, nil
	}
	return adapted, len(t.touched) > 0 && !maskFirst
}

func keepNone(*checkpointio.Batch) ([]int32, error) { return nil, nil }

// Tombstones yields the newest remove of each file that the log still remembers.
func (s *Snapshot) Tombstones(ctx context.Context) iter.Seq2[*actions.Remove, error] {
	return fromSegment(ctx, s, func(g *segment, emit func(*actions.Remove) bool) error {
		reader, t, err := s.Log.openSegment(ctx, g, checkpointio.Query{Keep: keepNone}, true)
		if err != nil {
			return err
		}
		if reader != nil {
			for remove, err := range reader.Tombstones(ctx) {
				if err != nil {
					return g.checkpoint.unreadable(ctx, err)
				}
				if !s.Log.touches(t, remove) && !emit(remove) {
					return nil
				}
			}
		}
		for _, remove := range t.removed {
			if !emit(remove) {
				break
			}
		}
		return nil
	})
}

// fromSegment yields what read finds in the snapshot's segment. If a file of it
// proves unreadable or gone before anything was yielded, it tries another
// segment of the same version.
func fromSegment[T any](ctx context.Context, s *Snapshot, read func(*segment, func(T) bool) error) iter.Seq2[T, error] {
	return parallel.Generate(func(emit func(T) bool) error {
		avoid := map[string]bool{}
		var bypassed error
		for g := s.segment.Load(); ; {
			var replaced error
			yielded := false
			err := read(g, func(item T) bool {
				if !yielded {
					yielded, replaced = true, s.checkInLog(ctx)
				}
				return replaced == nil && emit(item)
			})
			if !yielded && err == nil {
				replaced = s.checkInLog(ctx)
			}
			if replaced != nil {
				return replaced
			}
			if err == nil && bypassed != nil {
				s.Log.warnBypassed(ctx, bypassed)
				s.segment.Store(g)
			}
			shortcut, isShortcut := errors.AsType[*shortcutError](err)
			_, isGap := errors.AsType[*gapError](err)
			if isShortcut {
				avoid[shortcut.name] = true
			}
			if s.strict {
				return err
			}
			if yielded && isShortcut {
				return fmt.Errorf("%w; if the commits before it are still there, deleting %s mends the table", err, shortcut.name)
			}
			if yielded || !isShortcut && (!isGap || bypassed != nil) {
				return err
			}
			bypassed = cmp.Or(bypassed, err)
			if g = s.replan(ctx, avoid); g == nil {
				return cmp.Or(s.checkInLog(ctx), bypassed)
			}
		}
	})
}

func (s *Snapshot) replan(ctx context.Context, avoid map[string]bool) *segment {
	files, err := s.Log.list(ctx, 0)
	if err != nil {
		return nil
	}
	planned, _, err := s.Log.plan(ctx, files, s.Version, avoid)
	if intact, _ := s.InLog(ctx); err != nil || !intact {
		return nil
	}
	return planned
}
