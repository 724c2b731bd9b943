package dml

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/values/absent"
)

// takeAll copies the source's columns by name.
func (r *rule) takeAll() error {
	positions, bits := meta.Positions(r.table.Schema, r.source), absent.Bits(r.source, 0)
	for i, field := range r.table.Schema {
		position := positions[i]
		if position < 0 || r.ignores(field.Name) || r.action == updates && field.Metadata[meta.IdentityKey] != nil {
			continue
		}
		if from := r.source[position].Type; !expr.Convertible(from, field.Type) {
			return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("column %s is %s in the source, and %s in the table", schema.QuoteName(field.Name), from, field.Type))
		}
		// Binding each column among all would take the square of their number.
		bound, err := expr.Bind(expr.Column(sourceAliases[0], field.Name), expr.Relation{Aliases: sourceAliases, Schema: r.source[position : position+1]})
		if err != nil {
			return err
		}
		column := r.firstOfSource + position
		r.values[i] = copied{computed: computed{bound, field.Type, column}, marks: r.marks(), bits: bits[position : position+1], byName: true}
		r.uses = append(r.uses, column)
	}
	return nil
}

// marks returns the position of the source's marks.
func (s scope) marks() int { return s.firstOfSource + len(s.source) }

// copyOf takes a bare name of the source.
func (r *rule) copyOf(bound *expr.Bound, to schema.Type, byName bool) copied {
	c := copied{computed: computed{bound: bound, to: to}, marks: r.marks(), byName: byName}
	fields, first := r.source, 0
	for _, name := range bound.Paths()[0] {
		position := fields.Index(name)
		bit := absent.Bits(fields, first)[position]
		c.bits, fields, first = append(c.bits, bit), fields[position].Type.Fields, bit+1
	}
	return c
}

// assignment gives the field at a path a value.
type assignment struct {
	path  []schema.Field
	value value
}

func (r *rule) assign(tx *commit.Txn, set Assignments) (err error) {
	if len(set) == 0 {
		return fmt.Errorf("an %s needs at least one column to set", r.action)
	}
	var all []assignment
	for _, name := range slices.Sorted(maps.Keys(set)) {
		var a assignment
		if a.path, err = r.resolve(name); err != nil {
			return err
		}
		parsed, err := engine.Expr(set[name]).At(r.now)
		if err == nil {
			a.value, err = r.bindValue(parsed, a.path[len(a.path)-1])
		}
		if err == nil {
			err = closeOpenTypes(tx, a.path)
		}
		if err != nil {
			return fmt.Errorf("cannot set %s: %w", name, err)
		}
		all = append(all, a)
	}
	for i := 0; i < len(r.values) && err == nil; i++ {
		r.values[i], err = assigned(r.table.Schema[i], all, 0)
	}
	return err
}

// bindValue follows SQL's rules for assignment, except that a number of the source is not cut to fit.
func (r *rule) bindValue(parsed *expr.Expr, field schema.Field) (value, error) {
	to := field.Type
	if parsed == nil {
		return nil, errors.New("it has no value")
	}
	bound, err := expr.BindFor(field, parsed, r.relations...)
	if err == nil {
		err = expr.CheckSidesDiffer(parsed, r.relations...)
	}
	if err != nil {
		return nil, err
	}
	r.uses = append(r.uses, bound.Columns()...)
	readsSource := len(r.sourceColumns(bound.Columns())) > 0
	isCopy, isInteger := readsSource && parsed.IsColumn(), to.Kind >= schema.Byte && to.Kind <= schema.Long
	exact := (isCopy && to.Kind != schema.Float && to.Kind != schema.Double || readsSource && isInteger) && expr.Alike(bound.Type(), to)
	if !exact {
		if bound, err = bound.CastTo(to); err != nil {
			return nil, errs.Mark(errs.ErrSchemaMismatch, err)
		}
	}
	if isCopy {
		return r.copyOf(bound, to, exact), nil
	}
	return computed{bound: bound, to: to}, nil
}

// resolve finds a column to set, with or without the table's alias.
func (r *rule) resolve(name string) ([]schema.Field, error) {
	path, err := meta.ResolveText(r.table.Schema, name)
	if rest, aliased := cutTargetAlias(name); err != nil && aliased {
		return meta.ResolveText(r.table.Schema, rest)
	}
	return path, err
}

func cutTargetAlias(name string) (rest string, found bool) {
	alias, rest, dotted := strings.Cut(name, ".")
	return rest, dotted && slices.Contains(targetAliases, alias)
}

// assigned returns the new value of a field at some depth, or nil if no assignment reaches it.
func assigned(field schema.Field, all []assignment, depth int) (_ value, err error) {
	within := slices.DeleteFunc(slices.Clone(all), func(a assignment) bool { return a.path[depth].Name != field.Name })
	whole := slices.IndexFunc(within, func(a assignment) bool { return len(a.path) == depth+1 })
	switch {
	case len(within) == 0:
		return nil, nil
	case whole >= 0 && len(within) > 1:
		return nil, fmt.Errorf("%s is set more than once", meta.PathName(schema.Schema(within[whole].path).Names()))
	case whole >= 0:
		return within[0].value, nil
	}
	members := make([]value, len(field.Type.Fields))
	for i := 0; i < len(members) && err == nil; i++ {
		members[i], err = assigned(field.Type.Fields[i], within, depth+1)
	}
	return assembled{field.Type, members}, err
}
