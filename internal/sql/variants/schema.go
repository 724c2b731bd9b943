package variants

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/values"
)

// shape is the type of all the values that have been added to it.
type shape struct {
	// typ has no parts: an array has element, and an object has members.
	typ     schema.Type
	element *shape
	members map[string]*shape
}

// Schema is schema_of_variant.
func Schema(v Value) string {
	var s shape
	s.add(v)
	return s.String()
}

func (s *shape) add(v Value) {
	switch v.Type() {
	case variant.Array:
		if s.widen(schema.Type{Kind: schema.Array}); s.element == nil {
			s.element = new(shape)
		}
		for element := range v.Value().(variant.ArrayValue).Values() {
			s.element.add(element)
		}
	case variant.Object:
		if s.widen(schema.Type{Kind: schema.Struct}); s.members == nil {
			s.members = map[string]*shape{}
		}
		for name, member := range v.Value().(variant.ObjectValue).Values() {
			if s.members[name] == nil {
				s.members[name] = new(shape)
			}
			s.members[name].add(member)
		}
	default:
		t, _ := Scalar(v)
		s.widen(t)
	}
}

func (s *shape) widen(t schema.Type) {
	both := func(kinds ...schema.Kind) bool {
		return slices.Contains(kinds, s.typ.Kind) && slices.Contains(kinds, t.Kind)
	}
	switch {
	case t.Kind == schema.Void, t.Kind == s.typ.Kind && t.Kind != schema.Decimal:
	case s.typ.Kind == schema.Void:
		s.typ = t
	case both(schema.Long, schema.Decimal):
		scale := max(s.typ.Scale, t.Scale)
		s.typ = schema.Type{Kind: schema.Decimal, Precision: max(wholeDigits(s.typ), wholeDigits(t)) + scale, Scale: scale}
		if s.typ.Precision > values.MaxPrecision {
			s.typ = schema.Type{Kind: schema.Double}
		}
	case both(schema.Long, schema.Float):
		s.typ = schema.Type{Kind: schema.Float}
	case both(schema.Long, schema.Decimal, schema.Float, schema.Double):
		s.typ = schema.Type{Kind: schema.Double}
	case both(schema.Date, schema.TimestampNTZ):
		s.typ = schema.Type{Kind: schema.TimestampNTZ}
	case both(schema.Date, schema.TimestampNTZ, schema.Timestamp):
		s.typ = schema.Type{Kind: schema.Timestamp}
	default:
		s.typ = schema.Type{Kind: schema.Variant}
	}
}

func wholeDigits(t schema.Type) int32 {
	if t.Kind == schema.Long {
		return 20
	}
	return t.Precision - t.Scale
}

func (s *shape) String() string {
	switch s.typ.Kind {
	case schema.Array:
		return "ARRAY<" + s.element.String() + ">"
	case schema.Struct:
		var members []string
		for _, name := range slices.Sorted(maps.Keys(s.members)) {
			members = append(members, quoted(name)+": "+s.members[name].String())
		}
		return "OBJECT<" + strings.Join(members, ", ") + ">"
	}
	return s.typ.String()
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// quoted follows Spark, for which only ASCII makes a plain name.
func quoted(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}
