// Package parquetio reads and writes Parquet files as canonical Arrow arrays.
//
// Callers speak in logical schemas; column mapping, type widening and the
// older layouts of lists and maps stay inside. Pages are decoded straight into
// Arrow buffers and encoded straight from them. No size that a file states is
// trusted before it is checked, and a damaged file gives an error.
package parquetio

import (
	"errors"
	"fmt"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
)

// Mapping says how the fields of a table are named in its files.
type Mapping uint8

// The column mapping modes.
const (
	NoMapping Mapping = iota
	ByName
	ByID
)

const (
	physicalNameKey = "delta.columnMapping.physicalName"
	fieldIDKey      = "delta.columnMapping.id"
	nestedIDsKey    = "delta.columnMapping.nested.ids"
)

func (m Mapping) physicalName(f schema.Field) string {
	var name string
	if m != NoMapping && f.Lookup(physicalNameKey, &name) {
		return name
	}
	return f.Name
}

func (m Mapping) fieldID(f schema.Field) (id int32, ok bool) {
	ok = m != NoMapping && f.Lookup(fieldIDKey, &id)
	return id, ok
}

// ColumnStats bounds the values of a column.
type ColumnStats struct {
	// Min and Max leave out NaN, and are nil when unknown.
	Min, Max any
	// Nulls is -1 when unknown.
	Nulls int64
	// HasNaN is false only if no value is NaN.
	HasNaN bool
}

var errCorrupt = errs.Mark(errs.ErrUndecodable, errors.New("corrupt Parquet file"))

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errCorrupt, fmt.Sprintf(format, args...))
}

// recoverCorrupt is the net under the checks on a file's bytes.
func recoverCorrupt(err *error) {
	if cause := recover(); cause != nil {
		*err = corrupt("%v", cause)
	}
}

func inColumn(path []string, err error) error {
	return fmt.Errorf("column %q: %w", strings.Join(path, "."), err)
}

// extend returns path with one more name, in memory of its own.
func extend(path []string, name string) []string {
	return append(path[:len(path):len(path)], name)
}
