package dynamo

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/logfile"
	"github.com/delta/delta/logstore/internal/storepath"
)

// The attributes of an item, as Spark names them.
const (
	attrTablePath  = "tablePath"
	attrFileName   = "fileName"
	attrTempPath   = "tempPath"
	attrComplete   = "complete"
	attrExpireTime = "expireTime"
)

// lifetime is how long a complete item keeps slow writers off its version.
const lifetime = 24 * time.Hour

type attributes = map[string]types.AttributeValue

// claim is the item that gives one file of a log to one writer.
type claim struct {
	tablePath string
	// fileName and tempPath are relative to the log's directory.
	fileName, tempPath string
	complete           bool
}

func (c *claim) target() string { return logfile.Dir + "/" + c.fileName }
func (c *claim) temp() string   { return logfile.Dir + "/" + c.tempPath }

func (c *claim) item() attributes {
	item := key(c.tablePath, c.fileName)
	item[attrTempPath] = text(c.tempPath)
	item[attrComplete] = text(strconv.FormatBool(c.complete))
	if c.complete {
		item[attrExpireTime] = &types.AttributeValueMemberN{Value: strconv.FormatInt(time.Now().Add(lifetime).Unix(), 10)}
	}
	return item
}

// parseClaim returns nil for no item.
func parseClaim(item attributes) (*claim, error) {
	if len(item) == 0 {
		return nil, nil
	}
	complete := textOf(item, attrComplete)
	c := &claim{
		tablePath: textOf(item, attrTablePath),
		fileName:  textOf(item, attrFileName),
		tempPath:  textOf(item, attrTempPath),
		complete:  complete == "true",
	}
	if !c.complete && complete != "false" || storepath.Check(c.fileName) != nil || storepath.Check(c.tempPath) != nil {
		return nil, refuse(`the DynamoDB item for %q of %s is malformed: it needs a tempPath inside the log, and complete as the string "true" or "false"`,
			c.fileName, c.tablePath)
	}
	return c, nil
}

func key(tablePath, fileName string) attributes {
	return attributes{attrTablePath: text(tablePath), attrFileName: text(fileName)}
}

func text(value string) types.AttributeValue { return &types.AttributeValueMemberS{Value: value} }

func textOf(item attributes, name string) string {
	if value, ok := item[name].(*types.AttributeValueMemberS); ok {
		return value.Value
	}
	return ""
}

// spellings returns the tablePath of a URL, then that of its twin under S3's other scheme.
func spellings(url string) []string {
	scheme, rest, _ := strings.Cut(url, "://")
	twin, ok := map[string]string{"s3": "s3a", "s3a": "s3"}[scheme]
	if !ok {
		return []string{url}
	}
	if !strings.Contains(rest, "/") {
		rest += "/" // as Hadoop prints the root of a bucket
	}
	return []string{scheme + "://" + rest, twin + "://" + rest}
}

// itemTable is a DynamoDB table. Its reads are strongly consistent.
type itemTable struct {
	client Client
	name   string
}

func (t itemTable) get(ctx context.Context, key attributes) (attributes, error) {
	out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: key, ConsistentRead: aws.Bool(true)})
	if err != nil {
		return nil, tableError(t.name, err)
	}
	return out.Item, nil
}

func (t itemTable) claimOn(ctx context.Context, tablePath, fileName string) (*claim, error) {
	item, err := t.get(ctx, key(tablePath, fileName))
	if err != nil {
		return nil, err
	}
	return parseClaim(item)
}

// latest returns up to limit items of a log, newest first.
func (t itemTable) latest(ctx context.Context, tablePath string, limit int32) ([]attributes, error) {
	out, err := t.client.Query(ctx, &dynamodb.QueryInput{
		TableName:                 &t.name,
		KeyConditionExpression:    aws.String(attrTablePath + " = :path"),
		ExpressionAttributeValues: attributes{":path": text(tablePath)},
		ConsistentRead:            aws.Bool(true),
		ScanIndexForward:          aws.Bool(false),
		Limit:                     &limit,
	})
	if err != nil {
		return nil, tableError(t.name, err)
	}
	return out.Items, nil
}

func (t itemTable) newest(ctx context.Context, tablePath string) (*claim, error) {
	items, err := t.latest(ctx, tablePath, 1)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return parseClaim(items[0])
}

// putIfAbsent sends one request, so that a refusal cannot hide an earlier
// attempt that is still on its way.
func (t itemTable) putIfAbsent(ctx context.Context, item attributes) error {
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:           &t.name,
		Item:                item,
		ConditionExpression: aws.String("attribute_not_exists(" + attrFileName + ")"),
	}, func(o *dynamodb.Options) { o.Retryer = aws.NopRetryer{} })
	return tableError(t.name, err)
}

// markComplete has a condition so that, arriving late, it neither brings back
// an item that has gone nor replaces another writer's.
func (t itemTable) markComplete(ctx context.Context, c claim) error {
	c.complete = true
	_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:                 &t.name,
		Item:                      c.item(),
		ConditionExpression:       aws.String(attrTempPath + " = :temp"),
		ExpressionAttributeValues: attributes{":temp": text(c.tempPath)},
	})
	if conditionFailed(err) {
		return nil
	}
	return tableError(t.name, err)
}

func (t itemTable) delete(ctx context.Context, key attributes) error {
	_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &t.name, Key: key})
	return tableError(t.name, err)
}

func conditionFailed(err error) bool {
	_, ok := errors.AsType[*types.ConditionalCheckFailedException](err)
	return ok
}

func tableError(table string, err error) error {
	switch codeOf(err) {
	case "ResourceNotFoundException":
		return refuse("the DynamoDB table %q does not exist: check the region, or create it with `deltactl dynamodb create-table %[1]s`", table)
	case "AccessDeniedException", "UnrecognizedClientException", "InvalidSignatureException",
		"MissingAuthenticationTokenException", "IncompleteSignatureException", "ValidationException":
		return refuse("DynamoDB table %q: %w", table, withoutRequest(err))
	}
	if err != nil {
		return fmt.Errorf("DynamoDB table %q: %w", table, err)
	}
	return nil
}
