// Package ledger keeps what change capture must know of a key and the table's rows
// cannot say: that it was deleted, or which change gave which of its fields.
//
// A ledger is some files in Dir, which never change. The newest is the head, and lists
// the others. A commit names the head in a txn action, as the position of AppID. So
// the ledger moves with the rows or not at all, needs no table feature, and outlasts
// any engine's checkpoint. A key is stored only as a salted hash.
package ledger

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

const (
	// Dir holds a table's ledger. Other engines pass over it.
	Dir = "_capture"
	// AppID is the application whose position is the id of the head, or 0 for none.
	AppID = "delta-go.capture"
)

// HowToForget ends the message of an error that only a new ledger gets past.
const HowToForget = "to forget the deleted keys, apply a batch with the table property " + property.CaptureRetention + "='interval 0 days', and then unset that"

// ErrMoved marks the conflict with a commit that has given the table another ledger.
var ErrMoved = errors.New("the ledger has changed")

// Note is what is known of one change of a key.
type Note struct {
	// Sequence sorts as the changes do.
	Sequence string
	// Fields has a bit for each field that the change gave, by its FieldID. A delete has none,
	// nor has a change that gave what its row implies.
	Fields  string
	Deleted bool
	// Erased marks a delete that no change has made, as that of an erasure. It comes first, and no change up to its sequence counts.
	Erased bool
	// OfSnapshot says that the change was a row of a snapshot.
	OfSnapshot bool
	// At is when it was noted, in seconds.
	At int64
}

// Hash stands for a key.
type Hash struct {
	digest
	// secret is never stored. It masks the key's sequences.
	secret [hashBytes]byte
}

// digest is the part of a hash that is stored.
type digest struct{ high, low uint64 }

func (h digest) compare(other digest) int {
	if h.high != other.high {
		return cmp.Compare(h.high, other.high)
	}
	return cmp.Compare(h.low, other.low)
}

func digestAt(bytes []byte) digest {
	return digest{binary.BigEndian.Uint64(bytes), binary.BigEndian.Uint64(bytes[8:])}
}

// Ledger is that of one version, and what is to be added to it.
type Ledger struct {
	log  *state.Log
	head int64
	header
	// now and cutoff are in seconds. What was noted up to the cutoff has expired.
	now, cutoff int64
	// had lists the version's files, and isAmended says that the header is no longer the head's.
	had       []int64
	isAmended bool
	fieldIDs  map[string]int
	pending   []entry
	// amended may hold far more entries than the pending ones, which outrank them.
	amended []*run
	spools  spill.Spools
}

func headOf(snapshot *state.Snapshot) int64 {
	head, _ := snapshot.AppVersion(AppID)
	return head
}

// keepsNothing is true of a table whose notes would expire at once. Its ledger is not even read.
func keepsNothing(snapshot *state.Snapshot) bool {
	retention, _ := snapshot.Properties.Duration(property.CaptureRetention)
	return retention.Seconds() < 1
}

// Open reads the head of a version's ledger, which may be empty.
func Open(ctx context.Context, snapshot *state.Snapshot) (l *Ledger, err error) {
	retention, _ := snapshot.Properties.Duration(property.CaptureRetention)
	l = &Ledger{log: snapshot.Log, head: headOf(snapshot), now: snapshot.Log.Env.Now().Unix(), fieldIDs: map[string]int{}}
	if l.cutoff = l.now - int64(retention.Seconds()); l.head != 0 && !keepsNothing(snapshot) {
		if l.header, err = readHeader(ctx, l.log.Store, l.head); err != nil {
			return nil, err
		}
		l.had = l.filesWith(l.head)
	}
	l.Files = slices.DeleteFunc(l.Files, func(f file) bool { return f.Newest <= l.cutoff })
	for id, field := range l.Fields {
		l.fieldIDs[field.Path] = id
	}
	if l.Salt == nil {
		salt := l.log.Env.UUID()
		l.Salt = salt[:]
	}
	return l, nil
}

// IsEmpty reports whether no key has a note.
func (l *Ledger) IsEmpty() bool { return len(l.Files) == 0 }

// IsNew reports whether no changes have been applied yet, as far as is known.
func (l *Ledger) IsNew() bool { return len(l.Fields) == 0 }

// Adopt says what keys and sequences are made of. It refuses others than the notes are about.
func (l *Ledger) Adopt(keys, sequence []string) error {
	if slices.Equal(keys, l.Keys) && slices.Equal(sequence, l.Sequence) {
		return nil
	}
	if !l.IsEmpty() {
		return fmt.Errorf("earlier changes were applied with the key %q and the sequence %q, and these have %q and %q: give the same; or %s",
			l.Keys, l.Sequence, keys, sequence, HowToForget)
	}
	l.Keys, l.Sequence, l.Snapshot, l.Widths, l.isAmended = keys, sequence, nil, nil, true
	return nil
}

// Columns returns what Adopt was last given, or nil if no changes have been applied.
func (l *Ledger) Columns() (keys, sequence []string) { return l.Keys, l.Sequence }

// FieldID numbers a field for good, and reports whether it is young: so lately added to the table
// that a row may be from before it. IsAdded says that of a field which is not known yet.
func (l *Ledger) FieldID(path string, isAdded bool) (id int, isYoung bool) {
	id, known := l.fieldIDs[path]
	if !known {
		id, l.fieldIDs[path], l.isAmended = len(l.Fields), len(l.Fields), true
		if l.Fields = append(l.Fields, field{Path: path}); isAdded {
			l.Fields[id].AddedAt = l.now
		}
	}
	return id, l.Fields[id].AddedAt != 0 && l.Fields[id].AddedAt > l.cutoff
}

// LatestSnapshot returns the greatest sequence that a snapshot of the source has had.
func (l *Ledger) LatestSnapshot() string { return string(l.Snapshot) }

// IsLatestSnapshot reports whether there has been a snapshot, and the latest has some sequence.
func (l *Ledger) IsLatestSnapshot(sequence string) bool {
	return sequence != "" && sequence == string(l.Snapshot)
}

// NoteSnapshot takes the sequence of a row of a snapshot.
func (l *Ledger) NoteSnapshot(sequence string) {
	if sequence > string(l.Snapshot) {
		l.Snapshot, l.isAmended = []byte(sequence), true
	}
}

// TextWidths returns the length of the text in each part of the notes' sequences, or nil.
func (l *Ledger) TextWidths() []int {
	if l.IsEmpty() {
		return nil
	}
	return slices.Clone(l.Widths)
}

// SetTextWidths gives those of the notes that are to be added.
func (l *Ledger) SetTextWidths(widths []int) { l.Widths = widths }

// Hash returns what stands for a key in this ledger.
func (l *Ledger) Hash(key []byte) Hash {
	var buffer [128]byte
	sum := sha256.Sum256(append(append(buffer[:0], l.Salt...), key...))
	return Hash{digestAt(sum[:]), [hashBytes]byte(sum[hashBytes:])}
}

// Find returns the notes of some keys, each in the order of their sequences.
func (l *Ledger) Find(ctx context.Context, keys []Hash) ([][]Note, error) {
	type wanted struct {
		Hash
		position int
	}
	rest, found := make([]wanted, len(keys)), make([][]Note, len(keys))
	for i, key := range keys {
		rest[i] = wanted{key, i}
	}
	slices.SortFunc(rest, func(a, b wanted) int { return a.compare(b.digest) })
	return found, l.eachEntry(ctx, l.Files, nil, func(e entry) (err error) {
		for len(rest) > 0 && rest[0].compare(e.key) < 0 {
			rest = rest[1:]
		}
		if len(rest) > 0 && rest[0].digest == e.key {
			found[rest[0].position], err = decodeNotes(rest[0].Hash, e.notes, l.cutoff)
		}
		return err
	})
}

// Set replaces the notes of a key, which may be given only once. A note without a time gets the present one.
func (l *Ledger) Set(key Hash, notes []Note) {
	l.pending = append(l.pending, l.entryOf(key, notes))
}

func (l *Ledger) entryOf(key Hash, notes []Note) entry {
	return entry{key: key.digest, at: l.now, notes: encodeNotes(key, notes, l.now)}
}

// CheckWinner refuses a commit that has given the table another ledger than this one.
func (l *Ledger) CheckWinner(winner state.Commit) error {
	for _, action := range winner.Actions {
		if txn := action.Txn; txn != nil && txn.AppID == AppID && txn.Version != l.head {
			return errs.Mark(ErrMoved, &conflict.Error{Kind: conflict.ConcurrentTransaction, Winner: winner.Version, Subject: "the keys that change capture remembers"})
		}
	}
	return nil
}
