package deltalog

import (
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
)

// ErrBadExpression means that an expression is malformed, or does not fit the table:
// it names an unknown column or function, or has wrong types or arguments. The
// expression may be one that the table stores, such as a constraint. A failure on
// some row, such as a division by zero, is not of this kind.
var ErrBadExpression = errs.ErrBadExpression

// Expr is an expression in Spark SQL. As a filter, the zero Expr matches every row.
type Expr engine.Expr

// SQL returns the expression in text, with each ? standing for the next of
// args. If it is malformed, the call that it is passed to returns [ErrBadExpression].
// Blank text gives the zero Expr.
func SQL(text string, args ...any) Expr { return Expr(engine.ParseExpr(text, args...)) }

// String returns the expression with its arguments filled in, or "" if it is zero or malformed.
func (e Expr) String() string { return engine.Expr(e).String() }
