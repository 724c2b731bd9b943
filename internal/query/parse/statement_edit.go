package parse

import "github.com/delta/delta/internal/sql/expr"

func (p *parser) edit(verb string, with []NamedQuery) *Edit {
	s := &Edit{target: target{p.table()}, Verb: verb, With: with}
	if p.at("VERSION", "AS", "OF") || p.at("TIMESTAMP", "AS", "OF") {
		p.FailAt(p.Token().Start, "only the latest version can be changed")
	}
	if p.atAlias() {
		s.Alias = p.name("an alias")
	}
	return s
}

func (p *parser) update(with []NamedQuery) *Edit {
	s := p.edit("UPDATE", with)
	p.Require("SET")
	if s.Clauses = []Clause{{Set: list(p, p.assignment)}}; p.at("FROM") {
		p.refuse("UPDATE ... FROM", "use MERGE, or a subquery")
	}
	if s.Condition = p.clause("WHERE"); s.Condition == nil {
		s.Condition = expr.Build("true")
	}
	return s
}

func (p *parser) delete(with []NamedQuery) *Edit {
	p.Require("FROM")
	s := p.edit("DELETE", with)
	if p.at("USING") {
		p.refuse("DELETE ... USING", "use MERGE, or a subquery")
	}
	if s.Clauses, s.Condition = []Clause{{Deletes: true}}, p.clause("WHERE"); s.Condition == nil {
		p.Expected("WHERE; to delete every row, say WHERE true")
	}
	return s
}

func (p *parser) assignment() Assignment {
	a := Assignment{Path: p.columnPath()}
	p.Require("=")
	a.Value = p.valueOrDefault()
	return a
}

func (p *parser) merge(with []NamedQuery) *Edit {
	evolves := p.acceptAll("WITH", "SCHEMA", "EVOLUTION")
	p.Require("INTO")
	s := p.edit("MERGE", with)
	p.Require("USING")
	s.EvolvesSchema, s.Source = evolves, p.relation()
	p.Require("ON")
	s.Condition = p.Expression()
	for p.Require("WHEN"); ; {
		if s.Clauses = append(s.Clauses, p.mergeClause()); !p.Accept("WHEN") {
			return s
		}
	}
}

func (p *parser) mergeClause() (c Clause) {
	switch {
	case p.acceptAll("NOT", "MATCHED", "BY", "SOURCE"):
		c.When = NotMatchedBySource
	case p.acceptAll("NOT", "MATCHED"):
		c.When = NotMatched
		p.acceptAll("BY", "TARGET")
	case !p.Accept("MATCHED"):
		p.Expected("MATCHED or NOT MATCHED")
	}
	c.Condition = p.clause("AND")
	switch p.Require("THEN"); {
	case c.When == NotMatched:
		p.Require("INSERT")
		if c.All = p.Accept("*"); !c.All {
			c.Set = p.insertedValues()
		}
	case p.Accept("DELETE"):
		c.Deletes = true
	case p.acceptAll("UPDATE", "SET"):
		if c.All = c.When == Matched && p.Accept("*"); !c.All {
			c.Set = list(p, p.assignment)
		}
	default:
		p.Expected("DELETE or UPDATE SET")
	}
	return c
}

func (p *parser) insertedValues() []Assignment {
	if !p.at("(") {
		p.Expected("* or a list of columns")
	}
	set := enclosed(p, func() Assignment { return Assignment{Path: p.columnPath()} })
	start := p.Token().Start
	p.Require("VALUES")
	given := enclosed(p, p.valueOrDefault)
	if len(given) != len(set) {
		p.FailAt(start, "INSERT names %d columns, but has %d values", len(set), len(given))
		return nil
	}
	for i := range set {
		set[i].Value = given[i]
	}
	return set
}
