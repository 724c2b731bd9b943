package exec

import (
	"cmp"
	"context"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/plan"
)

// fate says which rows of a side a join gives by themselves, besides any pairs.
type fate uint8

const (
	dropped fate = iota
	keptIfUnmatched
	keptIfMatched
	marked
)

type side struct {
	node    plan.Node
	columns []plan.Column
	key     []plan.Column
	// keyAt has the positions of key in columns.
	keyAt []int
	fate  fate
	// once forbids a row to have two matches.
	once bool
}

var leftFates = map[plan.JoinKind]fate{
	plan.Left: keptIfUnmatched, plan.Full: keptIfUnmatched, plan.Single: keptIfUnmatched, plan.Anti: keptIfUnmatched,
	plan.Semi: keptIfMatched, plan.Mark: marked,
}

func sidesOf(n *plan.Join) (held, streamed side) {
	left := side{node: n.Left, columns: n.Left.Output(), fate: leftFates[n.Kind], once: n.Kind == plan.Single}
	right := side{node: n.Right, columns: n.Right.Output()}
	if n.Kind == plan.Full {
		right.fate = keptIfUnmatched
	}
	for _, key := range n.Keys {
		left.key, right.key = append(left.key, key.Left), append(right.key, key.Right)
	}
	left.keyAt, right.keyAt = positionsOf(left.key, left.columns), positionsOf(right.key, right.columns)
	if n.BuildLeft {
		return left, right
	}
	return right, left
}

// joiner holds one side in a hash table, and streams the other past it.
type joiner struct {
	*run
	node           *plan.Join
	held, streamed side
	keyTypes       []schema.Type
	// condition may be nil. It and output take the held columns, then the streamed ones, then any marker.
	condition *evaluator
	output    []int
	workers   int
	emit      sink
}

func (r *run) join(ctx context.Context, n *plan.Join, d demand, emit sink) (err error) {
	j := &joiner{run: r, node: n, workers: d.workers, emit: emit}
	j.held, j.streamed = sidesOf(n)
	j.keyTypes = typesOf(j.held.key)
	both := slices.Concat(j.held.columns, j.streamed.columns, []plan.Column{n.Marker})
	if j.output = positionsOf(n.Output(), both); n.Condition != nil {
		if j.condition, err = r.evaluator(ctx, n.Condition, layoutOf(both)); err != nil {
			return err
		}
	}
	rows := &store{disk: r.newDisk(n), memory: r.memory.reserve(holdingPercent)}
	defer rows.close()
	err = r.produce(ctx, j.held.node, demand{r.workers, j.passedTo(j.held, d.sieves)}, func(_ int, b batch) error { return rows.add(b) })
	if err != nil || rows.rows == 0 && j.streamed.fate != keptIfUnmatched && j.streamed.fate != marked {
		return err
	}
	d.sieves = j.passedTo(j.streamed, d.sieves)
	if rows.spilled || rows.bytes > mostHeldBytes || !rows.memory.try(j.tableBytes(rows.rows)) {
		return j.joinOnDisk(ctx, rows, d.sieves)
	}
	table, err := j.newTable(ctx, rows.pieces)
	if rows.pieces = nil; err != nil {
		return err
	}
	d.sieves = append(d.sieves, table.sieves()...)
	probes := make([]probe, d.workers)
	err = r.produce(ctx, j.streamed.node, d, func(worker int, b batch) error { return probes[worker].run(ctx, table, worker, b, nil, true) })
	if err != nil {
		return err
	}
	return table.finish()
}

// passedTo returns the sieves from above that a side can apply. One on a key of an inner join holds for both sides.
func (j *joiner) passedTo(s side, sieves []sieve) []sieve {
	other := j.held
	if s.node == other.node {
		other = j.streamed
	}
	// A row that is left out must not leave another without its match, which would then come out with nulls.
	var passed []sieve
	if other.fate == dropped || other.fate == keptIfMatched {
		passed = sievesOn(sieves, s.columns)
	}
	if s.fate == dropped || s.fate == keptIfMatched {
		passed = append(passed, renamed(sieves, other.key, s.key)...)
	}
	return passed
}

// joinOnDisk splits both sides by their keys, until a part of the held side fits in memory.
func (j *joiner) joinOnDisk(ctx context.Context, held *store, sieves []sieve) error {
	streamed := &store{disk: held.disk.another()}
	defer streamed.close()
	if len(j.keyTypes) == 0 {
		err := j.produce(ctx, j.streamed.node, demand{j.run.workers, sieves}, func(_ int, b batch) error { return streamed.add(b) })
		if err != nil {
			return err
		}
		return j.joinInRounds(ctx, held, streamed)
	}
	heldParts, streamedParts := j.newPartitions(streamed.disk, 0)
	if err := heldParts.takeOver(ctx, held); err != nil {
		return err
	}
	held.close()
	if err := cmp.Or(j.produce(ctx, j.streamed.node, demand{j.run.workers, sieves}, streamedParts.add), streamedParts.finish()); err != nil {
		return err
	}
	return j.joinPartitions(ctx, heldParts, streamedParts)
}

func (j *joiner) newPartitions(d *disk, level int) (held, streamed *partitions) {
	return j.run.newPartitions(d, j.held.keyAt, j.keyTypes, level, false), j.run.newPartitions(d, j.streamed.keyAt, j.keyTypes, level, false)
}

func (j *joiner) joinPartitions(ctx context.Context, held, streamed *partitions) error {
	var all int64
	for _, part := range held.stores {
		all += part.rows
	}
	for i, part := range held.stores {
		room := j.memory.reserve(holdingPercent)
		fits := room.try(part.bytes + j.tableBytes(part.rows))
		room.release()
		var err error
		// A part that has kept most of the rows has a common key, which no hash will split.
		if fits || part.rows > all/2 || held.level == deepestLevel {
			err = j.joinInRounds(ctx, part, streamed.stores[i])
		} else {
			err = j.splitFurther(ctx, part, streamed.stores[i], held.level+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (j *joiner) splitFurther(ctx context.Context, held, streamed *store, level int) error {
	d := held.disk.another()
	defer d.close()
	heldParts, streamedParts := j.newPartitions(d, level)
	if err := cmp.Or(heldParts.takeOver(ctx, held), streamedParts.takeOver(ctx, streamed)); err != nil {
		return err
	}
	return j.joinPartitions(ctx, heldParts, streamedParts)
}

// joinInRounds holds as much as fits at a time, and streams all of the other side past each such part.
func (j *joiner) joinInRounds(ctx context.Context, held, streamed *store) error {
	room := j.memory.reserve(holdingPercent)
	defer room.release()
	matched, probes := make([][]bool, len(streamed.pieces)), make([]probe, j.workers)
	for left, isLast := held.pieces, false; !isLast; room.release() {
		count := 0
		for count < len(left) && (room.bytes < mostHeldBytes && room.try(left[count].size+j.tableBytes(int64(left[count].rows))) || count == 0) {
			count++
		}
		table, err := j.newTable(ctx, left[:count])
		if err != nil {
			return err
		}
		left, isLast = left[count:], count == len(left)
		err = distribute(ctx, j.workers, indexes(len(matched)), func(worker, i int) error {
			b, err := streamed.pieces[i].load()
			if err != nil {
				return err
			}
			if matched[i] == nil && !isLast {
				matched[i] = make([]bool, b.rows)
			}
			return probes[worker].run(ctx, table, worker, b, matched[i], isLast)
		})
		if err == nil {
			err = table.finish()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
