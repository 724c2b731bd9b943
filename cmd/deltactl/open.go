package main

import (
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
	return &deltalog.Options{
		Store: store, Logger: slog.New(warningHandler{app: a}), AllowedLocations: a.allowedLocations, ReadLocalTables: true, UserMetadata: a.userMetadata,
	}
}

func (a *app) openTable(cmd *cobra.Command, location string) (*deltalog.Table, error) {
	options, err := a.tableOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	return deltalog.Open(cmd.Context(), location, options)
}
