package dml

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// noteDeletedKeys notes the keys of the rows that a delete or a merge takes from some files, so that no old change
// makes them again. It runs in each attempt, and so adds to the ledger of the version that is committed on.
func noteDeletedKeys(ctx context.Context, tx *commit.Txn, files []*target, tempDir string) error {
	var losing []scan.File
	for _, file := range files {
		if file.whole {
			losing = append(losing, file.toScan())
		} else if file.deleted > 0 {
			losing = append(losing, scan.File{Add: file.Add, Only: file.dropped})
		}
	}
	if len(losing) == 0 {
		return nil
	}
	remembered, err := ledger.Open(ctx, tx.Read)
	if err != nil {
		return err
	}
	remembered.SpillTo(tempDir)
	defer remembered.Close()
	tx.CheckWinner = remembered.CheckWinner
	layout, err := recordedLayout(tx.Table, remembered)
	if err != nil || layout == nil {
		return err
	}
	keys := remembered.NewKeys()
	defer keys.Close()
	err = layout.eachKey(ctx, tx, losing, nil, func(key []byte, row rowSequences) error {
		if highest := max(row.own, row.from, row.to); highest != "" {
			return keys.Add(key, highest)
		}
		return nil
	})
	if err == nil {
		err = remembered.Amend(ctx, keys, withErasure)
	}
	if err != nil {
		return err
	}
	return remembered.Stage(ctx, tx, false)
}

// isTruncation reports whether a delete picks no rows, but empties the table. That is how a
// reload starts, and noting the keys would keep the source's rows from being loaded again.
func isTruncation(table *meta.Table, predicate *expr.Expr) bool {
	bound, err := expr.BindPredicate(predicate, expr.Relation{Schema: table.Schema})
	return err == nil && len(bound.Columns()) == 0 && !predicate.IsVolatile()
}

// withErasure returns a key's notes once it is erased up to a sequence. That note is the first, and replaces those that it covers.
func withErasure(notes []ledger.Note, sequence string) []ledger.Note {
	if len(notes) > 0 && notes[0].Erased {
		sequence = max(sequence, notes[0].Sequence)
	}
	later := slices.DeleteFunc(notes, func(note ledger.Note) bool { return note.Sequence <= sequence })
	return slices.Insert(later, 0, ledger.Note{Sequence: sequence, Deleted: true, Erased: true})
}

// countBarred adds the keys whose changes would make a row, but for such a note.
func (a *application) countBarred() {
	for key, erasure := range a.erasures {
		latest := key
		for next := key + 1; next != 0; next = a.index.next[next-1] {
			if a.sequences.ValueString(int(next-1)) > a.sequences.ValueString(int(latest)) {
				latest = next - 1
			}
		}
		if a.tags[latest]&deleteTag == 0 && a.sequences.ValueString(int(latest)) <= erasure.Sequence {
			a.barred++
		}
	}
}

// recordedLayout finds the key and the sequence that a ledger is about. It returns nil if there are none, or the table has them no more.
func recordedLayout(table *meta.Table, remembered *ledger.Ledger) (*captureLayout, error) {
	keys, sequence := remembered.Columns()
	find := func(recorded string) int {
		return slices.IndexFunc(table.Schema, func(field schema.Field) bool { return ledgerName(table, field) == recorded })
	}
	request, l := &captureRequest{}, &captureLayout{table: table, sequence: &sequenceLayout{parts: make(schema.Schema, len(sequence))}}
	for _, key := range keys {
		column := find(key)
		if column < 0 {
			return nil, nil
		}
		request.keyNames = append(request.keyNames, expr.Quote(table.Schema[column].Name))
	}
	for _, part := range sequence {
		l.sequence.columns = append(l.sequence.columns, find(part))
	}
	if from, to := table.Schema.Index(validFrom), table.Schema.Index(validTo); from >= 0 && to >= 0 &&
		len(partsOfType(table.Schema[from].Type)) == len(sequence) && len(partsOfType(table.Schema[to].Type)) == len(sequence) {
		l.validity = []int{from, to}
	}
	if len(keys) == 0 || l.sequence.ownColumns() == nil && l.validity == nil {
		return nil, nil
	}
	return l, request.bindKeys(l)
}

// ledgerName is how a ledger records a column of the key or of the sequence.
func ledgerName(table *meta.Table, field schema.Field) string {
	return table.PhysicalName(field) + " " + encodingOf(field.Type)
}

// rowSequences is what a row has in the sequence's own columns, and in those of validity.
type rowSequences struct{ own, from, to string }

// eachKey visits the rows of some files that have a key, which is valid only during the call.
func (l *captureLayout) eachKey(ctx context.Context, tx *commit.Txn, files []scan.File, where *expr.Expr, visit func(key []byte, row rowSequences) error) error {
	reads, options := slices.Concat(l.keyColumns, l.sequence.ownColumns(), l.validity), scan.Options{Table: l.table, Where: where}
	for _, column := range reads {
		options.Columns = append(options.Columns, l.table.Schema[column])
	}
	source, err := scan.New(tx.Read, options)
	if err != nil {
		return err
	}
	columns := make([]arrow.Array, len(l.table.Schema))
	var buffer []byte
	for batch, err := range source.Read(ctx, parallel.Slice(files)) {
		if err != nil {
			return err
		}
		for i, column := range reads {
			columns[column] = batch.Columns[i]
		}
		keys, err := l.join.evaluate(true, columns, batch.Rows)
		if err != nil {
			return err
		}
		sequencesAt := l.sequencesIn(columns, batch.Rows)
		for row := range batch.Rows {
			if keys.hasNull(row) {
				continue
			}
			buffer = keys.encode(buffer, row)
			if err := visit(buffer, sequencesAt(row)); err != nil {
				return err
			}
		}
	}
	return nil
}

// sequencesIn checks nothing, unlike sequenceLayout.encode, as no value may keep its row from being deleted.
func (l *captureLayout) sequencesIn(columns []arrow.Array, rows int) func(row int) rowSequences {
	var ownParts, fromParts, toParts []arrow.Array
	for _, column := range l.sequence.ownColumns() {
		ownParts = append(ownParts, columns[column])
	}
	if l.validity != nil {
		fromParts, toParts = l.sequence.partsOf(columns[l.validity[0]]), l.sequence.partsOf(columns[l.validity[1]])
	}
	own, from, to := joinParts(ownParts, rows), joinParts(fromParts, rows), joinParts(toParts, rows)
	return func(row int) rowSequences {
		return rowSequences{own.ValueString(row), from.ValueString(row), to.ValueString(row)}
	}
}
