package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file refuses valid SQL that hardly ever means what was intended.

// searchFunctions look for their later arguments in their first.
var searchFunctions = strings.Fields(`startswith endswith contains instr regexp_like regexp_extract regexp_replace
	replace split split_part element_at array_contains nullif`)

func (e *Expr) isDoubleQuoted() bool { return e.doubleQuoted }

// checkQuotes refuses a double-quoted string that spells a column and is
// compared with none, as most other SQL dialects would read a name there.
func (b *binder) checkQuotes(e *Expr) error {
	if e.doubleQuoted && b.spellsColumn(e.value.(string)) {
		return misquoted(e)
	}
	function := ""
	if e.syntax == callSyntax {
		function = strings.ToLower(e.name)
	}
	searches := e.syntax == indexSyntax || slices.Contains(searchFunctions, function)
	besideColumn := searches && len(e.args) > 0 && e.args[0].contains((*Expr).IsColumn) || e.compares() && e.contains((*Expr).IsColumn)
	for i, arg := range e.args {
		isText := function == "named_struct" && i%2 == 0 || e.syntax == switchSyntax && i%2 == 1 && i < len(e.args)-1
		if (besideColumn || isText) && !arg.contains((*Expr).IsColumn) {
			continue
		}
		if err := b.checkQuotes(arg); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) spellsColumn(text string) bool {
	if len(b.lookup(text, func(Relation) bool { return true })) > 0 {
		return true
	}
	_, err := b.resolve(strings.Split(text, "."))
	return err == nil
}

func misquoted(e *Expr) error {
	text := e.value.(string)
	return fmt.Errorf("double quotes make a string: in place of %.100q, write %.200s for a column, or %.200s for the text",
		text, Quote(text), Literal(stringType, text))
}

// CheckSelective refuses a predicate that is to remove or change rows, and
// would reach all or none of them without plainly saying so.
func CheckSelective(e *Expr) error {
	if e == nil || e.syntax == literalSyntax && e.typ.Equal(booleanType) {
		return nil
	}
	blind := e.find(func(part *Expr) bool {
		return part.compares() && part.contains((*Expr).isDoubleQuoted) && !part.contains((*Expr).IsColumn)
	})
	switch {
	case blind != nil:
		return misquoted(blind.find((*Expr).isDoubleQuoted))
	case e.contains((*Expr).IsColumn):
		return nil
	}
	return inExpr(e, errors.New("the predicate names no column, so it holds for every row or for none: put a column's name in backticks, or say true or false"))
}
