package input

import (
	"cmp"
	"slices"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input/split"
	"github.com/delta/delta/internal/values"
)

// An object with more distinct keys than this is a lookup table, not a struct.
const maxStructFields = 1000

// class is a set of the sorts of value that a column has shown.
type class uint16

const (
	sawBool class = 1 << iota
	sawInteger
	sawFraction
	sawCode // a number only if others are: 12E3 may be a code, and NaN a word
	sawDate
	sawTimestamp
	sawObject
	sawArray
	sawText
	sawBlank // null in any column but one of text
	sawWeak  // a number whose marks may be something else, unless a strong one shows otherwise
	sawStrong

	qualifiers = sawBlank | sawWeak | sawStrong
	sawNumber  = sawInteger | sawFraction | sawCode
)

// shape sums up some values, to find a type that keeps them all. Shapes can be
// merged, so the result does not depend on how the values were divided.
type shape struct {
	// declared is the table's type, which only an open part of it can change.
	declared schema.Type

	seen    class
	numbers numberRange
	words   wordSet
	// element is of an array or of a map's values, and members of a struct.
	element *shape
	members *memberShapes
}

// memberShapes are the shapes of the fields of objects.
type memberShapes struct {
	index  *nameIndex
	shapes []*shape
	// lastObject tells a name that one object has twice.
	lastObject []int
	objects    int
}

// inference is what a table leaves to the values.
type inference struct {
	// newFields lets structs gain fields, and widens lets integers grow.
	newFields, widens bool
	truncatesTimes    bool
}

// isOpen reports whether values can change any part of a declared type.
func (in inference) isOpen(t schema.Type) bool {
	return t.Kind == schema.Void || t.Kind == schema.Struct && in.newFields || in.widens && isInteger(t) && t.Kind != schema.Long ||
		t.Elem != nil && in.isOpen(*t.Elem) || slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return in.isOpen(f.Type) })
}

func (s *shape) isDeclared() bool { return s.declared.Kind != schema.Void }

// isText reports whether only a string can hold the values, whatever follows them.
func (s *shape) isText() bool {
	seen := s.seen &^ qualifiers
	return !s.isDeclared() && seen&^sawNumber != 0 && seen&^(sawDate|sawTimestamp) != 0 && seen != sawBool && seen != sawObject && seen != sawArray
}

func (s *shape) elements() *shape {
	if s.element == nil {
		if s.element = (&shape{}); s.declared.Elem != nil {
			s.element.declared = *s.declared.Elem
		}
	}
	return s.element
}

// member returns the number of a field, which is at some position in its object.
func (s *shape) member(position int, name string) int {
	if s.members == nil {
		s.members = &memberShapes{index: newNameIndex(nil)}
	}
	m := s.members
	i := m.index.find(position, name)
	if i < 0 {
		member := &shape{}
		if j := s.declared.Fields.Index(name); j >= 0 {
			member.declared = s.declared.Fields[j].Type
		}
		i, m.shapes, m.lastObject = m.index.add(name), append(m.shapes, member), append(m.lastObject, 0)
	}
	return i
}

// observe takes a value of JSON.
func (s *shape) observe(t *split.Tape, cell split.Cell, in inference) {
	switch {
	case cell.Kind <= split.Null, s.isText(), s.isDeclared() && !in.isOpen(s.declared):
	case cell.Kind == split.Bool:
		s.seen, s.words = s.seen|sawBool, s.words|trueAndFalse
	case cell.Kind == split.Number && s.numbers.observe(t.Text(cell)) == sawInteger:
		s.seen |= sawInteger
	case cell.Kind == split.Number:
		s.seen |= sawFraction
	case cell.Kind == split.Array:
		for members := t.Members(cell); members.More(); {
			s.elements().observe(t, members.Next(), in)
		}
		s.seen |= sawArray
	case cell.Kind == split.Object:
		s.seen |= s.observeObject(t, cell, in)
	default:
		s.seen |= in.timeClass(t.Text(cell))
	}
}

func (s *shape) observeObject(t *split.Tape, object split.Cell, in inference) class {
	if s.members != nil {
		s.members.objects++
	}
	for members, position := t.Members(object), 0; members.More(); position++ {
		name, value := t.Text(members.Next()), members.Next()
		if s.declared.Kind == schema.Map {
			s.elements().observe(t, value, in)
			continue
		}
		i := s.member(position, name)
		m := s.members
		if name == "" || m.lastObject[i] > m.objects || len(m.shapes) > maxStructFields+len(s.declared.Fields) {
			s.members = nil
			return sawText
		}
		m.lastObject[i] = m.objects + 1
		m.shapes[i].observe(t, value, in)
	}
	return sawObject
}

// timeClass takes only padded dates, so that a part number such as 1234-5-6 stays text.
func (in inference) timeClass(text string) class {
	if len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-' || text[9]-'0' > 9 {
		return sawText
	}
	if _, ok := quickTimestamp(text, true); !ok {
		if clock, _, ok := values.ParseTime(text); !ok || clock.Nanosecond()%1000 != 0 && !in.truncatesTimes {
			return sawText
		}
	}
	if len(text) == len(time.DateOnly) {
		return sawDate
	}
	return sawTimestamp
}

func (s *shape) merge(other *shape) {
	s.seen, s.words = s.seen|other.seen, s.words|other.words
	if s.numbers.merge(other.numbers); other.element != nil {
		s.elements().merge(other.element)
	}
	if other.members == nil || s.isText() {
		return
	}
	for position, name := range other.members.index.names {
		i := s.member(position, name)
		s.members.shapes[i].merge(other.members.shapes[position])
	}
	if len(s.members.shapes) > maxStructFields+len(s.declared.Fields) {
		s.seen |= sawText
	}
}

// infer returns the type that holds every value seen: VOID for none, and at worst a string.
func (s *shape) infer(in inference) schema.Type {
	if s.isDeclared() {
		return s.extend(s.declared, in)
	}
	switch seen := s.seen &^ qualifiers; {
	case s.seen == 0:
		return schema.Type{Kind: schema.Void}
	case s.seen&(sawWeak|sawStrong) == sawWeak:
	case seen == sawBool && s.words.areBooleans():
		return schema.Type{Kind: schema.Boolean}
	case seen == sawDate:
		return schema.Type{Kind: schema.Date}
	case seen&^sawDate == sawTimestamp:
		return schema.Type{Kind: schema.Timestamp}
	case seen == sawInteger, seen&^sawNumber == 0 && seen&sawFraction != 0:
		return s.numbers.infer(seen == sawInteger)
	case seen == sawArray:
		return schema.Type{Kind: schema.Array, Elem: new(s.elements().infer(in)), ContainsNull: true}
	case seen == sawObject && s.members != nil:
		return s.extend(schema.Type{Kind: schema.Struct}, inference{true, in.widens, in.truncatesTimes})
	}
	return schema.Type{Kind: schema.String}
}

// extend returns t with what the values add to it.
func (s *shape) extend(t schema.Type, in inference) schema.Type {
	switch {
	case t.Kind == schema.Void:
		return s.infer(in)
	case isInteger(t) && in.widens && s.numbers.exceeds(t.Kind):
		t.Kind = schema.Long
	case t.Elem != nil && s.element != nil:
		t.Elem = new(s.element.extend(*t.Elem, in))
	case t.Kind == schema.Struct && s.members != nil:
		known := t.Fields
		t.Fields = slices.Clone(known)
		for i, name := range s.members.index.names {
			if j, member := known.Index(name), s.members.shapes[i]; j >= 0 {
				t.Fields[j].Type = member.extend(known[j].Type, in)
			} else if in.newFields {
				t.Fields = append(t.Fields, schema.Field{Name: name, Type: member.infer(in), Nullable: true})
			}
		}
	}
	return t
}

// part returns the shape of a struct's field, or with an empty name, of the elements. It changes nothing.
func (s *shape) part(name string, declared schema.Type) *shape {
	found := s.element
	if name != "" {
		if found = nil; s.members != nil {
			if i := s.members.index.lookUp(name); i >= 0 {
				found = s.members.shapes[i]
			}
		}
	}
	return cmp.Or(found, &shape{declared: declared})
}

// keptBy reports whether the numbers of an inferred type would leave the values as they are.
func (s *shape) keptBy(t schema.Type) bool {
	switch {
	case isNumber(t):
		return s.seen&sawText == 0 && (t.Kind != schema.Double || !s.numbers.beyondDouble)
	case t.Kind == schema.Array && s.element != nil:
		return s.element.keptBy(*t.Elem)
	}
	return !slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return !s.part(f.Name, schema.Type{}).keptBy(f.Type) })
}
