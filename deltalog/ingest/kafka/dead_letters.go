package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/engine/commit"
	"github.com/delta/delta/internal/values"
)

// No commit spans two tables, so dead letters are committed first. If the rows then do not follow,
// whoever reads those messages again finds the letters, and leaves them out even if they would now fit.

// burialsSuffix follows a sender in the application id that counts its commits of dead letters.
const burialsSuffix = "#commits"

// sender tells this consumer's letters from those of others that share the table.
func (f *flush) sender() string { return f.tableID + ":" + f.AppID }

// findBuried looks for pending messages among the dead letters.
func (f *flush) findBuried(ctx context.Context) error {
	if f.buried = map[*kgo.Record]bool{}; f.DeadLetters == nil {
		return nil
	}
	head, err := newest(ctx, f.DeadLetters)
	if err == nil {
		f.burials, err = offsetIn(head, f.sender()+burialsSuffix), checkKeepsOffsets(head)
	}
	for _, p := range f.partitions {
		if err == nil && len(p.pending) > 0 && offsetIn(head, partitionID(f.sender(), p.number)) > p.stored {
			err = f.findBuriedOf(ctx, p)
		}
	}
	if err != nil {
		return fmt.Errorf("dead letters: %w", err)
	}
	return nil
}

func (f *flush) findBuriedOf(ctx context.Context, p *partition) error {
	snapshot, err := f.DeadLetters.Latest(ctx)
	if err != nil {
		return err
	}
	where := deltalog.SQL(fmt.Sprintf("kafka_partition = %d AND kafka_offset > %d", p.number, p.stored))
	letters, err := snapshot.Scan(ctx, &deltalog.ScanOptions{Columns: []string{"consumer", "kafka_offset"}, Where: where})
	if err != nil {
		return err
	}
	defer letters.Release()
	for letters.Next() {
		batch := letters.RecordBatch()
		for row := range int(batch.NumRows()) {
			offset, _ := values.At(batch.Column(1), row).(int64)
			if i := p.upTo(offset) - 1; i >= 0 && p.pending[i].Offset == offset && values.At(batch.Column(0), row) == f.sender() {
				f.buried[p.pending[i]] = true
			}
		}
	}
	return letters.Err()
}

// bury commits dead letters, unless another consumer may have done so since findBuried.
func (f *flush) bury(ctx context.Context, messages []*kgo.Record) error {
	facts := slices.Concat(
		[]fact{{"topic", schema.String, func(*kgo.Record) any { return f.topic }}},
		Columns{Key: "key", Partition: "kafka_partition", Offset: "kafka_offset", Time: "kafka_time"}.facts(schema.Binary),
		[]fact{
			{"value", schema.Binary, func(r *kgo.Record) any { return bytesOrNull(r.Value) }},
			{"reason", schema.String, func(r *kgo.Record) any { return strings.ToValidUTF8(f.faults[r].Error(), "?") }},
			{"consumer", schema.String, func(*kgo.Record) any { return f.sender() }},
		})
	highest := map[string]int64{}
	for _, r := range messages {
		highest[partitionID(f.sender(), r.Partition)] = r.Offset
	}
	_, err := appendRows(ctx, f.DeadLetters, withFacts(nil, nil, facts, messages), false, func(tx *commit.Txn) error {
		for _, id := range slices.Sorted(maps.Keys(highest)) {
			tx.Txns = append(tx.Txns, &actions.Txn{AppID: id, Version: max(highest[id], offsetIn(tx.Read, id))})
		}
		return advance(tx, f.sender()+burialsSuffix, f.burials, f.burials+1)
	})
	if err != nil {
		return fmt.Errorf("dead letters: %w", err)
	}
	for _, r := range messages {
		f.buried[r], f.sent[r] = true, true
	}
	f.burials, f.result.DeadLetters = f.burials+1, f.result.DeadLetters+int64(len(messages))
	return nil
}
