// Package gotypes recognises, by their interfaces, the Go types that say themselves
// how they are stored. Rows and SQL parameters both go by it, so that a value finds
// the row that it wrote.
package gotypes

import (
	"database/sql/driver"
	"encoding"
	"math/big"
	"reflect"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
)

// MarshaledKey marks a column that holds what a type's methods give, where the
// type's plain value would fit the column too.
const MarshaledKey = "delta-go.marshaled"

// scanner is sql.Scanner, without linking its package.
type scanner interface{ Scan(src any) error }

var timeType = reflect.TypeFor[time.Time]()

func has[Interface any](t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[Interface]())
}

// IsTime is true of time.Time, and of the types that are defined as one.
func IsTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// Marshals reports whether a type has a method that gives all of its value.
func Marshals(t reflect.Type) bool {
	return (has[driver.Valuer](t) || has[encoding.TextMarshaler](t) && !IsTime(t)) && !extendsEmbedded(t)
}

// Unmarshals reports whether a type has a method that sets all of its value.
func Unmarshals(t reflect.Type) bool {
	return (has[scanner](t) || has[encoding.TextUnmarshaler](t) && !IsTime(t)) && !extendsEmbedded(t)
}

// extendsEmbedded is true of a struct whose methods may be those of an embedded field, and so drop its other fields.
func extendsEmbedded(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	stored, embeds := 0, false
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous {
			stored++
		}
		if f.Type.Kind() == reflect.Pointer {
			f.Type = f.Type.Elem()
		}
		embeds = embeds || f.Anonymous &&
			(has[driver.Valuer](f.Type) || has[scanner](f.Type) || has[encoding.TextMarshaler](f.Type) || has[encoding.TextUnmarshaler](f.Type))
	}
	return embeds && stored > 1
}

// IsDecimal recognises the common packages' decimal numbers.
func IsDecimal(t reflect.Type) bool {
	type decomposer interface {
		Decompose(buf []byte) (form byte, negative bool, coefficient []byte, exponent int32)
	}
	type scaled interface {
		Coefficient() *big.Int
		Exponent() int32
	}
	return has[decomposer](t) || has[scaled](t)
}

// Wrapper is a struct that stands for its first field, such as sql.NullString.
type Wrapper struct {
	// Nullable says that its second field is a bool that is false for null.
	Nullable bool
}

// WrapperOf recognises sql.Null and its kin, and a struct that only embeds a time.Time.
func WrapperOf(t reflect.Type) (_ Wrapper, found bool) {
	if t.Kind() != reflect.Struct || t.NumField() == 0 || !t.Field(0).IsExported() {
		return Wrapper{}, false
	}
	first := t.Field(0)
	if !has[driver.Valuer](t) {
		return Wrapper{}, t.NumField() == 1 && first.Anonymous && first.Type == timeType
	}
	hasValid := t.NumField() == 2 && t.Field(1).Name == "Valid" && t.Field(1).Type.Kind() == reflect.Bool
	// Any other type's Value may do more than hand its field over.
	isTransparent := t.PkgPath() == "database/sql" || strings.HasPrefix(t.Name(), "Null") && Marshals(first.Type)
	return Wrapper{Nullable: true}, hasValid && isTransparent
}

// Unwrap returns the value in a wrapper, or the zero Value for null.
func (w Wrapper) Unwrap(v reflect.Value) reflect.Value {
	if w.Nullable && !v.Field(1).Bool() {
		return reflect.Value{}
	}
	return v.Field(0)
}

// Fill marks a wrapper as not null, and returns the place for its value.
func (w Wrapper) Fill(target reflect.Value) reflect.Value {
	if w.Nullable {
		target.Field(1).SetBool(true)
	}
	return target.Field(0)
}

// SameFamily reports whether the Go types that are stored as one kind can be read from the other.
func SameFamily(a, b schema.Kind) bool { return family(a) == family(b) }

func family(kind schema.Kind) schema.Kind {
	switch kind {
	case schema.Byte, schema.Short, schema.Integer:
		return schema.Long
	case schema.Float:
		return schema.Double
	case schema.Date, schema.TimestampNTZ:
		return schema.Timestamp
	}
	return kind
}

// Addressable copies a value unless it has an address.
func Addressable(v reflect.Value) reflect.Value {
	if v.CanAddr() {
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	return copied
}

// IsNil is true of a nil pointer, slice, map or interface.
func IsNil(v reflect.Value) bool { return CanBeNil(v.Type()) && v.IsNil() }

// CanBeNil is true of pointers, slices, maps and interfaces.
func CanBeNil(t reflect.Type) bool {
	kind := t.Kind()
	return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || kind == reflect.Interface
}
