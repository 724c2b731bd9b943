package exec

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/values"
)

// function adds what it keeps to temporary.
func (w *windower) function(ctx context.Context, call plan.WindowCall, temporary *[]*pages) windowFunction {
	switch call.Name {
	case "row_number":
		return numbering(func(p *place) int64 { return p.row - p.partitionStart + 1 })
	case "rank":
		return numbering(func(p *place) int64 { return p.peersStart - p.partitionStart + 1 })
	case "dense_rank":
		return numbering(func(p *place) int64 { return p.denseRank })
	case "ntile":
		return numbering(func(p *place) int64 {
			return tileOf(p.row-p.partitionStart, p.partitionEnd-p.partitionStart, call.Count)
		})
	case "percent_rank":
		return fraction(func(p *place) (int64, int64) {
			return p.peersStart - p.partitionStart, p.partitionEnd - p.partitionStart - 1
		})
	case "cume_dist":
		return fraction(func(p *place) (int64, int64) { return p.peersEnd - p.partitionStart, p.partitionEnd - p.partitionStart })
	case "lag", "lead", "nth_value":
		return (&otherRow{windower: w, call: call, args: positionsOf(call.Args, w.input), frames: w.newFramer(call.Frame)}).compute
	}
	return w.newFrameAggregate(ctx, call, temporary).compute
}

func numbering(number func(*place) int64) windowFunction {
	return func(_ batch, places []place) (arrow.Array, error) {
		numbers := make([]int64, len(places))
		for i := range places {
			if numbers[i] = number(&places[i]); numbers[i] > math.MaxInt32 {
				return nil, errors.New("overflow: a row's number in its partition does not fit INT")
			}
		}
		return integersOrNull(numbers), nil
	}
}

// tileOf gives each of the first tiles one row more, if the rows do not divide evenly.
func tileOf(row, rows, tiles int64) int64 {
	size, larger := rows/tiles, rows%tiles
	if row < larger*(size+1) {
		return row/(size+1) + 1
	}
	return (row-larger)/size + 1
}

func fraction(parts func(*place) (part, whole int64)) windowFunction {
	return func(_ batch, places []place) (arrow.Array, error) {
		fractions := make([]float64, len(places))
		for i := range places {
			part, whole := parts(&places[i])
			fractions[i] = float64(part) / float64(max(whole, 1))
		}
		return doubles(fractions), nil
	}
}

// otherRow gives its first argument as it is in another row, or its second if there is no such row.
type otherRow struct {
	*windower
	call   plan.WindowCall
	args   []int
	frames *framer
	// present has the rows where the argument is not null, if only those count.
	present []int64
}

func (o *otherRow) compute(b batch, places []place) (arrow.Array, error) {
	if o.call.IgnoreNulls && o.present == nil {
		if err := o.findPresent(); err != nil {
			return nil, err
		}
	}
	frames, err := o.frames.of(b, places)
	if err != nil {
		return nil, err
	}
	rows, refs := make([]int64, len(places)), make([]values.Ref, len(places))
	for i, p := range places {
		switch {
		case o.call.Name == "nth_value":
			rows[i] = o.step(frames[i].start-1, o.call.Count, frames[i])
		case o.call.Count == 0:
			rows[i] = p.row
		default:
			rows[i] = o.step(p.row, o.call.Count, frame{p.partitionStart, p.partitionEnd})
		}
		if refs[i].Row = int32(i); rows[i] < 0 {
			refs[i].Array = 1
		}
	}
	found, err := o.rows.take(o.args[:1], rows)
	if err != nil {
		return nil, err
	}
	return values.Gather([]arrow.Array{found[0], b.columns[o.args[1]]}, refs), nil
}

func (o *otherRow) findPresent() error {
	o.present = []int64{}
	for page, end := range o.rows.ends {
		a, err := o.rows.column(page, o.args[0])
		if err != nil {
			return err
		}
		for row := 0; row < a.Len() && a.DataType().ID() != arrow.NULL; row++ {
			if a.IsValid(row) {
				o.present = append(o.present, end-int64(a.Len()-row))
			}
		}
	}
	return nil
}

// step returns the row that lies some rows on from another, or -1 if that is outside a frame.
func (o *otherRow) step(from, count int64, within frame) int64 {
	row := from + count
	if o.call.IgnoreNulls {
		i, isPresent := slices.BinarySearch(o.present, from)
		if count > 0 && !isPresent {
			count--
		}
		if row = -1; int64(i)+count >= 0 && int64(i)+count < int64(len(o.present)) {
			row = o.present[int64(i)+count]
		}
	}
	if row < within.start || row >= within.end {
		return -1
	}
	return row
}
