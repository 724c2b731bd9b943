package server_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
	"github.com/delta/delta/logstore"
)

const ordersRows = "/v1/tables/sales.orders/rows"

var orders = catalog.Name{Schema: "sales", Table: "orders"}

func createAt(t *testing.T, location string) *deltalog.Table {
	return tt.Create(t, tt.Must(logstore.Open(t.Context(), location))(t), "id BIGINT")
}

// postBatches has four applications send the numbers below 12, each until it is acknowledged.
func (f fixture) postBatches() {
	var clients sync.WaitGroup
	for app := range 4 {
		clients.Go(func() {
			for batch := range 3 {
				path, row := fmt.Sprintf("%s?app-id=%d&batch-id=%d", ordersRows, app, batch+1), fmt.Sprintf(`{"id":%d}`, 3*app+batch)
				for tries := 0; tries < 5 && f.do(http.MethodPost, path, row).Code != http.StatusOK; {
					tries++
				}
				f.want(path, row, 200, `"skipped":true`)
			}
		})
	}
	clients.Wait()
}

func TestEveryDoorOpensOnACatalog(t *testing.T) {
	for kind, connect := range map[string]func(*testing.T) catalog.Catalog{
		"directory": func(t *testing.T) catalog.Catalog { return tt.Must(catalog.Directory(t.Context(), t.TempDir()))(t) },
		"unity": func(t *testing.T) catalog.Catalog {
			return tt.Must(unity.New(unitytest.Start(t, "file://"+filepath.ToSlash(t.TempDir())).URL, unitytest.Catalog, nil))(t)
		},
	} {
		t.Run(kind, func(t *testing.T) {
			c := connect(t)
			table := tt.Must(catalog.Create(t.Context(), c, orders, deltalog.Definition{Schema: tt.Schema(t, "id BIGINT")}, nil))(t)
			t.Cleanup(func() { _ = table.Close() })
			f := startInCatalog(t, c)
			f.postBatches()
			tt.Holds(t, table, tt.Numbers(0, 12)...)

			f.want("/v1/tables", "", 200, `"sales.orders"`)
			f.want("/v1/tables/sales.orders/sample", "", 200, `["11"]`)
			for _, section := range []string{"", "/history", "/refs", "/sizes", "/growth", "/jobs"} {
				f.want("/v1/tables/sales.orders"+section, "", 200, "")
			}
			f.want("/iceberg/v1/namespaces/sales/tables", "", 200, `[]`)
			f.want(f.firstURL("orders"), "", 200, "PAR1")
			f.want(sharedSales+"orders/query", `{"startingVersion":0}`, 200, `"add"`)
			for _, name := range []string{"sales.none", "none.orders", "orders", "a.sales.orders"} {
				f.want("/v1/tables/"+name+"/rows", "{}", 404, "no table")
			}
		})
	}
}

func TestRowsLandOnceOnABucketThatLosesReplies(t *testing.T) {
	bucket := s3test.Start(t)
	for _, setting := range append(bucket.Env(), "AWS_EC2_METADATA_DISABLED=true") {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	table := createAt(t, "s3://lake/top/sales/orders")
	f := startInFolder(t, "s3://lake/top")
	var commits atomic.Int64
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, ".json") {
			next.ServeHTTP(w, r)
			return
		}
		switch commits.Add(1) {
		case 1:
			next.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusInternalServerError)
		case 3:
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
	f.postBatches()
	tt.Holds(t, table, tt.Numbers(0, 12)...)
	if url := f.firstURL("orders"); !strings.Contains(url, "X-Amz-Expires=3600") {
		t.Errorf("the store has not signed %s", url)
	}
	f.want("/v1/tables/sales.none/rows", "{}", 404, "no table")
}

func TestAnotherLetterCaseGetsRoundNoGrant(t *testing.T) {
	dir := t.TempDir()
	createAt(t, dir+"/sales/Pay")
	admin := startInCatalog(t, tt.Must(catalog.Directory(t.Context(), dir))(t))
	createAt(t, dir+"/sales/Prices")
	f := admin.as("lower", "admin:sales.p*")
	for _, table := range []string{"pay", "prices"} {
		f.want("/v1/tables/sales."+table, "", 404, "no table")
		f.want("/v1/tables/sales."+table+"/rows", "{}", 404, "no table")
		f.want(sharedSales+table+"/metadata", "", 404, "no table")
		f.want("/iceberg/v1/namespaces/sales/tables/"+table, "", 404, "no table")
	}
	createAt(t, dir+"/sales/parts")
	f.want("/v1/tables/sales.parts/rows", `{"id":1}`, 200, "")
	admin.want("/v1/tables/sales.Prices", "", 200, "")
}

func TestANameWithoutATableMakesNoMetric(t *testing.T) {
	dir := t.TempDir()
	f := startInFolder(t, dir)
	createAt(t, dir+"/sales/orders")
	f.want(ordersRows, `{"id":1}`, 200, "")
	f.want("/v1/tables/sales.madeup/rows", "{}", 404, "")
	f.want("/v1/tables/sales.madeup", "", 404, "")
	f.want(sharedSales+"madeup/version", "", 404, "")
	f.want("/iceberg/v1/namespaces/sales/tables/madeup", "", 404, "")
	if strings.Contains(f.want("/metrics", "", 200, "sales/orders"), "madeup") {
		t.Error("a client has named a series")
	}
}

func TestRowsThatKeepComingFollowTheirName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := tt.Must(catalog.Directory(t.Context(), t.TempDir()))(t)
		old, next := createAt(t, t.TempDir()), createAt(t, t.TempDir())
		tt.OK(t, catalog.Register(t.Context(), c, orders, old))
		f := startInCatalog(t, c)
		f.want(ordersRows, `{"id":1}`, 200, "")

		tt.OK(t, c.Remove(t.Context(), orders))
		tt.OK(t, catalog.Register(t.Context(), c, orders, next))
		time.Sleep(10 * time.Second)
		f.want(ordersRows, `{"id":2}`, 200, "")

		tt.OK(t, c.Remove(t.Context(), orders))
		time.Sleep(10 * time.Second)
		f.want(ordersRows, `{"id":3}`, 404, "")
		tt.Holds(t, old, "1")
		tt.Holds(t, next, "2")
	})
}

func TestAURLDoesNotPassToTheNextTableOfItsName(t *testing.T) {
	dir := t.TempDir()
	create := func(content string) {
		tt.OK(t, createAt(t, dir+"/sales/orders").Close())
		store := tt.Must(logstore.Local(dir + "/sales/orders"))(t)
		tt.Put(t, store, "0.parquet", content)
		tt.Put(t, store, "_delta_log/00000000000000000001.json", `{"commitInfo":{"txnId":"`+content+`"}}`,
			`{"add":{"path":"0.parquet","partitionValues":{},"size":4,"modificationTime":1,"dataChange":true}}`)
	}
	create("old")
	f := startInFolder(t, dir)
	url := f.firstURL("orders")
	f.want(url, "", 200, "old")
	tt.OK(t, os.RemoveAll(dir+"/sales/orders"))
	create("new")
	f.want(url, "", 404, "replaced")
	f.want(f.firstURL("orders"), "", 200, "new")
}
