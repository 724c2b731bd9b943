package refs

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/pin"
	"github.com/delta/delta/internal/log/ref"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
)

// Branch is a shallow clone in the table's own folder, whose changes can be published.
type Branch struct {
	Name string `json:"name"`
	// ForkVersion is the version of the main line that the branch's own version 0 equals.
	ForkVersion int64     `json:"forkVersion"`
	CreatedAt   time.Time `json:"createdAt"`
	// Location is the URL at which other engines find the branch, as a table.
	Location string `json:"location"`
	// Published says that it has been, and has not changed since.
	Published bool `json:"published"`
}

func branchOf(table *deltalog.Table, r ref.Ref) Branch {
	return Branch{Name: r.Name, ForkVersion: r.Version, CreatedAt: r.CreatedAt, Location: table.URL() + "/" + r.Dir()}
}

// publishedApp is the application whose position on the main line is the branch's version that was published.
func publishedApp(branch ref.Ref) string { return pin.PublishedApp + branch.ID }

// BranchOptions adjusts CreateBranch. Nil forks from the latest version.
type BranchOptions struct {
	// At is the version to fork from.
	At *deltalog.Snapshot
}

// CreateBranch forks the table, and copies no data. The branch starts with the version's
// rows, definition and batch ids. It fails as CreateTag does.
func CreateBranch(ctx context.Context, table *deltalog.Table, name string, opts *BranchOptions) (_ Branch, err error) {
	defer errs.Recover(&err)
	if err := logOf(table).RefuseIfManaged("a branch would be a second log in its folder, whose commits the catalog neither decides nor sees: " +
		"write to a deep clone, or use rules as a gate"); err != nil {
		return Branch{}, err
	}
	fork, err := versionOf(ctx, table, orDefault(opts).At)
	if err != nil {
		return Branch{}, err
	}
	clone := func(r ref.Ref) error {
		options, err := optionsFor(ctx, table, r)
		if err != nil {
			return err
		}
		_, err = alter.Clone(ctx, (*deltalog.Snapshot)(engine.NewSnapshot(fork)), "", &alter.CloneOptions{Unpinned: true, Table: &deltalog.Options{
			Store: options.Store, Logger: options.Logger, AllowedLocations: options.Access.Allowed, ReadLocalTables: options.Access.LocalTables,
			UserMetadata: options.UserMetadata, Background: deltalog.Background(options.Background), TracerProvider: options.Traces, MeterProvider: options.Meters,
		}})
		// Whatever became of the clone's commit, nobody will find the branch.
		if unknown, isUnknown := errors.AsType[*deltalog.UnknownOutcomeError](err); isUnknown {
			return unknown.Err
		}
		return err
	}
	made, err := ref.Create(ctx, ref.Request{Selection: ref.Selection{Kind: pin.Branch, Name: name}, Of: fork, Fill: clone})
	if err != nil {
		return Branch{}, err
	}
	return branchOf(table, made), nil
}

func optionsFor(ctx context.Context, table *deltalog.Table, branch ref.Ref) (engine.Options, error) {
	options := (*engine.Table)(table).Options()
	store, err := ref.BranchStore(ctx, options.Store, branch.Ref)
	return options.ForBranch(store), err
}

// Branches returns a table's branches in the order of their names.
func Branches(ctx context.Context, table *deltalog.Table) (_ []Branch, err error) {
	defer errs.Recover(&err)
	latest, err := logOf(table).Latest(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := list(ctx, table, pin.Branch, func(r ref.Ref) ref.Ref { return r })
	if err != nil {
		return nil, err
	}
	branches := make([]Branch, len(stored))
	return branches, parallel.Each(ctx, storeio.Workers(latest.Log.Store), len(stored), func(ctx context.Context, i int) (err error) {
		branches[i] = branchOf(table, stored[i])
		if version, was := latest.AppVersion(publishedApp(stored[i])); was {
			branches[i].Published, err = isUnchangedSince(ctx, table, stored[i], version)
		}
		return err
	})
}

// isUnchangedSince reads only the branch's log, which it can also after the table has been moved.
func isUnchangedSince(ctx context.Context, table *deltalog.Table, branch ref.Ref, version int64) (bool, error) {
	options, err := optionsFor(ctx, table, branch)
	if err != nil {
		return false, err
	}
	head, err := state.NewLog(options.Store, options.Access, options.Env, logOf(table).Logger).Latest(ctx)
	if errors.Is(err, errs.ErrNoTable) {
		return true, nil // it is being dropped
	} else if err != nil {
		return false, err
	}
	changed, err := (&draft{head: head}).changedAfter(ctx, version)
	return !changed, err
}

// OpenBranch returns a branch as a table of its own, which the caller closes. It has the
// options of the main line's handle, except that it neither compacts by itself nor updates views.
func OpenBranch(ctx context.Context, table *deltalog.Table, name string) (_ *deltalog.Table, err error) {
	defer errs.Recover(&err)
	branch, err := ref.Find(ctx, logOf(table), pin.Branch, name)
	if err != nil {
		return nil, err
	}
	return open(ctx, table, branch)
}

func open(ctx context.Context, table *deltalog.Table, branch ref.Ref) (*deltalog.Table, error) {
	options, err := optionsFor(ctx, table, branch)
	if err != nil {
		return nil, err
	}
	if !storeio.SamePlace(branch.Holder, options.Store.URL()) {
		return nil, fmt.Errorf("%s names the files of the table at %s, which has since been moved or copied: use it there, or drop it", branch, pin.MainLineOf(branch.Holder))
	}
	opened, err := engine.Open(ctx, "", options)
	if errors.Is(err, errs.ErrNoTable) {
		return nil, errs.Mark(ErrNotFound, fmt.Errorf("%s has lost its folder, %s: drop it", branch, branch.Dir()))
	}
	return (*deltalog.Table)(opened), err
}

// DropBranch deletes a branch with all that was written to it. What has been published stays.
func DropBranch(ctx context.Context, table *deltalog.Table, name string, opts *DropOptions) (Dropped, error) {
	return drop(ctx, table, pin.Branch, name, opts)
}
