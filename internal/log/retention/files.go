package retention

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// Files is what the log and the pins say about the files under a table's root.
type Files struct {
	snapshot *state.Snapshot
	policy   Policy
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

// NewFiles knows nothing yet.
func NewFiles(snapshot *state.Snapshot, policy Policy) *Files {
	return &Files{
		snapshot: snapshot, policy: policy,
		needed: map[string]bool{}, lastSegments: map[string]bool{}, expired: map[string]bool{}, forgotten: map[string]bool{},
	}
}

// StandingOf returns that of a file by its name in the store.
func (f *Files) StandingOf(name string) Standing {
	switch {
	case f.needed[strings.ToLower(name)], !f.expired[name] && f.lastSegments[path.Base(name)]:
		return Retained
	case f.forgotten[name]:
		return Forgotten
	case f.expired[name]:
		return Expired
	}
	return Unlogged
}

// MayDelete reports whether nothing needs a file any more.
func (f *Files) MayDelete(file logstore.Object) bool {
	return f.policy.MayDelete(f.StandingOf(file.Name), file.ModTime)
}

// Removed returns the names of the files that are Expired or Forgotten, in order.
func (f *Files) Removed() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.expired)), func(name string) bool { return f.StandingOf(name) == Retained })
}

// Keep notes a file as needed.
func (f *Files) Keep(logPath string) {
	paths := f.snapshot.Log.Paths
	// Some writers have not encoded their paths.
	f.needed[strings.ToLower(logPath)], f.lastSegments[path.Base(storeio.DecodePath(logPath))] = true, true
	for _, spelt := range []string{logPath, paths.Follow(logPath)} {
		if name, inside := paths.Name(spelt); inside {
			f.needed[strings.ToLower(name)] = true
		}
	}
}

// KeepPinned notes the files of all pins but the released ones as needed, and returns those pins.
func (f *Files) KeepPinned(ctx context.Context, released []string) ([]*pin.Pinned, error) {
	store := f.snapshot.Log.Store
	names, err := pin.Names(ctx, store)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(released, name) })
	held, err := pin.Read(ctx, store, names, func(pin.Pin) bool { return true })
	for _, p := range held {
		for _, path := range p.Paths {
			f.Keep(path)
		}
	}
	return held, err
}

// Expire notes a file as one that left the table before the cutoff.
func (f *Files) Expire(logPath string) (name string, isNew bool) {
	name, inside := f.snapshot.Log.Paths.Name(logPath)
	if !inside || f.expired[name] {
		return name, false
	}
	f.expired[name] = true
	return name, true
}

// ReadSnapshot notes the live files and the tombstones.
func (f *Files) ReadSnapshot(ctx context.Context) error {
	return f.snapshot.EachKnownFile(ctx, func(path string, removed *actions.Remove) {
		if f.policy.StandingOf(removed) == Retained {
			f.Keep(path)
		} else if name, isNew := f.Expire(path); isNew && removed.DeletionTimestamp == nil {
			f.forgotten[name] = true
		}
	})
}

// ReadCommits notes the removed files and the change data, of all commits or of those
// since the cutoff. It starts again if log clean-up takes the oldest from under it.
func (f *Files) ReadCommits(ctx context.Context, all bool) error {
	var failure error
	for oldest := int64(-1); ; {
		timeline, err := f.snapshot.Timeline(ctx)
		if err != nil || len(timeline.Versions()) == 0 {
			return err
		}
		if timeline.Versions()[0] <= oldest {
			return failure
		}
		oldest = timeline.Versions()[0]
		if failure = f.readTimeline(ctx, timeline, all); !errors.Is(failure, errs.ErrCorrupt) && !errors.Is(failure, fs.ErrNotExist) {
			return failure
		}
	}
}

func (f *Files) readTimeline(ctx context.Context, timeline *state.Timeline, all bool) error {
	from := timeline.Versions()[0]
	lastExpired, err := timeline.VersionAt(ctx, f.policy.Cutoff.Add(-time.Millisecond))
	if errors.Is(err, errs.ErrNoVersion) {
		lastExpired = -1
	} else if err != nil {
		return err
	} else if !all {
		from = lastExpired
	}
	for commit, err := range f.snapshot.Commits(ctx, from) {
		for i := 0; err == nil && i < len(commit.Actions); i++ {
			switch action := commit.Actions[i]; {
			case action.Remove != nil:
				err = f.noteRemove(action.Remove)
			case action.CDC != nil && commit.Version > lastExpired:
				f.Keep(action.CDC.Path)
			case action.CDC != nil:
				f.Expire(action.CDC.Path)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Files) noteRemove(remove *actions.Remove) error {
	paths, err := state.StoredFiles(remove.Path, remove.DeletionVector)
	for _, path := range paths {
		if f.policy.StandingOf(remove) == Retained {
			f.Keep(path)
		} else if name, isNew := f.Expire(path); isNew {
			f.forgotten[name] = true
		}
	}
	return err
}

// KeepAll notes every file that some actions name as needed.
func (f *Files) KeepAll(list []actions.Action) (err error) {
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
			f.Keep(path)
		}
	}
	return err
}
