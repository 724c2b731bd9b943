package dml

import (
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values"
)

// erasingDelete notes the keys of its rows in the ledger, in the commit that deletes them, so that no old change makes them again.
type erasingDelete struct{ *filtered }

// inserts has no rows. It runs in each attempt, and so adds to the ledger of the version that is committed on.
func (d erasingDelete) inserts(ctx context.Context, tx *commit.Txn, files []*target) (*output, error) {
	var edited []scan.File
	for _, file := range files {
		if file.edited() {
			edited = append(edited, file.toScan())
		}
	}
	if len(edited) == 0 {
		return nil, nil
	}
	remembered, err := ledger.Open(ctx, tx.Read)
	if err != nil {
		return nil, err
	}
	tx.CheckWinner = remembered.CheckWinner
	layout, err := recordedLayout(tx.Table, remembered)
	if err != nil || layout == nil {
		return nil, err
	}
	highest, err := d.highestSequences(ctx, tx, layout, remembered, edited)
	if err != nil {
		return nil, err
	}
	keys := slices.Collect(maps.Keys(highest))
	found, err := remembered.Find(ctx, keys)
	if err != nil {
		return nil, err
	}
	for i, key := range keys {
		remembered.Set(key, withErasure(found[i], highest[key]))
	}
	return nil, remembered.Stage(ctx, tx, false)
}

// withErasure returns a key's notes once it is erased up to a sequence. That note is the first, and replaces those that it covers.
func withErasure(notes []ledger.Note, sequence string) []ledger.Note {
	if len(notes) > 0 && notes[0].Erased {
		sequence = max(sequence, notes[0].Sequence)
	}
	later := slices.DeleteFunc(notes, func(note ledger.Note) bool { return note.Sequence <= sequence })
	return slices.Insert(later, 0, ledger.Note{Sequence: sequence, Deleted: true, Erased: true})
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
	if slices.Contains(l.sequence.columns, -1) {
		l.sequence.columns = nil
	}
	if from, to := table.Schema.Index(validFrom), table.Schema.Index(validTo); from >= 0 && to >= 0 &&
		len(partsOfType(table.Schema[from].Type)) == len(sequence) && len(partsOfType(table.Schema[to].Type)) == len(sequence) {
		l.validity = []int{from, to}
	}
	if len(keys) == 0 || l.sequence.columns == nil && l.validity == nil {
		return nil, nil
	}
	return l, request.bindKeys(l)
}

// ledgerName is how a ledger records a column of the key or of the sequence.
func ledgerName(table *meta.Table, field schema.Field) string {
	return table.PhysicalName(field) + " " + encodingOf(field.Type)
}

// highestSequences reads the rows that go from some files. It leaves out those that no change has made or ended.
func (d erasingDelete) highestSequences(ctx context.Context, tx *commit.Txn, l *captureLayout, remembered *ledger.Ledger, files []scan.File) (map[ledger.Hash]string, error) {
	reads, options := slices.Concat(l.keyColumns, l.sequence.columns, l.validity), scan.Options{Where: d.where.Residual}
	for _, column := range reads {
		options.Columns = append(options.Columns, l.table.Schema[column])
	}
	source, err := scan.New(tx.Read, options)
	if err != nil {
		return nil, err
	}
	highest, columns := map[ledger.Hash]string{}, make([]arrow.Array, len(l.table.Schema))
	var buffer []byte
	for batch, err := range source.Read(ctx, parallel.Slice(files)) {
		if err != nil {
			return nil, err
		}
		for i, column := range reads {
			columns[column] = batch.Columns[i]
		}
		keys, err := l.join.evaluate(true, columns, batch.Rows)
		if err != nil {
			return nil, err
		}
		sequences := l.sequencesIn(columns)
		for row := range batch.Rows {
			if sequence := highestAt(sequences, row); sequence != "" && !keys.hasNull(row) {
				buffer = keys.encode(buffer, row)
				key := remembered.Hash(buffer)
				highest[key] = max(highest[key], sequence)
			}
		}
	}
	return highest, nil
}

// sequencesIn returns the parts of each sequence that rows of the table have.
func (l *captureLayout) sequencesIn(columns []arrow.Array) (sequences [][]arrow.Array) {
	var own []arrow.Array
	for _, column := range l.sequence.columns {
		own = append(own, columns[column])
	}
	if own != nil {
		sequences = append(sequences, own)
	}
	for _, column := range l.validity {
		sequences = append(sequences, l.sequence.partsOf(columns[column]))
	}
	return sequences
}

// highestAt checks nothing, unlike sequenceLayout.encode, as no value may keep its row from being erased.
func highestAt(sequences [][]arrow.Array, row int) (highest string) {
	for _, parts := range sequences {
		var sequence []byte
		for i := 0; i < len(parts) && !isNull(parts[0], row); i++ {
			sequence = values.AppendKey(sequence, parts[i], row)
		}
		highest = max(highest, string(sequence))
	}
	return highest
}
