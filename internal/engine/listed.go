package engine

import (
	"context"
	"errors"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/logstore"
)

// ListedStore carries a table's entry in a catalog to the engine, in the type that users pass around.
type ListedStore struct {
	logstore.Store
	// Add, if set, is shown version 0 just before that is committed. Its error fails the commit.
	Add func(ctx context.Context, first *state.Snapshot) error
	// Update, if set, follows commits.
	Update func(ctx context.Context, committed *state.Snapshot) error
	// UpdateOthers, if set, follows the commits of a table that Iceberg catalogs may list under other names.
	UpdateOthers func(ctx context.Context, committed *state.Snapshot) error
}

// Unwrap returns the store of the table's files.
func (s *ListedStore) Unwrap() logstore.Store { return s.Store }

// Create is only reached inside a user's wrapper, where the engine cannot see the entry.
func (s *ListedStore) Create(ctx context.Context, name string, data []byte) error {
	if logfile.Parse(name).Kind == logfile.Commit && (s.Add != nil || s.Update != nil) {
		return errs.Rejected(errors.New("the store of a name has been wrapped, so the catalog would not learn of this commit: " +
			"wrap the store of the files instead, in catalog.StoreOptions.OpenFiles"))
	}
	return s.Store.Create(ctx, name, data)
}

// unlist separates a store from its entry, which is empty if it has none.
func unlist(store logstore.Store) (logstore.Store, *ListedStore) {
	if listed, ok := store.(*ListedStore); ok {
		return listed.Store, listed
	}
	return store, &ListedStore{}
}

func (s *ListedStore) hooks() (hooks []commit.Hook) {
	if s.Update != nil {
		hooks = append(hooks, commit.Hook{Name: "the update of the catalog's entry", Due: func(*state.Snapshot) bool { return true }, Run: s.Update, Harmless: true})
	}
	if s.UpdateOthers != nil {
		// The feature outlasts the properties, so a table that is no longer shared still has its entries looked at.
		due := func(committed *state.Snapshot) bool { return committed.Has(features.IcebergCompatV2) }
		hooks = append(hooks, commit.Hook{Name: "the update of Iceberg catalogs", Due: due, Run: s.UpdateOthers, Harmless: true})
	}
	return hooks
}
