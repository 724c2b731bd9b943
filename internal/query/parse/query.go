package parse

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

func (p *parser) query() *Query {
	defer p.enter()()
	return p.queryAfter(p.with())
}

func (p *parser) with() []NamedQuery {
	if !p.Accept("WITH") {
		return nil
	}
	if p.at("RECURSIVE") && isName(p.Peek(1)) && !p.Peek(1).Is("AS") {
		p.FailAt(p.Token().Start, "WITH RECURSIVE is not supported")
	}
	return list(p, func() (named NamedQuery) {
		if named.Name = p.name("a name for the query"); p.at("(") && !p.atSubquery() {
			named.Columns = p.columnNames()
		}
		p.Accept("AS")
		named.Query = p.enclosedQuery()
		return named
	})
}

func (p *parser) enclosedQuery() *Query {
	p.Require("(")
	defer p.Require(")")
	return p.query()
}

func (p *parser) queryAfter(with []NamedQuery) *Query {
	q := &Query{With: with}
	q.Body = p.setOperations([]string{"UNION", "EXCEPT", "MINUS"}, func() Body { return p.setOperations([]string{"INTERSECT"}, p.body) })
	if p.acceptAll("ORDER", "BY") {
		q.OrderBy = list(p, p.sortKey)
	}
	if !p.acceptAll("LIMIT", "ALL") {
		q.Limit = p.clause("LIMIT")
	}
	q.Offset = p.clause("OFFSET")
	return q
}

func (p *parser) sortKey() SortKey { return p.sortKeyOf(nil) }

// sortKeyOf takes a string only if it is one of the values that are being sorted.
func (p *parser) sortKeyOf(sorted []*expr.Expr) SortKey {
	first := p.Token()
	key := SortKey{Value: p.Expression()}
	if first.Kind == syntax.String && p.Since(first.Start) == p.Source()[first.Start:first.End] && !slices.ContainsFunc(sorted, key.Value.Equal) {
		p.FailAt(first.Start, "a string gives no order: a name takes backticks, as in %s", expr.Quote(first.Text))
	}
	key.Descending = !p.Accept("ASC") && p.Accept("DESC")
	key.NullsLast = key.Descending
	if p.Accept("NULLS") {
		if key.NullsLast = p.Accept("LAST"); !key.NullsLast {
			p.Require("FIRST")
		}
	}
	return key
}

// setOperations gathers a run of one operator into one operation, so that a long UNION is not deep.
func (p *parser) setOperations(operators []string, operand func() Body) Body {
	left := operand()
	var last *SetOperation
	for isAny(p.Token(), operators) {
		operator := strings.Replace(strings.ToUpper(p.Next().Text), "MINUS", "EXCEPT", 1)
		all := !p.Accept("DISTINCT") && p.Accept("ALL")
		if last == nil || operator != "UNION" || last.Operator != operator || last.All != all {
			defer p.enter()()
			last = &SetOperation{Operator: operator, All: all, Operands: []Body{left}}
			left = last
		}
		last.Operands = append(last.Operands, operand())
	}
	return left
}

func (p *parser) body() Body {
	switch {
	case p.at("("):
		return p.enclosedQuery()
	case p.at("VALUES"):
		return everythingOf(p.aliased(p.values()))
	case p.Accept("TABLE"):
		return everythingOf(p.table())
	case !p.Accept("SELECT"):
		p.Expected("SELECT")
		return &Select{}
	}
	return p.selection()
}

func everythingOf(from Relation) Body {
	if values, isPlain := from.(*Values); isPlain {
		return values
	}
	return &Select{Items: []Item{{Value: expr.Extend(&Star{})}}, From: from}
}

func (p *parser) values() *Values {
	p.Require("VALUES")
	return &Values{list(p, func() []*expr.Expr {
		row := p.Expression()
		if row.Function() == "struct" && len(row.Args()) > 0 {
			return row.Args()
		}
		return []*expr.Expr{row}
	})}
}

func (p *parser) selection() *Select {
	s := &Select{Distinct: p.Accept("DISTINCT")}
	if s.Distinct && p.at("ON", "(") {
		p.FailAt(p.Token().Start, "DISTINCT ON is not supported: write QUALIFY row_number() OVER (PARTITION BY ... ORDER BY ...) = 1")
	}
	if !s.Distinct && p.at("ALL") && !isAny(p.Peek(1), []string{",", "FROM", "AS"}) {
		p.Next()
	}
	s.Items = list(p, p.item)
	if p.Accept("FROM") {
		s.From = p.from()
	}
	s.Where = p.clause("WHERE")
	if p.acceptAll("GROUP", "BY") {
		s.GroupBy = p.grouping()
	}
	s.Having = p.clause("HAVING")
	if p.Accept("WINDOW") {
		s.Windows = p.namedWindows()
	}
	s.Qualify = p.clause("QUALIFY")
	return s
}

func (p *parser) item() Item {
	item := Item{Value: p.Expression()}
	switch {
	case !p.atAlias():
	case p.at("("):
		item.Aliases = p.columnNames()
	default:
		item.Aliases = []string{p.name("an alias")}
	}
	return item
}

var queryStarts = []string{"SELECT", "WITH", "VALUES"}

// atSubquery reports whether a query in parentheses comes next. In ((SELECT 1) + 2), only the inner pair holds one.
func (p *parser) atSubquery() bool {
	if !p.at("(") {
		return false
	}
	source, t, opened := p.Source(), p.Token(), 0
	for ; t.Is("(") && opened <= maxNesting; opened++ {
		t = syntax.Next(source, t.End)
	}
	if !isAny(t, queryStarts) || t.Is("VALUES") && isAny(syntax.Next(source, t.End), []string{")", ",", "[", ".", "=", "IS"}) {
		return false
	}
	// After each pair within the outermost, the query must end or go on as a query.
	for depth := opened; opened > 1 && t.Kind != syntax.End; {
		switch t = syntax.Next(source, t.End); {
		case t.Is("("):
			depth++
		case t.Is(")"):
			if depth--; depth < opened {
				if opened = depth; !isAny(syntax.Next(source, t.End), queryContinuations) {
					return false
				}
			}
		}
	}
	return true
}

var queryContinuations = strings.Fields(") UNION INTERSECT EXCEPT MINUS ORDER LIMIT OFFSET")
