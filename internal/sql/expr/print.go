package expr

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
)

// keywords need backticks to be sure to stay names.
var keywords = strings.Fields(`AND OR NOT CASE WHEN THEN ELSE END NULL TRUE FALSE IN IS BETWEEN LIKE ILIKE RLIKE
	REGEXP ESCAPE DIV AS FROM FOR INTERVAL CURRENT_DATE CURRENT_TIMESTAMP BOTH LEADING TRAILING`)

func quotePath(path []string) string {
	parts := make([]string, len(path))
	for i, name := range path {
		if parts[i] = schema.QuoteName(name); slices.Contains(keywords, strings.ToUpper(name)) {
			parts[i] = Quote(name)
		}
	}
	return strings.Join(parts, ".")
}

// String returns SQL that parses back to the same expression, with parameters
// filled in. Nil, which filters nothing, is TRUE.
func (e *Expr) String() string {
	if e == nil {
		return "TRUE"
	}
	var p printer
	p.operand("", e, orLevel)
	return p.String()
}

func (e *Expr) level() int {
	switch e.syntax {
	case chainSyntax:
		if e.name == "OR" {
			return orLevel
		}
		return andLevel
	case notSyntax:
		if e.args[0].takesNot() {
			return predicateLevel
		}
		return notLevel
	case isSyntax, inSyntax, betweenSyntax, likeSyntax:
		return predicateLevel
	case binarySyntax:
		return binaryLevels[e.name]
	case unarySyntax, intervalSyntax:
		return unaryLevel
	case literalSyntax: // a sign or a dot next to a number would join it
		if isNumeric(e.typ) {
			return unaryLevel
		}
	}
	return primaryLevel
}

// takesNot reports whether e has a place of its own for NOT, as in IS NOT NULL.
func (e *Expr) takesNot() bool {
	return e.syntax == isSyntax || e.syntax == inSyntax || e.syntax == betweenSyntax || e.syntax == likeSyntax
}

type printer struct{ strings.Builder }

// operand writes prefix and e, in parentheses if e binds looser than level.
func (p *printer) operand(prefix string, e *Expr, level int) {
	p.WriteString(prefix)
	if e.level() >= level {
		p.expression(e)
		return
	}
	p.WriteByte('(')
	p.expression(e)
	p.WriteByte(')')
}

func (p *printer) list(items []*Expr, separator string, level int) {
	prefix := ""
	for _, item := range items {
		p.operand(prefix, item, level)
		prefix = separator
	}
}

func (p *printer) arguments(prefix string, items []*Expr) {
	p.WriteString(prefix + "(")
	p.list(items, ", ", orLevel)
	p.WriteByte(')')
}

func (p *printer) expression(e *Expr) {
	switch e.syntax {
	case literalSyntax:
		p.WriteString(Literal(e.typ, e.value))
	case intervalSyntax:
		p.WriteString(mixedIntervalText(e))
	case columnSyntax:
		p.WriteString(quotePath(e.path))
	case variableSyntax:
		p.WriteString(quotePath([]string{e.name}))
	case lambdaSyntax:
		p.lambda(e)
	case fieldSyntax:
		p.operand("", e.args[0], primaryLevel)
		p.WriteString("." + quotePath([]string{e.name}))
	case indexSyntax:
		p.operand("", e.args[0], primaryLevel)
		p.operand("[", e.args[1], orLevel)
		p.WriteByte(']')
	case extensionSyntax:
		args := make([]string, len(e.args))
		for i, arg := range e.args {
			args[i] = arg.String()
		}
		p.WriteString(e.extension.Spell(args))
	case callSyntax:
		if unit, found := e.unit(); found {
			p.arguments(e.name, []*Expr{Column(unit), e.args[1], e.args[2]})
			return
		}
		level := orLevel
		if e.Function() == "position" { // where IN has a meaning of its own
			level = comparisonLevel
		}
		p.WriteString(e.name + "(")
		p.list(e.args, ", ", level)
		p.WriteByte(')')
	case castSyntax:
		p.operand(e.name+"(", e.args[0], orLevel)
		p.WriteString(" AS " + e.typ.String() + ")")
	case caseSyntax, switchSyntax:
		p.caseBody(e)
	case unarySyntax:
		p.operand(e.name, e.args[0], primaryLevel)
	case binarySyntax:
		p.operand("", e.args[0], e.level())
		p.operand(" "+e.name+" ", e.args[1], e.level()+1)
	case chainSyntax:
		p.list(e.args, " "+e.name+" ", e.level()+1)
	case notSyntax:
		if e.args[0].takesNot() {
			p.predicate(e.args[0], "NOT ")
		} else {
			p.operand("NOT ", e.args[0], unaryLevel)
		}
	default:
		p.predicate(e, "")
	}
}

func (p *printer) predicate(e *Expr, not string) {
	const level = comparisonLevel + 1
	p.operand("", e.args[0], level)
	switch e.syntax {
	case isSyntax:
		p.WriteString(" IS " + not + e.name)
	case inSyntax:
		p.arguments(" "+not+"IN ", e.args[1:])
	case betweenSyntax:
		p.WriteString(" " + not + "BETWEEN ")
		p.list(e.args[1:], " AND ", level)
	default:
		name := e.name
		if not != "" {
			name = not + e.nameUnderNot()
		}
		if p.WriteString(" " + name + " "); strings.Contains(e.name, " ") {
			p.arguments("", e.args[1:])
		} else {
			p.list(e.args[1:], " ESCAPE ", level)
		}
	}
}

func (p *printer) caseBody(e *Expr) {
	p.WriteString("CASE")
	args := e.args
	if e.syntax == switchSyntax {
		p.operand(" ", args[0], orLevel)
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		p.operand(" WHEN ", args[0], orLevel)
		p.operand(" THEN ", args[1], orLevel)
	}
	if len(args) > 0 {
		p.operand(" ELSE ", args[0], orLevel)
	}
	p.WriteString(" END")
}

// Quote spells any text as a name that SQL cannot take for a keyword.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
