package parse

import (
	"slices"

	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/sql/syntax"
)

type keySet = []*expr.Expr

func (p *parser) grouping() *Grouping {
	if next := p.Peek(1); p.at("ALL") && (next.Kind == syntax.End || next.Is(")") || next.Is(";") || isAny(next, clauseWords)) {
		p.Next()
		return &Grouping{All: true}
	}
	g := &Grouping{Sets: []keySet{nil}}
	for more := true; more; more = p.Accept(",") {
		g.Sets = p.product(g.Sets, p.groupingElement(g))
	}
	var each []keySet
	for _, key := range g.Keys {
		each = append(each, keySet{key})
	}
	switch {
	case g.Analytic:
	case p.acceptAll("WITH", "ROLLUP"):
		g.Analytic, g.Sets = true, p.rollup(each)
	case p.acceptAll("WITH", "CUBE"):
		g.Analytic, g.Sets = true, p.cube(each)
	case p.at("GROUPING", "SETS"):
		g.Sets = p.groupingElement(g)
	}
	return g
}

func (p *parser) groupingElement(g *Grouping) []keySet {
	defer p.enter()()
	keys := func() keySet { return p.keySet(g) }
	switch {
	case p.at("ROLLUP", "("):
		p.Next()
		g.Analytic = true
		return p.rollup(enclosed(p, keys))
	case p.at("CUBE", "("):
		p.Next()
		g.Analytic = true
		return p.cube(enclosed(p, keys))
	case p.acceptAll("GROUPING", "SETS"):
		g.Analytic = true
		return slices.Concat(enclosed(p, func() []keySet { return p.groupingElement(g) })...)
	}
	return []keySet{keys()}
}

// keySet reads a key, or some in parentheses.
func (p *parser) keySet(g *Grouping) keySet {
	if p.acceptAll("(", ")") {
		return nil
	}
	enclosed := p.at("(")
	set := keySet{p.Expression()}
	if enclosed && set[0].Function() == "struct" {
		set = set[0].Args()
	}
	g.Keys = append(g.Keys, set...)
	return set
}

func (p *parser) checkSets(count int) bool {
	if count > maxGroupingSets {
		p.FailAt(p.Token().Start, "there are more than %d grouping sets", maxGroupingSets)
	}
	return count <= maxGroupingSets
}

func (p *parser) product(left, right []keySet) (sets []keySet) {
	if len(left) == 1 && len(right) == 1 {
		return []keySet{append(left[0], right[0]...)}
	}
	if !p.checkSets(len(left) * len(right)) {
		return nil
	}
	for _, first := range left {
		for _, second := range right {
			sets = append(sets, slices.Concat(first, second))
		}
	}
	return sets
}

func (p *parser) rollup(levels []keySet) (sets []keySet) {
	for kept := len(levels); kept >= 0 && p.checkSets(len(levels)+1); kept-- {
		sets = append(sets, slices.Concat(levels[:kept]...))
	}
	return sets
}

func (p *parser) cube(sides []keySet) []keySet {
	sets := []keySet{nil}
	for _, side := range sides {
		sets = p.product(sets, []keySet{side, nil})
	}
	return sets
}
