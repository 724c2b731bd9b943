package exec

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/query/plan"
)

// aggregation gives each worker groups of its own. Their states are merged at the end: directly, or else
// one partition of the keys at a time, if they have outgrown memory or one worker would take too long.
type aggregation struct {
	*run
	node *plan.Aggregate
	disk *disk
}

func (r *run) aggregate(ctx context.Context, n *plan.Aggregate, d demand, emit sink) error {
	a := aggregation{r, n, r.newDisk(n)}
	defer a.disk.close()
	own := make([]*groups, r.workers)
	for i := range own {
		own[i] = r.newGroups(n)
		defer own[i].reset()
	}
	spilled, err := a.consume(ctx, own, sievesOn(d.sieves, n.Keys))
	if err != nil {
		return err
	}
	if spilled == nil && isWorthSplitting(own) {
		spilled = a.newPartitions(0, true)
	}
	if spilled == nil {
		return a.mergeDirectly(ctx, own, d.workers, emit)
	}
	defer spilled.forget()
	err = parallel.Each(ctx, len(own), len(own), func(ctx context.Context, worker int) error { return moveOut(ctx, own[worker], spilled, worker) })
	if err = cmp.Or(err, spilled.finish()); err != nil {
		return err
	}
	return distribute(ctx, d.workers, parallel.Slice(spilled.stores[:]), func(worker int, states *store) error {
		return a.mergePartition(ctx, states, 1, func(_ int, b batch) error { return emit(worker, b) })
	})
}

func (a aggregation) newPartitions(level int, inMemory bool) *partitions {
	return a.run.newPartitions(a.disk, positionsOf(a.node.Keys, a.node.Keys), typesOf(a.node.Keys), level, inMemory)
}

// consume returns nil if all the groups are still in memory.
func (a aggregation) consume(ctx context.Context, own []*groups, sieves []sieve) (*partitions, error) {
	input := layoutOf(a.node.Input.Output())
	key, inputs := input.positionsOf(a.node.Keys), make([]callInput, len(a.node.Calls))
	for i, call := range a.node.Calls {
		inputs[i] = input.positionsOf(call.Reads())
	}
	spilled := a.newPartitions(0, false)
	var hasSpilled atomic.Bool
	add := func(worker int, b batch) error {
		if err := own[worker].add(b, key, inputs); err != nil || own[worker].fits() {
			return err
		}
		hasSpilled.Store(true)
		return moveOut(ctx, own[worker], spilled, worker)
	}
	if len(key) == 0 {
		own[0].find(batch{rows: 1})
	}
	var err error
	if scan := summarizedScan(a.node); scan != nil {
		err = a.summarize(ctx, scan, own[0], add)
	} else {
		err = a.produce(ctx, a.node.Input, demand{a.workers, sieves}, add)
	}
	if !hasSpilled.Load() {
		return nil, err
	}
	return spilled, err
}

func moveOut(ctx context.Context, g *groups, to *partitions, worker int) error {
	defer g.reset()
	return distribute(ctx, 1, g.all(asStates), func(_ int, b batch) error { return cmp.Or(ctx.Err(), to.add(worker, b)) })
}

// isWorthSplitting reports whether merging into the largest would leave many workers waiting for long.
func isWorthSplitting(own []*groups) bool {
	const few = 1 << 16
	all, largest := 0, 0
	for _, g := range own {
		all, largest = all+g.table.Len(), max(largest, g.table.Len())
	}
	return all > few && all > 3*largest
}

func (a aggregation) mergeDirectly(ctx context.Context, own []*groups, workers int, emit sink) error {
	merged := slices.MaxFunc(own, func(x, y *groups) int { return x.table.Len() - y.table.Len() })
	for _, g := range own {
		if g == merged {
			continue
		}
		for b, err := range g.all(asStates) {
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			merged.merge(b)
		}
		g.reset()
	}
	merged.memory.resize(merged.bytes())
	return distribute(ctx, workers, merged.all(asResults), emit)
}

func (a aggregation) mergePartition(ctx context.Context, states *store, level int, emit sink) error {
	g := a.newGroups(a.node)
	defer g.reset()
	var finer *partitions
	for b, err := range states.all() {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if g.merge(b); g.fits() || level == deepestLevel {
			continue
		}
		if finer == nil {
			finer = a.newPartitions(level, false)
		}
		if err := moveOut(ctx, g, finer, 0); err != nil {
			return err
		}
	}
	if states.forget(); finer == nil {
		return distribute(ctx, 1, g.all(asResults), emit)
	}
	err := cmp.Or(moveOut(ctx, g, finer, 0), finer.finish())
	for i := 0; i < len(finer.stores) && err == nil; i++ {
		err = a.mergePartition(ctx, finer.stores[i], level+1, emit)
	}
	return err
}
