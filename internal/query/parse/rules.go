package parse

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// The names by which a rule knows the version that it judges, and the one before.
const (
	Current  = "current"
	Previous = "previous"
)

// Rule is a named demand on a table.
type Rule struct {
	Name string
	// Text is the demand as it was written.
	Text string
	// Violations gives no row if the rule holds.
	Violations *Query
}

// Rules reads rules with semicolons between them.
func Rules(text string) (rules []Rule, _ error) {
	err := each(text, nil, "the end of the rule", func(p *parser) {
		p.Require("RULE")
		start, rule := p.Token().Start, Rule{Name: p.name("a name for the rule")}
		if slices.ContainsFunc(rules, func(other Rule) bool { return strings.EqualFold(other.Name, rule.Name) }) {
			p.FailAt(start, "there are two rules named %s", rule.Name)
		}
		start = p.Token().Start
		p.demand(&rule)
		rule.Text = p.Since(start)
		rules = append(rules, rule)
	})
	if err != nil {
		return nil, err
	}
	return rules, nil
}

func (p *parser) demand(rule *Rule) {
	s := &Select{From: &Table{Name: []string{Current}}}
	rule.Violations = &Query{Body: s}
	switch {
	case p.acceptAll("EVERY", "ROW"):
		s.Items, s.Where = []Item{{Value: expr.Extend(&Star{})}}, p.unless(p.Expression())
	case p.Accept("TABLE"):
		p.onTable(s, p.Expression())
	case p.Accept("UNIQUE"):
		p.unique(s, enclosed(p, p.Expression))
	case p.Accept("FRESH"):
		column := expr.Column(p.columnPath()...)
		p.Require("WITHIN")
		if age := p.Operand(); p.Err() == nil {
			p.onTable(s, expression("max(?) >= current_timestamp() - ?", column, age))
		}
	case p.acceptAll("NO", "ROWS"):
		rule.Violations = p.query()
	default:
		p.Expected("EVERY ROW, TABLE, UNIQUE, FRESH or NO ROWS")
	}
}

// unless is also true of null, as a CHECK constraint of Delta fails on that.
func (p *parser) unless(condition *expr.Expr) *expr.Expr {
	if p.Err() != nil {
		return nil
	}
	return expr.Build("? IS NOT TRUE", condition)
}

// onTable selects the sides of the condition's comparisons, which show why it fails.
func (p *parser) onTable(s *Select, condition *expr.Expr) {
	if s.Having = p.unless(condition); s.Having == nil {
		return
	}
	s.Items = []Item{{Value: countRows(), Aliases: []string{"num_rows"}}}
	for _, part := range condition.Conjuncts() {
		if part.Function() != "" || part.Extension() != nil {
			continue
		}
		for _, side := range part.Args() {
			isConstant := len(side.Args()) == 0 && side.Extension() == nil
			if !isConstant && !slices.ContainsFunc(s.Items, func(item Item) bool { return item.Value.Equal(side) }) {
				s.Items = append(s.Items, Item{Value: side})
			}
		}
	}
}

// unique leaves out keys with a null, as UNIQUE does in SQL.
func (p *parser) unique(s *Select, keys []*expr.Expr) {
	if p.Err() != nil {
		return
	}
	for _, key := range keys {
		if _, isNumber := key.Integer(); isNumber {
			p.FailAt(p.Token().Start, "UNIQUE takes columns, and not their positions")
		}
		s.Items, s.Where = append(s.Items, Item{Value: key}), expr.And(s.Where, expr.Build("? IS NOT NULL", key))
	}
	s.Items = append(s.Items, Item{Value: countRows(), Aliases: []string{"num_rows"}})
	s.GroupBy, s.Having = &Grouping{Sets: [][]*expr.Expr{keys}, Keys: keys}, expr.Build("? > 1", countRows())
}

func countRows() *expr.Expr { return expression("count(*)") }

// expression reads one that is known to be valid, with this grammar's calls.
func expression(template string, args ...any) *expr.Expr {
	return newParser(template, args).Expression()
}
