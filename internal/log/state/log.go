package state

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/coordinator"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// catchUpLimit is how many commits are worth reading when a checkpoint covers them.
const catchUpLimit = 30

// Log reads one table's log, and caches its head. It is safe for concurrent use.
type Log struct {
	Store logstore.Store
	// Coordinator decides the commits, and knows where the log ends.
	Coordinator coordinator.Coordinator
	// Manager is nil unless that is a catalog's.
	Manager *managed.Store
	Paths   *storeio.Resolver
	Env     *env.Env
	Logger  *slog.Logger

	refreshing parallel.Lock
	outside    outsideTables
	// lastRead names the file of the log that made the last snapshot.
	lastRead atomic.Pointer[string]
	// ofSource is the limit that KeepWithin has set.
	ofSource atomic.Pointer[fileperm.Limit]

	mu   sync.Mutex
	head Head
	// begun and finished number the refreshes, so that waiting callers can share one.
	begun, finished int64
	// hint is the version in _last_checkpoint, from Find until the first load.
	hint *int64
}

// Head is a snapshot that was the latest at some time. A writer may commit on it
// without reading for as long as that proof is fresh.
type Head struct {
	*Snapshot
	// Proved is a time at or after which no later version existed.
	Proved time.Time
	// anchor is an ancestor that was read from the log at a time no earlier than anchored.
	// While it is there, the table has not been deleted under a writer that only writes.
	anchor   *Snapshot
	anchored time.Time
}

// Fresh reports whether the proof is recent enough to commit on.
func (h Head) Fresh() bool { return h.Snapshot != nil && h.Log.IsRecent(h.Proved) }

// IsRecent reports whether a proof from some time is still fresh. It also asks the wall
// clock, as the monotonic one stops while a machine sleeps.
func (l *Log) IsRecent(then time.Time) bool {
	now, freshness := l.Env.Now(), l.Coordinator.Freshness()
	return now.Sub(then) <= freshness && now.Round(0).Sub(then) <= freshness
}

// NewLog reads nothing.
func NewLog(store logstore.Store, access Access, surroundings *env.Env, logger *slog.Logger) *Log {
	l := &Log{Env: surroundings, Logger: logger, refreshing: parallel.NewLock(), outside: newOutsideTables(access)}
	l.Store = fileperm.Restrict(store, l.Limit)
	l.Coordinator, l.Manager = coordinator.Of(l.Store), managed.Of(l.Store)
	l.Paths = storeio.NewResolver(l.Store, access.Allowed)
	return l
}

// Limit returns how open a new file of the table may be: no more than its log is.
func (l *Log) Limit() fileperm.Limit {
	limit := *cmp.Or(l.ofSource.Load(), &fileperm.Limit{})
	if name := l.lastRead.Load(); name != nil {
		limit = limit.And(l.Paths.Limit(l.storedAs(*name)))
	}
	return limit
}

// KeepWithin sets the Limit of a table that is about to be made from other files.
func (l *Log) KeepWithin(limit fileperm.Limit) { l.ofSource.Store(new(l.Limit().And(limit))) }

// Empty returns the snapshot from before the table's first version.
func (l *Log) Empty() *Snapshot {
	empty := &Snapshot{Log: l, Version: -1, lineage: newLineage()}
	empty.segment.Store(&segment{version: -1, counted: &countedVersion{version: -1}})
	return empty
}

func (l *Log) noTable() error {
	return fmt.Errorf("%w at %s: its %s folder holds no commit", errs.ErrNoTable, l.Store.URL(), logfile.Dir)
}

// Find checks that there is a table, without reading any version of it.
func (l *Log) Find(ctx context.Context) error {
	hint, err := l.readHint(ctx)
	if err != nil {
		return err
	}
	l.mu.Lock()
	l.hint = &hint
	l.mu.Unlock()
	if hint >= 0 {
		return nil
	}
	for object, err := range l.Coordinator.Tail(ctx, 0) {
		if _, isTrace := logfile.TracedVersion(object.Name); err != nil || isTrace || logfile.Parse(object.Name).Kind == logfile.Commit {
			return err
		}
	}
	return l.noTable()
}

func (l *Log) readHint(ctx context.Context) (int64, error) {
	l.mu.Lock()
	hint := l.hint
	l.hint = nil
	l.mu.Unlock()
	if hint != nil {
		return *hint, nil
	}
	version, err := checkpointio.LastVersion(ctx, l.Store)
	if err != nil {
		return 0, fmt.Errorf("open %s: %w", l.Store.URL(), err)
	}
	return version, nil
}

// Cached returns the head as last seen. Its Snapshot is nil if there is none.
func (l *Log) Cached() Head {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head
}

// Recent returns the cached head if it is fresh, and otherwise refreshes it.
func (l *Log) Recent(ctx context.Context) (Head, error) {
	head := l.Cached()
	if !head.Fresh() {
		return l.Refresh(ctx)
	}
	// Where looking costs no round trip, any change is noticed at once.
	if !storeio.IsRemote(l.Store) && l.Manager == nil {
		_, nextErr := l.Store.Stat(ctx, logfile.CommitName(head.Version+1))
		if intact, _ := head.InLog(ctx); !intact || !errors.Is(nextErr, fs.ErrNotExist) {
			return l.Refresh(ctx)
		}
	}
	return head, nil
}

// Latest returns a version that was the latest at some moment during the call.
func (l *Log) Latest(ctx context.Context) (*Snapshot, error) {
	head, err := l.Refresh(ctx)
	if err == nil && !head.Exists() {
		return nil, l.noTable()
	}
	return head.Snapshot, err
}

// Refresh is Latest for writers: where there is no table, the head is empty.
func (l *Log) Refresh(ctx context.Context) (Head, error) {
	l.mu.Lock()
	asked := l.begun
	l.mu.Unlock()
	if err := l.refreshing.Acquire(ctx); err != nil {
		return Head{}, err
	}
	defer l.refreshing.Release()

	l.mu.Lock()
	old, shared := l.head, l.finished > asked
	l.begun++
	turn := l.begun
	l.mu.Unlock()
	if shared {
		return old, nil
	}
	started := l.Env.Now()
	snapshot, err := l.newest(ctx, old)
	if err != nil {
		return Head{}, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.finished = turn
	if now := l.head; now.Snapshot == nil || now.lineage != snapshot.lineage || now.Version <= snapshot.Version {
		l.head.Snapshot, l.head.Proved = snapshot, started
	}
	l.head.anchor, l.head.anchored = snapshot, started
	return l.head, nil
}

func (l *Log) newest(ctx context.Context, known Head) (*Snapshot, error) {
	if known.Snapshot != nil && known.Exists() {
		if snapshot, err := l.catchUp(ctx, known); snapshot != nil || err != nil {
			return snapshot, err
		}
	}
	snapshot, err := l.loadVersion(ctx, newest)
	if errors.Is(err, errs.ErrNoTable) {
		return l.Empty(), nil
	}
	return snapshot, err
}

// catchUp moves a snapshot on by the commits after it. It returns nil if the
// table has to be loaded afresh.
func (l *Log) catchUp(ctx context.Context, known Head) (*Snapshot, error) {
	// The listing starts early enough to show checkpoints that were written behind.
	files, err := l.list(ctx, max(known.segment.Load().checkpointVersion(), known.Version-catchUpLimit))
	if err != nil {
		return nil, err
	}
	if err := l.checkHead(ctx, files); err != nil {
		return nil, err
	}
	start := files.checkpointFor(files.latest, nil)
	if files.latest < known.Version {
		known.lineage.disowned.Store(true)
		return nil, nil
	}
	if start != nil && start.version > known.Version+catchUpLimit {
		return nil, nil
	}
	next, nextErr := l.advance(ctx, known.Snapshot, files)
	// This comes last, so that all that was read before it belongs to the same table.
	if intact, err := known.intact(ctx); err != nil || !intact {
		return nil, err
	}
	if _, isGap := errors.AsType[*gapError](nextErr); isGap {
		return nil, nil
	} else if nextErr != nil {
		return nil, nextErr
	}
	next.updateSegment(func(old *segment) *segment { return old.rebased(start, nil) })
	return next, nil
}

func (l *Log) advance(ctx context.Context, known *Snapshot, files *listing) (*Snapshot, error) {
	if files.latest == known.Version {
		return known, nil
	}
	files.compactions = nil
	commits, err := l.commitsBetween(ctx, files, known.Version, files.latest, nil)
	if err != nil {
		return nil, err
	}
	return l.extend(ctx, known, commits)
}

func (l *Log) loadVersion(ctx context.Context, version int64) (*Snapshot, error) {
	hint, err := l.readHint(ctx)
	if err != nil {
		return nil, err
	}
	from := hint
	if version != newest && version < from {
		from = 0
	}
	files, err := l.list(ctx, from)
	if err != nil {
		return nil, err
	}
	if files.latest < files.from && files.from > 0 {
		if files, err = l.list(ctx, 0); err != nil {
			return nil, err
		}
	}
	if files.hint = hint; version == newest || version > files.latest {
		if err := l.checkHead(ctx, files); err != nil {
			return nil, err
		}
	}
	snapshot, err := l.load(ctx, files, version)
	// A commit that has gone since the listing was cleaned up, which is no damage.
	if gap, ok := errors.AsType[*gapError](err); ok && files.commits[gap.version].Name != "" {
		if files, err = l.list(ctx, 0); err == nil {
			return l.load(ctx, files, version)
		}
	}
	return snapshot, err
}

// AtVersion returns one version of the table.
func (l *Log) AtVersion(ctx context.Context, version int64) (*Snapshot, error) {
	if version < 0 {
		return nil, errs.New(errs.ErrNoVersion, "versions start at 0, and %d was asked for", version)
	}
	if head := l.Cached(); head.Snapshot != nil && head.Version == version {
		if intact, err := head.intact(ctx); err != nil || intact {
			return head.Snapshot, err
		}
	}
	return l.loadVersion(ctx, version)
}

// Committed makes the version that this process has just written the head. The
// request that won it was sent at the given time. Change is what it did to the
// totals, or nil if that is not known exactly.
func (l *Log) Committed(parent *Snapshot, data []byte, sent time.Time, change *Totals) (*Snapshot, error) {
	list, err := decodeSummary(data)
	if err != nil {
		return nil, err
	}
	file := namedCommit(parent.Version + 1)
	file.size, file.change = int64(len(data)), change
	if file.size <= keptCommitBytes {
		file.data = data
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	next, err := parent.successor(list, parent.segment.Load().extended([]*commitFile{file}), newFingerprint(file.name, data))
	if err != nil {
		return nil, err
	}
	if len(list) > 0 {
		next.info = list[0].CommitInfo
	}
	if l.head.Snapshot != nil && l.head.lineage == next.lineage && l.head.Version <= next.Version {
		l.head.Snapshot, l.head.Proved = next, sent
		if !l.head.anchor.Exists() {
			l.head.anchor = next
		}
	}
	return next, nil
}

// Forget drops the cached head, so that the next use loads the table afresh.
func (l *Log) Forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.head, l.finished = Head{}, 0
}
