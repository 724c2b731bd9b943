// Package state turns a table's log into snapshots. A Snapshot never changes:
// it is at most one whole checkpoint plus each later commit up to its version.
// A missing commit is an error, never skipped. Loading one reads the protocol,
// metadata and transaction ids; files are read only when they are asked for.
package state

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/internal/table/property"
)

// Snapshot is a table at one version, and is safe for concurrent use.
//
//   - What it answers never changes, though it may move to a newer checkpoint that gives the same.
//   - Its protocol and metadata have been read, and this engine can read the table. Its files have not.
//   - It may outlive its commit, which log clean-up or the table's deletion can take.
//     A read that needs the log then fails, and never mixes in another table's files.
type Snapshot struct {
	// Table is nil only in the snapshot that Log.Empty returns.
	*meta.Table
	Log     *Log
	Version int64

	summary summary
	mark    fingerprint
	made    time.Time
	// vacuumFreeAfter is a version after which no commit up to this one starts a vacuum.
	vacuumFreeAfter atomic.Int64
	// strict keeps it to the files of its segment.
	strict bool
	// proposedOn is set if the version is not in the log, and is the one that it would follow.
	proposedOn *Snapshot
	// info is the version's commitInfo, if this process wrote it.
	info actions.CommitInfo
	// segment is replaced only by one that gives the same state.
	segment atomic.Pointer[segment]
	lineage *lineage
}

// summary is the part of a table's state that is not about files. Snapshots
// share its maps, so they are copied before a change.
type summary struct {
	protocol *actions.Protocol
	metadata *actions.Metadata
	txns     map[string]*actions.Txn
	domains  map[string]*actions.DomainMetadata
}

func (s *summary) apply(list []actions.Action) {
	var ownTxns, ownDomains bool
	for _, action := range list {
		if action.Protocol != nil {
			s.protocol = action.Protocol
		}
		if action.Metadata != nil {
			s.metadata = action.Metadata
		}
		if txn := action.Txn; txn != nil {
			s.txns = owned(s.txns, &ownTxns)
			s.txns[txn.AppID] = txn
		}
		if domain := action.DomainMetadata; domain != nil {
			s.domains = owned(s.domains, &ownDomains)
			if s.domains[domain.Domain] = domain; domain.Removed {
				delete(s.domains, domain.Domain)
			}
		}
	}
}

func owned[V any](shared map[string]V, copied *bool) map[string]V {
	if *copied {
		return shared
	}
	*copied = true
	own := make(map[string]V, len(shared)+1)
	maps.Copy(own, shared)
	return own
}

// missing names an action that every version must have and this one lacks.
func (s *summary) missing() string {
	switch {
	case s.protocol == nil:
		return "protocol"
	case s.metadata == nil:
		return "metaData"
	}
	return ""
}

// successor returns the snapshot that actions and their segment make of s.
func (s *Snapshot) successor(list []actions.Action, files *segment, mark fingerprint) (*Snapshot, error) {
	next := &Snapshot{Table: s.Table, Log: s.Log, Version: files.version, summary: s.summary, mark: mark, made: s.Log.Env.Now(), lineage: s.lineage}
	next.segment.Store(files)
	if mark.name != "" {
		s.Log.lastRead.Store(new(mark.name))
	}
	// A snapshot that is loaded from nothing has not seen every commit.
	if next.vacuumFreeAfter.Store(s.vacuumFreeAfter.Load()); !s.Exists() || slices.ContainsFunc(list, startsVacuum) {
		next.vacuumFreeAfter.Store(next.Version)
	}
	next.summary.apply(list)
	if missing := next.summary.missing(); missing != "" {
		return nil, errs.New(errs.ErrCorrupt, "the log has no %s action up to version %d", missing, next.Version)
	}
	if next.summary.protocol != s.summary.protocol || next.summary.metadata != s.summary.metadata {
		var err error
		if next.Table, err = meta.New(*next.summary.protocol, *next.summary.metadata); err != nil {
			return nil, fmt.Errorf("version %d: %w", next.Version, err)
		}
		if err := s.Log.checkWayIn(next.Table); err != nil {
			return nil, err
		}
	}
	return next, nil
}

// Exists reports whether the table had been created by this version.
func (s *Snapshot) Exists() bool { return s.Version >= 0 }

// NoBatch is the position of an application that has been rewound to before its first batch.
// The log cannot take a record back, and to other engines this is below every batch.
const NoBatch = math.MinInt64

// AppVersion returns how far an application has written, unless its record has expired.
func (s *Snapshot) AppVersion(appID string) (int64, bool) {
	txn, ok := s.summary.txns[appID]
	if !ok || s.expired(txn) || txn.Version == NoBatch {
		return 0, false
	}
	return txn.Version, true
}

func (s *Snapshot) expired(txn *actions.Txn) bool {
	retention, limited := s.Properties.Duration(property.TransactionRetention)
	return limited && txn.LastUpdated != nil && *txn.LastUpdated <= s.Log.Env.Now().Add(-retention).UnixMilli()
}

// Domain returns the configuration of a metadata domain.
func (s *Snapshot) Domain(name string) (string, bool) {
	if domain, ok := s.summary.domains[name]; ok {
		return domain.Configuration, true
	}
	return "", false
}

// Summary returns the protocol, the metadata, the unexpired transaction ids and
// the live domains, as actions that must not be changed.
func (s *Snapshot) Summary() []actions.Action {
	list := []actions.Action{{Protocol: s.summary.protocol}, {Metadata: s.summary.metadata}}
	for _, app := range slices.Sorted(maps.Keys(s.summary.txns)) {
		if txn := s.summary.txns[app]; !s.expired(txn) {
			list = append(list, actions.Action{Txn: txn})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.summary.domains)) {
		list = append(list, actions.Action{DomainMetadata: s.summary.domains[name]})
	}
	return list
}

// ChangesSince returns the non-file actions that would turn an earlier
// snapshot's summary into this one's. It reads nothing.
func (s *Snapshot) ChangesSince(earlier *Snapshot) []actions.Action {
	var list []actions.Action
	if !earlier.Exists() || !s.SameProtocol(earlier.Table) {
		list = append(list, actions.Action{Protocol: s.summary.protocol})
	}
	if !earlier.Exists() || !s.SameMetadata(earlier.Table) {
		list = append(list, actions.Action{Metadata: s.summary.metadata})
	}
	for app, txn := range s.summary.txns {
		if old := earlier.summary.txns[app]; old == nil || old.Version != txn.Version {
			list = append(list, actions.Action{Txn: txn})
		}
	}
	for name, domain := range s.summary.domains {
		if old := earlier.summary.domains[name]; old == nil || *old != *domain {
			list = append(list, actions.Action{DomainMetadata: domain})
		}
	}
	for name := range earlier.summary.domains {
		if s.summary.domains[name] == nil {
			list = append(list, actions.Action{DomainMetadata: &actions.DomainMetadata{Domain: name, Removed: true}})
		}
	}
	return list
}

func namedCommit(version int64) *commitFile {
	return &commitFile{first: version, version: version, name: logfile.CommitName(version)}
}

// Commit is the actions of one version.
type Commit struct {
	Version int64
	Actions []actions.Action
}

// ChangesRows is false for a commit that names no file, or only moves rows between files.
func (c Commit) ChangesRows() bool {
	return slices.ContainsFunc(c.Actions, func(a actions.Action) bool {
		return a.Add != nil && a.Add.DataChange || a.Remove != nil && a.Remove.DataChange
	})
}

// Commits yields the commits from a version up to the snapshot's.
func (s *Snapshot) Commits(ctx context.Context, from int64) iter.Seq2[Commit, error] {
	versions := func(yield func(int64, error) bool) {
		for version := from; version <= s.Version && yield(version, nil); {
			version++
		}
	}
	return parallel.Map(ctx, storeio.Workers(s.Log.Store), versions, func(ctx context.Context, version int64) (Commit, error) {
		list, err := s.Log.decodeCommit(ctx, s.segment.Load().commit(version), actions.Decode)
		return Commit{version, list}, err
	})
}

// Totals counts the live files, from a checksum where there is one.
func (s *Snapshot) Totals(ctx context.Context) (Totals, error) {
	totals, known := s.segment.Load().totals()
	if known {
		return totals, nil
	}
	if totals, known = s.Log.ReadChecksum(ctx, s.Version).totals(); !known || s.strict {
		totals = Totals{}
		for batch, err := range s.Batches(ctx, Query{Query: checkpointio.Query{Want: checkpointio.Size}, Passing: true}) {
			if err != nil {
				return Totals{}, err
			}
			totals.add(batch)
		}
	} else if err := s.checkInLog(ctx); err != nil {
		return Totals{}, err
	}
	s.updateSegment(func(old *segment) *segment {
		counted := *old
		counted.counted = &countedVersion{s.Version, totals}
		return &counted
	})
	return totals, nil
}

func (t *Totals) add(batch *checkpointio.Batch) {
	t.Files += int64(batch.Len())
	for i := range batch.Len() {
		t.Bytes += batch.Size(i)
	}
}

func (s *Snapshot) updateSegment(update func(*segment) *segment) {
	for {
		if old := s.segment.Load(); s.segment.CompareAndSwap(old, update(old)) {
			return
		}
	}
}

// Continues reports whether this is the same table as an earlier snapshot, at the same or a later version.
func (s *Snapshot) Continues(earlier *Snapshot) bool {
	return s.Metadata.ID == earlier.Metadata.ID && s.Version >= earlier.Version
}
