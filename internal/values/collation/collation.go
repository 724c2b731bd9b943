// Package collation compares and searches strings as Spark's collations do. A collation
// is named as in schema.Type.
package collation

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
)

// Lowercase is the collation that ignores letter case and nothing else.
const Lowercase = "UTF8_LCASE"

// Rules are the parts of a collation's name.
type Rules struct {
	// Base is UTF8_BINARY, UTF8_LCASE, UNICODE or a locale.
	Base                        string
	IgnoresCase, IgnoresAccents bool
	// Trims says that final spaces do not count.
	Trims bool
}

// RulesOf takes a name apart.
func RulesOf(name string) (r Rules) {
	name, r.Trims = strings.CutSuffix(name, "_RTRIM")
	name, r.IgnoresAccents = strings.CutSuffix(name, "_AI")
	r.Base, r.IgnoresCase = strings.CutSuffix(name, "_CI")
	return r
}

// IsICU reports whether the rules are those of the Unicode Collation Algorithm, or of another provider.
func (r Rules) IsICU() bool { return r.Base != Lowercase && r.Base != "UTF8_BINARY" }

// Trimmed returns the part of a text that counts.
func (r Rules) Trimmed(text string) string {
	if r.Trims {
		return strings.TrimRight(text, " ")
	}
	return text
}

// Keyer appends bytes that are identical, and sort, as a text does under a collation. It is for one goroutine.
type Keyer func(dst []byte, text string) []byte

// NewICUKeyer is nil unless a program has imported deltalog/collations, whose tables are large.
var NewICUKeyer func(Rules) Keyer

// agreeing lists the bases for which a test holds those tables to Spark's order.
var agreeing = strings.Fields("UNICODE cs de en en_USA es fi fr it nl pl pt sv tr")

// Check refuses a collation under which strings cannot be compared.
func Check(name string) error {
	switch r := RulesOf(name); {
	case name == "" || !r.IsICU():
	case !slices.Contains(agreeing, r.Base) || r.IgnoresAccents && !r.IgnoresCase:
		return errs.New(errs.ErrUnsupported, "strings cannot be compared under the collation %s: put another after the value, as in name COLLATE UNICODE_CI", name)
	case NewICUKeyer == nil:
		return errs.New(errs.ErrUnsupported, `to compare strings under the collation %s, the program must import _ "github.com/delta/delta/deltalog/collations"`, name)
	}
	return nil
}

// NewKeyer panics for a collation that Check refuses.
func NewKeyer(name string) Keyer {
	if err := Check(name); err != nil {
		panic(err)
	}
	r, key := RulesOf(name), Keyer(func(dst []byte, text string) []byte { return append(dst, text...) })
	if r.Base == Lowercase {
		key = AppendLower
	} else if name != "" && r.IsICU() {
		key = NewICUKeyer(r)
	}
	return func(dst []byte, text string) []byte { return key(dst, r.Trimmed(text)) }
}

// Find returns the first collation within a type that passes a test, or "".
func Find(t schema.Type, test func(name string) bool) (found string) {
	if t.Collation != "" && test(t.Collation) {
		return t.Collation
	}
	if t.Key != nil {
		found = Find(*t.Key, test)
	}
	if t.Elem != nil && found == "" {
		found = Find(*t.Elem, test)
	}
	for i := 0; i < len(t.Fields) && found == ""; i++ {
		found = Find(t.Fields[i].Type, test)
	}
	return found
}

// In returns the first collation within a type, or "" if all its strings compare as bytes.
func In(t schema.Type) string { return Find(t, func(string) bool { return true }) }

// CheckType is Check for each collation within a type.
func CheckType(t schema.Type) error {
	return Check(Find(t, func(name string) bool { return Check(name) != nil }))
}

// Apply gives every string within a type one collation.
func Apply(name string, t schema.Type) schema.Type {
	return mapStrings(t, func(schema.Type) schema.Type { return schema.Type{Kind: schema.String, Collation: name} })
}

// KeyType returns a type with BINARY, for the keys, in the place of each collated string.
func KeyType(t schema.Type) schema.Type {
	return mapStrings(t, func(text schema.Type) schema.Type {
		if text.Collation == "" {
			return text
		}
		return schema.Type{Kind: schema.Binary}
	})
}

func mapStrings(t schema.Type, change func(schema.Type) schema.Type) schema.Type {
	if t.Kind == schema.String {
		return change(t)
	}
	if t.Key != nil {
		t.Key = new(mapStrings(*t.Key, change))
	}
	if t.Elem != nil {
		t.Elem = new(mapStrings(*t.Elem, change))
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = mapStrings(t.Fields[i].Type, change)
	}
	return t
}
