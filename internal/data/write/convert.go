package write

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// Convert is expr.Convert with an error that is tied to the first row that fails.
func Convert(column arrow.Array, from, to schema.Type) (arrow.Array, error) {
	converted, err := expr.Convert(column, from, to)
	if err == nil || column.Len() == 0 {
		return converted, err
	}
	suspects := make([]int32, column.Len())
	for i := range suspects {
		suspects[i] = int32(i)
	}
	for len(suspects) > 1 {
		half := len(suspects) / 2
		if _, failure := expr.Convert(values.Take(column, suspects[:half]), from, to); failure != nil {
			suspects = suspects[:half]
		} else {
			suspects = suspects[half:]
		}
	}
	if _, failure := expr.Convert(values.Take(column, suspects), from, to); failure != nil {
		return nil, errs.AtRow(int(suspects[0]), failure)
	}
	return nil, err
}
