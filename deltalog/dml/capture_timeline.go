package dml

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/ledger"
)

// event is a change of one key: one of the batch, or one that the table and the ledger tell of.
// A key's events, played in order, give its rows. That is why the order of arrival cannot matter.
type event struct {
	sequence string
	gives    fieldSet
	// origin has its values. It is nowhere for a delete that is not of the batch.
	origin  origin
	rank    rank
	deletes bool
	// isImplied says that the table alone tells of it.
	isImplied bool
}

// rank orders events that have the same sequence. Those of one rank must agree.
type rank uint8

const (
	ofSnapshot rank = iota
	ofChange
)

func rankOf(isOfSnapshot bool) rank {
	if isOfSnapshot {
		return ofSnapshot
	}
	return ofChange
}

func compareEvents(a, b event) int {
	if a.sequence != b.sequence {
		return cmp.Compare(a.sequence, b.sequence)
	}
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.origin, b.origin))
}

// timeline returns the events of a key in order. They are valid until the next call.
func (a *application) timeline(key int32) (_ []event, err error) {
	if a.events = a.events[:0]; a.KeepHistory {
		err = a.addVersions(key)
	} else {
		err = a.addRow(key)
	}
	erasedUpTo := a.erasures[key].Sequence
	for next := key + 1; next != 0; next = a.index.next[next-1] {
		change := int(next - 1)
		e := event{
			sequence: a.sequences.ValueString(change), gives: a.gives.ValueString(change), origin: origin(change),
			rank: rankOf(a.tags[change]&snapshotTag != 0), deletes: a.tags[change]&deleteTag != 0,
		}
		if e.sequence > erasedUpTo {
			a.events = append(a.events, e)
		}
	}
	slices.SortFunc(a.events, compareEvents)
	return a.events, err
}

func (a *application) addNote(note ledger.Note, row origin) {
	e := event{sequence: note.Sequence, gives: note.Fields, origin: row, deletes: note.Deleted}
	if note.Deleted {
		e.origin = nowhere
	} else if note.Fields == "" {
		e = a.implied(row.storedRow())
	}
	e.rank = rankOf(note.OfSnapshot)
	a.events = append(a.events, e)
}

// implied returns the change that made a row, if the ledger says nothing of it. It gave every field that the table had then.
func (a *application) implied(stored int32) event {
	row := &a.stored[stored]
	e := event{sequence: row.from, origin: originOfStored(stored), gives: a.fields.all, rank: rankOf(row.from != "" && row.from == a.storedSnapshot), isImplied: true}
	switch {
	case len(a.fields.young) == 0:
	case row.loaded != 0:
		e.gives = a.fields.setOf(func(field int) bool { return a.fields.has(a.fields.old, field) || !a.isNullAt(field, e.origin) })
	case !a.KeepHistory:
		e.gives = a.fields.old // until it is loaded
	}
	return e
}

// addRow believes the notes only if they end as the row does, as other writers change rows and leave the ledger.
func (a *application) addRow(key int32) error {
	notes, stored := a.notes[key], a.lastRows[key]-1
	var last ledger.Note
	if len(notes) > 0 {
		last = notes[len(notes)-1]
	}
	switch {
	case stored < 0 && last.Deleted:
		a.addNote(last, nowhere)
	case stored < 0:
	case a.stored[stored].next != 0:
		return errs.Mark(ErrAmbiguous, fmt.Errorf("the table has more than one row with %s, and changes need a key that it has only once", a.describeKey(key)))
	case len(notes) == 0 || last.Deleted || last.Sequence != a.stored[stored].from:
		a.events = append(a.events, a.implied(stored))
	default:
		for _, note := range notes {
			a.addNote(note, originOfStored(stored))
		}
	}
	return nil
}

// addVersions adds what the rows of a history tell, and the notes that agree with them.
func (a *application) addVersions(key int32) error {
	var versions []int32
	for next := a.lastRows[key]; next != 0; next = a.stored[next-1].next {
		versions = append(versions, next-1)
	}
	slices.SortFunc(versions, func(x, y int32) int { return cmp.Compare(a.stored[x].from, a.stored[y].from) })
	notes := a.notes[key]
	// A note of a change that has no row is from before history was kept, and so is the last such row's own.
	isAmongLost := false
	addDeletesBefore := func(isBefore func(sequence string) bool) {
		for isAmongLost = false; len(notes) > 0 && isBefore(notes[0].Sequence); notes = notes[1:] {
			if isAmongLost = !notes[0].Deleted; !isAmongLost {
				a.addNote(notes[0], nowhere)
			}
		}
	}
	for i, stored := range versions {
		row, isLast := a.stored[stored], i == len(versions)-1
		if row.to != "" && row.to <= row.from || !isLast && (row.to == "" || row.to > a.stored[versions[i+1]].from) {
			return errs.Mark(ErrAmbiguous, fmt.Errorf("the table's history of %s is not in order: the row that is valid from %s does not end between its own start and the next row's",
				a.describeKey(key), a.sequence.describe(row.from)))
		}
		addDeletesBefore(func(sequence string) bool { return sequence < row.from })
		before := len(a.events)
		for ; len(notes) > 0 && notes[0].Sequence == row.from && !notes[0].Deleted && !isAmongLost; notes = notes[1:] {
			a.addNote(notes[0], originOfStored(stored))
		}
		if len(a.events) == before {
			a.events = append(a.events, a.implied(stored))
		}
		for len(notes) > 0 && (row.to == "" || notes[0].Sequence < row.to) {
			notes = notes[1:]
		}
		isNoted := len(notes) > 0 && notes[0].Sequence == row.to && notes[0].Deleted
		if row.to != "" && !isNoted && (isLast || row.to != a.stored[versions[i+1]].from) {
			a.events = append(a.events, event{sequence: row.to, origin: nowhere, rank: ofChange, deletes: true, isImplied: true})
		}
	}
	addDeletesBefore(func(string) bool { return true })
	return nil
}

// deciding returns the place of the first event that can still show. Without history,
// nothing shows that came before a delete, or before a change that gives every field.
func (a *application) deciding(events []event) (first int) {
	if a.KeepHistory || len(events) == 0 {
		return 0
	}
	for first = len(events) - 1; first > 0 && !events[first].deletes && events[first].gives != a.fields.all; {
		first--
	}
	for first > 0 && events[first-1].sequence == events[first].sequence {
		first--
	}
	return first
}

func isOfBatch(e event) bool { return e.origin.isChange() }

// rowsToLoad appends the stored rows of a key whose values may be needed.
func (a *application) rowsToLoad(rows []int32, key int32, events []event) []int32 {
	events = events[a.deciding(events):]
	first := slices.IndexFunc(events, isOfBatch)
	if first < 0 || !a.KeepHistory && !a.readsWholeRows && !slices.ContainsFunc(events, func(e event) bool { return e.origin < nowhere }) {
		return rows
	}
	for next := a.lastRows[key]; next != 0; next = a.stored[next-1].next {
		if to := a.stored[next-1].to; to == "" || to >= events[first].sequence {
			rows = append(rows, next-1)
		}
	}
	return rows
}
