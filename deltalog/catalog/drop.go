package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/logstore"
)

// DropOptions adjusts Drop. Nil means the defaults.
type DropOptions struct {
	// Purge deletes the files of a table that the catalog only points to.
	Purge bool
	// DryRun makes the checks and gives the counts, but deletes nothing.
	DryRun bool
}

// Dropped describes a table that has been dropped.
type Dropped struct {
	Location string `json:"location"`
	// ByCatalog says that the catalog deletes the files in its own time, so they were not counted.
	ByCatalog bool  `json:"deletedByCatalog"`
	Files     int64 `json:"numDeletedFiles"`
	Bytes     int64 `json:"numDeletedBytes"`
}

// ErrExternal means that Drop was given a table whose files the catalog does not own, and no Purge.
var ErrExternal = errors.New("the catalog only points to the table")

// Drop deletes a table, with its name, history, tags and branches. It refuses one whose
// folder holds anything else, or whose files a shallow clone has pinned. Writers must have stopped.
func Drop(ctx context.Context, c Catalog, name Name, opts *DropOptions) (_ Dropped, err error) {
	defer errs.Recover(&err)
	if opts == nil {
		opts = &DropOptions{}
	}
	entry, err := find(ctx, c, name)
	if err != nil {
		return Dropped{}, err
	}
	if err := checkOutlivesName(entry, name); err != nil {
		return Dropped{}, err
	}
	if !entry.Managed && !opts.Purge {
		return Dropped{}, fmt.Errorf("%w at %s, which others may use by that path", ErrExternal, entry.Location)
	}
	dropped := Dropped{Location: entry.Location, ByCatalog: entry.Managed && entry.Store != nil}
	var files *tableFiles
	if !dropped.ByCatalog {
		var store logstore.Store
		if store, err = new(StoreOptions).open(ctx, entry); err == nil {
			files, err = surveyFiles(ctx, store)
		}
		if err != nil {
			return Dropped{}, fmt.Errorf("cannot drop %s: %w", name, err)
		}
		dropped.Files, dropped.Bytes = int64(len(files.data)+len(files.log)), files.bytes
	}
	switch {
	case opts.DryRun:
		return dropped, nil
	case entry.Managed:
		return dropped, c.Remove(ctx, name)
	}
	return dropped, purge(ctx, c, name, files)
}

// purge takes the name first, as it is the catalog that decides who may drop a table.
func purge(ctx context.Context, c Catalog, name Name, files *tableFiles) error {
	if err := files.checkMayDelete(ctx); err != nil {
		return err
	}
	if err := c.Remove(ctx, name); err != nil {
		return err
	}
	if err := files.delete(ctx); err != nil {
		return fmt.Errorf("the name %s is gone, but files are left at %s: %w", name, files.store.URL(), err)
	}
	return nil
}
