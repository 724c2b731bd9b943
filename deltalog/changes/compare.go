package changes

import (
	"context"
	"iter"
	"slices"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/curve"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/values"
)

// pairingBytes of rows are put in order in memory. More go to a temporary file.
const pairingBytes = 64 << 20

// compare yields the rows of deleted and inserted files, less those that are in both.
func (o *output) compare(ctx context.Context, end *state.Snapshot, files iter.Seq2[scan.File, error]) iter.Seq2[scan.Batch, error] {
	return parallel.Generate(func(emit func(scan.Batch) bool) (err error) {
		var change rowdiff.Change
		var recorded []scan.File
		for file, err := range files {
			if err != nil {
				return err
			}
			switch file.Tag.(origin).changeType {
			case deleted:
				change.Before = append(change.Before, file)
			case inserted:
				change.After = append(change.After, file)
			default:
				recorded = append(recorded, file)
			}
		}
		reader := rowdiff.Reader{Snapshot: end, Columns: end.Schema, Where: o.early}
		if change, err = reader.Net(ctx, change); err != nil {
			return err
		}
		batches := withPlaceForType(reader.Read(ctx, slices.Concat(change.Before, change.After)))
		if len(recorded) > 0 {
			// The commit that switches the feed off may still have change files.
			reader.Columns = append(slices.Clip(end.Schema), typeColumn)
			batches = reader.Read(ctx, recorded)
		} else if len(o.keys) > 0 && len(change.Before) > 0 && len(change.After) > 0 {
			batches = o.pair(ctx, reader, change)
		}
		for batch, err := range batches {
			if err != nil || !emit(batch) {
				return err
			}
		}
		return nil
	})
}

func withPlaceForType(batches iter.Seq2[scan.Batch, error]) iter.Seq2[scan.Batch, error] {
	return func(yield func(scan.Batch, error) bool) {
		for batch, err := range batches {
			if batch.Columns = append(batch.Columns, nil); !yield(batch, err) {
				return
			}
		}
	}
}

// pair yields the old rows in their order, each followed by the new row with its key, and then the other new rows.
func (o *output) pair(ctx context.Context, reader rowdiff.Reader, change rowdiff.Change) iter.Seq2[scan.Batch, error] {
	return parallel.Generate(func(emit func(scan.Batch) bool) error {
		byKey := reader
		byKey.Columns = o.keys
		partners, oldRows, err := byKey.Partners(ctx, change)
		if err != nil {
			return err
		}
		order := newPairing(partners, oldRows)
		sorter := curve.NewSorter(append(slices.Clip(reader.Columns), typeColumn), pairingBytes, "")
		defer sorter.Close()
		row := 0
		for batch, err := range reader.Read(ctx, slices.Concat(change.Before, change.After)) {
			if err != nil {
				return err
			}
			ranks, types := make([]uint32, batch.Rows), make([]any, batch.Rows)
			for i := range ranks {
				ranks[i], types[i] = order.place(row + i)
			}
			row += batch.Rows
			if err := sorter.Add(ctx, append(batch.Columns, values.Array(typeColumn.Type, types...)), ranks); err != nil {
				return err
			}
		}
		from := change.After[0].Tag.(origin)
		from.changeType = ""
		const wholeRank = 32
		for rows, err := range sorter.Sorted(ctx, wholeRank) {
			if err != nil || !emit(scan.Batch{File: scan.File{Tag: from}, Columns: rows.Columns, Rows: rows.Len}) {
				return err
			}
		}
		return nil
	})
}

// pairing knows the rows of a change by their numbers, which count the old rows first.
type pairing struct {
	// partners holds, for each new row, its old row or -1.
	partners []int32
	// updated says of each old row whether it has a new one.
	updated []bool
}

func newPairing(partners []int32, oldRows int) pairing {
	p := pairing{partners: partners, updated: make([]bool, oldRows)}
	for _, old := range partners {
		if old >= 0 {
			p.updated[old] = true
		}
	}
	return p
}

func (p pairing) place(row int) (rank uint32, changeType any) {
	switch oldRows := len(p.updated); {
	case row < oldRows && p.updated[row]:
		return 2 * uint32(row), preimage
	case row < oldRows:
		return 2 * uint32(row), deleted
	case p.partners[row-oldRows] >= 0:
		return 2*uint32(p.partners[row-oldRows]) + 1, postimage
	default:
		return uint32(oldRows) + uint32(row), inserted
	}
}
