// Package ref stores tags and branches. Each is a pin, and a saved copy of its version's
// state, so that it needs nothing of the log. A branch also has a table of its own.
//
// The pin is written first and deleted first, and the saved state is written last. So a
// ref exists while it has both, and what has no pin is a leftover that may be deleted.
package ref

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// These are exported and described by package refs.
var (
	ErrNotFound = errors.New("no such tag or branch")
	ErrExists   = errors.New("the name is taken")
)

// Ref is a tag or a branch as it is stored.
type Ref struct {
	pin.Ref
	Version int64
	// ExpiresAt is zero for one that stays until it is dropped.
	CreatedAt, ExpiresAt time.Time
	// Holder is where a branch's table was made.
	Holder string

	saved logstore.Object
}

// IsFinished is false while it is being made, and if that was cut short.
func (r Ref) IsFinished() bool { return r.saved.Name != "" }

// HasExpired reports whether its time is over.
func (r Ref) HasExpired(now time.Time) bool { return !r.ExpiresAt.IsZero() && !now.Before(r.ExpiresAt) }

func fromPin(named pin.Ref, p pin.Pin) Ref {
	r := Ref{Ref: named, Version: *p.Version, CreatedAt: time.UnixMilli(p.CreatedAt).UTC(), Holder: p.Holder}
	if p.ExpiresAt != 0 {
		r.ExpiresAt = time.UnixMilli(p.ExpiresAt).UTC()
	}
	return r
}

// Selection picks refs by their kind and name. What is empty picks all.
type Selection struct {
	Kind pin.Kind
	Name string
}

func (s Selection) has(r pin.Ref) bool {
	return cmp.Or(s.Kind, r.Kind) == r.Kind && cmp.Or(s.Name, r.Name) == r.Name
}

func (s Selection) pinned(ctx context.Context, store logstore.Store) (found []pin.Ref, _ error) {
	names, err := pin.Names(ctx, store)
	for _, name := range names {
		if r, isRef := pin.RefOf(name); isRef && s.has(r) {
			found = append(found, r)
		}
	}
	return found, err
}

// List returns refs in the order of their names, also the unfinished and the expired.
func List(ctx context.Context, log *state.Log, wanted Selection) ([]Ref, error) {
	named, err := wanted.pinned(ctx, log.Store)
	if err != nil {
		return nil, err
	}
	return readAll(ctx, log, named)
}

func readAll(ctx context.Context, log *state.Log, named []pin.Ref) ([]Ref, error) {
	refs := make([]Ref, len(named))
	err := parallel.Each(ctx, storeio.Workers(log.Store), len(named), func(ctx context.Context, i int) (err error) {
		refs[i], err = read(ctx, log.Store, named[i])
		return err
	})
	slices.SortStableFunc(refs, func(a, b Ref) int { return cmp.Compare(a.Name, b.Name) })
	return slices.DeleteFunc(refs, func(r Ref) bool { return r.ID == "" }), err
}

// read returns the zero Ref for one that has been dropped meanwhile.
func read(ctx context.Context, store logstore.Store, named pin.Ref) (Ref, error) {
	var first *pin.Pin
	_, err := pin.Read(ctx, store, []string{named.PinName()}, func(p pin.Pin) bool {
		first = &p
		return false
	})
	if err != nil || first == nil {
		return Ref{}, err
	}
	if first.Version == nil {
		return Ref{}, fmt.Errorf("the pin of %s is damaged: it has no version", named)
	}
	r := fromPin(named, *first)
	r.saved, err = savedFile(ctx, store, named)
	return r, err
}

// savedFile has no name if it is not there.
func savedFile(ctx context.Context, store logstore.Store, named pin.Ref) (logstore.Object, error) {
	saved, err := store.Stat(ctx, named.SavedName())
	if errors.Is(err, fs.ErrNotExist) {
		return logstore.Object{}, nil
	}
	return saved, err
}

// Find returns the ref of a name, if that is finished and has not expired.
func Find(ctx context.Context, log *state.Log, kind pin.Kind, name string) (Ref, error) {
	if err := checkName(kind, name); err != nil {
		return Ref{}, errs.Mark(ErrNotFound, err)
	}
	refs, err := List(ctx, log, Selection{kind, name})
	if err != nil {
		return Ref{}, err
	}
	missing := notFound(log, kind, name)
	for _, r := range refs {
		if r.HasExpired(log.Env.Now()) {
			missing = errs.Mark(ErrNotFound, fmt.Errorf("%s, of version %d, expired at %s UTC", r, r.Version, r.ExpiresAt.Format(time.DateTime)))
		} else if r.IsFinished() {
			return r, nil
		}
	}
	return Ref{}, missing
}

func notFound(log *state.Log, kind pin.Kind, name string) error {
	missing := fmt.Errorf("%s has no %s named %s", log.Store.URL(), kind, name)
	if kind == pin.Tag && pin.MainLineOf(log.Store.URL()) != "" {
		missing = fmt.Errorf("%w: it is a branch, and the main line's tags are read on the main line", missing)
	}
	return errs.Mark(ErrNotFound, missing)
}

// Load returns the version that was tagged, or that a branch forked from.
func (r Ref) Load(ctx context.Context, log *state.Log) (*state.Snapshot, error) {
	snapshot, err := log.Saved(ctx, r.Version, r.saved)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", r, err)
	}
	return snapshot, nil
}

// Tagged returns the version that a tag names.
func Tagged(ctx context.Context, log *state.Log, name string) (*state.Snapshot, error) {
	tag, err := Find(ctx, log, pin.Tag, name)
	if err != nil {
		return nil, err
	}
	return tag.Load(ctx, log)
}

// AtVersion is the log's, and also finds a version that has left the log if a ref keeps it.
func AtVersion(ctx context.Context, log *state.Log, version int64) (*state.Snapshot, error) {
	snapshot, err := log.AtVersion(ctx, version)
	if !errors.Is(err, errs.ErrNoVersion) {
		return snapshot, err
	}
	refs, listErr := List(ctx, log, Selection{})
	for _, r := range refs {
		if r.Version == version && r.IsFinished() {
			return r.Load(ctx, log)
		}
	}
	return nil, errors.Join(err, listErr)
}

// BranchStore returns the store of a branch's table, from that of the main line.
func BranchStore(ctx context.Context, main logstore.Store, branch pin.Ref) (logstore.Store, error) {
	// Opening the URL afresh would pass over the store's credentials, and its DynamoDB table.
	if _, canReroot := main.(logstore.Rerooter); !canReroot {
		return nil, errs.New(errs.ErrUnsupported, "a branch needs a store that is a logstore.Rerooter")
	}
	return storeio.NewResolver(main, nil).OpenDir(ctx, main.URL()+"/"+branch.Dir())
}
