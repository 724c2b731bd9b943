package dml

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/sync/errgroup"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/ledger"
	"github.com/delta/delta/internal/engine/rewrite"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/internal/values/collation"
)

// keysAtOnce bounds the keys whose stored rows are in memory together.
const keysAtOnce = 1 << 14

// application applies one part of the changes.
type application struct {
	*capture
	*changeSet
	tx *commit.Txn
	// out takes the updated rows. It is nil if no file is in reach.
	out *output
	// readsWholeRows says that a row which goes is needed even if none of its values stay.
	readsWholeRows bool

	// stored is in the order of the files and their rows. LastRows has, for each key, the last of its own plus one.
	stored   []storedRow
	lastRows []int32
	notes    map[int32][]ledger.Note
	// erasures holds the notes of erased keys, which are not among the others.
	erasures map[int32]ledger.Note
	// loaded has the columns of some stored rows, then the hidden ones, and loadedFlat their fields.
	loaded, loadedFlat []arrow.Array

	edits     rowEdits
	events    []event
	keyBuffer []byte
}

// rowEdit makes, replaces or deletes a row.
type rowEdit struct {
	// stored is the row that goes, or -1. Change is the latest that has a part in it.
	stored, change int32
	deletes        bool
	// origins has one for each field, or is nil if the change gives them all.
	origins  []origin
	from, to string
}

type rowEdits struct{ ofStored, inserts []rowEdit }

func (e *rowEdits) add(edit rowEdit) {
	if edit.stored >= 0 {
		e.ofStored = append(e.ofStored, edit)
	} else {
		e.inserts = append(e.inserts, edit)
	}
}

func (a *application) run(ctx context.Context, files []*target) error {
	a.readsWholeRows = hasFeed(a.tx) || rewrite.Hidden(a.table) != nil || len(a.identities) > 0 || !masksRows(a.table) && len(a.table.Partitions) > 0
	var reading errgroup.Group
	reading.Go(func() (err error) {
		defer errs.Recover(&err)
		return a.findNotes(ctx)
	})
	if err := cmp.Or(a.findRows(ctx, files), reading.Wait(), a.checkNotes()); err != nil {
		return err
	}
	if err := a.findSequences(ctx); err != nil {
		return err
	}
	// In the order of their rows, a few keys at a time read each file only once.
	keys := make([]int32, 0, len(a.firsts))
	for _, row := range a.stored {
		if row.next == 0 {
			keys = append(keys, row.key)
		}
	}
	for _, key := range a.firsts {
		if a.lastRows[key] == 0 {
			keys = append(keys, key)
		}
	}
	a.countBarred()
	return a.applyTo(ctx, keys)
}

// applyTo writes the edits of some keys while it resolves the next.
func (a *application) applyTo(ctx context.Context, keys []int32) error {
	var writing errgroup.Group
	var spare rowEdits
	for some := range slices.Chunk(keys, keysAtOnce) {
		if err := cmp.Or(a.resolve(ctx, some, writing.Wait), writing.Wait(), ctx.Err()); err != nil {
			return err
		}
		resolved := *a
		a.edits, spare = spare, a.edits
		writing.Go(func() (err error) {
			defer errs.Recover(&err)
			return resolved.write()
		})
	}
	return writing.Wait()
}

// resolve sets the edits that some keys need. Loading rows uses the output, so it first waits for that to be idle.
func (a *application) resolve(ctx context.Context, keys []int32, awaitIdle func() error) error {
	a.edits = rowEdits{slices.Grow(a.edits.ofStored[:0], len(keys)), slices.Grow(a.edits.inserts[:0], len(keys))}
	r := &replay{application: a, state: make([]fieldState, len(a.fields.list))}
	var needed, waiting []int32
	for _, key := range keys {
		events, err := a.timeline(key)
		if err != nil {
			return err
		}
		before := len(needed)
		if needed = a.rowsToLoad(needed, key, events); len(needed) > before {
			waiting = append(waiting, key)
		} else if err := r.resolve(key, events); err != nil {
			return err
		}
	}
	if a.loaded, a.loadedFlat = nil, nil; len(needed) == 0 {
		return nil
	}
	if err := awaitIdle(); err != nil {
		return err
	}
	if err := a.load(ctx, needed); err != nil {
		return err
	}
	for _, key := range waiting {
		events, err := a.timeline(key)
		if err == nil {
			err = r.resolve(key, events)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *application) write() error {
	a.editsRows = a.editsRows || len(a.edits.ofStored)+len(a.edits.inserts) > 0
	edits := a.edits.ofStored
	slices.SortFunc(edits, func(x, y rowEdit) int { return cmp.Compare(x.stored, y.stored) })
	for len(edits) > 0 {
		file, end := a.stored[edits[0].stored].file, 1
		for end < len(edits) && a.stored[edits[end].stored].file == file {
			end++
		}
		if err := a.editFile(file, edits[:end]); err != nil {
			return err
		}
		edits = edits[end:]
	}
	if len(a.edits.inserts) == 0 {
		return nil
	}
	rows, err := a.assemble(a.edits.inserts, a.inserter, nil)
	if err != nil {
		return err
	}
	return a.inserted.insert(rows, len(a.edits.inserts))
}

func (a *application) editFile(file *target, edits []rowEdit) error {
	if err := a.out.from(file.Add); err != nil {
		return err
	}
	var deleting []rowEdit
	updating := edits[:0]
	for _, edit := range edits {
		if edit.deletes {
			deleting = append(deleting, edit)
		} else {
			updating = append(updating, edit)
		}
	}
	deleted, updated := a.claim(file, deleting), a.claim(file, updating)
	if file.deleted, file.updated = file.deleted+int64(deleted.len()), file.updated+int64(updated.len()); deleted.len() > 0 {
		if err := a.out.record("delete", deleted.columns, deleted.len()); err != nil {
			return err
		}
	}
	if updated.len() == 0 {
		return nil
	}
	var identities []arrow.Array
	for _, column := range a.identities {
		identities = append(identities, updated.columns[column])
	}
	after, err := a.assemble(updating, a.updater, identities)
	if err != nil {
		return err
	}
	for _, column := range a.keyColumns {
		// A collated key may come in another spelling.
		if updated.columns[column] == nil && collation.In(a.table.Schema[column].Type) == "" {
			updated.columns[column] = after[column] // so that a rewrite copies it
		}
	}
	return a.out.update(file, updated, after)
}

// claim marks some rows of a file as gone, and returns them. Their columns are nil unless all of them are loaded.
func (a *application) claim(file *target, edits []rowEdit) rowSet {
	rows, loaded := rowSet{columns: make([]arrow.Array, len(a.table.Schema)), origins: make([]int64, len(edits))}, make([]int32, len(edits))
	for i, edit := range edits {
		rows.origins[i], loaded[i] = a.stored[edit.stored].position, a.stored[edit.stored].loaded-1
	}
	if file.gone.AddMany(unsigned(rows.origins)); len(edits) > 0 && !slices.Contains(loaded, -1) {
		rows.columns = values.TakeAll(a.loaded, loaded)
	}
	return rows
}

// assemble returns the table's columns for the rows that some edits make.
func (a *application) assemble(edits []rowEdit, conformer *write.Conformer, identities []arrow.Array) ([]arrow.Array, error) {
	var given []arrow.Array
	var gaps [][]int32
	if slices.ContainsFunc(edits, func(edit rowEdit) bool { return edit.origins != nil }) {
		for field := 0; field < len(a.fields.list); field += 1 + a.fields.list[field].members {
			column, lacking := a.gather(edits, field)
			given, gaps = append(given, column), append(gaps, lacking)
		}
	} else {
		changes := make([]int32, len(edits))
		for i, edit := range edits {
			changes[i] = edit.change
		}
		given = slices.DeleteFunc(values.TakeAll(a.columns, changes), func(column arrow.Array) bool { return column == nil })
	}
	if a.KeepHistory {
		from, to := make([]any, len(edits)), make([]any, len(edits))
		for i, edit := range edits {
			from[i], to[i] = a.sequence.value(edit.from), a.sequence.value(edit.to)
		}
		given = append(given, values.Array(a.table.Schema[a.validity[0]].Type, from...), values.Array(a.table.Schema[a.validity[1]].Type, to...))
	}
	rows, err := conformer.ApplyPartly(append(given, identities...), len(edits), func(position int) []int32 {
		if position < len(gaps) {
			return gaps[position]
		}
		return nil
	})
	if broken, isRows := errors.AsType[*errs.RowError](err); isRows {
		err = a.blame(edits[broken.Row].change, broken.Unwrap())
	}
	return rows, err
}

// gather returns the values of a field, and the rows that nothing gives it.
func (a *application) gather(edits []rowEdit, field int) (_ arrow.Array, lacking []int32) {
	origins := make([]origin, len(edits))
	for row, edit := range edits {
		if origins[row] = origin(edit.change); edit.origins != nil {
			origins[row] = edit.origins[field]
		}
		if origins[row] == nowhere {
			lacking = append(lacking, int32(row))
		}
	}
	if described := a.fields.list[field]; described.members > 0 {
		var members []arrow.Array
		for member := field + 1; member <= field+described.members; member += 1 + a.fields.list[member].members {
			column, _ := a.gather(edits, member)
			members = append(members, column)
		}
		return newStruct(described.Type, members, func(row int) bool { return !a.isNullAt(field, origins[row]) }), lacking
	}
	arrays, refs := []arrow.Array{a.flat[field]}, make([]values.Ref, len(edits))
	if a.loaded != nil {
		arrays = append(arrays, a.loadedFlat[field])
	}
	for row, o := range origins {
		refs[row] = a.ref(o)
	}
	return values.Gather(arrays, refs), lacking
}
