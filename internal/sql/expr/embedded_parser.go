package expr

import (
	"fmt"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/syntax"
)

// Parser reads the tokens and expressions of a statement. It keeps its first error, and then gives only the end token.
type Parser struct{ parser }

// Grammar is what a statement adds to expressions. Each method reads nothing and returns nil if its form does not come next.
type Grammar interface {
	// Primary is tried wherever an operand starts.
	Primary() *Expr
	// In is tried after IN.
	In(operand *Expr) *Expr
}

// NewParser takes an argument for each ? of the text.
func NewParser(text string, args []any, grammar Grammar) *Parser {
	p := &Parser{parser{cursor: cursor{source: text, inStatement: true}, args: args, strict: true, notesQuotes: true, grammar: grammar}}
	p.next()
	return p
}

// Token returns the current token.
func (p *Parser) Token() syntax.Token { return p.token }

// Peek returns a later token.
func (p *Parser) Peek(distance int) syntax.Token { return p.peek(distance) }

// Next returns the current token and moves past it.
func (p *Parser) Next() syntax.Token { return p.next() }

// Accept moves past a keyword or symbol, if that comes next.
func (p *Parser) Accept(text string) bool { return p.accept(text) }

// Require fails unless a keyword or symbol comes next, and moves past it.
func (p *Parser) Require(text string) { p.require(text) }

// Expected fails at the current token.
func (p *Parser) Expected(what string) { p.expected(what) }

// FailAt fails at an offset of the text.
func (p *Parser) FailAt(offset int, format string, args ...any) { p.failAt(offset, format, args...) }

// Expression reads an expression.
func (p *Parser) Expression() *Expr { return p.expression() }

// Operand reads an expression without comparisons or logic, so that it ends before AND.
func (p *Parser) Operand() *Expr {
	return p.nested(func() *Expr { return p.binary(bitOrLevel) })
}

// Source returns the whole text.
func (p *Parser) Source() string { return p.source }

// Since returns the text from an offset to the end of the last token that was read.
func (p *Parser) Since(offset int) string { return p.source[min(offset, p.passed):p.passed] }

// Err returns the first error.
func (p *Parser) Err() error { return errs.BadExpression(p.err) }

// Finish is Err at the end of the text, where each parameter must have been used.
func (p *Parser) Finish() error {
	if p.err == nil && p.usedArgs != len(p.args) {
		p.err = fmt.Errorf("invalid SQL: it has %d ? but %d parameters were given", p.usedArgs, len(p.args))
	}
	return p.Err()
}
