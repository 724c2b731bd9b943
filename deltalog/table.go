// Package deltalog reads and writes Delta Lake tables.
//
// A [Table] is safe for concurrent use. A [Snapshot] is one version of it, and
// never changes. A write that returns nil has been durably committed exactly
// once, and one that returns any error but an [UnknownOutcomeError] has
// committed nothing.
//
// Local paths work as they are. For a cloud, import its store:
//
//	import _ "github.com/delta/delta/logstore/s3"
package deltalog

import (
	"context"
	"log/slog"
	"time"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/logstore"
)

// Options adjusts how a table is opened. Nil means the defaults.
type Options struct {
	// Store holds the table, and the location is then ignored. Nil opens the
	// location with its cloud's standard configuration.
	Store logstore.Store
	// Logger takes warnings, and debug records of commits. Nil is slog.Default.
	Logger *slog.Logger
	// CreateOnWrite makes a missing table no error for Open: the first Append or
	// Overwrite, or append through package ingest, creates it in the same commit. An
	// empty Schema stands for that write's. Until then, reads and other writes, such
	// as Begin and those of package dml, fail with ErrNoTable.
	CreateOnWrite *Definition
	// AllowedLocations lists URLs and local paths under which the log may name any
	// file, to be read and copied. Elsewhere outside the table, files are read if another
	// table has pinned them for this one or, in the table's bucket, are another table's
	// data. They are copied, as by optimize or a deep clone, only if they are pinned.
	AllowedLocations []string
	// ReadLocalTables lets a table on a disk read the data files of other tables
	// there without a pin, as a shallow clone that Spark made needs.
	ReadLocalTables bool
	// UserMetadata is kept in the history entry of each commit of this handle that is given none of its own.
	UserMetadata string
	// Gate, if set, is shown each version that a commit of this handle is about to make, unless
	// that changes neither rows nor definition. Its error fails the write, which then commits
	// nothing. If another writer takes the version first, it is asked again. Previous is nil for
	// a new table. Proposed serves only to read files and rows during the call, and the gate must
	// not write through this handle. Package check makes a gate of SQL rules.
	Gate func(ctx context.Context, proposed, previous *Snapshot) error
	// Background turns off work that follows this handle's commits.
	Background Background
	// TracerProvider and MeterProvider take its spans and metrics. Nil is OpenTelemetry's global one.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
}

// Background lists the kinds of work that follow a commit. Turn one off where another
// process does it, or where this one is too short-lived to.
type Background struct {
	// NoCheckpoints leaves them to other writers, or to Table.Checkpoint.
	NoCheckpoints bool
	// NoLogCleanup keeps the commits that have outlived delta.logRetentionDuration.
	NoLogCleanup bool
	// NoChecksums writes no .crc files, which make a table quicker to open.
	NoChecksums bool
	// NoAutoCompaction ignores delta.autoOptimize.autoCompact.
	NoAutoCompaction bool
	// NoViews leaves Iceberg metadata and symlink manifests behind the table until another writer updates them.
	NoViews bool
	// NoIndexing leaves new files out of the record indexes until another writer, or index.Create, adds them.
	NoIndexing bool
}

// Table is a handle on a table. It caches the latest version that it has seen.
type Table engine.Table

func (t *Table) engine() *engine.Table { return (*engine.Table)(t) }

// Open returns the table at a path or URL. It fails with ErrNoTable if there is none.
func Open(ctx context.Context, location string, opts *Options) (_ *Table, err error) {
	defer errs.Recover(&err)
	t, err := engine.Open(ctx, location, orDefault(opts).forEngine())
	return (*Table)(t), err
}

// Create makes an empty table. It fails with ErrTableExists if there is one, and
// refuses a place that holds other files.
func Create(ctx context.Context, location string, definition Definition, opts *Options) (_ *Table, err error) {
	defer errs.Recover(&err)
	t, err := engine.Create(ctx, location, engine.Definition(definition), orDefault(opts).forEngine())
	return (*Table)(t), err
}

func (o Options) forEngine() engine.Options {
	return engine.Options{
		Store: o.Store, Logger: o.Logger, UserMetadata: o.UserMetadata, CreateOnWrite: (*engine.Definition)(o.CreateOnWrite),
		Access:     state.Access{Allowed: o.AllowedLocations, LocalTables: o.ReadLocalTables},
		Background: engine.Background(o.Background), Traces: o.TracerProvider, Meters: o.MeterProvider, Gate: o.gate(),
	}
}

func (o Options) gate() commit.Gate {
	if o.Gate == nil {
		return nil
	}
	return func(ctx context.Context, proposed, parent *state.Snapshot) error {
		var previous *Snapshot
		if parent.Exists() {
			previous = (*Snapshot)(engine.NewSnapshot(parent))
		}
		return o.Gate(ctx, (*Snapshot)(engine.NewSnapshot(proposed)), previous)
	}
}

func orDefault[T any](opts *T) (options T) {
	if opts != nil {
		options = *opts
	}
	return options
}

// URL names the table's root.
func (t *Table) URL() string { return t.engine().Log().Store.URL() }

// Close waits for the checkpoints and other work that follows this handle's commits.
// Later commits fail with ErrClosed. Reads go on working, and so does Checkpoint,
// which commits nothing and leaves no work behind. A failure of that work loses no
// row, so it is only logged, and the error is nil. Shutdown returns it.
func (t *Table) Close() error {
	t.engine().Committer().Close()
	return nil
}

// Shutdown is Close for a caller that wants to know how the work after its commits
// went. It returns the failures of each kind that has not succeeded since; the commits
// themselves stand. If ctx ends first, it stops that work, which a later writer makes up for.
func (t *Table) Shutdown(ctx context.Context) (err error) {
	defer errs.Recover(&err)
	return t.engine().Committer().Shutdown(ctx)
}

// Latest returns the newest version. It includes every commit that was
// acknowledged, to any writer, before the call.
func (t *Table) Latest(ctx context.Context) (_ *Snapshot, err error) {
	defer errs.Recover(&err)
	return wrap(t.engine().Log().Latest(ctx))
}

// AtVersion returns one version. It fails with ErrNoVersion if that does not
// exist yet, or has left the log.
func (t *Table) AtVersion(ctx context.Context, version int64) (_ *Snapshot, err error) {
	defer errs.Recover(&err)
	return wrap(t.engine().Log().AtVersion(ctx, version))
}

// AtTime returns the last version that History shows at or before a time. It
// fails with ErrNoVersion if the time is before the earliest commit in the log.
func (t *Table) AtTime(ctx context.Context, at time.Time) (_ *Snapshot, err error) {
	defer errs.Recover(&err)
	return wrap(t.engine().Log().AtTime(ctx, at))
}

// Checkpoint folds the log up to the latest version, and returns that version.
// It then deletes what has outlived delta.logRetentionDuration. Writers do both by
// themselves, every delta.checkpointInterval versions.
func (t *Table) Checkpoint(ctx context.Context) (version int64, err error) {
	defer errs.Recover(&err)
	return t.engine().Checkpoint(ctx)
}
