package managed

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
)

// knowledge is what one process has learnt from a catalog. It only moves forward.
type knowledge struct {
	catalog Catalog

	loading    parallel.Lock
	publishing parallel.Lock

	mu    sync.Mutex
	state State
	// begun and finished number the loads, so that waiting callers can share one.
	begun, finished int64
	// published is a version up to which this process knows the log to be whole, and reported one that the catalog knows of.
	published, reported int64
	// own holds this process's commits until they are published, which saves reading them back.
	own map[int64][]byte
}

func newKnowledge(catalog Catalog) *knowledge {
	return &knowledge{
		catalog: catalog, loading: parallel.NewLock(), publishing: parallel.NewLock(),
		state: State{Latest: -1}, published: -1, reported: -1, own: map[int64][]byte{},
	}
}

func (k *knowledge) known() State {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

// refresh returns a state with every commit that was ratified before the call.
func (k *knowledge) refresh(ctx context.Context) (State, error) {
	k.mu.Lock()
	asked := k.begun
	k.mu.Unlock()
	if err := k.loading.Acquire(ctx); err != nil {
		return State{}, err
	}
	defer k.loading.Release()

	k.mu.Lock()
	shared := k.finished > asked
	k.begun++
	turn := k.begun
	k.mu.Unlock()
	if shared {
		return k.known(), nil
	}
	state, err := k.catalog.Load(ctx)
	if err == nil {
		err = k.learn(state)
	}
	if err != nil {
		return State{}, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.finished = turn
	return k.state, nil
}

// covering returns a state that has a version, if that has been ratified.
func (k *knowledge) covering(ctx context.Context, version int64) (State, error) {
	if state := k.known(); version <= state.Latest {
		return state, nil
	}
	return k.refresh(ctx)
}

// learn takes in a reply, which may be older than one that came before it.
func (k *knowledge) learn(state State) error {
	state.Commits = slices.SortedFunc(slices.Values(state.Commits), func(a, b Commit) int { return cmp.Compare(a.Version, b.Version) })
	first := state.Latest + 1 - int64(len(state.Commits))
	for i, commit := range state.Commits {
		if commit.Version != first+int64(i) {
			return errs.New(errs.ErrCorrupt, "the catalog's commits do not lead up to its latest version, %d, without a gap", state.Latest)
		}
		if !fs.ValidPath(commit.Name) || commit.Name == "." || strings.ContainsAny(commit.Name, `/\`) {
			return errs.New(errs.ErrCorrupt, "the catalog gives %q for the file of version %d, which is no name in %s", commit.Name, commit.Version, StagedDir)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if state.Latest >= k.state.Latest {
		k.state = state
	}
	k.reported = max(k.reported, first-1)
	k.notePublished(first - 1)
	return nil
}

// notePublished is called with the mutex held.
func (k *knowledge) notePublished(version int64) {
	k.published = max(k.published, version)
	maps.DeleteFunc(k.own, func(own int64, _ []byte) bool { return own <= k.published })
}

// Permit asks the catalog whether clients may do some maintenance.
func (s *Store) Permit(ctx context.Context, work Maintenance) error {
	state, err := s.refresh(ctx)
	if err != nil || slices.Contains(state.Allowed, work) {
		return err
	}
	return errs.Mark(errs.ErrUnsupported, fmt.Errorf("the catalog that manages this table does not let clients %s: leave that to the catalog", work))
}

// Required returns the properties that the catalog demands of the table.
func (s *Store) Required() map[string]string { return s.catalog.Required() }
