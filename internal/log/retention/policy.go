// Package retention is the one answer to which files are still needed. A vacuum asks
// it what to delete, and a commit or a pin asks it what a running vacuum, ours or
// Spark's, may delete.
//
// What must be kept is plain data: a Policy, and the paths that pins hold.
package retention

import (
	"time"

	"github.com/delta/delta/actions"
)

// WriteAllowance is how long the files of a write are safe from a vacuum that is not
// forced, however short the retention.
const WriteAllowance = 24 * time.Hour

// Policy is the times before which files have expired. They are whole milliseconds, so
// that they mean the same to whoever reads them in the log.
type Policy struct {
	// Cutoff is for files that were removed, and UnloggedCutoff for those that were never committed.
	Cutoff, UnloggedCutoff time.Time
}

// NewPolicy returns the policy that keeps files for some time, as seen from now.
func NewPolicy(now time.Time, removed, unlogged time.Duration) Policy {
	return Policy{
		// A removal within this millisecond has its time rounded down.
		Cutoff:         time.UnixMilli(now.Add(-removed).UnixMilli() + 1),
		UnloggedCutoff: time.UnixMilli(now.Add(-unlogged + time.Millisecond - 1).UnixMilli()),
	}
}

// Standing is what the log says of a file. Of several that it has, the greatest counts.
type Standing uint8

const (
	// Unlogged files were never committed, as far as is known.
	Unlogged Standing = iota
	// Forgotten files have left the table, and no tombstone says when.
	Forgotten
	// Expired files were removed before the cutoff.
	Expired
	// Retained files are live, pinned, or were removed since the cutoff.
	Retained
)

// StandingOf returns that of a file with a tombstone, or for nil, of a live one.
func (p Policy) StandingOf(removed *actions.Remove) Standing {
	if removed == nil || removed.DeletionTimestamp != nil && *removed.DeletionTimestamp >= p.Cutoff.UnixMilli() {
		return Retained
	}
	return Expired
}

// MayDelete goes by a file's own time unless a tombstone gives its removal's. Writers
// that meet a running vacuum rely on that, as they do not read old commits.
func (p Policy) MayDelete(standing Standing, written time.Time) bool {
	switch standing {
	case Unlogged:
		return written.Before(p.UnloggedCutoff)
	case Forgotten:
		return written.Before(p.Cutoff)
	}
	return standing == Expired
}
