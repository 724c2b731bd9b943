package input

import (
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/input/split"
	"github.com/delta/delta/internal/values"
)

var errTotal = errors.New("the last line looks like a total of the others: give --skip-footer 1 to leave it out, or --skip-footer 0 if it is a row")

// sumsOf adds up each column of numbers. Nulls hold zero.
func sumsOf(columns schema.Schema, arrays []arrow.Array) []float64 {
	sums := make([]float64, len(arrays))
	for i, a := range arrays {
		switch t := columns[i].Type; t.Kind {
		case schema.Byte:
			sums[i] = sum(values.Fixed[int8](a))
		case schema.Short:
			sums[i] = sum(values.Fixed[int16](a))
		case schema.Integer:
			sums[i] = sum(values.Fixed[int32](a))
		case schema.Long:
			sums[i] = sum(values.Fixed[int64](a))
		case schema.Float:
			sums[i] = sum(values.Fixed[float32](a))
		case schema.Double:
			sums[i] = sum(values.Fixed[float64](a))
		case schema.Decimal:
			for _, v := range values.Fixed[decimal128.Num](a) {
				sums[i] += math.Ldexp(float64(v.HighBits()+int64(v.LowBits()>>63)), 64) + float64(int64(v.LowBits()))
			}
			sums[i] /= math.Pow10(int(t.Scale))
		}
	}
	return sums
}

func sum[T int8 | int16 | int32 | int64 | float32 | float64](numbers []T) (total float64) {
	for _, n := range numbers {
		total += float64(n)
	}
	return total
}

// totals follows the rows of delimited text, to know a last row that adds up the others.
type totals struct {
	sums []float64
	// values counts those of each column that are not null.
	values []int
	rows   int
	last   *parsed
}

func (t *totals) add(p *parsed) {
	if t.sums == nil {
		t.sums, t.values = make([]float64, len(p.sums)), make([]int, len(p.sums))
	}
	for i, sum := range p.sums {
		t.sums[i] += sum
		t.values[i] += len(p.starts) - p.batch.Column(i).NullN()
	}
	if t.rows += len(p.starts); len(p.starts) > 0 {
		t.last = p
	}
}

// check takes a labelled row for a total unless its numbers speak against that, and a bare one only if they all speak for it.
func (t *totals) check() error {
	p := t.last
	if p == nil || t.rows < 2 || !p.footer.Labelled && !p.footer.Bare {
		return nil
	}
	last := len(p.starts) - 1
	own, numbers, matches := sumsOf(p.parser.columns, sliceAll(p.batch.Columns(), last, last+1)), 0, 0
	for i, v := range own {
		// The rows may have been rounded to cents after they were added up.
		if v != 0 && (p.footer.Labelled || t.values[i] > 2) && math.Abs(t.sums[i]-2*v) <= 1e-6*math.Abs(v)+min(0.005*float64(t.rows), math.Abs(v)/100) {
			matches++
		}
		if v != 0 {
			numbers++
		}
	}
	if p.footer.Labelled && (matches > 0 || numbers == 0) || numbers > 0 && matches == numbers {
		return &split.Error{Line: p.chunk.LineAt(int(p.starts[last])), Err: errTotal}
	}
	return nil
}
