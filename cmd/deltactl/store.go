package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/azure"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/logstore/gcs"
	"github.com/delta/delta/logstore/s3"
)

// storeFlags say how to reach a table's store. The stores read the variables that
// stand in for them.
type storeFlags struct {
	dynamoTable  string
	dynamoRegion string
	ignoreDynamo bool

	anonymous       bool
	requesterPays   bool
	billingProject  string
	addressingStyle string

	stallTimeout time.Duration
	retryFor     time.Duration
}

func (f *storeFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dynamoTable, "dynamodb-table", "", "decide S3 commits in the DynamoDB table `NAME` (default $DELTA_DYNAMO_TABLE_NAME)")
	flags.StringVar(&f.dynamoRegion, "dynamodb-region", "", "find the DynamoDB table in `REGION` (default $AWS_REGION_DYNAMODB, or else $AWS_REGION)")
	flags.BoolVar(&f.ignoreDynamo, "ignore-dynamodb", false, "commit without DynamoDB despite signs of it; unsafe if any writer uses it")
	flags.BoolVar(&f.anonymous, "anonymous", false, "send no credentials, for a public bucket or container")
	flags.BoolVar(&f.requesterPays, "requester-pays", false, "accept the charges of a Requester Pays bucket on S3")
	flags.StringVar(&f.billingProject, "billing-project", "", "charge `PROJECT` for a Requester Pays bucket on Google Cloud Storage")
	flags.StringVar(&f.addressingStyle, "s3-addressing-style", "", "address an S3 bucket in `STYLE`: path, virtual or auto (default $AWS_S3_ADDRESSING_STYLE, or else auto)")
	durationVar(flags, &f.stallTimeout, "stall-timeout", 20*time.Second, "send a request again when nothing has moved for `DURATION`; also $DELTA_STALL_TIMEOUT")
	durationVar(flags, &f.retryFor, "retry-for", 4*time.Minute, "keep retrying a store that stalls, throttles or fails for `DURATION`; also $DELTA_RETRY_FOR")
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
	case a.dynamoRegion != "" && a.dynamoTableName() == "":
		return nil, usagef("--dynamodb-region goes with --dynamodb-table")
	}
	clouds, err := a.cloudOptions(cmd)
	if err != nil {
		return nil, err
	}
	if isS3(location) && a.dynamoTableName() != "" {
		return dynamo.New(cmd.Context(), location, a.dynamoTableName(), &clouds.dynamo)
	}
	return logstore.Open(cmd.Context(), location)
}

// reachStores makes the flags hold for every store that is opened: those of files,
// and those that the library opens, such as a shallow clone's source.
func (a *app) reachStores(cmd *cobra.Command) error {
	clouds, err := a.cloudOptions(cmd)
	if err == nil {
		clouds.register()
		a.places = input.NewPlaces(cmd.Context(), *a.optionsWith(nil))
		a.places.NamedStore = func(table string) (logstore.Store, error) { return a.namedStore(cmd, table, false) }
	}
	return err
}

// cloudOptions are the flags as each store takes them.
type cloudOptions struct {
	s3     s3.Options
	dynamo dynamo.Options
	gcs    gcs.Options
	azure  azure.Options
}

func (a *app) cloudOptions(cmd *cobra.Command) (*cloudOptions, error) {
	// Zero leaves a limit to its variable, or else to the store's default.
	var stall, retry time.Duration
	if cmd.Flags().Changed("stall-timeout") {
		if stall = a.stallTimeout; stall == 0 {
			return nil, usagef("--stall-timeout must be more than 0")
		}
	}
	if cmd.Flags().Changed("retry-for") {
		retry = cmp.Or(a.retryFor, -1)
	}
	if !slices.Contains([]string{"", "path", "virtual", "auto"}, a.addressingStyle) {
		return nil, usagef("--s3-addressing-style is path, virtual or auto")
	}
	logger := slog.New(warningHandler{app: a})
	files := s3.Options{
		IgnoreDynamoDB: a.ignoreDynamo, AddressingStyle: a.addressingStyle, Anonymous: a.anonymous, RequesterPays: a.requesterPays,
		StallTimeout: stall, RetryFor: retry, Logger: logger,
	}
	return &cloudOptions{
		s3:     files,
		dynamo: dynamo.Options{Region: a.dynamoRegion, S3: files, StallTimeout: stall, RetryFor: retry, Logger: logger},
		gcs:    gcs.Options{Anonymous: a.anonymous, BillingProject: a.billingProject, StallTimeout: stall, RetryFor: retry, Logger: logger},
		azure:  azure.Options{Anonymous: a.anonymous, StallTimeout: stall, RetryFor: retry, Logger: logger},
	}, nil
}

// register makes logstore.Open use the options.
func (c *cloudOptions) register() {
	registerStore(s3.New, &c.s3, "s3", "s3a")
	registerStore(gcs.New, &c.gcs, "gs")
	registerStore(azure.New, &c.azure, "abfss", "abfs", "wasbs", "wasb", "az")
}

func registerStore[Options any](open func(context.Context, string, *Options) (logstore.Store, error), opts *Options, schemes ...string) {
	for _, scheme := range schemes {
		logstore.Register(scheme, func(ctx context.Context, location string) (logstore.Store, error) { return open(ctx, location, opts) })
	}
}
