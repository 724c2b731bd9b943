package exec

import (
	"context"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/keys"
)

// Each level of partitions takes the next bits of a hash.
const partitionBits, deepestLevel = 5, 5

// partitions spreads rows over stores, so that equal keys are in the same.
type partitions struct {
	keys   []int
	types  []schema.Type
	level  int
	stores [1 << partitionBits]*store
	// waiting has each worker's rows until they are enough to give each store a piece of some size.
	waiting     []waitingRows
	enoughBytes int64
}

type waitingRows struct {
	batches []batch
	bytes   int64
}

// newPartitions keeps all on disk, unless it is to use memory.
func (r *run) newPartitions(d *disk, keys []int, types []schema.Type, level int, inMemory bool) *partitions {
	p := &partitions{keys: keys, types: types, level: level, waiting: make([]waitingRows, r.workers)}
	p.enoughBytes = min(r.memory.limit/32/int64(r.workers), 8<<20)
	for i := range p.stores {
		if p.stores[i] = (&store{disk: d}); inMemory {
			p.stores[i].memory = r.memory.reserve(workingPercent)
		}
	}
	return p
}

func (p *partitions) add(worker int, b batch) error {
	w := &p.waiting[worker]
	if w.batches, w.bytes = append(w.batches, b.owned()), w.bytes+b.bytes(); w.bytes < p.enoughBytes {
		return nil
	}
	return p.spread(w)
}

func (p *partitions) spread(w *waitingRows) error {
	if len(w.batches) == 0 {
		return nil
	}
	b := concat(w.batches)
	*w = waitingRows{}
	hashes := make([]uint64, b.rows)
	keys.Hash(hashes, p.types, pick(b.columns, p.keys))
	var rows [len(p.stores)][]int32
	for row, hash := range hashes {
		part := hash << (p.level * partitionBits) >> (64 - partitionBits)
		rows[part] = append(rows[part], int32(row))
	}
	for part, own := range rows {
		if err := p.stores[part].add(b.take(own)); err != nil {
			return err
		}
	}
	return nil
}

// finish follows the last add.
func (p *partitions) finish() error {
	for i := range p.waiting {
		if err := p.spread(&p.waiting[i]); err != nil {
			return err
		}
	}
	return nil
}

// takeOver moves all the rows of a store.
func (p *partitions) takeOver(ctx context.Context, s *store) error {
	defer s.forget()
	err := distribute(ctx, len(p.waiting), s.all(), func(worker int, b batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return p.add(worker, b)
	})
	if err != nil {
		return err
	}
	return p.finish()
}

func (p *partitions) forget() {
	for _, s := range p.stores {
		s.forget()
	}
}
