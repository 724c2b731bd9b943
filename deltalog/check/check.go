// Package check holds a table to named rules in SQL: a version that exists, with
// [Rules.Check], or each version that a handle is about to commit, with [Rules.Gate].
//
//	RULE positive  EVERY ROW amount > 0;
//	RULE one_each  UNIQUE (id);
//	RULE recent    FRESH placed WITHIN INTERVAL 1 DAY;
//	RULE no_shrink TABLE count(*) >= (SELECT count(*) FROM previous);
//	RULE known     NO ROWS SELECT * FROM current ANTI JOIN './customers' USING (customer);
//
// A rule can name any path or URL, and so read whatever table the process can.
package check

import (
	"context"
	"errors"
	"fmt"
	"sync"
	_ "time/tzdata" // for machines without zone files

	"github.com/delta/delta/deltalog"
	_ "github.com/delta/delta/deltalog/collations" // so that a rule can compare under any collation
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/statement"
	"github.com/delta/delta/internal/statement/catalog"
)

// Options says how rules are evaluated. Nil means the defaults.
type Options struct {
	// TableOptions, if set, says how to open another table that a rule names. It is
	// also given a name in a catalog, for which it returns the store that catalog.Store gives.
	TableOptions func(ctx context.Context, location string) (*deltalog.Options, error)
	// MemoryBytes is about the most that a rule takes; the default is the process's budget. Beyond that it uses temporary files.
	MemoryBytes int64
	// TempDir is where those go. Empty is the system's temporary directory.
	TempDir string
}

// Rules is a list of rules. It is safe for concurrent use.
type Rules struct {
	list    []parse.Rule
	options statement.Options
}

// Parse reads rules with semicolons between them, and refuses a text that has none.
func Parse(text string, opts *Options) (_ *Rules, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &Options{}
	}
	if opts.MemoryBytes < 0 {
		return nil, fmt.Errorf("MemoryBytes is negative: %d", opts.MemoryBytes)
	}
	list, err := statement.ParseRules(text)
	if err != nil {
		return nil, err
	}
	if len(list) == 0 {
		return nil, errs.BadExpression(errors.New("there is no rule: write one as in RULE positive EVERY ROW amount > 0"))
	}
	options := statement.Options{Catalog: catalog.Options{TableOptions: opts.TableOptions}, MemoryBytes: opts.MemoryBytes, TempDir: opts.TempDir}
	return &Rules{list: list, options: options}, nil
}

// Check evaluates every rule on a version. A rule that fails is in the report, and one that cannot be evaluated is an error.
func (r *Rules) Check(ctx context.Context, snapshot *deltalog.Snapshot) (_ Report, err error) {
	defer errs.Recover(&err)
	current := (*engine.Snapshot)(snapshot).State()
	return r.evaluate(ctx, current, sync.OnceValues(func() (*state.Snapshot, error) {
		if current.Version == 0 {
			return nil, nil
		}
		previous, err := current.Log.AtVersion(ctx, current.Version-1)
		if err == nil && !current.Continues(previous) {
			return nil, errs.ErrReplaced
		}
		return previous, err
	}))
}

// Gate is for deltalog.Options.Gate. If a rule fails, its error is an [*Error].
func (r *Rules) Gate(ctx context.Context, proposed, previous *deltalog.Snapshot) (err error) {
	defer errs.Recover(&err)
	report, err := r.evaluate(ctx, (*engine.Snapshot)(proposed).State(), func() (*state.Snapshot, error) {
		if previous == nil {
			return nil, nil
		}
		return (*engine.Snapshot)(previous).State(), nil
	})
	if err == nil && !report.Passed {
		return &Error{Report: report}
	}
	return err
}

func (r *Rules) evaluate(ctx context.Context, current *state.Snapshot, previous func() (*state.Snapshot, error)) (Report, error) {
	audit := statement.NewAudit(current, previous, &r.options)
	defer audit.Close()
	report := Report{Version: current.Version, Passed: true}
	for _, rule := range r.list {
		outcome, err := judge(ctx, audit, rule)
		if err != nil {
			return Report{}, fmt.Errorf("the rule %s cannot be evaluated: %w", rule.Name, err)
		}
		report.Rules, report.Passed = append(report.Rules, outcome), report.Passed && outcome.Passed
	}
	return report, nil
}
