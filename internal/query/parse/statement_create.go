package parse

import (
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/table/property"
)

func (p *parser) create() *Create {
	s := &Create{MustExist: p.Next().Is("REPLACE"), Properties: map[string]string{}}
	if s.Replaces = s.MustExist || p.acceptAll("OR", "REPLACE"); !p.Accept("TABLE") {
		p.refuse("CREATE "+strings.ToUpper(p.Token().Text), "only a TABLE can be created, and WITH names a query")
	}
	s.IfNotExists = !s.Replaces && p.acceptAll("IF", "NOT", "EXISTS")
	if p.at("IF", "NOT", "EXISTS") {
		p.FailAt(p.Token().Start, "give REPLACE or IF NOT EXISTS, not both")
	}
	if s.table = p.table(); p.at("(") && !p.atSubquery() {
		p.tableElements(s)
	}
	for seen := map[string]bool{}; ; {
		t := p.Token()
		if !p.tableClause(s) {
			break
		}
		if word := strings.ToUpper(t.Text); seen[word] {
			p.FailAt(t.Start, "%s is given twice", word)
		} else {
			seen[word] = true
		}
	}
	if start := p.Token().Start; p.Accept("AS") || p.at("(") || isAny(p.Token(), queryStarts) {
		if s.Query = p.query(); s.Columns != nil {
			p.FailAt(start, "a table takes its columns from a list or from a query, not both: use CAST and AS in the query")
		}
	}
	return s
}

func (p *parser) tableElements(s *Create) {
	p.Require("(")
	for more := true; more; more = p.Accept(",") {
		switch start := p.Token().Start; {
		case p.at("CONSTRAINT") && p.Peek(2).Is("CHECK"):
			p.Next()
			c := p.constraint()
			p.setProperty(s.Properties, start, property.ConstraintPrefix+strings.ToLower(c.Name), c.Text)
		case p.at("PRIMARY", "KEY"), p.at("FOREIGN", "KEY"), p.at("UNIQUE", "("), p.at("CHECK", "("), p.at("CONSTRAINT") && isAny(p.Peek(2), keyWords):
			p.refuse("this kind of constraint", "there are NOT NULL and CONSTRAINT name CHECK (...)")
		default:
			s.Columns = append(s.Columns, p.columnDefinition(p.name("a column's name")))
		}
	}
	p.Require(")")
}

var keyWords = []string{"PRIMARY", "FOREIGN", "UNIQUE"}

// tableClause reports whether there was one.
func (p *parser) tableClause(s *Create) bool {
	switch {
	case p.Accept("USING"):
		if !p.Accept("DELTA") {
			p.refuse("USING "+p.Token().Text, "every table is a Delta table")
		}
	case p.acceptAll("PARTITIONED", "BY"):
		s.PartitionBy = enclosed(p, p.partitionItem)
	case p.acceptAll("CLUSTER", "BY"):
		s.ClusterBy = enclosed(p, p.columnPath)
	case p.Accept("TBLPROPERTIES"):
		p.properties(s.Properties)
	case p.Accept("COMMENT"):
		s.Comment = p.text("a comment")
	case p.Accept("LOCATION"):
		if p.Token().Kind != syntax.String {
			p.Expected("a path in quotes")
		}
		s.Location = p.table().Path
	case p.at("SHALLOW", "CLONE"), p.at("DEEP", "CLONE"), p.at("CLONE"):
		p.refuse("CLONE", "use deltactl clone")
	case isAny(p.Token(), []string{"LIKE", "OPTIONS", "CLUSTERED", "STORED"}):
		p.refuse(strings.ToUpper(p.Token().Text), "a table takes columns, PARTITIONED BY, CLUSTER BY, TBLPROPERTIES, COMMENT and LOCATION")
	default:
		return false
	}
	return true
}

// partitionItem reads a column's name, or the text of a transform such as bucket(16, id).
func (p *parser) partitionItem() string {
	if start := p.Token().Start; p.Peek(1).Is("(") {
		p.Expression()
		return p.Since(start)
	}
	return p.name("a column's name")
}

func (p *parser) properties(into map[string]string) {
	p.Require("(")
	for more := true; more; more = p.Accept(",") {
		start, key := p.Token().Start, p.propertyKey()
		p.Accept("=")
		switch t := p.Token(); {
		case t.Kind == syntax.String, t.Kind == syntax.Number:
			p.setProperty(into, start, key, p.Next().Text)
		case t.Is("true"), t.Is("false"):
			p.setProperty(into, start, key, strings.ToLower(p.Next().Text))
		default:
			p.Expected("a value in quotes")
		}
	}
	p.Require(")")
}

func (p *parser) setProperty(into map[string]string, start int, key, value string) {
	if _, given := into[key]; given {
		p.FailAt(start, "%s is given twice", key)
	}
	into[key] = value
}

func (p *parser) propertyKey() string {
	if t := p.Token(); t.Kind == syntax.String && t.Text != "" {
		return p.Next().Text
	}
	return strings.Join(p.path("a property's name"), ".")
}

// columnDefinition reads what follows a column's name, by the one grammar of package schema.
func (p *parser) columnDefinition(name string) schema.Field {
	start := p.Token().Start
	columns, err := schema.Parse(schema.QuoteName(name) + " " + p.definitionText())
	if err != nil {
		p.FailAt(start, "%v", err)
		return schema.Field{}
	}
	return columns[0]
}

// definitionText returns a type and the clauses after it as package schema reads them: without comments, and without escapes in a COMMENT.
func (p *parser) definitionText() string {
	var text strings.Builder
	var previous syntax.Token
	for brackets, angles := 0, 0; !p.atEnd(); previous = p.Next() {
		t := p.Token()
		switch {
		case brackets+angles == 0 && isAny(t, []string{",", ")", "FIRST", "AFTER"}):
			return text.String()
		case t.Is("?"):
			p.FailAt(t.Start, "a column's definition cannot have a parameter")
		case t.Is("("), t.Is("["):
			brackets++
		case t.Is(")"), t.Is("]"):
			brackets--
		case t.Is("<") && isAny(previous, []string{"ARRAY", "MAP", "STRUCT"}):
			angles++
		case t.Kind == syntax.Symbol && strings.Trim(t.Text, ">") == "":
			angles = max(angles-len(t.Text), 0)
		}
		if t.Start > previous.End {
			text.WriteByte(' ')
		}
		if t.Kind == syntax.String && previous.Is("COMMENT") {
			text.WriteString("'" + strings.ReplaceAll(t.Text, "'", "''") + "'")
		} else {
			text.WriteString(p.Source()[t.Start:t.End])
		}
	}
	return text.String()
}
