package main

import (
	"context"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/logstore"
)

func (a *app) tableOptions(cmd *cobra.Command, location string) (*deltalog.Options, error) {
	options, err := a.mainLineOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	return a.onBranch(cmd, location, options)
}

func (a *app) mainLineOptions(cmd *cobra.Command, location string) (*deltalog.Options, error) {
	store, err := a.openStore(cmd, location)
	if err != nil {
		return nil, err
	}
	return a.optionsWith(store), nil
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

// optionsByLocation is for the tables that SQL names.
func (a *app) optionsByLocation(cmd *cobra.Command) func(context.Context, string) (*deltalog.Options, error) {
	return func(_ context.Context, location string) (*deltalog.Options, error) {
		if !isS3(location) {
			return a.onBranch(cmd, location, a.optionsWith(nil)) // the flags of DynamoDB are for the other tables
		}
		return a.tableOptions(cmd, location)
	}
}

func (a *app) openTable(cmd *cobra.Command, location string) (*deltalog.Table, error) {
	options, err := a.tableOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	return deltalog.Open(cmd.Context(), location, options)
}
