package expr

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

const orderRows = 8192

func customerName(n int) string { return fmt.Sprintf("customer-%07d", n) }

// orders returns a batch of everyday data.
func orders() (r Relation, columns []arrow.Array) {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields(`the quick furious special pending requests deposits accounts sleep among
		above final ironic bold even silent packages ideas haggle nag across regular express theodolites`)
	word := func() any { return words[random.IntN(len(words))] }
	for _, column := range []struct {
		definition string
		draw       func() any
	}{
		{"id BIGINT", func() any { return random.Int64N(1 << 40) }},
		{"quantity INT", func() any { return random.Int64N(50_000) }},
		{"day DATE", func() any { return 18_000 + random.Int64N(2500) }},
		{"at TIMESTAMP", func() any { return (18_000*86_400 + random.Int64N(2500*86_400)) * microsPerSecond }},
		{"price DECIMAL(15,2)", func() any { return decimal128.FromI64(random.Int64N(10_000_000)) }},
		{"discount DECIMAL(15,2)", func() any { return decimal128.FromI64(random.Int64N(11)) }},
		{"weight DOUBLE", func() any { return random.Float64() * 100 }},
		{"name STRING", func() any { return customerName(random.IntN(1_000_000)) }},
		{"kind STRING", word},
		{"note STRING", func() any { return fmt.Sprintln(word(), word(), word(), word(), word(), word()) }},
	} {
		f, data := must(schema.Parse(column.definition))[0], make([]any, orderRows)
		for i := range data {
			data[i] = column.draw()
		}
		r.Schema, columns = append(r.Schema, f), append(columns, values.Array(f.Type, data...))
	}
	return r, columns
}

func keys[T any](key func(int) T) []any {
	list := make([]T, 1000)
	for i := range list {
		list[i] = key(i)
	}
	return []any{list}
}

var everydayExpressions = []struct {
	text string
	args []any
}{
	{text: "id = 12345"},
	{text: "quantity BETWEEN 100 AND 20000"},
	{text: "day >= '2020-01-01' AND day < '2021-01-01'"},
	{text: "at >= '2020-01-01' AND at < '2021-01-01'"},
	{text: "discount BETWEEN 0.05 AND 0.07"},
	{text: "weight > 50"},
	{text: "day >= '2020-01-01' AND day < '2021-01-01' AND discount BETWEEN 0.05 AND 0.07 AND quantity < 24000"},
	{"quantity IN (?)", keys(func(i int) int { return 37 * i })},
	{"id IN (?)", keys(func(i int) int { return 1_000_000_007 * i })},
	{"name IN (?)", keys(func(i int) string { return customerName(997 * i) })},
	{text: "note LIKE '%special%requests%'"},
	{text: "note LIKE '%a%b%'"},
	{text: "note LIKE '%zebra%'"},
	{text: "note LIKE 'special%'"},
	{text: "name LIKE '%77'"},
	{text: "name = 'customer-0001234'"},
	{text: "kind = 'final'"},
	{text: "id % 100 = 0"},
	{text: "quantity < 500 AND price * (1 - discount) > 1000"},
	{text: "year(day) = 2020"},
	{text: "id + 1"},
	{text: "price * (1 - discount)"},
	{text: "price / 7"},
	{text: "CASE WHEN quantity < 25000 THEN price ELSE 0 END"},
	{text: "round(weight, 2)"},
	{text: "upper(name)"},
	{text: "substring(name, 10, 4)"},
	{text: "kind || '-' || name"},
}

func BenchmarkEveryday(b *testing.B) {
	relation, columns := orders()
	marks := make([]uint64, orderRows/64)
	for _, c := range everydayExpressions {
		b.Run(c.text, func(b *testing.B) {
			bound := must(Bind(must(Parse(c.text, c.args...)), relation))
			b.ReportAllocs()
			for b.Loop() {
				if bound.Type().Kind != schema.Boolean {
					must(bound.Eval(columns, orderRows))
				} else if err := bound.Mark(columns, orderRows, marks); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*orderRows), "ns/row")
		})
	}
}
