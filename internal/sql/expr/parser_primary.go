package expr

import (
	"encoding/hex"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
)

var typedLiteralKinds = map[string]schema.Kind{
	"DATE": schema.Date, "TIMESTAMP": schema.Timestamp, "TIMESTAMP_LTZ": schema.Timestamp,
	"TIMESTAMP_NTZ": schema.TimestampNTZ, "X": schema.Binary,
}

func (p *parser) primary() *Expr {
	if p.grammar != nil {
		if e := p.grammar.Primary(); e != nil {
			return e
		}
	}
	switch {
	case p.token.Kind == syntax.Number:
		return p.number("")
	case p.token.Kind == syntax.String:
		return p.text()
	case p.token.Kind == syntax.QuotedName:
		return p.reference(p.next().Text)
	case p.token.Kind == syntax.Word:
		return p.word()
	case p.token.Is("?"):
		return p.parameter()
	case p.accept("("):
		return p.parenthesised()
	}
	p.expected("a value")
	return literal(voidType, nil)
}

// parenthesised reads one expression, or several, which make a struct.
func (p *parser) parenthesised() *Expr {
	items := []*Expr{p.expression()}
	for p.accept(",") {
		items = append(items, p.expression())
	}
	if p.require(")"); len(items) > 1 {
		return newExpr(callSyntax, "struct", items...)
	}
	return items[0]
}

// text joins adjacent strings.
func (p *parser) text() *Expr {
	var quote byte
	if p.notesQuotes {
		quote = p.source[p.token.Start]
	}
	var text strings.Builder
	for p.token.Kind == syntax.String {
		t := p.next()
		if text.WriteString(t.Text); p.strict {
			p.checkEscapes(t)
		}
	}
	return &Expr{syntax: literalSyntax, typ: stringType, value: text.String(), quote: quote}
}

// checked stands in null for a literal that could not be read.
func (p *parser) checked(start int, e *Expr, err error) *Expr {
	if err != nil {
		p.failAt(start, "%v", err)
		return literal(voidType, nil)
	}
	return e
}

func (p *parser) number(sign string) *Expr {
	t := p.next()
	value, suffix := t.Numeral()
	e, err := numberLiteral(sign+value, strings.ToUpper(suffix))
	return p.checked(t.Start, e, err)
}

func (p *parser) word() *Expr {
	keyword := strings.ToUpper(p.token.Text)
	t := p.next()
	switch keyword {
	case "AND", "OR", "NOT", "WHEN", "THEN", "ELSE":
		p.failAt(t.Start, "expected a value")
	case "NULL":
		return literal(voidType, nil)
	case "TRUE", "FALSE":
		return literal(booleanType, keyword == "TRUE")
	case "CASE":
		return p.caseBody()
	case "INTERVAL":
		if p.token.Kind == syntax.String || p.atQuantity() {
			return p.interval(t.Start)
		}
	case "CURRENT_DATE", "CURRENT_TIMESTAMP":
		if !p.token.Is("(") {
			return &Expr{syntax: callSyntax, name: t.Text, bare: t.Text}
		}
	}
	if kind, ok := typedLiteralKinds[keyword]; ok && p.token.Kind == syntax.String {
		e, err := typedLiteral(schema.Type{Kind: kind}, p.next().Text)
		return p.checked(t.Start, e, err)
	}
	if p.accept("(") {
		e := p.call(t.Text, keyword)
		p.require(")")
		return e
	}
	return p.reference(t.Text)
}

func typedLiteral(t schema.Type, text string) (*Expr, error) {
	if t.Kind == schema.Binary {
		data, err := hex.DecodeString(strings.Repeat("0", len(text)%2) + text)
		return literal(t, string(data)), err
	}
	v, err := castValue(text, stringType, t)
	return literal(t, v), err
}

func (p *parser) call(name, keyword string) *Expr {
	switch {
	case keyword == "CAST", keyword == "TRY_CAST":
		operand := p.expression()
		p.require("AS")
		return p.castOf(keyword, operand)
	case keyword == "EXTRACT":
		if p.token.Kind != syntax.Word {
			p.expected("a part of a date, such as YEAR")
		}
		part := literal(stringType, p.next().Text)
		p.require("FROM")
		return newExpr(callSyntax, "date_part", part, p.expression())
	case p.token.Is(")"):
		return newExpr(callSyntax, name)
	}
	if e := p.callWithKeywords(name, keyword); e != nil {
		return e
	}
	args := []*Expr{p.argument()}
	if (keyword == "SUBSTRING" || keyword == "SUBSTR") && p.accept("FROM") {
		if args = append(args, p.expression()); p.accept("FOR") {
			args = append(args, p.expression())
		}
		return newExpr(callSyntax, name, args...)
	}
	return withUnit(p.restOfCall(name, args...))
}

func (p *parser) caseBody() *Expr {
	s, args := caseSyntax, []*Expr(nil)
	if !p.token.Is("WHEN") {
		s, args = switchSyntax, append(args, p.expression())
	}
	p.require("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		args = append(args, p.expression())
		p.require("THEN")
		args = append(args, p.expression())
	}
	if p.accept("ELSE") {
		args = append(args, p.expression())
	}
	p.require("END")
	return newExpr(s, "", args...)
}

// castOf finds where the type ends, and leaves its grammar to package schema.
func (p *parser) castOf(name string, operand *Expr) *Expr {
	e := newExpr(castSyntax, name, operand)
	if p.token.Kind != syntax.Word {
		p.expected("a type")
	}
	first := p.next()
	end := first.End
	switch {
	case p.token.Is("("):
		end = p.skipBrackets("(", ")")
	case first.Is("INTERVAL") && p.token.Kind == syntax.Word:
		end = p.intervalFieldsEnd()
	case first.Is("STRING") && p.accept("COLLATE"):
		_, end = p.collateClause()
	case first.Is("STRUCT") && p.token.Is("<>"):
		end = p.next().End
	case (first.Is("ARRAY") || first.Is("MAP") || first.Is("STRUCT")) && p.token.Is("<"):
		end = p.skipBrackets("<", ">")
	}
	text := p.source[first.Start:end]
	if first.Is("VARCHAR") || first.Is("CHAR") {
		text = "STRING"
	}
	var err error
	e.typ, err = schema.ParseType(text)
	return p.checked(first.Start, e, err)
}

func (p *parser) skipBrackets(opening, closing string) (end int) {
	for depth := 0; ; {
		t := p.next()
		if t.Is(opening) {
			depth++
		} else if t.Is(closing) {
			depth--
		}
		if depth == 0 || t.Kind == syntax.End {
			return t.End
		}
	}
}
