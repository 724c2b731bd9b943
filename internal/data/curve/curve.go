// Package curve orders rows along a space-filling curve, in bounded memory.
// Coordinates are ranks, not values, so skewed columns and strings cluster as
// well as uniform numbers.
package curve

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

// MaxColumns is the most columns that a curve runs through.
const MaxColumns = 8

const (
	keyBits    = 32
	sampleRows = 1 << 15
	// longestKey is how much of a string counts.
	longestKey = 128
)

// Sampler draws an even sample of some columns' values.
type Sampler struct {
	samples [][][]byte
	random  *rand.Rand
	// Each stretch of stride rows gives one sample, and skip rows come before the next.
	stride, skip int
}

// NewSampler returns a sampler that always draws the same rows.
func NewSampler(columns int) *Sampler {
	return &Sampler{samples: make([][][]byte, columns), random: rand.New(rand.NewPCG(1, 1)), stride: 1}
}

// Add offers rows to the sample.
func (s *Sampler) Add(columns []arrow.Array, rows int) {
	// Steps vary, or they might keep time with a pattern in the data.
	for ; s.skip < rows; s.skip += 1 + s.random.IntN(2*s.stride-1) {
		for i, column := range columns {
			key := values.AppendKey(nil, column, s.skip)
			s.samples[i] = append(s.samples[i], bytes.Clone(key[:min(len(key), longestKey)]))
		}
		if len(s.samples[0]) == 2*sampleRows {
			s.thin()
		}
	}
	s.skip -= rows
}

func (s *Sampler) thin() {
	for kept := range sampleRows {
		from := 2*kept + s.random.IntN(2)
		for _, sample := range s.samples {
			sample[kept] = sample[from]
		}
	}
	for i := range s.samples {
		s.samples[i] = s.samples[i][:sampleRows]
	}
	s.stride *= 2
}

// Curve gives rows their place. It is safe for concurrent use.
type Curve struct {
	axes    []axis
	bits    int
	hilbert bool
	spread  []uint32
}

// Curve returns a Hilbert curve or a Z-order one through what has been sampled.
func (s *Sampler) Curve(hilbert bool) *Curve {
	c := &Curve{bits: min(keyBits/len(s.samples), 12), hilbert: hilbert && len(s.samples) > 1}
	c.spread = spreadBits(c.bits, len(s.samples))
	for _, sample := range s.samples {
		slices.SortFunc(sample, bytes.Compare)
		var a axis
		for rank := 1; rank < 1<<c.bits && len(sample) > 0; rank++ {
			bound := sample[rank*len(sample)>>c.bits]
			a.bounds, a.heads = append(a.bounds, bound), append(a.heads, head(bound))
		}
		c.axes = append(c.axes, a)
	}
	return c
}

// CellBits returns how many low bits of a key lie within a cell, if the curve is
// cut into the power of two of cells that is nearest to count.
func (c *Curve) CellBits(count float64) int {
	return max(c.bits*len(c.axes)-int(math.Round(math.Log2(max(count, 1)))), 0)
}

// Keys returns each row's place on the curve, given the sampled columns.
func (c *Curve) Keys(columns []arrow.Array, rows int) []uint32 {
	keys, ranks := make([]uint32, rows), make([][]uint32, len(c.axes))
	for i := range c.axes {
		ranks[i] = c.axes[i].ranks(columns[i], rows)
	}
	point := make([]uint32, len(c.axes))
	for row := 0; row < rows && c.hilbert; row++ {
		for i := range point {
			point[i] = ranks[i][row]
		}
		toHilbert(point, c.bits)
		for i, coordinate := range point {
			ranks[i][row] = coordinate
		}
	}
	for _, coordinates := range ranks {
		for row, coordinate := range coordinates {
			keys[row] = keys[row]<<1 | c.spread[coordinate]
		}
	}
	return keys
}

// spreadBits returns, for each coordinate of so many bits, those bits with room between them for the other axes'.
func spreadBits(bits, axes int) []uint32 {
	spread := make([]uint32, 1<<bits)
	for coordinate := range spread {
		spread[coordinate] = spread[coordinate>>1]<<axes | uint32(coordinate&1)
	}
	return spread
}

// toHilbert changes a point into the one whose interleaved bits are its distance
// along the Hilbert curve, by Skilling's method: undo each level's turns and
// reflections, then decode the Gray code.
func toHilbert(point []uint32, bits int) {
	for level := uint32(1) << (bits - 1); level > 1; level >>= 1 {
		finer := level - 1
		for i := range point {
			if point[i]&level != 0 {
				point[0] ^= finer
			} else {
				differing := (point[0] ^ point[i]) & finer
				point[0] ^= differing
				point[i] ^= differing
			}
		}
	}
	for i := 1; i < len(point); i++ {
		point[i] ^= point[i-1]
	}
	carry := point[len(point)-1] >> 1
	for shift := 1; shift < bits; shift *= 2 {
		carry ^= carry >> shift
	}
	for i := range point {
		point[i] ^= carry
	}
}
