package main

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
)

// allowedLocations lets a local table, such as a shallow clone, name any local
// file. A table in a cloud must not reach the disk of whoever reads it.
func allowedLocations(location string) []string {
	if scheme := schemeOf(location); scheme == "" || scheme == "file://" {
		return []string{"/"}
	}
	return nil
}

func (a *app) tableOptions(cmd *cobra.Command, location string) (*deltalog.Options, error) {
	store, err := a.openStore(cmd, location)
	if err != nil {
		return nil, err
	}
	return &deltalog.Options{Store: store, Logger: slog.New(warningHandler{app: a}), AllowedLocations: allowedLocations(location)}, nil
}

func (a *app) openTable(cmd *cobra.Command, location string) (*deltalog.Table, error) {
	options, err := a.tableOptions(cmd, location)
	if err != nil {
		return nil, err
	}
	return deltalog.Open(cmd.Context(), location, options)
}
