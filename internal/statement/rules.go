package statement

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/analyze"
	"github.com/delta/delta/internal/query/exec"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/rewrite"
	"github.com/delta/delta/internal/query/source"
	"github.com/delta/delta/internal/statement/catalog"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
)

// Audit runs the queries of rules on one version of a table. Close must follow.
type Audit struct {
	*catalog.Catalog
	options exec.Options
	now     time.Time
	current *state.Snapshot
	// previous is called only if a rule names it, as that version may have left the log. It gives nil for the first.
	previous func() (*state.Snapshot, error)
}

// NewAudit reads nothing.
func NewAudit(current *state.Snapshot, previous func() (*state.Snapshot, error), options *Options) *Audit {
	return &Audit{
		Catalog: catalog.New(options.Catalog), options: exec.Options{Memory: options.MemoryBytes, SpillDir: options.TempDir},
		now: time.Now(), current: current, previous: previous,
	}
}

// Table implements analyze.Catalog.
func (a *Audit) Table(ctx context.Context, written *parse.Table) (source.Source, error) {
	name := strings.ToLower(strings.Join(written.Name, "."))
	switch {
	case written.Name == nil:
		return a.other(ctx, written)
	case len(written.Name) == 3:
		inCatalog := *written
		inCatalog.Name, inCatalog.Path = nil, meta.QuotedPath(written.Name)
		return a.other(ctx, &inCatalog)
	case name != parse.Current && name != parse.Previous:
		return nil, invalid("there is no table named %s: a rule reads %s, %s, or another table by its path in quotes", name, parse.Current, parse.Previous)
	case written.Version != nil || written.Timestamp != nil:
		return nil, invalid("%s is one version, and takes no AS OF", name)
	case name == parse.Current:
		return &source.Table{Label: name, Snapshot: a.current}, nil
	}
	previous, err := a.previous()
	if err != nil {
		return nil, fmt.Errorf("read the previous version: %w", err)
	}
	if previous == nil {
		none := func(context.Context) iter.Seq2[engine.Rows, error] { return parallel.Slice[engine.Rows](nil) }
		return &source.Stream{Label: name, Columns: a.current.Schema, Open: none}, nil
	}
	return &source.Table{Label: name, Snapshot: previous}, nil
}

// other refuses the table that is being judged, whose latest version is not the one that a gate is asked about.
func (a *Audit) other(ctx context.Context, written *parse.Table) (source.Source, error) {
	rows, err := a.Catalog.Table(ctx, written)
	if err != nil || written.Version != nil || written.Timestamp != nil {
		return rows, err
	}
	table, err := a.Open(ctx, written)
	if err != nil {
		return nil, err
	}
	judged := a.current.Log.Store.URL()
	if storeio.SamePlace(table.Handle.URL(), cmp.Or(pin.MainLineOf(judged), judged)) || storeio.SamePlace(table.Handle.URL(), judged) {
		return nil, invalid("%s is the table that is being judged: write %s for the version in question, or %s for the one before", written, parse.Current, parse.Previous)
	}
	return rows, nil
}

// Violations returns the rows that break a rule. The caller ends each batch's lease.
func (a *Audit) Violations(ctx context.Context, rule parse.Rule) (schema.Schema, iter.Seq2[engine.Rows, error], error) {
	q, err := analyze.QueryOfChange(ctx, rule.Violations, a, a.now)
	if err == nil {
		err = rewrite.Query(ctx, q)
	}
	if err != nil {
		return nil, nil, err
	}
	return q.Schema, exec.Run(ctx, q, a.options), nil
}
