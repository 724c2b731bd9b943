package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// sqlParser keeps its first error and then matches nothing more.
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
	if p.skipSpace(); p.rest == "" {
		p.fail(fmt.Errorf("expected %s at the end", what))
		return
	}
	p.fail(fmt.Errorf("expected %s at %.24q", what, p.rest))
}

func (p *sqlParser) finish() error {
	if p.skipSpace(); p.rest != "" {
		p.expected("a comma or the end")
	}
	return p.err
}

func (p *sqlParser) skipSpace() { p.rest = strings.TrimSpace(p.rest) }

func (p *sqlParser) word() string {
	p.skipSpace()
	end := strings.IndexFunc(p.rest, endsWord)
	if end < 0 {
		end = len(p.rest)
	}
	word := p.rest[:end]
	p.rest = p.rest[end:]
	return word
}

func (p *sqlParser) accept(symbol string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, symbol)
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

// quoted reads up to the closing quote; a doubled one stands for itself.
func (p *sqlParser) quoted(quote string) string {
	var text strings.Builder
	for {
		part, rest, closed := strings.Cut(p.rest, quote)
		if !closed {
			p.fail(fmt.Errorf("a %s is not closed", quote))
			return ""
		}
		text.WriteString(part)
		var doubled bool
		if p.rest, doubled = strings.CutPrefix(rest, quote); !doubled {
			return text.String()
		}
		text.WriteString(quote)
	}
}

func (p *sqlParser) name() string {
	if p.accept("`") {
		return p.quoted("`")
	}
	name := p.word()
	if name == "" {
		p.expected("a column name")
	}
	return name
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
			p.require("'")
			f = f.With("comment", p.quoted("'"))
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
