package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
)

// token is a piece of SQL.
type token struct {
	syntax.Token
	// written is the token as it stands in the source, after the space and comments in before.
	before, written string
	// depth counts the brackets and CASE expressions around it.
	depth int
	// member says that it is a word after a dot, and so no keyword.
	member bool
}

// phrase is SQL, understood just well enough to cut a statement into expressions.
type phrase []token

var closers = map[string]string{"(": ")", "[": "]", "CASE": "END"}

func lexSQL(sql string) (phrase, error) {
	tokens, _, err := lexUntil(sql, "")
	return tokens, err
}

// lexItem reads the first item of a list. The rest starts with a comma, or is empty.
func lexItem(list string) (item phrase, rest string, err error) { return lexUntil(list, ",") }

func lexUntil(sql, last string) (phrase, string, error) {
	var tokens phrase
	var awaited []string
	end := 0
	for next := syntax.Next(sql, 0); next.Kind != syntax.End; next = syntax.Next(sql, end) {
		t := token{Token: next, before: sql[end:next.Start], written: sql[next.Start:next.End]}
		t.member = t.Kind == syntax.Word && len(tokens) > 0 && tokens[len(tokens)-1].Is(".")
		switch {
		case t.Is(last) && len(awaited) == 0:
			return tokens, sql[t.Start:], nil
		case t.Kind == syntax.UnclosedQuote:
			return nil, "", fmt.Errorf("the quote %s is not closed", t.Text)
		case len(awaited) > 0 && t.is(awaited[len(awaited)-1]):
			awaited = awaited[:len(awaited)-1]
		case t.Is(")") || t.Is("]"):
			return nil, "", fmt.Errorf("unexpected %s", t.Text)
		}
		t.depth = len(awaited)
		for opener, closer := range closers {
			if t.is(opener) {
				awaited = append(awaited, closer)
			}
		}
		tokens, end = append(tokens, t), t.End
	}
	if len(awaited) > 0 {
		return nil, "", errors.New("a closing " + awaited[len(awaited)-1] + " is missing")
	}
	return tokens, "", nil
}

func (t token) is(word string) bool { return t.Is(word) && !t.member }

func (p phrase) String() string {
	var text strings.Builder
	for i, t := range p {
		if i > 0 {
			text.WriteString(t.before)
		}
		text.WriteString(t.written)
	}
	return text.String()
}

// take moves past some words, if the phrase begins with them.
func (p *phrase) take(words ...string) bool {
	if len(*p) < len(words) || !slices.EqualFunc((*p)[:len(words)], words, token.is) {
		return false
	}
	*p = (*p)[len(words):]
	return true
}

func (p phrase) is(words ...string) bool { return slices.EqualFunc(p, words, token.is) }

// cut parts the phrase at the first such word that is not nested within it.
func (p phrase) cut(word string) (before, after phrase, found bool) {
	i := slices.IndexFunc(p, func(t token) bool { return t.depth == p[0].depth && t.is(word) })
	if i < 0 {
		return p, nil, false
	}
	return p[:i], p[i+1:], true
}

// items parts a list at its commas.
func (p phrase) items() (items []phrase) {
	for more := true; more; {
		var item phrase
		item, p, more = p.cut(",")
		items = append(items, item)
	}
	return items
}

// inParentheses returns the inside of a phrase that is one pair of them.
func (p phrase) inParentheses() (phrase, bool) {
	group, rest, closed := p.cut(")")
	return group[min(1, len(group)):], closed && len(rest) == 0 && len(group) > 0 && group[0].is("(")
}

// isPath reports whether the phrase is names with dots between them.
func (p phrase) isPath() bool {
	_, err := schema.ParsePath(p.String())
	return err == nil
}
