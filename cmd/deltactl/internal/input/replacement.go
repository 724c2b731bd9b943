package input

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/table/meta"
)

// Replacement keeps what a failed producer leaves, such as nothing or an error
// message, from taking the place of a table's rows.
type Replacement struct {
	// Header holds the columns that the header of an input without rows must have.
	Header schema.Schema
	// AllowEmpty accepts any input without rows.
	AllowEmpty bool
	// Shared, if not empty, holds columns of which the input must have at least one.
	Shared schema.Schema
	// Redefines lets the input have none of them, unless it reads like an error message.
	Redefines bool
}

const allowEmpty = "nothing is changed; if no rows are to be left, give --allow-empty"

// signs holds what a look at the input has shown.
type signs struct {
	// declared holds the columns of headers and of typed files, without their types.
	declared schema.Schema
	// hasRows may be true of a typed file without any.
	hasRows bool
	// firstField is the name of the first that a record has.
	firstField string
	// sharesField says that a record has one of the columns in Replacement.Shared.
	sharesField bool
}

func (e *signs) declare(names []string) {
	for _, name := range names {
		e.declared = append(e.declared, schema.Field{Name: name})
	}
}

func (e *signs) noteRows(v *survey, r *Replacement) {
	if e.hasRows = e.hasRows || v.rows > 0; e.firstField == "" && len(v.columns) > 0 {
		e.firstField = v.columns[0].name
	}
	e.sharesField = e.sharesField || r != nil && hasAny(r.Shared, v.names.names)
}

// errorMessage matches the first name in an error message or a web page that is read as rows.
var errorMessage = regexp.MustCompile(`(?i)^<|^(errors?|fatal|traceback|exception)\b|\w: \S`)

// checkShared refuses rows that would leave all of the table's columns null.
func (r *Replacement) checkShared(seen *signs) error {
	if r == nil || !seen.hasRows || seen.sharesField || hasAny(r.Shared, seen.declared.Names()) {
		return nil
	}
	first := seen.firstField
	if len(seen.declared) > 0 {
		first = seen.declared[0].Name
	}
	switch {
	case first == "":
		return errors.New("the input's records have no fields, so nothing is changed")
	case r.Redefines && errorMessage.MatchString(first):
		return fmt.Errorf("the input starts like an error message, with %.80q, and has none of the table's columns, so nothing is changed: "+
			"if that is a column, name the new columns with --schema", first)
	case r.Redefines || len(r.Shared) == 0:
		return nil
	}
	return fmt.Errorf("the input has none of the table's columns, such as %s, so nothing is changed: "+
		"to replace the columns too, give --overwrite-schema", schema.QuoteName(r.Shared[0].Name))
}

// checkHeader returns what is wrong with the input if it turns out to have no rows.
func (r *Replacement) checkHeader(declared schema.Schema) error {
	if r == nil || r.AllowEmpty {
		return nil
	}
	if len(declared) == 0 {
		return errors.New("the input is empty, without even a header, so " + allowEmpty)
	}
	lacks := func(column schema.Field) bool { return declared.Index(column.Name) < 0 && !meta.FillsItself(column) }
	i := slices.IndexFunc(r.Header, lacks)
	if i < 0 && len(r.Header) > 0 && !hasAny(r.Header, declared.Names()) {
		i = 0
	}
	if i >= 0 {
		return fmt.Errorf("the input has no rows, and its header, which starts with %.80q, lacks the table's column %s, so %s",
			declared[0].Name, schema.QuoteName(r.Header[i].Name), allowEmpty)
	}
	return nil
}

func hasAny(columns schema.Schema, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return columns.Index(name) >= 0 })
}
