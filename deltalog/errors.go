package deltalog

import (
	"github.com/delta/delta/conflict"
	"github.com/delta/delta/internal/base/errs"
)

// Errors to test for with errors.Is. A write that loses to another gives a
// *conflict.Error.
var (
	// ErrNoTable means that the location holds no Delta log.
	ErrNoTable = errs.ErrNoTable
	// ErrTableExists means that Create found a table in its way.
	ErrTableExists = errs.ErrTableExists
	// ErrNoVersion means that a version or time is outside what the log holds.
	ErrNoVersion = errs.ErrNoVersion
	// ErrCorrupt means that the log has a gap or a file that cannot be read.
	ErrCorrupt = errs.ErrCorrupt
	// ErrUnsupported means that the table needs a feature that this engine lacks.
	ErrUnsupported = errs.ErrUnsupported
	// ErrConstraint means that a write breaks NOT NULL, a CHECK constraint, an
	// invariant, a generated column or delta.appendOnly.
	ErrConstraint = errs.ErrConstraint
	// ErrReplaced means that the table was deleted and made again while an operation,
	// a plan or a follower of its changes was under way.
	ErrReplaced = errs.ErrReplaced
	// ErrClosed means that a commit came after Close.
	ErrClosed = errs.ErrClosed
)

// UnknownOutcomeError is the one error after which a write may have landed.
type UnknownOutcomeError = conflict.UnknownOutcomeError
