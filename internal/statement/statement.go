// Package statement runs SQL statements. A query goes to the query engine, and each other statement to the operation that does its work.
package statement

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/sql/syntax"
	"github.com/delta/delta/internal/statement/catalog"
)

// Options says where tables are, and what a statement may do and use.
type Options struct {
	Catalog     catalog.Options
	MemoryBytes int64
	TempDir     string
	ReadOnly    bool
	DryRun      bool
	// Force, Rewrite and AllowEmpty are the flags of vacuum, alter and overwrite.
	Force, Rewrite, AllowEmpty bool
}

// Parse reads statements with semicolons between them. Each ? stands for the next of args.
func Parse(text string, args ...any) ([]parse.Statement, error) {
	return parseSafely(text, func(text string) ([]parse.Statement, error) { return parse.Script(text, args...) })
}

// ParseRules reads rules with semicolons between them.
func ParseRules(text string) ([]parse.Rule, error) { return parseSafely(text, parse.Rules) }

func parseSafely[T any](text string, read func(string) ([]T, error)) (items []T, err error) {
	defer errs.Recover(&err)
	if items, err = read(text); err == nil || len(text) > parse.MaxBytes {
		return items, err
	}
	// The error quotes a piece of the text, in which a secret would no longer be recognised.
	if _, safeErr := read(withoutSecrets(text)); safeErr != nil {
		return nil, safeErr
	}
	return nil, err
}

func withoutSecrets(text string) string {
	var safe strings.Builder
	copied := 0
	for t := syntax.Next(text, 0); t.Kind != syntax.End; t = syntax.Next(text, t.End) {
		if t.Kind == syntax.UnclosedQuote {
			break
		} else if quote := text[t.End-1 : t.End]; redact.HoldsSecret(t.Text) {
			safe.WriteString(text[copied:t.Start] + quote + strings.ReplaceAll(redact.URL(t.Text), quote, "") + quote)
			copied = t.End
		}
	}
	return redact.Text(safe.String() + text[copied:])
}

// run is one statement under way.
type run struct {
	*Options
	catalog *catalog.Catalog
	// now is the time that all its expressions see.
	now time.Time
	// changes is false for a statement that only reads.
	changes bool
}

// Run starts a query, or makes a change. The caller closes the result.
func Run(ctx context.Context, statement parse.Statement, options *Options) (result *Result, err error) {
	r := &run{Options: options, catalog: catalog.New(options.Catalog), now: time.Now()}
	defer func() {
		if err != nil {
			r.catalog.Close()
		} else {
			result.catalog = r.catalog
		}
	}()
	defer errs.Recover(&err)
	if _, r.changes = statement.(parse.Change); r.changes && r.ReadOnly {
		return nil, errs.Mark(fs.ErrPermission, fmt.Errorf("%s is refused, as tables can only be read here", Verb(statement)))
	}
	return r.dispatch(ctx, statement)
}

func (r *run) dispatch(ctx context.Context, statement parse.Statement) (*Result, error) {
	switch s := statement.(type) {
	case *parse.Explain:
		return r.explain(ctx, s)
	case *parse.Describe:
		return r.describe(ctx, s)
	case *parse.Create:
		return r.create(ctx, s)
	case parse.Change:
		table, err := r.catalog.Open(ctx, s.Target())
		if err != nil {
			return nil, err
		}
		r.catalog.TargetColumns = table.Snapshot.OpenSchema()
		return r.change(ctx, s, table)
	}
	q, err := r.plan(ctx, statement.(*parse.Query))
	if err != nil {
		return nil, err
	}
	return &Result{Rows: r.start(ctx, q)}, nil
}

func (r *run) change(ctx context.Context, statement parse.Change, table *catalog.Table) (*Result, error) {
	switch s := statement.(type) {
	case *parse.Insert:
		return r.untilCommitted(ctx, table, func() (*Result, error) { return r.insert(ctx, s, table) })
	case *parse.Edit:
		return r.untilCommitted(ctx, table, func() (*Result, error) { return r.edit(ctx, s, table) })
	case *parse.Alter:
		return r.alter(ctx, s, table)
	case *parse.DropFeature:
		return r.dropFeature(ctx, s, table)
	case *parse.Optimize:
		return r.optimize(ctx, s, table)
	case *parse.Vacuum:
		return r.vacuum(ctx, s, table)
	}
	return r.restore(ctx, statement.(*parse.Restore), table)
}

func (r *run) memoryBytes() int64 { return cmp.Or(r.MemoryBytes, budget.Memory.Size()) }

// Verb returns what kind of statement it is, for people.
func Verb(statement parse.Statement) string {
	switch s := statement.(type) {
	case *parse.Explain:
		return "EXPLAIN"
	case *parse.Describe:
		return "DESCRIBE"
	case *parse.Create:
		return "CREATE TABLE"
	case *parse.Insert:
		return "INSERT"
	case *parse.Edit:
		return s.Verb
	case *parse.Alter, *parse.DropFeature:
		return "ALTER TABLE"
	case *parse.Optimize:
		return "OPTIMIZE"
	case *parse.Vacuum:
		return "VACUUM"
	case *parse.Restore:
		return "RESTORE"
	}
	return "SELECT"
}
