package meta

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/fault"
)

// TypeChange is one entry of a field's delta.typeChanges.
type TypeChange struct {
	From schema.Type `json:"fromType"`
	To   schema.Type `json:"toType"`
	// FieldPath leads into arrays and maps, as in "element.key".
	FieldPath string `json:"fieldPath,omitempty"`
}

// Widens reports whether the protocol lets a column change from one type to another.
func Widens(from, to schema.Type) bool {
	integer := from.Kind >= schema.Byte && from.Kind <= schema.Long
	switch to.Kind {
	case schema.Short, schema.Integer, schema.Long:
		return integer && from.Kind < to.Kind
	case schema.Double:
		return from.Kind == schema.Float || integer && from.Kind != schema.Long
	case schema.TimestampNTZ:
		return from.Kind == schema.Date
	case schema.Decimal:
		digits := to.Precision - to.Scale
		if integer {
			return digits >= 20 || digits >= 10 && from.Kind != schema.Long
		}
		return from.Kind == schema.Decimal && to.Scale >= from.Scale && digits >= from.Precision-from.Scale
	}
	return false
}

// integerDigits is the most digits that a value of each integer type has.
var integerDigits = map[schema.Kind]int32{schema.Byte: 3, schema.Short: 5, schema.Integer: 10, schema.Long: 19}

// readable reports whether old files can be read after a change of type. Under
// the feature's preview, Spark let an integer become any decimal that holds it.
func readable(from, to schema.Type) bool {
	if digits, integer := integerDigits[from.Kind]; integer && to.Kind == schema.Decimal {
		return to.Precision-to.Scale >= digits
	}
	return Widens(from, to) || from.Equal(to)
}

func checkTypeChanges(columns schema.Schema) (err error) {
	AnyField(columns, func(field schema.Field) bool {
		for _, change := range typeChanges(field) {
			if !readable(change.From, change.To) {
				err = fault.New(fault.ErrUnsupported, "column %s changed from %s to %s, which is no widening that the protocol defines",
					schema.QuoteName(field.Name), change.From, change.To)
			}
		}
		return err != nil
	})
	return err
}
