package commit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// publishRatified returns the hook that copies a catalog-managed table's commits into its log.
func publishRatified(manager *managed.Store) Hook {
	return Hook{Name: "publishing", Due: func(*state.Snapshot) bool { return true }, unaudited: true, Run: func(ctx context.Context, committed *state.Snapshot) error {
		return manager.Publish(ctx, committed.Version)
	}}
}

// checkManaged holds a definition to the way that the table's commits are decided.
func (t *Txn) checkManaged() error {
	switch isManaged, says := t.Read.Log.Manager != nil, t.Table.Has(features.CatalogManaged); {
	case says && !isManaged:
		return errs.New(errs.ErrUnsupported, "only a catalog can give a table the feature %s: create the table by its name in one that manages tables", features.CatalogManaged)
	case isManaged && !says:
		return errs.New(errs.ErrUnsupported, "a table whose commits a catalog decides must keep the feature %s", features.CatalogManaged)
	case isManaged && !t.Table.HasInCommitTimestamps():
		return errors.New("a catalog-managed table must keep its in-commit timestamps")
	case isManaged && t.Read.Exists():
		return t.checkKeepsRequired()
	}
	return nil
}

// checkKeepsRequired is the client's duty, as a catalog need not check.
func (t *Txn) checkKeepsRequired() error {
	required := t.Read.Log.Manager.Required()
	for _, key := range slices.Sorted(maps.Keys(required)) {
		if strings.EqualFold(t.Read.Properties[key], required[key]) && !strings.EqualFold(t.Table.Properties[key], required[key]) {
			return fmt.Errorf("the catalog requires %s=%s of a managed table, so that must stay", key, required[key])
		}
	}
	return nil
}

// recordForCatalog tells a managing catalog what it cannot see from the commit's new metadata alone.
func (t *Txn) recordForCatalog(info actions.CommitInfo) error {
	if t.Read.Log.Manager == nil || !t.Read.Exists() {
		return nil
	}
	if t.Table.Metadata.Description != t.Read.Metadata.Description {
		if err := info.Set(managed.ChangesDescription, true); err != nil {
			return err
		}
	}
	removed := slices.DeleteFunc(slices.Sorted(maps.Keys(t.Read.Metadata.Configuration)), func(key string) bool {
		_, stays := t.Table.Metadata.Configuration[key]
		return stays
	})
	if len(removed) == 0 {
		return nil
	}
	return info.Set(managed.RemovedProperties, removed)
}

// announce shows the first version of a table to whoever has to know of it before it lands.
func (t *Txn) announce(ctx context.Context, parent *state.Snapshot, data []byte) error {
	if parent.Exists() || t.committer.beforeFirst == nil {
		return nil
	}
	first, err := parent.Proposed(data)
	if err != nil {
		return err
	}
	return t.committer.beforeFirst(ctx, first)
}

// MeetCatalogsDemands gives a new definition what a managing catalog requires of it.
func (t *Txn) MeetCatalogsDemands(draft *meta.Draft) error {
	if t.Read.Log.Manager == nil {
		return nil
	}
	required := t.Read.Log.Manager.Required()
	for _, key := range slices.Sorted(maps.Keys(required)) {
		if own, isSet := draft.Properties[key]; isSet && !strings.EqualFold(own, required[key]) {
			return fmt.Errorf("the catalog requires %s=%s of a managed table, so it cannot be %s", key, required[key], own)
		}
	}
	if property.Map(required).Bool(property.DeletionVectors) && draft.Properties.Bool(property.IcebergCompatV2) {
		return errs.New(errs.ErrUnsupported, "the catalog requires deletion vectors of a managed table, and UniForm (%s) allows none: use an external table", property.IcebergCompatV2)
	}
	return draft.SetProperties(required)
}
