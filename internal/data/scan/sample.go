package scan

import (
	"github.com/cespare/xxhash/v2"

	"github.com/delta/delta/internal/parquetio"
)

// Sample keeps each row by chance. The draw depends only on the seed, the file's name
// and the row's position in it. The zero Sample keeps all.
type Sample struct {
	Fraction float64
	Seed     int64
}

// fileSample is a Sample of one file.
type fileSample struct {
	key uint64
	// A row is kept if its draw is below limit.
	limit uint64
}

// of returns nil if every row is kept.
func (s Sample) of(file string) *fileSample {
	if s.Fraction == 0 || s.Fraction == 1 {
		return nil
	}
	name := xxhash.NewWithSeed(uint64(s.Seed))
	_, _ = name.WriteString(file) // it cannot fail
	return &fileSample{name.Sum64(), uint64(s.Fraction*(1<<63)) << 1}
}

// narrow takes rows of the row group that starts at a position in the file.
func (s *fileSample) narrow(rows parquetio.RowSet, groupStart int64) parquetio.RowSet {
	if s == nil {
		return rows
	}
	kept := []int32{}
	for i := range rows.Len() {
		if row := rows.At(i); s.draw(groupStart+row) < s.limit {
			kept = append(kept, int32(row-rows.Start))
		}
	}
	if len(kept) < rows.Len() {
		rows.Picked = kept
	}
	return rows
}

// draw is the output of the generator SplitMix64 at a position.
func (s *fileSample) draw(position int64) uint64 {
	x := s.key + uint64(position)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
