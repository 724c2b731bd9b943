package catalog

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// naming ties the commits through one store to a name.
type naming struct {
	catalog Catalog
	name    Name
	entry   Entry
	// isNew says that the catalog lacked the name.
	isNew        bool
	hasCommitted atomic.Bool
}

// beforeFirst lets the name come before the table. A crash then leaves a name without a table, which
// the next write fills, and never rows that nobody can find and that a second try would double.
func (n *naming) beforeFirst(ctx context.Context, first *state.Snapshot) error {
	switch {
	case n.hasCommitted.Load():
		return n.dropped()
	case !n.isNew:
		return n.requireUnfilled(ctx)
	case n.entry.Managed:
		return nil
	}
	return n.catalog.Add(ctx, n.name, n.entry.Location, public(first))
}

func (n *naming) afterCommit(ctx context.Context, committed *state.Snapshot) error {
	if n.hasCommitted.Store(true); n.entry.Update == nil {
		return nil
	}
	return n.entry.Update(ctx, public(committed))
}

func (n *naming) dropped() error {
	return errs.New(errs.ErrReplaced, "%s has been dropped while it was being written", n.name)
}

// requireUnfilled passes a name that a crash has left without its table, and none whose table has gone.
func (n *naming) requireUnfilled(ctx context.Context) error {
	if _, err := n.catalog.Find(ctx, n.name); errors.Is(err, errs.ErrNoTable) {
		return n.dropped()
	} else if err != nil {
		return err
	}
	place, err := n.catalog.Place(ctx, n.name)
	if err == nil && storeio.SamePlace(place.Location, n.entry.Location) {
		return nil
	}
	if err == nil || errors.Is(err, errs.ErrTableExists) || errors.Is(err, errs.ErrUnsupported) {
		return fmt.Errorf("%s stands for %s, whose table has been moved or deleted: unregister the name", n.name, n.entry.Location)
	}
	return fmt.Errorf("%s stands for %s, which holds no table, and %w", n.name, n.entry.Location, err)
}

// requireNoOtherTable keeps a new name from taking over a table that has been renamed or unregistered.
func (n *naming) requireNoOtherTable(ctx context.Context, place logstore.Store) error {
	if _, err := deltalog.Open(ctx, "", &deltalog.Options{Store: place}); errors.Is(err, errs.ErrNoTable) {
		return nil
	} else if err != nil {
		return err
	}
	// Another writer may have made it meanwhile.
	if entry, err := n.catalog.Find(ctx, n.name); err == nil && storeio.SamePlace(entry.Location, place.URL()) {
		return nil
	} else if err != nil && !errors.Is(err, errs.ErrNoTable) {
		return err
	}
	return errs.New(errs.ErrTableExists, "a new table %s would go to %s, which holds one without that name: "+
		"give it the name with deltactl catalog register (catalog.Register in Go), or choose another", n.name, place.URL())
}
