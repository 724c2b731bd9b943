package web

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/servertest"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/refs"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

var sections = []string{"", "/history", "/refs", "/sizes", "/growth", "/sample", "/jobs"}

type fakeStatus struct {
	health map[string]maintain.Health
	runs   map[string][]maintain.Run
}

func (f *fakeStatus) Health(table string) (maintain.Health, bool) {
	health, isKnown := f.health[table]
	return health, isKnown
}

func (f *fakeStatus) Runs(table string) []maintain.Run { return f.runs[table] }

func start(t *testing.T, status maintain.Status) *servertest.Server {
	return servertest.Start(t, "", func(services door.Services) []door.Door { return []door.Door{New(services, status)} })
}

// load also checks that the reply tells no path and no secret.
func load[T any](t *testing.T, s *servertest.Server, path string) (body T) {
	t.Helper()
	reply := s.Do(s.Admin, "GET", path, "")
	if reply.Status != http.StatusOK || strings.Contains(reply.Body, s.Location) || strings.Contains(reply.Body, "hunter2") {
		t.Fatalf("%s: %d %s", path, reply.Status, reply.Body)
	}
	tt.OK(t, json.Unmarshal([]byte(reply.Body), &body))
	return body
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestThePageIsPublicAndHasNoWayToMakeMarkup(t *testing.T) {
	s := start(t, nil)
	page := s.Do("", "GET", "/", "")
	same(t, page.Status, http.StatusOK)
	same(t, page.Header.Get("Content-Security-Policy"), policy)
	for _, file := range tt.Must(fs.ReadDir(assets, "assets"))(t) {
		if file.Name() == "index.html" {
			continue
		}
		reply := s.Do("", "GET", "/assets/"+file.Name(), "")
		same(t, reply.Status, http.StatusOK)
		for _, barred := range []string{"innerHTML", "outerHTML", "insertAdjacentHTML", "https://"} {
			if strings.Contains(reply.Body, barred) {
				t.Errorf("%s holds %s", file.Name(), barred)
			}
		}
	}
	for _, name := range []string{"index.html", "none.js", "..%2Fweb.go"} {
		same(t, s.Do("", "GET", "/assets/"+name, "").Status, http.StatusNotFound)
	}
}

func TestATokenSeesOnlyItsTables(t *testing.T) {
	s := start(t, nil)
	s.Create("sales.orders", "id BIGINT")
	s.Create("staff.pay", "id BIGINT")
	token := s.Token("sales", "read:sales.*", "write:staff.*")
	same(t, s.Do(token, "GET", "/v1/tables", "").Body, `{"tables":[{"name":"sales.orders"}],"numTables":1}`+"\n")
	same(t, s.Do("", "GET", "/v1/tables", "").Status, http.StatusUnauthorized)
	for _, section := range sections {
		same(t, s.Do(token, "GET", "/v1/tables/sales.orders"+section, "").Status, http.StatusOK)
		same(t, s.Do(token, "GET", "/v1/tables/staff.pay"+section, "").Status, http.StatusForbidden)
	}
	same(t, s.Do(token, "GET", "/v1/tables/sales.none", "").Status, http.StatusNotFound)
}

func TestHealthAndJobsComeFromMaintenanceWithoutItsPaths(t *testing.T) {
	status := &fakeStatus{}
	s := start(t, status)
	s.Create("a", "id BIGINT")
	s.Create("b", "id BIGINT")
	status.health = map[string]maintain.Health{"a": {Table: "a", Files: 7, Problem: "open " + s.Location + "/a/x.parquet: denied"}}
	status.runs = map[string][]maintain.Run{"a": {{Job: "replicate", Reason: "2 versions behind", Result: "put s3://copy/a: denied", Failed: true}}}
	health := &maintain.Health{Table: "a", Files: 7, Due: []string{}, Problem: "open [path]: denied"}
	same(t, load[tableList](t, s, "/v1/tables").Tables, []listedTable{{"a", health}, {"b", nil}})
	same(t, load[jobList](t, s, "/v1/tables/a/jobs"), jobList{true, health, []maintain.Run{{Job: "replicate", Reason: "2 versions behind", Result: "put [path]: denied", Failed: true}}})
}

func TestNoSectionTellsASecretOrAPath(t *testing.T) {
	ctx, s := t.Context(), start(t, nil)
	table := s.Create("a", "id BIGINT NOT NULL COMMENT 'the key', day DATE", "day", "fs.s3a.secret.key=hunter2", "team=web")
	tt.Append(t, table, `1,"2025-03-01"`)
	change := alter.SetProperties(map[string]string{"db.password": `a "hunter2" b`, "source": "https://me:hunter2@db/x"})
	tt.Must(alter.Apply(ctx, table, []alter.Change{change}, nil))(t)
	tt.Must(refs.CreateTag(ctx, table, "first", nil))(t)
	tt.Must(refs.CreateBranch(ctx, table, "trial", nil))(t)
	tt.Must(alter.Clone(ctx, tt.Latest(t, table), s.Location+"/copy", nil))(t)
	for _, section := range sections {
		load[any](t, s, "/v1/tables/a"+section)
		load[any](t, s, "/v1/tables/copy"+section)
	}
	d := load[description](t, s, "/v1/tables/a")
	same(t, d.Columns, []column{{"id", "BIGINT", false, "the key"}, {"day", "DATE", true, ""}})
	same(t, d.PartitionedBy, []string{"day"})
	same(t, d.Properties, []setting{{"db.password", hiddenSecret}, {"fs.s3a.secret.key", hiddenSecret}, {"source", "https://db/x"}, {"team", "web"}})
	named := load[refList](t, s, "/v1/tables/a/refs")
	same(t, fmt.Sprint(named.Tags[0].Name, named.Tags[0].Version, named.Branches[0].Name, named.Branches[0].ForkVersion), "first2trial2")
}

func TestTheCensorLeavesWhatIsHarmless(t *testing.T) {
	c := newCensor("file:///srv/our%20lake")
	for text, want := range map[string]string{
		"read /srv/our lake/a/b.json: gone":    "read [path]: gone",
		"file:///srv/our%20lake/a":             "[path]",
		`open C:\lake\a: gone`:                 "open [path]: gone",
		"Server=db;Password=hunter2;User=me":   "Server=db;Password=[redacted];User=me",
		`{"api_key":"a\"b","team":"web"}`:      `{"api_key":[redacted],"team":"web"}`,
		"amount / 2 > 1 and/or day = 2025/3/1": "amount / 2 > 1 and/or day = 2025/3/1",
		`{"secret of db/1":"x"}`:               `{"secret of db/1":[redacted]}`,
		"<b>bold</b>":                          "<b>bold</b>",
	} {
		same(t, c.text(text), want)
	}
}

func TestCellsStayExactAndBounded(t *testing.T) {
	s := start(t, nil)
	table := s.Create("a", "id BIGINT, price DECIMAL(38,2), `a.b` STRING, list ARRAY<BIGINT>")
	tt.Append(t, table, `9223372036854775807,123456789012345678901234567890123456.70,"`+strings.Repeat("€", 1<<20)+`",null`)
	want := [][]*string{{new("9223372036854775807"), new("123456789012345678901234567890123456.70"), new(strings.Repeat("€", 85) + "…"), nil}}
	same(t, load[rowSample](t, s, "/v1/tables/a/sample").Rows, want)

	long := s.Create("long", "id BIGINT")
	tt.Append(t, long, tt.Numbers(0, 100)...)
	same(t, len(load[rowSample](t, s, "/v1/tables/long/sample").Rows), sampleRows)
}

// addFiles commits files that exist only in the log.
func addFiles(t *testing.T, table *deltalog.Table, sizes ...int64) {
	txn := tt.Must(table.Begin(t.Context()))(t)
	for i, size := range sizes {
		txn.Add(&actions.Add{Path: fmt.Sprintf("%d-%d.parquet", txn.Snapshot().Version(), i), Size: size, DataChange: true})
	}
	tt.Must(txn.Commit(t.Context(), &deltalog.CommitOptions{Operation: "WRITE"}))(t)
}

func TestFilesAreCountedBySize(t *testing.T) {
	s := start(t, nil)
	addFiles(t, s.Create("a", "id BIGINT"), 4095, 4096, 16383, 5<<30)
	h := load[histogram](t, s, "/v1/tables/a/sizes")
	same(t, []bucket{h.Buckets[0], h.Buckets[1], h.Buckets[10]}, []bucket{{0, 1}, {4096, 2}, {1 << 30, 1}})
	same(t, []int64{h.Files, h.Bytes}, []int64{4, 4095 + 4096 + 16383 + 5<<30})
}

func TestALongHistoryComesInPagesAndItsGrowthInPoints(t *testing.T) {
	s := start(t, nil)
	s.Create("a", "id BIGINT")
	table := tt.Must(s.Lake.Open(t.Context(), "a"))(t)
	for range 59 {
		addFiles(t, table, 100)
	}
	tt.OK(t, table.Close())
	newest, oldest := load[historyList](t, s, "/v1/tables/a/history"), load[historyList](t, s, "/v1/tables/a/history?before=10")
	same(t, fmt.Sprint(newest.Commits[0].Version, newest.Commits[49].Version, newest.HasOlder), "59 10 true")
	same(t, fmt.Sprint(oldest.Commits[0].Version, len(oldest.Commits), oldest.HasOlder), "9 10 false")
	same(t, s.Do(s.Admin, "GET", "/v1/tables/a/history?before=x", "").Status, http.StatusBadRequest)

	points := load[growthList](t, s, "/v1/tables/a/growth").Points
	same(t, fmt.Sprint(len(points), points[0].Version, points[maxPoints-1].Version), "30 0 59")
	for _, p := range points {
		same(t, []int64{p.Files, p.Bytes}, []int64{p.Version, 100 * p.Version})
	}
	log := filepath.Join(s.Location, "a", "_delta_log")
	for _, checksum := range tt.Must(filepath.Glob(filepath.Join(log, "*.crc")))(t) {
		tt.OK(t, os.Remove(checksum))
	}
	same(t, load[growthList](t, s, "/v1/tables/a/growth").Points, points)

	for version := range 5 {
		tt.OK(t, os.Remove(filepath.Join(log, fmt.Sprintf("%020d.json", version))))
	}
	cleaned := load[growthList](t, s, "/v1/tables/a/growth").Points
	same(t, cleaned[len(cleaned)-1], points[maxPoints-1])
}

func TestALargeVersionWithoutAChecksumIsNotReplayed(t *testing.T) {
	s := start(t, nil)
	table := s.Create("a", "id BIGINT")
	addFiles(t, table, 100)
	addFiles(t, table, 100)
	tt.OK(t, table.Close())
	tt.OK(t, os.RemoveAll(filepath.Join(s.Location, "a", "_delta_log", "00000000000000000001.crc")))
	shared := tt.Must(s.Lake.Use(t.Context(), "a"))(t)
	defer shared.Release()
	for files, want := range map[int64]bool{maxReplayedFiles: true, maxReplayedFiles + 1: false} {
		counter := totalsCounter{head: tt.State(t, shared.Table)}
		counter.last.Files = files
		_, isKnown, err := counter.at(t.Context(), 1)
		tt.OK(t, err)
		same(t, isKnown, want)
	}
}

func TestDamageIsNamedWithoutAPath(t *testing.T) {
	s := start(t, nil)
	addFiles(t, s.Create("lost", "id BIGINT"), 100)
	s.Create("torn", "id BIGINT")
	tt.OK(t, os.WriteFile(filepath.Join(s.Location, "torn", "_delta_log", "00000000000000000001.json"), []byte(`{"add":`), 0o600))
	for _, path := range []string{"lost/sample", "torn", "torn/history"} {
		if reply := s.Do(s.Admin, "GET", "/v1/tables/"+path, ""); !strings.Contains(reply.Body, `"code":"damaged"`) || strings.Contains(reply.Body, s.Location) {
			t.Errorf("%s: %s", path, reply.Body)
		}
	}
}
