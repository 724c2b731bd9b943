package commit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/logstore"
)

// claimPrefix starts the name of a claim. Its dot hides it from every engine.
const claimPrefix = logfile.Dir + "/.creating-"

// RequireVacant refuses to make a table among files that are not its own, as its
// vacuum could not always tell them from its own leftovers. Hidden files do not count.
func (t *Txn) RequireVacant(ctx context.Context) error {
	log := t.Read.Log
	for {
		occupant, err := findOccupant(ctx, log.Store, logstore.ListOptions{})
		if err != nil || occupant == "" {
			return err
		}
		if datafile.NamedByUs(occupant) {
			if names, err := claims(ctx, log.Store); err != nil || len(names) > 0 {
				return err
			}
		}
		// A claim is withdrawn once its writer has made the table, or deleted its files.
		if head, err := log.Refresh(ctx); err != nil || head.Exists() {
			return err
		}
		if _, err := log.Store.Stat(ctx, occupant); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if datafile.NamedByUs(occupant) {
			return fmt.Errorf("%s holds other files, such as %s, which seem to be those of a table below it, or of one that has lost its log: put the log back, "+
				"or choose an empty place; deltactl convert would take every file, also those whose rows were deleted or replaced", log.Store.URL(), occupant)
		}
		return fmt.Errorf("%s is no table, and holds other files, such as %s: choose an empty place for a new table, "+
			"or make a table of Parquet files where they are with deltactl convert (alter.Convert in Go)", log.Store.URL(), occupant)
	}
}

// findOccupant returns a file that is not hidden, if possible one that we cannot have written.
func findOccupant(ctx context.Context, store logstore.Store, where logstore.ListOptions) (occupant string, _ error) {
	for object, err := range store.List(ctx, where) {
		if err != nil {
			return "", err
		}
		if datafile.IsHidden(object.Name, object.IsDir) {
			continue
		}
		found := object.Name
		if object.IsDir {
			if found, err = findOccupant(ctx, store, logstore.ListOptions{Dir: object.Name, Recursive: true}); err != nil {
				return "", err
			}
		}
		if found != "" && !datafile.NamedByUs(found) {
			return found, nil
		}
		occupant = max(occupant, found)
	}
	return occupant, nil
}

func claims(ctx context.Context, store logstore.Store) (names []string, _ error) {
	for object, err := range store.List(ctx, logstore.ListOptions{Dir: logfile.Dir}) {
		if err != nil {
			return nil, err
		}
		if strings.HasPrefix(object.Name, claimPrefix) {
			names = append(names, object.Name)
		}
	}
	return names, nil
}

// claim is an empty file that goes before the data files of a write that creates
// the table. It tells them, while the writer runs or after it has died, from those
// of a table that has lost its log.
type claim struct {
	store logstore.Store
	name  string

	lock parallel.Lock
	// A request that was sent may have landed, even if it failed.
	sent, written bool
	// lasting says that data files may stay, or still arrive.
	lasting atomic.Bool
}

// newClaim returns nil if the table exists.
func newClaim(read *state.Snapshot) *claim {
	if read.Exists() {
		return nil
	}
	return &claim{store: read.Log.Store, name: claimPrefix + read.Log.Env.UUID().String(), lock: parallel.NewLock()}
}

// SweepClaims returns the hook that deletes those of writers that died before the table was made.
func SweepClaims() Hook {
	return Hook{Name: "claim clean-up", Due: func(s *state.Snapshot) bool { return s.Version == 0 }, Run: sweepClaims, Harmless: true}
}

func sweepClaims(ctx context.Context, created *state.Snapshot) error {
	names, err := claims(ctx, created.Log.Store)
	if err == nil && len(names) > 0 {
		_ = created.Log.Store.Delete(ctx, names...) // a writer need not have permission to delete
	}
	return err
}

func (c *claim) write(ctx context.Context) error {
	if err := c.lock.Acquire(ctx); err != nil {
		return err
	}
	defer c.lock.Release()
	if c.written {
		return nil
	}
	err := c.store.Put(ctx, c.name, strings.NewReader(""))
	c.sent, c.written = true, err == nil
	return err
}

func (c *claim) leave() {
	if c != nil {
		c.lasting.Store(true)
	}
}

func (c *claim) withdraw(ctx context.Context) {
	if c != nil && c.sent && !c.lasting.Load() {
		c.sent, c.written = false, false
		_ = c.store.Delete(ctx, c.name) // whoever makes the table sweeps one that stays
	}
}

type claimingStore struct {
	logstore.Store
	claim *claim
	// isRepeated marks a write that programs try again by themselves, which a file
	// that lands after its request has failed must not block.
	isRepeated bool
}

func (s claimingStore) Unwrap() logstore.Store { return s.Store }

func (s claimingStore) Put(ctx context.Context, name string, r io.Reader) error {
	if err := s.claim.write(ctx); err != nil {
		return err
	}
	err := s.Store.Put(ctx, name, r)
	if err != nil && s.isRepeated && !logstore.CapabilitiesOf(s.Store).FailuresAreFinal && !errors.Is(err, logstore.ErrRejected) {
		s.claim.leave()
	}
	return err
}
