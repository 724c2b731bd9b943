// Package errs holds the kinds of error that every layer reports, and keeps
// panics from reaching callers.
package errs

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/delta/delta/internal/base/redact"
)

// The kinds of error. Package deltalog exports and describes them.
var (
	ErrNoTable     = errors.New("no Delta table")
	ErrTableExists = errors.New("the table already exists")
	ErrNoVersion   = errors.New("no such version")
	ErrCorrupt     = errors.New("the table is damaged")
	ErrUnsupported = errors.New("unsupported")
	ErrConstraint  = errors.New("constraint violated")
	ErrReplaced    = errors.New("the table has been replaced")
	ErrClosed      = errors.New("the table is closed")
)

// ErrRejected is exported and described by package logstore.
var ErrRejected = errors.New("the store rejected the write")

// Rejected marks err as ErrRejected, unless it is marked already.
func Rejected(err error) error {
	if errors.Is(err, ErrRejected) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrRejected, err)
}

// New returns an error of the given kind with details in the form of fmt.Errorf.
func New(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %w", kind, fmt.Errorf(format, args...))
}

// Mark gives an error a kind, and leaves its message as it is. Nil stays nil.
func Mark(kind, err error) error {
	if err == nil {
		return nil
	}
	return &marked{err, kind}
}

type marked struct {
	error
	kind error
}

func (e *marked) Unwrap() error        { return e.error }
func (e *marked) Is(target error) bool { return target == e.kind }

// RowError ties an error to a row of the batch in hand, for whoever knows where that came from.
type RowError struct {
	error
	Row int
}

func (e *RowError) Unwrap() error { return e.error }

// AtRow ties an error to a row. It hides any row that the error was tied to.
func AtRow(row int, err error) error { return &RowError{err, row} }

// Violation returns an ErrConstraint that is the fault of one row.
func Violation(row int, format string, args ...any) error {
	return &RowError{New(ErrConstraint, format, args...), row}
}

// Internal returns the error for a panic, which is a fault of this library or of a
// callback. Called during the panic, it has the stack that a report needs.
func Internal(cause any) error {
	return fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
}

// Recover is deferred where a goroutine starts, and by public calls. It turns a panic
// into an Internal error, and takes secrets out of whatever error leaves there.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = Internal(cause)
	}
	*err = redact.Error(*err)
}
