package values

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// declaredTypeKey is where Spark keeps a field's type if that has CHAR or VARCHAR in it.
const declaredTypeKey = "__CHAR_VARCHAR_TYPE_STRING"

var boundedString = regexp.MustCompile(`(?i)\b((?:var)?char)\((\d+)\)`)

// Declared says which strings within a value are CHAR(n) or VARCHAR(n). In the zero value, none is.
type Declared struct {
	// A Type has no length, so each is carried as the name of a struct's only member.
	typ *schema.Type
}

// Member returns what a field declares, or else what its struct declares of it.
func (d Declared) Member(field schema.Field) (Declared, error) {
	var text string
	if field.Lookup(declaredTypeKey, &text) {
		t, err := schema.ParseType(boundedString.ReplaceAllString(text, "STRUCT<`$1 $2`: STRING>"))
		return Declared{&t}, err
	}
	if d.typ != nil {
		if position := d.typ.Fields.Index(field.Name); position >= 0 {
			return Declared{&d.typ.Fields[position].Type}, nil
		}
	}
	return Declared{}, nil
}

// Key is for the keys of a map.
func (d Declared) Key() Declared {
	if d.typ == nil {
		return d
	}
	return Declared{d.typ.Key}
}

// Elem is for the elements of an array, or the values of a map.
func (d Declared) Elem() Declared {
	if d.typ == nil {
		return d
	}
	return Declared{d.typ.Elem}
}

// Limit returns the most characters that a string may have, and whether it is a CHAR.
func (d Declared) Limit() (length int, padded, limited bool) {
	if d.typ == nil || len(d.typ.Fields) != 1 {
		return 0, false, false
	}
	name, digits, _ := strings.Cut(d.typ.Fields[0].Name, " ")
	length, err := strconv.Atoi(digits)
	return length, strings.EqualFold(name, "char"), err == nil
}
