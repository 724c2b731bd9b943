// Package schema describes the columns of a Delta table, and converts that
// description to and from the log's JSON, SQL text and Arrow.
//
// Column names keep their letter case but are compared without it.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxDepth is how deeply arrays, maps and structs may nest.
const maxDepth = 100

const maxPrecision = 38

var errTooDeep = fmt.Errorf("types are nested more than %d deep", maxDepth)

// Kind names one of Delta's data types.
type Kind uint8

// The kinds of Delta types.
const (
	Void Kind = iota
	Boolean
	Byte
	Short
	Integer
	Long
	Float
	Double
	Decimal
	String
	Binary
	Date
	Timestamp
	TimestampNTZ
	Variant
	Array
	Map
	Struct
	// YearMonthInterval counts months, and DayTimeInterval microseconds.
	YearMonthInterval
	DayTimeInterval

	kindCount
)

// IsNested reports whether a kind is Array, Map or Struct.
func (k Kind) IsNested() bool { return k == Array || k == Map || k == Struct }

// IsScalar reports whether a kind has no parts: it is neither nested nor Variant.
func (k Kind) IsScalar() bool { return k != Variant && !k.IsNested() }

// IsInterval reports whether a kind is YearMonthInterval or DayTimeInterval.
func (k Kind) IsInterval() bool { return k == YearMonthInterval || k == DayTimeInterval }

// Type is a data type. Which fields matter depends on Kind.
type Type struct {
	Kind Kind
	// Start and End are the first and the last field of an interval.
	Start, End IntervalField
	// Precision and Scale belong to a Decimal.
	Precision, Scale int32
	// Collation says how a String compares, as UTF8_LCASE or de_CI do. It is empty for UTF8_BINARY.
	// One that Spark does not have is the log's whole identifier, with its provider.
	Collation string
	// Key is the key type of a Map.
	Key *Type
	// Elem is the element type of an Array, or the value type of a Map.
	Elem *Type
	// ContainsNull says whether an Elem may be null.
	ContainsNull bool
	// Fields are the members of a Struct.
	Fields Schema
	// UserDefined is the log's JSON for a user-defined type of Spark's, such as a
	// vector. The other fields describe how it is stored, and must not change.
	UserDefined json.RawMessage
}

// Field is a column, or a member of a struct.
type Field struct {
	Name     string
	Type     Type
	Nullable bool
	// Metadata holds JSON values, so keys that we do not know survive a rewrite.
	Metadata map[string]json.RawMessage
}

// Schema is an ordered list of fields.
type Schema []Field

// Index returns the position of the named field, or -1. An exact match wins
// over one in another letter case.
func (s Schema) Index(name string) int {
	if i := slices.IndexFunc(s, func(f Field) bool { return f.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(s, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

// Names returns the names of the fields, in order.
func (s Schema) Names() []string {
	names := make([]string, len(s))
	for i, f := range s {
		names[i] = f.Name
	}
	return names
}

// Clone returns a copy that shares nothing that can be changed.
func (s Schema) Clone() Schema {
	out := slices.Clone(s)
	for i := range out {
		out[i].Type = out[i].Type.clone()
		out[i].Metadata = maps.Clone(out[i].Metadata)
	}
	return out
}

func (t Type) clone() Type {
	if t.Key != nil {
		t.Key = new(t.Key.clone())
	}
	if t.Elem != nil {
		t.Elem = new(t.Elem.clone())
	}
	t.Fields, t.UserDefined = t.Fields.Clone(), slices.Clone(t.UserDefined)
	return t
}

// Equal reports whether two types hold the same values, and compare them alike.
// Nullability and metadata are not compared.
func (t Type) Equal(u Type) bool {
	if t.Kind != u.Kind {
		return false
	}
	switch t.Kind {
	case Decimal:
		return t.Precision == u.Precision && t.Scale == u.Scale
	case String:
		return t.Collation == u.Collation
	case YearMonthInterval, DayTimeInterval:
		return t.Start == u.Start && t.End == u.End
	case Array:
		return t.Elem.Equal(*u.Elem)
	case Map:
		return t.Key.Equal(*u.Key) && t.Elem.Equal(*u.Elem)
	case Struct:
		return slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool {
			return a.Name == b.Name && a.Type.Equal(b.Type)
		})
	}
	return true
}

// Validate refuses what no table may hold: empty or repeated names, impossible
// decimals, incomplete types and nesting that is too deep.
func (s Schema) Validate() error { return s.validate(0) }

func (s Schema) validate(depth int) error {
	seen := make(map[string]string, len(s))
	for _, f := range s {
		if f.Name == "" {
			return errors.New("a column has no name")
		}
		folded := strings.ToLower(f.Name)
		if other, ok := seen[folded]; ok {
			return fmt.Errorf("columns %q and %q have the same name: letter case does not tell them apart", other, f.Name)
		}
		seen[folded] = f.Name
		if err := f.Type.validate(depth); err != nil {
			return inColumn(f.Name, err)
		}
	}
	return nil
}

func (t *Type) validate(depth int) error {
	switch {
	case t == nil:
		return errors.New("an array or map lacks its element type")
	case depth > maxDepth:
		return errTooDeep
	case t.Collation != "" && t.Kind != String:
		return fmt.Errorf("only a STRING has a collation, not %s", t)
	case t.Kind >= kindCount:
		return fmt.Errorf("unknown type kind %d", t.Kind)
	}
	switch t.Kind {
	case String:
		return validateCollation(t.Collation)
	case YearMonthInterval, DayTimeInterval:
		return t.validateInterval()
	case Decimal:
		if t.Precision < 1 || t.Precision > maxPrecision || t.Scale < 0 || t.Scale > t.Precision {
			return fmt.Errorf("%s needs a precision of 1 to %d and a scale of 0 to the precision", t, maxPrecision)
		}
	case Array:
		return t.Elem.validate(depth + 1)
	case Map:
		if err := t.Key.validate(depth + 1); err != nil {
			return err
		}
		return t.Elem.validate(depth + 1)
	case Struct:
		return t.Fields.validate(depth + 1)
	}
	return nil
}

// inColumn says where err arose, except when that would repeat maxDepth names.
func inColumn(name string, err error) error {
	if errors.Is(err, errTooDeep) {
		return err
	}
	return fmt.Errorf("column %q: %w", name, err)
}
