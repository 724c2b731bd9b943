package icebergapi_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/icebergapi"
	"github.com/delta/delta/cmd/deltactl/internal/server/servertest"
	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const namespaces = "/iceberg/v1/namespaces"

func start(t *testing.T, shared ...string) *servertest.Server {
	s := servertest.Start(t, "", func(services door.Services) []door.Door { return []door.Door{icebergapi.New(services)} })
	for _, name := range shared {
		tt.OK(t, s.Create(name, "id BIGINT", "delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg").Close())
	}
	return s
}

func TestCallersSeeTheirTablesThatHaveTheView(t *testing.T) {
	s := start(t, "top", "eu.sales.orders", "hr.pay")
	s.Create("eu.sales.plain", "id BIGINT")
	token := s.Token("reader", "read:eu.*", "read:top")
	for _, c := range []struct {
		method, path string
		status       int
		words        string
	}{
		{"GET", "", 200, `[["default"],["eu"]]`},
		{"GET", "?parent=eu", 200, `[["eu","sales"]]`},
		{"GET", "?parent=eu%1Fsales", 200, `[]`},
		{"GET", "/eu/tables", 200, `[]`},
		{"GET", "/eu%1Fsales/tables", 200, `[{"namespace":["eu","sales"],"name":"orders"}]`},
		{"GET", "/hr", 404, "NoSuchNamespaceException"},
		{"GET", "/hr/tables/pay", 403, "ForbiddenException"},
		{"GET", "/eu%1Fsales/tables/plain", 404, "no Iceberg view"},
		{"GET", "/eu/tables/none", 404, "NoSuchTableException"},
		{"HEAD", "/eu", 204, ""},
		{"HEAD", "/default/tables/top", 204, ""},
		{"HEAD", "/eu%1Fsales/tables/plain", 404, ""},
		{"POST", "", 403, "read-only"},
		{"POST", "/default/tables/top", 403, "read-only"},
		{"DELETE", "/default/tables/top", 403, "read-only"},
	} {
		if reply := s.Do(token, c.method, namespaces+c.path, ""); reply.Status != c.status || !strings.Contains(reply.Body, c.words) {
			t.Errorf("%s %s: got %d, %s", c.method, c.path, reply.Status, reply.Body)
		}
	}
}

func TestAViewThatLagsIsBroughtUpToDate(t *testing.T) {
	s := start(t, "orders")
	table := tt.Must(deltalog.Open(t.Context(), s.Location+"/orders", &deltalog.Options{Background: deltalog.Background{NoViews: true}}))(t)
	tt.Append(t, table, "1", "2")
	tt.OK(t, table.Close())
	reply := s.Do(s.Admin, "GET", namespaces+"/default/tables/orders", "")
	if got := gjson.Get(reply.Body, "metadata.properties.delta-version").String(); got != "1" {
		t.Errorf("got version %q in %s", got, reply.Body)
	}
}

func TestAViewBehindALinkIsNotServed(t *testing.T) {
	s := start(t, "orders", "pay")
	tt.OK(t, os.RemoveAll(s.Location+"/orders/metadata"))
	if os.Symlink(s.Location+"/pay/metadata", s.Location+"/orders/metadata") != nil {
		t.Skip("links cannot be made here")
	}
	if reply := s.Do(s.Admin, "GET", namespaces+"/default/tables/orders", ""); reply.Status != 500 || strings.Contains(reply.Body, "pay") {
		t.Errorf("got %d, %s", reply.Status, reply.Body)
	}
}
