package maintain_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/maintain"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
	"github.com/delta/delta/internal/table/property"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
)

var orders = catalog.Name{Schema: unitytest.Schema, Table: "orders"}

func (f *fixture) startIn(c catalog.Catalog) *maintain.Maintainer {
	return tt.Must(maintain.New(f.Context(), lake.InCatalog("main", c, lake.Options{Logger: f.options.Logger}), f.options))(f)
}

// fillOrders makes a table of eight files.
func (f *fixture) fillOrders(c catalog.Catalog) {
	table := tt.Must(catalog.Create(f.Context(), c, orders, deltalog.Definition{Schema: tt.Schema(f, "id BIGINT")}, nil))(f)
	f.trickle(table, 0, 8)
	tt.OK(f, table.Close())
}

func TestALakeOnS3(t *testing.T) {
	server := s3test.Start(t)
	for _, setting := range server.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	f := newFixture(t)
	f.options.Replicas = map[string]string{"backup": "s3://lake/main-copy/"}
	f.options.Defaults = property.Map{property.PolicyReplicateTo: "backup", property.PolicyVacuum: "true"}
	table := tt.Create(t, server.Store(t, "main/sales/new orders"), "id BIGINT")
	f.trickle(table, 0, 8)
	tt.OK(t, table.Close())
	start := func() *maintain.Maintainer {
		return tt.Must(maintain.New(t.Context(), tt.Must(lake.InFolder(t.Context(), "s3://lake/main", lake.Options{}))(t), f.options))(t)
	}
	due := []string{"sales.new orders compact", "sales.new orders vacuum", "sales.new orders replicate"}

	server.Reset()
	f.options.OnlyLook = true
	f.expect(start(), due...)
	for _, request := range server.Requests() {
		f.equal(request.Method == http.MethodGet || request.Method == http.MethodHead, true)
	}

	f.options.OnlyLook = false
	f.expect(start(), due...)
	tt.Holds(t, tt.Open(t, server.Store(t, "main-copy/sales/new orders")), tt.Numbers(0, 8)...)
	server.Reset()
	f.expect(start())
	f.equal(len(server.Requests()), 2+3) // with the listings of the lake and of sales, which might have had a record
}

func TestATableOfADirectoryCatalogIsMaintainedDroppedAndMadeAgain(t *testing.T) {
	f := newFixture(t)
	directory := tt.Must(catalog.Directory(t.Context(), f.dir))(t)
	f.options.Defaults = property.Map{property.PolicyVacuum: "true"}
	m := f.startIn(directory)
	for range 2 {
		f.fillOrders(directory)
		f.expect(m, "sales.orders compact", "sales.orders vacuum")
		f.expect(f.startIn(directory))
		tt.Must(catalog.Drop(t.Context(), directory, orders, nil))(t)
		_, err := os.Stat(f.dir + "/sales/orders")
		f.equal(os.IsNotExist(err), true)
	}
	f.expect(m)
	_, isKnown := m.Health("sales.orders")
	f.equal(isKnown, false)
}

func TestAManagedTableOfUnity(t *testing.T) {
	f := newFixture(t)
	server := unitytest.Start(t, "file://"+f.dir)
	server.With(func(s *unitytest.State) { s.Allowed = []string{"DATA_REORGANIZATION"} })
	c := tt.Must(unity.New(server.URL, unitytest.Catalog, nil))(t)
	f.fillOrders(c)
	backup := t.TempDir()
	f.options.Replicas = map[string]string{"backup": backup}
	f.options.Defaults = property.Map{property.PolicyReplicateTo: "backup", property.PolicyVacuum: "true", property.PolicyCleanLog: "true"}

	before := tt.Names(t, f.store(""), "")
	server.Requests()
	f.options.OnlyLook = true
	f.expect(f.startIn(c), "sales.orders compact", "sales.orders replicate")
	tt.Same(t, tt.Names(t, f.store(""), ""), before...)
	for _, request := range server.Requests() {
		f.equal(request.Method, http.MethodGet)
	}

	f.options.OnlyLook = false
	m := f.startIn(c)
	f.expect(m, "sales.orders compact", "sales.orders replicate")
	f.expect(m)
	table := tt.Must(catalog.Open(t.Context(), c, orders, nil))(t)
	f.trickle(table, 8, 9)
	tt.OK(t, table.Close())
	f.expect(m, "sales.orders replicate")
	tt.Holds(t, tt.Must(deltalog.Open(t.Context(), backup+"/sales/orders", nil))(t), tt.Numbers(0, 9)...)

	tt.Must(catalog.Drop(t.Context(), c, orders, nil))(t)
	f.expect(m)
}

func TestAClusteredTableComesToRest(t *testing.T) {
	f := newFixture(t)
	table := f.create("t", "id BIGINT", ".compactMinFiles=2", ".checkpoint=false")
	f.alter(table, alter.ClusterBy("id"))
	m := f.start()
	for round := range 10 {
		f.trickle(table, 2*round, 2*round+2)
		f.expect(m, "t cluster")
		f.expect(m)
	}
	f.equal(len(tt.Files(t, f.store("t"))), 2)
	tt.Holds(t, table, tt.Numbers(0, 20)...)
}
