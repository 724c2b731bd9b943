package icebergrest_test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/erase"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/property"
	fake "github.com/delta/delta/internal/testkit/icebergresttest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/traces"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/vacuum"
)

// listed is a table that is registered as sales.orders.
type listed struct {
	*testing.T
	server *fake.Server
	lake   catalog.Catalog
	store  logstore.Store
}

func newListed(t *testing.T, partitions ...string) listed {
	server := fake.Start(t, "sales")
	table, store := newTable(t, append(partitions, shared...)...)
	l := listed{t, server, connect(t, server), store}
	tt.OK(t, catalog.Register(t.Context(), l.lake, orders, table))
	return l
}

type work func(*deltalog.Table)

// byName returns the failure of what runs behind the commits.
func (l listed) byName(do work) error {
	table := tt.Must(catalog.Open(l.Context(), l.lake, orders, &deltalog.Options{Logger: slog.New(slog.DiscardHandler)}))(l)
	do(table)
	return table.Shutdown(l.Context())
}

// byPath has a clock that is ahead, and returns the warnings.
func (l listed) byPath(ahead time.Duration, do work) string {
	var warnings strings.Builder
	surroundings := env.Real()
	surroundings.Now = func() time.Time { return time.Now().Add(ahead) }
	options := engine.Options{Store: l.store, Logger: slog.New(slog.NewTextHandler(&warnings, nil)), Env: surroundings}
	table := (*deltalog.Table)(tt.Must(engine.Open(l.Context(), "", options))(l))
	do(table)
	tt.OK(l, table.Shutdown(l.Context()))
	return warnings.String()
}

func (l listed) appending(region string) work {
	return func(table *deltalog.Table) { tt.Append(l, table, `1,"`+region+`",null`) }
}

func (l listed) altering(changes ...alter.Change) work {
	return func(table *deltalog.Table) { tt.Must(alter.Apply(l.Context(), table, changes, nil))(l) }
}

func (l listed) partitioning(by ...string) work {
	return func(table *deltalog.Table) { tt.Must(alter.Repartition(l.Context(), table, by, nil))(l) }
}

func (l listed) register() error {
	return catalog.Register(l.Context(), l.lake, orders, tt.Open(l, l.store))
}

func (l listed) entry() *fake.Table { return l.server.Table("sales", "orders") }

func (l listed) shownVersion() int {
	return tt.Must(strconv.Atoi(l.entry().Properties["delta-version"]))(l)
}

// isCurrent checks that the entry has the snapshot, columns and partitions of the latest version's view.
func (l listed) isCurrent() {
	l.Helper()
	hint := tt.Must(logstore.ReadAll(l.Context(), l.store, "metadata/version-hint.text"))(l)
	var view fake.Table
	tt.OK(l, json.Unmarshal(tt.Must(logstore.ReadAll(l.Context(), l.store, fmt.Sprintf("metadata/v%s.metadata.json", hint)))(l), &view))
	describe := func(t *fake.Table) string {
		return fmt.Sprint(t.Properties["delta-version"], t.SnapshotID, t.Current().ManifestList, t.Columns(), t.SpecID, t.Specs)
	}
	tt.Same(l, []string{describe(l.entry())}, describe(&view))
	if latest := tt.Latest(l, tt.Open(l, l.store)).Version(); int64(l.shownVersion()) != latest || len(l.entry().Snapshots) > 2 {
		l.Fatalf("the table is at version %d, and the entry is %+v", latest, l.entry())
	}
}

func TestTheEntryFollowsEveryKindOfCommit(t *testing.T) {
	for _, likeNessie := range []bool{false, true} {
		l := newListed(t)
		if likeNessie {
			l.server.ActLikeNessie()
		}
		for _, step := range []work{
			l.appending("a"), l.appending("b"),
			l.altering(alter.RenameColumn("id", "key")),
			l.altering(alter.RenameColumn("key", "id")),
			l.partitioning("region"),
			l.altering(alter.RenameColumn("region", "area")),
			func(table *deltalog.Table) {
				tt.Must(dml.Delete(t.Context(), table, deltalog.SQL("area = 'a'"), nil))(t)
			},
			l.altering(alter.AddColumns("", tt.Schema(t, "notes ARRAY<DECIMAL(5,1)>")...)),
			l.altering(alter.RenameColumn("area", "region")),
			l.altering(alter.RenameColumn("region", "zone"), alter.RenameColumn("price", "region")),
			func(table *deltalog.Table) {
				plan := tt.Must(vacuum.NewPlan(t.Context(), table, &vacuum.Options{Retain: new(time.Duration(0)), Force: true, DeleteForeign: true}))(t)
				tt.Must(plan.Run(t.Context()))(t)
			},
		} {
			tt.OK(t, l.byName(step))
			l.isCurrent()
		}
		tt.Same(t, l.entry().Columns(), "id", "zone", "region", "notes")
	}
}

func TestACommitCostsTwoCallsAndOneSyncAndNoChangeCostsNothing(t *testing.T) {
	l := newListed(t)
	tt.OK(t, l.byName(func(table *deltalog.Table) {
		l.server.TakeRequests()
		l.appending("a")(table)
	}))
	if sent, lists := l.server.TakeRequests(), tt.Names(t, l.store, "metadata/snap-"); len(sent) != 2 || len(lists) != 2 {
		t.Errorf("sent %q, and there are the manifest lists %q", sent, lists)
	}
	entry := tt.Must(l.lake.Find(t.Context(), orders))(t)
	l.server.TakeRequests()
	for version := range int64(2) {
		tt.OK(t, entry.Update(t.Context(), tt.Must(tt.Open(t, l.store).AtVersion(t.Context(), version))(t)))
	}
	tt.Same(t, l.server.TakeRequests())
}

func TestAnEntryCatchesUpWithWhatItHasMissed(t *testing.T) {
	l := newListed(t, "region")
	there, back := l.altering(alter.RenameColumn("region", "area")), l.altering(alter.RenameColumn("area", "region"))
	for _, step := range []work{l.appending("a"), there, back, there, back, l.appending("b")} {
		l.byPath(0, step)
	}
	before := l.entry()
	tt.OK(t, l.register())
	l.isCurrent()
	// The newest sync was an append, but not to what the entry had.
	if now := l.entry().Current(); l.entry().SpecID != 4 || now.ParentID != before.SnapshotID || now.Summary["operation"] != "overwrite" {
		t.Errorf("the entry is %+v", l.entry())
	}
	tt.OK(t, l.byName(l.appending("c")))
	tt.Same(t, []string{l.entry().Current().Summary["operation"]}, "append")
}

func TestASlowWriterDoesNotTakeReadersBack(t *testing.T) {
	l := newListed(t)
	var overtaken atomic.Bool
	l.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPost && !overtaken.Swap(true) {
			tt.OK(t, l.byName(l.appending("fast")))
		}
		next.ServeHTTP(w, r)
	})
	tt.OK(t, l.byName(l.appending("slow")))
	l.isCurrent()
}

func TestRacingWritersOnlyMoveTheEntryOn(t *testing.T) {
	l := newListed(t)
	var mu sync.Mutex
	var shown []int
	l.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		defer mu.Unlock()
		next.ServeHTTP(w, r)
		shown = append(shown, l.shownVersion())
	})
	var writers sync.WaitGroup
	for range 4 {
		writers.Go(func() {
			for range 4 {
				var version int64
				err := l.byName(func(table *deltalog.Table) { version = tt.Append(t, table, `1,"a",null`).Version })
				if now := l.shownVersion(); err != nil || int64(now) < version {
					t.Errorf("after version %d the entry shows %d: %v", version, now, err)
				}
			}
		})
	}
	writers.Wait()
	l.isCurrent()
	if !slices.IsSorted(shown) {
		t.Errorf("readers saw the versions %v", shown)
	}
}

func TestALostReplyOrAnOutageFailsNoCommit(t *testing.T) {
	l := newListed(t)
	l.server.Intercept(losingReply(http.MethodPost))
	tt.OK(t, l.byName(l.appending("a")))
	l.isCurrent()
	l.server.Intercept(refusing(http.StatusInternalServerError, http.MethodPost, ""))
	tt.Fails(t, l.byName(l.appending("b")), "whose commit stands", "answered 500")
	l.server.Intercept(nil)
	tt.OK(t, l.byName(l.appending("c")))
	l.isCurrent()
}

func TestWhatAnIcebergEngineHasWrittenIsNeverReplaced(t *testing.T) {
	l := newListed(t)
	written := l.entry()
	written.LastSequence++
	written.Snapshots = append(written.Snapshots, fake.Snapshot{
		ID: 7, Sequence: written.LastSequence, ManifestList: written.Location + "/metadata/snap-7-0-3f2c0d1e-0000-4000-8000-000000000000.avro",
	})
	written.SnapshotID, written.Refs["main"] = 7, fake.Ref{SnapshotID: 7, Type: "branch"}
	l.server.SetTable("sales", "orders", written)

	tt.Fails(t, l.register(), "an Iceberg engine has written to it", "unregister")
	tt.Fails(t, l.byName(l.appending("a")), "whose commit stands", "an Iceberg engine has written to it")
	tt.Same(t, []string{fmt.Sprint(l.entry())}, fmt.Sprint(written))
	tt.Same(t, tt.Must(l.lake.Tables(t.Context(), "sales"))(t), "orders")
	tt.OK(t, l.lake.Remove(t.Context(), orders))
	tt.OK(t, l.register())
	l.isCurrent()
}

func TestAnEnginesRollbackAndColumnsAreUndoneAndItsTagsAndPropertiesKept(t *testing.T) {
	l := newListed(t)
	first := l.entry().SnapshotID
	tt.OK(t, l.byName(l.appending("a")))
	changed := l.entry()
	changed.SnapshotID, changed.Refs["main"] = first, fake.Ref{SnapshotID: first, Type: "branch"}
	changed.SchemaID, changed.Schemas = 1, append(changed.Schemas, fake.Schema{ID: 1, Fields: changed.Schemas[0].Fields[:1]})
	changed.Properties["owner"], changed.Refs["audit"] = "finance", fake.Ref{SnapshotID: first, Type: "tag"}
	l.server.SetTable("sales", "orders", changed)
	tt.OK(t, l.register())
	l.isCurrent()
	for range 2 {
		tt.OK(t, l.byName(l.appending("b")))
	}
	if entry := l.entry(); entry.Properties["owner"] != "finance" || entry.Snapshots[0].ID != first || len(entry.Snapshots) != 3 {
		t.Errorf("the entry is %+v", entry)
	}
}

func TestAnEntryThatCannotFollowSaysSo(t *testing.T) {
	t.Run("the name has passed to another table", func(t *testing.T) {
		l := newListed(t)
		other, _ := newTable(t, shared...)
		tt.Fails(t, l.byName(func(table *deltalog.Table) {
			tt.OK(t, l.lake.Remove(t.Context(), orders))
			tt.OK(t, catalog.Register(t.Context(), l.lake, orders, other))
			l.appending("a")(table)
		}), "stands for the table at "+other.URL())
		tt.Same(t, []string{l.entry().Properties["delta-version"]}, "0")
	})
	t.Run("the table has been made anew", func(t *testing.T) {
		l := newListed(t)
		_, fresh := newTable(t, shared...)
		const first = "_delta_log/00000000000000000000.json"
		tt.OK(t, l.store.Delete(t.Context(), tt.Names(t, l.store, "_delta_log/")...))
		tt.Put(t, l.store, first, string(tt.Must(logstore.ReadAll(t.Context(), fresh, first))(t)))
		tt.Fails(t, l.register(), "another table has taken the place")
	})
	t.Run("its view has been deleted", func(t *testing.T) {
		l := newListed(t)
		tt.OK(t, l.byName(l.appending("a")))
		tt.OK(t, l.store.Delete(t.Context(), tt.Names(t, l.store, "metadata/v")...))
		tt.Fails(t, l.byName(l.appending("b")), "written afresh", "unregister")
	})
	t.Run("it is no longer shared", func(t *testing.T) {
		l := newListed(t)
		tt.Fails(t, l.byName(l.altering(alter.UnsetProperties(property.UniversalFormats))), "not shared with Iceberg readers")
	})
}

func (l listed) hasFilesOfEntry() bool {
	return len(tt.Names(l, l.store, path.Base(l.entry().Current().ManifestList))) == 1
}

func TestCleanUpKeepsWhatALaggingEntryShowsAndWarns(t *testing.T) {
	l := newListed(t)
	tt.OK(t, l.byName(l.appending("a")))
	tenLater := func() (warnings string) {
		for range 10 {
			warnings += l.byPath(2*time.Hour, l.appending("b"))
		}
		return warnings
	}
	if warnings := tenLater() + tenLater(); !l.hasFilesOfEntry() || !strings.Contains(warnings, "lags far behind") || !strings.Contains(warnings, "sales.orders at "+l.server.URL) {
		t.Fatalf("the warnings are %q, and the files %q", warnings, tt.Names(t, l.store, "metadata/"))
	}
	tt.OK(t, l.register())
	l.isCurrent()
	tenLater()
	tt.Same(t, tt.Names(t, l.store, "metadata/v2.metadata"))
	if !l.hasFilesOfEntry() {
		t.Error("the entry's manifest list is gone")
	}
}

func (l listed) erasing(report *erase.Report) work {
	return func(table *deltalog.Table) {
		plan := tt.Must(erase.NewPlan(l.Context(), table, deltalog.SQL("region = 'zebulon'"), &erase.Options{Force: true, Grace: new(time.Duration(0))}))(l)
		*report = tt.Must(plan.Run(l.Context()))(l)
	}
}

func TestAnErasureLeavesNoValueAndAnEntryThatWorks(t *testing.T) {
	l := newListed(t, "region")
	tt.OK(t, l.byName(l.appending("zebulon")))
	tt.OK(t, l.byName(l.appending("other")))
	old := tt.Names(t, l.store, ".avro")
	const foreign = "metadata/00009-3f2c0d1e-0000-4000-8000-000000000000.metadata.json"
	tt.Put(t, l.store, foreign, `{"snapshots": [{"manifest-list": "file:///t/metadata/snap-7-0-x.avro", "summary": {"partitions.region=zebulon": ""}}]}`)

	var report erase.Report
	tt.OK(t, l.byName(l.erasing(&report)))
	if len(report.Remnants) != 1 || report.Remnants[0].Path != foreign {
		t.Errorf("the remnants are %+v", report.Remnants)
	}
	tt.Same(t, traces.Of(t, l.store, "zebulon"), foreign)
	// Avro is compressed, so the search cannot tell: only the other row's manifest may stay.
	left := slices.DeleteFunc(tt.Names(t, l.store, ".avro"), func(name string) bool { return !slices.Contains(old, name) })
	if len(left) != 1 || !strings.HasPrefix(left[0], "metadata/manifest-v3-") || !l.hasFilesOfEntry() {
		t.Errorf("of the old files, %q are left", left)
	}
	l.isCurrent()
}

func TestAnErasureThatBreaksALaggingEntrySaysSo(t *testing.T) {
	l := newListed(t)
	l.byPath(0, l.appending("zebulon"))
	var report erase.Report
	if warnings := l.byPath(0, l.erasing(&report)); !report.Complete || l.hasFilesOfEntry() || !strings.Contains(warnings, "shows a version that is erased") {
		t.Fatalf("the warnings are %q, and the report %+v", warnings, report)
	}
	tt.OK(t, l.register())
	l.isCurrent()
}

func TestADamagedNoteStopsCleanUpWithAWarning(t *testing.T) {
	l := newListed(t)
	note := tt.Names(t, l.store, "metadata/entries/")[0]
	tt.Put(t, l.store, note, "{torn")
	var warnings string
	for range 19 {
		warnings += l.byPath(2*time.Hour, l.appending("a"))
	}
	if !l.hasFilesOfEntry() || !strings.Contains(warnings, note+", the note of a catalog's entry, is damaged") {
		t.Errorf("the warnings are %q", warnings)
	}
}
