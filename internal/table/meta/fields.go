package meta

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/suggest"
)

// PathName spells a path of names for people and for SQL.
func PathName(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = schema.QuoteName(name)
	}
	return strings.Join(quoted, ".")
}

// Resolve returns the fields along a path of names through structs.
func Resolve(columns schema.Schema, names []string) ([]schema.Field, error) {
	path := make([]schema.Field, len(names))
	for i, name := range names {
		position := columns.Index(name)
		if position < 0 {
			return nil, NoColumn(names[:i+1], columns)
		}
		path[i], columns = columns[position], columns[position].Type.Fields
	}
	return path, nil
}

// FieldsWithin returns the members of the struct at a path that has no steps for arrays and maps, or nil.
func FieldsWithin(fields schema.Schema, path []string) schema.Schema {
	for _, name := range path {
		position := fields.Index(name)
		if position < 0 {
			return nil
		}
		fields = innermost(&fields[position].Type).Fields
	}
	return fields
}

// NoColumn says that the last of some names is not among the candidates.
func NoColumn(names []string, candidates schema.Schema) error {
	if nearest := suggest.Nearest(names[len(names)-1], candidates.Names()); nearest != "" {
		return fmt.Errorf("the table has no column %s; did you mean %s?", PathName(names), schema.QuoteName(nearest))
	}
	if len(candidates) == 0 {
		return fmt.Errorf("the table has no column %s", PathName(names))
	}
	return fmt.Errorf("the table has no column %s, only %.300s", PathName(names), strings.Join(candidates.Names(), ", "))
}

// Project returns the columns that paths lead to, in the order of their first
// mention, with structs cut down to the members on those paths.
func Project(columns schema.Schema, paths [][]string) schema.Schema {
	var projected schema.Schema
	for _, path := range paths {
		field := columns[columns.Index(path[0])]
		if projected.Index(field.Name) >= 0 {
			continue
		}
		var within [][]string
		whole := false
		for _, other := range paths {
			if strings.EqualFold(other[0], field.Name) {
				whole, within = whole || len(other) == 1, append(within, other[1:])
			}
		}
		if !whole {
			field.Type.Fields = Project(field.Type.Fields, within)
		}
		projected = append(projected, field)
	}
	return projected
}

// Paths yields the path to every field that is reached through structs alone,
// each struct before its members.
func Paths(columns schema.Schema) iter.Seq[[]schema.Field] {
	return func(yield func([]schema.Field) bool) { yieldPaths(nil, columns, yield) }
}

func yieldPaths(parents []schema.Field, columns schema.Schema, yield func([]schema.Field) bool) bool {
	for _, field := range columns {
		path := append(slices.Clip(parents), field)
		if !yield(path) || !yieldPaths(path, field.Type.Fields, yield) {
			return false
		}
	}
	return true
}

// AnyField reports whether a field at any depth, also within arrays and maps, passes a test.
func AnyField(columns schema.Schema, test func(schema.Field) bool) bool {
	return AnyType(columns, func(t schema.Type) bool { return t.UserDefined == nil && slices.ContainsFunc(t.Fields, test) })
}

// AnyType reports whether a type at any depth passes a test. The columns
// themselves count as a struct.
func AnyType(columns schema.Schema, test func(schema.Type) bool) bool {
	return anyWithin(schema.Type{Kind: schema.Struct, Fields: columns}, test)
}

// anyWithin tests a type and its parts. Those of a user-defined type are not the table's.
func anyWithin(t schema.Type, test func(schema.Type) bool) bool {
	if passes := test(t); passes || t.UserDefined != nil {
		return passes
	}
	return t.Key != nil && anyWithin(*t.Key, test) || t.Elem != nil && anyWithin(*t.Elem, test) ||
		slices.ContainsFunc(t.Fields, func(f schema.Field) bool { return anyWithin(f.Type, test) })
}

// HoldsVariant reports whether a column is a VARIANT, or has one within it.
func HoldsVariant(column schema.Field) bool {
	return anyWithin(column.Type, func(t schema.Type) bool { return t.Kind == schema.Variant })
}

// inUserDefined reports whether a path leads to a part of a user-defined type.
func inUserDefined(path []schema.Field) bool {
	return slices.ContainsFunc(path[:len(path)-1], func(f schema.Field) bool { return f.Type.UserDefined != nil })
}

// MapFields returns a copy in which change has been applied to the fields at
// every depth, each before its members, but not within user-defined types.
func MapFields(columns schema.Schema, change func(schema.Field) schema.Field) schema.Schema {
	var within func(t schema.Type) schema.Type
	within = func(t schema.Type) schema.Type {
		if t.UserDefined != nil {
			return t
		}
		if t.Key != nil {
			t.Key = new(within(*t.Key))
		}
		if t.Elem != nil {
			t.Elem = new(within(*t.Elem))
		}
		t.Fields = slices.Clone(t.Fields)
		for i := range t.Fields {
			t.Fields[i] = change(t.Fields[i])
			t.Fields[i].Type = within(t.Fields[i].Type)
		}
		return t
	}
	return within(schema.Type{Kind: schema.Struct, Fields: columns}).Fields
}

// Merge returns a table's columns plus those that only the input has, at every
// depth. What is added is nullable, as the existing rows lack it.
func Merge(table, input schema.Schema) schema.Schema {
	return mergeWith(table, input, func(added schema.Schema) schema.Schema { return added })
}

// mergeWith is Merge with a change to the fields that it adds.
func mergeWith(table, input schema.Schema, adapt func(schema.Schema) schema.Schema) schema.Schema {
	merged := slices.Clone(table)
	for i, position := range Positions(input, table) {
		if field := input[i]; position >= 0 {
			merged[position].Type = mergeType(merged[position].Type, field.Type, adapt)
		} else {
			merged = append(merged, adapt(schema.Schema{newcomer(field)})...)
		}
	}
	return merged
}

func newcomer(field schema.Field) schema.Field {
	added := schema.Type{Kind: schema.Struct, Fields: Unmapped(schema.Schema{field})}
	relax(&added, true, true)
	return added.Fields[0]
}

// Unmapped drops the ids, physical names and type changes that fields have in
// another table, which here may be those of different columns.
func Unmapped(columns schema.Schema) schema.Schema {
	return MapFields(columns, func(f schema.Field) schema.Field {
		if f.Metadata == nil {
			return f
		}
		return withoutMapping(f).With(TypeChangesKey, nil)
	})
}

func mergeType(table, input schema.Type, adapt func(schema.Schema) schema.Schema) schema.Type {
	switch {
	case table.Kind == schema.Void:
		return newcomer(schema.Field{Type: input}).Type
	case table.Kind != input.Kind:
	case table.Kind == schema.Struct:
		table.Fields = mergeWith(table.Fields, input.Fields, adapt)
	case table.Elem != nil:
		table.Elem = new(mergeType(*table.Elem, *input.Elem, adapt))
	}
	return table
}

// Nullable returns the columns with every field allowed to be null.
func Nullable(columns schema.Schema) schema.Schema {
	return MapFields(columns, func(field schema.Field) schema.Field {
		field.Nullable = true
		return field
	})
}

// Positions returns, for each of some fields, its position among others or -1. Its cost is linear.
func Positions(fields, among schema.Schema) []int {
	const few = 32
	positions, byName := make([]int, len(fields)), map[string]int{}
	for i := 0; i < len(among) && len(among) > few; i++ {
		byName[strings.ToLower(among[i].Name)] = i
	}
	for i, field := range fields {
		var found bool
		if len(among) <= few {
			positions[i] = among.Index(field.Name)
		} else if positions[i], found = byName[strings.ToLower(field.Name)]; !found {
			positions[i] = -1
		}
	}
	return positions
}
