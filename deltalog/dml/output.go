package dml

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/storeio/datafile"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
)

var changeTypeColumn = schema.Field{Name: "_change_type", Type: schema.Type{Kind: schema.String}, Nullable: true}

// output is new rows and change data that are kept, or thrown away, together.
type output struct {
	stage         *commit.Stage
	data, changes *write.Writer
	// patches is nil if updated rows go to data.
	patches *patches

	adds     []*actions.Add
	cdc      []*actions.CDC
	inserted int64
}

func hasFeed(tx *commit.Txn) bool { return tx.Table.Properties.Bool(property.ChangeDataFeed) }

// newOutput writes change data only if asked to and the table has a feed.
func newOutput(ctx context.Context, tx *commit.Txn, hidden schema.Schema, withChanges bool) *output {
	o := &output{stage: tx.NewStage()}
	o.data = o.stage.NewWriter(ctx, write.Options{Hidden: hidden})
	if withChanges && hasFeed(tx) {
		o.changes = o.stage.NewWriter(ctx, write.Options{Hidden: schema.Schema{changeTypeColumn}, Dir: datafile.ChangeDir + "/"})
	}
	return o
}

// from names the file that the next rows come from.
func (o *output) from(file *actions.Add) error {
	if err := o.data.From(file); err != nil || o.changes == nil {
		return err
	}
	return o.changes.From(file)
}

func (o *output) record(changeType string, columns []arrow.Array, rows int) error {
	if o.changes == nil {
		return nil
	}
	own := columns[:len(o.stage.Table.Schema)]
	return o.changes.Write(append(slices.Clip(own), values.Repeat(changeTypeColumn.Type, changeType, rows)), rows)
}

func (o *output) insert(columns []arrow.Array, rows int) error {
	o.inserted += int64(rows)
	if err := o.data.Write(columns, rows); err != nil {
		return err
	}
	return o.record("insert", columns, rows)
}

// update takes the old rows with the table's hidden columns last.
func (o *output) update(file *target, before rowSet, after []arrow.Array) error {
	if err := o.record("update_preimage", before.columns, before.len()); err != nil {
		return err
	}
	if err := o.record("update_postimage", after, before.len()); err != nil {
		return err
	}
	if o.patches == nil {
		return o.move(before, after)
	}
	staying := o.patches.staying(before, after)
	if len(staying) == before.len() {
		return o.patches.add(file, before, after)
	}
	leaving := others(staying, before.len())
	if err := o.move(before.take(leaving), values.TakeAll(after, leaving)); err != nil || len(staying) == 0 {
		return err
	}
	return o.patches.add(file, before.take(staying), values.TakeAll(after, staying))
}

// move writes updated rows to a new file.
func (o *output) move(before rowSet, after []arrow.Array) error {
	// An updated row keeps its id, and gets the new file's commit version.
	if hidden := rewrite.Hidden(o.stage.Table); hidden != nil {
		after = append(after, before.columns[len(before.columns)-2], values.Repeat(hidden[1].Type, nil, before.len()))
	}
	return o.data.Write(after, before.len())
}

func (o *output) close() (err error) {
	if o.adds, err = o.data.Close(); err != nil || o.changes == nil {
		return err
	}
	files, err := o.changes.Close()
	for _, file := range files {
		o.cdc = append(o.cdc, &actions.CDC{Path: file.Path, PartitionValues: file.PartitionValues, Size: file.Size})
	}
	return err
}

func (o *output) discard(ctx context.Context) {
	if o == nil {
		return
	}
	for _, writer := range []*write.Writer{o.data, o.changes} {
		if writer != nil {
			writer.Abort()
		}
	}
	o.stage.Discard(ctx)
}
