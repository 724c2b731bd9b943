package rowdiff

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/base/spill"
	"github.com/delta/delta/internal/values"
)

const (
	buckets    = 1024
	entryWords = 3
)

// heldEntries stay in memory. More go to a temporary file.
var heldEntries = 1 << 20

// entry is a row's fingerprint, and a number by which the caller knows the row.
type entry struct {
	print fingerprint
	row   uint64
}

// ledger sorts entries into buckets by their fingerprints, so that equal rows
// meet while only one bucket is looked at. close must follow.
type ledger struct {
	held    [buckets][]uint64
	count   int
	shelf   *spill.Shelf
	shelved [buckets][]*spill.Shelved
}

func (l *ledger) add(e entry) (err error) {
	bucket := e.print[0] % buckets
	l.held[bucket] = append(l.held[bucket], e.print[0], e.print[1], e.row)
	if l.count++; l.count < heldEntries {
		return nil
	}
	if l.shelf == nil {
		if l.shelf, err = spill.NewShelf(""); err != nil {
			return err
		}
	}
	for bucket, words := range l.held {
		if len(words) == 0 {
			continue
		}
		buffers := []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes(words))}
		shelved, err := l.shelf.Put([]arrow.Array{array.MakeFromData(array.NewData(arrow.PrimitiveTypes.Uint64, len(words), buffers, nil, 0, 0))})
		if err != nil {
			return err
		}
		l.held[bucket], l.shelved[bucket] = words[:0], append(l.shelved[bucket], shelved...)
	}
	l.count = 0
	return nil
}

// entries yields those of a bucket, in the order in which they were added.
func (l *ledger) entries(bucket int) iter.Seq2[entry, error] {
	return parallel.Generate(func(emit func(entry) bool) error {
		each := func(words []uint64) bool {
			for ; len(words) > 0; words = words[entryWords:] {
				if !emit(entry{fingerprint{words[0], words[1]}, words[2]}) {
					return false
				}
			}
			return true
		}
		for _, shelved := range l.shelved[bucket] {
			words, err := shelved.Load()
			if err != nil || !each(values.Fixed[uint64](words)) {
				return err
			}
		}
		each(l.held[bucket])
		return nil
	})
}

func (l *ledger) close() { l.shelf.Close() }

// sieve rules out most of the fingerprints that were not put in it.
type sieve [1 << 18]uint64

func (s *sieve) slot(of fingerprint) (word *uint64, bits uint64) {
	return &s[of[1]>>12%uint64(len(s))], 1<<(of[1]&63) | 1<<(of[1]>>6&63)
}

func (s *sieve) put(of fingerprint) bool {
	word, bits := s.slot(of)
	*word |= bits
	return true
}

func (s *sieve) mayHave(of fingerprint) bool {
	word, bits := s.slot(of)
	return *word&bits == bits
}
