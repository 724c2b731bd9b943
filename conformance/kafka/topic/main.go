// Command topic prepares a topic for the tests and the benchmark against a real broker.
//
//	topic BROKER NAME create PARTITIONS
//	topic BROKER NAME fill MESSAGES
//	topic BROKER NAME trickle MESSAGES
//	topic BROKER NAME drop OFFSET
//	topic BROKER NAME delete 0
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A trickle sends so many messages in each transaction, and then pauses.
const perTransaction, pause = 10_000, 200 * time.Millisecond

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: topic BROKER NAME VERB NUMBER")
	}
	number, err := strconv.Atoi(os.Args[4])
	if err == nil {
		err = run(context.Background(), os.Args[1], os.Args[2], os.Args[3], number)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, broker, topic, verb string, number int) error {
	options := []kgo.Opt{kgo.SeedBrokers(broker), kgo.DefaultProduceTopic(topic)}
	if verb == "trickle" {
		options = append(options, kgo.TransactionalID(topic))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return err
	}
	defer client.Close()
	switch verb {
	case "create":
		request := kmsg.NewPtrCreateTopicsRequest()
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: int32(number), ReplicationFactor: 1}}
		reply, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
	case "delete":
		request := kmsg.NewPtrDeleteTopicsRequest()
		request.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &topic}}
		reply, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
	case "drop":
		request := kmsg.NewPtrDeleteRecordsRequest()
		request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: int64(number)}}}}
		reply, err := request.RequestWith(ctx, client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(reply.Topics[0].Partitions[0].ErrorCode)
	case "fill":
		return send(ctx, client, 0, number)
	case "trickle":
		return trickle(ctx, client, number)
	}
	return fmt.Errorf("no verb %q", verb)
}

// send produces the messages with some ids, of about 100 bytes each.
func send(ctx context.Context, client *kgo.Client, from, to int) error {
	sent := kgo.AbortingFirstErrPromise(client)
	for id := from; id < to; id++ {
		at := time.UnixMilli(1_767_225_600_000 + int64(id)).UTC().Format(time.RFC3339Nano)
		value := fmt.Appendf(nil, `{"id":%d,"user":"user-%d","page":"/items/%d","amount":%d.25,"at":"%s"}`, id, id*7919%100_000, id%997, id%500, at)
		client.Produce(ctx, kgo.KeySliceRecord(strconv.AppendInt(nil, int64(id), 10), value), sent.Promise())
	}
	return errors.Join(client.Flush(ctx), sent.Err())
}

// trickle commits the messages in transactions, each with one bad message. Before each, it aborts some with negative ids.
func trickle(ctx context.Context, client *kgo.Client, messages int) error {
	for from := 0; from < messages; from += perTransaction {
		err := errors.Join(
			client.BeginTransaction(), send(ctx, client, -50, 0), client.EndTransaction(ctx, kgo.TryAbort),
			client.BeginTransaction(), send(ctx, client, from, min(from+perTransaction, messages)),
			client.ProduceSync(ctx, kgo.StringRecord(fmt.Sprintf("bad %d", from))).FirstErr(), client.EndTransaction(ctx, kgo.TryCommit))
		if err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}
