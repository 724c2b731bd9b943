package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/storeio"
	"github.com/delta/delta/logstore"
)

// Open is deltalog.Open for a name. Commits through the handle keep the catalog's entry
// current. With Options.CreateOnWrite, the write that creates the table gives it its name.
func Open(ctx context.Context, c Catalog, name Name, opts *deltalog.Options) (*deltalog.Table, error) {
	options, err := withStore(ctx, c, name, opts, opts != nil && opts.CreateOnWrite != nil)
	if err != nil {
		return nil, err
	}
	return deltalog.Open(ctx, "", options)
}

// Create is deltalog.Create for a name, and the catalog says where the table goes.
// If it fails or is killed, calling it again finishes the work.
func Create(ctx context.Context, c Catalog, name Name, definition deltalog.Definition, opts *deltalog.Options) (*deltalog.Table, error) {
	options, err := withStore(ctx, c, name, opts, true)
	if err != nil {
		return nil, err
	}
	return deltalog.Create(ctx, "", definition, options)
}

func withStore(ctx context.Context, c Catalog, name Name, opts *deltalog.Options, mayCreate bool) (_ *deltalog.Options, err error) {
	var options deltalog.Options
	if opts != nil {
		options = *opts
	}
	if options.Store != nil {
		return nil, errors.New("the catalog says where a table is, so Options.Store must be nil: see catalog.Store")
	}
	options.Store, err = Store(ctx, c, name, &StoreOptions{MayCreate: mayCreate})
	return &options, err
}

// StoreOptions adjusts Store. Nil means the defaults.
type StoreOptions struct {
	// MayCreate makes a missing name no error. The store is then that of the place where its table would go.
	MayCreate bool
	// OpenFiles takes the place of logstore.Open, as for commits through DynamoDB. It is
	// not used where the catalog gives the credentials or decides the commits.
	OpenFiles func(ctx context.Context, location string) (logstore.Store, error)
}

// Store returns what a name leads to, for deltalog.Options.Store. That is how calls which
// take a location, such as alter.Clone, are given a name. To wrap it, use OpenFiles.
func Store(ctx context.Context, c Catalog, name Name, opts *StoreOptions) (_ logstore.Store, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &StoreOptions{}
	}
	entry, err := find(ctx, c, name)
	isNew := opts.MayCreate && errors.Is(err, errs.ErrNoTable)
	if isNew {
		entry, err = c.Place(ctx, name)
	}
	if err != nil {
		return nil, err
	}
	store, err := opts.open(ctx, entry)
	if err != nil {
		return nil, err
	}
	n := &naming{catalog: c, name: name, entry: entry, isNew: isNew}
	if isNew && !entry.Managed {
		if err := n.requireNoOtherTable(ctx, store); err != nil {
			return nil, err
		}
	}
	return &engine.ListedStore{Store: store, Add: n.beforeFirst, Update: n.afterCommit}, nil
}

func find(ctx context.Context, c Catalog, name Name) (Entry, error) {
	if err := name.Check(); err != nil {
		return Entry{}, err
	}
	return c.Find(ctx, name)
}

func (o *StoreOptions) open(ctx context.Context, entry Entry) (logstore.Store, error) {
	switch {
	case entry.Store != nil:
		return entry.Store, nil
	case !storeio.IsAbsolute(entry.Location):
		return nil, fmt.Errorf("the catalog gives %q for the table's location, which is neither a URL nor an absolute path", entry.Location)
	case o.OpenFiles != nil:
		return o.OpenFiles(ctx, entry.Location)
	}
	return logstore.Open(ctx, entry.Location)
}

func public(version *state.Snapshot) *deltalog.Snapshot {
	return (*deltalog.Snapshot)(engine.NewSnapshot(version))
}
