// Package dynamotest is a DynamoDB table in memory, for tests of the log store
// that uses one. It understands the requests of that store and refuses others.
package dynamotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/delta/delta/logstore/dynamo"
)

// Item is the attributes of one item.
type Item = map[string]types.AttributeValue

type key struct{ tablePath, fileName string }

func keyOf(item Item) key { return key{text(item["tablePath"]), text(item["fileName"])} }

func (k key) String() string { return k.tablePath + " " + k.fileName }

func text(value types.AttributeValue) string {
	if s, ok := value.(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

// Table is safe for concurrent use.
type Table struct {
	mu    sync.Mutex
	items map[key]Item // an item never changes once stored
}

// NewTable returns an empty table.
func NewTable() *Table { return &Table{items: map[key]Item{}} }

// Items returns the items of one tablePath, in order of fileName.
func (t *Table) Items(tablePath string) []Item {
	t.mu.Lock()
	defer t.mu.Unlock()
	var items []Item
	for k, item := range t.items {
		if k.tablePath == tablePath {
			items = append(items, maps.Clone(item))
		}
	}
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(keyOf(a).fileName, keyOf(b).fileName) })
	return items
}

// Expire deletes the items whose expireTime is before now, as DynamoDB's TTL does.
func (t *Table) Expire(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.items, func(_ key, item Item) bool {
		number, ok := item["expireTime"].(*types.AttributeValueMemberN)
		if !ok {
			return false
		}
		seconds, err := strconv.ParseInt(number.Value, 10, 64)
		return err == nil && seconds < now.Unix()
	})
}

// Client returns a client whose every call goes through around, unless that is
// nil. What describes the call and holds nothing random. Do performs it, and
// may be run twice, late or never. The call returns around's error, or else the
// result of the last run of do.
func (t *Table) Client(around func(ctx context.Context, what string, writes bool, do func() error) error) dynamo.Client {
	if around == nil {
		around = func(ctx context.Context, _ string, _ bool, do func() error) error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do()
		}
	}
	return &client{table: t, around: around}
}

type client struct {
	table  *Table
	around func(ctx context.Context, what string, writes bool, do func() error) error
}

func call[T any](ctx context.Context, c *client, what string, writes bool, do func() (*T, error)) (*T, error) {
	type result struct {
		out *T
		err error
	}
	var last atomic.Pointer[result]
	err := c.around(ctx, what, writes, func() error {
		out, err := do()
		last.Store(&result{out, err})
		return err
	})
	if err != nil {
		return nil, err
	}
	if done := last.Load(); done != nil {
		return done.out, done.err
	}
	return nil, fmt.Errorf("%s was neither performed nor failed", what)
}

var errInconsistent = errors.New("the read is not strongly consistent")

func (c *client) GetItem(ctx context.Context, in *dynamodb.GetItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error) {
	if !aws.ToBool(in.ConsistentRead) {
		return nil, errInconsistent
	}
	k := keyOf(in.Key)
	return call(ctx, c, "GetItem "+k.String(), false, func() (*dynamodb.GetItemOutput, error) {
		c.table.mu.Lock()
		defer c.table.mu.Unlock()
		return &dynamodb.GetItemOutput{Item: maps.Clone(c.table.items[k])}, nil
	})
}

func (c *client) PutItem(ctx context.Context, in *dynamodb.PutItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error) {
	holds, err := parseCondition(aws.ToString(in.ConditionExpression), in.ExpressionAttributeValues)
	if err != nil {
		return nil, err
	}
	item := maps.Clone(in.Item)
	what := "PutItem " + keyOf(item).String()
	if complete, ok := item["complete"]; ok {
		what += " complete=" + text(complete)
	}
	return call(ctx, c, what, true, func() (*dynamodb.PutItemOutput, error) {
		c.table.mu.Lock()
		defer c.table.mu.Unlock()
		if !holds(c.table.items[keyOf(item)]) {
			return nil, &types.ConditionalCheckFailedException{Message: aws.String("The conditional request failed")}
		}
		c.table.items[keyOf(item)] = item
		return &dynamodb.PutItemOutput{}, nil
	})
}

func parseCondition(expression string, values Item) (func(Item) bool, error) {
	if expression == "" {
		return func(Item) bool { return true }, nil
	}
	if rest, ok := strings.CutPrefix(expression, "attribute_not_exists("); ok {
		return func(item Item) bool { return item[strings.TrimSuffix(rest, ")")] == nil }, nil
	}
	if name, placeholder, ok := strings.Cut(expression, " = "); ok && values[placeholder] != nil {
		return func(item Item) bool { return item[name] != nil && text(item[name]) == text(values[placeholder]) }, nil
	}
	return nil, fmt.Errorf("the condition %q is not supported", expression)
}

func (c *client) DeleteItem(ctx context.Context, in *dynamodb.DeleteItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.DeleteItemOutput, error) {
	k := keyOf(in.Key)
	return call(ctx, c, "DeleteItem "+k.String(), true, func() (*dynamodb.DeleteItemOutput, error) {
		c.table.mu.Lock()
		defer c.table.mu.Unlock()
		delete(c.table.items, k)
		return &dynamodb.DeleteItemOutput{}, nil
	})
}

func (c *client) Query(ctx context.Context, in *dynamodb.QueryInput, _ ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error) {
	if !aws.ToBool(in.ConsistentRead) {
		return nil, errInconsistent
	}
	placeholder, ok := strings.CutPrefix(aws.ToString(in.KeyConditionExpression), "tablePath = ")
	if !ok {
		return nil, fmt.Errorf("the key condition %q is not supported", aws.ToString(in.KeyConditionExpression))
	}
	tablePath := text(in.ExpressionAttributeValues[placeholder])
	return call(ctx, c, "Query "+tablePath, false, func() (*dynamodb.QueryOutput, error) {
		items := c.table.Items(tablePath)
		if in.ScanIndexForward != nil && !*in.ScanIndexForward {
			slices.Reverse(items)
		}
		if in.Limit != nil {
			items = items[:min(len(items), int(*in.Limit))]
		}
		return &dynamodb.QueryOutput{Items: items}, nil
	})
}
