package alter

import (
	"cmp"
	"context"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/stats"
)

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
	last, err := commit.LastRowID(from)
	if err != nil {
		return err
	}
	for _, add := range lacking {
		add.BaseRowID, add.DefaultRowCommitVersion = new(last+1), new(tx.Read.Version+1)
		last += stats.NumRecords(add.Stats)
	}
	mark, err := commit.RowIDMark(last)
	tx.Domains = slices.DeleteFunc(tx.Domains, func(domain *actions.DomainMetadata) bool { return domain.Domain == mark.Domain })
	tx.Domains = append(tx.Domains, mark)
	return err
}

// discardStaleRowIDs takes from the restored files the ids that they had before row tracking was dropped.
// Since then the table has given out none, or has started again from 0. The commit gives them new ones.
func (r *restoration) discardStaleRowIDs(staying []*actions.Add) error {
	last, err := commit.LastRowID(r.read)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(slices.Concat(staying, r.tx.Adds), func(add *actions.Add) bool {
		return add.BaseRowID == nil || stats.NumRecords(add.Stats) <= 0
	})
	slices.SortFunc(files, func(a, b *actions.Add) int { return cmp.Compare(*a.BaseRowID, *b.BaseRowID) })
	stale, taken := map[*actions.Add]bool{}, int64(-1)
	for i, file := range files {
		end := *file.BaseRowID + stats.NumRecords(file.Stats) - 1
		stale[file] = *file.BaseRowID <= taken || end > last || i+1 < len(files) && *files[i+1].BaseRowID <= end
		taken = max(taken, end)
	}
	assigns := r.read.AssignsRowIDs()
	for _, add := range r.tx.Adds {
		if stale[add] || !assigns {
			add.BaseRowID, add.DefaultRowCommitVersion = nil, nil
		}
	}
	return nil
}

// countRows puts the footer's row count into the statistics that lack one.
func countRows(ctx context.Context, log *state.Log, files []*actions.Add) error {
	return parallel.Each(ctx, storeio.Workers(log.Store), len(files), func(ctx context.Context, i int) error {
		add := files[i]
		if stats.NumRecords(add.Stats) != stats.Unknown {
			return nil
		}
		file, err := scan.OpenFooter(ctx, log, add, parquetio.NoMapping)
		if err == nil {
			add.Stats = stats.Widen(add.Stats, file.NumRows())
		}
		return err
	})
}
