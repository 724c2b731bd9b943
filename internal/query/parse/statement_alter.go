package parse

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/syntax"
)

func (p *parser) alter() Statement {
	s := &Alter{target: target{p.table()}}
	switch {
	case p.acceptAll("DROP", "FEATURE"):
		return &DropFeature{s.target, p.featureName(), p.acceptAll("TRUNCATE", "HISTORY")}
	case p.acceptAll("ADD", "COLUMN"), p.acceptAll("ADD", "COLUMNS"):
		s.Steps = slices.Concat(maybeEnclosed(p, p.addColumn)...)
	case p.acceptAll("DROP", "COLUMN"), p.acceptAll("DROP", "COLUMNS"):
		ifExists := p.acceptAll("IF", "EXISTS")
		s.Steps = maybeEnclosed(p, func() Alteration { return Alteration{Kind: DropColumn, Column: p.columnPath(), IfExists: ifExists} })
	case p.Accept("ALTER"), p.Accept("CHANGE"):
		p.Accept("COLUMN")
		s.Steps = list(p, p.alterColumn)
	case p.acceptAll("UNSET", "TBLPROPERTIES"):
		p.acceptAll("IF", "EXISTS")
		s.Steps = enclosed(p, func() Alteration { return Alteration{Kind: UnsetProperty, Name: p.propertyKey()} })
	default:
		s.Steps = []Alteration{p.alteration()}
	}
	return s
}

// featureName reads one such as typeWidening-preview, with or without quotes.
func (p *parser) featureName() string {
	name := p.propertyKey()
	for p.Accept("-") {
		name += "-" + p.name("the rest of the feature's name")
	}
	return name
}

// alteration reads the forms that are one step.
func (p *parser) alteration() (a Alteration) {
	switch {
	case p.acceptAll("RENAME", "COLUMN"):
		a.Kind, a.Column = RenameColumn, p.columnPath()
		p.Require("TO")
		a.Name = p.name("the new name")
	case p.acceptAll("SET", "TBLPROPERTIES"):
		a.Kind, a.Properties = SetProperties, map[string]string{}
		p.properties(a.Properties)
	case p.acceptAll("ADD", "CONSTRAINT"):
		a = p.constraint()
	case p.acceptAll("DROP", "CONSTRAINT"):
		a.Kind, a.IfExists = DropConstraint, p.acceptAll("IF", "EXISTS")
		a.Name = p.name("the constraint's name")
	case p.acceptAll("CLUSTER", "BY"):
		if a.Kind = ClusterBy; !p.Accept("NONE") {
			a.ClusterBy = enclosed(p, p.columnPath)
		}
	case p.at("RENAME", "TO"), p.at("SET", "LOCATION"):
		p.refuse("moving a table", "deltactl catalog register gives it another name, and clone --deep makes a copy")
	case p.at("REPLACE", "COLUMNS"):
		p.refuse("REPLACE COLUMNS", "add, alter and drop them one by one")
	case p.Peek(1).Is("PARTITION"):
		p.refuse(strings.ToUpper(p.Token().Text)+" PARTITION", "partitions come and go with their rows")
	default:
		p.Expected("ADD, ALTER, RENAME or DROP COLUMN, SET or UNSET TBLPROPERTIES, ADD or DROP CONSTRAINT, CLUSTER BY or DROP FEATURE")
	}
	return a
}

func (p *parser) addColumn() []Alteration {
	path := p.columnPath()
	steps := []Alteration{{Kind: AddColumn, Column: path, Field: p.columnDefinition(path[len(path)-1])}}
	if p.at("FIRST") || p.at("AFTER") {
		steps = append(steps, p.position(path))
	}
	return steps
}

func (p *parser) position(column []string) Alteration {
	a := Alteration{Kind: MoveColumn, Column: column}
	if p.Next().Is("AFTER") {
		a.Name = p.name("a column's name")
	}
	return a
}

func (p *parser) alterColumn() Alteration {
	a := Alteration{Column: p.columnPath()}
	switch {
	case p.at("FIRST"), p.at("AFTER"):
		return p.position(a.Column)
	case p.Accept("TYPE"), p.acceptAll("SET", "DATA", "TYPE"):
		start := p.Token().Start
		to, err := schema.ParseType(p.definitionText())
		if a.Kind, a.Field.Type = SetType, to; err != nil {
			p.FailAt(start, "%v", err)
		}
	case p.Accept("COMMENT"):
		a.Kind, a.Text = SetColumnComment, p.text("a comment")
	case p.acceptAll("SET", "NOT", "NULL"):
		a.Kind = SetNotNull
	case p.acceptAll("DROP", "NOT", "NULL"):
		a.Kind = DropNotNull
	case p.acceptAll("SET", "DEFAULT"):
		a.Kind, a.Text = SetDefault, p.storedExpression()
	case p.acceptAll("DROP", "DEFAULT"):
		a.Kind = DropDefault
	case p.at("SYNC", "IDENTITY"):
		p.refuse("SYNC IDENTITY", "the counter follows only the values that the table generates")
	default:
		p.Expected("TYPE, COMMENT, FIRST, AFTER, SET or DROP NOT NULL, or SET or DROP DEFAULT")
	}
	return a
}

func (p *parser) constraint() Alteration {
	a := Alteration{Kind: AddConstraint, Name: p.name("a name for the constraint")}
	p.requireAll("CHECK", "(")
	a.Text = p.storedExpression()
	p.Require(")")
	return a
}

// storedExpression returns one for the table to keep: as it was written, unless it has parameters.
func (p *parser) storedExpression() string {
	start, parsed := p.Token().Start, p.Expression()
	text := p.Since(start)
	for t := syntax.Next(text, 0); t.Kind != syntax.End && p.Err() == nil; t = syntax.Next(text, t.End) {
		if t.Is("?") {
			return parsed.String()
		}
	}
	return text
}

func (p *parser) commentOn() *Alter {
	s := &Alter{target: target{p.table()}, Steps: []Alteration{{Kind: SetComment}}}
	if p.Require("IS"); !p.Accept("NULL") {
		s.Steps[0].Text = p.text("a comment")
	}
	return s
}
