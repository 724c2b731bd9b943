package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/syntax"
)

// This file refuses valid SQL that hardly ever means what was intended.

// searchFunctions look for their later arguments in their first.
var searchFunctions = strings.Fields(`startswith endswith contains instr regexp_like regexp_extract regexp_replace
	replace split split_part element_at array_contains nullif regexp_extract_all regexp_count regexp_substr regexp_instr
	array_position array_remove map_contains_key try_element_at substring_index`)

func (e *Expr) isDoubleQuoted() bool { return e.quote == '"' }

// checkQuotes refuses a double-quoted string that spells a column, as most other SQL dialects would read a name there.
// A lenient check passes one that is compared with a column, which is all that a stored constraint can afford.
func (b *binder) checkQuotes(e *Expr, lenient bool) error {
	if e.isDoubleQuoted() && b.spellsColumn(e) {
		return b.misquoted(e)
	}
	function := e.Function()
	searches := e.syntax == indexSyntax || function == "element_at" || lenient && slices.Contains(searchFunctions, function)
	besideColumn := searches && len(e.args) > 0 && e.args[0].contains((*Expr).IsColumn) || lenient && e.compares() && e.contains((*Expr).IsColumn)
	for i, arg := range e.args {
		isText := function == "named_struct" && i%2 == 0 || lenient && e.syntax == switchSyntax && i%2 == 1 && i < len(e.args)-1
		if (besideColumn || isText) && !arg.contains((*Expr).IsColumn) && !b.isQualified(arg) {
			continue
		}
		if err := b.checkQuotes(arg, lenient); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) hasColumn(name string) bool {
	return len(b.lookup(name, func(Relation) bool { return true })) > 0
}

// spellsColumn is for a string.
func (b *binder) spellsColumn(e *Expr) bool {
	_, err := b.resolve(strings.Split(e.value.(string), "."))
	return err == nil || b.hasColumn(e.value.(string))
}

// isQualified reports whether e is a string such as "s.id", which nobody means as text.
func (b *binder) isQualified(e *Expr) bool {
	if !e.isDoubleQuoted() {
		return false
	}
	alias, _, dotted := strings.Cut(strings.ToLower(e.value.(string)), ".")
	return dotted && slices.ContainsFunc(b.relations, func(r Relation) bool { return slices.Contains(r.Aliases, alias) })
}

func (b *binder) misquoted(e *Expr) error {
	text := e.value.(string)
	name := Quote(text)
	if !b.hasColumn(text) && b.spellsColumn(e) {
		name = strings.ReplaceAll(name, ".", "`.`")
	}
	return fmt.Errorf("double quotes make a string: in place of %.100q, write %.200s for a column, or %.200s for the text", text, name, Literal(stringType, text))
}

// AsMeant reads the double quotes of a stored constraint as delta-rs does, as those of a name, where a string would check nothing.
func AsMeant(constraint string, table Relation) string {
	e, err := (&parser{cursor: cursor{source: constraint}, notesQuotes: true}).parse()
	if err != nil || (&binder{relations: []Relation{table}}).checkQuotes(e, true) == nil {
		return constraint
	}
	named, err := Bind(e.Replace(func(part *Expr) *Expr {
		if part.isDoubleQuoted() {
			return Column(part.value.(string))
		}
		return nil
	}), table)
	if err != nil {
		return constraint
	}
	return named.Expr().String()
}

// checkEscapes refuses a backslash that Spark would drop, as that of '\d' or 'C:\data' was meant to stay.
func (p *parser) checkEscapes(t syntax.Token) {
	if escape := syntax.DroppedEscape(p.source[t.Start:t.End]); escape != "" {
		p.failAt(t.Start, "%s is no escape in a string: double the backslash, or write r before the quote", escape)
	}
}

var errNoColumn = errors.New("the predicate names no column, so it holds for every row or for none: put a column's name in backticks, or say true or false")

// CheckSelective refuses a predicate that is to remove or change rows, and
// would reach all or none of them without plainly saying so, or other rows each time.
func CheckSelective(e *Expr, relations ...Relation) error {
	if e == nil || e.syntax == literalSyntax && e.typ.Equal(booleanType) {
		return nil
	}
	if err := e.CheckRepeatable("a condition for changing rows"); err != nil {
		return err
	}
	b := &binder{relations: relations}
	e = b.preferColumns(e)
	if err := CheckSidesDiffer(e, relations...); err != nil {
		return err
	}
	mayBeName := func(part *Expr) bool { return part.isDoubleQuoted() || part.quote != 0 && b.spellsColumn(part) }
	blind := e.find(func(part *Expr) bool {
		return part.compares() && part.contains(mayBeName) && !part.contains((*Expr).IsColumn)
	})
	switch {
	case blind.contains((*Expr).isDoubleQuoted):
		return errs.BadExpression(b.misquoted(blind.find((*Expr).isDoubleQuoted)))
	case blind != nil:
		e = blind
	case e.contains((*Expr).IsColumn):
		return nil
	}
	return errs.BadExpression(inExpr(e, errNoColumn))
}
