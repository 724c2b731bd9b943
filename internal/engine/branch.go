package engine

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// Options returns those that the table was opened with, and its store among them.
func (t *Table) Options() Options { return t.options }

// ForBranch returns the options for a branch of the table that these are for.
func (o Options) ForBranch(store logstore.Store) Options {
	o.Access.Allowed = append(slices.Clip(o.Access.Allowed), o.Store.URL())
	o.Store, o.CreateOnWrite = store, nil
	// Compacting the main line's files would only make conflicts, and views are for what is published.
	o.Background.NoAutoCompaction, o.Background.NoViews = true, true
	return o
}

// IsUsersApp is false for the applications under which the engine keeps its own records.
func IsUsersApp(appID string) bool {
	return appID != ledger.AppID && !state.IsEngineApp(appID) && !strings.HasPrefix(appID, pin.PublishedApp)
}
