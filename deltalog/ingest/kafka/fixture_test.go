package kafka_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/ingest/kafka"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const topic = "events"

// broker is a cluster with one topic.
type broker struct {
	*kfake.Cluster
	t        *testing.T
	producer *kgo.Client
}

func newBroker(t *testing.T, partitions int32, configs map[string]string) *broker {
	t.Parallel()
	return startBroker(t, partitions, configs)
}

func startBroker(t *testing.T, partitions int32, configs map[string]string, options ...kfake.Opt) *broker {
	options = append(options, kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100*time.Millisecond))
	b := &broker{t: t, Cluster: tt.Must(kfake.NewCluster(options...))(t)}
	t.Cleanup(b.Close)
	tt.OK(t, b.CreateTopic(topic, partitions, configs))
	b.producer = b.client()
	return b
}

func (b *broker) client(options ...kgo.Opt) *kgo.Client {
	options = append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0))
	client := tt.Must(kgo.NewClient(options...))(b.t)
	b.t.Cleanup(client.Close)
	return client
}

func (b *broker) sendRecords(records ...*kgo.Record) {
	tt.OK(b.t, b.producer.ProduceSync(b.t.Context(), records...).FirstErr())
}

func (b *broker) send(partition int32, texts ...string) {
	var records []*kgo.Record
	for _, text := range texts {
		records = append(records, &kgo.Record{Partition: partition, Value: []byte(text)})
	}
	b.sendRecords(records...)
}

func ids(from, to int) (texts []string) {
	for id := from; id < to; id++ {
		texts = append(texts, fmt.Sprintf(`{"id": %d}`, id))
	}
	return texts
}

func (b *broker) consume(ctx context.Context, table *deltalog.Table, options kafka.Options) (kafka.Result, error) {
	options.Logger = slog.New(slog.DiscardHandler)
	options.Client = append(options.Client, kgo.FetchMaxWait(20*time.Millisecond), kgo.HeartbeatInterval(100*time.Millisecond), kgo.MetadataMinAge(20*time.Millisecond))
	return kafka.Consume(ctx, table, b.ListenAddrs(), topic, &options)
}

// drain reads to the end.
func (b *broker) drain(table *deltalog.Table, options kafka.Options) (kafka.Result, error) {
	ctx, cancel := context.WithTimeout(b.t.Context(), time.Minute)
	defer cancel()
	options.StopAtEnd = true
	result, err := b.consume(ctx, table, options)
	if ctx.Err() != nil {
		b.t.Error("the consumer never reached the end")
	}
	return result, err
}

func (b *broker) mustDrain(table *deltalog.Table, options kafka.Options) kafka.Result {
	b.t.Helper()
	return tt.Must(b.drain(table, options))(b.t)
}

// guarded is a store that asks before each commit.
type guarded struct {
	logstore.Store
	before func() error
}

func (g guarded) Create(ctx context.Context, name string, data []byte) error {
	if strings.HasSuffix(name, ".json") {
		if err := g.before(); err != nil {
			return err
		}
	}
	return g.Store.Create(ctx, name, data)
}

// stalling returns a handle whose first commit waits until it is woken.
func stalling(t *testing.T, store logstore.Store) (table *deltalog.Table, stalled <-chan struct{}, wake func()) {
	store, stalled, wake = stallingStore(store)
	return tt.Open(t, store), stalled, wake
}

func stallingStore(store logstore.Store) (_ logstore.Store, stalled <-chan struct{}, wake func()) {
	reached, woken := make(chan struct{}), make(chan struct{})
	return guarded{store, sync.OnceValue(func() error {
		close(reached)
		<-woken
		return nil
	})}, reached, func() { close(woken) }
}

func madeOnWrite(t *testing.T, store logstore.Store) *deltalog.Table {
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: store, CreateOnWrite: &deltalog.Definition{}}))(t)
	t.Cleanup(func() { _ = table.Close() })
	return table
}

// newLetters returns a store with a URL of its own.
func newLetters(t *testing.T) logstore.Store {
	return tt.Must(logstore.Local(t.TempDir()))(t)
}

func columnsOf(t *testing.T, store logstore.Store, names ...string) []string {
	t.Helper()
	return tt.Must(tt.Drain(tt.Must(tt.Latest(t, tt.Open(t, store)).Scan(t.Context(), &deltalog.ScanOptions{Columns: names}))(t)))(t)
}
