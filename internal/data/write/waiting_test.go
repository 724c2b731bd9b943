package write_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/testkit/budgettest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

func TestEveryRowReachesItsPartitionInOrder(t *testing.T) {
	table := define(t, "id BIGINT, tags ARRAY<STRING>, p INT, q STRING", "p", "q")
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, store, want := rand.New(rand.NewPCG(seed, 1)), logstore.Memory(), map[string][]string{}
			writer := write.NewWriter(t.Context(), store, env.Seeded(1), table, write.Options{})
			if seed%2 == 1 { // so that some partitions are written while others wait
				budgettest.Exhaust(t)
				writer.SetLeastBytes(64 << 10)
			}
			for id, batch := int64(0), 0; batch < 12; batch++ {
				cells := make([][]any, 4)
				for range 1 + random.IntN(900) {
					p, q := int64(math.Pow([]float64{3, 40, 400}[seed%3], random.Float64())), []any{nil, "a"}[random.IntN(2)]
					id++
					for i, cell := range []any{id, slices.Repeat([]any{fmt.Sprint(id)}, int(id%3)), p, q} {
						cells[i] = append(cells[i], cell)
					}
					key := fmt.Sprint(p, q != nil)
					want[key] = append(want[key], fmt.Sprint(id, cells[1][len(cells[1])-1]))
				}
				columns := make([]arrow.Array, len(cells))
				for i, field := range table.Schema {
					columns[i] = values.Array(field.Type, cells[i]...)
				}
				if tt.OK(t, writer.Write(columns, len(cells[0]))); seed == 2 && batch == 5 {
					tt.OK(t, writer.Roll(1<<20)) // which opens files
				}
			}
			got := map[string][]string{}
			for _, add := range tt.Must(writer.Close())(t) {
				key := fmt.Sprint(add.PartitionValues["p"], " ", add.PartitionValues["q"] != "")
				file := tt.Must(storeio.OpenParquet(t.Context(), store, storeio.DecodePath(add.Path), add.Size, parquetio.NoMapping, nil))(t)
				for columns, err := range file.Batches(t.Context(), table.Schema[:2]) {
					tt.OK(t, err)
					for row := range columns[0].Len() {
						got[key] = append(got[key], fmt.Sprint(values.At(columns[0], row), values.At(columns[1], row)))
					}
				}
			}
			for key, rows := range want {
				if !slices.Equal(got[key], rows) || len(got) != len(want) {
					t.Fatalf("%s: got %v, want %v", key, got[key], rows)
				}
			}
		})
	}
}
