package aggregate

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/values"
)

var moments = map[string]definition{
	"var_pop": spread(1, population), "var_samp": spread(1, sample), "variance": spread(1, sample),
	"stddev_pop": spread(1, rootOf(population)), "stddev_samp": spread(1, rootOf(sample)),
	"stddev": spread(1, rootOf(sample)), "std": spread(1, rootOf(sample)),
	"covar_pop": spread(2, population), "covar_samp": spread(2, sample),
	"corr": spread(2, correlation),
}

// deviations has sums of the products of x and y, less their means. That loses fewer digits than sums of squares.
type deviations struct{ count, meanX, meanY, xx, xy, yy float64 }

func (d *deviations) add(x, y float64) {
	d.count++
	dx, dy := x-d.meanX, y-d.meanY
	d.meanX, d.meanY = d.meanX+dx/d.count, d.meanY+dy/d.count
	d.xx, d.xy, d.yy = d.xx+dx*(x-d.meanX), d.xy+dx*(y-d.meanY), d.yy+dy*(y-d.meanY)
}

func (d *deviations) merge(other *deviations) {
	switch {
	case d.count == 0:
		*d = *other
	case other.count > 0:
		count, dx, dy := d.count+other.count, other.meanX-d.meanX, other.meanY-d.meanY
		weight := d.count * other.count / count
		d.meanX, d.meanY = d.meanX+dx*other.count/count, d.meanY+dy*other.count/count
		d.count, d.xx, d.xy, d.yy = count, d.xx+other.xx+dx*dx*weight, d.xy+other.xy+dx*dy*weight, d.yy+other.yy+dy*dy*weight
	}
}

type statistic func(*deviations) (value float64, exists bool, err error)

func population(d *deviations) (float64, bool, error) { return d.xy / d.count, d.count > 0, nil }
func sample(d *deviations) (float64, bool, error)     { return d.xy / (d.count - 1), d.count > 1, nil }

func correlation(d *deviations) (float64, bool, error) {
	if d.count > 1 && d.xx*d.yy == 0 {
		return 0, false, errors.New("division by zero: corr of a column that does not vary")
	}
	return d.xy / math.Sqrt(d.xx*d.yy), d.count > 1, nil
}

func rootOf(variance statistic) statistic {
	return func(d *deviations) (float64, bool, error) {
		value, exists, err := variance(d)
		return math.Sqrt(value), exists, err
	}
}

// spread takes the only argument of a variance as both x and y.
func spread(arity int, result statistic) definition {
	return definition{least: arity, most: arity, bind: func(call Invocation) (*Function, error) {
		params, err := asDoubles(call.Args)
		return flatFunction[deviations]{
			add: func(states []deviations, groups []int32, args []arrow.Array) {
				y := values.Fixed[float64](args[arity-1])
				for i, x := range values.Fixed[float64](args[0]) {
					states[groups[i]+1].add(x, y[i])
				}
			},
			merge: (*deviations).merge,
			results: func(states []deviations) (_ arrow.Array, failure error) {
				results := column(doubleType, states, func(d *deviations) (float64, bool) {
					value, exists, err := result(d)
					if err != nil {
						failure = err
					}
					return value, exists
				})
				return results, failure
			},
		}.of(doubleType, params...), err
	}}
}
