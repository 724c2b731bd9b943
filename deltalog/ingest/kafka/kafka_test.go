package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest/kafka"
	"github.com/delta/delta/internal/base/errs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// errDead is what becomes of the commits of a consumer that has been killed.
var errDead = errs.Rejected(errors.New("the process is dead"))

func TestOffsetsAreCommittedWithTheRows(t *testing.T) {
	b, store := newBroker(t, 3, nil), logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	b.send(0, ids(0, 3)...)
	b.send(2, ids(3, 5)...)
	b.sendRecords(&kgo.Record{Partition: 2, Key: []byte("gone")})
	result := b.mustDrain(table, kafka.Options{MaxWait: time.Hour})
	if result.Messages != 5 || result.Tombstones != 1 {
		t.Errorf("the result is %+v", result)
	}
	offsets, adds := map[string]int64{}, 0
	for _, action := range tt.Actions(t, store, result.Version) {
		if action.Txn != nil {
			offsets[action.Txn.AppID] = action.Txn.Version
		} else if action.Add != nil {
			adds++
		}
	}
	if adds != 1 || len(offsets) != 2 || offsets["kafka:events-0"] != 2 || offsets["kafka:events-2"] != 2 {
		t.Errorf("the commit has %d files and the offsets %v", adds, offsets)
	}
	if again := b.mustDrain(table, kafka.Options{}); again.Commits != 0 {
		t.Errorf("a second run gives %+v", again)
	}
	b.send(1, ids(5, 8)...)
	if result := b.mustDrain(table, kafka.Options{MaxMessages: 2}); result.Commits != 2 {
		t.Errorf("three messages, two at a time, give %+v", result)
	}
	tt.Holds(t, table, tt.Numbers(0, 8)...)
}

func TestColumnsForTheKeyAndPlace(t *testing.T) {
	b := newBroker(t, 2, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, k STRING")
	at := time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC)
	b.sendRecords(&kgo.Record{Partition: 1, Key: []byte("a"), Value: []byte(`{"id":1}`), Timestamp: at}, &kgo.Record{Partition: 1, Value: []byte(`{"id":2}`), Timestamp: at})
	options := kafka.Options{Columns: kafka.Columns{Key: "k", Partition: "p", Offset: "o", Time: "at"}}
	_, err := b.drain(table, options)
	tt.Fails(t, err, "has no column p")
	options.MergeSchema = true
	b.mustDrain(table, options)
	tt.Holds(t, table, `1,"a",1,0,"2026-03-04T05:06:07Z"`, `2,null,1,1,"2026-03-04T05:06:07Z"`)
}

func TestKillsAndRebalancesLeaveEachMessageOnce(t *testing.T) {
	const partitions, rounds, perRound = 4, 12, 40
	b, store, letters := newBroker(t, partitions, nil), logstore.Memory(), newLetters(t)
	table, random := tt.Create(t, store, "id BIGINT"), rand.New(rand.NewPCG(1, 2))
	start := func() (kill func()) {
		// From its death on, nothing that a consumer tries reaches either table.
		var left atomic.Int64
		left.Store(2 + random.Int64N(6))
		spend := func() error {
			if left.Add(-1) < 0 {
				return errDead
			}
			return nil
		}
		ctx, cancel := context.WithCancel(t.Context())
		own, options := tt.Open(t, guarded{store, spend}), kafka.Options{Group: "lake", MaxMessages: 15, MaxWait: 20 * time.Millisecond}
		options.DeadLetters = madeOnWrite(t, guarded{letters, spend})
		var running sync.WaitGroup
		running.Go(func() {
			if _, err := b.consume(ctx, own, options); err != nil && !errors.Is(err, errDead) {
				t.Error(err)
			}
		})
		return func() {
			left.Store(0)
			cancel()
			running.Wait()
		}
	}
	kills := []func(){start(), start(), start()}
	var bad []string
	for round := range rounds {
		b.send(int32(round%partitions), append(ids(round*perRound, (round+1)*perRound), "broken")...)
		bad = append(bad, fmt.Sprintf("%d,%d", round%partitions, round/partitions*(perRound+1)+perRound))
		time.Sleep(time.Duration(50+random.IntN(150)) * time.Millisecond)
		victim := random.IntN(len(kills))
		kills[victim]()
		kills[victim] = start()
	}
	for _, kill := range kills {
		kill()
	}
	b.mustDrain(table, kafka.Options{Group: "lake", DeadLetters: madeOnWrite(t, letters)})
	tt.Holds(t, table, tt.Numbers(0, rounds*perRound)...)
	tt.Same(t, columnsOf(t, letters, "kafka_partition", "kafka_offset"), bad...)
}

func TestAZombieAddsOnlyWhatNobodyElseHas(t *testing.T) {
	b, store := newBroker(t, 1, nil), logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	b.mustDrain(table, kafka.Options{})
	b.send(0, append(ids(0, 4), `{"id": "four"}`)...)
	b.send(0, ids(4, 9)...)
	zombie, stalled, wake := stalling(t, store)
	options := kafka.Options{MaxWait: time.Hour, DeadLetters: madeOnWrite(t, newLetters(t))}
	var running sync.WaitGroup
	running.Go(func() {
		if result, err := b.drain(zombie, options); err != nil || result.Messages != 5 {
			t.Errorf("the zombie gives %+v, %v", result, err)
		}
	})
	<-stalled
	// Without dead letters, this one gets through half of the zombie's batch.
	_, err := b.drain(table, kafka.Options{})
	tt.Fails(t, err, "partition 0, offset 4")
	tt.Holds(t, table, tt.Numbers(0, 4)...)
	wake()
	running.Wait()
	tt.Holds(t, table, tt.Numbers(0, 9)...)
}

func TestABadMessageStopsTheRunAfterThoseBeforeIt(t *testing.T) {
	b := newBroker(t, 2, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT NOT NULL")
	b.send(1, `{"id":0}`, `{"id":null}`, `{"id":1}`, `{"id":1.5}`)
	for range 2 {
		_, err := b.drain(table, kafka.Options{})
		if bad, is := errors.AsType[*kafka.MessageError](err); !is || bad.Partition != 1 || bad.Offset != 1 {
			t.Fatalf("the error is %v", err)
		}
		tt.Holds(t, table, "0")
	}
}

func TestADeadLetterIsNeitherLostNorDoubledByAKill(t *testing.T) {
	b, store, letters := newBroker(t, 1, nil), logstore.Memory(), newLetters(t)
	table := tt.Create(t, store, "id BIGINT")
	options := kafka.Options{DeadLetters: madeOnWrite(t, letters), MaxWait: time.Hour}
	b.mustDrain(table, options)
	b.send(0, `{"id":0}`, `{"id":-1}`, `{"id":2,"note":"new"}`, `[]`, `{"id":4}`)
	_, err := b.drain(tt.Open(t, guarded{store, func() error { return errDead }}), options)
	tt.Fails(t, err)
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "2", "3")

	// Now a message that was bad would fit, and an earlier one that fitted is bad.
	changes := []alter.Change{alter.AddColumns("", tt.Schema(t, "note STRING")...), alter.AddConstraint("counted", "id >= 0")}
	tt.Must(alter.Apply(t.Context(), table, changes, nil))(t)
	b.mustDrain(table, options)
	tt.Holds(t, table, "0,null", "4,null")
	tt.Same(t, columnsOf(t, letters, "topic", "kafka_offset"), `"events",1`, `"events",2`, `"events",3`)

	// Another table's letters are not this one's.
	other := tt.Create(t, logstore.Memory(), "id BIGINT, note STRING")
	b.mustDrain(other, options)
	tt.Holds(t, other, "0,null", "-1,null", `2,"new"`, "4,null")
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "1", "2", "3", "3")
}

func TestDroppedOffsetsAreAnErrorThatNamesThem(t *testing.T) {
	b := newBroker(t, 2, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(1, ids(0, 4)...)
	tt.OK(t, b.DeleteRecords(topic, 1, 2))
	b.mustDrain(table, kafka.Options{})
	b.send(1, ids(4, 9)...)
	tt.OK(t, b.DeleteRecords(topic, 1, 7))
	_, err := b.drain(table, kafka.Options{})
	if gap, is := errors.AsType[*kafka.GapError](err); !is || *gap != (kafka.GapError{Partition: 1, First: 4, Last: 6}) {
		t.Fatalf("the error is %v", err)
	}
	b.mustDrain(table, kafka.Options{SkipGaps: true})
	tt.Holds(t, table, "2", "3", "7", "8")
}

func TestOffsetsDroppedDuringARunAreAnErrorToo(t *testing.T) {
	for _, group := range []string{"", "lake"} {
		t.Run(group, func(t *testing.T) {
			b, store := newBroker(t, 1, nil), logstore.Memory()
			tt.Create(t, store, "id BIGINT")
			b.send(0, ids(0, 5)...)
			table, stalled, wake := stalling(t, store)
			go func() {
				<-stalled
				_ = b.DeleteRecords(topic, 0, 3)
				wake()
			}()
			_, err := b.drain(table, kafka.Options{Group: group})
			tt.Fails(t, err, "dropped the offsets 0 to 2")
			tt.Holds(t, table)
		})
	}
}

func TestOnlyCommittedTransactionsAreRead(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	first, second := b.client(kgo.TransactionalID("first")), b.client(kgo.TransactionalID("second"))
	begin := func(producer *kgo.Client, text string) {
		tt.OK(t, producer.BeginTransaction())
		tt.OK(t, producer.ProduceSync(t.Context(), kgo.StringRecord(text)).FirstErr())
	}
	begin(first, `{"id":0}`)
	tt.OK(t, first.EndTransaction(t.Context(), kgo.TryCommit))
	// The last offset that can be read is aborted, and its marker lies behind an open transaction.
	begin(first, `{"id":-1}`)
	begin(second, `{"id":1}`)
	tt.OK(t, first.EndTransaction(t.Context(), kgo.TryAbort))
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0")
	tt.OK(t, second.EndTransaction(t.Context(), kgo.TryCommit))
	b.mustDrain(table, kafka.Options{})

	// Markers that Kafka drops are no gap.
	tt.OK(t, b.DeleteRecords(topic, 0, 6))
	b.send(0, `{"id":2}`)
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0", "1", "2")
}

func TestCompactionLeavesNoGap(t *testing.T) {
	b := newBroker(t, 1, map[string]string{"cleanup.policy": "compact"})
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	for i, text := range ids(0, 5) {
		if b.sendRecords(kgo.KeyStringRecord("aabbb"[i:i+1], text)); i == 1 {
			b.mustDrain(table, kafka.Options{})
		}
	}
	b.sendRecords(kgo.KeyStringRecord("c", `{"id":5}`))
	b.Compact()
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0", "1", "4", "5")
}

func TestATopicThatWasMadeAgainIsRefused(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, ids(0, 2)...)
	b.mustDrain(table, kafka.Options{})
	tt.OK(t, b.DeleteTopic(topic))
	tt.OK(t, b.CreateTopic(topic, 1, nil))
	b.producer = b.client()
	b.send(0, ids(2, 7)...)
	_, err := b.drain(table, kafka.Options{})
	tt.Fails(t, err, "deleted and made again")
	b.mustDrain(table, kafka.Options{AppID: "second"})
	tt.Holds(t, table, tt.Numbers(0, 7)...)
}

func TestTheStartHoldsForTheFirstRunAlone(t *testing.T) {
	b := newBroker(t, 2, nil)
	noon := time.Now().Truncate(time.Second)
	for i, text := range ids(0, 3) {
		b.sendRecords(&kgo.Record{Value: []byte(text), Timestamp: noon.Add(time.Duration(i-1) * time.Second)})
	}
	b.sendRecords(&kgo.Record{Partition: 1, Value: []byte(`{"id":-1}`), Timestamp: noon.Add(-time.Second)})
	late, timed := tt.Create(t, logstore.Memory(), "id BIGINT"), tt.Create(t, logstore.Memory(), "id BIGINT")
	for round := range 2 {
		b.mustDrain(late, kafka.Options{Start: kafka.Latest()})
		b.mustDrain(timed, kafka.Options{Start: kafka.Since(noon)})
		b.send(1, ids(3+round, 4+round)...)
	}
	tt.Holds(t, late, "3")
	tt.Holds(t, timed, "1", "2", "3")
}

func TestTakingOverFromKafkaDeltaIngest(t *testing.T) {
	b := newBroker(t, 3, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, ids(0, 4)...)
	b.send(1, ids(4, 6)...)
	b.send(2, ids(6, 8)...)
	// It records the last offset that it wrote, as APP-PARTITION, and nothing for a partition that it has not written.
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id BIGINT", "0", "1", "2"), &deltalog.WriteOptions{Once: deltalog.Batch("web-app-0", 2)}))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id BIGINT", "4"), &deltalog.WriteOptions{Once: deltalog.Batch("web-app-1", 0)}))(t)
	_, err := b.drain(table, kafka.Options{})
	tt.Fails(t, err, `"web-app"`, "--app-id")
	b.mustDrain(table, kafka.Options{AppID: "web-app"})
	tt.Holds(t, table, tt.Numbers(0, 8)...)
	if last, _ := tt.Latest(t, table).LastBatch("web-app-0"); last != 3 {
		t.Errorf("partition 0 is left at %d", last)
	}
}

func TestATableThatForgetsOffsetsIsRefused(t *testing.T) {
	_, err := newBroker(t, 1, nil).drain(tt.Create(t, logstore.Memory(), "id BIGINT", "delta.setTransactionRetentionDuration=interval 1 day"), kafka.Options{})
	tt.Fails(t, err, "read twice")
}

func TestAnInterruptCommitsWhatHasBeenRead(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, ids(0, 3)...)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	tt.Must(b.consume(ctx, table, kafka.Options{MaxWait: time.Hour, Client: []kgo.Opt{kgo.WithHooks(onPoll(interrupt))}}))(t)
	tt.Holds(t, table, "0", "1", "2")
}

type onPoll func()

func (do onPoll) OnFetchRecordUnbuffered(*kgo.Record, bool) { do() }

func TestAZombieRepeatsNoDeadLetter(t *testing.T) {
	b, letters := newBroker(t, 1, nil), newLetters(t)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	// In the first round, the two also race to make the table of dead letters.
	for round := range 2 {
		b.send(0, "broken", ids(round, round+1)[0])
		store, stalled, wake := stallingStore(letters)
		late := madeOnWrite(t, store)
		var running sync.WaitGroup
		running.Go(func() {
			if result, err := b.drain(table, kafka.Options{DeadLetters: late}); err != nil || result.DeadLetters+result.Messages != 0 {
				t.Errorf("the zombie gives %+v, %v", result, err)
			}
		})
		<-stalled
		b.mustDrain(table, kafka.Options{DeadLetters: madeOnWrite(t, letters)})
		wake()
		running.Wait()
	}
	tt.Holds(t, table, "0", "1")
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "0", "2")
}

func TestAPartitionThatIsAddedIsReadFromItsBeginning(t *testing.T) {
	b, store := newBroker(t, 1, nil), logstore.Memory()
	table := tt.Create(t, store, "id BIGINT")
	ctx, interrupt := context.WithTimeout(t.Context(), time.Minute)
	defer interrupt()
	own, stalled, wake := stalling(t, store)
	var running sync.WaitGroup
	running.Go(func() {
		if _, err := b.consume(ctx, own, kafka.Options{Start: kafka.Latest(), MaxWait: time.Millisecond}); err != nil {
			t.Error(err)
		}
	})
	<-stalled
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 2}}
	tt.Must(request.RequestWith(ctx, b.producer))(t)
	b.producer = b.client()
	b.send(1, ids(0, 2)...)
	b.send(0, ids(2, 3)...)
	for wake(); ctx.Err() == nil && len(tt.Read(t, tt.Latest(t, table), "")) < 3; {
		time.Sleep(10 * time.Millisecond)
	}
	interrupt()
	running.Wait()
	tt.Holds(t, table, "0", "1", "2")
}

func TestTheDefaultDecoderFillsOnlyWhatAMessageLeavesOut(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, kind STRING DEFAULT 'plain'")
	b.send(0, `null`, `{"id":1}`, `{"id":1.5}`, `{"id":2,"kind":null}`)
	b.mustDrain(table, kafka.Options{DeadLetters: madeOnWrite(t, newLetters(t))})
	tt.Holds(t, table, `1,"plain"`, "2,null")
}

func TestTheDefaultDecoderChangesNoValue(t *testing.T) {
	b, letters := newBroker(t, 1, nil), newLetters(t)
	table := tt.Create(t, logstore.Memory(), "s STRING")
	b.send(0, "{\"s\":\"caf\xe9\"}", `{"s":"a","S":"b"}`, `{"s":"c"}`)
	b.mustDrain(table, kafka.Options{DeadLetters: madeOnWrite(t, letters)})
	tt.Holds(t, table, `"c"`)
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "0", "1")
}

func TestTwoClustersWithoutTopicIDsAreToldApart(t *testing.T) {
	east, west := newBroker(t, 1, nil), startBroker(t, 1, nil, kfake.ClusterID("west"))
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	options := kafka.Options{Client: []kgo.Opt{kgo.MaxVersions(kversion.V2_7_0())}}
	east.send(0, ids(0, 2)...)
	west.send(0, ids(2, 5)...)
	east.mustDrain(table, options)
	_, err := west.drain(table, options)
	tt.Fails(t, err, "another topic")
	options.AppID = "west"
	west.mustDrain(table, options)
	tt.Holds(t, table, tt.Numbers(0, 5)...)
}

func TestACloneIsNotFedFromTheBeginningUnasked(t *testing.T) {
	b, store := newBroker(t, 1, nil), tt.Must(logstore.Local(t.TempDir()))(t)
	table, location := tt.Create(t, store, "id BIGINT"), filepath.Join(t.TempDir(), "clone")
	b.send(0, ids(0, 2)...)
	b.mustDrain(table, kafka.Options{})
	tt.Must(alter.Clone(t.Context(), tt.Latest(t, table), location, &alter.CloneOptions{Deep: true}))(t)
	clone := tt.Open(t, tt.Must(logstore.Local(location))(t))
	_, err := b.drain(clone, kafka.Options{})
	tt.Fails(t, err, "clone", "--start")
	b.mustDrain(clone, kafka.Options{Start: kafka.Latest()})
	b.send(0, ids(2, 3)...)
	b.mustDrain(clone, kafka.Options{})
	tt.Holds(t, clone, "0", "1", "2")
}

func TestARevertThatRewindsHasTheMessagesReadAgain(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, ids(0, 2)...)
	first := b.mustDrain(table, kafka.Options{MaxWait: time.Hour})
	tt.Must(dml.Revert(t.Context(), table, first.Version, first.Version, &dml.RevertOptions{Rewind: true}))(t)
	tt.Holds(t, table)
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0", "1")
}

func TestAFirstRunNeedsNoVersionZero(t *testing.T) {
	b, dir := newBroker(t, 1, nil), t.TempDir()
	old := tt.Create(t, tt.Must(logstore.Local(dir))(t), "id BIGINT", "delta.checkpointInterval=1")
	tt.Must(old.Append(t.Context(), tt.Rows(t, "id BIGINT", "0"), nil))(t)
	tt.OK(t, old.Close())
	tt.OK(t, os.Remove(filepath.Join(dir, "_delta_log", "00000000000000000000.json")))
	table := tt.Open(t, tt.Must(logstore.Local(dir))(t))
	b.send(0, ids(1, 2)...)
	b.mustDrain(table, kafka.Options{})
	tt.Holds(t, table, "0", "1")
}

func TestAStartInTheFutureIsRefused(t *testing.T) {
	_, err := newBroker(t, 1, nil).drain(tt.Create(t, logstore.Memory(), "id BIGINT"), kafka.Options{Start: kafka.Since(time.Now().Add(time.Hour))})
	tt.Fails(t, err, "in the future")
}

func TestAFieldWithTheNameOfAFilledColumnStopsTheRun(t *testing.T) {
	b := newBroker(t, 1, nil)
	b.send(0, `{"id":1,"Own":null}`)
	for flag, test := range map[string]struct {
		kind    string
		columns kafka.Columns
	}{
		"--key-column":       {"STRING", kafka.Columns{Key: "own"}},
		"--partition-column": {"INT", kafka.Columns{Partition: "own"}},
		"--offset-column":    {"BIGINT", kafka.Columns{Offset: "own"}},
		"--time-column":      {"TIMESTAMP", kafka.Columns{Time: "own"}},
	} {
		table := tt.Create(t, logstore.Memory(), "id BIGINT, own "+test.kind)
		result, err := b.drain(table, kafka.Options{Columns: test.columns, DeadLetters: madeOnWrite(t, newLetters(t))})
		if tt.Fails(t, err, "offset 0", "of its own", flag); result.DeadLetters != 0 {
			t.Errorf("%s gives %+v", flag, result)
		}
	}
}

func TestTheDefaultDecoderRefusesARepeatedFieldAtAnyDepth(t *testing.T) {
	b, letters := newBroker(t, 1, nil), newLetters(t)
	table := tt.Create(t, logstore.Memory(), "box STRUCT<a: INT>, list ARRAY<STRUCT<a: INT>>, named MAP<STRING, STRUCT<a: INT>>")
	b.send(0, `{"box":{"a":1,"A":2}}`, `{"list":[{"a":1},{"a":1,"a":2}]}`, `{"named":{"x":{"a":1,"a":2}}}`,
		`{"box":{"a":1},"list":[{"a":1},null,{"a":2}],"named":{"a":{"a":1},"A":{"a":2}}}`)
	b.mustDrain(table, kafka.Options{DeadLetters: madeOnWrite(t, letters)})
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "0", "1", "2")
}
