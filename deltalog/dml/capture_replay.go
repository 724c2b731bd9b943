package dml

import (
	"errors"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/ledger"
)

// fieldState is a field of a key's row, after some of its events.
type fieldState struct {
	origin origin
	// giver is the event that gave it, or nil.
	giver *event
	// isStale says that the batch has changed what a later stored row, which does not give the field, had of it.
	isStale bool
}

// replay plays the events of one key.
type replay struct {
	*application
	key   int32
	state []fieldState
	// last is the latest event, lastDelete the latest that deletes, and change the latest of the batch.
	last, lastDelete *event
	change           int32
	// made holds the notes that the key is to have.
	made []ledger.Note
}

// resolve decides what becomes of the rows and the notes of a key.
func (r *replay) resolve(key int32, events []event) (err error) {
	deciding := r.deciding(events)
	if !slices.ContainsFunc(events[deciding:], isOfBatch) {
		return nil
	}
	r.key, r.last, r.lastDelete, r.change, r.made = key, nil, nil, key, r.made[:0]
	if only := events[deciding]; !r.KeepHistory && deciding == len(events)-1 && only.gives == r.fields.all && !only.deletes && len(r.fields.young) == 0 &&
		!r.passesForSnapshot(only.sequence, only.rank) {
		r.edits.add(rowEdit{stored: r.lastRows[key] - 1, change: int32(only.origin)})
	} else if r.KeepHistory {
		err = r.playHistory(events)
	} else {
		err = r.playLatest(events, deciding)
	}
	if err == nil {
		r.keepNotes()
	}
	return err
}

// play applies one event. If it must agree with the one before, it checks that.
func (r *replay) play(e *event, checks bool) error {
	isTied := checks && e.origin.isChange() && r.last != nil && r.last.sequence == e.sequence
	if e.origin.isChange() {
		r.change = int32(e.origin)
	}
	if isTied && r.last.rank == e.rank && r.last.deletes != e.deletes {
		return r.tie("only one of them deletes it")
	}
	if r.last = e; e.deletes {
		r.lastDelete = e
		for i, was := range r.state {
			r.state[i] = fieldState{origin: nowhere, isStale: e.origin.isChange() && (was.giver != nil || was.isStale)}
		}
		return nil
	}
	for i := range r.state {
		field := &r.state[i]
		switch {
		case !r.fields.has(e.gives, i):
			if !e.origin.isChange() && !field.isStale {
				field.origin = e.origin
			}
			continue
		case !isTied || field.giver == nil || field.giver.sequence != e.sequence:
		case r.isSame(i, field.origin, e.origin):
			if e.rank > field.giver.rank {
				field.giver = e
			}
			continue
		case field.giver.rank == e.rank:
			return r.tie("they differ in " + schema.QuoteName(r.table.Schema[r.fields.list[i].column].Name))
		}
		*field = fieldState{origin: e.origin, giver: e, isStale: e.origin.isChange()}
	}
	return nil
}

func (r *replay) tie(how string) error {
	return r.blame(r.change, errs.Mark(ErrAmbiguous, errors.New(
		"another change of that key has the same sequence, in this batch or an earlier one, and "+how+": order the changes by one more column, which tells them apart")))
}

func (r *replay) start() {
	for i := range r.state {
		r.state[i] = fieldState{origin: nowhere}
	}
}

// isAsStored reports whether the state is that of a stored row.
func (r *replay) isAsStored(stored int32) bool {
	return stored >= 0 && !slices.ContainsFunc(r.state, func(field fieldState) bool { return field.origin != originOfStored(stored) })
}

func (r *replay) origins() []origin {
	origins := make([]origin, len(r.state))
	for i, field := range r.state {
		origins[i] = field.origin
	}
	return origins
}

// playLatest leaves one row, or none.
func (r *replay) playLatest(events []event, deciding int) error {
	r.start()
	for i := range events {
		if err := r.play(&events[i], i > deciding); err != nil {
			return err
		}
	}
	stored := r.lastRows[r.key] - 1
	if r.last.deletes {
		if r.noteDelete(r.last); stored >= 0 {
			r.edits.add(rowEdit{stored: stored, change: r.change, deletes: true})
		}
		return nil
	}
	if !r.isAsStored(stored) {
		r.edits.add(rowEdit{stored: stored, change: r.change, origins: r.origins()})
	}
	if r.lastDelete != nil && slices.ContainsFunc(r.state, func(field fieldState) bool { return field.giver == nil }) {
		r.noteDelete(r.lastDelete)
	}
	var givers []string
	for _, field := range r.state {
		if field.giver != nil && (len(givers) == 0 || givers[len(givers)-1] != field.giver.sequence) {
			givers = append(givers, field.giver.sequence)
		}
	}
	slices.Sort(givers)
	givers = slices.Compact(givers)
	for _, sequence := range givers {
		r.noteFields(sequence, len(givers) > 1 || len(r.made) > 0)
	}
	return nil
}

// playHistory leaves a row for each sequence that does not delete.
func (r *replay) playHistory(events []event) error {
	r.start()
	for wasLive := false; len(events) > 0; wasLive = !r.last.deletes {
		sequence, stored := events[0].sequence, int32(-1)
		for ; len(events) > 0 && events[0].sequence == sequence; events = events[1:] {
			if events[0].origin < nowhere {
				stored = events[0].origin.storedRow()
			}
			if err := r.play(&events[0], true); err != nil {
				return err
			}
		}
		edit := rowEdit{stored: stored, change: r.change, from: sequence, deletes: r.last.deletes}
		if len(events) > 0 {
			edit.to = events[0].sequence
		}
		switch {
		case !edit.deletes:
			if r.noteFields(sequence, false); !r.isAsStored(stored) || r.stored[stored].to != edit.to {
				edit.origins = r.origins()
				r.edits.add(edit)
			}
		case stored >= 0:
			r.edits.add(edit)
		}
		// A delete that ends a row is in that row, which cannot say that it was of a snapshot.
		if edit.deletes && (!wasLive || r.last.rank == ofSnapshot) {
			r.noteDelete(r.last)
		}
	}
	return nil
}

func (r *replay) noteDelete(e *event) {
	r.made = append(r.made, ledger.Note{Sequence: e.sequence, Deleted: true, OfSnapshot: e.rank == ofSnapshot})
}

// noteFields notes those that the changes with some sequence gave, and apart from them those that a snapshot did.
func (r *replay) noteFields(sequence string, isWanted bool) {
	var hasGiven [ofChange + 1]bool
	for _, field := range r.state {
		if field.giver != nil && field.giver.sequence == sequence {
			hasGiven[field.giver.rank] = true
		}
	}
	for of, has := range hasGiven {
		if has {
			r.noteGiven(sequence, rank(of), isWanted || hasGiven[ofSnapshot] && hasGiven[ofChange])
		}
	}
}

// noteGiven notes the fields of one sequence and rank, unless the row implies them and no note is wanted anyway.
func (r *replay) noteGiven(sequence string, of rank, isWanted bool) {
	isGiven := func(field int) bool {
		giver := r.state[field].giver
		return giver != nil && giver.sequence == sequence && giver.rank == of
	}
	isWhole, isImplied := true, true
	for i, field := range r.state {
		isWhole, isImplied = isWhole && isGiven(i), isImplied && (!isGiven(i) || field.giver.isImplied)
	}
	switch {
	case isWanted || !isImplied && (!isWhole || slices.ContainsFunc(r.fields.young, r.mayBeNull)):
		r.made = append(r.made, ledger.Note{Sequence: sequence, Fields: r.fields.setOf(isGiven), OfSnapshot: of == ofSnapshot})
	case r.passesForSnapshot(sequence, of):
		r.made = append(r.made, ledger.Note{Sequence: sequence})
	}
}

// mayBeNull is true of a stored row that is not loaded.
func (r *replay) mayBeNull(field int) bool {
	o := r.state[field].origin
	return r.ref(o).Row < 0 || r.isNullAt(field, o)
}

// keepNotes gives the ledger the key's notes if they have changed. Those of a history expire
// one by one. Those of a row describe it together, and so expire together.
func (r *replay) keepNotes() {
	before := r.notes[r.key]
	isSame := func(a, b ledger.Note) bool {
		return a.Sequence == b.Sequence && a.Deleted == b.Deleted && a.Fields == b.Fields && a.OfSnapshot == b.OfSnapshot
	}
	if slices.EqualFunc(before, r.made, isSame) {
		return
	}
	for i := 0; r.KeepHistory && i < len(r.made); i++ {
		for len(before) > 0 && before[0].Sequence < r.made[i].Sequence {
			before = before[1:]
		}
		if len(before) > 0 && isSame(before[0], r.made[i]) {
			r.made[i].At, before = before[0].At, before[1:]
		}
	}
	if erasure, isErased := r.erasures[r.key]; isErased {
		r.made = slices.Insert(r.made, 0, erasure)
	}
	r.ledger.Set(r.hash(r.key), r.made)
}
