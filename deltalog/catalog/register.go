package catalog

import (
	"context"
	"errors"
	"fmt"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/managed"
	"github.com/delta/delta/internal/log/pin"
)

// Register gives a name to a table that exists. If the name stands for that table
// already, it brings the entry up to date; if for another, it fails with deltalog.ErrTableExists.
func Register(ctx context.Context, c Catalog, name Name, table *deltalog.Table) (err error) {
	defer errs.Recover(&err)
	if err := name.Check(); err != nil {
		return err
	}
	if (*engine.Table)(table).Log().Manager != nil {
		return errs.New(errs.ErrUnsupported, "a catalog-managed table can only be reached through the catalog that manages it, so it gets no second name")
	}
	if pin.MainLineOf(table.URL()) != "" {
		return errors.New("a branch lasts only until it is dropped, so it gets no name in a catalog")
	}
	latest, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	if err := c.Add(ctx, name, table.URL(), latest); err != nil {
		return err
	}
	entry, err := c.Find(ctx, name)
	if err != nil || entry.Update == nil {
		return err
	}
	return entry.Update(ctx, latest)
}

// Unregister takes a name away, and returns the location at which its table stays.
// It refuses a managed table, whose files would go too.
func Unregister(ctx context.Context, c Catalog, name Name) (location string, err error) {
	defer errs.Recover(&err)
	entry, err := find(ctx, c, name)
	if err != nil {
		return "", err
	}
	if entry.Managed {
		return "", errs.Mark(errs.ErrUnsupported, fmt.Errorf(
			"the catalog owns the files of %s, so the table cannot lose its name and stay: drop it, after a deep clone if it is still needed", name))
	}
	if err := checkOutlivesName(entry, name); err != nil {
		return "", err
	}
	return entry.Location, c.Remove(ctx, name)
}

// checkOutlivesName refuses an external table whose files could not be reached without its entry.
func checkOutlivesName(entry Entry, name Name) error {
	if !entry.Managed && managed.Of(entry.Store) != nil {
		return errs.New(errs.ErrUnsupported, "the catalog decides the commits of %s, so its files could be neither read nor deleted without the name: "+
			"use the catalog's own tools", name)
	}
	return nil
}
