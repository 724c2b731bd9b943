package alter

import (
	"maps"

	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// clonedAcrossCatalogs returns the clone's definition, which is bound to the clone's catalog and not to the source's.
func clonedAcrossCatalogs(from *state.Snapshot, tx *commit.Txn) (_ *meta.Table, err error) {
	source := from.Table
	if source.Has(features.CatalogManaged) {
		metadata := source.Metadata
		metadata.Configuration = maps.Clone(metadata.Configuration)
		delete(metadata.Configuration, property.UnityTableID)
		if source, err = meta.New(features.Lower(source.Protocol, features.CatalogManaged), metadata); err != nil {
			return nil, err
		}
	}
	if tx.Read.Log.Manager != nil {
		draft := source.Draft()
		draft.MayRaise = true
		if err := tx.MeetCatalogsDemands(draft); err != nil {
			return nil, err
		}
		if source, err = draft.Finish(tx.Read.Log.Env); err != nil {
			return nil, err
		}
	}
	return clonedDefinition(source, tx.Read)
}
