package expr

import (
	"fmt"
	"unicode/utf8"

	"github.com/delta/delta/internal/sql/syntax"
)

// cursor is a place among the tokens of an expression. It keeps its first error
// and then gives only the end token. It is a value, so a copy can look ahead.
type cursor struct {
	source string
	token  syntax.Token
	err    error
}

func (c *cursor) failAt(offset int, format string, args ...any) {
	if c.err == nil {
		place := "the end"
		if offset < len(c.source) {
			place = fmt.Sprintf("%.24q", c.source[offset:])
		}
		position := utf8.RuneCountInString(c.source[:offset]) + 1
		c.err = fmt.Errorf("invalid expression at position %d (%s): %s", position, place, fmt.Sprintf(format, args...))
	}
	c.token = syntax.Token{Start: len(c.source), End: len(c.source)}
}

// next returns the current token and moves past it.
func (c *cursor) next() syntax.Token {
	current := c.token
	switch c.token = syntax.Next(c.source, current.End); c.token.Kind {
	case syntax.UnclosedQuote:
		c.failAt(c.token.Start, "the quote is not closed")
	case syntax.UnclosedComment:
		c.failAt(c.token.Start, "the comment is not closed")
	case syntax.Unknown:
		c.failAt(c.token.Start, "unexpected character")
	}
	return current
}

func (c cursor) peek(distance int) syntax.Token {
	for range distance {
		c.next()
	}
	return c.token
}
