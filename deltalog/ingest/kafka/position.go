package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/zeebo/xxh3"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/table/property"
)

// topicSuffix follows the application's id in that of its topic's fingerprint.
const topicSuffix = "#topic"

// partition is how far one has been read. All that Kafka has after stored, up to last, is in pending.
type partition struct {
	number int32
	appID  string
	// stored is the table's offset, or -1.
	stored, last int64
	// pending has no transaction markers.
	pending []*kgo.Record
	// backlog is where the partition ended, if this session reads it from its beginning, and otherwise 0.
	backlog int64
	// silences counts the empty answers to probes since the last record.
	silences int
}

func (p *partition) hasMoved() bool { return p.last > p.stored }

// upTo returns how many pending messages there are up to an offset.
func (p *partition) upTo(offset int64) int {
	n, _ := slices.BinarySearchFunc(p.pending, offset+1, func(r *kgo.Record, offset int64) int { return cmp.Compare(r.Offset, offset) })
	return n
}

// landed notes that the table has the partition up to an offset.
func (p *partition) landed(offset int64) {
	p.stored, p.last, p.pending = offset, max(p.last, offset), slices.Delete(p.pending, 0, p.upTo(offset))
}

// partitionID is the name that kafka-delta-ingest uses too, also for the last offset written.
func partitionID(appID string, number int32) string { return fmt.Sprintf("%s-%d", appID, number) }

func offsetIn(head *state.Snapshot, appID string) int64 {
	if offset, found := head.AppVersion(appID); found {
		return offset
	}
	return -1
}

// fingerprint tells the topic from any other, and from a later one of its name.
func (s *session) fingerprint() int64 {
	id := string(s.info.id[:])
	if s.info.id == [16]byte{} {
		id += s.info.cluster
	}
	return int64(xxh3.HashString(s.topic+id) >> 1)
}

// newest also has a snapshot for a table that does not exist yet.
func newest(ctx context.Context, table *deltalog.Table) (*state.Snapshot, error) {
	head, err := (*engine.Table)(table).Log().Refresh(ctx)
	return head.Snapshot, err
}

// readTable sets head to the newest version.
func (s *session) readTable(ctx context.Context) (err error) {
	if s.head, err = newest(ctx, s.table); err != nil || !s.head.Exists() {
		return err
	}
	if s.tableID = cmp.Or(s.tableID, s.head.Metadata.ID); s.tableID != s.head.Metadata.ID {
		return errors.New("the table has been replaced by another while the topic was read")
	}
	s.result.Version = s.head.Version
	return checkKeepsOffsets(s.head)
}

func checkKeepsOffsets(head *state.Snapshot) error {
	if head.Exists() && head.Metadata.Configuration[property.TransactionRetention] != "" {
		return fmt.Errorf("a table with %s forgets the offset of a quiet partition, which would then be read twice: unset it", property.TransactionRetention)
	}
	return nil
}

// catchUp forgets the messages that others have landed.
func (s *session) catchUp(ctx context.Context) error {
	if err := s.readTable(ctx); err != nil {
		return err
	}
	if _, claimed := s.head.AppVersion(s.AppID + topicSuffix); claimed && s.claims {
		return errRestart // another consumer has settled where to start
	}
	if s.claims && offsetIn(s.head, s.firstRunsID()) != s.firstRuns {
		return errRestart // another application has begun on this topic, which checkStart must see
	}
	for _, p := range s.partitions {
		switch stored := offsetIn(s.head, p.appID); {
		case stored < p.stored:
			return fmt.Errorf("partition %d: the table's offset has gone back from %d to %d, as after a rewind: start again to read on from there", p.number, p.stored, stored)
		case stored > p.stored && s.claims:
			return errRestart
		default:
			p.landed(stored)
		}
	}
	return nil
}

// place finds where each partition is to be read from.
func (s *session) place(ctx context.Context) (err error) {
	// The table comes first, so that its offsets cannot be newer than the topic's ends.
	if err := s.readTable(ctx); err != nil {
		return err
	}
	if s.info, err = describeTopic(ctx, s.admin, s.topic); err != nil {
		return err
	}
	known, claimed := s.head.AppVersion(s.AppID + topicSuffix)
	if s.claims = !claimed; claimed && known != s.fingerprint() {
		return s.otherTopic()
	}
	s.firstRuns = offsetIn(s.head, s.firstRunsID())
	if err := s.checkStart(ctx); err != nil {
		return err
	}
	firsts, firstErr := s.listOffsets(ctx, earliest, 0)
	ends, endErr := s.listOffsets(ctx, latest, readCommitted)
	written, writtenErr := s.listOffsets(ctx, latest, 0)
	if err := cmp.Or(firstErr, endErr, writtenErr); err != nil {
		return err
	}
	starts := firsts
	if s.claims && s.Start.given && s.Start.at != earliest {
		if starts, err = s.listOffsets(ctx, s.Start.at, readCommitted); err != nil {
			return err
		}
	}
	if s.ends == nil {
		s.ends = ends
	}
	for i := range int32(len(firsts)) {
		p := &partition{number: i, appID: partitionID(s.AppID, i)}
		p.landed(offsetIn(s.head, p.appID))
		if _, found := s.head.AppVersion(p.appID); s.claims && !found {
			if p.last = starts[i] - 1; starts[i] < 0 {
				p.last = ends[i] - 1
			}
		} else if p.last = p.stored; p.stored >= written[i] {
			return fmt.Errorf("partition %d: the table has it up to offset %d, and Kafka only up to %d, so the topic was made again or has lost messages: "+
				"to read it as a new one, give a new --app-id and --start", i, p.stored, written[i]-1)
		}
		if p.last+1 < firsts[i] {
			if !s.SkipGaps {
				return &GapError{i, p.last + 1, firsts[i] - 1}
			}
			s.Logger.Warn("going on without offsets that Kafka has dropped", "partition", i, "first", p.last+1, "last", firsts[i]-1)
			p.last = firsts[i] - 1
		}
		if p.stored < 0 && p.last < firsts[i] {
			p.backlog = ends[i]
		}
		s.partitions = append(s.partitions, p)
	}
	return nil
}

func (s *session) otherTopic() error {
	return fmt.Errorf("the table's offsets for %q are of another topic, or %q was deleted and made again: to read it as a new one, give a new --app-id and --start", s.AppID, s.topic)
}

// resume is called by the group when it hands this consumer partitions, in another goroutine.
// Kafka's own record of the offsets is ignored.
func (s *session) resume(ctx context.Context, assigned map[string]map[int32]kgo.Offset, floors []int64) (map[string]map[int32]kgo.Offset, error) {
	head, err := newest(ctx, s.table)
	if err != nil {
		return nil, err
	}
	for number := range assigned[s.topic] {
		last := offsetIn(head, partitionID(s.AppID, number))
		if int(number) < len(floors) {
			last = max(last, floors[number])
		}
		assigned[s.topic][number] = after(last)
	}
	return assigned, nil
}

func after(offset int64) kgo.Offset { return kgo.NoResetOffset().At(offset + 1) }
