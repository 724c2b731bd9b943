package alter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
)

// place points at a field, element, key or value within a draft's columns.
type place struct {
	// names is the path in the table's own spelling.
	names []string
	// siblings and index locate the nearest field, and within leads on from it.
	siblings *schema.Schema
	index    int
	within   []string
	typ      *schema.Type
	// nullable is nil for a map's key.
	nullable *bool
}

func (p place) field() *schema.Field { return &(*p.siblings)[p.index] }

func (p place) String() string { return meta.PathName(p.names) }

// locate follows a name.
func locate(d *meta.Draft, text string) (p place, err error) {
	names, err := meta.ParseName(d.Schema, text)
	if err != nil {
		return p, err
	}
	fields := &d.Schema
	for i, name := range names {
		switch step := strings.ToLower(name); {
		case i > 0 && p.typ.UserDefined != nil:
			return p, fmt.Errorf("column %s has a user-defined type, whose parts cannot be changed", p)
		case i == 0 || p.typ.Kind == schema.Struct:
			if p.siblings, p.index, p.within = fields, fields.Index(name), nil; p.index < 0 {
				return p, meta.NoColumn(names[:i+1], *fields)
			}
			p.names, p.typ, p.nullable = append(p.names, p.field().Name), &p.field().Type, &p.field().Nullable
		case p.typ.Kind == schema.Array && step == "element", p.typ.Kind == schema.Map && step == "value":
			p.names, p.within, p.nullable, p.typ = append(p.names, step), append(p.within, step), &p.typ.ContainsNull, p.typ.Elem
		case p.typ.Kind == schema.Map && step == "key":
			p.names, p.within, p.nullable, p.typ = append(p.names, step), append(p.within, step), nil, p.typ.Key
		case p.typ.Elem != nil:
			return p, fmt.Errorf("the table has no column %s: go into an array with .element, and into a map with .key or .value", text)
		default:
			return p, meta.NoColumn(names[:i+1], nil)
		}
		fields = &p.typ.Fields
	}
	return p, nil
}

// locateField is locate for changes that only a column or a struct's member can take.
func locateField(d *meta.Draft, text string) (place, error) {
	p, err := locate(d, text)
	if err == nil && len(p.within) > 0 {
		err = fmt.Errorf("%s is the %s of an array or map, not a column", p, p.within[len(p.within)-1])
	}
	return p, err
}

// take removes the field from among its siblings, and returns it.
func (p place) take() schema.Field {
	field := *p.field()
	*p.siblings = slices.Delete(*p.siblings, p.index, p.index+1)
	return field
}
