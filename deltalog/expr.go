package deltalog

import (
	"strings"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
)

// Expr is an expression in Spark SQL. As a filter, the zero Expr matches every row.
type Expr struct {
	parsed *expr.Expr
	err    error
}

// SQL returns the expression in text, with each ? standing for the next of
// args. If it is malformed, the call that it is passed to says so. Blank text
// gives the zero Expr.
func SQL(text string, args ...any) (e Expr) {
	defer errs.Recover(&e.err)
	if strings.TrimSpace(text) != "" || len(args) > 0 {
		e.parsed, e.err = expr.ParseStrictly(text, args...)
	}
	return e
}

// String returns the expression with its arguments filled in, or "" if it is zero or malformed.
func (e Expr) String() string {
	if e.parsed == nil {
		return ""
	}
	return e.parsed.String()
}
