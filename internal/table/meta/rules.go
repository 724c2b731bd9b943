package meta

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	json "github.com/goccy/go-json"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
)

// Overlap reports whether one path of names is the other, or lies within it.
func Overlap(a, b []string) bool {
	shared := min(len(a), len(b))
	return slices.EqualFunc(a[:shared], b[:shared], strings.EqualFold)
}

// RuleUsing describes a constraint, invariant or generated column that reads a
// column or a part of it. It returns "" if there is none.
func (d *Draft) RuleUsing(column []string) string {
	rules := map[string]string{}
	for name, text := range d.Properties.Constraints() {
		rules["the CHECK constraint "+name] = text
	}
	for path := range Paths(d.Schema) {
		field, name := path[len(path)-1], PathName(schema.Schema(path).Names())
		var text string
		if field.Lookup(GenerationKey, &text) {
			rules["the generated column "+name] = text
		}
		var invariant struct{ Expression struct{ Expression string } }
		if field.Lookup(InvariantKey, &text) && json.Unmarshal([]byte(text), &invariant) == nil {
			rules["the invariant of column "+name] = invariant.Expression.Expression
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(rules)) {
		parsed, err := expr.Parse(rules[rule])
		// Of a rule that we cannot parse, only the text can tell.
		if err != nil && strings.Contains(strings.ToLower(rules[rule]), strings.ToLower(column[0])) ||
			err == nil && slices.ContainsFunc(parsed.Names(), func(used []string) bool { return Overlap(used, column) }) {
			return fmt.Sprintf("%s (%s)", rule, rules[rule])
		}
	}
	return ""
}

// checkFilledColumns refuses a bad generated, default or identity column, unless
// the base has the same fault: another writer's must not block every change.
func (t *Table) checkFilledColumns(base *Table) error {
	for _, field := range t.Schema {
		err := t.checkFilled(field)
		if err == nil {
			continue
		}
		hasSameFault := func(old schema.Field) bool {
			before := base.checkFilled(old)
			return base.PhysicalName(old) == t.PhysicalName(field) && before != nil && before.Error() == err.Error()
		}
		if base == nil || !slices.ContainsFunc(base.Schema, hasSameFault) {
			return fmt.Errorf("column %s: %w", schema.QuoteName(field.Name), err)
		}
	}
	return nil
}

func (t *Table) checkFilled(field schema.Field) error {
	keys := slices.DeleteFunc([]string{IdentityKey, GenerationKey, DefaultKey}, func(key string) bool { return field.Metadata[key] == nil })
	switch {
	case AnyField(schema.Schema{{Type: field.Type}}, IsComputed):
		return errors.New("only a top-level column can be a generated or identity column")
	case AnyField(schema.Schema{{Type: field.Type}}, HasDefault):
		return errors.New("only a top-level column can have a default")
	case len(keys) == 0:
		return nil
	case len(keys) > 1:
		return errors.New("it can have only one of an identity, a generation expression and a default")
	case keys[0] == IdentityKey:
		return t.checkIdentity(field)
	}
	var text string
	if !field.Lookup(keys[0], &text) {
		return fmt.Errorf("its %s must be a string of SQL", keys[0])
	}
	what := "generation expression"
	if keys[0] == DefaultKey {
		what = "default"
	}
	if err := t.checkFill(field, text, keys[0] == DefaultKey); err != nil {
		return fmt.Errorf("cannot enforce its %s (%s): %w", what, text, errs.BadExpression(err))
	}
	return nil
}

// IsComputed reports whether a field is a generated or identity column.
func IsComputed(field schema.Field) bool {
	return field.Metadata[GenerationKey] != nil || field.Metadata[IdentityKey] != nil
}

// HasDefault reports whether a field has a default.
func HasDefault(field schema.Field) bool { return field.Metadata[DefaultKey] != nil }

func (t *Table) checkIdentity(field schema.Field) error {
	switch identity, ok := IdentityOf(field); {
	case field.Type.Kind != schema.Long:
		return fmt.Errorf("an identity column must be BIGINT, not %s", field.Type)
	case !ok || identity.Step == 0:
		return errors.New("an identity column needs a whole number as its start, and a step that is not 0")
	case t.IsPartition(field.Name):
		return errors.New("an identity column cannot be a partition column")
	}
	return nil
}

func (t *Table) checkFill(field schema.Field, text string, isDefault bool) error {
	parsed, err := expr.Parse(text)
	if err != nil {
		return err
	}
	bound, err := expr.Bind(parsed, expr.Relation{Schema: t.Schema})
	if err != nil {
		return err
	}
	for _, position := range bound.Columns() {
		if used := t.Schema[position]; isDefault {
			return errors.New("a default cannot use a column")
		} else if IsComputed(used) {
			return fmt.Errorf("it uses %s, which is itself generated or an identity column", schema.QuoteName(used.Name))
		}
	}
	switch {
	case isDefault:
		return checkDefault(field, parsed)
	case HoldsVariant(field):
		return errors.New("a VARIANT cannot be generated")
	case !bound.Type().Equal(field.Type):
		return fmt.Errorf("it gives %s, and the column is %s: CAST it, or change the column's type", bound.Type(), field.Type)
	}
	return parsed.CheckGenerating(t.Schema)
}

// checkDefault evaluates a default, as only that shows a constant that its column cannot hold.
func checkDefault(field schema.Field, parsed *expr.Expr) error {
	if err := parsed.CheckRepeatable("a default"); err != nil {
		return err
	}
	bound, err := expr.Bind(parsed)
	if err == nil {
		bound, err = bound.CastTo(field.Type)
	}
	if err != nil {
		return err
	}
	value, err := bound.Eval(nil, 1)
	if err == nil && field.Type.Kind == schema.Variant && value.IsValid(0) {
		return errors.New("the protocol lets a VARIANT default only to NULL")
	}
	return err
}
