// Package parse reads Spark SQL statements into trees whose names are not yet resolved.
package parse

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

// The limits on what is read.
const (
	MaxBytes        = 16 << 20
	maxNesting      = 100
	maxJoined       = 200
	maxGroupingSets = 4096
)

type parser struct {
	*expr.Parser
	nesting int
}

// Script reads statements with semicolons between them. Each ? stands for the next of args.
func Script(text string, args ...any) (statements []Statement, err error) {
	if err := each(text, args, "the end of the statement", func(p *parser) { statements = append(statements, p.statement()) }); err != nil {
		return nil, err
	}
	return statements, nil
}

func newParser(text string, args []any) *parser {
	p := &parser{}
	p.Parser = expr.NewParser(strings.TrimPrefix(text, "\uFEFF"), args, p)
	return p
}

// each reads items with semicolons between them.
func each(text string, args []any, end string, item func(*parser)) error {
	if len(text) > MaxBytes {
		return errs.BadExpression(fmt.Errorf("the SQL is longer than the limit of %d MiB", MaxBytes>>20))
	}
	if !utf8.ValidString(text) {
		// Its literals would silently equal nothing.
		line := slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return !utf8.ValidString(line) })
		return errs.BadExpression(fmt.Errorf("line %d of the SQL is not UTF-8: save it in that encoding", line+1))
	}
	p := newParser(text, args)
	p.checkComments()
	for p.Token().Kind != syntax.End {
		if p.Accept(";") {
			continue
		}
		if item(p); p.Token().Kind != syntax.End && !p.Accept(";") {
			p.Expected(end)
		}
	}
	return p.Finish()
}

func (p *parser) statement() Statement {
	if p.Accept("EXPLAIN") {
		return p.explain()
	}
	return p.command()
}

// checkComments refuses one that Spark continues on the next line, where it would hide a WHERE.
func (p *parser) checkComments() {
	source := p.Source()
	if !strings.Contains(source, "\\\n") {
		return
	}
	for t := syntax.Scan(source, 0); t.Kind != syntax.End && t.Kind != syntax.UnclosedQuote && t.Kind != syntax.UnclosedComment; t = syntax.Scan(source, t.End) {
		if t.Kind == syntax.Comment && strings.HasPrefix(t.Text, "--") && strings.Contains(t.Text, "\n") {
			p.FailAt(t.Start, "a backslash at the end of a comment makes the next line part of it: remove the backslash")
			return
		}
	}
}

// enter guards each rule that can reach itself. The rule defers what it returns.
func (p *parser) enter() (leave func()) {
	if p.nesting++; p.nesting > maxNesting {
		p.FailAt(p.Token().Start, "queries are nested more than %d deep", maxNesting)
	}
	return func() { p.nesting-- }
}

// at reports whether some keywords or symbols come next.
func (p *parser) at(texts ...string) bool {
	for i, text := range texts {
		if !p.Peek(i).Is(text) {
			return false
		}
	}
	return true
}

// acceptAll moves past some keywords, if they all come next.
func (p *parser) acceptAll(texts ...string) bool {
	found := p.at(texts...)
	for i := 0; found && i < len(texts); i++ {
		p.Next()
	}
	return found
}

func isAny(t syntax.Token, keywords []string) bool { return slices.ContainsFunc(keywords, t.Is) }

func isName(t syntax.Token) bool { return t.Kind == syntax.Word || t.Kind == syntax.QuotedName }

func (p *parser) name(what string) string {
	switch t := p.Token(); {
	case t.Kind == syntax.String:
		p.Expected(what + "; a name takes backticks, as in " + expr.Quote(t.Text))
	case !isName(t):
		p.Expected(what)
	}
	return p.Next().Text
}

// path reads names with dots between them.
func (p *parser) path(what string) []string {
	names := []string{p.name(what)}
	for p.Accept(".") {
		names = append(names, p.name(what))
	}
	return names
}

// list reads one or more items with commas between them.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.Accept(",") {
		items = append(items, item())
	}
	return items
}

// enclosed is list within parentheses.
func enclosed[T any](p *parser, item func() T) []T {
	p.Require("(")
	defer p.Require(")")
	return list(p, item)
}

func (p *parser) columnNames() []string {
	return enclosed(p, func() string { return p.name("a column's name") })
}

// clause reads a keyword and its expression, or returns nil.
func (p *parser) clause(keyword string) *expr.Expr {
	if !p.Accept(keyword) {
		return nil
	}
	return p.Expression()
}

// clauseWords end an item or a relation, so they are an alias only after AS.
var clauseWords = strings.Fields(`FROM WHERE GROUP HAVING WINDOW QUALIFY ORDER SORT CLUSTER DISTRIBUTE LIMIT OFFSET FETCH UNION INTERSECT EXCEPT MINUS
	JOIN INNER CROSS LEFT RIGHT FULL OUTER SEMI ANTI NATURAL LATERAL ON USING SELECT WHEN SET INTO`)

func (p *parser) atAlias() bool {
	return p.Accept("AS") || isName(p.Token()) && !isAny(p.Token(), clauseWords)
}
