package ledger

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"slices"

	"github.com/delta/delta/internal/base/spill"
)

// Hashes are even, so their first bits cut any keys into buckets of one size, which are sorted one at a time.
const (
	bucketBits      = 10
	heldBucketBytes = 16 << 10
)

// Keys gathers keys with their sequences, in the temporary directory if they are many.
type Keys struct {
	ledger  *Ledger
	spools  spill.Spools
	buckets [1 << bucketBits]*spill.Spool
	buffer  []byte
	// sorted holds the keys of the bucket before nextBucket that have not been taken.
	sorted     []keyAt
	nextBucket int
}

type keyAt struct {
	Hash
	sequence []byte
}

// NewKeys starts a list for Amend. It must be closed.
func (l *Ledger) NewKeys() *Keys { return &Keys{ledger: l, spools: spill.Spools{Dir: l.spools.Dir}} }

// Close deletes the list's temporary file.
func (k *Keys) Close() { k.spools.Close() }

// Add takes a key and one of its sequences.
func (k *Keys) Add(key []byte, sequence string) error {
	hash := k.ledger.Hash(key)
	bucket := &k.buckets[hash.high>>(64-bucketBits)]
	if *bucket == nil {
		*bucket = k.spools.New(heldBucketBytes)
	}
	k.buffer = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(k.buffer[:0], hash.high), hash.low)
	k.buffer = appendSized(append(k.buffer, hash.secret[:]...), sequence)
	return (*bucket).Append(k.buffer)
}

// least returns the first key that has not been taken, with its highest sequence, or nil if there is none.
func (k *Keys) least() (*keyAt, error) {
	for ; len(k.sorted) == 0; k.nextBucket++ {
		if k.nextBucket == len(k.buckets) {
			return nil, nil
		}
		if bucket := k.buckets[k.nextBucket]; bucket != nil {
			content := make([]byte, bucket.Size())
			if _, err := io.ReadFull(bucket.Reader(), content); err != nil {
				return nil, err
			}
			k.sorted = sortedKeys(content)
		}
	}
	return &k.sorted[0], nil
}

func sortedKeys(bucket []byte) []keyAt {
	keys := make([]keyAt, 0, len(bucket)/(2*hashBytes))
	for d := (decoder{rest: bucket}); len(d.rest) > 0; {
		hash := Hash{digestAt(d.take(hashBytes)), [hashBytes]byte(d.take(hashBytes))}
		keys = append(keys, keyAt{hash, d.take(d.number())})
	}
	slices.SortFunc(keys, func(a, b keyAt) int {
		if order := a.compare(b.digest); order != 0 {
			return order
		}
		return bytes.Compare(b.sequence, a.sequence)
	})
	return slices.CompactFunc(keys, func(a, b keyAt) bool { return a.digest == b.digest })
}

// Amend sets the notes of some keys to what a function makes of those that they have, and of the highest
// sequence that each is given with. It passes over a key that has been Set, and uses the list up.
func (l *Ledger) Amend(ctx context.Context, keys *Keys, amend func(notes []Note, sequence string) []Note) error {
	if first, err := keys.least(); first == nil {
		return err
	}
	run := l.newRun()
	// amendUpTo takes the keys up to that of a stored entry, or all that are left.
	amendUpTo := func(stored *entry) error {
		for {
			key, err := keys.least()
			if key == nil || stored != nil && key.compare(stored.key) > 0 {
				return err
			}
			var notes []Note
			if keys.sorted = keys.sorted[1:]; stored != nil && key.digest == stored.key {
				notes, err = decodeNotes(key.Hash, stored.notes, l.cutoff)
			}
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			if err := run.add(l.entryOf(key.Hash, amend(notes, string(key.sequence)))); err != nil {
				return err
			}
		}
	}
	if err := l.eachEntry(ctx, l.Files, nil, func(e entry) error { return amendUpTo(&e) }); err != nil {
		return err
	}
	l.amended = append(l.amended, run)
	return amendUpTo(nil)
}
