package input

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/values"
)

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

// footerRows is how far above the end a total is looked for, as notes or averages may follow it.
const footerRows = 4

// check takes a labelled last row for a total unless its numbers speak against that,
// and any other only if they speak for it.
func (t *totals) check() error {
	p := t.last
	for below := 0; p != nil && below < len(p.footers) && t.rows-below > 1; below++ {
		footer, row := p.footers[len(p.footers)-1-below], len(p.starts)-1-below
		numbers, matches := 0, 0
		for i, v := range sumsOf(p.parser.columns, sliceAll(p.batch.Columns(), row, row+1)) {
			if t.sums[i] -= v; v == 0 {
				continue
			}
			// The rows may have been rounded to cents after they were added up.
			slack := 1e-6*math.Abs(v) + min(0.005*float64(t.rows), math.Abs(v)/100)
			if numbers++; (footer.Labelled || t.values[i] > 2) && math.Abs(t.sums[i]-v) <= slack {
				matches++
			}
		}
		line := p.chunk.LineAt(int(p.starts[row]))
		switch {
		case below == 0 && footer.Labelled && numbers == 0, matches > 0 && footer.Labelled:
		case below == 0 && matches > 0 && matches == numbers && (footer.Bare || footer.Margin):
		default:
			continue
		}
		return &split.Error{Line: line, Err: totalError(below + 1 + p.parser.dialect.footerLines())}
	}
	return nil
}

// totalError is the fault of a total that is so many lines from the end.
func totalError(lines int) error {
	return fmt.Errorf("this line looks like a total of the others: give --skip-footer %d to leave it out, or --skip-footer 0 if it is a row", lines)
}

func (d *dialect) footerLines() int {
	if d.SkipFooter == nil {
		return 0
	}
	return *d.SkipFooter
}

// looksForTotals is false once --skip-footer 0 has said that every line is a row.
func (d *dialect) looksForTotals() bool { return d.SkipFooter == nil || *d.SkipFooter > 0 }
