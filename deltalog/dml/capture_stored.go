package dml

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/values"
)

// storedRow is a row of the table whose key has changes.
type storedRow struct {
	file     *target
	position int64
	// from is the sequence of the change that made it, and to that of the one that ended it, if any has.
	// From may be a stand-in: see settleByBounds.
	from, to string
	// key is the first change of its key. Next is another row with that key, and loaded its place among those, each plus one.
	key, next, loaded int32
}

// findRows reads the keys of some files.
func (a *application) findRows(ctx context.Context, files []*target) error {
	if a.lastRows = make([]int32, len(a.tags)); len(files) == 0 {
		return nil
	}
	a.stored = make([]storedRow, 0, len(a.firsts))
	e := &editor{tx: a.tx, out: a.out, reads: slices.Sorted(slices.Values(a.keyColumns))}
	return e.scan(ctx, scan.Options{Where: a.where.Where, Aliases: targetAliases, Probe: a.index.sieve(a.join)}, inReach(a.where, files), func(file *target, rows rowSet) error {
		keys, err := a.join.evaluate(false, rows.columns, rows.len())
		if err != nil {
			return err
		}
		found, firsts := a.index.probe(keys, rows.len())
		for i, row := range found {
			key := firsts[i] - 1
			a.stored = append(a.stored, storedRow{file: file, position: rows.origins[row], key: key, next: a.lastRows[key]})
			a.lastRows[key] = int32(len(a.stored))
		}
		return nil
	})
}

// findSequences reads those of the stored rows for which their file's statistics will not do.
func (a *application) findSequences(ctx context.Context) error {
	var unsettled []int32
	var file *target
	var bounds sequenceBounds
	for i := range a.stored {
		row := &a.stored[i]
		if row.file != file {
			file, bounds = row.file, a.boundsOf(row.file)
		}
		if !a.settleByBounds(row, bounds) {
			unsettled = append(unsettled, int32(i))
		}
	}
	if len(unsettled) == 0 {
		return nil
	}
	e := &editor{tx: a.tx, out: a.out, reads: slices.Concat(a.sequence.ownColumns(), a.validity)}
	return e.scan(ctx, scan.Options{}, a.filesWith(unsettled), func(_ *target, rows rowSet) error {
		into := unsettled[:rows.len()]
		unsettled = unsettled[rows.len():]
		return a.readSequences(rows, into)
	})
}

// filesWith returns what to scan for some stored rows, which are in order.
func (a *application) filesWith(rows []int32) (files []scan.File) {
	for _, stored := range rows {
		row := &a.stored[stored]
		if len(files) == 0 || files[len(files)-1].Tag != row.file {
			files = append(files, scan.File{Add: row.file.Add, Tag: row.file, Only: roaring64.New()})
		}
		files[len(files)-1].Only.Add(uint64(row.position))
	}
	return files
}

// readSequences takes the start of a row from its own columns if it is from before the table kept history.
func (a *application) readSequences(rows rowSet, into []int32) error {
	read := func(parts []arrow.Array, set func(row *storedRow, sequence string)) error {
		sequences, fault, err := a.sequence.encode(parts, rows.len())
		if err != nil {
			return a.blame(a.stored[into[fault]].key, fmt.Errorf("in the table, %w", err))
		}
		for row := range into {
			if sequence := sequences.ValueString(row); sequence != "" {
				set(&a.stored[into[row]], sequence)
			}
		}
		return nil
	}
	setFrom, setTo := func(row *storedRow, from string) { row.from = from }, func(row *storedRow, to string) { row.to = to }
	if a.sequence.ownColumns() != nil {
		parts := make([]arrow.Array, len(a.sequence.columns))
		for i, column := range a.sequence.columns {
			parts[i] = rows.columns[column]
		}
		if err := read(parts, setFrom); err != nil {
			return err
		}
	}
	if !a.KeepHistory {
		return nil
	}
	if err := read(a.sequence.partsOf(rows.columns[a.validity[0]]), setFrom); err != nil {
		return err
	}
	return read(a.sequence.partsOf(rows.columns[a.validity[1]]), setTo)
}

// findNotes reads what the ledger has on each key.
func (a *application) findNotes(ctx context.Context) error {
	if a.ledger.IsEmpty() {
		return nil
	}
	hashes := make([]ledger.Hash, len(a.firsts))
	for i, key := range a.firsts {
		hashes[i] = a.hash(key)
	}
	found, err := a.ledger.Find(ctx, hashes)
	a.notes, a.erasures = map[int32][]ledger.Note{}, map[int32]ledger.Note{}
	for i, notes := range found {
		if len(notes) > 0 && notes[0].Erased {
			a.erasures[a.firsts[i]], notes = notes[0], notes[1:]
		}
		for j, note := range notes {
			if note.Fields != "" {
				notes[j].Fields = a.fields.current(note.Fields)
			}
		}
		if len(notes) > 0 {
			a.notes[a.firsts[i]] = notes
		}
	}
	return err
}

// checkNotes holds the text of remembered sequences against that of the changes.
func (a *application) checkNotes() error {
	if len(a.notes) == 0 || slices.Max(a.sequence.widths) == 0 {
		return nil
	}
	for _, key := range a.firsts {
		for _, note := range a.notes[key] {
			if err := a.sequence.checkEncoded(note.Sequence); err != nil {
				return a.blame(key, fmt.Errorf("in an earlier change, %w", err))
			}
		}
	}
	return nil
}

func (a *application) hash(key int32) ledger.Hash {
	a.keyBuffer = a.keys.encode(a.keyBuffer, int(key))
	return a.ledger.Hash(a.keyBuffer)
}

// load reads all the columns of some stored rows, in place of those that were loaded before.
func (a *application) load(ctx context.Context, rows []int32) error {
	slices.Sort(rows)
	for i, stored := range rows {
		a.stored[stored].loaded = int32(i + 1)
	}
	files := a.filesWith(rows)
	for i := 0; a.KeepHistory && i < len(files); i++ {
		if err := a.inserted.stage.CopyFrom(ctx, files[i].Add); err != nil {
			return err
		}
	}
	e := &editor{tx: a.tx, out: a.out, copies: true}
	for column := range a.table.Schema {
		e.reads = append(e.reads, column)
	}
	var pieces []spill.Rows
	err := e.scan(ctx, scan.Options{}, files, func(_ *target, rows rowSet) error {
		pieces = append(pieces, spill.Rows{Columns: rows.columns, Len: rows.len()})
		return nil
	})
	if err != nil {
		return err
	}
	joined, err := join(pieces...)
	if err == nil {
		a.loaded, a.loadedFlat = joined.Columns, a.fields.flatten(joined.Columns)
	}
	return err
}

// origin is where the value of a field is: a change, a stored row, or nowhere.
type origin int32

const nowhere origin = -1

func originOfStored(row int32) origin { return origin(-2 - row) }

func (o origin) isChange() bool { return o >= 0 }

func (o origin) storedRow() int32 { return int32(-2 - o) }

// ref places an origin among the changes, or among the loaded rows.
func (a *application) ref(o origin) values.Ref {
	if o >= nowhere {
		return values.Ref{Row: int32(o)}
	}
	return values.Ref{Array: 1, Row: a.stored[o.storedRow()].loaded - 1}
}

// cell returns the array and the row that hold a field's value.
func (a *application) cell(field int, o origin) (arrow.Array, int) {
	if o.isChange() {
		return a.flat[field], int(o)
	}
	return a.loadedFlat[field], int(a.ref(o).Row)
}

func (a *application) isNullAt(field int, o origin) bool {
	return o == nowhere || isNull(a.cell(field, o))
}

// isSame compares two values of a field as the table would store them.
func (a *application) isSame(field int, x, y origin) bool {
	described := a.fields.list[field]
	if described.members > 0 {
		return a.isNullAt(field, x) == a.isNullAt(field, y)
	}
	stored := func(o origin) any {
		column, row := a.cell(field, o)
		if value := values.At(column, row); value != "" || !slices.Contains(a.table.Partitions, described.column) {
			return value
		}
		return nil
	}
	return values.Compare(stored(x), stored(y)) == 0
}
