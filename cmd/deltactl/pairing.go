package main

import (
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
)

// pairing is a column that only the source has, with the type of a column of the
// table that a merge equates it with or stores it in.
type pairing struct {
	schema.Field
	inCondition bool
}

// pairedColumns returns the source's columns whose types a merge's SQL settles. Inferring
// them would make 00123 match 123, and store 1.10 as "1.1". A column with other uses
// is left to inference, as a type would change their meaning, unless it is a text key.
func pairedColumns(table schema.Schema, sql ...string) (settled schema.Schema) {
	var all []pairing
	mentions := map[string]int{}
	for _, text := range sql {
		tokens, _ := lexSQL(text) // faults have been reported
		all = append(all, pairings(table, tokens)...)
		for i := range tokens {
			mentions[strings.ToLower(sourceName(tokens[i:i+1]))]++
		}
	}
	for _, p := range all {
		alike := 0
		for _, other := range all {
			if strings.EqualFold(other.Name, p.Name) && other.Type.Equal(p.Type) {
				alike++
			}
		}
		isTextKey := p.inCondition && p.Type.Kind == schema.String
		if settled.Index(p.Name) < 0 && (isTextKey || alike == mentions[strings.ToLower(p.Name)]) {
			settled = append(settled, p.Field)
		}
	}
	return settled
}

func pairings(table schema.Schema, sql phrase) (found []pairing) {
	pair := func(target, source phrase, inCondition bool) {
		if !target.take("t", ".") {
			target.take("target", ".")
		}
		path, err := meta.ResolveText(table, target.String())
		if name := sourceName(source); err == nil && name != "" && table.Index(name) < 0 {
			found = append(found, pairing{schema.Field{Name: name, Type: path[len(path)-1].Type, Nullable: true}, inCondition})
		}
	}
	condition, action, _ := sql.cut("THEN")
	for _, sides := range equatedPaths(condition) {
		pair(sides[0], sides[1], true)
		pair(sides[1], sides[0], true)
	}
	for _, sides := range equatedPaths(action) {
		pair(sides[0], sides[1], false)
	}
	columns, values, _ := insertLists(action)
	for i := range min(len(columns), len(values)) {
		pair(columns[i], values[i], false)
	}
	return found
}

// sourceName returns the name in s.name or name, and otherwise "".
func sourceName(p phrase) string {
	if !p.take("s", ".") {
		p.take("source", ".")
	}
	if parsed, err := expr.Parse(p.String()); err == nil && len(p) == 1 && len(parsed.Names()) == 1 {
		return parsed.Names()[0][0]
	}
	return ""
}

// separators end the side of a comparison or an assignment.
var separators = strings.Fields("( ) , AND OR NOT THEN SET")

// equatedPaths finds each a = b, a == b and a <=> b whose sides are bare paths.
func equatedPaths(p phrase) (pairs [][2]phrase) {
	for len(p) > 0 {
		end := slices.IndexFunc(p, func(t token) bool { return slices.ContainsFunc(separators, t.is) })
		if end < 0 {
			end = len(p)
		}
		isCall := end < len(p) && p[end].is("(")
		for _, operator := range []string{"=", "==", "<=>"} {
			if left, right, _ := p[:end].cut(operator); !isCall && left.isPath() && right.isPath() {
				pairs = append(pairs, [2]phrase{left, right})
			}
		}
		p = p[min(end+1, len(p)):]
	}
	return pairs
}
