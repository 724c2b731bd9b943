package commit

import (
	"context"
	"time"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/fileperm"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/logstore"
)

// Fork returns a transaction with the same definition, to stage files that may
// be discarded apart from this one's.
func (t *Txn) Fork() *Txn {
	return &Txn{Now: t.Now, Read: t.Read, Table: t.Table, Domains: t.Domains, Adopts: t.Adopts, committer: t.committer, claim: newClaim(t.Read)}
}

// Disown returns a fork that has taken over the files staged so far.
func (t *Txn) Disown() *Txn {
	heir := t.Fork()
	heir.staged = t.takeStaged()
	return heir
}

// Borrow takes over a fork's staged files. After the commit, giveBack returns
// them to it, unless the log may name them.
func (t *Txn) Borrow(fork *Txn) (giveBack func()) {
	borrowed := fork.takeStaged()
	t.staged = append(t.staged, borrowed...)
	return func() {
		if len(t.staged) > 0 {
			fork.staged = borrowed
		}
	}
}

// CopyFrom must come before the transaction writes rows of some files into others.
// It refuses files that may not be copied, and keeps the copies as private as they are.
func (t *Txn) CopyFrom(ctx context.Context, files ...*actions.Add) error {
	limit, err := t.Read.Log.CopyLimit(ctx, files)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.limit = t.limit.And(limit)
	return err
}

// Store returns where to write the files that the transaction stages.
func (t *Txn) Store() logstore.Store {
	store := fileperm.Restrict(t.Read.Log.Store, func() fileperm.Limit {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.limit
	})
	if t.claim != nil {
		return claimingStore{Store: store, claim: t.claim, isRepeated: t.Adopts}
	}
	return store
}

// NewWriter returns a writer whose files the transaction deletes if it does not commit.
func (t *Txn) NewWriter(ctx context.Context, options write.Options) *write.Writer {
	options.Clustering, options.Staging = t.Clustering(), t.Stage
	return write.NewWriter(ctx, t.Store(), t.Read.Log.Env, t.Table, options)
}

// Stage names a file that only this transaction knows of.
func (t *Txn) Stage(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.staged = append(t.staged, name)
}

func (t *Txn) takeStaged() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	staged := t.staged
	t.staged = nil
	return staged
}

// Discard deletes the staged files, unless a commit that names them may have
// landed. It is meant to be deferred. What it cannot delete is left to vacuum.
func (t *Txn) Discard(ctx context.Context) {
	const patience = 30 * time.Second
	staged := t.takeStaged()
	if len(staged) == 0 && t.claim == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if len(staged) > 0 {
		if err := t.Read.Log.Store.Delete(ctx, staged...); err != nil {
			t.Read.Log.Logger.WarnContext(ctx, "could not delete the files of a write that was not committed", "error", err)
			return
		}
	}
	t.claim.withdraw(ctx)
}

// Keep ends a fork whose files another transaction has committed.
func (t *Txn) Keep(ctx context.Context) {
	t.takeStaged()
	t.Discard(ctx)
}
