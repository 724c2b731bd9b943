package schema

import (
	"fmt"
	"strings"

	"github.com/delta/delta/internal/sql/syntax"
)

// valueSource reads a clause that says where a column's values come from, if one is next.
func (p *sqlParser) valueSource(f *Field) bool {
	switch {
	case p.keywords("DEFAULT"):
		*f = f.With("CURRENT_DEFAULT", p.expression(true))
	case p.keywords("GENERATED", "ALWAYS", "AS", "IDENTITY"):
		*f = p.identity(*f).With("delta.identity.allowExplicitInsert", false)
	case p.keywords("GENERATED", "BY", "DEFAULT", "AS", "IDENTITY"):
		*f = p.identity(*f).With("delta.identity.allowExplicitInsert", true)
	case p.keywords("GENERATED", "ALWAYS", "AS"):
		p.require("(")
		*f = f.With("delta.generationExpression", p.expression(false))
		p.require(")")
	case p.keywords("GENERATED"):
		p.expected("ALWAYS AS or BY DEFAULT AS IDENTITY")
	default:
		return false
	}
	return true
}

func (p *sqlParser) identity(f Field) Field {
	start, step := int64(1), int64(1)
	if p.accept("(") {
		if p.keywords("START", "WITH") {
			start = p.integer(64)
		}
		if p.keywords("INCREMENT", "BY") {
			step = p.integer(64)
		}
		p.require(")")
	}
	if f.Type.Kind != Long {
		p.fail(fmt.Errorf("the identity column %s must be BIGINT", QuoteName(f.Name)))
	} else if step == 0 {
		p.fail(fmt.Errorf("the identity column %s cannot have an increment of 0", QuoteName(f.Name)))
	}
	return f.With("delta.identity.start", start).With("delta.identity.step", step)
}

// expression returns the text up to a comma or closing bracket outside brackets
// and quotes. A bare expression also ends at the column's next clause.
func (p *sqlParser) expression(bare bool) string {
	start, text := p.rest, ""
	for depth := 0; ; {
		t := syntax.Scan(p.rest, 0)
		closes := t.Is(")") || t.Is("]")
		if t.Kind == syntax.End || depth == 0 && (closes || t.Is(",") || bare && p.atClause()) {
			break
		}
		if p.take(t); closes {
			depth--
		} else if t.Is("(") || t.Is("[") {
			depth++
		}
		// A comment at the end would swallow whatever an engine puts after the expression.
		if t.Kind != syntax.Comment {
			text = strings.TrimSpace(start[:len(start)-len(p.rest)])
		}
	}
	if text == "" {
		p.expected("an expression")
	}
	return text
}

func (p *sqlParser) atClause() bool {
	ahead := *p
	return ahead.keywords("NOT", "NULL") || ahead.keywords("COMMENT") || ahead.keywords("GENERATED") || ahead.keywords("DEFAULT")
}
