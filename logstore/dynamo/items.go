package dynamo

import (
	"context"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/logstore/internal/remote/amazon"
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

func (t itemTable) get(ctx context.Context, key attributes) (item attributes, err error) {
	err = t.retry(ctx, "GetItem", func(ctx context.Context, watched option) error {
		out, err := t.client.GetItem(ctx, &dynamodb.GetItemInput{TableName: &t.name, Key: key, ConsistentRead: aws.Bool(true)}, watched)
		if err == nil {
			item = out.Item
		}
		return err
	})
	return item, err
}

func (t itemTable) claimOn(ctx context.Context, tablePath, fileName string) (*claim, error) {
	item, err := t.get(ctx, key(tablePath, fileName))
	if err != nil {
		return nil, err
	}
	return parseClaim(item)
}

// latest returns up to limit items of a log, newest first.
func (t itemTable) latest(ctx context.Context, tablePath string, limit int32) (items []attributes, err error) {
	err = t.retry(ctx, "Query", func(ctx context.Context, watched option) error {
		out, err := t.client.Query(ctx, &dynamodb.QueryInput{
			TableName:                 &t.name,
			KeyConditionExpression:    aws.String(attrTablePath + " = :path"),
			ExpressionAttributeValues: attributes{":path": text(tablePath)},
			ConsistentRead:            aws.Bool(true),
			ScanIndexForward:          aws.Bool(false),
			Limit:                     &limit,
		}, watched)
		if err == nil {
			items = out.Items
		}
		return err
	})
	return items, err
}

func (t itemTable) newest(ctx context.Context, tablePath string) (*claim, error) {
	items, err := t.latest(ctx, tablePath, 1)
	if err != nil || len(items) == 0 {
		return nil, err
	}
	return parseClaim(items[0])
}

// putIfAbsent fails with a refusal only if no attempt has landed or still can.
func (t itemTable) putIfAbsent(ctx context.Context, item attributes) error {
	call := t.link.Begin("PutItem", t.name)
	err := t.try(ctx, call, func(ctx context.Context, watched option) error {
		_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName:           &t.name,
			Item:                item,
			ConditionExpression: aws.String("attribute_not_exists(" + attrFileName + ")"),
		}, watched)
		return err
	})
	switch {
	case err == nil, conditionFailed(err):
		return err
	case call.MayHaveLanded():
		return inconclusive(err)
	}
	return refusal{err}
}

// agreeOn returns a text attribute of an item, having made the item with the
// proposed value if there was none.
func (t itemTable) agreeOn(ctx context.Context, key attributes, attribute, proposed string) (string, error) {
	for {
		item, err := t.get(ctx, key)
		if err != nil || len(item) > 0 {
			return textOf(item, attribute), err
		}
		item = maps.Clone(key)
		item[attribute] = text(proposed)
		if err := t.putIfAbsent(ctx, item); !conditionFailed(err) {
			return proposed, err
		}
	}
}

// markComplete has a condition so that, arriving late, it neither brings back
// an item that has gone nor replaces another writer's.
func (t itemTable) markComplete(ctx context.Context, c claim) error {
	c.complete = true
	err := t.retry(ctx, "PutItem", func(ctx context.Context, watched option) error {
		_, err := t.client.PutItem(ctx, &dynamodb.PutItemInput{
			TableName:                 &t.name,
			Item:                      c.item(),
			ConditionExpression:       aws.String(attrTempPath + " = :temp"),
			ExpressionAttributeValues: attributes{":temp": text(c.tempPath)},
		}, watched)
		return err
	})
	if conditionFailed(err) {
		return nil
	}
	return err
}

func (t itemTable) delete(ctx context.Context, key attributes) error {
	return t.retry(ctx, "DeleteItem", func(ctx context.Context, watched option) error {
		_, err := t.client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: &t.name, Key: key}, watched)
		return err
	})
}

func conditionFailed(err error) bool { return amazon.CodeOf(err) == "ConditionalCheckFailedException" }
