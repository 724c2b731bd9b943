package kafka

import (
	"cmp"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// maxSilences is how many probes of a partition in a row may get an empty answer.
const maxSilences = 20

// finding is what a probe learns of a range of offsets.
type finding int

const (
	mayHoldRecords finding = iota
	// holdsNothing is proved by batches that are aborted or emptied, or that lie past the range.
	holdsNothing
	// silence is an answer with neither a batch nor an error. Kafka gives it if compaction
	// has removed the last records, but also if its tiered storage is slow, so it proves nothing.
	silence
)

func (s *session) isAtEnd() bool {
	for i, end := range s.ends {
		if s.partitions[i].last+1 < end {
			return false
		}
	}
	return s.StopAtEnd
}

// passEmptyEnds moves on the partitions that have no record left before their ends, for which a consumer would wait for ever.
func (s *session) passEmptyEnds(ctx, lasting context.Context) error {
	for i, end := range s.ends {
		p := s.partitions[i]
		if p.last+1 >= end {
			continue
		}
		switch s.probe(ctx, p.number, p.last+1, end) {
		case mayHoldRecords:
			p.silences = 0
			return nil
		case holdsNothing:
			p.last = end - 1
		case silence:
			if p.silences++; p.silences < maxSilences {
				continue
			} else if !s.SkipGaps {
				return cmp.Or(s.flush(lasting), fmt.Errorf("partition %d: Kafka gives nothing for the offsets %d to %d, so its tiered storage is slow or compaction has removed them: "+
					"run this again, or to stop without them, give --skip-gaps (SkipGaps in Go)", p.number, p.last+1, end-1))
			}
			// The table's offset stays, so the next run asks for them again.
			s.Logger.Warn("stopping before offsets that Kafka gives nothing for", "partition", p.number, "first", p.last+1, "last", end-1)
			s.ends[i] = p.last + 1
		}
	}
	return nil
}

func (s *session) probe(ctx context.Context, number int32, from, end int64) finding {
	for from < end {
		asked := kmsg.NewFetchRequestTopicPartition()
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = number, from, 64<<10
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel, request.MaxWaitMillis = readCommitted, 0
		request.Topics = []kmsg.FetchRequestTopic{{Topic: s.topic, TopicID: s.info.id, Partitions: []kmsg.FetchRequestTopicPartition{asked}}}
		reply, err := request.RequestWith(ctx, s.admin.Broker(int(s.info.leaders[number])))
		if err != nil || len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
			return mayHoldRecords
		}
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			KeepControlRecords: true, Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: s.topic, Partition: number,
		}, &reply.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		switch {
		case fetched.Err != nil, len(fetched.Records) > 0 && fetched.Records[0].Offset < end:
			return mayHoldRecords
		case next <= from:
			return silence
		}
		from = next
	}
	return holdsNothing
}
