package unity_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
	"github.com/delta/delta/logstore"
)

func (l *lake) files() logstore.Store {
	return tt.Must(logstore.Open(l.Context(), l.server.Table("orders").Location))(l)
}

func (l *lake) wantUnknown(err error) {
	l.Helper()
	if _, isUnknown := errors.AsType[*deltalog.UnknownOutcomeError](err); !isUnknown {
		l.Fatalf("got %v, want an unknown outcome", err)
	}
}

// appendCutShort ends the write at the first request that is picked, which it returns unanswered.
func (l *lake) appendCutShort(table *deltalog.Table, picks func(unitytest.Request) bool, row string) (late pass) {
	l.Helper()
	ctx, cancel := context.WithCancel(l.Context())
	held := make(chan pass, 1)
	l.fault(1, picks, func(w http.ResponseWriter, next pass) {
		held <- next
		cancel()
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	_, err := table.Append(ctx, tt.Rows(l, "id BIGINT", row), nil)
	l.wantUnknown(err)
	return <-held
}

func TestEveryStatementWorksByName(t *testing.T) {
	l := newLake(t)
	l.sql("CREATE TABLE main.sales.orders AS SELECT * FROM VALUES (1, 'a'), (2, 'b'), (3, 'c') AS t(id, v)")
	id := l.server.Table("orders").ID
	for _, statement := range []string{
		"INSERT INTO main.sales.orders VALUES (4, 'd')",
		"DELETE FROM main.sales.orders WHERE id = 2",
		"UPDATE main.sales.orders SET v = 'C' WHERE id = 3",
		"MERGE INTO main.sales.orders t USING (SELECT * FROM VALUES (1, 'A'), (5, 'e') AS s(id, v)) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
		"OPTIMIZE main.sales.orders",
		"VACUUM main.sales.orders RETAIN 0 HOURS",
	} {
		l.sql(statement)
	}
	tt.Same(t, l.sql("SELECT * FROM main.Sales.ORDERS"), `1,"A"`, `3,"C"`, `4,"d"`, `5,"e"`)
	l.equal(len(tt.Names(t, l.files(), "part-")), 1)

	l.sql("CREATE OR REPLACE TABLE main.sales.orders PARTITIONED BY (day) AS SELECT 7 AS n, 'mon' AS day")
	tt.Same(t, l.sql("SELECT * FROM main.sales.orders"), `7,"mon"`)
	entry := l.server.Table("orders")
	l.equal(fmt.Sprint(entry.ID, columnNames(entry), entry.PartitionColumns), id+`["n","day"][day]`)
	l.equal(tt.Latest(t, l.open()).Metadata().Configuration["io.unitycatalog.tableId"], id)
	l.equal(entry.Published, len(entry.Commits))
}

func TestTheEntryMovesWithEachCommit(t *testing.T) {
	l := newLake(t)
	l.sql("CREATE TABLE main.sales.orders (id BIGINT, v STRING) CLUSTER BY (id) COMMENT 'first' TBLPROPERTIES ('a' = '1', 'b' = '2', 'delta.enableRowTracking' = 'true')")
	entry := l.server.Table("orders")
	l.equal(entry.Comment+string(entry.Domains["delta.clustering"]), `first{"clusteringColumns":[["id"]]}`)
	l.server.With(func(s *unitytest.State) {
		s.Tables["sales.orders"].Properties["steward"], s.Tables["sales.orders"].Comment = "ann", "the catalog's own"
	})
	l.server.Requests()
	for _, statement := range []string{
		"INSERT INTO main.sales.orders VALUES (1, 'a'), (2, 'b')",
		"ALTER TABLE main.sales.orders ADD COLUMN n INT",
		"ALTER TABLE main.sales.orders SET TBLPROPERTIES ('a' = '3', 'delta.feature.changeDataFeed' = 'supported')",
		"ALTER TABLE main.sales.orders UNSET TBLPROPERTIES ('b')",
		"ALTER TABLE main.sales.orders CLUSTER BY (v)",
	} {
		l.sql(statement)
	}
	for _, body := range l.sent(func(r unitytest.Request) bool { return r.Method == http.MethodPost && !isReport(r) }) {
		l.equal(strings.Contains(body, "add-commit") && !strings.Contains(body, "set-partition-columns"), true)
	}
	entry = l.server.Table("orders")
	p := entry.Properties
	l.equal(columnNames(entry)+entry.Comment, `["id","v","n"]the catalog's own`)
	l.equal(strings.Join([]string{p["a"], p["b"], p["steward"], p["delta.feature.changeDataFeed"]}, ","), "3,,ann,supported")
	l.equal(string(entry.Domains["delta.clustering"])+string(entry.Domains["delta.rowTracking"]), `{"clusteringColumns":[["v"]]}{"rowIdHighWaterMark":1}`)

	l.sql("CREATE OR REPLACE TABLE main.sales.orders (id BIGINT)")
	entry = l.server.Table("orders")
	l.equal(entry.Comment+entry.Properties["a"]+entry.Properties["steward"]+string(entry.Domains["delta.clustering"]), `ann{"clusteringColumns":[]}`)
}

func TestWhatTheCatalogDemandsCannotBeGivenUp(t *testing.T) {
	l := newLake(t)
	_, err := l.try("CREATE TABLE main.sales.orders (id INT) TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')")
	tt.Fails(t, err, "the catalog requires delta.enableDeletionVectors=true")
	l.create()
	_, err = l.try("ALTER TABLE main.sales.orders UNSET TBLPROPERTIES ('io.unitycatalog.tableId')")
	tt.Fails(t, err, "io.unitycatalog.tableId")
	l.equal(tt.Latest(t, l.open()).Version(), int64(0))
}

func TestUniFormIsRefused(t *testing.T) {
	l := newLake(t)
	_, err := l.try("CREATE TABLE main.sales.orders (id INT) TBLPROPERTIES ('delta.enableIcebergCompatV2' = 'true', 'delta.universalFormat.enabledFormats' = 'iceberg')")
	l.wantError(err, deltalog.ErrUnsupported, "the catalog requires deletion vectors", "UniForm")
	tt.OK(t, l.append(l.create(), "1"))
	l.server.With(func(s *unitytest.State) {
		s.Tables["sales.orders"].Properties["delta.universalFormat.enabledFormats"] = "iceberg"
	})
	l.wantError(l.append(l.open(), "2"), deltalog.ErrUnsupported, "UniForm", "use an external table")
	tt.Holds(t, l.open(), "1")
}

func TestMaintenanceNeedsTheCatalogsLeave(t *testing.T) {
	l := newLake(t)
	l.create()
	for allowed, refused := range map[string]string{"DATA_CLEANUP": "OPTIMIZE", "DATA_REORGANIZATION": "VACUUM"} {
		l.server.With(func(s *unitytest.State) { s.Allowed = []string{allowed} })
		for _, command := range []string{"OPTIMIZE", "VACUUM"} {
			if _, err := l.try(command + " main.sales.orders"); command == refused {
				l.wantError(err, deltalog.ErrUnsupported, "leave that to the catalog")
			} else {
				tt.OK(t, err)
			}
		}
	}
}

func TestRacingWritersAddEachRowOnce(t *testing.T) {
	l := newLake(t)
	l.create()
	var writers sync.WaitGroup
	for writer := range 3 {
		table := l.open()
		writers.Go(func() {
			for _, row := range tt.Numbers(writer*5, writer*5+5) {
				if err := l.append(table, row); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	tt.Holds(t, l.open(), tt.Numbers(0, 15)...)
}

func TestACommitLandsOnceWhateverIsLost(t *testing.T) {
	for name, fault := range map[string]func(http.ResponseWriter, pass){"request": unavailable, "reply": loseReply} {
		for retries, options := range []unity.Options{{RetryFor: -1}, {}} {
			t.Run(fmt.Sprint(name, retries), func(t *testing.T) {
				l := newLake(t)
				l.connect(options)
				l.fault(1, isCreation, fault)
				tt.OK(t, l.append(l.openToCreate(), "1"))
				l.equal(len(slices.Compact(l.sent(isCreation))), 1)

				l.fault(1, isCommit, func(w http.ResponseWriter, next pass) {
					fault(w, next)
					l.server.With(func(s *unitytest.State) { s.Tables["sales.orders"].Properties["a"] = "1" })
				})
				l.sql("ALTER TABLE main.sales.orders SET TBLPROPERTIES ('a' = '1')")
				l.equal(len(slices.Compact(l.sent(isCommit))), 1)

				l.fault(1, isCommit, fault)
				tt.OK(t, l.append(l.open(), "2"))
				tt.Holds(t, l.open(), "1", "2")
				l.equal(len(l.server.Table("orders").Commits), 2)
			})
		}
	}
}

func TestAWriterClearsABacklog(t *testing.T) {
	l := newLake(t)
	l.connect(unity.Options{})
	l.server.With(func(s *unitytest.State) { s.MostUnpublished = 2 })
	l.create()
	l.fault(always, isReport, denied)
	for _, row := range []string{"1", "2"} {
		table := l.open()
		tt.OK(t, l.append(table, row))
		_ = table.Shutdown(t.Context())
	}
	tt.Fails(t, l.append(l.open(), "3"), "Max number of commits", "MODIFY on main.sales.orders")
	l.server.Intercept(nil)
	l.server.Requests()
	tt.OK(t, l.append(l.open(), "4"))
	l.equal(len(l.sent(isCommit)), 2)
	tt.Holds(t, l.open(), "1", "2", "4")
}

func TestACatalogThatIsDownGetsNoCommitPastIt(t *testing.T) {
	l := newLake(t)
	table := l.create()
	l.appendCutShort(table, isCommit, "1")
	l.fault(always, anyRequest, unavailable)
	_, err := l.try("INSERT INTO main.sales.orders VALUES (2)")
	tt.Fails(t, err, "503")
	_, err = table.Latest(t.Context())
	tt.Fails(t, err, "503")
	tt.Same(t, tt.Names(t, l.files(), "00001.json"))
	l.server.Intercept(nil)
	tt.Holds(t, l.open())
}

func TestAWriterNeverReachesTheSuccessorOfItsTable(t *testing.T) {
	l := newLake(t)
	l.create()
	writer, reader := l.open(), l.open()
	tt.Must(catalog.Drop(t.Context(), l.main, orders, nil))(t)
	l.wantError(l.append(writer, "1"), deltalog.ErrReplaced, "dropped or renamed")
	l.create()
	l.wantError(l.append(writer, "2"), deltalog.ErrReplaced)
	_, err := reader.Latest(t.Context())
	l.wantError(err, deltalog.ErrReplaced)
	l.equal(len(l.server.Table("orders").Commits), 0)
}

func TestTheLoserOfANameCommitsNothing(t *testing.T) {
	l := newLake(t)
	winner, loser := l.openToCreate(), l.openToCreate()
	tt.OK(t, l.append(winner, "1"))
	err := l.append(loser, "2")
	l.wantError(err, deltalog.ErrTableExists)
	l.wantError(err, logstore.ErrRejected)
	tt.Holds(t, l.open(), "1")
}

func TestAFirstVersionThatMayLandIsNotReplaced(t *testing.T) {
	l := newLake(t)
	table := l.openToCreate()
	late := l.appendCutShort(table, isCreation, "1")
	l.fault(always, isCreation, denied)
	l.wantError(l.append(table, "2"), logstore.ErrRejected, "is not settled")
	late(httptest.NewRecorder())
	tt.Holds(t, l.open(), "1")
	tt.OK(t, l.append(table, "3"))
	tt.Holds(t, l.open(), "1", "3")
}

func TestASecondWriteSettlesTheFirst(t *testing.T) {
	l := newLake(t)
	table := l.openToCreate()
	l.appendCutShort(table, isCreation, "1")
	tt.OK(t, l.append(table, "2"))
	tt.Holds(t, l.open(), "1", "2")
}

func TestAFirstVersionThatWasRefusedIsReplaced(t *testing.T) {
	l := newLake(t)
	table := l.openToCreate()
	l.fault(1, isCreation, denied)
	l.wantError(l.append(table, "1"), logstore.ErrRejected)
	tt.OK(t, l.append(table, "2"))
	tt.Holds(t, l.open(), "2")
}

func TestACommitThatAProxyGaveUpOnMayStillLand(t *testing.T) {
	for _, status := range []int{http.StatusRequestTimeout, 499} {
		l := newLake(t)
		table, held := l.create(), make(chan pass, 1)
		ctx, cancel := context.WithCancel(t.Context())
		l.fault(always, isCommit, func(w http.ResponseWriter, next pass) {
			select {
			case held <- next:
			default:
				cancel()
			}
			w.WriteHeader(status)
		})
		_, err := table.Append(ctx, tt.Rows(t, "id BIGINT", "1"), nil)
		cancel()
		(<-held)(httptest.NewRecorder())
		tt.Holds(t, l.open(), "1")
		l.wantUnknown(err)
	}
}

func TestABacklogSaysNothingOfAnEarlierAttempt(t *testing.T) {
	l := newLake(t)
	l.connect(unity.Options{})
	table, held := l.create(), make(chan pass, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var attempts atomic.Int64
	l.fault(always, isCommit, func(w http.ResponseWriter, next pass) {
		switch attempts.Add(1) {
		case 1:
			held <- next
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		case 4:
			cancel()
		}
		unitytest.Refuse(w, http.StatusTooManyRequests, "ResourceExhaustedException", "publish first")
	})
	_, err := table.Append(ctx, tt.Rows(t, "id BIGINT", "1"), nil)
	(<-held)(httptest.NewRecorder())
	tt.Holds(t, l.open(), "1")
	l.wantUnknown(err)
}

func TestAnExternalTableWhoseCommitsTheCatalogDecidesKeepsItsName(t *testing.T) {
	l := newLake(t)
	tt.OK(t, l.create().Shutdown(t.Context()))
	l.server.With(func(s *unitytest.State) { s.Tables["sales.orders"].Type = "EXTERNAL" })
	_, err := catalog.Unregister(t.Context(), l.main, orders)
	l.wantError(err, deltalog.ErrUnsupported, "decides the commits")
	_, err = catalog.Drop(t.Context(), l.main, orders, &catalog.DropOptions{Purge: true})
	l.wantError(err, deltalog.ErrUnsupported, "decides the commits")
	tt.Holds(t, l.open())
}
