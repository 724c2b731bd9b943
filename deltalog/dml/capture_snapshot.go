package dml

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// A snapshot has too many rows to note each. So a row with the sequence of the latest
// snapshot is taken for one of its own, and the few other changes with that sequence are noted.

// passesForSnapshot is true of a change whose row alone would be taken for one of the latest snapshot.
func (c *capture) passesForSnapshot(sequence string, of rank) bool {
	return of == ofChange && c.ledger.IsLatestSnapshot(sequence)
}

// noteChangesAtSnapshot notes the rows that the table already has with the sequence of a snapshot that this batch begins.
func (c *capture) noteChangesAtSnapshot(ctx context.Context, tx *commit.Txn) error {
	snapshot := c.ledger.LatestSnapshot()
	if snapshot == c.storedSnapshot {
		return nil
	}
	filter, err := c.mayStartAt(snapshot)
	if err != nil {
		return err
	}
	tx.Observe(filter)
	var files []scan.File
	for add, err := range tx.Read.Files(ctx, filter.Query(nil)) {
		if err != nil {
			return err
		}
		files = append(files, scan.File{Add: add})
	}
	keys := c.ledger.NewKeys()
	defer keys.Close()
	err = c.eachKey(ctx, tx, files, filter.Where, func(key []byte, row rowSequences) error {
		if cmp.Or(row.from, row.own) == snapshot {
			return keys.Add(key, snapshot)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return c.ledger.Amend(ctx, keys, c.withChangeAt)
}

// mayStartAt returns a filter that keeps the rows which a change with some sequence has made.
func (c *capture) mayStartAt(sequence string) (*prune.Filter, error) {
	part := c.sequence.parts[0]
	var columns []string
	if c.sequence.ownColumns() != nil {
		columns = append(columns, expr.Quote(part.Name))
	}
	if c.KeepHistory {
		from := expr.Quote(validFrom)
		if members := c.table.Schema[c.validity[0]].Type.Fields; len(members) > 0 {
			from += "." + expr.Quote(members[0].Name)
		}
		columns = append(columns, from)
	}
	value, _ := values.CutKey(part.Type, sequence)
	for i, column := range columns {
		columns[i] = fmt.Sprintf("%s = %s", column, expr.Literal(part.Type, value))
	}
	predicate, err := expr.Parse(strings.Join(columns, " OR "))
	if err != nil {
		return nil, err
	}
	return prune.New(c.table, predicate)
}

// withChangeAt returns a key's notes with one for the change that made its row.
func (c *capture) withChangeAt(notes []ledger.Note, sequence string) []ledger.Note {
	if slices.ContainsFunc(notes, func(note ledger.Note) bool { return note.Sequence == sequence && !note.Deleted }) {
		return notes
	}
	if !c.KeepHistory {
		notes = slices.DeleteFunc(notes, func(note ledger.Note) bool { return !note.Erased }) // the row contradicts them
	}
	at := 0
	for at < len(notes) && (notes[at].Erased || notes[at].Sequence < sequence) {
		at++
	}
	return slices.Insert(notes, at, ledger.Note{Sequence: sequence})
}
