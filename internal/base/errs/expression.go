package errs

import "errors"

// ErrBadExpression is exported and described by package deltalog.
var ErrBadExpression = errors.New("bad expression")

// BadExpression marks err as ErrBadExpression, and leaves its message as it is. Nil stays nil.
func BadExpression(err error) error {
	if err == nil {
		return nil
	}
	return &expressionError{err}
}

type expressionError struct{ error }

func (e *expressionError) Is(target error) bool { return target == ErrBadExpression }
func (e *expressionError) Unwrap() error        { return e.error }
