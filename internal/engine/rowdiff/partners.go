package rowdiff

import (
	"context"
	"fmt"
	"slices"

	"github.com/delta/delta/internal/data/scan"
)

// mostPartners leaves a caller room to number the rows of both sides in 32 bits.
const mostPartners = 1 << 30

// Partners numbers the rows of each side of a change as Read yields them. For each row after, it
// returns the number of the equal row before, or -1 unless each side has exactly one such row.
func (r Reader) Partners(ctx context.Context, change Change) (partners []int32, rowsBefore int, _ error) {
	l := new(ledger)
	defer l.close()
	var counts [2]int
	for side, files := range [][]scan.File{change.Before, change.After} {
		for rows, err := range r.fingerprints(ctx, files) {
			for i := 0; err == nil && i < len(rows.prints); i++ {
				err = l.add(entry{rows.prints[i], uint64(counts[side]+i)<<1 | uint64(side)})
			}
			if counts[side] += len(rows.prints); err == nil && counts[side] > mostPartners {
				err = fmt.Errorf("more than %d rows differ, which is too many to pair by key", mostPartners)
			}
			if err != nil {
				return nil, 0, err
			}
		}
	}
	type sighting struct{ times, row [2]int32 }
	partners = slices.Repeat([]int32{-1}, counts[1])
	sightings := map[fingerprint]sighting{}
	for bucket := 0; bucket < buckets && ctx.Err() == nil; bucket++ {
		for e, err := range l.entries(bucket) {
			if err != nil {
				return nil, 0, err
			}
			seen, side := sightings[e.print], e.row&1
			seen.times[side], seen.row[side] = seen.times[side]+1, int32(e.row>>1)
			sightings[e.print] = seen
		}
		for _, seen := range sightings {
			if seen.times == [2]int32{1, 1} {
				partners[seen.row[1]] = seen.row[0]
			}
		}
		clear(sightings)
	}
	return partners, counts[0], ctx.Err()
}
