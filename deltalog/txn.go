package deltalog

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
)

// Txn is a commit of files that the caller wrote. The caller answers for what
// is in them: the table's schema, physical names and constraints. A Txn is for
// one goroutine, holds no resource, and never deletes a file.
type Txn struct {
	tx *commit.Txn
	// err is what Commit will fail with.
	err error
}

// Begin starts a transaction on the latest version.
func (t *Table) Begin(ctx context.Context) (_ *Txn, err error) {
	defer errs.Recover(&err)
	latest, err := t.engine().Log().Latest(ctx)
	if err != nil {
		return nil, err
	}
	tx, err := t.engine().Committer().Begin(latest)
	if err != nil {
		return nil, err
	}
	tx.Operation, tx.Unverified = "WRITE", true
	return &Txn{tx: tx}, nil
}

// Snapshot returns the version that the transaction started from. Reads through
// it are not checked for conflicts.
func (t *Txn) Snapshot() *Snapshot { return (*Snapshot)(engine.NewSnapshot(t.tx.Read)) }

// Files is Snapshot.Files, and records the read: the commit fails if another
// writer first removes one of these files, or adds one that may match.
func (t *Txn) Files(ctx context.Context, where Expr) iter.Seq2[*actions.Add, error] {
	filter, err := t.Snapshot().filter(where)
	if err != nil {
		return failed[*actions.Add](err)
	}
	return t.tx.Files(ctx, filter)
}

// Add makes files part of the table. Their DataChange is set by the commit,
// which refuses any that a vacuum may have deleted, or may still delete.
func (t *Txn) Add(files ...*actions.Add) { t.tx.Adds = append(t.tx.Adds, files...) }

// Remove takes files that Files yielded out of the table. The commit refuses any that is not live.
func (t *Txn) Remove(files ...*actions.Add) {
	for _, file := range files {
		if file == nil {
			t.err = errors.New("a file to remove is nil")
			return
		}
		t.tx.Remove(file, true)
	}
}

// SetDomain sets the configuration of a metadata domain of the caller's own.
// The table must have the domainMetadata feature.
func (t *Txn) SetDomain(name, configuration string) {
	t.setDomain(&actions.DomainMetadata{Domain: name, Configuration: configuration})
}

// RemoveDomain removes a metadata domain of the caller's own.
func (t *Txn) RemoveDomain(name string) {
	configuration, _ := t.tx.Read.Domain(name)
	t.setDomain(&actions.DomainMetadata{Domain: name, Configuration: configuration, Removed: true})
}

func (t *Txn) setDomain(domain *actions.DomainMetadata) {
	others := slices.DeleteFunc(t.tx.Domains, func(d *actions.DomainMetadata) bool { return d.Domain == domain.Domain })
	t.tx.Domains = append(others, domain)
}

// CommitOptions adjusts the commit of a Txn. Nil means the defaults.
type CommitOptions struct {
	// Once makes the commit safe to repeat.
	Once BatchID
	// Operation names it in the history. Empty is "WRITE".
	Operation string
	// UserMetadata is kept in its history entry.
	UserMetadata string
	// Rearranges says that the added files hold the very rows of the removed ones.
	// The commit compares their numbers and, in an append-only table, the rows.
	Rearranges bool
}

// Commit makes the transaction the table's next version. It can be called once.
func (t *Txn) Commit(ctx context.Context, opts *CommitOptions) (_ Commit, err error) {
	defer errs.Recover(&err)
	if t.err != nil {
		return Commit{}, t.err
	}
	t.err = errors.New("the transaction has been used; begin another")
	tx, options := t.tx, orDefault(opts)
	tx.Once, tx.UserMetadata, tx.CopiesRows = engine.BatchID(options.Once).Batch(), options.UserMetadata, len(tx.Removes) > 0
	if options.Operation != "" {
		tx.Operation = options.Operation
	}
	for i, add := range tx.Adds {
		if err := t.checkAdd(add); err != nil {
			return Commit{}, err
		}
		tx.Adds[i] = new(*add)
		tx.Adds[i].DataChange = !options.Rearranges
	}
	for _, remove := range tx.Removes {
		remove.DataChange = !options.Rearranges
	}
	for _, domain := range tx.Domains {
		if strings.HasPrefix(domain.Domain, "delta.") {
			return Commit{}, fmt.Errorf("the metadata domain %q belongs to the protocol", domain.Domain)
		}
		if !tx.Table.Has(features.DomainMetadata) {
			return Commit{}, fmt.Errorf("metadata domains need the table property %s%s=supported", property.FeaturePrefix, features.DomainMetadata)
		}
	}
	if !tx.Once.LandedIn(tx.Read) {
		if err := t.checkFiles(ctx, options.Rearranges); err != nil {
			return Commit{}, err
		}
	}
	done, err := engine.Finish(ctx, tx)
	return Commit(done), err
}
