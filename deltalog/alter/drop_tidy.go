package alter

import (
	"context"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// entombVectors gives each file of deletion vectors a tombstone of its own, which expires with the last
// that names it. The vacuum of an engine that lacks the feature would delete it from under earlier versions.
func entombVectors(ctx context.Context, tx *commit.Txn) error {
	needed, entombed := map[string]int64{}, map[string]int64{}
	for remove, err := range tx.Read.Tombstones(ctx) {
		if err != nil {
			return err
		}
		paths, err := state.StoredFiles(remove.Path, remove.DeletionVector)
		if err != nil {
			return err
		}
		if at := remove.DeletionTimestamp; at != nil && len(paths) > 1 {
			needed[paths[1]] = max(needed[paths[1]], *at)
		} else if at != nil {
			entombed[tx.Read.Log.Paths.Identity(remove.Path)] = *at
		}
	}
	for _, path := range slices.Sorted(maps.Keys(needed)) {
		if _, inside := tx.Read.Log.Paths.Name(path); inside && entombed[tx.Read.Log.Paths.Identity(path)] < needed[path] {
			tx.Removes = append(tx.Removes, &actions.Remove{Path: path, DeletionTimestamp: new(needed[path])})
			tx.Operation, tx.Unverified = "DELETION VECTOR TOMBSTONES", true
		}
	}
	return nil
}

// amendFiles adds again the live files of which amend changes a copy.
func amendFiles(ctx context.Context, tx *commit.Txn, amend func(*actions.Add) (bool, error)) error {
	for file, err := range tx.Read.Files(ctx, state.Query{}) {
		if err != nil {
			return err
		}
		amended := *file
		if changed, err := amend(&amended); err != nil {
			return err
		} else if changed {
			tx.ObserveFile(file) // or it would come back after another writer has removed it
			amended.DataChange, tx.Adds, tx.Unverified = false, append(tx.Adds, &amended), true
		}
	}
	return nil
}

func removeRowIDs(ctx context.Context, tx *commit.Txn) error {
	return amendFiles(ctx, tx, func(file *actions.Add) (bool, error) {
		if !hasRowIDs(file) {
			return false, nil
		}
		file.BaseRowID, file.DefaultRowCommitVersion, tx.Operation = nil, nil, "ROW TRACKING UNBACKFILL"
		return true, nil
	})
}

// forgetTypeChanges also spells partition values for their present type, as a reader may take no other scale or form.
func forgetTypeChanges(ctx context.Context, tx *commit.Txn) (err error) {
	table := tx.Read.Table
	widened := slices.DeleteFunc(slices.Clone(table.Schema), func(f schema.Field) bool { return !meta.IsWidened(f) })
	if len(widened) == 0 {
		return nil
	}
	draft := table.Draft()
	draft.Schema = meta.MapFields(draft.Schema, func(f schema.Field) schema.Field { return f.With(meta.TypeChangesKey, nil) })
	tx.Operation = "REMOVE TYPE CHANGES"
	if tx.Table, err = draft.Finish(tx.Read.Log.Env); err != nil {
		return err
	}
	partitions := slices.DeleteFunc(widened, func(f schema.Field) bool { return !table.IsPartition(f.Name) })
	if len(partitions) == 0 {
		return nil
	}
	return amendFiles(ctx, tx, func(file *actions.Add) (bool, error) { return respellPartitions(table, partitions, file) })
}

func respellPartitions(table *meta.Table, columns schema.Schema, file *actions.Add) (changed bool, _ error) {
	for _, column := range columns {
		value, err := table.PartitionValue(column, file.PartitionValues)
		if err != nil {
			return false, err
		}
		text, err := values.FormatPartition(column.Type, value)
		if err != nil {
			return false, err
		}
		if text != table.PartitionText(column, file.PartitionValues) {
			file.PartitionValues, changed = maps.Clone(file.PartitionValues), true
			file.PartitionValues[table.PhysicalName(column)] = text
		}
	}
	return changed, nil
}

// removeAllDomains needs a commit of its own, as only a table with the feature can record a domain's removal.
func (d *featureDrop) removeAllDomains(_ context.Context, tx *commit.Txn) error {
	if removeDomains(tx, d.domainsIn(tx.Read)); len(tx.Domains) > 0 {
		tx.Operation = "DOMAIN METADATA CLEANUP"
	}
	return nil
}

func removeDomains(tx *commit.Txn, names []string) {
	for _, name := range names {
		configuration, _ := tx.Read.Domain(name)
		tx.Domains = append(tx.Domains, &actions.DomainMetadata{Domain: name, Configuration: configuration, Removed: true})
	}
}

func truncateLog(ctx context.Context, tx *commit.Txn) error {
	if holds, err := tx.Read.HoldsProtected(ctx); err != nil || !holds {
		return err
	}
	return tx.Read.TruncateProtected(ctx)
}
