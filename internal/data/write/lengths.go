package write

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/values"
)

// lengthCheck returns the limit that a string within a value exceeds, if one does.
type lengthCheck func(value any) (limit int, exceeded bool)

// lengthCheckOf returns nil if nothing in a field has a limit. Enclosing is what its struct declares.
func lengthCheckOf(field schema.Field, enclosing values.Declared) (lengthCheck, error) {
	declared, err := enclosing.Member(field)
	if err != nil {
		return nil, fmt.Errorf("cannot enforce the declared type of %s: %w", schema.QuoteName(field.Name), err)
	}
	return lengthCheckWithin(field.Type, declared)
}

func lengthCheckWithin(t schema.Type, declared values.Declared) (_ lengthCheck, err error) {
	var members []lengthCheck
	limited := false
	add := func(check lengthCheck, failure error) {
		members, limited, err = append(members, check), limited || check != nil, cmp.Or(err, failure)
	}
	switch t.Kind {
	case schema.String:
		return stringCheck(declared), nil
	case schema.Map:
		add(lengthCheckWithin(*t.Key, declared.Key()))
		add(lengthCheckWithin(*t.Elem, declared.Elem()))
	case schema.Array:
		add(lengthCheckWithin(*t.Elem, declared.Elem()))
	case schema.Struct:
		for _, member := range t.Fields {
			add(lengthCheckOf(member, declared))
		}
	}
	if err != nil || !limited {
		return nil, err
	}
	return nestedCheck(members), nil
}

func stringCheck(declared values.Declared) lengthCheck {
	limit, _, limited := declared.Limit()
	if !limited {
		return nil
	}
	return func(value any) (int, bool) {
		text, _ := value.(string)
		return limit, utf8.RuneCountInString(text) > limit
	}
}

// nestedCheck applies the checks in rotation, which fits the members of a
// struct, the elements of an array, and the keys and values of a map.
func nestedCheck(checks []lengthCheck) lengthCheck {
	return func(value any) (int, bool) {
		members, _ := value.([]any)
		entries, _ := value.([]values.Entry)
		for _, entry := range entries {
			members = append(members, entry.Key, entry.Value)
		}
		for i, member := range members {
			if check := checks[i%len(checks)]; check != nil {
				if limit, exceeded := check(member); exceeded {
					return limit, true
				}
			}
		}
		return 0, false
	}
}

func (check lengthCheck) apply(field schema.Field, column arrow.Array) error {
	for row := 0; check != nil && row < column.Len(); row++ {
		value := values.At(column, row)
		if limit, exceeded := check(value); exceeded {
			return errs.Violation(row, "column %s takes strings of at most %d characters, and a row has %.200s",
				schema.QuoteName(field.Name), limit, values.AppendJSON(nil, field.Type, value))
		}
	}
	return nil
}
