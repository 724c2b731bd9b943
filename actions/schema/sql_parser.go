package schema

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/sql/syntax"
)

// sqlParser keeps its first error and then matches nothing more. It takes no comments
// outside expressions, or else the mistyped name a--b would stand for the column a.
type sqlParser struct {
	rest string
	err  error
}

func (p *sqlParser) fail(err error) {
	if p.err == nil {
		p.err = err
	}
	p.rest = ""
}

func (p *sqlParser) expected(what string) {
	if rest := strings.TrimSpace(p.rest); rest == "" {
		p.fail(fmt.Errorf("expected %s at the end", what))
	} else {
		p.fail(fmt.Errorf("expected %s at %.24q", what, rest))
	}
}

func (p *sqlParser) finish() error {
	if p.peek().Kind != syntax.End {
		p.expected("a comma or the end")
	}
	return p.err
}

func (p *sqlParser) peek() syntax.Token { return syntax.ScanName(p.rest, 0) }

// take moves past a token of the rest, and returns its text.
func (p *sqlParser) take(t syntax.Token) string {
	if p.rest = p.rest[t.End:]; t.Kind == syntax.UnclosedQuote {
		p.fail(fmt.Errorf("a %s is not closed", t.Text))
	}
	return t.Text
}

func (p *sqlParser) word() string {
	if t := p.peek(); t.Kind == syntax.Word {
		return p.take(t)
	}
	return ""
}

// accept may take the first part of a token, as of the <> in STRUCT<> and the .1 in a.1.
func (p *sqlParser) accept(symbol string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest[p.peek().Start:], symbol)
	return found
}

func (p *sqlParser) require(symbol string) {
	if !p.accept(symbol) {
		p.expected(strconv.Quote(symbol))
	}
}

// keywords consumes all of the words, or none.
func (p *sqlParser) keywords(words ...string) bool {
	start := p.rest
	for _, word := range words {
		if !strings.EqualFold(p.word(), word) {
			p.rest = start
			return false
		}
	}
	return true
}

func (p *sqlParser) name() string {
	t := p.peek()
	if t.Kind != syntax.Word && !strings.HasPrefix(p.rest[t.Start:], "`") {
		p.expected("a column name")
		return ""
	}
	return p.take(t)
}

// comment reads the text after COMMENT, in which a backslash stands for itself.
func (p *sqlParser) comment() string {
	t := syntax.ScanVerbatim(p.rest, 0)
	if !strings.HasPrefix(p.rest[t.Start:], "'") {
		p.expected(`"'"`)
		return ""
	}
	return p.take(t)
}

func (p *sqlParser) integer(bits int) int64 {
	start, sign := p.rest, ""
	if p.accept("-") {
		sign = "-"
	}
	n, err := strconv.ParseInt(sign+p.word(), 10, bits)
	if err != nil {
		p.rest = start
		p.expected("a whole number")
	}
	return n
}

func (p *sqlParser) fields(depth int) Schema {
	fields := Schema{p.field(depth)}
	for p.accept(",") {
		fields = append(fields, p.field(depth))
	}
	return fields
}

func (p *sqlParser) field(depth int) Field {
	f := Field{Name: p.name(), Nullable: true}
	p.accept(":")
	var bounded string
	if f.Type, bounded = p.dataType(depth); bounded != "" {
		f = f.With("__CHAR_VARCHAR_TYPE_STRING", bounded)
	}
	for hasSource := false; ; {
		switch {
		case p.keywords("NOT", "NULL"):
			f.Nullable = false
		case p.keywords("COMMENT"):
			f = f.With("comment", p.comment())
		case depth == 0 && p.valueSource(&f):
			if hasSource {
				p.fail(fmt.Errorf("column %s has more than one DEFAULT or GENERATED clause", QuoteName(f.Name)))
			}
			hasSource = true
		default:
			return f
		}
	}
}
