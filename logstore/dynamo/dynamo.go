// Package dynamo lets a DynamoDB table decide who wins each commit, for S3
// stores that have no conditional writes and for tables that are shared with
// Spark's S3DynamoDBLogStore, whose items and steps it uses.
//
// A writer stores its commit in a temporary file, claims the version with an
// item that names the file, and copies the file into the log. The claim is the
// commit: whoever finds one that is unfinished, reader or writer, finishes it.
// Every writer of a table must use the same DynamoDB table, and a store refuses
// to commit where the log shows that they use another.
package dynamo

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
)

// Options configures a store. Nil means the defaults.
type Options struct {
	// Config gives the credentials, region and endpoint. If nil, they come from
	// the standard chain: AWS_PROFILE, AWS_ENDPOINT_URL_DYNAMODB and the rest.
	Config *aws.Config
	// Region is that of the DynamoDB table. If empty, it is AWS_REGION_DYNAMODB,
	// or else the one above. Spark's is us-east-1 unless its ddb.region is set.
	Region string
	// S3 configures the store of files. Its Config, StallTimeout, RetryFor and
	// Logger, where unset, are those of these options.
	S3 s3.Options

	// StallTimeout is how long nothing may move before a request is sent again.
	// If 0, it is DELTA_STALL_TIMEOUT, or else 20 seconds.
	StallTimeout time.Duration
	// RetryFor is how long a request that fails for a passing reason is repeated.
	// If 0, it is DELTA_RETRY_FOR, or else 4 minutes. If negative, none is.
	RetryFor time.Duration
	// Logger takes a warning while requests wait, and for each commit that
	// [Release] gives up. Nil is slog.Default.
	Logger *slog.Logger

	// GiveUpCommits lets [Release] drop a claimed commit that cannot be put into the log.
	GiveUpCommits bool
}

// Client is the part of *dynamodb.Client that a store uses.
type Client interface {
	GetItem(context.Context, *dynamodb.GetItemInput, ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error)
	PutItem(context.Context, *dynamodb.PutItemInput, ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error)
	DeleteItem(context.Context, *dynamodb.DeleteItemInput, ...func(*dynamodb.Options)) (*dynamodb.DeleteItemOutput, error)
	Query(context.Context, *dynamodb.QueryInput, ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error)
}

// New returns the store at location, s3://bucket/prefix or s3a://bucket/prefix,
// whose commits the named DynamoDB table decides. It sends no request.
func New(ctx context.Context, location, table string, opts *Options) (logstore.Store, error) {
	opts = cmp.Or(opts, &Options{})
	fileOptions := opts.S3
	fileOptions.Config = cmp.Or(fileOptions.Config, opts.Config)
	fileOptions.StallTimeout = cmp.Or(fileOptions.StallTimeout, opts.StallTimeout)
	fileOptions.RetryFor = cmp.Or(fileOptions.RetryFor, opts.RetryFor)
	fileOptions.Logger = cmp.Or(fileOptions.Logger, opts.Logger)
	files, err := s3.New(ctx, location, &fileOptions)
	if err != nil {
		return nil, err
	}
	items, _, err := connect(ctx, table, opts)
	if err != nil {
		return nil, err
	}
	return wrap(files, items), nil
}

// Wrap returns a store of the same files whose commits the named DynamoDB table
// decides. Of files other than commits, Create is as exclusive as that of files.
// Of the options, it uses StallTimeout, RetryFor and Logger, for DynamoDB alone.
func Wrap(files logstore.Store, items Client, table string, opts *Options) (logstore.Store, error) {
	if files == nil || items == nil || table == "" {
		return nil, errors.New("a DynamoDB log store needs a store of files, a client and a table's name")
	}
	link, err := newLink(cmp.Or(opts, &Options{}))
	if err != nil {
		return nil, err
	}
	return wrap(files, itemTable{client: items, link: link, name: table}), nil
}
