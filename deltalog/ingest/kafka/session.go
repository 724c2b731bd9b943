package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/internal/log/state"
)

const (
	// maxPendingBytes of messages are committed without waiting for more.
	maxPendingBytes = 64 << 20
	// messageOverhead is what a message costs in memory besides its key and value.
	messageOverhead = 200
	// pollMessages bounds what one poll adds beyond maxPendingBytes.
	pollMessages = 10_000
	// A consumer that gets nothing looks at the table and the topic this often, or if it is to stop at the end, that often.
	idleCheck, endCheck = 30 * time.Second, 300 * time.Millisecond
)

// errRestart ends a session whose idea of the partitions is out of date. The next starts from the table.
var errRestart = errors.New("the topic must be read again from the table's offsets")

// session is one connection, and what has been read through it.
//
// It needs no word of a rebalance. Whenever it is given a partition, it reads on from the
// table's offset, so a message is either new to it or has been seen, and none is left out.
type session struct {
	*consumer
	admin, reader *kgo.Client
	info          topicInfo
	head          *state.Snapshot
	partitions    []*partition
	// claims says that the next commit is the application's first, and settles where every partition starts.
	claims bool
	// firstRuns numbers the last first run on this topic that checkStart has seen.
	firstRuns int64
	// group is the one that it joins, by Kafka's name for it.
	group string
	// earlyTombstones were read while there was no table, and count with the first commit.
	earlyTombstones int64
	// messages and bytes have been read since the last commit, the first of them at since.
	messages, bytes int
	since           time.Time
}

func (c *consumer) newClient(own ...kgo.Opt) (*kgo.Client, error) {
	defaults := []kgo.Opt{kgo.SeedBrokers(c.brokers...), kgo.ClientID("delta-go"), kgo.FetchMaxWait(500 * time.Millisecond), kgo.FetchMaxBytes(16 << 20)}
	return kgo.NewClient(slices.Concat(defaults, c.Client, own)...)
}

func (c *consumer) runSession(ctx context.Context) (err error) {
	s := &session{consumer: c}
	if s.admin, err = c.newClient(); err != nil {
		return err
	}
	defer s.admin.Close()
	if err := s.place(ctx); err != nil {
		if ctx.Err() != nil && errors.Is(err, ctx.Err()) {
			return nil
		}
		return err
	}
	// The end of the context stops the reading, and must not cut a commit short.
	lasting := context.WithoutCancel(ctx)
	if err := s.flush(lasting); err != nil || s.isAtEnd() {
		return err
	}
	s.group = s.groupName()
	if s.reader, err = c.newClient(s.readerOptions()...); err != nil {
		return err
	}
	defer s.reader.Close()
	for ctx.Err() == nil && !s.isAtEnd() {
		if s.mustJoinGroup() {
			return errRestart
		}
		if err := s.step(ctx, lasting); err != nil {
			return err
		}
	}
	return s.flush(lasting)
}

func (s *session) readerOptions() []kgo.Opt {
	// Markers are kept, so that the table's offset passes them before Kafka drops them.
	options := []kgo.Opt{kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NoResetOffset())}
	floors, starts := make([]int64, len(s.partitions)), map[int32]kgo.Offset{}
	for i, p := range s.partitions {
		floors[i], starts[p.number] = p.last, after(p.last)
	}
	if s.group == "" {
		return append(options, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: starts}))
	}
	return append(options, kgo.ConsumerGroup(s.group), kgo.ConsumeTopics(s.topic), kgo.DisableAutoCommit(),
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return s.resume(ctx, assigned, floors)
		}))
}

// step polls once, and commits if that is due.
func (s *session) step(ctx, lasting context.Context) error {
	wait := idleCheck
	if s.StopAtEnd {
		wait = endCheck
	}
	if s.messages > 0 {
		wait = min(wait, s.MaxWait-time.Since(s.since))
	}
	polling, cancel := context.WithTimeout(ctx, wait)
	fetches := s.reader.PollRecords(polling, min(s.MaxMessages-s.messages, pollMessages))
	cancel()
	for _, fetch := range fetches {
		for _, topic := range fetch.Topics {
			for _, fetched := range topic.Partitions {
				if err := s.take(lasting, fetched); err != nil {
					// What was read before is sound.
					if flushErr := s.flush(lasting); flushErr != nil {
						return flushErr
					}
					return err
				}
			}
		}
	}
	switch {
	case s.messages >= s.MaxMessages, s.bytes >= maxPendingBytes, s.messages > 0 && time.Since(s.since) >= s.MaxWait:
		return s.flush(lasting)
	case fetches.NumRecords() == 0 && ctx.Err() == nil:
		return s.lookAround(ctx, lasting)
	}
	return nil
}

func (s *session) take(ctx context.Context, fetched kgo.FetchPartition) error {
	if err := s.judge(fetched); err != nil || len(fetched.Records) == 0 {
		return err
	}
	if int(fetched.Partition) >= len(s.partitions) {
		return errRestart
	}
	p := s.partitions[fetched.Partition]
	// Compaction and aborts leave holes too, but do not move the start of the log.
	if skipsTo := min(fetched.Records[0].Offset, fetched.LogStartOffset); skipsTo > p.last+1 {
		if err := s.catchUp(ctx); err != nil {
			return err
		} else if skipsTo > p.last+1 {
			return errRestart
		}
	}
	if s.messages == 0 {
		s.since = time.Now()
	}
	for _, r := range fetched.Records {
		if r.Offset <= p.last {
			continue
		}
		if s.Changes != nil {
			if err := s.checkTombstone(ctx, p, r); err != nil {
				return err
			} else if r.Offset <= p.last {
				continue // another consumer has landed it
			}
		}
		if p.last, p.silences = r.Offset, 0; !r.Attrs.IsControl() {
			p.pending = append(p.pending, r)
		}
		s.messages, s.bytes = s.messages+1, s.bytes+len(r.Key)+len(r.Value)+messageOverhead
	}
	return nil
}

// judge returns nil for the errors of a fetch that the client gets over by itself.
func (s *session) judge(fetched kgo.FetchPartition) error {
	err := fetched.Err
	_, ofGroup := errors.AsType[*kgo.ErrGroupSession](err)
	refusal, isRefusal := errors.AsType[*kerr.Error](err)
	wasExpelled := errors.Is(err, kerr.UnknownMemberID) || errors.Is(err, kerr.IllegalGeneration) || errors.Is(err, kerr.RebalanceInProgress)
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return nil
	case errors.Is(err, kerr.OffsetOutOfRange), errors.Is(err, kerr.UnknownTopicID), errors.Is(err, kerr.UnknownTopicOrPartition):
		return errRestart // which names the gap, unless another consumer has got past it
	case wasExpelled, isRefusal && refusal.Retriable, ofGroup && !isRefusal:
		s.Logger.Warn("reading from Kafka is held up", "cause", err)
		return nil
	case ofGroup:
		return fmt.Errorf("the group %q: %w", s.group, err)
	}
	return fmt.Errorf("reading partition %d: %w", fetched.Partition, err)
}

// lookAround is for a consumer that gets nothing. Others may have done the work, or the topic may have changed.
func (s *session) lookAround(ctx, lasting context.Context) error {
	if err := s.catchUp(lasting); err != nil {
		return err
	}
	if err := s.checkTopic(ctx); ctx.Err() != nil {
		return nil
	} else if err != nil {
		return err
	}
	if len(s.info.leaders) > len(s.partitions) && s.messages == 0 {
		return errRestart
	}
	if s.StopAtEnd {
		return s.passEmptyEnds(ctx, lasting)
	}
	return nil
}

// checkTopic makes sure that what has been read is of the topic that the offsets are for.
func (s *session) checkTopic(ctx context.Context) error {
	info, err := describeTopic(ctx, s.admin, s.topic)
	if err != nil {
		return err
	} else if info.id != s.info.id || len(info.leaders) < len(s.partitions) {
		return s.otherTopic()
	}
	s.info = info
	return nil
}
