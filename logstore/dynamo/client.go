package dynamo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/amazon"
)

const (
	serviceName = "DynamoDB"
	sparkRegion = amazon.DefaultRegion
	nameRegion  = "deltactl --dynamodb-region, or AWS_REGION_DYNAMODB"
)

// itemTable is a DynamoDB table. Its reads are strongly consistent.
type itemTable struct {
	client Client
	link   *remote.Link
	name   string
	// region is "" for that of a caller's own client.
	region string
	// regionIsGuess says that it is the general one, and not where Spark would look.
	regionIsGuess bool
}

func newLink(opts *Options) (*remote.Link, error) {
	return remote.NewLink(serviceName, remote.Settings{StallTimeout: opts.StallTimeout, RetryFor: opts.RetryFor, Logger: opts.Logger})
}

func connect(ctx context.Context, table string, opts *Options) (items itemTable, _ *dynamodb.Client, err error) {
	if table == "" {
		return items, nil, errors.New("the DynamoDB table has no name")
	}
	link, err := newLink(opts)
	if err != nil {
		return items, nil, err
	}
	cfg, err := amazon.LoadConfig(ctx, link, opts.Config)
	if err != nil {
		return items, nil, err
	}
	named := cmp.Or(opts.Region, os.Getenv("AWS_REGION_DYNAMODB"))
	client := dynamodb.NewFromConfig(cfg, func(o *dynamodb.Options) { o.Region = cmp.Or(named, o.Region) })
	region := client.Options().Region
	items = itemTable{client: client, link: link, name: table, region: region, regionIsGuess: named == "" && region != sparkRegion}
	return items, client, amazon.CheckEndpoint(serviceName, client.Options().BaseEndpoint)
}

func (t itemTable) String() string {
	if t.region == "" {
		return fmt.Sprintf("the DynamoDB table %q", t.name)
	}
	return fmt.Sprintf("the DynamoDB table %q in %s", t.name, t.region)
}

// regionFlag leaves out a region that nobody has chosen.
func (t itemTable) regionFlag() string {
	if t.region == "" || t.regionIsGuess {
		return ""
	}
	return " --dynamodb-region " + t.region
}

// option sets up one request of the SDK.
type option = func(*dynamodb.Options)

// request is one call of the SDK, which must be given the option.
type request func(ctx context.Context, watched option) error

func (t itemTable) retry(ctx context.Context, op string, do request) error {
	return t.try(ctx, t.link.Begin(op, t.name), do)
}

func (t itemTable) try(ctx context.Context, call *remote.Call, do request) error {
	err := call.Try(ctx, func(ctx context.Context) error {
		isWatched := false
		err := do(ctx, func(o *dynamodb.Options) {
			isWatched = true
			o.Retryer, o.HTTPClient = aws.NopRetryer{}, requireBody(t.link.Watch(o.HTTPClient.Do))
			o.Region = cmp.Or(t.region, o.Region)
		})
		// A Client need not be the SDK's, and then nothing is known of what it sent.
		if err == nil || !isWatched {
			return err
		}
		return amazon.Explain(ctx, serviceName, err)
	})
	switch {
	case err == nil:
		return nil
	case amazon.CodeOf(err) == "ResourceNotFoundException":
		return fmt.Errorf("%v %w", t, errNoTable)
	}
	return fmt.Errorf("%v: %w", t, err)
}

// requireBody keeps the SDK from taking an empty reply for "no such item".
func requireBody(next remote.Sender) remote.Sender {
	return func(request *http.Request) (*http.Response, error) {
		reply, err := next(request)
		if err == nil && reply.StatusCode == http.StatusOK && len(bytes.TrimSpace((*remote.Answer)(reply).Document())) == 0 {
			return nil, remote.Incomplete(serviceName, "it is empty")
		}
		return reply, err
	}
}

// requireNoNamesake fails if the region was left open, and Spark's has a table of
// the same name. Whoever cannot look there is taken not to use it.
func (t itemTable) requireNoNamesake(ctx context.Context) error {
	if !t.regionIsGuess {
		return nil
	}
	link, err := remote.NewLink(serviceName, remote.Settings{StallTimeout: t.link.StallTimeout / 4, RetryFor: -1})
	if err != nil {
		return err
	}
	namesake := itemTable{client: t.client, link: link, name: t.name, region: sparkRegion}
	if _, err := namesake.latest(ctx, "none", 1); err != nil {
		return ctx.Err()
	}
	return refuse("%v exists, where Spark looks unless its ddb.region is set, and the AWS settings name %s: "+
		"every writer must use the same table, so say which region is meant (%s)", namesake, t.region, nameRegion)
}
