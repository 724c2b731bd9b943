package icebergapi

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"path"
	"slices"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/iceberg"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/engine/view"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/logstore"
)

// listWorkers is how many tables a listing opens at a time.
const listWorkers = 8

var errNoView = door.Errorf(http.StatusNotFound, "the table has no Iceberg view: set %s=true and %s=iceberg", property.IcebergCompatV2, property.UniversalFormats)

// use returns a table that has the view.
func (a *api) use(ctx context.Context, name string) (*lake.Table, error) {
	table, err := a.Use(ctx, name)
	if err != nil {
		return nil, err
	}
	latest, err := table.Engine().Log().Latest(ctx)
	if err == nil && !latest.SharedWithIceberg() {
		err = errNoView
	}
	if err != nil {
		table.Release()
		return nil, err
	}
	return table, nil
}

func (a *api) listTables(c *door.Call) error {
	levels := levelsOf(c.R)
	tables, err := a.below(c, levels)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(table identifier) bool { return len(table.Namespace) > len(levels) })
	hasView := make([]bool, len(tables))
	err = parallel.Each(c.R.Context(), listWorkers, len(tables), func(ctx context.Context, i int) (err error) {
		hasView[i], err = a.hasView(ctx, a.names.Join(levels, tables[i].Name))
		return err
	})
	if err != nil {
		return err
	}
	listed := []identifier{}
	for i, table := range tables {
		if hasView[i] {
			listed = append(listed, table)
		}
	}
	return c.JSON(http.StatusOK, object{"identifiers": listed})
}

// hasView lets no damaged table hide its neighbours, and no outage pass for an empty namespace.
func (a *api) hasView(ctx context.Context, name string) (bool, error) {
	table, err := a.use(ctx, name)
	switch {
	case err == nil:
		table.Release()
		return true, nil
	case errors.Is(err, deltalog.ErrCorrupt), errors.Is(err, deltalog.ErrUnsupported):
		a.Logger.WarnContext(ctx, "a table that cannot be read is left out of an Iceberg listing", "table", name, "error", err)
		return false, nil
	case errors.Is(err, errNoView), errors.Is(err, deltalog.ErrNoTable):
		return false, nil
	}
	return false, err
}

func (a *api) tableExists(c *door.Call) error {
	table, err := a.use(c.R.Context(), c.Table)
	if err != nil {
		return err
	}
	table.Release()
	c.W.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *api) loadTable(c *door.Call) error {
	ctx := c.R.Context()
	table, err := a.use(ctx, c.Table)
	if err != nil {
		return err
	}
	defer table.Release()
	log := table.Engine().Log()
	// The folder of the view may be a link, through which nothing is to be written or read.
	if _, _, err := log.Locate(ctx, view.IcebergDir); err != nil {
		return err
	}
	current, err := iceberg.Sync(ctx, table.Table)
	if err != nil {
		a.Logger.ErrorContext(ctx, "an Iceberg view cannot be brought up to date", "table", c.Table, "error", err)
		return door.Errorf(http.StatusServiceUnavailable, "the table's Iceberg view cannot be brought up to date, and the server's log says why")
	}
	store, name, err := log.Locate(ctx, view.IcebergDir+"/"+path.Base(current.Location))
	if err != nil {
		return err
	}
	metadata, err := logstore.ReadAll(ctx, store, name)
	if err != nil {
		return err
	}
	c.Audit = append(c.Audit, slog.Int64("version", current.Version))
	return c.JSON(http.StatusOK, object{"metadata-location": current.Location, "metadata": json.RawMessage(metadata), "config": object{}})
}
