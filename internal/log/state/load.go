package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/storeio"
)

// newest stands for the latest version, whichever that is.
const newest = -1

// keptCommitBytes bounds the content of commits that a load keeps for listing files.
const keptCommitBytes = 32 << 20

// plan finds the segment of a version. It lists the whole log only if the
// given part of it holds no checkpoint to start from.
func (l *Log) plan(ctx context.Context, files *listing, version int64, avoid map[string]bool) (*segment, *listing, error) {
	target := version
	if version == newest {
		target = files.latest
	}
	start := files.checkpointFor(target, avoid)
	if start == nil && files.from > 0 {
		whole, err := l.list(ctx, 0)
		if err != nil {
			return nil, nil, err
		}
		return l.plan(ctx, whole, version, avoid)
	}
	switch earliest := files.earliest(); {
	case files.latest < 0:
		return nil, nil, l.noTable()
	case target > files.latest:
		return nil, nil, errs.New(errs.ErrNoVersion, "version %d was asked for, and the latest is %d", target, files.latest)
	case target < earliest:
		return nil, nil, errs.New(errs.ErrNoVersion, "version %d has left the log, and the earliest that can be read is %d", target, earliest)
	}
	planned := &segment{version: target, checkpoint: start}
	var err error
	planned.commits, err = l.commitsBetween(ctx, files, planned.checkpointVersion(), target, avoid)
	return planned, files, err
}

// load builds a snapshot from nothing. A checkpoint or compaction file that
// cannot be read is bypassed if the rest of the log makes up for it.
func (l *Log) load(ctx context.Context, files *listing, version int64) (*Snapshot, error) {
	avoid := map[string]bool{}
	var bypassed error
	for {
		planned, wider, err := l.plan(ctx, files, version, avoid)
		if err != nil {
			return nil, cmp.Or(bypassed, err)
		}
		files = wider
		snapshot, err := l.loadSegment(ctx, planned, files)
		if shortcut, ok := errors.AsType[*shortcutError](err); ok {
			avoid[shortcut.name], bypassed = true, cmp.Or(bypassed, err)
			continue
		}
		if err == nil && bypassed != nil {
			l.warnBypassed(ctx, bypassed)
		}
		return snapshot, err
	}
}

func (l *Log) warnBypassed(ctx context.Context, cause error) {
	l.Logger.WarnContext(ctx, "read the table from other files of its log", "table", l.Store.URL(), "error", cause)
}

func (l *Log) loadSegment(ctx context.Context, planned *segment, files *listing) (*Snapshot, error) {
	var (
		sum        *Checksum
		sumVersion = planned.checkpointVersion()
		mark       fingerprint
		start      []byte
		later      []actions.Action
	)
	if i, _ := slices.BinarySearch(files.checksums, planned.version+1); i > 0 && files.checksums[i-1] >= sumVersion {
		sumVersion = files.checksums[i-1]
	}
	_, hasSum := slices.BinarySearch(files.checksums, sumVersion)
	err := together(ctx,
		func(ctx context.Context) error {
			if hasSum {
				sum = l.ReadChecksum(ctx, sumVersion)
			}
			return nil
		},
		func(ctx context.Context) (err error) {
			mark, start, err = l.fingerprintOf(ctx, planned, files)
			return err
		},
		func(ctx context.Context) (err error) {
			if hasSum {
				later, err = l.summarize(ctx, planned.commitsAfter(sumVersion))
			}
			return err
		})
	if err != nil {
		return nil, err
	}
	if sum != nil && sumVersion == planned.version && !describes(sum, start) {
		sum = nil
	}
	if totals, known := sum.totals(); known {
		planned.counted = &countedVersion{sumVersion, totals}
	}
	list := append(sum.summary(), later...)
	if sum.summary() == nil {
		if list, err = l.replaySummary(ctx, planned); err != nil {
			return nil, err
		}
	}
	return l.Empty().successor(list, planned, mark)
}

// describes reports whether a checksum may belong to the commit that starts
// with the given bytes, and not to a table that once stood in its place.
func describes(sum *Checksum, start []byte) bool {
	_, rest, hasID := bytes.Cut(start, []byte(`"txnId":"`))
	id, _, whole := bytes.Cut(rest, []byte(`"`))
	return sum.TxnID == "" || !hasID || !whole || string(id) == sum.TxnID
}

func (l *Log) replaySummary(ctx context.Context, planned *segment) ([]actions.Action, error) {
	var base, later []actions.Action
	err := together(ctx,
		func(ctx context.Context) error {
			if planned.checkpoint == nil {
				return nil
			}
			reader, err := l.openCheckpoint(ctx, planned.checkpoint)
			if err == nil {
				base = reader.Summary()
				planned.checkpoint.opened.Store(reader)
			}
			return err
		},
		func(ctx context.Context) (err error) {
			later, err = l.summarize(ctx, planned.commits)
			return err
		})
	return slices.Concat(base, later), err
}

// summarize returns the non-file actions of commits that no snapshot shares
// yet, and keeps the content of the newest ones in them.
func (l *Log) summarize(ctx context.Context, commits []*commitFile) ([]actions.Action, error) {
	keepFrom := len(commits)
	budget := int64(keptCommitBytes)
	if !storeio.IsRemote(l.Store) {
		budget /= 16 // reading again costs less than new memory
	}
	for ; keepFrom > 0 && commits[keepFrom-1].size <= budget; budget -= commits[keepFrom].size {
		keepFrom--
	}
	lists := make([][]actions.Action, len(commits))
	err := parallel.Each(ctx, storeio.Workers(l.Store), len(commits), func(ctx context.Context, i int) (err error) {
		var kept []byte
		lists[i], err = l.decodeCommit(ctx, commits[i], func(data []byte) ([]actions.Action, error) {
			if i >= keepFrom {
				kept = bytes.Clone(data)
			}
			return decodeSummary(data)
		})
		if err == nil && kept != nil {
			commits[i].data = kept
		}
		return err
	})
	return slices.Concat(lists...), err
}

// together runs independent steps at once, to save round trips.
func together(ctx context.Context, steps ...func(context.Context) error) error {
	return parallel.Each(ctx, len(steps), len(steps), func(ctx context.Context, i int) error { return steps[i](ctx) })
}
