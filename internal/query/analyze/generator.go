package analyze

import (
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/sql/expr"
)

type generatorForm struct{ outer, positioned, inline bool }

// generators are the functions that give a row for each element.
var generators = map[string]*generatorForm{
	"explode": {}, "explode_outer": {outer: true},
	"posexplode": {positioned: true}, "posexplode_outer": {outer: true, positioned: true},
	"inline": {inline: true}, "inline_outer": {outer: true, inline: true},
}

// generator is a step that still lacks its input.
type generator struct {
	plan.Explode
	value *expr.Expr
}

func (r resolver) generator(name string, args []*expr.Expr) (*generator, error) {
	if len(args) != 1 {
		return nil, invalid("%s takes one argument", name)
	}
	value, err := r.resolve(args[0])
	if err != nil {
		return nil, err
	}
	form, t := generators[name], value.typ
	g := &generator{value: value.Expr, Explode: plan.Explode{Outer: form.outer, Inline: form.inline}}
	if form.positioned {
		g.Position = plan.NewColumn("pos", schema.Type{Kind: schema.Integer})
	}
	switch {
	case form.inline && (t.Kind != schema.Array || t.Elem.Kind != schema.Struct):
		return nil, invalid("%s takes an array of structs, not %s", name, t)
	case form.inline:
		for _, field := range t.Elem.Fields {
			g.Parts = append(g.Parts, plan.NewColumn(field.Name, field.Type))
		}
	case t.Kind == schema.Array:
		g.Parts = []plan.Column{plan.NewColumn("col", *t.Elem)}
	case t.Kind == schema.Map:
		g.Parts = []plan.Column{plan.NewColumn("key", *t.Key), plan.NewColumn("value", *t.Elem)}
	default:
		return nil, invalid("%s takes an array or a map, not %s", name, t)
	}
	return g, nil
}

func (b *builder) explode(g *generator) error {
	columns, err := b.compute(g.value)
	if err == nil {
		g.Input, g.Value, g.Passed = b.node, columns[0], b.node.Output()
		b.node = &g.Explode
	}
	return err
}

func (s *selection) resolveGenerator(r resolver, written parse.Item) error {
	g, err := r.generator(written.Value.Function(), written.Value.Args())
	if err != nil {
		return err
	}
	made, err := relation{columns: namesOf("", g.Made())}.as(parse.Alias{Name: written.Value.Function(), Columns: written.Aliases})
	for _, n := range made.columns {
		s.items = append(s.items, newItem(n.name, typed{Expr: n.expr(), typ: n.column.Type}))
	}
	s.generators = append(s.generators, g)
	return err
}

func (s *selection) generate() error {
	for _, g := range s.generators {
		if early := plan.SetOf(g.Made()).Of(freeColumns(s.node)); len(early) > 0 {
			return invalid("%s comes from a function such as explode in the SELECT, so only ORDER BY can use it: use LATERAL VIEW", early[0].Name)
		}
		if err := s.explode(g); err != nil {
			return err
		}
	}
	return nil
}
