package deltalog

import (
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
)

// Snapshot is a table at one version. It never changes, and is safe for
// concurrent use. Its files are read from the log only when they are asked for.
type Snapshot engine.Snapshot

func (s *Snapshot) engine() *engine.Snapshot { return (*engine.Snapshot)(s) }

func (s *Snapshot) state() *state.Snapshot { return s.engine().State() }

func wrap(snapshot *state.Snapshot, err error) (*Snapshot, error) {
	if err != nil {
		return nil, err
	}
	return (*Snapshot)(engine.NewSnapshot(snapshot)), nil
}

// Version returns the snapshot's version.
func (s *Snapshot) Version() int64 { return s.state().Version }

// Time returns when the version was committed, as History shows it. It fails with
// ErrNoVersion if the commit has left the log.
func (s *Snapshot) Time(ctx context.Context) (_ time.Time, err error) {
	defer errs.Recover(&err)
	timeline, err := s.state().Timeline(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return timeline.TimeOf(ctx, s.state().Version, nil)
}

// Schema returns the table's columns, partition columns included.
func (s *Snapshot) Schema() schema.Schema { return s.state().Schema.Clone() }

// Metadata returns the table's identity, partition columns and properties.
func (s *Snapshot) Metadata() actions.Metadata {
	m := s.state().Metadata
	m.PartitionColumns = slices.Clone(m.PartitionColumns)
	m.Configuration, m.Format.Options = maps.Clone(m.Configuration), maps.Clone(m.Format.Options)
	if m.CreatedTime != nil {
		m.CreatedTime = new(*m.CreatedTime)
	}
	return m
}

// Protocol returns what the table asks of its readers and writers.
func (s *Snapshot) Protocol() actions.Protocol {
	p := s.state().Protocol
	p.ReaderFeatures, p.WriterFeatures = slices.Clone(p.ReaderFeatures), slices.Clone(p.WriterFeatures)
	return p
}

// LastBatch returns the highest batch id that an application has committed, and
// whether it has committed any.
func (s *Snapshot) LastBatch(appID string) (int64, bool) { return s.state().AppVersion(appID) }

// Domain returns the configuration of a metadata domain, and whether it is set.
func (s *Snapshot) Domain(name string) (string, bool) { return s.state().Domain(name) }

// Totals measures the live data files of a snapshot.
type Totals struct {
	Files int64 `json:"numFiles"`
	Bytes int64 `json:"sizeInBytes"`
}

// Totals counts the live data files.
func (s *Snapshot) Totals(ctx context.Context) (_ Totals, err error) {
	defer errs.Recover(&err)
	totals, err := s.state().Totals(ctx)
	return Totals(totals), err
}

// Files yields the live files that may hold rows that match, oldest first. Each
// action is the caller's own. An error ends the sequence.
func (s *Snapshot) Files(ctx context.Context, where Expr) iter.Seq2[*actions.Add, error] {
	filter, err := s.filter(where)
	if err != nil {
		return failed[*actions.Add](err)
	}
	return s.engine().Files(ctx, filter)
}

func (s *Snapshot) filter(where Expr) (_ *prune.Filter, err error) {
	defer errs.Recover(&err)
	return s.engine().Filter(engine.Expr(where))
}

func failed[T any](err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		yield(none, err)
	}
}
