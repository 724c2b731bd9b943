package expr

import (
	"slices"

	"github.com/google/uuid"

	"github.com/delta/delta/actions/schema"
)

// parseUUID takes only the usual spelling, with hyphens.
func parseUUID(text string) (id uuid.UUID, isUUID bool) {
	if len(text) != 36 {
		return id, false
	}
	id, err := uuid.Parse(text)
	return id, err == nil
}

// isUUIDText is false in a stored expression, which must mean what it does to other engines.
func (e *Expr) isUUIDText() bool {
	text, _ := e.value.(string)
	_, isUUID := parseUUID(text)
	return isUUID && e.typ.Kind == schema.String && e.isUnsettled()
}

// withUUIDBytes rewrites a comparison of a BINARY column with the text of a UUID,
// since the column may hold the 16 bytes or that text. It returns nil for any other expression.
func (b *binder) withUUIDBytes(e *Expr) *Expr {
	if !e.compares() || e.syntax == likeSyntax || !slices.ContainsFunc(e.args, (*Expr).isUUIDText) {
		return nil
	}
	column := slices.IndexFunc(e.args, func(arg *Expr) bool {
		t, _ := b.columnType(arg)
		return t.Kind == schema.Binary
	})
	if column < 0 {
		return nil
	}
	spelt := func(spell func(text string) string) *Expr {
		return e.mapArgs(func(arg *Expr) *Expr {
			if arg.isUUIDText() {
				return literal(binaryType, spell(arg.value.(string)))
			}
			return arg
		})
	}
	asText := spelt(func(text string) string { return text })
	asBytes := spelt(func(text string) string {
		id, _ := parseUUID(text)
		return string(id[:])
	})
	switch {
	case e.name == "!=":
		return And(asBytes, asText)
	case !e.testsEquality():
		length, size := newExpr(callSyntax, "length", e.args[column]), integerLiteral(int64(len(uuid.UUID{})))
		asBytes, asText = And(newExpr(binarySyntax, "=", length, size), asBytes), And(newExpr(binarySyntax, "!=", length, size), asText)
	}
	return chain("OR", []*Expr{asBytes, asText})
}
