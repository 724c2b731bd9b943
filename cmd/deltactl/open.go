package main

import (
	"context"
	"errors"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/logstore"
)

// tableOptions is for a table that the command may create.
func (a *app) tableOptions(cmd *cobra.Command, table string) (*deltalog.Options, error) {
	options, err := a.mainLineOptions(cmd, table, true)
	if err != nil {
		return nil, err
	}
	return a.onBranch(cmd, table, options)
}

func (a *app) mainLineOptions(cmd *cobra.Command, table string, mayCreate bool) (*deltalog.Options, error) {
	store, err := a.namedStore(cmd, table, mayCreate)
	if store == nil && err == nil {
		if missed := a.missedCatalog(table); missed != nil && mayCreate {
			if errors.Is(missed, errMisshapenName) {
				return nil, usagef("%w; for a folder of that name, write ./%s", missed, table)
			}
			a.warn("%s is taken for a path, as %v", table, missed)
		}
		store, err = a.openStore(cmd, table)
	}
	if err != nil {
		return nil, err
	}
	return a.optionsWith(a.updatingIcebergEntries(store, table)), nil
}

func (a *app) optionsWith(store logstore.Store) *deltalog.Options {
	options := &deltalog.Options{
		Store: store, Logger: slog.New(warningHandler{app: a}), AllowedLocations: a.allowedLocations, ReadLocalTables: true, UserMetadata: a.userMetadata,
	}
	if a.rules != nil {
		options.Gate = a.rules.Gate
	}
	return options
}

// openAnyStore is openStore for one of several tables. The flags of DynamoDB are for those on S3.
func (a *app) openAnyStore(cmd *cobra.Command, location string) (logstore.Store, error) {
	if !isS3(location) {
		return logstore.Open(cmd.Context(), location)
	}
	return a.openStore(cmd, location)
}

// optionsByLocation is for the tables that SQL gives by path.
func (a *app) optionsByLocation(cmd *cobra.Command) func(context.Context, string) (*deltalog.Options, error) {
	return func(_ context.Context, location string) (*deltalog.Options, error) {
		store, err := a.openAnyStore(cmd, location)
		if err != nil {
			return nil, err
		}
		return a.onBranch(cmd, location, a.optionsWith(a.updatingIcebergEntries(store, location)))
	}
}

// optionsByName is for those that it gives by name. They are nil for any other.
func (a *app) optionsByName(cmd *cobra.Command) func(context.Context, string, bool) (*deltalog.Options, error) {
	return func(_ context.Context, table string, mayCreate bool) (*deltalog.Options, error) {
		store, err := a.namedStore(cmd, table, mayCreate)
		if store == nil {
			return nil, err
		}
		return a.onBranch(cmd, table, a.optionsWith(a.updatingIcebergEntries(store, table)))
	}
}

func (a *app) openTable(cmd *cobra.Command, table string) (*deltalog.Table, error) {
	options, err := a.mainLineOptions(cmd, table, false)
	if err == nil {
		options, err = a.onBranch(cmd, table, options)
	}
	if err != nil {
		return nil, err
	}
	opened, err := deltalog.Open(cmd.Context(), table, options)
	return opened, a.withMissedCatalog(table, err)
}
