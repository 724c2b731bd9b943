package expr

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// Convertible reports whether Convert accepts the types. It may still refuse a value.
func Convertible(from, to schema.Type) bool {
	_, err := planCast(from, to, exactCast, nil)
	return err == nil
}

// Alike is Convertible for the conversions that keep a value's meaning, as from INT
// to DOUBLE, and not from STRING to INT.
func Alike(from, to schema.Type) bool {
	_, err := planCast(from, to, alikeCast, nil)
	return err == nil
}

// Convert returns a canonical array of type from as one of type to. It fails rather
// than change a value, except that a DOUBLE or a text is rounded to floating point. Struct
// fields match by name, and a missing one is null. It does not enforce NOT NULL.
func Convert(a arrow.Array, from, to schema.Type) (arrow.Array, error) {
	convert, err := planCast(from, to, exactCast, nil)
	if err != nil {
		return nil, err
	}
	if identical(from, to) {
		return a, nil
	}
	return runBatch(nil, a.Len(), func(b batch) arrow.Array { return convert.onArray(b, a, to) })
}

// convertValue is Convert for a value that is not null.
func convertValue(v any, from, to schema.Type) (result any, _ error) {
	var exact bool
	switch {
	case to.Kind == schema.Void:
	case isText(from) && isText(to), isDatetime(from) && isTimestamp(to):
		return castValue(v, from, to)
	case from.Kind == schema.String:
		return convertText(trimBlanks(v.(string)), to)
	case to.Kind == schema.String:
		return string(values.AppendText(nil, from, v)), nil
	case to.Kind == schema.Variant:
		return values.AsVariant(from, v)
	case isFloat(from) && isFloat(to):
		result, _ = castExactly(v, from, to)
		exact = !overflowsFloat(v.(float64))
	default:
		result, exact = castExactly(v, from, to)
	}
	if !exact {
		return nil, fmt.Errorf("the value %.64s does not fit %s exactly", shown(from, v), to)
	}
	return result, nil
}

// convertText takes only the spellings that mean the same in every country.
func convertText(text string, to schema.Type) (any, error) {
	switch {
	case to.Kind == schema.Boolean:
		return castValue(text, stringType, to)
	case to.Kind == schema.TimestampNTZ:
		if _, offset, ok := values.ParseTime(text); ok && offset != 0 {
			return nil, fmt.Errorf("%.64q has a time zone, which %s would drop", text, to)
		}
	case isExact(to) && strings.Contains(text, "."):
		if n, ok := values.ParseNumeral(text); ok && n.Scale < 0 {
			return nil, fmt.Errorf("%.64q does not give its last digits, which %s needs", text, to)
		}
	}
	return values.Parse(to, text)
}
