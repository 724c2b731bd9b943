package deltalog

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/stats"
)

func (t *Txn) checkAdd(add *actions.Add) error {
	table := t.tx.Table
	if add == nil || add.Path == "" || add.Size <= 0 {
		return errors.New("a file to add needs a path and a size")
	}
	if add.Stats != "" && !json.Valid([]byte(add.Stats)) {
		return fmt.Errorf("the statistics of %s are not JSON", redact.URL(add.Path))
	}
	if len(add.PartitionValues) != len(table.Partitions) {
		return fmt.Errorf("%s has %d partition values, and the table has %d partition columns", redact.URL(add.Path), len(add.PartitionValues), len(table.Partitions))
	}
	for _, position := range table.Partitions {
		field := table.Schema[position]
		text, given := add.PartitionValues[table.PhysicalName(field)]
		if !given || text == "" && !field.Nullable {
			return fmt.Errorf("%s lacks a value for the partition column %q", redact.URL(add.Path), table.PhysicalName(field))
		}
		if _, err := table.PartitionValue(field, add.PartitionValues); err != nil {
			return fmt.Errorf("%s has the value %q for a partition column of type %s", redact.URL(add.Path), text, field.Type)
		}
	}
	if add.DeletionVector != nil && (!table.Properties.Bool(property.DeletionVectors) || stats.NumRecords(add.Stats) == stats.Unknown) {
		return fmt.Errorf("%s has a deletion vector, which needs %s=true and numRecords in its statistics", redact.URL(add.Path), property.DeletionVectors)
	}
	return nil
}

// checkFiles holds the files that a caller names to those that there are.
func (t *Txn) checkFiles(ctx context.Context, rearranges bool) error {
	removed, err := t.findRemoved(ctx)
	if err == nil {
		err = t.tx.AdoptFiles(ctx)
	}
	if err != nil || !rearranges {
		return err
	}
	byContent := t.tx.CheckMayRemove() != nil
	before, err := t.sumRows(ctx, removed, byContent)
	if err != nil {
		return err
	}
	after, err := t.sumRows(ctx, t.tx.Adds, byContent)
	if err != nil || before == after {
		return err
	}
	err = fmt.Errorf("the commit does more than rearrange: the %d rows that it adds are not the %d that it removes", after.rows, before.rows)
	return errors.Join(err, t.tx.CheckMayRemove())
}

// findRemoved returns the log's own entries of the files to remove. It also refuses
// to add a live file again under another vector, which would double its rows.
func (t *Txn) findRemoved(ctx context.Context) (removed []*actions.Add, _ error) {
	tx, log := t.tx, t.tx.Read.Log
	if len(tx.Removes) == 0 && !tx.Table.Has(features.DeletionVectors) {
		return nil, nil
	}
	unfound, added := map[state.FileID]bool{}, map[string]*actions.Add{}
	for _, remove := range tx.Removes {
		unfound[log.FileID(remove.Path, remove.DeletionVector)] = true
	}
	for _, add := range tx.Adds {
		if added[log.Paths.Identity(add.Path)] != nil {
			return nil, fmt.Errorf("the commit names the file %s twice", redact.URL(add.Path))
		}
		added[log.Paths.Identity(add.Path)] = add
	}
	for live, err := range tx.Read.Files(ctx, state.Query{}) {
		if err != nil {
			return nil, err
		}
		if id := log.FileID(live.Path, live.DeletionVector); unfound[id] {
			removed = append(removed, live)
			delete(unfound, id)
		} else if again := added[log.Paths.Identity(live.Path)]; again != nil && again.DeletionVector.ID() != live.DeletionVector.ID() {
			return nil, fmt.Errorf("%s is in the table with another deletion vector: remove that entry in the same commit", redact.URL(live.Path))
		}
	}
	for _, remove := range tx.Removes {
		if unfound[log.FileID(remove.Path, remove.DeletionVector)] {
			return nil, fmt.Errorf("%s cannot be removed, as version %d does not have it with that deletion vector, or at all",
				redact.URL(remove.Path), tx.Read.Version)
		}
	}
	return removed, nil
}

// rowSum stands for some rows in any order.
type rowSum struct {
	rows   int64
	digest uint64
}

var rowSeed = maphash.MakeSeed()

func (t *Txn) sumRows(ctx context.Context, files []*actions.Add, byContent bool) (sum rowSum, _ error) {
	var unread []*actions.Add
	for _, file := range files {
		if rows, known := scan.LiveRows(file); known && !byContent {
			sum.rows += rows
		} else {
			unread = append(unread, file)
		}
	}
	var columns schema.Schema
	if byContent {
		columns = t.tx.Table.Schema
	}
	source, err := scan.New(t.tx.Read, scan.Options{Columns: columns})
	if err != nil {
		return sum, err
	}
	var text []byte
	for batch, err := range source.Read(ctx, scan.Files(parallel.Slice(unread))) {
		if err != nil {
			return sum, err
		}
		sum.rows += int64(batch.Rows)
		for row := 0; byContent && row < batch.Rows; row++ {
			text = text[:0]
			for i, column := range columns {
				text = append(values.AppendJSON(text, column.Type, values.At(batch.Columns[i], row)), ',')
			}
			sum.digest += maphash.Bytes(rowSeed, text)
		}
	}
	return sum, nil
}
