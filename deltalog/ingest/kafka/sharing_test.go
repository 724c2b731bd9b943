package kafka_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest/kafka"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// decodeIDs reads what ids makes, and needs no table.
func decodeIDs(t *testing.T) kafka.Decoder {
	return func(texts [][]byte, _ schema.Schema) (arrow.RecordBatch, map[int]error, error) {
		var numbers []string
		for _, text := range texts {
			numbers = append(numbers, string(text[len(`{"id": `):len(text)-1]))
		}
		rows := tt.Rows(t, "id BIGINT", numbers...)
		rows.Next()
		return rows.RecordBatch(), nil, nil
	}
}

// follow consumes until it is stopped, or the test ends.
func (b *broker) follow(table *deltalog.Table, options kafka.Options) (stop func() kafka.Result) {
	ctx, cancel := context.WithCancel(b.t.Context())
	done := make(chan kafka.Result, 1)
	go func() {
		result, err := b.consume(ctx, table, options)
		if err != nil {
			b.t.Error(err)
		}
		done <- result
	}()
	stop = sync.OnceValue(func() kafka.Result {
		cancel()
		return <-done
	})
	b.t.Cleanup(func() { stop() })
	return stop
}

// awaitMembers waits until there is just one group, with some members.
func (b *broker) awaitMembers(count int) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	for ; ; time.Sleep(10 * time.Millisecond) {
		if groups := tt.Must(kmsg.NewPtrListGroupsRequest().RequestWith(ctx, b.producer))(b.t).Groups; len(groups) == 1 {
			request := kmsg.NewPtrDescribeGroupsRequest()
			request.Groups = []string{groups[0].Group}
			if group := tt.Must(request.RequestWith(ctx, b.producer))(b.t).Groups[0]; group.State == "Stable" && len(group.Members) == count {
				return
			}
		}
	}
}

func TestTwoTablesWithOneGroupEachGetEveryMessage(t *testing.T) {
	b, store := newBroker(t, 2, nil), logstore.Memory()
	first, second := tt.Create(t, store, "id BIGINT"), tt.Create(t, logstore.Memory(), "id BIGINT")
	options := kafka.Options{Group: "lake", MaxWait: time.Millisecond}
	b.follow(first, options)
	b.follow(tt.Open(t, store), options)
	b.awaitMembers(2)
	b.send(0, ids(0, 2)...)
	b.send(1, ids(2, 4)...)
	b.mustDrain(second, options)
	b.mustDrain(first, options)
	tt.Holds(t, first, tt.Numbers(0, 4)...)
	tt.Holds(t, second, tt.Numbers(0, 4)...)
}

func TestAConsumerJoinsItsGroupOnceItHasMadeTheTable(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := madeOnWrite(t, logstore.Memory())
	b.sendRecords(kgo.KeySliceRecord([]byte("a"), nil), kgo.KeySliceRecord([]byte("b"), nil))
	b.send(0, ids(0, 1)...)
	stop := b.follow(table, kafka.Options{Group: "lake", MaxMessages: 1, Decode: decodeIDs(t)})
	b.awaitMembers(1)
	if result := stop(); result.Messages != 1 || result.Tombstones != 2 || !result.Created {
		t.Errorf("the result is %+v", result)
	}
	tt.Holds(t, table, "0")
}

func TestOfTwoApplicationsThatStartTogetherOneIsRefused(t *testing.T) {
	for name, exists := range map[string]bool{"an empty table": true, "no table": false} {
		t.Run(name, func(t *testing.T) {
			b, store := newBroker(t, 2, nil), logstore.Memory()
			if exists {
				tt.Create(t, store, "id BIGINT")
			}
			b.send(0, ids(0, 3)...)
			slow, stalled, wake := stallingStore(store)
			table, late, refusal := madeOnWrite(t, store), madeOnWrite(t, slow), make(chan error)
			go func() {
				_, err := b.drain(late, kafka.Options{AppID: "late", Decode: decodeIDs(t)})
				refusal <- err
			}()
			<-stalled
			b.mustDrain(table, kafka.Options{AppID: "quick", Decode: decodeIDs(t)})
			wake()
			tt.Fails(t, <-refusal, `"quick"`, "--app-id")
			tt.Holds(t, table, "0", "1", "2")
		})
	}
}

func TestAnApplicationWithoutOffsetsYetKeepsOutAnother(t *testing.T) {
	b := newBroker(t, 2, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.mustDrain(table, kafka.Options{AppID: "first"})
	_, err := b.drain(table, kafka.Options{AppID: "second"})
	tt.Fails(t, err, `"first"`, "--start")
	b.mustDrain(table, kafka.Options{AppID: "second", Start: kafka.Earliest()})
}
