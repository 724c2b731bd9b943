// Package kafka lands the messages of a Kafka topic in a table, each exactly once.
//
// The table alone says how far each partition has been read. The last offset is committed
// with the rows, under the application id APP-PARTITION, and only if the table still has the
// offset that those rows follow. So consumers may be killed, stall or overlap at any point.
// A consumer group only divides the work. Messages of aborted transactions are never read.
package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/debezium"
	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/engine/commit"
)

// Options adjusts Consume. Nil, or a zero field, means the default.
type Options struct {
	// AppID names the offsets in the table. The default is "kafka:" and the topic.
	// To take over from kafka-delta-ingest, give its app id.
	AppID string
	// Group is a consumer group, whose members share the partitions. Without one, all are read.
	// Kafka gets the name with a dot and a hash of the table and AppID after it, so several tables may use one name.
	Group string
	// Start places the partitions that have no offset in the table, on an application's first run.
	Start Start
	// StopAtEnd returns once the table has all that the topic held at the call.
	StopAtEnd bool
	// SkipGaps goes on after offsets that Kafka has dropped, with a warning. Their messages are lost.
	SkipGaps bool
	// MaxMessages is the most in a commit. The default is 100,000.
	MaxMessages int
	// MaxWait is how long a message waits for others to share its commit. The default is a second.
	MaxWait time.Duration
	// MergeSchema adds new columns to the table, if the decoder or an Avro schema gives them a type.
	MergeSchema bool
	// Columns names those that get a message's key and place.
	Columns Columns
	// DeadLetters gets the messages that do not fit. Open it with CreateOnWrite to have it made.
	// Without it, the first is a *MessageError, after the messages before it are committed.
	DeadLetters *deltalog.Table
	// Registry says that messages start with the id of their schema, in Avro or JSON Schema.
	Registry *Registry
	// Changes says that messages are Debezium's events, to be applied and not appended.
	Changes *Changes
	// Decode makes rows of JSON. The default needs a table that has all the columns, and takes
	// values in their plain form: ISO 8601 for times, base64 for bytes. It rounds nothing.
	Decode Decoder
	// Client has options for the connection, such as kgo.DialTLSConfig, kgo.SASL and kgo.SessionTimeout.
	Client []kgo.Opt
	// Logger gets warnings. The default is slog's.
	Logger *slog.Logger
}

// Start is a place in every partition. The zero Start is Earliest, but is refused
// if the table has the offsets of another application that may have read the topic, or is a clone.
type Start struct {
	given bool
	// at is a time in milliseconds, or one of Kafka's codes for the two ends.
	at int64
}

// Earliest is the oldest message that Kafka has.
func Earliest() Start { return Start{true, earliest} }

// Latest is the next message to arrive.
func Latest() Start { return Start{true, latest} }

// Since is the first message with a timestamp at or after t, which must not be in the future.
func Since(t time.Time) Start { return Start{true, max(t.UnixMilli(), 0)} }

// Columns names the columns for what Kafka knows of a message. An empty name leaves that out.
type Columns struct {
	// Key is a BINARY, unless the table has it as a STRING.
	Key string
	// Partition is an INT, Offset a BIGINT and Time a TIMESTAMP.
	Partition, Offset, Time string
}

// Registry is a schema registry with Confluent's API.
type Registry struct {
	// URL must hold no credentials.
	URL            string
	User, Password string
	// AllowHTTP lets the password go unencrypted to another machine.
	AllowHTTP bool
	// Client may be nil.
	Client *http.Client
}

// Changes says how Debezium's events are applied. The table must exist.
type Changes struct {
	Keys []string
	// Options.Once has no effect.
	Options debezium.Options
}

// Decoder makes one row, in order, of each JSON text that fits some columns, and says by
// position why the others do not. The columns are empty if there is no table yet.
// It may be given a text more than once, and must not change it. An error stops Consume.
type Decoder func(texts [][]byte, columns schema.Schema) (rows arrow.RecordBatch, bad map[int]error, err error)

// Result counts what one call has committed.
type Result struct {
	// Version is the last that it saw, or -1 if there is no table.
	Version int64 `json:"version"`
	Created bool  `json:"created"`
	// Messages counts those that became rows or changes.
	Messages    int64 `json:"numMessages"`
	Commits     int64 `json:"numCommits"`
	DeadLetters int64 `json:"numDeadLetters"`
	// KnownDeadLetters counts the messages that were left out because they were dead letters already.
	KnownDeadLetters int64 `json:"numKnownDeadLetters"`
	// Tombstones counts the messages without a value, which are passed over.
	Tombstones int64 `json:"numTombstones"`
}

// MessageError is a message that does not fit the table.
type MessageError struct {
	Partition int32
	Offset    int64
	Err       error
}

func (e *MessageError) Error() string {
	return fmt.Sprintf("partition %d, offset %d: %v", e.Partition, e.Offset, e.Err)
}

func (e *MessageError) Unwrap() error { return e.Err }

// GapError is a run of offsets that Kafka dropped before the table had them.
type GapError struct {
	Partition   int32
	First, Last int64
}

func (e *GapError) Error() string {
	return fmt.Sprintf("partition %d: Kafka has dropped the offsets %d to %d, which the table does not have: to go on without them, give --skip-gaps (SkipGaps in Go)",
		e.Partition, e.First, e.Last)
}

// Consume reads a topic into a table until the context ends. It then commits what it has
// read, and returns no error. The result also holds if there is an error.
func Consume(ctx context.Context, table *deltalog.Table, brokers []string, topic string, opts *Options) (result Result, err error) {
	defer errs.Recover(&err)
	result.Version = -1
	c := &consumer{table: table, brokers: brokers, topic: topic, result: &result}
	if opts != nil {
		c.Options = *opts
	}
	if err := c.settleOptions(); err != nil {
		return result, err
	}
	for err = errRestart; errors.Is(err, errRestart); {
		if ctx.Err() != nil {
			return result, nil
		}
		err = c.runSession(ctx)
	}
	return result, err
}

// consumer is what outlasts a session.
type consumer struct {
	Options
	table   *deltalog.Table
	brokers []string
	topic   string
	schemas *schemas
	result  *Result
	// tableID is that of the table as it was first seen.
	tableID string
	// ends holds the offset to stop before in each partition, for StopAtEnd.
	ends []int64
}

func (c *consumer) settleOptions() (err error) {
	c.AppID, c.Logger = cmp.Or(c.AppID, "kafka:"+c.topic), cmp.Or(c.Logger, slog.Default())
	c.MaxMessages, c.MaxWait = cmp.Or(max(c.MaxMessages, 0), 100_000), cmp.Or(c.MaxWait, time.Second)
	c.MergeSchema = c.MergeSchema || c.Changes != nil && c.Changes.Options.MergeSchema
	if c.Decode == nil {
		c.Decode = decodePlain
	}
	switch {
	case len(c.brokers) == 0 || c.topic == "":
		return errors.New("a broker and a topic are needed")
	case c.Start.at > time.Now().UnixMilli():
		return errors.New("the start is in the future: give a time that has passed, or Latest")
	case c.Changes != nil && c.Columns != Columns{}:
		return errors.New("changes have no columns for the key, partition, offset or time of their messages")
	case c.Changes != nil && (len(c.Changes.Keys) == 0 || c.Changes.Options.DryRun):
		return errors.New("changes need key columns, and have no dry run")
	case c.DeadLetters != nil && c.DeadLetters.URL() == c.table.URL():
		return errors.New("dead letters need a table of their own")
	case c.Registry != nil:
		c.schemas, err = newSchemas(*c.Registry)
	}
	return cmp.Or(err, (&commit.Batch{AppID: c.AppID}).Check())
}
