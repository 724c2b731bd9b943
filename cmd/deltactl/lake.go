package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel/metric"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/logstore"
)

// openLake takes a path, a URL, or the name of a catalog if no such path exists. The meters may be nil.
func (a *app) openLake(cmd *cobra.Command, location string, logger *slog.Logger, meters metric.MeterProvider) (*lake.Lake, error) {
	if len(a.allowedLocations) > 0 {
		return nil, usagef("--allow-location is for one table that you trust: in a lake, no log may lead outside")
	}
	options := lake.Options{
		OpenStore: func(_ context.Context, location string) (logstore.Store, error) { return a.openAnyStore(cmd, location) },
		Adapt:     func(store logstore.Store) logstore.Store { return a.updatingIcebergEntries(store, "") },
		Logger:    logger, Meters: meters,
	}
	path, err := a.places.LocalPath(location)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err == nil || input.IsURL(path) {
		return lake.InFolder(cmd.Context(), path, options)
	} else if strings.ContainsAny(location, `./\`) {
		return nil, err
	}
	tables, err := a.catalogs.connect(cmd.Context(), location)
	if err != nil {
		return nil, fmt.Errorf("there is no folder %s, and %w", location, err)
	}
	return lake.InCatalog(strings.ToLower(location), tables, options), nil
}
