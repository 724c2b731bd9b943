package alter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/parquetio"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/values/casts"
)

// AddColumns adds nullable columns at the end of the struct named parent, or of
// the table if that is empty. Existing rows have null there.
func AddColumns(parent string, columns ...schema.Field) Change {
	described := make([]map[string]any, len(columns))
	for i, column := range columns {
		name := strings.TrimPrefix(parent+"."+schema.QuoteName(column.Name), ".")
		described[i] = map[string]any{"column": map[string]any{"name": name, "nullable": column.Nullable}}
	}
	return Change{"ADD COLUMNS", map[string]string{"columns": commit.Parameter(described)}, func(_ *alteration, d *meta.Draft) error {
		if err := schema.Schema(columns).Validate(); err != nil {
			return err
		}
		siblings := &d.Schema
		if parent != "" {
			p, err := locate(d, parent)
			if err != nil {
				return err
			}
			if siblings = &p.typ.Fields; p.typ.Kind != schema.Struct {
				return fmt.Errorf("cannot add a column to %s, which is %s and no struct", p, p.typ)
			}
		}
		for _, column := range meta.Unmapped(columns) {
			switch name := schema.QuoteName(column.Name); {
			case siblings.Index(column.Name) >= 0:
				return fmt.Errorf("cannot add column %s: it exists already", name)
			case !column.Nullable:
				return fmt.Errorf("cannot add column %s as NOT NULL: add it, fill it, then set NOT NULL", name)
			case meta.IsComputed(column):
				return fmt.Errorf("cannot add column %s: generated and identity columns are defined when a table is created", name)
			case meta.HasDefault(column):
				return fmt.Errorf("cannot add column %s with a default, which the existing rows would not get: add it, then set the default", name)
			}
			*siblings = append(*siblings, column)
		}
		return nil
	}}
}

// RenameColumn gives a column a new name within its struct. The table needs column mapping.
func RenameColumn(column, newName string) Change {
	parameters := map[string]string{"oldColumnPath": column, "newColumnPath": newName}
	if names, err := schema.ParsePath(column); err == nil {
		parameters["newColumnPath"] = meta.PathName(append(names[:len(names)-1], newName))
	}
	return Change{"RENAME COLUMN", parameters, func(a *alteration, d *meta.Draft) error {
		p, err := locateField(d, column)
		if err == nil {
			err = a.checkDetachable(d, "rename", p)
		}
		if err != nil {
			return err
		}
		if other := p.siblings.Index(newName); other >= 0 && other != p.index {
			return fmt.Errorf("cannot rename column %s: %s exists already", p, schema.QuoteName(newName))
		}
		d.Relist(p.names, newName)
		for i, name := range d.PartitionBy {
			if len(p.names) == 1 && strings.EqualFold(name, p.names[0]) {
				d.PartitionBy[i] = newName
			}
		}
		p.field().Name = newName
		return nil
	}}
}

// DropColumns removes columns. The table needs column mapping. The values stay in
// the data files until those are rewritten.
func DropColumns(columns ...string) Change {
	return Change{"DROP COLUMNS", map[string]string{"columns": commit.Parameter(columns)}, func(a *alteration, d *meta.Draft) error {
		for _, column := range columns {
			if err := a.drop(d, column); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (a *alteration) drop(d *meta.Draft, column string) error {
	p, err := locateField(d, column)
	if err != nil {
		return err
	}
	clusters := func(path []schema.Field) bool { return meta.Overlap(schema.Schema(path).Names(), p.names) }
	switch {
	case a.tx.Table.IsPartition(p.names[0]):
		return fmt.Errorf("cannot drop column %s: the table is partitioned by it", p)
	case slices.ContainsFunc(a.tx.Clustering(), clusters):
		return fmt.Errorf("cannot drop column %s: the table is clustered by it", p)
	case len(*p.siblings) == 1:
		return fmt.Errorf("cannot drop column %s: it is the only one there", p)
	}
	d.Relist(p.names, "")
	// The column's own invariant goes with it, so rules are looked for afterwards.
	p.take()
	return a.checkDetachable(d, "drop", p)
}

// checkDetachable refuses to take a name away that data files or rules depend on.
func (a *alteration) checkDetachable(d *meta.Draft, verb string, p place) error {
	if a.tx.Table.Mapping == parquetio.NoMapping {
		return fmt.Errorf("cannot %s column %s without column mapping, which can lock out older engines; to allow it, set the table property %s=name",
			verb, p, property.ColumnMapping)
	}
	if rule := d.RuleUsing(p.names); rule != "" {
		return fmt.Errorf("cannot %s column %s: %s uses it", verb, p, rule)
	}
	return nil
}

type locator func(*meta.Draft, string) (place, error)

// changeColumn is a change to one column, of which the history records one attribute.
func changeColumn(column, attribute string, value any, find locator, edit func(*alteration, *meta.Draft, place) error) Change {
	parameters := map[string]string{"column": commit.Parameter(map[string]any{"name": column, attribute: value})}
	return Change{"CHANGE COLUMN", parameters, func(a *alteration, d *meta.Draft) error {
		p, err := find(d, column)
		if err != nil {
			return err
		}
		return edit(a, d, p)
	}}
}

// MoveColumn puts a column after another of the same struct, or first if after is empty.
func MoveColumn(column, after string) Change {
	return changeColumn(column, "after", after, locateField, func(_ *alteration, d *meta.Draft, p place) error {
		previous := -1
		if after != "" {
			if previous = p.siblings.Index(after); previous < 0 {
				other, err := locateField(d, after)
				if err != nil {
					return err
				}
				if previous = other.index; other.siblings != p.siblings {
					return fmt.Errorf("cannot move column %s after %s, which is not in the same struct", p, other)
				}
			}
		}
		if previous < p.index {
			previous++
		}
		field := p.take()
		*p.siblings = slices.Insert(*p.siblings, previous, field)
		return nil
	})
}

// SetColumnComment describes a column. An empty comment removes the one that it has.
func SetColumnComment(column, comment string) Change {
	return changeColumn(column, "comment", comment, locateField, func(_ *alteration, _ *meta.Draft, p place) error {
		if comment == "" {
			delete(p.field().Metadata, "comment")
		} else {
			*p.field() = p.field().With("comment", comment)
		}
		return nil
	})
}

// SetNotNull forbids nulls in a column, after checking the existing rows.
func SetNotNull(column string) Change {
	return changeColumn(column, "nullable", false, locate, func(a *alteration, d *meta.Draft, p place) error {
		if p.nullable != nil && *p.nullable {
			*p.nullable = false
			d.Features = append(d.Features, features.Invariants)
			a.newNotNull = append(a.newNotNull, a.tx.Table.PhysicalName(d.Schema[d.Schema.Index(p.names[0])]))
		}
		return nil
	})
}

// DropNotNull allows nulls in a column.
func DropNotNull(column string) Change {
	return changeColumn(column, "nullable", true, locate, func(_ *alteration, _ *meta.Draft, p place) error {
		if p.nullable == nil {
			return fmt.Errorf("%s is the key of a map, which cannot be null", p)
		}
		*p.nullable = true
		return nil
	})
}

// SetDefault gives a top-level column the constant SQL expression that later writes
// use if they lack it. The table needs delta.feature.allowColumnDefaults=supported.
func SetDefault(column, expression string) Change {
	return changeColumn(column, "default", expression, locateField, func(_ *alteration, _ *meta.Draft, p place) error {
		if len(p.names) > 1 {
			return fmt.Errorf("cannot give %s a default: only a top-level column can have one", p)
		}
		*p.field() = p.field().With(meta.DefaultKey, expression)
		return nil
	})
}

// DropDefault removes a column's default, if it has one.
func DropDefault(column string) Change {
	return changeColumn(column, "default", nil, locateField, func(_ *alteration, _ *meta.Draft, p place) error {
		delete(p.field().Metadata, meta.DefaultKey)
		return nil
	})
}

// SetType widens a column, an array's element, or a map's key or value. The table
// needs delta.enableTypeWidening=true, except to give a VOID a type.
func SetType(column string, to schema.Type) Change {
	if err := (schema.Schema{{Name: column, Type: to}}).Validate(); err != nil {
		return Change{edit: func(*alteration, *meta.Draft) error { return err }}
	}
	return changeColumn(column, "type", to.String(), locate, func(a *alteration, d *meta.Draft, p place) error {
		if p.nullable != nil && d.SettleAt(p.names[0], p.field(), p.typ, to) {
			return nil
		}
		var reason string
		switch rule := d.RuleUsing(p.names); {
		case p.typ.Equal(to):
			return nil
		case p.typ.UserDefined != nil:
			reason = "it has a user-defined type"
		case p.typ.Kind == schema.Void && rule == "" && !meta.IsComputed(*p.field()):
			// No file holds a value of it, so this is no change that readers must know of.
			*p.typ = meta.Unmapped(schema.Schema{{Type: to}})[0].Type
			return nil
		case p.typ.Kind.IsNested():
			reason = "name the part that changes, as in a.b, a.element, a.key or a.value"
		case !casts.Widen.Allows(*p.typ, to) && p.typ.Kind != schema.Void:
			reason = "that is no widening that the protocol allows"
		case rule != "":
			reason = rule + " uses it"
		case meta.IsComputed(*p.field()):
			reason = "it is a generated or identity column"
		case !a.tx.Table.WidensTypes():
			reason = "type widening can lock out older engines; to allow it, set the table property " + property.TypeWidening + "=true"
		default:
			meta.Widen(p.field(), p.within, p.typ, to)
			return nil
		}
		return fmt.Errorf("cannot change column %s from %s to %s: %s", p, p.typ, to, reason)
	})
}
