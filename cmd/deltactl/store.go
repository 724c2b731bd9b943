package main

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/s3"
)

// storeFlags say how to reach a table's store.
type storeFlags struct {
	dynamoTable  string
	ignoreDynamo bool
}

func (f *storeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dynamoTable, "dynamodb-table", "", "decide S3 commits in the DynamoDB table `NAME` (default $DELTA_DYNAMO_TABLE_NAME)")
	flags.BoolVar(&f.ignoreDynamo, "ignore-dynamodb", false, "commit without DynamoDB despite signs of it; unsafe if any writer uses it")
}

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
