package kafka_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/delta/delta/deltalog/ingest/kafka"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// answerNothing has fetches answered as by a broker whose tiered storage is too slow: with no record, and no error.
func (b *broker) answerNothing(end int64, while func(*kmsg.FetchRequest) bool) {
	b.ControlKey(kmsg.Fetch.Int16(), func(asked kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		request := asked.(*kmsg.FetchRequest)
		if !while(request) {
			return nil, nil, false
		}
		b.SleepControl(func() { time.Sleep(time.Duration(request.MaxWaitMillis) * time.Millisecond) })
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		for _, t := range request.Topics {
			p := kmsg.NewFetchResponseTopicPartition()
			p.HighWatermark, p.LastStableOffset, p.LogStartOffset = end, end, 0
			reply.Topics = append(reply.Topics, kmsg.FetchResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: []kmsg.FetchResponseTopicPartition{p}})
		}
		return reply, nil, true
	})
}

func TestAnEmptyAnswerIsNotTheEnd(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, ids(0, 3)...)
	probes := 0
	b.answerNothing(3, func(request *kmsg.FetchRequest) bool {
		if request.MaxWaitMillis == 0 {
			probes++
		}
		return probes < 2
	})
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0", "1", "2")
}

func TestOffsetsThatKafkaNeverGivesAreNotPassed(t *testing.T) {
	for name, skipGaps := range map[string]bool{"by default": false, "skipping gaps": true} {
		t.Run(name, func(t *testing.T) {
			b := newBroker(t, 1, nil)
			table := tt.Create(t, logstore.Memory(), "id BIGINT")
			b.send(0, ids(0, 3)...)
			var isBack atomic.Bool
			b.answerNothing(3, func(*kmsg.FetchRequest) bool { return !isBack.Load() })
			if _, err := b.drain(table, kafka.Options{SkipGaps: skipGaps}); skipGaps {
				tt.OK(t, err)
			} else {
				tt.Fails(t, err, "nothing for the offsets 0 to 2")
			}
			isBack.Store(true)
			b.mustDrain(table, kafka.Options{})
			tt.Holds(t, table, "0", "1", "2")
		})
	}
}
