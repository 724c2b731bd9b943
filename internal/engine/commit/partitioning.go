package commit

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/log/state"
)

// checkPartitioning refuses to change the partition columns and leave a file with the
// values of the old ones, as its rows would then read as null in the new.
func (t *Txn) checkPartitioning(ctx context.Context) error {
	if !t.Read.Exists() || t.Table == t.Read.Table || t.Table.SamePartitionKeys(t.Read.Table) {
		return nil
	}
	log, old := t.Read.Log, t.Read.PartitionKeys()
	check := func(file *actions.Add) error {
		if slices.Equal(slices.Sorted(maps.Keys(file.PartitionValues)), old) {
			return fmt.Errorf("the commit changes the partitioning, and would leave %s in an old partition: "+
				"change it on the table itself, with deltactl alter partition-by (alter.Repartition)", redact.URL(file.Path))
		}
		return nil
	}
	named := make(map[state.FileID]bool, len(t.Adds)+len(t.Removes))
	for _, remove := range t.Removes {
		named[log.FileID(remove.Path, remove.DeletionVector)] = true
	}
	for _, add := range t.Adds {
		if err := check(add); err != nil {
			return err
		}
		named[log.FileID(add.Path, add.DeletionVector)] = true
	}
	for live, err := range t.Read.Files(ctx, state.Query{Passing: true}) {
		if err == nil && !named[log.FileID(live.Path, live.DeletionVector)] {
			err = check(live)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
