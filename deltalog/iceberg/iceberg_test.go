package iceberg

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

func create(t *testing.T, store logstore.Store, settings ...string) {
	settings = append(settings, "delta.enableIcebergCompatV2=true", property.UniversalFormats+"=iceberg")
	tt.OK(t, tt.Create(t, store, "id INT", settings...).Close())
}

// open returns a quiet handle whose clock is ahead.
func open(t *testing.T, store logstore.Store, ahead time.Duration) *deltalog.Table {
	surroundings := env.Real()
	surroundings.Now = func() time.Time { return time.Now().Add(ahead) }
	options := engine.Options{Store: store, Logger: slog.New(slog.DiscardHandler), Env: surroundings}
	return (*deltalog.Table)(tt.Must(engine.Open(t.Context(), "", options))(t))
}

// appendEach commits each row on its own, and waits for the sync behind it.
func appendEach(t *testing.T, store logstore.Store, ahead time.Duration, rows ...string) {
	for _, row := range rows {
		table := open(t, store, ahead)
		tt.Append(t, table, row)
		tt.OK(t, table.Close())
	}
}

func listed(t *testing.T, store logstore.Store, m *metadata) (manifests, files []string) {
	t.Helper()
	for _, manifest := range tt.Must(readAvro[manifest](t.Context(), store, m.Snapshots[0].ManifestList))(t) {
		manifests = append(manifests, manifest.Path)
		for _, e := range tt.Must(readAvro[entry](t.Context(), store, manifest.Path))(t) {
			files = append(files, strings.TrimPrefix(e.File.Path, store.URL()+"/"))
		}
	}
	return manifests, files
}

// inStep checks that the hint leads to exactly the latest version's files, and returns their manifests.
func inStep(t *testing.T, store logstore.Store) []string {
	t.Helper()
	hint := tt.Must(logstore.ReadAll(t.Context(), store, hintName))(t)
	m := tt.Must(readMetadata(t.Context(), store, tt.Must(strconv.ParseInt(string(hint), 10, 64))(t)))(t)
	latest := tt.Latest(t, tt.Open(t, store))
	if m.deltaVersion() != latest.Version() {
		t.Fatalf("the metadata is of version %d, not %d", m.deltaVersion(), latest.Version())
	}
	var want []string
	for add, err := range latest.Files(t.Context(), deltalog.Expr{}) {
		want = append(want, tt.Must(add, err)(t).Path)
	}
	manifests, files := listed(t, store, m)
	tt.Same(t, files, want...)
	return manifests
}

func commitName(version int64) string { return fmt.Sprintf("_delta_log/%020d.json", version) }

func syncNow(t *testing.T, store logstore.Store) Result {
	t.Helper()
	return tt.Must(Sync(t.Context(), tt.Open(t, store)))(t)
}

func TestManifestsAreReusedUntilTheyLoseAFile(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	appendEach(t, store, 0, "1", "2")
	before := inStep(t, store)
	appendEach(t, store, 0, "3")
	third := inStep(t, store)[2]
	table := tt.Open(t, store)
	tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("id = 1"), nil))(t)
	tt.Must(alter.Apply(t.Context(), table, []alter.Change{alter.RenameColumn("id", "key")}, nil))(t)
	tt.OK(t, table.Close())
	tt.Same(t, inStep(t, store), before[1], third)

	names := tt.Names(t, store, "metadata/")
	if got := syncNow(t, store); got.Version != 5 || !slices.Contains(names, nameOf(got.Location)) {
		t.Errorf("got %+v", got)
	}
	tt.Same(t, tt.Names(t, store, "metadata/"), names...)
}

func TestSmallManifestsMergeAndOldMetadataGoesAfterAnHour(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	appendEach(t, store, 0, tt.Numbers(0, 38)...)
	if manifests, versions := len(inStep(t, store)), len(tt.Names(t, store, ".metadata.json")); manifests != 6 || versions != 39 {
		t.Fatalf("%d manifests and %d versions", manifests, versions)
	}
	appendEach(t, store, 2*keptFor, tt.Numbers(38, 49)...)
	inStep(t, store)
	var want []string
	for number := int64(41); number <= 50; number++ {
		for name := range tt.Must(filesOf(t.Context(), store, number))(t) {
			want = append(want, name)
		}
		want = append(want, metadataName(number))
	}
	slices.Sort(want)
	tt.Same(t, tt.Names(t, store, "metadata/"), append(slices.Compact(want), hintName)...)
}

func TestAFailedSyncFailsNoCommitAndTheNextCatchesUpPastACleanedLog(t *testing.T) {
	memory := logstore.Memory()
	var broken atomic.Bool
	store := &tt.Hooked{Store: memory, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if broken.Load() && strings.HasPrefix(name, dir) {
			return errors.New("no space")
		}
		return memory.Create(ctx, name, data)
	}}
	create(t, store)
	appendEach(t, store, 0, "0")
	first := inStep(t, store)[0]
	broken.Store(true)
	appendEach(t, store, 0, tt.Numbers(1, 12)...)
	_, err := Sync(t.Context(), tt.Open(t, store))
	tt.Fails(t, err, "no space")
	for version := range int64(10) {
		tt.OK(t, store.Delete(t.Context(), commitName(version)))
	}
	broken.Store(false)
	appendEach(t, store, 0, "12")
	if manifests := inStep(t, store); manifests[0] != first {
		t.Errorf("%s was not reused", first)
	}
}

func TestASyncThatIsOvertakenDoesNotMoveBackwards(t *testing.T) {
	memory := logstore.Memory()
	other := &tt.Hooked{Store: memory}
	create(t, other)
	var once sync.Once
	slow := &tt.Hooked{Store: memory, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if strings.HasPrefix(name, dir) {
			once.Do(func() { appendEach(t, other, 0, "2", "3") })
		}
		return memory.Create(ctx, name, data)
	}}
	appendEach(t, slow, 0, "1")
	inStep(t, other)
	tt.Same(t, tt.Names(t, memory, ".metadata.json"), metadataName(1), metadataName(2), metadataName(3))
}

func TestRacingWritersEndInStep(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() { appendEach(t, store, 0, tt.Numbers(0, 5)...) })
	}
	writers.Wait()
	inStep(t, store)
	last := int64(-1)
	for number := range tt.Must(newestNumber(t.Context(), store))(t) {
		version := tt.Must(readMetadata(t.Context(), store, number+1))(t).deltaVersion()
		if version <= last {
			t.Fatalf("version %d follows %d", version, last)
		}
		last = version
	}
}

func TestAFileAddedTwiceIsListedOnceAndManifestsAreCut(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	adds := make([]string, manifestFiles+1)
	for i := range adds {
		adds[i] = fmt.Sprintf(`{"add":{"path":"%d.parquet","partitionValues":{},"size":1,"dataChange":true,"stats":"{\"numRecords\":1}"}}`, i)
	}
	for version, lines := range [][]string{adds, adds[:1]} {
		tt.Put(t, store, commitName(int64(version+1)), lines...)
		syncNow(t, store)
		if manifests := inStep(t, store); len(manifests) != 2 {
			t.Errorf("got the manifests %v", manifests)
		}
	}
}

func TestDamagedMetadataIsWrittenAfresh(t *testing.T) {
	for _, kind := range []string{"snap-", ".metadata.json", "version-hint"} {
		store := logstore.Memory()
		create(t, store)
		appendEach(t, store, 0, "1")
		for _, name := range tt.Names(t, store, kind) {
			tt.Put(t, store, name, "{torn")
		}
		appendEach(t, store, 0, "2")
		inStep(t, store)
	}
}

func TestARecreatedTableInheritsNoFiles(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	appendEach(t, store, 0, "1", "2")
	tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "_delta_log/")...))
	// We make no table among such leftovers, but other engines do.
	elsewhere := logstore.Memory()
	create(t, elsewhere)
	tt.Put(t, store, logfile.CommitName(0), string(tt.Must(logstore.ReadAll(t.Context(), elsewhere, logfile.CommitName(0)))(t)))
	tt.Must(Sync(t.Context(), tt.Open(t, store)))(t)
	tt.Same(t, inStep(t, store))
}

func TestSyncRefusesUnsharedTablesAndForeignMetadata(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", "delta.enableIcebergCompatV2=true")
	_, err := Sync(t.Context(), table)
	tt.Fails(t, err, property.UniversalFormats+"=iceberg")
	tt.OK(t, table.Close())
	tt.Same(t, tt.Names(t, store, "metadata/"))

	store = logstore.Memory()
	create(t, store)
	tt.Put(t, store, metadataName(7), `{"format-version":2}`)
	_, err = Sync(t.Context(), tt.Open(t, store))
	tt.Fails(t, err, "v7.metadata.json", "an Iceberg table of its own")
}

func TestVacuumLeavesTheMetadataAlone(t *testing.T) {
	store := logstore.Memory()
	create(t, store)
	appendEach(t, store, 0, "1")
	tt.Put(t, store, "stray.parquet", "x")
	names := tt.Names(t, store, "metadata/")
	table := open(t, store, time.Minute)
	plan := tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration(0)), Force: true, DeleteForeign: true}))(t)
	tt.Must(plan.Run(t.Context()))(t)
	tt.OK(t, table.Close())
	tt.Same(t, tt.Names(t, store, "stray"))
	for _, name := range names {
		tt.Must(store.Stat(t.Context(), name))(t)
	}
	inStep(t, store)
}

func TestOnlyWhatSpeaksIcebergOrKafkaLinksAvro(t *testing.T) {
	const module = "github.com/delta/delta/"
	out := tt.Must(exec.CommandContext(t.Context(), "go", "list", "-e", "-f", "{{.ImportPath}} {{.Name}} {{.Deps}}", module+"...").Output())(t)
	var linking []string
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		importsUs := words[1] == "main" && strings.Contains(line, module+"deltalog/iceberg")
		if strings.Contains(line, "hamba/avro") && !importsUs {
			linking = append(linking, strings.TrimPrefix(words[0], module))
		}
	}
	tt.Same(t, linking,
		"deltalog/iceberg", "deltalog/catalog/icebergrest",
		"deltalog/ingest/kafka", "deltalog/ingest/kafka/internal/avrojson",
		"cmd/deltactl/internal/config", "cmd/deltactl/internal/maintain",
		"cmd/deltactl/internal/server/icebergapi", "cmd/deltactl/internal/server/web")
}
