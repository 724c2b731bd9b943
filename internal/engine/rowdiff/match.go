package rowdiff

import (
	"context"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/delta/delta/internal/data/scan"
)

// The number of a row is that of its file, followed by so many bits of its position.
const positionBits = 40

func fileOf(e entry) int { return int(e.row >> positionBits) }

// enter adds the rows that pass a test, which may be nil. The files are numbered from first on.
func (r Reader) enter(ctx context.Context, l *ledger, files []scan.File, first int, passes func(fingerprint) bool) error {
	if first+len(files) > 1<<(64-positionBits) {
		return fmt.Errorf("%d files are too many to compare", first+len(files))
	}
	for rows, err := range r.fingerprints(ctx, files) {
		for i := 0; err == nil && i < len(rows.prints); i++ {
			if passes == nil || passes(rows.prints[i]) {
				err = l.add(entry{rows.prints[i], uint64(first+rows.file)<<positionBits | uint64(rows.positions[i])})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// enterSought adds some rows, and then those of other files that may equal one of them.
func (r Reader) enterSought(ctx context.Context, l *ledger, sought, among []scan.File) error {
	seen := new(sieve)
	if err := r.enter(ctx, l, sought, 0, seen.put); err != nil {
		return err
	}
	return r.enter(ctx, l, among, len(sought), seen.mayHave)
}

// picks holds positions for each numbered file.
type picks []*roaring64.Bitmap

func (p picks) add(e entry) {
	file := fileOf(e)
	if p[file] == nil {
		p[file] = roaring64.New()
	}
	p[file].Add(e.row & (1<<positionBits - 1))
}

func (p picks) from(files []scan.File) (picked []scan.File) {
	for i, file := range files {
		if file.Only = p[i]; file.Only != nil {
			file.Only.RunOptimize()
			picked = append(picked, file)
		}
	}
	return picked
}

// match pairs each row of the first files with one equal row of the others. It tells visit
// of every row of the others, and of those of the first files that are left over.
func (l *ledger) match(ctx context.Context, firstFiles int, visit func(e entry, paired bool)) error {
	unpaired := map[fingerprint]int64{}
	for bucket := range buckets {
		for e, err := range l.entries(bucket) {
			if err != nil {
				return err
			}
			count := unpaired[e.print]
			if fileOf(e) < firstFiles {
				unpaired[e.print] = count + 1
			} else if visit(e, count > 0); count > 0 {
				unpaired[e.print] = count - 1
			}
		}
		for e, err := range l.entries(bucket) {
			if err != nil {
				return err
			}
			if fileOf(e) >= firstFiles {
				break
			}
			if count := unpaired[e.print]; count > 0 {
				unpaired[e.print] = count - 1
				visit(e, false)
			}
		}
		if clear(unpaired); ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

// Net takes out of a change the rows that it only moved.
func (r Reader) Net(ctx context.Context, change Change) (Change, error) {
	if len(change.Before) == 0 || len(change.After) == 0 {
		return change, nil
	}
	l, files, first := new(ledger), slices.Concat(change.Before, change.After), len(change.Before)
	defer l.close()
	if err := r.enter(ctx, l, files, 0, nil); err != nil {
		return Change{}, err
	}
	differing := make(picks, len(files))
	err := l.match(ctx, first, func(e entry, paired bool) {
		if !paired {
			differing.add(e)
		}
	})
	return Change{differing.from(change.Before), differing[first:].from(change.After)}, err
}

// Find picks one equal row for each that is sought, and counts those that have none.
func (r Reader) Find(ctx context.Context, sought, among []scan.File) (_ []scan.File, missing int64, _ error) {
	l := new(ledger)
	defer l.close()
	if err := r.enterSought(ctx, l, sought, among); err != nil {
		return nil, 0, err
	}
	found := make(picks, len(sought)+len(among))
	err := l.match(ctx, len(sought), func(e entry, paired bool) {
		if paired {
			found.add(e)
		} else if fileOf(e) < len(sought) {
			missing++
		}
	})
	return found[len(sought):].from(among), missing, err
}

// FirstToLose returns the index of the first change that has fewer copies of a sought row
// after it than before, or else -1.
func (r Reader) FirstToLose(ctx context.Context, sought []scan.File, changes []Change) (first int, _ error) {
	type side struct {
		change int
		gain   int64
	}
	var among []scan.File
	var sides []side
	for i, change := range changes {
		// What a change gains comes first, so that a balance below zero is final.
		if len(change.Before) > 0 {
			among = append(append(among, change.After...), change.Before...)
			sides = append(append(sides, slices.Repeat([]side{{i, 1}}, len(change.After))...), slices.Repeat([]side{{i, -1}}, len(change.Before))...)
		}
	}
	if first = -1; len(among) == 0 {
		return first, nil
	}
	l := new(ledger)
	defer l.close()
	if err := r.enterSought(ctx, l, sought, among); err != nil {
		return first, err
	}
	balances := map[fingerprint]side{}
	for bucket := 0; bucket < buckets && ctx.Err() == nil; bucket++ {
		for e, err := range l.entries(bucket) {
			if err != nil {
				return first, err
			}
			if fileOf(e) < len(sought) {
				balances[e.print] = side{}
				continue
			}
			balance, isSought := balances[e.print]
			if !isSought {
				continue
			}
			step := sides[fileOf(e)-len(sought)]
			if balance.change == step.change {
				step.gain += balance.gain
			}
			if balances[e.print] = step; step.gain < 0 && (first < 0 || step.change < first) {
				first = step.change
			}
		}
		clear(balances)
	}
	return first, ctx.Err()
}
