package ingestion_test

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/ingestion"
	"github.com/delta/delta/cmd/deltactl/internal/server/servertest"
	"github.com/delta/delta/deltalog/alter"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const (
	jsonLines   = "application/x-ndjson"
	csv         = "text/csv"
	arrowStream = "application/vnd.apache.arrow.stream"
)

type fixture struct {
	*servertest.Server
	t *testing.T
}

func start(t *testing.T, memory int64) fixture {
	return fixture{servertest.Start(t, "", func(services door.Services) []door.Door {
		return []door.Door{tt.Must(ingestion.New(services, memory))(t)}
	}), t}
}

// post sends rows to the table named t.
func (f fixture) post(query, mediaType, body string, headers ...string) servertest.Reply {
	return f.Do(f.Admin, http.MethodPost, "/v1/tables/t/rows?"+query, body, append(headers, "Content-Type", mediaType)...)
}

func (f fixture) batch(number int, body string) servertest.Reply {
	return f.post("app-id=a&batch-id="+strconv.Itoa(number), jsonLines, body)
}

func (f fixture) lastBatch() servertest.Reply {
	return f.Do(f.Admin, http.MethodGet, "/v1/tables/t/last-batch?app-id=a", "")
}

func (f fixture) want(reply servertest.Reply, status int, words ...string) {
	f.t.Helper()
	if reply.Status != status || strings.Contains(reply.Body, f.Location) {
		f.t.Errorf("got %d %s, want %d", reply.Status, reply.Body, status)
	}
	for _, word := range words {
		if !strings.Contains(reply.Body, word) {
			f.t.Errorf("%s lacks %s", reply.Body, word)
		}
	}
}

func gzipped(t *testing.T, text string) string {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	tt.Must(writer.Write([]byte(text)))(t)
	tt.OK(t, writer.Close())
	return packed.String()
}

func TestTextIsTypedByTheTable(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT, code STRING, day DATE")
	f.want(f.post("", jsonLines, `{"id":1,"code":"007","day":"2024-02-29"}`), 200, `{"version":1,"rows":1,"skipped":false}`)
	f.want(f.post("", "application/json", `[{"id":2},{"id":3}]`), 200, `"rows":2`)
	f.want(f.post("", csv, "\ufeffcode,id\n007,4\n"), 200)
	f.want(f.post("date-order=dmy", csv+"; charset=windows-1252", "id;code;day\n5;\xe9;01/02/2024\n"), 200)
	f.want(f.post("", csv, gzipped(t, "id\n6\n"), "Content-Encoding", "gzip"), 200)
	f.want(f.post("", csv, string(tt.Must(zstd.NewWriter(nil))(t).EncodeAll([]byte("id\n7\n"), nil)), "Content-Encoding", "zstd"), 200)
	f.want(f.post("allow-empty=true", csv, ""), 200, `{"version":6,"rows":0,`)
	tt.Holds(t, table, `1,"007","2024-02-29"`, "2,null,null", "3,null,null", `4,"007",null`, `5,"é","2024-02-01"`, "6,null,null", "7,null,null")
}

func TestBadInputIsNamedAndCommitsNothing(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT NOT NULL, day DATE")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("positive", "100 / id > 0")}, nil))(t)
	f.want(f.post("", jsonLines, "{\"id\":1}\n{\"id\":\"x\"}\n"), 400, "line 2", "id", "bad-rows")
	f.want(f.post("", jsonLines, "{\"id\":1}\n{\"id\":\n"), 400, "line 2")
	f.want(f.post("", jsonLines, `{"id":1,"other":2}`), 400, "other")
	f.want(f.post("", jsonLines, `{"day":null}`), 400, "NOT NULL")
	f.want(f.post("", csv, "id\n1\n-2\n"), 400, "record 2", "positive")
	f.want(f.post("", csv, "id\n1\n0\n3\n"), 400, "record 2", "division by zero")
	f.want(f.post("", csv, "day\n2024-01-01\n"), 400, "id")
	f.want(f.post("", csv, "id,day\n1,01/02/2024\n"), 400, "date-order")
	f.want(f.post("", csv, gzipped(t, "id\n1\n")), 400)
	f.want(f.post("", csv, gzipped(t, "id\n1\n")[:20], "Content-Encoding", "gzip"), 400, "cut short")
	f.want(f.post("", csv, "id\n1\n", "Content-Encoding", "br"), 415)
	f.want(f.post("", "text/plain", "id\n1\n"), 415)
	for _, query := range []string{"batchid=1", "app-id=a", "batch-id=1", "app-id=a&batch-id=0", "app-id=a&batch-id=1&after=1", "app-id=%ff&batch-id=1", "app-id=a;batch-id=1", "epoch=x"} {
		f.want(f.post(query, csv, "id\n1\n"), 400, "bad-request")
	}
	f.want(f.Do(f.Admin, http.MethodPost, "/v1/tables/none/rows", "id\n1\n", "Content-Type", csv), 404)
	f.want(f.Do(f.Token("reader", "read:t"), http.MethodPost, "/v1/tables/t/rows", "id\n1\n", "Content-Type", csv), 403)
	tt.Holds(t, table)
}

func TestRequestsShareCommitsAndFailAlone(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.AddConstraint("natural", "id >= 0")}, nil))(t)
	var clients sync.WaitGroup
	for i := range 40 {
		clients.Go(func() { f.want(f.post("", csv, fmt.Sprintf("id\n%d\n", i)), 200) })
		clients.Go(func() { f.want(f.post("", csv, "id\n1000\n-1\n"), 400) })
	}
	clients.Wait()
	tt.Holds(t, table, tt.Numbers(0, 40)...)
	if version := tt.Latest(t, table).Version(); version > 40 {
		t.Errorf("40 requests have led to version %d", version)
	}
}

func TestABatchLandsOnceAndNeverBeforeItsTurn(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT")
	f.want(f.lastBatch(), 200, `{"lastBatch":0}`)
	f.want(f.batch(2, `{"id":2}`), 409, "last batch is 0")
	f.want(f.batch(1, `{"id":"x"}`), 400)
	f.want(f.batch(1, `{"id":1}`), 200, `"skipped":false`)
	f.want(f.batch(1, `{"id":1}`), 200, `"rows":0,"skipped":true`)
	f.want(f.batch(1, `{"id":"x"}`), 200, `"skipped":true`)
	f.want(f.batch(2, ""), 400, "allow-empty")
	f.want(f.post("app-id=a&batch-id=2&skip-lines=1", csv, "Reportid7"), 400, "--data-binary")
	f.want(f.post("app-id=a&batch-id=2&allow-empty=true", jsonLines, ""), 200, `"rows":0,"skipped":false`)
	f.want(f.post("app-id=a&batch-id=9&after=1", jsonLines, `{"id":9}`), 409, "last batch is 2")
	f.want(f.post("app-id=a&batch-id=9&after=2", jsonLines, `{"id":9}`), 200)
	f.want(f.lastBatch(), 200, `{"lastBatch":9}`)
	tt.Holds(t, table, "1", "9")
}

func TestBatchesThatOvertakeEachOtherAllLandOnce(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT")
	var clients sync.WaitGroup
	for i := 59; i >= 0; i-- {
		clients.Go(func() {
			reply := servertest.Reply{Status: http.StatusConflict}
			for tries := 0; reply.Status == http.StatusConflict && tries < 60; tries++ {
				reply = f.batch(i/2+1, fmt.Sprintf(`{"id":%d}`, i/2))
			}
			f.want(reply, 200)
		})
	}
	clients.Wait()
	tt.Holds(t, table, tt.Numbers(0, 30)...)
}

func TestAClientCannotUseAnotherWritersApplication(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT")
	f.want(f.post("app-id=delta-go.capture&batch-id=1", csv, "id\n1\n"), 200)
	_, isTaken := tt.Latest(t, table).LastBatch("delta-go.capture")
	if own, _ := tt.Latest(t, table).LastBatch("http:delta-go.capture"); isTaken || own != 1 {
		t.Errorf("the engine's id is taken: %v; the client's is at %d", isTaken, own)
	}
}

func TestOtherWritersChangesAreFollowed(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT, old STRING", "delta.columnMapping.mode=name")
	f.want(f.batch(1, `{"id":1}`), 200)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.AddColumns("", tt.Schema(t, "added INT")...)}, nil))(t)
	f.want(f.batch(2, `{"id":2,"added":2}`), 200)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.DropColumns("old")}, nil))(t)
	f.want(f.batch(3, `{"id":3}`), 200)
	f.want(f.batch(4, `{"old":"x"}`), 400, "old")
	tt.Holds(t, table, "1,null", "2,2", "3,null")
}

func TestATableMayBeDroppedAndMadeAgain(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	drop := func() {
		// A commit's checksum is written after its answer, and may get in the way.
		for tries := 0; os.RemoveAll(f.Location+"/t") != nil; tries++ {
			if tries == 10 {
				t.Fatal("the table cannot be removed")
			}
		}
	}
	f.Create("t", "id BIGINT")
	f.want(f.batch(1, `{"id":1}`), 200)
	drop()
	table := f.Create("t", "id STRING")
	f.want(f.post("", csv, "id\n007\n"), 200)
	f.want(f.batch(2, `{"id":2}`), 409, "last batch is 0")
	f.want(f.batch(1, `{"id":"1"}`), 200, `"skipped":false`)
	tt.Holds(t, table, `"007"`, `"1"`)

	drop()
	f.want(f.batch(1, `{"id":"1"}`), 404)
	f.want(f.lastBatch(), 404)
	if commits := tt.Must(filepath.Glob(f.Location + "/t/_delta_log/*.json"))(t); len(commits) > 0 {
		t.Errorf("a log has been started: %v", commits)
	}
}

func TestWhatWouldTakeTooMuchMemoryIsRefused(t *testing.T) {
	f := start(t, 40<<20)
	var wide []string
	for i := range 200 {
		wide = append(wide, fmt.Sprintf("c%d BIGINT", i))
	}
	table := f.Create("t", strings.Join(wide, ", ")+", list ARRAY<STRUCT<"+strings.ReplaceAll(strings.Join(wide, ", "), " B", ": B")+">>")
	f.want(f.post("", jsonLines, gzipped(t, strings.Repeat(" ", 16<<20+1)), "Content-Encoding", "gzip"), 413, "decompressed")
	f.want(f.post("", jsonLines, strings.Repeat("{}", 100_000)), 413, "memory")
	f.want(f.post("", jsonLines, `{"list":[`+strings.Repeat("{},", 100_000)+"{}]}"), 413, "memory")
	tt.Holds(t, table)
}

func TestOverloadIsAnsweredBeforeTheBodyIsRead(t *testing.T) {
	f := start(t, 1<<20)
	table := f.Create("t", "id BIGINT")
	f.Create("other", "id BIGINT")
	body := "id\n1" + strings.Repeat(" ", 300<<10)
	announce := func(name string, length int) (net.Conn, *bufio.Reader) {
		conn := tt.Must(new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(f.URL, "http://")))(t)
		t.Cleanup(func() { _ = conn.Close() })
		tt.Must(fmt.Fprintf(conn, "POST /v1/tables/%s/rows HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"+
			"Content-Type: text/csv\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", name, f.Admin, length))(t)
		return conn, bufio.NewReader(conn)
	}
	wantStatus := func(replies *bufio.Reader, status int) http.Header {
		t.Helper()
		reply, err := http.ReadResponse(replies, nil)
		tt.OK(t, err)
		if tt.OK(t, reply.Body.Close()); reply.StatusCode != status {
			t.Fatalf("got %d, want %d", reply.StatusCode, status)
		}
		return reply.Header
	}
	first, firstReplies := announce("t", len(body))
	wantStatus(firstReplies, http.StatusContinue)
	_, replies := announce("other", len(body))
	if wait := wantStatus(replies, http.StatusTooManyRequests).Get("Retry-After"); wait != "1" {
		t.Errorf("Retry-After is %q", wait)
	}
	_, replies = announce("other", 16<<20+1)
	wantStatus(replies, http.StatusRequestEntityTooLarge)

	tt.Must(first.Write([]byte(body)))(t)
	wantStatus(firstReplies, http.StatusOK)
	f.want(f.post("", csv, body), 200)
	tt.Holds(t, table, "1", "1")
}

func TestColumnsFillThemselvesAndOddPartitionsFailNobody(t *testing.T) {
	f := start(t, ingestion.DefaultMemory)
	table := f.Create("t", "id BIGINT, part STRING, size INT", "part", "delta.feature.allowColumnDefaults=supported")
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.SetDefault("size", "7")}, nil))(t)
	var clients sync.WaitGroup
	clients.Go(func() { f.want(f.post("", jsonLines, `{"id":1,"part":"a"} {"id":2,"part":"a","size":null}`), 200) })
	clients.Go(func() {
		f.want(f.post("", arrowStream, streamOf(t, batchOf(t, "id INT, part STRING", `3,"a"`), 2)), 200)
	})
	for _, part := range []string{"", `\u0000`, "../..", strings.Repeat("é", 5000)} {
		clients.Go(func() {
			if reply := f.post("", jsonLines, `{"id":0,"part":"`+part+`"}`); reply.Status != 200 {
				f.want(reply, 400, "part")
			}
		})
	}
	clients.Wait()
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "id > 0"), `1,"a",7`, `2,"a",null`, `3,"a",7`, `3,"a",7`)
}
