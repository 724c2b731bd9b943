package catalog

import (
	"fmt"
	"strconv"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/values"
)

// constant returns a nil value for anything that is none.
func constant(e *expr.Expr) (schema.Type, any, error) {
	if len(e.Names()) > 0 || e.Extension() != nil {
		return schema.Type{}, nil, nil
	}
	return expr.Evaluate(e)
}

func notA(e *expr.Expr, what string) error {
	return errs.BadExpression(fmt.Errorf("%s is not %s", e, what))
}

func textOf(e *expr.Expr) (string, error) {
	t, value, err := constant(e)
	if text, is := value.(string); err != nil || is && t.Kind == schema.String {
		return text, err
	}
	return "", notA(e, "a string")
}

// versionOf also takes digits in quotes, as Spark does.
func versionOf(e *expr.Expr) (int64, error) {
	t, value, err := constant(e)
	if err != nil {
		return 0, err
	}
	number, isNumber := value.(int64)
	if text, isText := value.(string); isText {
		number, err = strconv.ParseInt(text, 10, 64)
	} else if !isNumber || t.Kind > schema.Long {
		number = -1
	}
	if err != nil || number < 0 {
		return 0, notA(e, "a version, which is a whole number from 0")
	}
	return number, nil
}

func timeOf(e *expr.Expr) (time.Time, error) {
	t, value, err := constant(e)
	switch {
	case err != nil:
		return time.Time{}, err
	case value == nil:
	case t.Kind == schema.Date:
		return values.Midnight(value.(int64)), nil
	case t.Kind == schema.Timestamp, t.Kind == schema.TimestampNTZ:
		return time.UnixMicro(value.(int64)), nil
	case t.Kind == schema.String:
		if clock, offset, ok := values.ParseTime(value.(string)); ok {
			return clock.Add(-offset), nil
		}
	}
	return time.Time{}, notA(e, "a time, such as '2025-03-01 14:30:00' or now() - INTERVAL 2 HOURS")
}
