package dynamo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/logstore/internal/remote/amazon"
)

const (
	creationTimeout = 5 * time.Minute
	creationPoll    = 300 * time.Millisecond
)

var keySchema = []types.KeySchemaElement{
	{AttributeName: aws.String(attrTablePath), KeyType: types.KeyTypeHash},
	{AttributeName: aws.String(attrFileName), KeyType: types.KeyTypeRange},
}

// CreateTable creates a DynamoDB table that is billed by request, waits for it,
// and turns on the expiry of its items. One table serves any number of Delta
// tables. If it exists, its keys are checked and expiry is turned on.
//
// Unless the table's region is named, it refuses to make a namesake of a table in
// us-east-1, where Spark looks. If the endpoint cannot expire items, the table is
// ready for use and the error is [errors.ErrUnsupported].
func CreateTable(ctx context.Context, table string, opts *Options) error {
	items, client, err := connect(ctx, table, cmp.Or(opts, &Options{}))
	if err != nil {
		return err
	}
	a := admin{items, client}
	if err := a.create(ctx); err != nil {
		return fmt.Errorf("create a table: %w", err)
	}
	described, err := a.awaitActive(ctx)
	if err != nil {
		return fmt.Errorf("wait for the new table: %w", err)
	}
	if !slices.EqualFunc(described.KeySchema, keySchema, func(a, b types.KeySchemaElement) bool {
		return aws.ToString(a.AttributeName) == aws.ToString(b.AttributeName)
	}) {
		return fmt.Errorf("%v exists with keys other than %s and %s: choose another name", items, attrTablePath, attrFileName)
	}
	if err = a.enableExpiry(ctx); amazon.CodeOf(err) == "UnknownOperationException" {
		err = errors.ErrUnsupported
	}
	if err != nil {
		return fmt.Errorf("%v is ready, but its items will not expire: turn on TTL: %w", items, err)
	}
	return nil
}

// admin makes the requests that [Client] leaves out.
type admin struct {
	itemTable
	sdk *dynamodb.Client
}

func (a admin) create(ctx context.Context) error {
	if a.regionIsGuess {
		_, err := a.describe(ctx)
		if !errors.Is(err, errNoTable) {
			return err
		}
		if err := a.requireNoNamesake(ctx); err != nil {
			return err
		}
	}
	err := a.retry(ctx, "CreateTable", func(ctx context.Context, watched option) error {
		_, err := a.sdk.CreateTable(ctx, &dynamodb.CreateTableInput{
			TableName:   &a.name,
			BillingMode: types.BillingModePayPerRequest,
			KeySchema:   keySchema,
			AttributeDefinitions: []types.AttributeDefinition{
				{AttributeName: aws.String(attrTablePath), AttributeType: types.ScalarAttributeTypeS},
				{AttributeName: aws.String(attrFileName), AttributeType: types.ScalarAttributeTypeS},
			},
		}, watched)
		return err
	})
	if amazon.CodeOf(err) == "ResourceInUseException" {
		return nil
	}
	return err
}

func (a admin) describe(ctx context.Context) (described *types.TableDescription, err error) {
	err = a.retry(ctx, "DescribeTable", func(ctx context.Context, watched option) error {
		out, err := a.sdk.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: &a.name}, watched)
		if err == nil {
			described = out.Table
		}
		return err
	})
	return described, err
}

// awaitActive outlasts a table that is missing, as a new one may be at first.
func (a admin) awaitActive(ctx context.Context) (*types.TableDescription, error) {
	ctx, cancel := context.WithTimeout(ctx, creationTimeout)
	defer cancel()
	for {
		described, err := a.describe(ctx)
		if err != nil && !errors.Is(err, errNoTable) || described != nil && described.TableStatus == types.TableStatusActive {
			return described, err
		}
		if err := env.Sleep(ctx, creationPoll); err != nil {
			return nil, err
		}
	}
}

func (a admin) enableExpiry(ctx context.Context) error {
	// DynamoDB refuses to turn on what is on, so a repeat must look again too.
	return a.retry(ctx, "UpdateTimeToLive", func(ctx context.Context, watched option) error {
		out, err := a.sdk.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: &a.name}, watched)
		if err != nil {
			return err
		}
		if ttl := out.TimeToLiveDescription; ttl != nil && aws.ToString(ttl.AttributeName) == attrExpireTime &&
			(ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabled || ttl.TimeToLiveStatus == types.TimeToLiveStatusEnabling) {
			return nil
		}
		_, err = a.sdk.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
			TableName:               &a.name,
			TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: aws.String(attrExpireTime), Enabled: aws.Bool(true)},
		}, watched)
		return err
	})
}
