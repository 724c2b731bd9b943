package parse

import (
	"slices"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// WindowFunctions are those that are no aggregates, and need OVER.
var WindowFunctions = strings.Fields("row_number rank dense_rank percent_rank cume_dist ntile lag lead nth_value")

// Call is an aggregate or a window function. Its name is in lower case.
type Call struct {
	Name                  string
	Distinct, IgnoreNulls bool
	Filter                *expr.Expr
	// WithinGroup is the order in which the values are taken.
	WithinGroup []SortKey
	Over        *Window
}

// Window is what OVER says: the name of a window, or else its parts.
type Window struct {
	Name        string
	PartitionBy []*expr.Expr
	OrderBy     []SortKey
	// Frame is nil if it is not given.
	Frame *Frame
	text  string
}

// Frame is the rows around the current one that a function sees.
type Frame struct {
	// ByRange counts offsets in the values of the order, and not in rows.
	ByRange    bool
	Start, End Bound
}

// Bound is one end of a frame. Without an offset it is the current row, unless it is unbounded.
type Bound struct {
	Unbounded, Preceding bool
	Offset               *expr.Expr
}

// Spell implements expr.Extension.
func (c *Call) Spell(args []string) string {
	text := c.Name + "("
	if c.Distinct {
		text += "DISTINCT "
	}
	text += strings.Join(args, ", ") + ")"
	if c.Filter != nil {
		text += " FILTER (WHERE " + c.Filter.String() + ")"
	}
	if c.IgnoreNulls {
		text += " IGNORE NULLS"
	}
	if c.Over != nil {
		text += " OVER " + c.Over.text
	}
	return text
}

func (p *parser) call() *expr.Expr {
	c := &Call{Name: strings.ToLower(p.Next().Text)}
	p.Require("(")
	if c.Distinct = p.Accept("DISTINCT"); p.at("ALL") && !p.Peek(1).Is(")") {
		p.Next()
	}
	var args []*expr.Expr
	if !p.at(")") {
		args = list(p, p.Expression)
	}
	if c.IgnoreNulls = p.acceptAll("IGNORE", "NULLS"); p.at("ORDER", "BY") {
		p.FailAt(p.Token().Start, "an order follows the call, as in string_agg(s, ',') WITHIN GROUP (ORDER BY id)")
	}
	p.Require(")")
	if p.acceptAll("WITHIN", "GROUP", "(", "ORDER", "BY") {
		c.WithinGroup = list(p, func() SortKey { return p.sortKeyOf(args[:min(len(args), 1)]) })
		p.Require(")")
	}
	if p.acceptAll("FILTER", "(") {
		p.Require("WHERE")
		c.Filter = p.Expression()
		p.Require(")")
	}
	c.IgnoreNulls = !p.acceptAll("RESPECT", "NULLS") && p.acceptAll("IGNORE", "NULLS") || c.IgnoreNulls
	if p.Accept("OVER") {
		c.Over = p.window()
	} else if slices.Contains(WindowFunctions, c.Name) {
		p.Expected("OVER, as " + c.Name + " is a window function")
	}
	return expr.Extend(c, args...)
}

func (p *parser) namedWindows() map[string]*Window {
	windows := map[string]*Window{}
	for more := true; more; more = p.Accept(",") {
		start, name := p.Token().Start, strings.ToLower(p.name("a name for the window"))
		if p.Require("AS"); windows[name] != nil {
			p.FailAt(start, "the window %s is defined twice", name)
		}
		windows[name] = p.window()
	}
	return windows
}

func (p *parser) window() *Window {
	start, w := p.Token().Start, &Window{}
	switch {
	case !p.Accept("("):
		w.Name = strings.ToLower(p.name("a window"))
	case isName(p.Token()) && p.Peek(1).Is(")"):
		w.Name = strings.ToLower(p.Next().Text)
		p.Next()
	default:
		if p.acceptAll("PARTITION", "BY") {
			w.PartitionBy = list(p, p.Expression)
		}
		if p.acceptAll("ORDER", "BY") {
			w.OrderBy = list(p, p.sortKey)
		}
		if p.at("ROWS") || p.at("RANGE") {
			w.Frame = p.frame()
		}
		p.Require(")")
	}
	w.text = p.Since(start)
	return w
}

func (p *parser) frame() *Frame {
	start := p.Token().Start
	f := &Frame{ByRange: p.Next().Is("RANGE")}
	between := p.Accept("BETWEEN")
	if f.Start = p.bound(); between {
		p.Require("AND")
		f.End = p.bound()
	}
	if f.Start.Unbounded && !f.Start.Preceding || f.End.Unbounded && f.End.Preceding {
		p.FailAt(start, "a frame cannot start at UNBOUNDED FOLLOWING, or end at UNBOUNDED PRECEDING")
	}
	return f
}

func (p *parser) bound() (b Bound) {
	if p.acceptAll("CURRENT", "ROW") {
		return b
	}
	if b.Unbounded = p.Accept("UNBOUNDED"); !b.Unbounded {
		b.Offset = p.Operand()
	}
	if b.Preceding = p.Accept("PRECEDING"); !b.Preceding && !p.Accept("FOLLOWING") {
		p.Expected("PRECEDING or FOLLOWING")
	}
	return b
}
