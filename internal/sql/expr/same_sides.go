package expr

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/delta/delta/internal/base/errs"
)

var errSameSides = errors.New("both sides are the same column, so it tells no rows apart: " +
	"put the alias of the table that is meant before each, as in t.id = s.id, or to test for a value, write IS NOT NULL")

// CheckSidesDiffer refuses, anywhere in e, a comparison of a column with itself. That is what an alias that is
// missing or mistyped leaves of a key. Names that are not attributes yet are looked up in the relations.
func CheckSidesDiffer(e *Expr, relations ...Relation) error {
	same := e.find(func(part *Expr) bool {
		if !part.compares() {
			return false
		}
		left := inOneSpelling(part.args[0], relations)
		isLeft := func(other *Expr) bool { return left.Equal(inOneSpelling(other, relations)) }
		return slices.ContainsFunc(part.args[1:], isLeft) && left.contains((*Expr).IsColumn) && !left.IsVolatile()
	})
	if same == nil {
		return nil
	}
	return errs.BadExpression(inExpr(same, errSameSides))
}

// inOneSpelling starts each name with the number of its relation, in place of any alias.
func inOneSpelling(e *Expr, relations []Relation) *Expr {
	if len(relations) == 0 {
		return e
	}
	return e.Replace(func(part *Expr) *Expr {
		path := part.Name()
		if path == nil {
			return nil
		}
		owner := slices.IndexFunc(relations, func(r Relation) bool {
			return len(path) > 1 && slices.Contains(r.Aliases, strings.ToLower(path[0])) && r.Schema.Index(path[1]) >= 0
		})
		if owner >= 0 {
			path = path[1:]
		} else {
			owner = slices.IndexFunc(relations, func(r Relation) bool { return r.Schema.Index(path[0]) >= 0 })
		}
		return Column(slices.Concat([]string{strconv.Itoa(owner)}, path)...)
	})
}
