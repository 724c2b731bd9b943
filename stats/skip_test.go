package stats_test

import (
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/stats"
)

func TestPassingOverColumnsIsNotMisledByTheirText(t *testing.T) {
	for _, other := range []string{`"}"`, `"\"}"`, `"\\"`, `"{"`, `{"id":9}`, `"},\"maxValues\":{\"id\":9"`, `["}"]`} {
		file := stats.File{Columns: []stats.Column{{Path: []string{"id"}, Type: schema.Type{Kind: schema.Long}}}}
		file.Decode(`{"minValues":{"id":1,"s":` + other + `},"more":{"s":` + other + `},"maxValues":{"s":` + other + `,"id":2},"numRecords":3}`)
		if column := file.Columns[0]; column.Min != int64(1) || column.Max != int64(2) || file.NumRecords != 3 {
			t.Errorf("beside %s: %+v", other, file)
		}
	}
}
