package expr

import (
	"fmt"
	"strings"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/syntax"
)

// Precedence levels, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	predicateLevel
	comparisonLevel
	bitOrLevel
	bitXorLevel
	bitAndLevel
	sumLevel
	productLevel
	unaryLevel
	primaryLevel
)

var binaryLevels = map[string]int{
	"=": comparisonLevel, "!=": comparisonLevel, "<=>": comparisonLevel,
	"<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
	"|": bitOrLevel, "^": bitXorLevel, "&": bitAndLevel,
	"+": sumLevel, "-": sumLevel, "||": sumLevel,
	"*": productLevel, "/": productLevel, "%": productLevel, "DIV": productLevel,
}

var operatorSynonyms = map[string]string{"==": "=", "<>": "!=", "REGEXP": "RLIKE"}

var errTooDeep = fmt.Errorf("the expression is nested more than %d deep", maxDepth)

type parser struct {
	cursor
	args     []any
	usedArgs int
	nesting  int
	// strict is for what a user has just written.
	strict, notesQuotes bool
	// grammar is nil outside a statement.
	grammar Grammar
	// variables are those of the lambdas that are being read.
	variables []*Expr
}

// Parse reads a Spark SQL expression. Each ? stands for the next of args.
func Parse(text string, args ...any) (*Expr, error) {
	return (&parser{cursor: cursor{source: text}, args: args}).parse()
}

// ParseStrictly is Parse for what a user has just written, as against what a table
// stores. Bind then refuses double quotes that seem to be meant for a name.
func ParseStrictly(text string, args ...any) (*Expr, error) {
	return (&parser{cursor: cursor{source: text}, args: args, strict: true, notesQuotes: true}).parse()
}

func (p *parser) parse() (*Expr, error) {
	p.next()
	e := p.expression()
	if p.token.Kind != syntax.End {
		p.expected("an operator or the end")
	}
	if p.err != nil {
		return nil, errs.BadExpression(p.err)
	}
	if p.usedArgs != len(p.args) {
		return nil, errs.BadExpression(fmt.Errorf("invalid expression: it has %d ? but %d parameters were given", p.usedArgs, len(p.args)))
	}
	return e, nil
}

func (p *parser) expected(what string) { p.failAt(p.token.Start, "expected %s", what) }

func (p *parser) accept(text string) bool {
	found := p.token.Is(text)
	if found {
		p.next()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(text)
	}
}

// operator returns the usual spelling of the current token as an operator.
func (p *parser) operator() string {
	if p.token.Kind != syntax.Word && p.token.Kind != syntax.Symbol {
		return ""
	}
	name := strings.ToUpper(p.token.Text)
	if usual, ok := operatorSynonyms[name]; ok {
		return usual
	}
	return name
}

// nested guards each rule that can reach itself. A level of the tree may cost
// two calls: one for an operator and one for parentheses.
func (p *parser) nested(rule func() *Expr) *Expr {
	if p.nesting++; p.nesting > 2*(maxDepth+2) {
		p.failAt(p.token.Start, "%v", errTooDeep)
	}
	e := rule()
	if p.nesting--; e.depth > maxDepth {
		p.failAt(p.token.Start, "%v", errTooDeep)
	}
	return e
}

func (p *parser) expression() *Expr  { return p.nested(p.disjunction) }
func (p *parser) disjunction() *Expr { return p.chain("OR", p.conjunction) }
func (p *parser) conjunction() *Expr { return p.chain("AND", p.negation) }

func (p *parser) chain(operator string, operand func() *Expr) *Expr {
	first := operand()
	if !p.token.Is(operator) {
		return first
	}
	parts := []*Expr{first}
	for p.accept(operator) {
		parts = append(parts, operand())
	}
	return chain(operator, parts)
}

func (p *parser) negation() *Expr {
	if p.accept("NOT") || p.accept("!") {
		return newExpr(notSyntax, "", p.nested(p.negation))
	}
	return p.predicate()
}

func (p *parser) predicate() *Expr {
	e := p.value()
	var negated bool
	if p.accept("IS") {
		negated = p.accept("NOT")
		if p.accept("DISTINCT") {
			p.require("FROM")
			e, negated = newExpr(binarySyntax, "<=>", e, p.value()), !negated
		} else {
			e = p.isTest(e)
		}
	} else {
		negated = p.accept("NOT")
		if test := p.membership(e); test != nil {
			if e = test; negated && e.syntax == likeSyntax {
				e.name = e.nameUnderNot()
			}
		} else if negated {
			p.expected("IN, BETWEEN, LIKE, ILIKE or RLIKE")
		}
	}
	if negated {
		return newExpr(notSyntax, "", e)
	}
	return e
}

func (p *parser) isTest(operand *Expr) *Expr {
	for _, name := range []string{"NULL", "TRUE", "FALSE", "UNKNOWN"} {
		if p.accept(name) {
			return newExpr(isSyntax, name, operand)
		}
	}
	p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	return operand
}

// membership reads IN, BETWEEN or a pattern match, or returns nil.
func (p *parser) membership(operand *Expr) *Expr {
	switch name := p.operator(); name {
	case "IN":
		if p.next(); p.grammar != nil {
			if e := p.grammar.In(operand); e != nil {
				return e
			}
		}
		return newExpr(inSyntax, "", p.inList([]*Expr{operand})...)
	case "BETWEEN":
		p.next()
		low := p.value()
		p.require("AND")
		return newExpr(betweenSyntax, "", operand, low, p.value())
	case "LIKE", "ILIKE", "RLIKE":
		p.next()
		if e := p.quantifiedMatch(name, operand); e != nil {
			return e
		}
		args := []*Expr{operand, p.value()}
		if name != "RLIKE" && p.accept("ESCAPE") {
			args = append(args, p.value())
		}
		return newExpr(likeSyntax, name, args...)
	}
	return nil
}

func (p *parser) inList(items []*Expr) []*Expr {
	p.require("(")
	for more := !p.token.Is(")"); more; more = p.accept(",") {
		if list, ok := p.listParameter(); ok {
			items = append(items, list...)
		} else {
			items = append(items, p.expression())
		}
	}
	p.require(")")
	return items
}

func (p *parser) value() *Expr { return p.binary(comparisonLevel) }

func (p *parser) binary(loosest int) *Expr {
	e := p.unary()
	for name := p.operator(); binaryLevels[name] >= loosest; name = p.operator() {
		p.next()
		e = newExpr(binarySyntax, name, e, p.binary(binaryLevels[name]+1))
	}
	return e
}

func (p *parser) unary() *Expr {
	switch {
	case p.token.Is("-") && p.peek(1).Kind == syntax.Number:
		p.next()
		return p.suffixes(p.number("-"))
	case p.token.Is("-"), p.token.Is("+"), p.token.Is("~"):
		return newExpr(unarySyntax, p.next().Text, p.nested(p.unary))
	}
	return p.suffixes(p.primary())
}

func (p *parser) suffixes(e *Expr) *Expr {
	for {
		switch {
		case p.accept("."):
			if name := p.fieldToken().Text; e.syntax == columnSyntax {
				e.path = append(e.path, name)
			} else {
				e = newExpr(fieldSyntax, name, e)
			}
		case p.accept("["):
			e = newExpr(indexSyntax, "", e, p.expression())
			p.require("]")
		case p.accept(":"):
			e = p.variantPath(e)
		case p.atCollate():
			p.next()
			name, _ := p.collateClause()
			e = newExpr(callSyntax, "collate", e, literal(stringType, name))
		case p.accept("::"):
			e = p.castOf("CAST", e)
		default:
			return e
		}
	}
}
