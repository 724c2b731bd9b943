package dml

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/rowdiff"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// mergeKey is the physical names of the table's columns that a merge joined on, in order.
type mergeKey []string

func isMerge(c state.Commit) bool { return c.Operation() == "MERGE" }

func isCapture(c state.Commit) bool { return isMerge(c) && c.Parameter("sequenceBy") != "" }

// keyOf returns nil for another commit, and for a merge whose predicate is in another engine's terms.
func keyOf(c state.Commit, table *meta.Table) (key mergeKey) {
	var predicates []string
	if !isMerge(c) || json.Unmarshal([]byte(c.Parameter("predicate")), &predicates) != nil || len(predicates) != 1 {
		return nil
	}
	on, err := expr.Parse(predicates[0])
	if err != nil {
		return nil
	}
	for _, path := range on.Names() {
		if alias := strings.ToLower(path[0]); len(path) > 1 && slices.Contains(sourceAliases, alias) {
			continue
		} else if len(path) > 1 && slices.Contains(targetAliases, alias) {
			path = path[1:]
		}
		if column := table.Schema.Index(path[0]); column >= 0 {
			key = append(key, table.PhysicalName(table.Schema[column]))
		}
	}
	slices.Sort(key)
	return slices.Compact(key)
}

// columnsIn returns nil if one of them has been dropped.
func (key mergeKey) columnsIn(table *meta.Table) (columns schema.Schema) {
	for _, name := range key {
		column := slices.IndexFunc(table.Schema, func(field schema.Field) bool { return table.PhysicalName(field) == name })
		if column < 0 {
			return nil
		}
		columns = append(columns, table.Schema[column])
	}
	return columns
}

// refuseSameKeys fails if a standing commit has added a row with the key of one that the reversal goes by.
// The key is the one that the commit merged on, or else that of the changes to take back.
func (r *reversal) refuseSameKeys(ctx context.Context, since *later) error {
	var keys []mergeKey
	var commits [][]state.Commit
	for _, c := range since.standing {
		key := since.keys[c.Version]
		if key == nil {
			key = r.capturedKey
		}
		i := slices.IndexFunc(keys, func(other mergeKey) bool { return slices.Equal(other, key) })
		if i < 0 {
			i, keys, commits = len(keys), append(keys, key), append(commits, nil)
		}
		commits[i] = append(commits[i], c)
	}
	for i, key := range keys {
		reader := rowdiff.Reader{Snapshot: r.reader.Snapshot, Columns: key.columnsIn(r.reader.Snapshot.Table), Collated: true}
		if reader.Columns == nil {
			continue
		}
		within, err := boundsOf(ctx, reader, r.keyed)
		if err != nil {
			return err
		}
		some := *since
		some.standing, reader.Where = commits[i], within.Where
		if err := some.refuse(ctx, adding, reader, r.keyed); err != nil {
			return err
		}
	}
	return nil
}

// refuseDeletedAgain fails if change capture has since deleted the key of a row to bring back.
// That found no row, so only the ledger tells of it.
func (r *reversal) refuseDeletedAgain(ctx context.Context, after *state.Snapshot, since *later) error {
	captures := slices.DeleteFunc(slices.Clone(since.standing), func(c state.Commit) bool { return !isCapture(c) })
	if len(captures) == 0 {
		return nil
	}
	latest, last := r.reader.Snapshot, captures[len(captures)-1].Version
	key := since.keys[last].columnsIn(latest.Table)
	if key == nil {
		return nil
	}
	now, err := r.lastDeletes(ctx, latest, key)
	if err != nil || len(now) == 0 {
		return err
	}
	before, err := r.lastDeletes(ctx, after, key)
	hasNew := func(deletes map[int]string) bool {
		for row, sequence := range deletes {
			if sequence > before[row] {
				return true
			}
		}
		return false
	}
	if err != nil || !hasNew(now) {
		return err
	}
	for _, c := range captures[:len(captures)-1] {
		version, err := latest.Log.AtVersion(ctx, c.Version)
		if err != nil {
			return err
		}
		if then, err := r.lastDeletes(ctx, version, key); err != nil {
			return err
		} else if hasNew(then) {
			return &LaterCommitError{Version: c.Version}
		}
	}
	return &LaterCommitError{Version: last}
}

// lastDeletes returns the sequences of the deletes that a version's ledger has of the returning rows, by their numbers.
func (r *reversal) lastDeletes(ctx context.Context, version *state.Snapshot, key schema.Schema) (map[int]string, error) {
	remembered, err := ledger.Open(ctx, version)
	if err != nil || remembered.IsEmpty() {
		return nil, err
	}
	hashes, err := hashKeys(ctx, remembered, rowdiff.Reader{Snapshot: r.reader.Snapshot, Columns: key}, r.returning)
	if err != nil {
		return nil, err
	}
	found, err := remembered.Find(ctx, hashes)
	deletes := map[int]string{}
	for row, notes := range found {
		for _, note := range notes {
			if note.Deleted {
				deletes[row] = note.Sequence
			}
		}
	}
	return deletes, err
}

// hashKeys returns what stands for each of some rows in a ledger. The reader's columns are their key.
func hashKeys(ctx context.Context, remembered *ledger.Ledger, reader rowdiff.Reader, rows []scan.File) (hashes []ledger.Hash, _ error) {
	request, layout := &captureRequest{}, &captureLayout{table: reader.Snapshot.Table}
	for _, column := range reader.Columns {
		request.keyNames = append(request.keyNames, expr.Quote(column.Name))
	}
	if err := request.bindKeys(layout); err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(layout.table.Schema))
	var buffer []byte
	for batch, err := range reader.Read(ctx, rows) {
		if err != nil {
			return nil, err
		}
		for i, column := range reader.Columns {
			columns[layout.table.Schema.Index(column.Name)] = batch.Columns[i]
		}
		keys, err := layout.join.evaluate(true, columns, batch.Rows)
		if err != nil {
			return nil, err
		}
		for row := range batch.Rows {
			buffer = keys.encode(buffer, row)
			hashes = append(hashes, remembered.Hash(buffer))
		}
	}
	return hashes, nil
}
