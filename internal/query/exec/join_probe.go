package exec

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/values"
)

// probe looks up one worker's batches in a table.
type probe struct {
	*joinTable
	worker int
	batch  batch
	// seen says which of the batch's rows have had a match.
	seen []bool
	// The pairs that wait to be tested and put out.
	heldRows, streamedRows []int32

	scratch keys.Scratch
	numbers []int32
	spare   []bool
}

// run takes which rows have matched in earlier rounds, or nil. Only the last round settles their fate.
func (p *probe) run(ctx context.Context, t *joinTable, worker int, b batch, matched []bool, isLast bool) (err error) {
	if matched == nil {
		p.spare = resized(p.spare, b.rows)
		matched = p.spare
		clear(matched)
	}
	p.joinTable, p.worker, p.batch, p.seen, p.numbers = t, worker, b, matched, resized(p.numbers, b.rows)
	key := pick(b.columns, t.streamed.keyAt)
	t.keys.Find(key, p.numbers, &p.scratch)
	for i, column := range key {
		if !t.node.Keys[i].NullSafe {
			aggregate.SkipNulls(p.numbers, column)
		}
	}
	switch {
	case t.condition == nil && !t.node.Kind.GivesPairs():
		p.markByKey()
	case t.starts == nil:
		err = p.pairUnique(ctx)
	default:
		err = p.pairAll(ctx)
	}
	if err != nil || !isLast || t.streamed.fate == dropped {
		return err
	}
	return t.emit(worker, t.alone(t.streamed, len(t.held.columns), b, matched))
}

// markByKey forms no pairs, so that common keys cost no more than others.
func (p *probe) markByKey() {
	for row, number := range p.numbers {
		if number < 0 {
			continue
		}
		if p.seen[row] = true; p.matched == nil || p.matched[p.firsts[number]].Load() {
			continue
		}
		if p.starts == nil {
			p.matched[number].Store(true)
			continue
		}
		for _, held := range p.byKey[p.starts[number]:p.starts[number+1]] {
			p.matched[held].Store(true)
		}
	}
}

func (p *probe) mostPairs() int {
	return 2 * rowsFor(batchBytes, p.rowBytes+p.batch.bytes()/int64(p.batch.rows))
}

func (p *probe) pairUnique(ctx context.Context) error {
	for from, to := range spans(p.batch.rows, p.mostPairs()) {
		held, streamed, count := resized(p.heldRows, to-from), resized(p.streamedRows, to-from), 0
		for i, number := range p.numbers[from:to] {
			held[count], streamed[count] = number, int32(from+i)
			count += int(^number>>31) & 1
		}
		p.heldRows, p.streamedRows = held[:count], streamed[:count]
		if err := p.flush(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *probe) pairAll(ctx context.Context) error {
	most := p.mostPairs()
	// Where one match settles a row, its other pairs need no test.
	oneIsEnough := !p.node.Kind.GivesPairs() && p.matched == nil
	for row, number := range p.numbers {
		if number < 0 {
			continue
		}
		for held := p.byKey[p.starts[number]:p.starts[number+1]]; len(held) > 0 && (!oneIsEnough || !p.seen[row]); {
			count := min(len(held), most-len(p.heldRows))
			for _, other := range held[:count] {
				p.heldRows, p.streamedRows = append(p.heldRows, other), append(p.streamedRows, int32(row))
			}
			if held = held[count:]; len(p.heldRows) < most {
				continue
			}
			if err := p.flush(ctx); err != nil {
				return err
			}
		}
	}
	return p.flush(ctx)
}

// pairs returns some of the columns of both sides, for the pairs that wait.
func (p *probe) pairs(positions []int) batch {
	var ofHeld, ofStreamed []arrow.Array
	for _, position := range positions {
		if position < len(p.held.columns) {
			ofHeld = append(ofHeld, p.rows.columns[position])
		} else {
			ofStreamed = append(ofStreamed, p.batch.columns[position-len(p.held.columns)])
		}
	}
	b := batch{rows: len(p.heldRows)}
	if len(ofHeld) > 0 {
		ofHeld = values.TakeAll(ofHeld, p.heldRows)
	}
	if p.starts == nil && b.rows == p.batch.rows {
		b.borrowed = p.batch.borrowed
	} else if len(ofStreamed) > 0 {
		ofStreamed = values.TakeAll(ofStreamed, p.streamedRows)
	}
	for _, position := range positions {
		if position < len(p.held.columns) {
			b.columns, ofHeld = append(b.columns, ofHeld[0]), ofHeld[1:]
		} else {
			b.columns, ofStreamed = append(b.columns, ofStreamed[0]), ofStreamed[1:]
		}
	}
	return b
}

func (p *probe) flush(ctx context.Context) error {
	defer func() { p.heldRows, p.streamedRows = p.heldRows[:0], p.streamedRows[:0] }()
	if err := ctx.Err(); err != nil || len(p.heldRows) == 0 {
		return err
	}
	if p.condition != nil {
		tested := p.pairs(p.condition.positions)
		passing, err := p.condition.bound.Select(tested.columns, tested.rows)
		if err != nil || len(passing) == 0 {
			return err
		}
		for i, pair := range passing {
			p.heldRows[i], p.streamedRows[i] = p.heldRows[pair], p.streamedRows[pair]
		}
		p.heldRows, p.streamedRows = p.heldRows[:len(passing)], p.streamedRows[:len(passing)]
	}
	if err := p.markPairs(); err != nil || !p.node.Kind.GivesPairs() {
		return err
	}
	return p.emit(p.worker, p.pairs(p.output))
}

func (p *probe) markPairs() error {
	for i := 0; p.streamed.fate != dropped && i < len(p.streamedRows); i++ {
		if p.streamed.once && p.seen[p.streamedRows[i]] {
			return errSeveralRows
		}
		p.seen[p.streamedRows[i]] = true
	}
	for i := 0; p.matched != nil && i < len(p.heldRows); i++ {
		// Reading first spares the other workers' caches.
		matched := &p.matched[p.heldRows[i]]
		if (matched.Load() || matched.Swap(true)) && p.held.once {
			return errSeveralRows
		}
	}
	return nil
}
