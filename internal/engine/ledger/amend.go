package ledger

import (
	"cmp"
	"context"
	"slices"
)

// entryOverhead is what an entry with one note has besides the sequence: a hash, two times and three lengths.
const entryOverhead = hashBytes + 2*5 + 3

// KeyAt is a key and one of its sequences.
type KeyAt struct {
	Key      Hash
	Sequence string
}

// Amend sets the notes of some keys to what a function makes of those that they have, and of the highest
// sequence that each is given with. It passes over a key that has been Set, and reorders the list.
func (l *Ledger) Amend(ctx context.Context, keys []KeyAt, amend func(notes []Note, sequence string) []Note) error {
	slices.SortFunc(keys, func(a, b KeyAt) int {
		if order := a.Key.compare(b.Key.digest); order != 0 {
			return order
		}
		return cmp.Compare(b.Sequence, a.Sequence)
	})
	isSet := make(map[digest]bool, len(l.pending))
	for _, e := range l.pending {
		isSet[e.key] = true
	}
	keys = slices.CompactFunc(keys, func(a, b KeyAt) bool { return a.Key == b.Key })
	keys = slices.DeleteFunc(keys, func(k KeyAt) bool { return isSet[k.Key.digest] })
	if len(keys) == 0 {
		return nil
	}
	run := make([]byte, 0, len(keys)*(entryOverhead+len(keys[0].Sequence)))
	amendNext := func(notes []Note) {
		run = l.entryOf(keys[0].Key, amend(notes, keys[0].Sequence)).appendTo(run)
		keys = keys[1:]
	}
	err := l.eachEntry(ctx, l.Files, nil, func(e entry) error {
		for len(keys) > 0 && keys[0].Key.compare(e.key) < 0 {
			amendNext(nil)
		}
		if len(keys) == 0 || keys[0].Key.digest != e.key {
			return nil
		}
		notes, err := decodeNotes(keys[0].Key, e.notes, l.cutoff)
		amendNext(notes)
		return err
	})
	for err == nil && len(keys) > 0 {
		amendNext(nil)
	}
	l.amended = append(l.amended, run)
	return err
}
