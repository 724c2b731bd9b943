package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Kafka's codes for the ends of a partition, and for an isolation level.
const (
	earliest      = -2
	latest        = -1
	readCommitted = 1
)

// topicInfo is what the brokers say of a topic.
type topicInfo struct {
	// id is zero before Kafka 2.8.
	id      [16]byte
	cluster string
	leaders []int32
}

func describeTopic(ctx context.Context, client *kgo.Client, topic string) (topicInfo, error) {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, false
	reply, err := request.RequestWith(ctx, client)
	if err != nil {
		return topicInfo{}, fmt.Errorf("reaching Kafka: %w", err)
	} else if len(reply.Topics) != 1 {
		return topicInfo{}, fmt.Errorf("the broker says nothing of the topic %q", topic)
	}
	found := reply.Topics[0]
	if err := kerr.ErrorForCode(found.ErrorCode); err != nil {
		return topicInfo{}, fmt.Errorf("the topic %q: %w", topic, err)
	}
	info := topicInfo{id: found.TopicID, leaders: make([]int32, len(found.Partitions))}
	if reply.ClusterID != nil {
		info.cluster = *reply.ClusterID
	}
	for _, p := range found.Partitions {
		if p.Partition >= 0 && int(p.Partition) < len(info.leaders) {
			info.leaders[p.Partition] = p.Leader
		}
	}
	return info, nil
}

// listOffsets returns, for each partition, the first offset at a time or an end, or -1 if there is none.
// The latest is that of the oldest open transaction, if there is one, unless isolation is 0.
func (s *session) listOffsets(ctx context.Context, at int64, isolation int8) ([]int64, error) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: s.topic}
	for number := range s.info.leaders {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition, p.Timestamp = int32(number), at
		asked.Partitions = append(asked.Partitions, p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics, request.IsolationLevel = []kmsg.ListOffsetsRequestTopic{asked}, isolation
	reply, err := request.RequestWith(ctx, s.admin)
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of %q: %w", s.topic, err)
	}
	offsets, answered := make([]int64, len(asked.Partitions)), 0
	for _, topic := range reply.Topics {
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, fmt.Errorf("listing the offsets of partition %d: %w", p.Partition, err)
			}
			if p.Partition >= 0 && int(p.Partition) < len(offsets) {
				offsets[p.Partition], answered = p.Offset, answered+1
			}
		}
	}
	if answered != len(offsets) {
		return nil, errors.New("the brokers did not list the offsets of every partition")
	}
	return offsets, nil
}
