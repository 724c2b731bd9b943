package expr

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/delta/delta/internal/sql/syntax"
)

// cursor is a place among the tokens of an expression. It keeps its first error
// and then gives only the end token. It is a value, so a copy can look ahead.
type cursor struct {
	source string
	token  syntax.Token
	err    error
	// passed is where the last token that was read ends.
	passed      int
	inStatement bool
}

func (c *cursor) failAt(offset int, format string, args ...any) {
	if c.err == nil {
		place := "the end"
		if offset < len(c.source) {
			place = fmt.Sprintf("%.24q", c.source[offset:])
		}
		c.err = fmt.Errorf("invalid %s (%s): %s", c.position(offset), place, fmt.Sprintf(format, args...))
	}
	c.token = syntax.Token{Start: len(c.source), End: len(c.source)}
}

func (c *cursor) position(offset int) string {
	before := c.source[:offset]
	if !c.inStatement {
		return fmt.Sprintf("expression at position %d", utf8.RuneCountInString(before)+1)
	}
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return fmt.Sprintf("SQL at line %d, column %d", strings.Count(before, "\n")+1, utf8.RuneCountInString(line)+1)
}

// next returns the current token and moves past it.
func (c *cursor) next() syntax.Token {
	current := c.token
	c.passed = current.End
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
