package dml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/suggest"
	"github.com/delta/delta/internal/table/meta"
)

// ErrUnusedColumn means that a * would drop a column of the source, which may be misspelt.
var ErrUnusedColumn = errors.New("nothing uses a column of the source")

func (m *merge) checkAllUsed(table schema.Schema) error {
	if !slices.ContainsFunc(m.clauses, func(c Clause) bool { return c.all }) {
		return nil
	}
	used := m.scopes[matched].sourceColumns(m.join.reads)
	for _, r := range slices.Concat(m.rules[matched], m.rules[notMatched]) {
		used = append(used, r.sourceColumns(r.uses)...)
	}
	inTable := meta.Positions(m.source.columns, table)
	for i, field := range m.source.columns {
		if inTable[i] < 0 && !slices.Contains(used, i) && !m.scopes[matched].ignores(field.Name) {
			return unusedColumn(field.Name, table)
		}
	}
	return nil
}

func unusedColumn(name string, table schema.Schema) error {
	return errs.Mark(errs.ErrSchemaMismatch, fmt.Errorf("%w, and %w", ErrUnusedColumn, meta.NoColumn([]string{name}, table)))
}

// checkIgnored refuses names that would leave a column unprotected, or a new row without its key.
func (m *merge) checkIgnored(table schema.Schema) error {
	keys := m.scopes[matched].sourceColumns(m.join.reads)
	insertsAll := slices.ContainsFunc(m.clauses, func(c Clause) bool { return c.all && c.action == inserts })
	for _, name := range m.options.IgnoreColumns {
		if insertsAll && table.Index(name) >= 0 && slices.Contains(keys, m.source.columns.Index(name)) {
			return fmt.Errorf("the column %s cannot be ignored, as the join needs it in new rows", schema.QuoteName(name))
		}
	}
	return checkIgnorable(m.options.IgnoreColumns, meta.Merge(table, m.source.columns))
}

// checkIgnorable allows a name that is not known if nothing resembles it, as only some batches may have it.
func checkIgnorable(names []string, known schema.Schema) error {
	for _, name := range names {
		if known.Index(name) < 0 && (strings.ContainsAny(name, ". ") || suggest.Nearest(name, known.Names()) != "") {
			return fmt.Errorf("only whole columns can be ignored, and %w", meta.NoColumn([]string{name}, known))
		}
	}
	return nil
}
