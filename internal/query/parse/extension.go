package parse

import (
	"fmt"
	"strings"

	"github.com/delta/delta/internal/query/aggregate"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

// Star is *, or the columns of one relation, or the fields of a struct.
type Star struct {
	Of     []string
	Except [][]string
}

// Spell implements expr.Extension.
func (s *Star) Spell([]string) string {
	return strings.Join(append(s.Of[:len(s.Of):len(s.Of)], "*"), ".")
}

// SubqueryKind says what a subquery's rows are used for.
type SubqueryKind uint8

// The kinds of subquery. That of In has the operand as its argument.
const (
	Scalar SubqueryKind = iota
	Exists
	In
)

// Subquery is a query within an expression.
type Subquery struct {
	Kind  SubqueryKind
	Query *Query
	text  string
}

// Spell implements expr.Extension.
func (s *Subquery) Spell(args []string) string {
	switch s.Kind {
	case Exists:
		return "EXISTS " + s.text
	case In:
		return fmt.Sprintf("(%s IN %s)", args[0], s.text)
	}
	return s.text
}

func (p *parser) subquery(kind SubqueryKind, args ...*expr.Expr) *expr.Expr {
	start := p.Token().Start
	s := &Subquery{Kind: kind, Query: p.enclosedQuery()}
	s.text = p.Since(start)
	return expr.Extend(s, args...)
}

// In implements expr.Grammar.
func (p *parser) In(operand *expr.Expr) *expr.Expr {
	if !p.atSubquery() {
		return nil
	}
	return p.subquery(In, operand)
}

// valueEnders start a clause, so that a value is missing where one stands.
var valueEnders = strings.Fields("SELECT FROM WHERE HAVING UNION JOIN")

// Primary implements expr.Grammar.
func (p *parser) Primary() *expr.Expr {
	t := p.Token()
	switch {
	case t.Is("*"):
		return p.star(nil)
	case t.Is("("):
		if p.atSubquery() {
			return p.subquery(Scalar)
		}
		return nil
	case !isName(t):
		return nil
	}
	switch next := p.Peek(1); {
	case next.Is("."):
		return p.qualifiedStar()
	case isAny(t, valueEnders), next.Is("BY") && (t.Is("GROUP") || t.Is("ORDER")):
		p.Expected("a value")
	case !next.Is("(") || t.Kind != syntax.Word:
	case t.Is("EXISTS") && p.beforeSubquery(): // the function of that name starts with an array
		p.Next()
		return p.subquery(Exists)
	case isAny(t, []string{"ANY", "SOME", "ALL"}) && p.Peek(2).Is("SELECT"):
		p.FailAt(t.Start, "%s with a subquery is not supported: use IN, EXISTS, or the subquery's min or max", strings.ToUpper(t.Text))
	case aggregate.Exists(strings.ToLower(t.Text)), isAny(t, WindowFunctions):
		return p.call()
	}
	return nil
}

func (p *parser) beforeSubquery() bool {
	ahead := *p.Parser
	ahead.Next()
	return (&parser{Parser: &ahead}).atSubquery()
}

// qualifiedStar returns nil unless the names that come next end in a star.
func (p *parser) qualifiedStar() *expr.Expr {
	source, t := p.Source(), p.Token()
	var names []string
	for isName(t) {
		dot := syntax.Next(source, t.End)
		if !dot.Is(".") {
			return nil
		}
		names, t = append(names, t.Text), syntax.Next(source, dot.End)
	}
	if !t.Is("*") {
		return nil
	}
	for range 2 * len(names) {
		p.Next()
	}
	return p.star(names)
}

func (p *parser) star(of []string) *expr.Expr {
	p.Require("*")
	s := &Star{Of: of}
	if p.at("EXCEPT", "(") && isName(p.Peek(2)) && !isAny(p.Peek(2), queryStarts) {
		p.Next()
		s.Except = enclosed(p, func() []string { return p.path("a column's name") })
	}
	return expr.Extend(s)
}
