package expr

import (
	"strconv"
	"strings"

	"github.com/delta/delta/internal/sql/syntax"
)

// This file reads the forms that stand for calls.

func isName(t syntax.Token) bool { return t.Kind == syntax.Word || t.Kind == syntax.QuotedName }

// callWithKeywords reads the arguments of STRUCT, TRIM, POSITION or OVERLAY. It returns nil for another function.
func (p *parser) callWithKeywords(name, keyword string) *Expr {
	var args []*Expr
	switch keyword {
	case "STRUCT":
		return p.structFields(name)
	case "TRIM":
		return p.trim(name)
	case "POSITION":
		if args = append(args, p.nested(p.value)); p.accept("IN") {
			args = append(args, p.expression())
		}
	case "OVERLAY":
		if args = append(args, p.expression()); p.accept("PLACING") {
			args = append(args, p.expression())
			p.require("FROM")
			if args = append(args, p.expression()); p.accept("FOR") {
				args = append(args, p.expression())
			}
		}
	default:
		return nil
	}
	return p.restOfCall(name, args...)
}

func (p *parser) restOfCall(name string, args ...*Expr) *Expr {
	for p.accept(",") {
		args = append(args, p.argument())
	}
	return newExpr(callSyntax, name, args...)
}

// structFields makes a named_struct if any field has an AS.
func (p *parser) structFields(name string) *Expr {
	var plain, named []*Expr
	hasAlias := false
	for more := true; more; more = p.accept(",") {
		member := p.expression()
		label := member.structLabel(len(plain))
		if p.accept("AS") {
			label, hasAlias = p.fieldToken().Text, true
		}
		plain, named = append(plain, member), append(named, literal(stringType, label), member)
	}
	if hasAlias {
		return newExpr(callSyntax, "named_struct", named...)
	}
	return newExpr(callSyntax, name, plain...)
}

func (p *parser) fieldToken() syntax.Token {
	if !isName(p.token) {
		p.expected("a field name, in backticks if it needs quotes")
	}
	return p.next()
}

var trimSides = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

func (p *parser) trim(name string) *Expr {
	next := p.peek(1)
	// A column may have the name of a side.
	side, hasSide := trimSides[p.operator()]
	if hasSide = hasSide && (next.Kind != syntax.Symbol || next.Is("(") || next.Is("?")); hasSide {
		p.next()
		name = side
	}
	if p.accept("FROM") {
		return newExpr(callSyntax, name, p.expression())
	}
	first := p.expression()
	if !hasSide && !p.token.Is("FROM") {
		return p.restOfCall(name, first)
	}
	p.require("FROM")
	return newExpr(callSyntax, name, first, p.expression())
}

// variantPath reads what follows the colon of v:a.b[0].
func (p *parser) variantPath(operand *Expr) *Expr {
	path, label := "$", ""
	for first := true; ; first = false {
		switch {
		case p.accept("["):
			switch t := p.next(); {
			case t.Kind == syntax.String:
				path, label = path+p.memberStep(t), t.Text
			case t.Kind == syntax.Number && leadingDigits(t.Text) == len(t.Text):
				path += "[" + t.Text + "]"
			default:
				p.failAt(t.Start, "expected a position, or a name in quotes")
			}
			p.require("]")
		case first || p.accept("."):
			t := p.fieldToken()
			path, label = path+p.memberStep(t), t.Text
		default:
			e := newExpr(callSyntax, "variant_get", operand, literal(stringType, path))
			e.label = label
			return e
		}
	}
}

func (p *parser) memberStep(name syntax.Token) string {
	switch {
	case name.Text != "" && !strings.ContainsAny(name.Text, ".["):
		return "." + name.Text
	case !strings.Contains(name.Text, "'"):
		return "['" + name.Text + "']"
	case strings.Contains(name.Text, `"`):
		p.failAt(name.Start, "no path can spell the name %s", strconv.Quote(name.Text))
	}
	return `["` + name.Text + `"]`
}

// quantifiedMatch reads ANY or ALL and some patterns after LIKE or ILIKE, or returns nil.
func (p *parser) quantifiedMatch(operator string, operand *Expr) *Expr {
	quantifier := map[string]string{"ANY": "ANY", "SOME": "ANY", "ALL": "ALL"}[p.operator()]
	if operator == "RLIKE" || quantifier == "" || !p.peek(1).Is("(") {
		return nil
	}
	if p.next(); p.peek(1).Is(")") {
		p.failAt(p.peek(1).Start, "expected a pattern")
	}
	return newExpr(likeSyntax, operator+" "+quantifier, p.inList([]*Expr{operand})...)
}

var quantifierSwap = strings.NewReplacer(" ANY", " ALL", " ALL", " ANY")

// nameUnderNot gives the operator of a test on the other side of a NOT: x NOT LIKE ANY is NOT (x LIKE ALL).
func (e *Expr) nameUnderNot() string { return quantifierSwap.Replace(e.name) }
