package plan

import (
	"fmt"
	"strings"

	"github.com/delta/delta/internal/sql/expr"
)

// Explain returns a line for each step, with its inputs indented below it. Note adds to a step's line.
func (q *Query) Explain(note func(Node) string) (lines []string) {
	const longest = 400
	var describe func(n Node, indent string)
	describe = func(n Node, indent string) {
		text := strings.Join(strings.Fields(n.String()), " ")
		if short := fmt.Sprintf("%.*s", longest, text); short != text {
			text = short + "..."
		}
		if remark := note(n); remark != "" {
			text += "  -- " + remark
		}
		lines = append(lines, indent+text)
		for _, input := range n.Inputs() {
			describe(*input, indent+"  ")
		}
	}
	describe(q.Root, "")
	for _, s := range q.Scalars {
		lines = append(lines, s.Fixed.Name+":")
		describe(s.Root, "  ")
	}
	for _, s := range q.Shared {
		lines = append(lines, s.Name+":")
		describe(s.Root, "  ")
	}
	return lines
}

func names(columns []Column) string {
	all := make([]string, len(columns))
	for i, c := range columns {
		all[i] = c.Name
	}
	return strings.Join(all, ", ")
}

func order(keys []SortKey) string {
	all := make([]string, len(keys))
	for i, key := range keys {
		all[i] = key.Column.Name + key.String()
	}
	return strings.Join(all, ", ")
}

func clause(keyword string, e *expr.Expr) string {
	if e == nil {
		return ""
	}
	return " " + keyword + " " + e.String()
}
