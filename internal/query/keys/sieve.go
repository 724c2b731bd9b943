package keys

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Hash gives equal keys equal hashes, also in different tables.
func Hash(hashes []uint64, types []schema.Type, columns []arrow.Array) {
	hashable := make([]arrow.Array, len(columns))
	for i, a := range columns {
		hashable[i] = values.Hashable(Plain(types[i], a))
	}
	values.HashRows(hashes, hashable, 0)
}

// Sieve lets through all the values of one column, and few others. It is safe for concurrent use.
type Sieve struct {
	// Min and Max are nil if there is no value, or if they are not known.
	Min, Max any
	// bits has one for each integer from least on if dense, and otherwise three for each hash.
	bits  []uint64
	least int64
	dense bool
}

// NewSieve returns nil for a column that it cannot sieve.
func NewSieve(t schema.Type, a arrow.Array) *Sieve {
	// A bitmap of this many bits for each value, or in all, is still quicker than hashes.
	const sparsest, small = 256, 1 << 23
	s := &Sieve{}
	switch a.(type) {
	case *array.Null, *array.Boolean, *array.Float32, *array.Float64, array.ListLike, *array.Struct:
		return nil
	case *array.String, *array.Binary, *array.Decimal128:
		if Plain(t, a) != a {
			return nil
		}
		if rows, _ := values.ExtremeRows(a); len(rows) > 0 {
			s.Min, s.Max = values.At(a, int(rows[0])), values.At(a, int(rows[1]))
		}
	default:
		numbers := make([]uint64, a.Len())
		strided{numbers, 1}.putIntegers(a, 0, a.Len())
		if span, found := s.bound(a, numbers); found && span < uint64(max(sparsest*a.Len(), small)) {
			s.dense, s.bits = true, make([]uint64, span/64+2)
			eachPresent(a, func(row int) {
				at := numbers[row] - uint64(s.least)
				s.bits[at/64] |= 1 << (at % 64)
			})
			return s
		}
	}
	s.bits = make([]uint64, a.Len()/4+1)
	hashes := make([]uint64, a.Len())
	values.HashRows(hashes, []arrow.Array{a}, 0)
	eachPresent(a, func(row int) {
		word, mask := s.mesh(hashes[row])
		s.bits[word] |= mask
	})
	return s
}

func eachPresent(a arrow.Array, visit func(row int)) {
	for row, nulls := 0, hasNulls(a); row < a.Len(); row++ {
		if !nulls || a.IsValid(row) {
			visit(row)
		}
	}
}

func (s *Sieve) bound(a arrow.Array, numbers []uint64) (span uint64, found bool) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	eachPresent(a, func(row int) { least, greatest = min(least, int64(numbers[row])), max(greatest, int64(numbers[row])) })
	if least > greatest {
		return 0, false
	}
	s.least, s.Min, s.Max = least, least, greatest
	return uint64(greatest - least), true
}

// mesh gives each hash three bits of one word, so that a test touches memory once.
func (s *Sieve) mesh(hash uint64) (word uint64, mask uint64) {
	return hash >> 32 * uint64(len(s.bits)) >> 32, 1<<(hash>>26&63) | 1<<(hash>>20&63) | 1<<(hash>>14&63)
}

// Mark overwrites marks with a bit for each row that may have one of the values. What it says of a null means nothing.
func (s *Sieve) Mark(a arrow.Array, marks []uint64) {
	var buffer [together]uint64
	for from := 0; from < a.Len(); from += together {
		part := buffer[:min(together, a.Len()-from)]
		if s.dense {
			strided{part, 1}.putIntegers(a, from, len(part))
		} else {
			values.HashRows(part, []arrow.Array{a}, from)
		}
		for i := 0; i < len(part); i += 64 {
			marks[(from+i)/64] = s.markWord(part[i:min(i+64, len(part))])
		}
	}
}

func (s *Sieve) markWord(items []uint64) (marks uint64) {
	if !s.dense {
		for i, hash := range items {
			word, mask := s.mesh(hash)
			missing := mask &^ s.bits[word]
			marks |= (missing - 1) &^ missing >> 63 << (i & 63)
		}
		return marks
	}
	// The last word is clear, and stands for all that lies outside.
	bits, last := s.bits, uint64(len(s.bits)-1)
	for i, number := range items {
		at := number - uint64(s.least)
		marks |= bits[min(at/64, last)] >> (at % 64) & 1 << (i & 63)
	}
	return marks
}
