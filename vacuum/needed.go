package vacuum

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// knownFiles is what the log and the pins say about the files under a table's root.
type knownFiles struct {
	snapshot *state.Snapshot
	cutoff   time.Time
	// needed holds names in lower case, as a file system may not tell cases apart.
	needed map[string]bool
	// lastSegments holds those of all needed paths. A link, or another spelling of
	// the root, may put such a file under a name that the log does not know.
	lastSegments map[string]bool
	// expired holds the files that left the table before the cutoff.
	expired map[string]bool
	// forgotten holds those of them that only a commit tells of, as their tombstones are gone.
	forgotten map[string]bool
}

func newKnownFiles(snapshot *state.Snapshot, cutoff time.Time) *knownFiles {
	return &knownFiles{
		snapshot: snapshot, cutoff: cutoff,
		needed: map[string]bool{}, lastSegments: map[string]bool{}, expired: map[string]bool{}, forgotten: map[string]bool{},
	}
}

func (k *knownFiles) needs(name string) bool {
	return k.needed[strings.ToLower(name)] || !k.expired[name] && k.lastSegments[path.Base(name)]
}

// keep notes a file as needed.
func (k *knownFiles) keep(logPath string) {
	paths := k.snapshot.Log.Paths
	// Some writers have not encoded their paths.
	k.needed[strings.ToLower(logPath)], k.lastSegments[path.Base(storeio.DecodePath(logPath))] = true, true
	for _, spelt := range []string{logPath, paths.Follow(logPath)} {
		if name, inside := paths.Name(spelt); inside {
			k.needed[strings.ToLower(name)] = true
		}
	}
}

func (k *knownFiles) expire(logPath string) (name string, isNew bool) {
	name, inside := k.snapshot.Log.Paths.Name(logPath)
	if !inside || k.expired[name] {
		return name, false
	}
	k.expired[name] = true
	return name, true
}

func (k *knownFiles) isRecent(removed *actions.Remove) bool {
	return removed.DeletionTimestamp != nil && *removed.DeletionTimestamp > k.cutoff.UnixMilli()
}

// readSnapshot notes the live files and the tombstones.
func (k *knownFiles) readSnapshot(ctx context.Context) error {
	return k.snapshot.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if removed == nil || k.isRecent(removed) {
			k.keep(path)
		} else if name, isNew := k.expire(path); isNew && removed.DeletionTimestamp == nil {
			k.forgotten[name] = true
		}
	})
}

// readCommits notes the removed files and the change data, of all commits or of those
// since the cutoff. It starts again if log clean-up takes the oldest from under it.
func (k *knownFiles) readCommits(ctx context.Context, all bool) error {
	var failure error
	for oldest := int64(-1); ; {
		timeline, err := k.snapshot.Timeline(ctx)
		if err != nil || len(timeline.Versions()) == 0 {
			return err
		}
		if timeline.Versions()[0] <= oldest {
			return failure
		}
		oldest = timeline.Versions()[0]
		if failure = k.readTimeline(ctx, timeline, all); !errors.Is(failure, errs.ErrCorrupt) && !errors.Is(failure, fs.ErrNotExist) {
			return failure
		}
	}
}

func (k *knownFiles) readTimeline(ctx context.Context, timeline *state.Timeline, all bool) error {
	from := timeline.Versions()[0]
	lastExpired, err := timeline.VersionAt(ctx, k.cutoff)
	if errors.Is(err, errs.ErrNoVersion) {
		lastExpired = -1
	} else if err != nil {
		return err
	} else if !all {
		from = lastExpired
	}
	for commit, err := range k.snapshot.Commits(ctx, from) {
		for i := 0; err == nil && i < len(commit.Actions); i++ {
			switch action := commit.Actions[i]; {
			case action.Remove != nil:
				err = k.noteRemove(action.Remove)
			case action.CDC != nil && commit.Version > lastExpired:
				k.keep(action.CDC.Path)
			case action.CDC != nil:
				k.expire(action.CDC.Path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (k *knownFiles) noteRemove(remove *actions.Remove) error {
	paths, err := state.StoredFiles(remove.Path, remove.DeletionVector)
	for _, path := range paths {
		if k.isRecent(remove) {
			k.keep(path)
		} else if name, isNew := k.expire(path); isNew {
			k.forgotten[name] = true
		}
	}
	return err
}

// keepAll notes every file that some actions name as needed.
func (k *knownFiles) keepAll(list []actions.Action) (err error) {
	for i := 0; err == nil && i < len(list); i++ {
		var paths []string
		switch action := list[i]; {
		case action.Add != nil:
			paths, err = state.StoredFiles(action.Add.Path, action.Add.DeletionVector)
		case action.Remove != nil:
			paths, err = state.StoredFiles(action.Remove.Path, action.Remove.DeletionVector)
		case action.CDC != nil:
			paths = []string{action.CDC.Path}
		}
		for _, path := range paths {
			k.keep(path)
		}
	}
	return err
}
