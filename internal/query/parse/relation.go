package parse

import (
	"strings"

	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

func (p *parser) from() Relation {
	count := 0
	relation := p.joins(p.relation(), &count)
	for p.Accept(",") {
		p.countJoin(&count)
		// A JOIN after a comma is of all that is to its left, as in Spark.
		relation = p.joins(&Join{Left: relation, Right: p.relation()}, &count)
	}
	return relation
}

func (p *parser) countJoin(count *int) {
	if *count++; *count >= maxJoined {
		p.FailAt(p.Token().Start, "more than %d relations are joined", maxJoined)
	}
}

func (p *parser) joins(left Relation, count *int) Relation {
	for {
		join := p.join(left)
		if join == nil {
			return left
		}
		p.countJoin(count)
		left = join
	}
}

// join returns nil if no join comes next.
func (p *parser) join(left Relation) *Join {
	if p.acceptAll("LATERAL", "VIEW") {
		return p.lateralView(left)
	}
	start := p.Token().Start
	j := &Join{Left: left, Natural: p.Accept("NATURAL"), Kind: p.joinKind()}
	if p.Token().Start == start && !p.at("JOIN") {
		return nil
	}
	p.Require("JOIN")
	j.Right = p.relation()
	switch {
	case j.Natural:
	case p.Accept("USING"):
		j.Using = p.columnNames()
	default:
		j.On = p.clause("ON")
	}
	return j
}

func (p *parser) joinKind() JoinKind {
	kind := Inner
	switch {
	case p.acceptAll("LEFT", "SEMI"), p.Accept("SEMI"):
		return Semi
	case p.acceptAll("LEFT", "ANTI"), p.Accept("ANTI"):
		return Anti
	case p.Accept("LEFT"):
		kind = Left
	case p.Accept("RIGHT"):
		kind = Right
	case p.Accept("FULL"):
		kind = Full
	case !p.Accept("INNER"):
		p.Accept("CROSS")
	}
	if kind != Inner {
		p.Accept("OUTER")
	}
	return kind
}

func (p *parser) lateralView(left Relation) *Join {
	j := &Join{Left: left}
	if p.Accept("OUTER") {
		j.Kind = Left
	}
	view := &Aliased{Relation: p.tableFunction()}
	if !p.at("AS") && p.atAlias() {
		view.Name = p.name("a name for the view")
	}
	if p.atAlias() {
		view.Columns = list(p, func() string { return p.name("a column's name") })
	}
	j.Right = &Lateral{view}
	return j
}

func (p *parser) relation() Relation {
	switch {
	case p.Accept("LATERAL"):
		defer p.enter()()
		return &Lateral{p.relation()}
	case p.atSubquery():
		return p.aliased(p.enclosedQuery())
	case p.Accept("("):
		defer p.enter()()
		inner := p.from()
		p.Require(")")
		return p.aliased(inner)
	case p.at("VALUES"):
		return p.aliased(p.values())
	case p.Token().Kind == syntax.Word && p.Peek(1).Is("("):
		return p.aliased(p.tableFunction())
	}
	return p.aliased(p.tableAt())
}

func (p *parser) aliased(relation Relation) Relation {
	// These would otherwise be taken for an alias.
	if t := p.Token(); isAny(t, []string{"ASOF", "POSITIONAL"}) && isAny(p.Peek(1), []string{"JOIN", "LEFT"}) {
		p.FailAt(t.Start, "%s JOIN is not supported", strings.ToUpper(t.Text))
	}
	if !p.atAlias() {
		return relation
	}
	named := &Aliased{Relation: relation, Alias: Alias{Name: p.name("an alias")}}
	if p.at("(") {
		named.Columns = p.columnNames()
	}
	return named
}

func (p *parser) tableFunction() *TableFunction {
	f := &TableFunction{Name: strings.ToLower(p.name("a function"))}
	if !p.acceptAll("(", ")") {
		f.Args = enclosed(p, p.Expression)
	}
	return f
}

// table reads a quoted path, delta.`path` or a name.
func (p *parser) table() *Table {
	const what = "a table: a path in quotes, or a name"
	t := p.Token()
	if t.Kind == syntax.String {
		// A path keeps its backslashes, as on Windows.
		if written := p.Source()[t.Start:t.End]; t.Text != "" && strings.Contains(written, `\`) && !strings.Contains(t.Text, written[:1]) && written[0] == written[len(written)-1] {
			t.Text = written[1 : len(written)-1]
		}
		if t.Text == "" {
			p.Expected(what)
		}
		p.Next()
		return &Table{Path: t.Text}
	}
	if isAny(t, clauseWords) {
		p.Expected(what)
	}
	return TableNamed(p.path(what))
}

// TableNamed returns the table that some names with dots between them stand for.
func TableNamed(name []string) *Table {
	if len(name) == 2 && strings.EqualFold(name[0], "delta") {
		return &Table{Path: name[1], OnlyDelta: true}
	}
	return &Table{Name: name}
}

func (p *parser) tableAt() *Table {
	t := p.table()
	if p.at("FOR") && p.Peek(2).Is("AS") && p.Peek(3).Is("OF") {
		p.Next()
	}
	switch {
	case p.acceptAll("VERSION", "AS", "OF"), p.acceptAll("SYSTEM_VERSION", "AS", "OF"):
		t.Version = p.Operand()
	case p.acceptAll("TIMESTAMP", "AS", "OF"), p.acceptAll("SYSTEM_TIME", "AS", "OF"):
		t.Timestamp = p.Operand()
	}
	return t
}

func (t *Table) String() string {
	if t.Name == nil {
		return t.Path
	}
	return expr.Column(t.Name...).String()
}
