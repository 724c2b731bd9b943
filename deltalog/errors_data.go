package deltalog

import "github.com/delta/delta/internal/base/errs"

// The kinds of error about rows and their files, for errors.Is.
var (
	// ErrSchemaMismatch means that rows do not fit the table's columns: they have a
	// column that it lacks, or a type or value that its column cannot hold. Package
	// rows also returns it for a struct that cannot hold the table's rows.
	ErrSchemaMismatch = errs.ErrSchemaMismatch
	// ErrDamagedFile means that a data file, change file or deletion vector cannot be
	// decoded, is cut short, or is not what the log records. A file that is missing is
	// fs.ErrNotExist instead, damage to the log is ErrCorrupt, and a failure of the
	// store is none of these.
	ErrDamagedFile = errs.ErrDamagedFile
)
