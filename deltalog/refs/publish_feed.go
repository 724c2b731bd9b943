package refs

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/values"
)

var changeTypeColumn = schema.Field{Name: "_change_type", Type: schema.Type{Kind: schema.String}, Nullable: true}

const preimage, postimage = "update_preimage", "update_postimage"

func (d *draft) reader() rowdiff.Reader {
	return rowdiff.Reader{Snapshot: d.head, Columns: d.head.Schema}
}

// netChange returns the rows that the fork and the head differ by.
func (d *draft) netChange(ctx context.Context) (rowdiff.Change, error) {
	change, err := rowdiff.OfFiles(ctx, d.head.Log, d.removed, slices.Concat(d.remasked, d.added))
	if err != nil {
		return change, err
	}
	return d.reader().Net(ctx, change)
}

// recordChanges writes the net change as change data. The branch's own would not do: within
// one version, changes have no order, and so a reader could not tell which of a row's came last.
func (p *publication) recordChanges(ctx context.Context) error {
	if err := p.tx.CopyFrom(ctx, p.removed...); err != nil {
		return err
	}
	net, err := p.netChange(ctx)
	if err != nil {
		return err
	}
	updated, err := p.updatesWithin(ctx, net)
	if err != nil {
		return err
	}
	deleted, err := p.without(ctx, net.Before, updated.Before)
	if err != nil {
		return err
	}
	inserted, err := p.without(ctx, net.After, updated.After)
	if err != nil {
		return err
	}
	files := slices.Concat(labelled(deleted, "delete"), labelled(updated.Before, preimage), labelled(updated.After, postimage), labelled(inserted, "insert"))
	writer := p.tx.NewWriter(ctx, write.Options{Hidden: schema.Schema{changeTypeColumn}, Dir: datafile.ChangeDir + "/"})
	defer writer.Abort()
	err = p.copyRows(ctx, writer, scan.Options{Columns: p.head.Schema}, files, func(batch scan.Batch) []arrow.Array {
		return append(slices.Clip(batch.Columns), values.Repeat(changeTypeColumn.Type, batch.File.Tag, batch.Rows))
	})
	if err != nil {
		return err
	}
	written, err := writer.Close()
	for _, file := range written {
		p.tx.CDC = append(p.tx.CDC, &actions.CDC{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size})
	}
	return err
}

func labelled(files []scan.File, changeType string) []scan.File {
	for i := range files {
		files[i].Tag = changeType
	}
	return files
}

// updatesWithin picks the rows of a net change that the branch's feed shows to be updates. It picks
// none unless all of them are there, which they are not if a row was also inserted or deleted.
func (d *draft) updatesWithin(ctx context.Context, net rowdiff.Change) (found rowdiff.Change, _ error) {
	updates, err := d.recordedUpdates(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return found, nil // the branch has been vacuumed
	} else if err != nil {
		return found, err
	}
	reader := d.reader()
	if updates, err = reader.Net(ctx, updates); err != nil || len(updates.Before) == 0 {
		return found, err
	}
	before, missing, err := reader.Find(ctx, updates.Before, net.Before)
	if err != nil || missing > 0 {
		return found, err
	}
	after, missing, err := reader.Find(ctx, updates.After, net.After)
	if err != nil || missing > 0 {
		return found, err
	}
	return rowdiff.Change{Before: before, After: after}, nil
}

// recordedUpdates returns the preimages and the postimages in the branch's change data.
func (d *draft) recordedUpdates(ctx context.Context) (updates rowdiff.Change, _ error) {
	types := rowdiff.Reader{Snapshot: d.head, Columns: schema.Schema{changeTypeColumn}}
	for _, file := range d.changeFiles {
		positions := map[string]*roaring64.Bitmap{preimage: roaring64.New(), postimage: roaring64.New()}
		for batch, err := range types.Read(ctx, []scan.File{{Add: file}}) {
			if err != nil {
				return updates, err
			}
			for row, position := range batch.Positions {
				if ofType := positions[batch.Columns[0].(*array.String).Value(row)]; ofType != nil {
					ofType.Add(uint64(position))
				}
			}
		}
		if only := positions[preimage]; !only.IsEmpty() {
			updates.Before = append(updates.Before, scan.File{Add: file, Only: only})
		}
		if only := positions[postimage]; !only.IsEmpty() {
			updates.After = append(updates.After, scan.File{Add: file, Only: only})
		}
	}
	return updates, nil
}

// without takes from some files the rows that have been picked from them.
func (d *draft) without(ctx context.Context, files, picked []scan.File) (rest []scan.File, err error) {
	taken := map[*actions.Add]*roaring64.Bitmap{}
	for _, file := range picked {
		taken[file.Add] = file.Only
	}
	for _, file := range files {
		if taken[file.Add] != nil {
			if file.Only, err = rowdiff.Positions(ctx, d.head, file); err != nil {
				return nil, err
			}
			file.Only.AndNot(taken[file.Add])
		}
		if file.Only == nil || !file.Only.IsEmpty() {
			rest = append(rest, file)
		}
	}
	return rest, nil
}
