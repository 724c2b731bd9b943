package curve

import (
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

func TestAHilbertCurveVisitsEveryCellInSingleSteps(t *testing.T) {
	for dimensions := 2; dimensions <= 4; dimensions++ {
		const bits = 3
		visited := make([][]int, 1<<(bits*dimensions))
		for cell := range visited {
			point, coordinates := make([]uint32, dimensions), make([]int, dimensions)
			for i := range point {
				coordinates[i] = cell >> (bits * i) & (1<<bits - 1)
				point[i] = uint32(coordinates[i])
			}
			toHilbert(point, bits)
			var key uint32
			for _, coordinate := range point {
				key = key<<1 | spreadBits(bits, len(point))[coordinate]
			}
			visited[key] = coordinates
		}
		for step := 1; step < len(visited); step++ {
			distance := 0
			for i, coordinate := range visited[step] {
				distance += max(coordinate-visited[step-1][i], visited[step-1][i]-coordinate)
			}
			if distance != 1 {
				t.Fatalf("step %d goes from %v to %v", step, visited[step-1], visited[step])
			}
		}
	}
}

func TestASortThatSpillsOnSeveralLevelsLosesNoRow(t *testing.T) {
	long := schema.Type{Kind: schema.Long}
	sorter, random := NewSorter(schema.Schema{{Name: "n", Type: long}}, 2000, t.TempDir()), rand.New(rand.NewPCG(1, 2))
	defer sorter.Close()
	var sum int64
	for range 300 {
		keys, cells := make([]uint32, 30), make([]any, 30)
		for i := range keys {
			keys[i] = random.Uint32() >> random.IntN(32)
			cells[i], sum = int64(keys[i]), sum+int64(keys[i])
		}
		if err := sorter.Add(t.Context(), []arrow.Array{values.Array(long, cells...)}, keys); err != nil {
			t.Fatal(err)
		}
	}
	var last int64
	for rows, err := range sorter.Sorted(t.Context(), 30) {
		if err != nil {
			t.Fatal(err)
		}
		for _, n := range values.Fixed[int64](rows.Columns[0]) {
			if n < last {
				t.Fatalf("%d follows %d", n, last)
			}
			last, sum = n, sum-n
		}
	}
	if sum != 0 || len(sorter.runs) < 2 {
		t.Fatalf("the sum is off by %d after %d levels", sum, len(sorter.runs))
	}
}
