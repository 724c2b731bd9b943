package input

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// withRangeIndex adds the named index that pandas describes, and does not store, when its values count evenly.
func withRangeIndex(stored *typedFile) *typedFile {
	index, found := stored.pandas.NamedRange()
	if !found || stored.columns.Index(index.Name) >= 0 {
		return stored
	}
	column, file, next := schema.Field{Name: index.Name, Type: schema.Type{Kind: schema.Long}, Nullable: true}, *stored, index.Start
	file.columns = slices.Concat(schema.Schema{column}, stored.columns)
	file.next = func() ([]arrow.Array, int, error) {
		arrays, rows, err := stored.next()
		if err != nil || rows == 0 && next == index.Start+index.Len()*index.Step {
			return nil, 0, err
		}
		if rows == 0 {
			return nil, 0, fmt.Errorf("pandas has not stored its index %q, and describes other rows than these: save the frame after reset_index()", index.Name)
		}
		counted := make([]any, rows)
		for row := range counted {
			counted[row], next = next, next+index.Step
		}
		return slices.Concat([]arrow.Array{values.Array(column.Type, counted...)}, arrays), rows, nil
	}
	return &file
}
