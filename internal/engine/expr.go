package engine

import (
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
)

// Expr is an expression that a user gave, or the reason why it is none. The zero
// Expr stands for no expression.
type Expr struct {
	parsed *expr.Expr
	err    error
}

// ParseExpr gives the zero Expr for blank text.
func ParseExpr(text string, args ...any) (e Expr) {
	defer errs.Recover(&e.err)
	if strings.TrimSpace(text) != "" || len(args) > 0 {
		e.parsed, e.err = expr.ParseStrictly(text, args...)
	}
	return e
}

// At returns the expression as a statement sees it that starts at some time. It is nil for the zero Expr.
func (e Expr) At(now time.Time) (*expr.Expr, error) { return e.parsed.At(now), e.err }

// Fixed returns an expression whose text means the same in any process: it has
// the present time filled in, and the types of its parameters spelt out.
func (e Expr) Fixed(columns schema.Schema) (Expr, error) {
	if e.parsed == nil {
		return e, nil
	}
	bound, err := expr.Bind(e.parsed.At(time.Now()), expr.Relation{Schema: columns})
	if err != nil {
		return e, err
	}
	return Expr{parsed: bound.Expr()}, nil
}

func (e Expr) String() string {
	if e.parsed == nil {
		return ""
	}
	return e.parsed.String()
}
