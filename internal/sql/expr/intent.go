package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/internal/base/errs"
)

// This file refuses valid SQL that hardly ever means what was intended.

// searchFunctions look for their later arguments in their first.
var searchFunctions = strings.Fields(`startswith endswith contains instr regexp_like regexp_extract regexp_replace
	replace split split_part element_at array_contains nullif regexp_extract_all regexp_count regexp_substr regexp_instr
	array_position array_remove map_contains_key try_element_at substring_index`)

func (e *Expr) isDoubleQuoted() bool { return e.quote == '"' }

// checkQuotes refuses a double-quoted string that spells a column and is
// compared with none, as most other SQL dialects would read a name there.
func (b *binder) checkQuotes(e *Expr) error {
	if e.isDoubleQuoted() && b.spellsColumn(e) {
		return b.misquoted(e)
	}
	function := ""
	if e.syntax == callSyntax {
		function = strings.ToLower(e.name)
	}
	searches := e.syntax == indexSyntax || slices.Contains(searchFunctions, function)
	besideColumn := searches && len(e.args) > 0 && e.args[0].contains((*Expr).IsColumn) || e.compares() && e.contains((*Expr).IsColumn)
	for i, arg := range e.args {
		isText := function == "named_struct" && i%2 == 0 || e.syntax == switchSyntax && i%2 == 1 && i < len(e.args)-1
		if (besideColumn || isText) && !arg.contains((*Expr).IsColumn) && !b.isQualified(arg) {
			continue
		}
		if err := b.checkQuotes(arg); err != nil {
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

// ErrMisquoted means that quotes seem to be meant for a name.
var ErrMisquoted = errors.New("double quotes make a string")

func (b *binder) misquoted(e *Expr) error {
	text := e.value.(string)
	name := Quote(text)
	if !b.hasColumn(text) && b.spellsColumn(e) {
		name = strings.ReplaceAll(name, ".", "`.`")
	}
	return fmt.Errorf("%w: in place of %.100q, write %.200s for a column, or %.200s for the text", ErrMisquoted, text, name, Literal(stringType, text))
}

// QuotesAsNames returns an expression of ParseStrictly as standard SQL reads it.
func (e *Expr) QuotesAsNames() *Expr {
	if e.isDoubleQuoted() {
		return Column(e.value.(string))
	}
	return e.mapArgs((*Expr).QuotesAsNames)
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
