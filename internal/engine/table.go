// Package engine reads and writes one table. Package deltalog shows it to users,
// and every operation, from a delete to a vacuum, is built on it.
//
// Each public handle is defined as a type of this package, as in
// `type Table engine.Table`, so an operation reaches the engine by a conversion.
// That is why these types export methods and no fields: a defined type keeps the
// fields of its source, and drops the methods.
package engine

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/redact"
	"github.com/delta/delta/internal/base/telemetry"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// Options is what a table is opened with. Package deltalog describes the fields that users set.
type Options struct {
	Store         logstore.Store
	Logger        *slog.Logger
	CreateOnWrite *Definition
	Access        state.Access
	UserMetadata  string
	Background    Background
	Gate          commit.Gate
	Traces        trace.TracerProvider
	Meters        metric.MeterProvider
	// Env is the clock and the randomness. Nil is the real ones.
	Env *env.Env
}

// Table is a handle on a table. It is safe for concurrent use.
type Table struct {
	options   Options
	log       *state.Log
	committer *commit.Committer
	// onWrite, if not nil, is the table that a write creates if there is none.
	onWrite *Definition
	// premise is nil unless the handle is one of Given.
	premise *Premise
}

// Open fails with errs.ErrNoTable if there is no table, and none is to be created on write.
func Open(ctx context.Context, location string, options Options) (*Table, error) {
	t, err := newTable(ctx, location, options)
	if err == nil && t.onWrite == nil {
		err = t.log.Find(ctx)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Create commits version 0 of an empty table.
func Create(ctx context.Context, location string, definition Definition, options Options) (*Table, error) {
	t, err := newTable(ctx, location, options)
	if err != nil {
		return nil, err
	}
	head, err := t.log.Refresh(ctx)
	if err != nil {
		return nil, err
	}
	if head.Exists() {
		return nil, fmt.Errorf("%w at %s", errs.ErrTableExists, t.log.Store.URL())
	}
	tx, err := t.committer.Begin(head.Snapshot)
	if err == nil {
		err = definition.applyTo(tx)
	}
	if err == nil {
		err = tx.RequireVacant(ctx)
	}
	if err != nil {
		return nil, err
	}
	tx.Operation, tx.Parameters = "CREATE TABLE", definition.parameters(tx.Table)
	if _, err := tx.Commit(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

func newTable(ctx context.Context, location string, options Options) (_ *Table, err error) {
	if options.Store == nil {
		if options.Store, err = logstore.Open(ctx, location); err != nil {
			return nil, err
		}
	}
	var entry *ListedStore
	options.Store, entry = unlist(options.Store)
	if options.Env == nil {
		options.Env = env.Real()
	}
	logger := redact.Logger(cmp.Or(options.Logger, slog.Default()))
	reporter := telemetry.New(options.Traces, options.Meters)
	t := &Table{options: options, log: state.NewLog(reporter.CountRequests(options.Store), options.Access, options.Env, logger)}
	config := commit.Config{
		Hooks:     t.postCommitHooks(options.Background, entry),
		Telemetry: reporter, UserMetadata: options.UserMetadata, Gate: options.Gate, BeforeFirst: entry.Add,
	}
	if !options.Background.NoViews {
		config.Admit = view.CheckLinked
	}
	t.committer = commit.New(t.log, config)
	if options.CreateOnWrite != nil {
		t.onWrite = options.CreateOnWrite.clone()
	}
	return t, nil
}

// Log returns what reads the table's versions.
func (t *Table) Log() *state.Log { return t.log }

// Committer returns what adds to them.
func (t *Table) Committer() *commit.Committer { return t.committer }

// Checkpoint folds the log up to the latest version, and cleans up behind it.
func (t *Table) Checkpoint(ctx context.Context) (version int64, err error) {
	latest, err := t.log.Latest(ctx)
	if err != nil {
		return 0, err
	}
	if err := writeCheckpoint(ctx, latest); err != nil {
		return 0, err
	}
	if err := latest.WriteChecksum(ctx); err != nil {
		return 0, err
	}
	if err := latest.CleanLog(ctx); err != nil {
		t.log.Logger.WarnContext(ctx, "the log could not be cleaned up; the checkpoint stands", "table", t.log.Store.URL(), "error", err)
	}
	return latest.Version, nil
}
