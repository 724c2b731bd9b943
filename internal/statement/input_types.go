package statement

import (
	"context"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/table/meta"
)

// This file has input files read in the types of the table that they are for. A type that is
// inferred and then cast would alter values: 1.10 would become a number, and then the text 1.1.

// inputUses is what a change does with the columns of input files.
type inputUses struct {
	// typed go to a column of the table, or are a key against one.
	typed []origin
	// ranked are put in order.
	ranked []origin
	// needed must be in every record, as null would not be what leaving them out means.
	needed []neededField
}

func ofInputs(all []origin) []origin {
	return slices.DeleteFunc(all, func(o origin) bool {
		_, isInput := o.source.(*catalog.Input)
		return !isInput
	})
}

// store notes that a value goes to a field of the table. If it replaces one, a record that leaves it out means to keep that.
func (u *inputUses) store(l *lineage, value plan.Column, field schema.Field, replaces bool) {
	for _, o := range ofInputs(l.origins(value.Expr(), field.Type)) {
		if u.typed = append(u.typed, o); !o.isChosen && (replaces || meta.FillsItself(field)) {
			u.needed = append(u.needed, neededField{o, replaces})
		}
	}
}

// compare notes what a query ranks, and its keys against the table, which may be nil.
func (u *inputUses) compare(l *lineage, table source.Source) {
	for _, c := range l.ranked {
		u.ranked = append(u.ranked, ofInputs(l.origins(c.Expr(), schema.Type{}))...)
	}
	for _, sides := range l.equated {
		for i, side := range sides {
			for _, key := range l.origins(side, schema.Type{}) {
				if t, found := typeAt(key.source.Schema(), key.path); found && key.source == table {
					u.typed = append(u.typed, ofInputs(l.origins(sides[1-i], t))...)
				}
			}
		}
	}
}

// typeAt finds only columns and the members of their structs.
func typeAt(fields schema.Schema, path []string) (t schema.Type, found bool) {
	for _, name := range path {
		position := fields.Index(name)
		if position < 0 {
			return t, false
		}
		t = fields[position].Type
		fields = t.Fields
	}
	return t, true
}

func withTypeAt(t schema.Type, path []string, to schema.Type) schema.Type {
	if len(path) == 0 {
		return to
	}
	t.Fields = slices.Clone(t.Fields)
	member := &t.Fields[t.Fields.Index(path[0])]
	member.Type = withTypeAt(member.Type, path[1:], to)
	return t
}

func isInteger(t schema.Type) bool { return t.Kind >= schema.Byte && t.Kind <= schema.Long }

func (o origin) String() string {
	return "column " + expr.Column(o.path...).String() + " of " + o.source.Name()
}

// typesFor returns the columns of an input that get their types from the table.
func (u *inputUses) typesFor(input *catalog.Input) (columns schema.Schema, _ error) {
	wanted := map[string]schema.Type{}
	key := func(o origin) string { return strings.ToLower(meta.QuotedPath(o.path)) }
	for _, o := range u.typed {
		if o.source != input || o.to.Kind == schema.Void {
			continue
		}
		other, isWanted := wanted[key(o)]
		switch _, found := typeAt(input.Columns, o.path); {
		case !found, isWanted && isInteger(other) && isInteger(o.to) && other.Kind >= o.to.Kind:
			continue
		case isWanted && other.String() != o.to.String() && (!isInteger(other) || !isInteger(o.to)):
			return nil, mismatch("%s is for columns of the table that are %s and %s, and can be read only as one: put a CAST around the other use", o, other, o.to)
		}
		if wanted[key(o)] = o.to; columns.Index(o.path[0]) < 0 {
			columns = append(columns, asInput(schema.Schema{input.Columns[input.Columns.Index(o.path[0])]})...)
		}
		columns = withTypeAt(schema.Type{Fields: columns}, o.path, o.to).Fields
	}
	for _, o := range u.ranked {
		inferred, _ := typeAt(o.source.Schema(), o.path)
		isNumber := isInteger(inferred) || slices.Contains([]schema.Kind{schema.Float, schema.Double, schema.Decimal}, inferred.Kind)
		if o.source == input && isNumber && wanted[key(o)].Kind == schema.String {
			return nil, mismatch("%s holds numbers and is for a STRING, so 10 could sort before or after 9: say which with a CAST where it is put in order", o)
		}
	}
	return columns, nil
}

// readInputsFor gives the inputs their types. Plans that were made before must be made again.
func (r *run) readInputsFor(ctx context.Context, u *inputUses) error {
	for _, input := range r.catalog.Inputs() {
		columns, err := u.typesFor(input)
		if err == nil {
			err = input.Retype(ctx, columns)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// analyzeToInsert plans a query whose columns go to the fields that receivers returns.
func (r *run) analyzeToInsert(ctx context.Context, written *parse.Query, receivers func(*plan.Query) (schema.Schema, error)) (*plan.Query, schema.Schema, error) {
	q, err := r.analyze(ctx, written)
	if err != nil {
		return nil, nil, err
	}
	fields, err := receivers(q)
	if err != nil || len(r.catalog.Inputs()) == 0 {
		return q, fields, err
	}
	var uses inputUses
	l := lineageOf(q)
	for i, field := range fields {
		uses.store(l, q.Columns[i], field, false)
	}
	uses.compare(l, nil)
	if err := r.readInputsFor(ctx, &uses); err != nil {
		return nil, nil, err
	}
	if err := checkAreGiven(ctx, uses.needed); err != nil {
		return nil, nil, err
	}
	if q, err = r.analyze(ctx, written); err == nil {
		fields, err = receivers(q)
	}
	return q, fields, err
}
