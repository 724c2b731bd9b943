package main

import (
	"cmp"
	"log/slog"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/s3"
)

// urlScheme matches as logstore.Open does, for which a Windows drive is no scheme.
var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+://`)

func schemeOf(location string) string { return strings.ToLower(urlScheme.FindString(location)) }

func isS3(location string) bool {
	scheme := schemeOf(location)
	return scheme == "s3://" || scheme == "s3a://"
}

func (a *app) dynamoTableName() string {
	if a.ignoreDynamo {
		return ""
	}
	return cmp.Or(a.dynamoTable, os.Getenv("DELTA_DYNAMO_TABLE_NAME"))
}

// openStore chooses how commits are decided. Readers need that too, to finish
// the commit of a writer that died.
func (a *app) openStore(cmd *cobra.Command, location string) (logstore.Store, error) {
	switch named := cmd.Flags().Changed("dynamodb-table"); {
	case named && a.dynamoTable == "":
		return nil, usagef("--dynamodb-table is empty")
	case named && a.ignoreDynamo:
		return nil, usagef("give --dynamodb-table or --ignore-dynamodb, not both")
	case named && !isS3(location):
		return nil, usagef("--dynamodb-table is for s3:// tables")
	case !isS3(location):
		return logstore.Open(cmd.Context(), location)
	case a.dynamoTableName() != "":
		return dynamo.New(cmd.Context(), location, a.dynamoTableName(), nil)
	}
	return s3.New(cmd.Context(), location, &s3.Options{IgnoreDynamoDB: a.ignoreDynamo})
}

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
