package meta

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values/casts"
)

// TypeChange is one entry of a field's delta.typeChanges.
type TypeChange struct {
	From schema.Type `json:"fromType"`
	To   schema.Type `json:"toType"`
	// FieldPath leads into arrays and maps, as in "element.key".
	FieldPath string `json:"fieldPath,omitempty"`
}

// IsWidened reports whether a column, or a field within it, records a change of type.
func IsWidened(column schema.Field) bool {
	return AnyField(schema.Schema{column}, func(f schema.Field) bool { return f.Metadata[TypeChangesKey] != nil })
}

// readable reports whether old files can be read after a change of type. Under
// the feature's preview, Spark let an integer become any decimal that holds it.
func readable(from, to schema.Type) bool {
	if from.Kind >= schema.Byte && from.Kind <= schema.Long && to.Kind == schema.Decimal {
		return casts.WholeDigits(to) >= casts.WholeDigits(from)
	}
	return casts.Widen.Allows(from, to) || from.Equal(to)
}

func checkTypeChanges(columns schema.Schema) (err error) {
	AnyField(columns, func(field schema.Field) bool {
		for _, change := range typeChanges(field) {
			if !readable(change.From, change.To) {
				err = errs.New(errs.ErrUnsupported, "column %s changed from %s to %s, which is no widening that the protocol defines",
					schema.QuoteName(field.Name), change.From, change.To)
			}
		}
		return err != nil
	})
	return err
}
