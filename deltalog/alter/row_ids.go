package alter

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/commit"
	"github.com/delta/delta/internal/fault"
	"github.com/delta/delta/internal/flow"
	"github.com/delta/delta/internal/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/stats"
)

const rowTrackingDomain = "delta.rowTracking"

// assignMissingRowIDs gives a clone's files that lack row ids those after the
// source's last. The commit would start from 0, as a new table has no mark.
func assignMissingRowIDs(ctx context.Context, from *state.Snapshot, tx *commit.Txn) error {
	lacking := slices.DeleteFunc(slices.Clone(tx.Adds), func(add *actions.Add) bool { return add.BaseRowID != nil })
	if len(lacking) == 0 || !tx.Table.AssignsRowIDs() {
		return nil
	}
	if err := countRows(ctx, from.Log, lacking); err != nil {
		return err
	}
	tracking := struct {
		Mark int64 `json:"rowIdHighWaterMark"`
	}{Mark: -1}
	if configuration, ok := from.Domain(rowTrackingDomain); ok {
		if err := json.Unmarshal([]byte(configuration), &tracking); err != nil {
			return fault.New(fault.ErrCorrupt, "the %s domain is malformed: %w", rowTrackingDomain, err)
		}
	}
	for _, add := range lacking {
		add.BaseRowID, add.DefaultRowCommitVersion = new(tracking.Mark+1), new(int64(0))
		tracking.Mark += stats.NumRecords(add.Stats)
	}
	configuration, err := json.Marshal(tracking)
	tx.Domains = slices.DeleteFunc(tx.Domains, func(domain *actions.DomainMetadata) bool { return domain.Domain == rowTrackingDomain })
	tx.Domains = append(tx.Domains, &actions.DomainMetadata{Domain: rowTrackingDomain, Configuration: string(configuration)})
	return err
}

// countRows puts the footer's row count into the statistics that lack one.
func countRows(ctx context.Context, log *state.Log, files []*actions.Add) error {
	return flow.Each(ctx, storeio.Workers(log.Store), len(files), func(ctx context.Context, i int) error {
		add := files[i]
		if stats.NumRecords(add.Stats) != stats.Unknown {
			return nil
		}
		file, err := openFile(ctx, log, add)
		if err == nil {
			add.Stats = stats.Widen(add.Stats, file.NumRows())
		}
		return err
	})
}
