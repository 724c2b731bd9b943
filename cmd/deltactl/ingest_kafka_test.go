package main

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math"
	"math/big"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/hamba/avro/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

// topicOf returns the URL of a topic that holds some messages.
func topicOf(t *testing.T, messages ...string) string {
	cluster := tt.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events")))(t)
	t.Cleanup(cluster.Close)
	producer := tt.Must(kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic("events")))(t)
	defer producer.Close()
	for _, message := range messages {
		tt.OK(t, producer.ProduceSync(t.Context(), &kgo.Record{Key: []byte("k"), Value: append([]byte{}, message...)}).FirstErr())
	}
	return "kafka://" + cluster.ListenAddrs()[0] + "/events"
}

func TestKafkaMessagesAreTypedAndRefusedAsByAppend(t *testing.T) {
	const columns = "n INT, d DECIMAL(5,2), at TIMESTAMP, s STRING, box STRUCT<a: INT>, kind STRING DEFAULT 'plain'"
	messages := []string{
		`{"n": 1, "d": "1.50", "at": "2026-01-02 03:04:05+01:00", "s": 12, "box": {"a": 1}}`, `{"n": "2", "kind": null}`, `{"n": 1.5}`, `{"n": 3000000000}`,
		`{"d": 1.234}`, `{"at": 1700000000}`, `{"other": 1}`, `{"box": {"b": 1}}`, `{"n": 1, "n": 2}`, "{\n  \"n\": 4\n}\n", "{\"s\": \"a\nb\"}", `{"n": 5`, `7`, "{\"s\": \"\xff\"}",
	}
	dir := t.TempDir()
	appended, ingested, letters := filepath.Join(dir, "appended"), filepath.Join(dir, "ingested"), filepath.Join(dir, "letters")
	mustRun(t, "", "create", appended, "--schema", columns)
	var refused strings.Builder
	for offset, message := range messages {
		if deltactl(t.Context(), strings.NewReader(message), "append", appended, "-", "--input-format", "json").status != 0 {
			fmt.Fprintf(&refused, "{\"kafka_offset\":%d}\n", offset)
		}
	}
	// A message is one row, so these have no like in a file.
	for _, message := range []string{"", `{"n": 6} {"n": 7}`, `[{"n": 8}]`} {
		fmt.Fprintf(&refused, "{\"kafka_offset\":%d}\n", len(messages))
		messages = append(messages, message)
	}
	mustRun(t, "", "ingest", ingested, topicOf(t, messages...), "--schema", columns, "--dead-letters", letters, "--stop-at-end")
	rowsOf := func(args ...string) []string {
		return strings.Fields(mustRun(t, "", append([]string{"scan", "--format", "jsonl"}, args...)...))
	}
	if rows := rowsOf(appended); len(rows) != 3 {
		t.Errorf("append took %q", rows)
	}
	tt.Same(t, rowsOf(ingested), rowsOf(appended)...)
	tt.Same(t, rowsOf(letters, "--columns", "kafka_offset"), strings.Fields(refused.String())...)
}

func TestKafkaConsumersThatRaceToMakeATableLandEachMessageOnce(t *testing.T) {
	table, topic := filepath.Join(t.TempDir(), "t"), topicOf(t, `{"id": 1}`, `{"id": 2, "code": "007"}`)
	var consumers sync.WaitGroup
	for range 3 {
		consumers.Go(func() {
			if got := deltactl(t.Context(), nil, "ingest", table, topic, "--stop-at-end", "--offset-column", "o"); got.status != 0 {
				t.Errorf("%+v", got)
			}
		})
	}
	consumers.Wait()
	tt.Same(t, strings.Fields(mustRun(t, "", "scan", table, "--format", "jsonl")), `{"id":1,"code":null,"o":0}`, `{"id":2,"code":"007","o":1}`)
}

func TestKafkaOverTLSWithSASL(t *testing.T) {
	// The server is only here for its certificate.
	server := httptest.NewTLSServer(nil)
	server.Close()
	cluster := tt.Must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "events"), kfake.TLS(&tls.Config{Certificates: server.TLS.Certificates}),
		kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-512", "lake", "hunter2"), kfake.Superuser("PLAIN", "lake", "hunter2")))(t)
	defer cluster.Close()
	dir := t.TempDir()
	authority, password := filepath.Join(dir, "ca.pem"), filepath.Join(dir, "password")
	tt.OK(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	tt.OK(t, os.WriteFile(password, []byte("hunter2\n"), 0o600))
	t.Setenv("KAFKA_USERNAME", "lake")
	t.Setenv("KAFKA_PASSWORD_FILE", password)
	args := []string{"ingest", filepath.Join(dir, "t"), "kafka://" + cluster.ListenAddrs()[0] + "/events", "--stop-at-end", "--schema", "id INT"}
	for _, mechanism := range []string{"plain", "scram-sha-512"} {
		mustRun(t, "", append(args, "--tls-ca", authority, "--sasl", mechanism)...)
	}
	if got := deltactl(t.Context(), nil, append(args, "--tls", "--sasl", "plain")...); got.status != 1 || !strings.Contains(got.stderr, "certificate") {
		t.Errorf("an unknown authority gives %+v", got)
	}
}

func TestKafkaUsageIsCheckedAndShowsNoSecret(t *testing.T) {
	// The topic is empty, so no registry is ever asked.
	topic := topicOf(t)
	broker := strings.Split(topic, "/")[2]
	t.Setenv("SCHEMA_REGISTRY_USERNAME", "lake")
	t.Setenv("SCHEMA_REGISTRY_PASSWORD", "hunter2")
	t.Setenv("KAFKA_USERNAME", "lake")
	t.Setenv("KAFKA_PASSWORD", "hunter2")
	for args, want := range map[string]string{
		"kafka://lake:hunter2@" + broker + "/events":               "without credentials",
		topic + "?password=hunter2":                                "without credentials",
		topic + " --schema-registry http://lake:hunter2@" + broker: "without credentials",
		topic + " --sasl plain":                                    "needs --tls",
		topic + " --start yesterday":                               "--start takes",
		topic + " --rejects bad.jsonl":                             "--dead-letters",
		topic + " --input-format debezium":                         "--on",
		topic + " --delimiter ;":                                   "goes with files",
		topic + " --schema-registry http://registry.invalid":       "unencrypted",
		topic + " --allow-http":                                    "needs --schema-registry",
		topic + " --session-timeout 10s":                           "needs --group",
		topic + " --input-format debezium --on id --null NA":       "do not go with Debezium",
		topic + " --start 2999-01-01":                              "in the future",
		topic + "/":                                                "a slash after the topic's name",
		topic + ",other":                                           "several topics",
		topic + "!":                                                "only ASCII letters",
		"kafka://" + broker:                                        "names no topic",
		"kafka:///events":                                          "HOST:PORT,HOST:PORT",
		"- --group lake":                                           "goes with kafka://",
	} {
		got := deltactl(t.Context(), nil, append([]string{"ingest", filepath.Join(t.TempDir(), "t")}, strings.Fields(args)...)...)
		if got.status == 0 || !strings.Contains(got.stderr, want) || strings.Contains(got.stderr, "hunter2") {
			t.Errorf("%s gives %+v", args, got)
		}
	}
	mustRun(t, "", "ingest", filepath.Join(t.TempDir(), "t"), topic, "--stop-at-end", "--schema-registry", "http://registry.invalid", "--allow-http")
}

func TestKafkaMessageInDoubtIsNoDeadLetter(t *testing.T) {
	dir := t.TempDir()
	args := []string{"ingest", filepath.Join(dir, "t"), topicOf(t, `{}`, `{"day": "03/04/2026"}`), "--schema", "day DATE", "--dead-letters", filepath.Join(dir, "bad"), "--stop-at-end"}
	if got := deltactl(t.Context(), nil, args...); got.status != 1 || !strings.Contains(got.stderr, "partition 0, offset 1") || !strings.Contains(got.stderr, "--date-order") {
		t.Errorf("%+v", got)
	}
	mustRun(t, "", append(args, "--date-order", "dmy")...)
	tt.Same(t, strings.Fields(mustRun(t, "", "scan", args[1], "--format", "jsonl")), `{"day":null}`, `{"day":"2026-04-03"}`)
}

func TestKafkaAvroValuesAreNotGuessedAt(t *testing.T) {
	const order = `{"type":"record","name":"Order","fields":[{"name":"country","type":"string"},{"name":"code","type":"string"},{"name":"ratio","type":"double"},
		{"name":"weight","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":3}},{"name":"raw","type":"bytes"},
		{"name":"either","type":["null","long","string"]},{"name":"tags","type":{"type":"map","values":"int"}}]}`
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{"schema": order})
	}))
	defer registry.Close()
	body := tt.Must(avro.Marshal(avro.MustParse(order), map[string]any{
		"country": "NA", "code": "007", "ratio": math.NaN(), "weight": big.NewRat(1234, 1000), "raw": []byte{}, "either": int64(5), "tags": map[string]any{"a": 1, "A": 2},
	}))(t)
	table := filepath.Join(t.TempDir(), "t")
	mustRun(t, "", "ingest", table, topicOf(t, "\x00\x00\x00\x00\x01"+string(body)), "--stop-at-end", "--schema-registry", registry.URL)
	rows := strings.Replace(mustRun(t, "", "scan", table, "--format", "jsonl"), `"a":1,"A":2`, `"A":2,"a":1`, 1)
	tt.Same(t, strings.Fields(rows), `{"country":"NA","code":"007","ratio":"NaN","weight":1.234,"raw":"","either":"5","tags":{"A":2,"a":1}}`)
}

func scannedRows(t *testing.T, args ...string) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(mustRun(t, "", append([]string{"scan", "--format", "jsonl"}, args...)...)), "\n")
}

func TestKafkaMessageIsNotSettledByItsNeighbours(t *testing.T) {
	for _, test := range []struct{ flags, clear, unclear, want string }{
		{"--schema=v DATE", "04/13/2026", "03/04/2026", "--date-order"},
		{"--schema=v TIMESTAMP", "13/04/2026 10:00", "03/04/2026 10:00", "--date-order"},
		{"--merge-schema", "13/04/2026", "03/04/2026", "--date-order"},
		{"--schema=v DOUBLE", "1,5", "1,234", "--decimal-mark"},
		{"--schema=v DOUBLE", "1.5", "1,234", "--decimal-mark"},
		{"--schema=v INT", "1.234.567", "1.234", "--decimal-mark"},
	} {
		topic := topicOf(t, `{"v":"`+test.clear+`"}`, `{"v":"`+test.unclear+`"}`)
		for _, batch := range []string{"1", "2"} {
			got := deltactl(t.Context(), nil, "ingest", filepath.Join(t.TempDir(), "t"), topic, test.flags, "--stop-at-end", "--max-rows", batch)
			if got.status != 1 || !strings.Contains(got.stderr, "offset 1") || !strings.Contains(got.stderr, test.want) {
				t.Errorf("%+v in batches of %s gives %+v", test, batch, got)
			}
		}
	}
}

func TestKafkaMessagesMayEachHaveTheirOwnSpelling(t *testing.T) {
	table := filepath.Join(t.TempDir(), "t")
	topic := topicOf(t, `{"d":"04/13/2026","n":"1,5","s":"1,5"}`, `{ "N" : "1.234", "d" : "13\/04\/2026" }`, `{"d":"03.04.2026","n":"NA"}`, `{"n":"1,234.5","s":"NA"}`)
	mustRun(t, "", "ingest", table, topic, "--schema", "d DATE, n DOUBLE, s STRING", "--stop-at-end")
	tt.Same(t, scannedRows(t, table), `{"d":"2026-04-13","n":1.5,"s":"1,5"}`, `{"d":"2026-04-13","n":1.234,"s":null}`,
		`{"d":"2026-04-03","n":null,"s":null}`, `{"d":null,"n":1234.5,"s":"NA"}`)
}

func TestKafkaDeadLetterQuotesNoOtherMessage(t *testing.T) {
	table, letters := filepath.Join(t.TempDir(), "t"), filepath.Join(t.TempDir(), "bad")
	const good = `{"pw":"hunter2"}`
	mustRun(t, "", "ingest", table, topicOf(t, "oops", good, "[", good, `{"pw":`, good), "--schema", "pw STRING", "--dead-letters", letters, "--stop-at-end")
	if reasons := scannedRows(t, letters, "--columns", "reason"); len(reasons) != 3 || strings.Contains(strings.Join(reasons, ""), "hunt") {
		t.Errorf("the reasons are %q", reasons)
	}
}

func TestKafkaDeadLettersAreReplayedOnceDeleted(t *testing.T) {
	table, letters := filepath.Join(t.TempDir(), "t"), filepath.Join(t.TempDir(), "bad")
	ingest := []string{"ingest", table, topicOf(t, `{"id":1}`, `{"id":2,"note":"new"}`), "--dead-letters", letters, "--stop-at-end"}
	rewind := []string{"rewind", table, "--app-id", "kafka:events-0", "--to", "0"}
	if said := mustRun(t, "", append(ingest, "--schema", "id INT")...); !strings.Contains(said, "Kept 1 bad") || strings.Contains(said, "Left out") {
		t.Errorf("the first run says %q", said)
	}
	mustRun(t, "", rewind...)
	if said := mustRun(t, "", append(ingest, "--merge-schema")...); !strings.Contains(said, "Left out 1 message") {
		t.Errorf("with the letter in place, it says %q", said)
	}
	mustRun(t, "", "delete", letters, "--where", "kafka_partition = 0 AND kafka_offset > 0")
	mustRun(t, "", rewind...)
	mustRun(t, "", append(ingest, "--merge-schema")...)
	tt.Same(t, scannedRows(t, table), `{"id":1,"note":null}`, `{"id":2,"note":"new"}`)
}

func TestKafkaMakesNoTableThatLacksAFlagsColumn(t *testing.T) {
	args := []string{"ingest", filepath.Join(t.TempDir(), "t"), topicOf(t, `{"id":7}`), "--stop-at-end", "--offset-column", "off", "--schema"}
	if got := deltactl(t.Context(), nil, append(args, "id BIGINT")...); got.status == 0 || !strings.Contains(got.stderr, `no column "off" for --offset-column`) {
		t.Errorf("%+v", got)
	}
	mustRun(t, "", append(args, "id BIGINT, off BIGINT")...)
	tt.Same(t, scannedRows(t, args[1]), `{"id":7,"off":0}`)
}
