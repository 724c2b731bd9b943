package rows

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/delta/delta/internal/values/gotypes"
)

type member struct {
	*node
	// name is that of a new column, and goName the same without regard to a json tag.
	name, goName string
	index        []int
}

func (n *node) planStruct(outer []reflect.Type) error {
	if err := n.planMembers(n.goType, nil, outer); err != nil {
		return err
	}
	if len(n.members) == 0 {
		return n.errorf("%s has no exported field to store", n.goType)
	}
	if n.repeated(func(m member) string { return m.name }) == nil {
		return nil
	}
	// JSON tells "e" from "E", and a table does not.
	for i := range n.members {
		n.members[i].name = n.members[i].goName
	}
	if m := n.repeated(func(m member) string { return m.goName }); m != nil {
		return m.errorf("another field has the column name %q", m.name)
	}
	return nil
}

// repeated returns the first member that has the name of an earlier one, or nil.
func (n *node) repeated(nameOf func(member) string) *member {
	seen := map[string]bool{}
	for i, m := range n.members {
		name := strings.ToLower(nameOf(m))
		if seen[name] {
			return &n.members[i]
		}
		seen[name] = true
	}
	return nil
}

// planMembers adds the fields of t, which is n's struct or is embedded in it at an index.
func (n *node) planMembers(t reflect.Type, at []int, outer []reflect.Type) error {
	for f := range t.Fields() {
		text, field := f.Tag.Get("delta"), n.field+"."+f.Name
		embedded := f.Anonymous && isPlainStruct(f.Type)
		if text == "-" || !f.IsExported() && !embedded {
			continue
		}
		if _, tagged := f.Tag.Lookup("delta"); !tagged && f.Tag.Get("json") == "-" {
			n.withhold(f)
			continue
		}
		options, err := parseTag(text)
		if err != nil {
			return fmt.Errorf("field %s: %w", field, err)
		}
		index := append(slices.Clip(at), f.Index...)
		switch {
		case embedded && f.Type.Kind() == reflect.Pointer && (text == "" || !f.IsExported()):
			return fmt.Errorf("field %s: embed the struct itself, or make the pointer a named, exported field", field)
		case embedded && text == "" && hidesItsValue(f.Type):
			return fmt.Errorf(`field %s: %s has no exported field to store: give its value a field of its own, and tag this one delta:"-"`, field, f.Type)
		case embedded && text == "":
			if err := n.planMembers(f.Type, index, outer); err != nil {
				return err
			}
			continue
		}
		child, err := newNode(field, f.Type, options, outer)
		if err != nil {
			return err
		}
		n.members = append(n.members, member{child, cmp.Or(options.name, jsonName(f), f.Name), cmp.Or(options.name, f.Name), index})
	}
	return nil
}

// isPlainStruct reports whether t is, or points to, a struct that can be stored by its fields.
func isPlainStruct(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct && t != ratType && !gotypes.IsTime(t)
}

// hidesItsValue reports whether a struct holds data, and exports none. Locks and markers hold none.
func hidesItsValue(t reflect.Type) bool {
	for f := range t.Fields() {
		if f.IsExported() || f.Anonymous && isPlainStruct(f.Type) {
			return false
		}
	}
	return t.Size() > 0 && t.PkgPath() != "sync"
}

// withhold notes the columns that a field would have been.
func (n *node) withhold(f reflect.StructField) {
	if !f.Anonymous || f.Type.Kind() != reflect.Struct || !isPlainStruct(f.Type) {
		n.withheld = append(n.withheld, f)
		return
	}
	for member := range f.Type.Fields() {
		if name, _ := parseTag(member.Tag.Get("delta")); member.IsExported() && name.name != "-" {
			member.Name = cmp.Or(name.name, member.Name)
			n.withhold(member)
		}
	}
}
