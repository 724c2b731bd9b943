package ledger

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
)

// Stage writes what has been added, as part of a transaction that began on the ledger's version. A
// header that alone has changed is not worth a commit, so it is written only if that changes rows.
func (l *Ledger) Stage(ctx context.Context, tx *commit.Txn, changesRows bool) error {
	defer l.Close()
	if keepsNothing(tx.Read) {
		Drop(tx)
		return nil
	}
	if len(l.pending)+len(l.amended) == 0 && (!l.isAmended || !changesRows) {
		return nil
	}
	// A file takes in those that are not much larger, so their number grows as the logarithm of their size.
	var size int64
	for _, e := range l.pending {
		size += int64(hashBytes + binary.MaxVarintLen32 + len(e.notes))
	}
	for _, r := range l.amended {
		size += r.Size
	}
	kept := len(l.Files)
	for ; kept > 0 && l.Files[kept-1].Size <= 2*size; kept-- {
		size += l.Files[kept-1].Size
	}
	l.CopyOf = 0
	return l.write(ctx, tx, kept, l.had)
}

// Drop leaves the table without a ledger.
func Drop(tx *commit.Txn) {
	if headOf(tx.Read) != 0 {
		tx.Txns = append(tx.Txns, &actions.Txn{AppID: AppID})
	}
}

// Carry gives the table of a transaction the ledger of some version, of that table or another.
// It is a copy, and so depends on no file that a vacuum may be about to delete.
func Carry(ctx context.Context, from *state.Snapshot, tx *commit.Txn) error {
	if headOf(from) == headOf(tx.Read) {
		return nil
	}
	if tx.Read.Exists() && keepsNothing(tx.Read) {
		Drop(tx)
		return nil
	}
	var replaced []int64
	if head := headOf(tx.Read); head != 0 {
		// A damaged ledger is no reason to keep a good one from taking its place.
		current, err := readHeader(ctx, tx.Read.Log.Store, head)
		if err != nil && !isUnreadable(err) {
			return err
		}
		if err == nil && current.CopyOf == headOf(from) && current.CopyOf != 0 {
			return nil
		}
		replaced = current.filesWith(head)
	}
	l, err := Open(ctx, from)
	if err != nil {
		return err
	}
	defer l.Close()
	l.CopyOf = l.head
	return l.write(ctx, tx, 0, replaced)
}

// write makes a head of the new entries and those of all but the oldest files.
func (l *Ledger) write(ctx context.Context, tx *commit.Txn, kept int, before []int64) error {
	slices.SortFunc(l.pending, func(a, b entry) int { return a.key.compare(b.key) })
	set, own := l.newRun(), l.newRun()
	for _, e := range l.pending {
		if err := set.add(e); err != nil {
			return err
		}
	}
	err := l.eachEntry(ctx, l.Files[kept:], append(slices.Clip(l.amended), set), func(e entry) error {
		if len(e.notes) == 0 && kept == 0 {
			return nil
		}
		return own.add(e)
	})
	if err != nil {
		return err
	}
	random := tx.Read.Log.Env.UUID()
	// Some readers of JSON hold only 53 bits of a number.
	own.ID = int64(binary.BigEndian.Uint64(random[8:])&(1<<53-1) | 1)
	h := l.header
	if h.Files = slices.Clone(l.Files[:kept]); own.Size > 0 {
		h.Files = append(h.Files, own.file)
	}
	after := h.filesWith(own.ID)
	h.Replaces = slices.DeleteFunc(slices.Clone(before), func(id int64) bool { return slices.Contains(after, id) })
	start, err := h.encode()
	if err != nil {
		return err
	}
	name := nameOf(own.ID)
	tx.Track(name)
	tx.Txns, tx.OtherFiles = append(tx.Txns, &actions.Txn{AppID: AppID, Version: own.ID}), append(tx.OtherFiles, name)
	return tx.Store().Put(ctx, name, io.MultiReader(bytes.NewReader(start), own.spool.Reader()))
}
