package exec

import (
	"bytes"
	"context"
	"math/bits"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/keys"
	"github.com/delta/delta/internal/query/plan"
)

// windower takes sorted rows. It keeps them until their partitions are whole, on disk if need be.
type windower struct {
	*run
	node  *plan.Window
	input []plan.Column
	disk  *disk
	rows  *pages
	// These mark the rows that start a partition, and those that start a run of peers, which the order cannot tell apart.
	partitionStarts, peerStarts marks
	partitionKey, orderKey      changes
}

// place is where a row lies among those that are kept.
type place struct {
	row, partitionStart, partitionEnd, peersStart, peersEnd, denseRank int64
}

// windowFunction gives its column for each batch of the rows that are kept, in turn.
type windowFunction func(b batch, places []place) (arrow.Array, error)

func (r *run) window(ctx context.Context, n *plan.Window, d demand, emit sink) error {
	w := &windower{run: r, node: n, input: n.Input.Output(), disk: r.newDisk(n)}
	w.rows = r.newPages(w.disk)
	defer func() { w.rows.close() }()
	var partitionBy []plan.SortKey
	for _, c := range n.PartitionBy {
		partitionBy = append(partitionBy, plan.SortKey{Column: c})
	}
	w.partitionKey, w.orderKey = w.changesOf(partitionBy), w.changesOf(n.OrderBy)
	add, sieves := func(_ int, b batch) error { return w.add(ctx, b, emit) }, sievesOn(d.sieves, n.PartitionBy)
	var err error
	if order := append(partitionBy, n.OrderBy...); len(order) > 0 {
		err = r.sort(ctx, plan.NewSort(n.Input, order), n, sieves, add)
	} else {
		err = r.produce(ctx, n.Input, demand{workers: 1}, add)
	}
	if err != nil {
		return err
	}
	return w.flush(ctx, emit)
}

// changes finds the rows whose key differs from that of the row before.
type changes struct {
	orders    []keys.Order
	positions []int
	last      []byte
}

func (w *windower) changesOf(key []plan.SortKey) changes {
	return changes{orders: ordersOf(key), positions: positionsOf(plan.ColumnsOf(key), w.input)}
}

func (c *changes) in(b batch) ([]bool, error) {
	key, err := keys.Ordered(c.orders, pick(b.columns, c.positions), b.rows)
	if err != nil {
		return nil, err
	}
	changed := make([]bool, b.rows)
	for row := range changed {
		changed[row], c.last = !bytes.Equal(key.Value(row), c.last), key.Value(row)
	}
	return changed, nil
}

func (w *windower) add(ctx context.Context, b batch, emit sink) error {
	newPartition, err := w.partitionKey.in(b)
	if err != nil {
		return err
	}
	newPeers, err := w.orderKey.in(b)
	if err != nil {
		return err
	}
	keep := func(from, to int) error {
		for row := from; row < to; row++ {
			w.partitionStarts.add(newPartition[row])
			w.peerStarts.add(newPartition[row] || newPeers[row])
		}
		return w.rows.add(b.slice(from, to))
	}
	last := b.rows - 1
	for last >= 0 && !newPartition[last] {
		last--
	}
	if last >= 0 {
		if err := keep(0, last); err != nil {
			return err
		}
		if err := w.flush(ctx, emit); err != nil {
			return err
		}
	}
	return keep(max(last, 0), b.rows)
}

// flush puts out the rows that are kept, which must be whole partitions.
func (w *windower) flush(ctx context.Context, emit sink) error {
	var temporary []*pages
	defer func() {
		for _, p := range append(temporary, w.rows) {
			p.close()
		}
		w.rows, w.partitionStarts, w.peerStarts = w.newPages(w.disk), marks{}, marks{}
	}()
	functions := make([]windowFunction, len(w.node.Calls))
	for i, call := range w.node.Calls {
		functions[i] = w.function(ctx, call, &temporary)
	}
	at := place{row: -1}
	var places []place
	return distribute(ctx, 1, w.rows.all(), func(_ int, b batch) error {
		places = resized(places, b.rows)
		for i := range places {
			w.advance(&at)
			places[i] = at
		}
		input := b
		for _, function := range functions {
			column, err := function(input, places)
			if err != nil {
				return err
			}
			b.columns = append(b.columns, column)
		}
		return emit(0, b)
	})
}

func (w *windower) advance(p *place) {
	if p.row++; p.row == p.partitionEnd {
		p.partitionStart, p.partitionEnd, p.denseRank = p.row, w.partitionStarts.after(p.row), 0
	}
	if p.row == p.peersEnd {
		p.peersStart, p.peersEnd, p.denseRank = p.row, w.peerStarts.after(p.row), p.denseRank+1
	}
}

// marks has a bit for each row.
type marks struct {
	words []uint64
	count int64
}

func (m *marks) add(isSet bool) {
	if m.count%64 == 0 {
		m.words = append(m.words, 0)
	}
	if isSet {
		m.words[m.count/64] |= 1 << (m.count % 64)
	}
	m.count++
}

// after returns the next row that is marked, or else the count of rows.
func (m *marks) after(row int64) int64 {
	for row++; row < m.count; row += 64 - row%64 {
		if word := m.words[row/64] >> (row % 64); word != 0 {
			return row + int64(bits.TrailingZeros64(word))
		}
	}
	return m.count
}
