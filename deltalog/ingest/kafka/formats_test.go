package kafka_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/delta/delta/deltalog/ingest/kafka"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// newRegistry serves schemas under the ids 1, 2 and so on.
func newRegistry(t *testing.T, schemas ...string) *kafka.Registry {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var id int
		if user, password, _ := r.BasicAuth(); user != "reader" || password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if _, err := fmt.Sscanf(r.URL.Path, "/schemas/ids/%d", &id); err != nil {
			w.WriteHeader(http.StatusNotFound)
		} else if id > len(schemas) {
			http.Error(w, `{"error_code": 40403}`, http.StatusNotFound)
		} else {
			_ = json.NewEncoder(w).Encode(map[string]string{"schema": schemas[id-1]})
		}
	}))
	t.Cleanup(server.Close)
	return &kafka.Registry{URL: server.URL, User: "reader", Password: "hunter2"}
}

func inAvro(t *testing.T, id byte, schema string, value map[string]any) string {
	parsed := tt.Must(avro.ParseWithCache(schema, "", &avro.SchemaCache{}))(t)
	return string([]byte{0, 0, 0, 0, id}) + string(tt.Must(avro.Marshal(parsed, value))(t))
}

func TestAvroGivesATableItsTypes(t *testing.T) {
	const first = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"code","type":["null","string"]},
		{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}},{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},
		{"name":"raw","type":"bytes"},{"name":"tags","type":{"type":"map","values":{"type":"array","items":"double"}}}]}`
	const second = `{"type":"record","name":"Order","fields":[{"name":"id","type":"int"},{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}}]}`
	b, store, letters := newBroker(t, 1, nil), logstore.Memory(), newLetters(t)
	table, options := madeOnWrite(t, store), kafka.Options{Registry: newRegistry(t, first, second), MergeSchema: true}
	b.send(0, inAvro(t, 1, first, map[string]any{
		"id": 1, "code": "007", "price": big.NewRat(-1250, 100), "at": time.UnixMilli(-1), "raw": []byte{0xff}, "tags": map[string]any{"a": []any{0.5, 2.0}},
	}))
	b.mustDrain(table, options)
	paid := inAvro(t, 2, second, map[string]any{"id": 2, "state": "PAID"})
	b.send(0, paid, paid[:len(paid)-1], paid+"x", "\x00\x00\x00\x00\x09", `{"id":3}`)

	// A registry that cannot be asked makes no message bad.
	options.DeadLetters = madeOnWrite(t, letters)
	for _, wrong := range []kafka.Registry{{URL: options.Registry.URL}, {URL: options.Registry.URL + "/elsewhere", User: "reader", Password: "hunter2"}} {
		_, err := b.drain(table, kafka.Options{Registry: &wrong, DeadLetters: options.DeadLetters})
		tt.Fails(t, err, "the schema registry answers 40")
	}
	b.mustDrain(table, options)
	want := tt.Schema(t, "id INT, code STRING, price DECIMAL(9,2), at TIMESTAMP, raw BINARY, tags MAP<STRING,ARRAY<DOUBLE>>, state STRING")
	if got := tt.Latest(t, table).Schema(); !got.Arrow().Equal(want.Arrow()) {
		t.Errorf("the columns are %v", got)
	}
	tt.Holds(t, table, `1,"007",-12.50,"1969-12-31T23:59:59.999Z","/w==",{"a":[0.5,2.0]},null`, `2,null,null,null,null,null,"PAID"`)
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "2", "3", "4", "5")
}

func change(op string, lsn, id int, name string) string {
	row, side := fmt.Sprintf(`{"id": %d, "name": %s}`, id, name), map[bool]string{true: "before", false: "after"}[op == "d"]
	return fmt.Sprintf("{\"op\": %q,\n%q: %s, \"source\": {\"connector\": \"postgresql\", \"lsn\": %d}}", op, side, row, lsn)
}

func TestDebeziumEventsAreAppliedWithTheirOffsets(t *testing.T) {
	b, store, letters := newBroker(t, 2, nil), logstore.Memory(), newLetters(t)
	table := tt.Create(t, store, "id BIGINT, name STRING, lsn BIGINT")
	options := kafka.Options{Changes: &kafka.Changes{Keys: []string{"id"}}, MaxWait: time.Hour}
	b.send(0, change("c", 1, 1, `"a"`), change("u", 4, 1, `"b"`))
	b.send(1, change("c", 2, 2, `"x"`), change("c", 3, 3, `"y"`))
	b.mustDrain(table, options)
	tt.Holds(t, table, `1,"b",4`, `2,"x",2`, `3,"y",3`)

	b.send(1, change("d", 5, 2, "null"))
	b.sendRecords(&kgo.Record{Partition: 1, Key: []byte("2")})
	zombie, stalled, wake := stalling(t, store)
	var running sync.WaitGroup
	running.Go(func() {
		if result, err := b.drain(zombie, options); err != nil || result.Commits != 0 {
			t.Errorf("the zombie gives %+v, %v", result, err)
		}
	})
	<-stalled
	result := b.mustDrain(table, options)
	wake()
	running.Wait()
	hasOffset, removes := false, false
	for _, action := range tt.Actions(t, store, result.Version) {
		hasOffset = hasOffset || action.Txn != nil && action.Txn.AppID == "kafka:events-1" && action.Txn.Version == 3
		removes = removes || action.Remove != nil
	}
	if !hasOffset || !removes {
		t.Error("the delete and its offset are not in one commit")
	}

	b.send(0, change("u", 6, 1, `"c"`), change("?", 7, 1, `"d"`), "{", change("u", 8, 3, `"z"`), `{"op":"t"}`, change("u", 10, 1, `"e"`))
	_, err := b.drain(table, options)
	tt.Fails(t, err, "partition 0, offset 3", "its op is")
	tt.Holds(t, table, `1,"c",6`, `3,"y",3`)
	options.DeadLetters = madeOnWrite(t, letters)
	_, err = b.drain(table, options)
	tt.Fails(t, err, "partition 0, offset 6", "truncates")
	tt.Holds(t, table, `1,"c",6`, `3,"z",8`)
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "3", "4")
}

func TestDebeziumEventsInAvro(t *testing.T) {
	const envelope = `{"type":"record","name":"Envelope","fields":[{"name":"op","type":"string"},
		{"name":"after","type":{"type":"record","name":"Value","fields":[{"name":"id","type":"long"},{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}}]}},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"connector","type":"string"},{"name":"lsn","type":"long"}]}}]}`
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, at TIMESTAMP, lsn BIGINT")
	b.send(0, inAvro(t, 1, envelope, map[string]any{
		"op": "c", "after": map[string]any{"id": int64(1), "at": int64(1_500_000)}, "source": map[string]any{"connector": "postgresql", "lsn": int64(7)},
	}))
	b.mustDrain(table, kafka.Options{Changes: &kafka.Changes{Keys: []string{"id"}}, Registry: newRegistry(t, envelope)})
	tt.Holds(t, table, `1,"1970-01-01T00:00:01.5Z",7`)
}

func TestDebeziumEventsInAvroGiveNewColumnsTheirTypes(t *testing.T) {
	const envelope = `{"type":"record","name":"Envelope","fields":[{"name":"op","type":"string"},
		{"name":"after","type":{"type":"record","name":"Value","fields":[{"name":"id","type":"long"},
			{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":20,"scale":2}},{"name":"raw","type":"bytes"},{"name":"secret","type":"int"},
			{"name":"at","type":{"type":"long","connect.name":"io.debezium.time.MicroTimestamp"}},
			{"name":"seen","type":{"type":"string","connect.name":"io.debezium.time.ZonedTimestamp"}}]}},
		{"name":"source","type":{"type":"record","name":"Source","fields":[{"name":"lsn","type":"long"}]}}]}`
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, lsn BIGINT", "delta.feature.timestampNtz=supported")
	row := map[string]any{"id": int64(1), "price": big.NewRat(123456789012345679, 100), "raw": []byte{0xff}, "secret": 1, "at": int64(1_500_000), "seen": "1970-01-01T01:00:00+01:00"}
	b.send(0, inAvro(t, 1, envelope, map[string]any{"op": "c", "after": row, "source": map[string]any{"lsn": int64(7)}}))
	changes := &kafka.Changes{Keys: []string{"id"}}
	changes.Options.IgnoreColumns = []string{"secret"}
	b.mustDrain(table, kafka.Options{Changes: changes, Registry: newRegistry(t, envelope), MergeSchema: true})
	want := tt.Schema(t, "id BIGINT, lsn BIGINT, price DECIMAL(20,2), raw BINARY, at TIMESTAMP_NTZ, seen TIMESTAMP")
	if got := tt.Latest(t, table).Schema(); !got.Arrow().Equal(want.Arrow()) {
		t.Errorf("the columns are %v", got)
	}
	tt.Same(t, tt.Read(t, tt.Latest(t, table), ""), `1,7,1234567890123456.79,"/w==","1970-01-01T00:00:01.5","1970-01-01T00:00:00Z"`)
}

func TestAvroTextAndBytesAreNotTakenForEachOther(t *testing.T) {
	const layout = `{"type":"record","name":"R","fields":[{"name":"raw","type":%q},{"name":"notes","type":{"type":"array","items":%q}}]}`
	fits, textForBytes, bytesForText := fmt.Sprintf(layout, "bytes", "string"), fmt.Sprintf(layout, "string", "string"), fmt.Sprintf(layout, "bytes", "bytes")
	b, letters := newBroker(t, 1, nil), newLetters(t)
	table := tt.Create(t, logstore.Memory(), "raw BINARY, notes ARRAY<STRING>")
	// Avro writes the two alike, and lets a schema change from one to the other.
	body := inAvro(t, 1, textForBytes, map[string]any{"raw": "abcd", "notes": []any{"abcd"}})[5:]
	b.send(0, "\x00\x00\x00\x00\x01"+body, "\x00\x00\x00\x00\x02"+body, "\x00\x00\x00\x00\x03"+body)
	b.mustDrain(table, kafka.Options{Registry: newRegistry(t, fits, textForBytes, bytesForText), DeadLetters: madeOnWrite(t, letters)})
	tt.Holds(t, table, `"YWJjZA==",["abcd"]`)
	tt.Same(t, columnsOf(t, letters, "kafka_offset"), "1", "2")
}

func TestADeleteThatCompactionHasDroppedStopsTheRun(t *testing.T) {
	b := newBroker(t, 1, map[string]string{"cleanup.policy": "compact"})
	const columns = "id BIGINT, name STRING, lsn BIGINT"
	table, options := tt.Create(t, logstore.Memory(), columns), kafka.Options{Changes: &kafka.Changes{Keys: []string{"id"}}}
	b.sendRecords(kgo.KeyStringRecord("0", change("c", 0, 0, `"z"`)), kgo.KeyStringRecord("1", change("c", 1, 1, `"a"`)))
	b.mustDrain(table, options)
	for _, r := range []*kgo.Record{kgo.KeyStringRecord("1", change("d", 2, 1, "null")), {Key: []byte("1")}, kgo.KeyStringRecord("2", change("c", 3, 2, `"b"`))} {
		b.sendRecords(r)
	}
	b.Compact()
	_, err := b.drain(table, options)
	tt.Fails(t, err, "partition 0, offset 3", "tombstone", "--skip-gaps")

	// Whoever reads from the beginning never had the row.
	fresh := tt.Create(t, logstore.Memory(), columns)
	b.mustDrain(fresh, options)
	tt.Holds(t, fresh, `0,"z",0`, `2,"b",3`)
	options.SkipGaps = true
	b.mustDrain(table, options)
	tt.Holds(t, table, `0,"z",0`, `1,"a",1`, `2,"b",3`)
}

func TestAnEventThatAnOptionWouldSettleIsNoDeadLetter(t *testing.T) {
	b := newBroker(t, 1, nil)
	table := tt.Create(t, logstore.Memory(), "id BIGINT, name TIMESTAMP, lsn BIGINT")
	options := kafka.Options{Changes: &kafka.Changes{Keys: []string{"id"}}, DeadLetters: madeOnWrite(t, newLetters(t))}
	b.send(0, change("c", 1, 1, "null"), change("c", 2, 2, "1000"))
	_, err := b.drain(table, options)
	tt.Fails(t, err, "partition 0, offset 1", "--epoch")
	options.Changes.Options.TimestampUnit = time.Millisecond
	b.mustDrain(table, options)
	tt.Holds(t, table, "1,null,1", `2,"1970-01-01T00:00:01Z",2`)
}

// unknowing stands in for a registry on another machine, which has no schema.
type unknowing struct{ requests int }

func (u *unknowing) RoundTrip(*http.Request) (*http.Response, error) {
	u.requests++
	reply := httptest.NewRecorder()
	http.Error(reply, `{"error_code": 40403}`, http.StatusNotFound)
	return reply.Result(), nil
}

func TestTheRegistrysPasswordIsNotSentUnencrypted(t *testing.T) {
	b, remote := newBroker(t, 1, nil), &unknowing{}
	table := tt.Create(t, logstore.Memory(), "id BIGINT")
	b.send(0, "\x00\x00\x00\x00\x01")
	registry := &kafka.Registry{URL: "http://registry.invalid", User: "reader", Password: "hunter2", Client: &http.Client{Transport: remote}}
	_, err := b.drain(table, kafka.Options{Registry: registry})
	if remote.requests > 0 {
		t.Error("the password was sent")
	}
	tt.Fails(t, err, "unencrypted")
	registry.AllowHTTP = true
	_, err = b.drain(table, kafka.Options{Registry: registry})
	tt.Fails(t, err, "no schema in the registry")
}

func TestAnUnknownSchemaIsAskedForOnceInABatch(t *testing.T) {
	b, remote := newBroker(t, 1, nil), &unknowing{}
	b.send(0, slices.Repeat([]string{"\x00\x00\x00\x00\x01"}, 50)...)
	registry := &kafka.Registry{URL: "http://registry.invalid", Client: &http.Client{Transport: remote}}
	result := b.mustDrain(tt.Create(t, logstore.Memory(), "id BIGINT"), kafka.Options{Registry: registry, DeadLetters: madeOnWrite(t, newLetters(t)), MaxWait: time.Hour})
	if result.DeadLetters != 50 || remote.requests != 1 {
		t.Errorf("%d requests give %+v", remote.requests, result)
	}
}
