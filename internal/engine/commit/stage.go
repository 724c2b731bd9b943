package commit

import (
	"context"
	"sync"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/meta"
	"github.com/delta/delta/logstore"
)

// Stage is new files, written under one definition of the table, that are not in the log yet.
//
// There is one rule for who deletes them. Whoever makes a Stage calls Discard on
// it, whatever has happened. Discard deletes the files unless the log may name them,
// which it may from the moment that a transaction that includes the Stage sends its
// commit, and until that is known to have lost.
//
// Writing files is safe for concurrent use.
type Stage struct {
	// Now is the time that expressions see.
	Now time.Time
	// Read is the snapshot that the work started from.
	Read *state.Snapshot
	// Table is the definition that the files are written under, and that the commit leaves.
	Table *meta.Table
	// Domains holds the metadata domains that the commit sets, such as the clustering.
	Domains []*actions.DomainMetadata
	// Adopts lets a first write join a like table that another writer made first.
	Adopts bool
	// DryRun, if set before any file is written, stores none, and makes Commit stop after its checks.
	DryRun bool

	claim *claim

	mu    sync.Mutex
	names []string
	// limit is how open the files may be that it copies rows into.
	limit fileperm.Limit
}

// NewStage returns an empty Stage with the same definition, for files that may be
// discarded apart from these.
func (s *Stage) NewStage() *Stage {
	return &Stage{Now: s.Now, Read: s.Read, Table: s.Table, Domains: s.Domains, Adopts: s.Adopts, DryRun: s.DryRun, claim: newClaim(s.Read)}
}

// CopyFrom must come before rows of some files are written into the Stage's. It
// refuses files that may not be copied, and keeps the copies as private as they are.
func (s *Stage) CopyFrom(ctx context.Context, files ...*actions.Add) error {
	limit, err := s.Read.Log.CopyLimit(ctx, files)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limit = s.limit.And(limit)
	return err
}

// Store returns where to write the files.
func (s *Stage) Store() logstore.Store {
	if s.DryRun {
		return nowhere{s.Read.Log.Store}
	}
	store := fileperm.Restrict(s.Read.Log.Store, func() fileperm.Limit {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.limit
	})
	if s.claim != nil {
		return claimingStore{Store: store, claim: s.claim, isRepeated: s.Adopts}
	}
	return store
}

// NewWriter returns a writer whose files belong to the Stage.
func (s *Stage) NewWriter(ctx context.Context, options write.Options) *write.Writer {
	options.Clustering, options.Staging = s.Clustering(), s.Track
	return write.NewWriter(ctx, s.Store(), s.Read.Log.Env, s.Table, options)
}

// Clustering returns the clustering columns of the definition.
func (s *Stage) Clustering() [][]schema.Field {
	configuration, _ := s.Read.Domain(meta.ClusteringDomain)
	for _, domain := range s.Domains {
		if domain.Domain == meta.ClusteringDomain {
			configuration = domain.Configuration
		}
	}
	return s.Table.ClusteringColumns(configuration)
}

// Track must come before a file is written that is to belong to the Stage.
func (s *Stage) Track(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.names = append(s.names, name)
}

// Export says that the files' names leave the process, as in the result of a task.
// Anyone may commit them from then on, so the log may name them.
func (s *Stage) Export() { s.takeNames() }

func (s *Stage) takeNames() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := s.names
	s.names = nil
	return names
}

// Discard deletes the files that the log cannot name. What it fails to delete is left to vacuum.
func (s *Stage) Discard(ctx context.Context) {
	const patience = 30 * time.Second
	names := s.takeNames()
	if s.DryRun || len(names) == 0 && s.claim == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if len(names) > 0 {
		if err := s.Read.Log.Store.Delete(ctx, names...); err != nil {
			s.Read.Log.Logger.WarnContext(ctx, "could not delete the files of a write that was not committed", "error", err)
			return
		}
	}
	s.claim.withdraw(ctx)
}

// Include says that the commit names the files of a Stage other than the transaction's own.
func (t *Txn) Include(stage *Stage) { t.included = append(t.included, stage) }

// Restage gives the transaction an empty Stage for copies of its files, and returns the
// old one, which the caller discards.
func (t *Txn) Restage() *Stage {
	old := t.Stage
	t.Stage = old.NewStage()
	t.limit = old.limit
	return old
}

// Discard is that of the Stage that the transaction has by then, also if it is deferred.
func (t *Txn) Discard(ctx context.Context) { t.Stage.Discard(ctx) }

// sentFiles holds the names of the files in a commit that has been sent, which no Discard may delete.
type sentFiles map[*Stage][]string

func (t *Txn) sendFiles() sentFiles {
	sent := sentFiles{t.Stage: t.takeNames()}
	for _, stage := range t.included {
		sent[stage] = append(sent[stage], stage.takeNames()...)
	}
	return sent
}

// giveBack follows a commit that will certainly never land.
func (f sentFiles) giveBack() {
	for stage, names := range f {
		for _, name := range names {
			stage.Track(name)
		}
	}
}

// keepClaims follows a commit that may still create the table.
func (f sentFiles) keepClaims() {
	for stage := range f {
		stage.claim.leave()
	}
}
