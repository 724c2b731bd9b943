package state

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
)

// Query selects live files.
type Query struct {
	checkpointio.Query
	// Counting promises the filter that it sees live files only.
	Counting bool
	// Passing marks a listing that is no reason to hold the files in memory.
	Passing bool
}

// lineage is shared by the snapshots that were derived from one load. Their
// first listing streams. From the second on, the files are held in memory and
// moved on from version to version.
type lineage struct {
	lock   parallel.Lock
	listed bool
	held   *fileList
	// disowned says that the log has been seen to lack their past.
	disowned atomic.Bool
}

func newLineage() *lineage { return &lineage{lock: parallel.NewLock()} }

// Batches yields the live files that a query keeps, oldest first.
func (s *Snapshot) Batches(ctx context.Context, q Query) iter.Seq2[*checkpointio.Batch, error] {
	return func(yield func(*checkpointio.Batch, error) bool) {
		held, err := s.heldFiles(ctx, q.Passing)
		switch {
		case err != nil:
			yield(nil, err)
		case held != nil:
			held.batches(ctx, q.Query)(yield)
		default:
			s.stream(ctx, q)(yield)
		}
	}
}

func (s *Snapshot) stream(ctx context.Context, q Query) iter.Seq2[*checkpointio.Batch, error] {
	return fromSegment(ctx, s, func(g *segment, emit func(*checkpointio.Batch) bool) error {
		want, known := g.totals()
		if !known || q.Keep != nil && !q.Counting {
			return s.Log.streamFiles(ctx, g, q, emit)
		}
		found, finished, err := s.Log.countFiles(ctx, g, q, emit)
		if err == nil && finished && found != want.Files {
			return errs.New(errs.ErrCorrupt, "the log lists %d files at version %d, and its checksum, %s, counts %d",
				found, s.Version, logfile.ChecksumName(g.counted.version), want.Files)
		}
		return err
	})
}

// countFiles is streamFiles for a query that sees every live file.
func (l *Log) countFiles(ctx context.Context, g *segment, q Query, emit func(*checkpointio.Batch) bool) (found int64, finished bool, err error) {
	var seen atomic.Int64
	keep := q.Keep
	if keep != nil {
		q.Keep = func(batch *checkpointio.Batch) ([]int32, error) {
			seen.Add(int64(batch.Len()))
			return keep(batch)
		}
	}
	finished = true
	err = l.streamFiles(ctx, g, q, func(batch *checkpointio.Batch) bool {
		if keep == nil {
			seen.Add(int64(batch.Len()))
		}
		finished = emit(batch)
		return finished
	})
	return seen.Load(), finished, err
}

// Files is Batches, one whole action at a time.
func (s *Snapshot) Files(ctx context.Context, q Query) iter.Seq2[*actions.Add, error] {
	q.Want = checkpointio.All
	return parallel.Generate(func(emit func(*actions.Add) bool) error {
		for batch, err := range s.Batches(ctx, q) {
			if err != nil {
				return err
			}
			for i := range batch.Len() {
				if !emit(batch.Add(i)) {
					return nil
				}
			}
		}
		return nil
	})
}

// heldFiles returns the snapshot's files in memory, or nil if they are to be streamed.
func (s *Snapshot) heldFiles(ctx context.Context, passing bool) (list *fileList, err error) {
	line := s.lineage
	if err := line.lock.Acquire(ctx); err != nil {
		return nil, err
	}
	defer line.lock.Release()
	defer errs.Recover(&err)

	switch held := line.held; {
	case held != nil && held.version == s.Version:
		return held, nil
	case held != nil && held.version > s.Version:
		return nil, nil
	case held != nil:
		list = s.moveOn(ctx, held)
	}
	if list == nil {
		if line.held = nil; passing || !line.listed {
			line.listed = line.listed || !passing
			return nil, nil
		}
		if list, err = newFileList(ctx, s.Version, s.stream(ctx, Query{Query: checkpointio.Query{Want: checkpointio.All}})); err != nil {
			return nil, err
		}
	}
	line.held = list
	return list, nil
}

// moveOn applies the commits since a list's version. It returns nil if they are
// many or cannot be read, as the snapshot's own segment then has the last word.
func (s *Snapshot) moveOn(ctx context.Context, held *fileList) *fileList {
	g := s.segment.Load()
	if g.checkpointVersion()-held.version > catchUpLimit {
		return nil
	}
	var commits []*commitFile
	for version := held.version + 1; version <= s.Version; version++ {
		commits = append(commits, g.commit(version))
	}
	t, err := s.Log.replay(ctx, commits, checkpointio.Query{}, false)
	if err != nil || s.checkInLog(ctx) != nil {
		return nil
	}
	list, _ := held.after(s.Log, s.Version, t)
	return list
}
