package unity_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
	"github.com/delta/delta/deltalog/query"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
)

var orders = named("orders")

func named(table string) catalog.Name { return catalog.Name{Schema: unitytest.Schema, Table: table} }

// lake is a server and a client of it.
type lake struct {
	*testing.T
	server *unitytest.Server
	main   catalog.Catalog
}

// newLake's client repeats no request, so that each fault reaches the code above it.
func newLake(t *testing.T) *lake {
	l := &lake{T: t, server: unitytest.Start(t, "file://"+filepath.ToSlash(t.TempDir()))}
	l.connect(unity.Options{RetryFor: -1})
	return l
}

func (l *lake) connect(options unity.Options) {
	l.main = tt.Must(unity.New(l.server.URL, unitytest.Catalog, &options))(l)
}

func (l *lake) closing(table *deltalog.Table, err error) *deltalog.Table {
	l.Helper()
	tt.OK(l, err)
	l.Cleanup(func() { _ = table.Close() })
	return table
}

func (l *lake) definition() *deltalog.Definition {
	return &deltalog.Definition{Schema: tt.Schema(l, "id BIGINT")}
}

func (l *lake) create() *deltalog.Table {
	l.Helper()
	return l.closing(catalog.Create(l.Context(), l.main, orders, *l.definition(), nil))
}

func (l *lake) open() *deltalog.Table {
	l.Helper()
	return l.closing(catalog.Open(l.Context(), l.main, orders, nil))
}

func (l *lake) openToCreate() *deltalog.Table {
	l.Helper()
	return l.closing(catalog.Open(l.Context(), l.main, orders, &deltalog.Options{CreateOnWrite: l.definition()}))
}

// register names a new table at a location, with the row 1.
func (l *lake) register(location string) {
	l.Helper()
	table := l.closing(deltalog.Create(l.Context(), location, *l.definition(), nil))
	tt.Append(l, table, "1")
	tt.OK(l, table.Shutdown(l.Context()))
	tt.OK(l, catalog.Register(l.Context(), l.main, orders, table))
}

func (l *lake) append(table *deltalog.Table, rows ...string) error {
	_, err := table.Append(l.Context(), tt.Rows(l, "id BIGINT", rows...), nil)
	return err
}

func (l *lake) try(sql string) ([]string, error) {
	rows, err := query.Run(l.Context(), sql, &query.Options{Catalogs: map[string]catalog.Catalog{"main": l.main}, Force: true})
	if err != nil {
		return nil, err
	}
	return tt.Drain(rows)
}

func (l *lake) sql(sql string) []string {
	l.Helper()
	return tt.Must(l.try(sql))(l)
}

func (l *lake) wantError(err, kind error, words ...string) {
	l.Helper()
	if !errors.Is(err, kind) {
		l.Fatalf("got %v, want %v", err, kind)
	}
	tt.Fails(l, err, words...)
}

func (l *lake) equal(got, want any) {
	l.Helper()
	if got != want {
		l.Fatalf("got %v, want %v", got, want)
	}
}

type pass = func(http.ResponseWriter)

// fault puts something in the way of the first requests that are picked.
func (l *lake) fault(times int64, picks func(unitytest.Request) bool, handle func(http.ResponseWriter, pass)) {
	var seen atomic.Int64
	l.server.Intercept(func(w http.ResponseWriter, r unitytest.Request, next pass) {
		if picks(r) && seen.Add(1) <= times {
			handle(w, next)
		} else {
			next(w)
		}
	})
}

const always = 1 << 30

func anyRequest(unitytest.Request) bool { return true }
func isCommit(r unitytest.Request) bool { return strings.Contains(r.Body, `"add-commit"`) }
func isReport(r unitytest.Request) bool { return strings.Contains(r.Body, "backfilled") }
func isCreation(r unitytest.Request) bool {
	return r.Method == http.MethodPost && strings.HasSuffix(r.Path, "/tables")
}

func unavailable(w http.ResponseWriter, _ pass) {
	unitytest.Refuse(w, http.StatusServiceUnavailable, "ServiceUnavailableException", "later")
}

func denied(w http.ResponseWriter, _ pass) {
	unitytest.Refuse(w, http.StatusForbidden, "PermissionDeniedException", "Access denied.")
}

func loseReply(w http.ResponseWriter, next pass) {
	next(httptest.NewRecorder())
	w.WriteHeader(http.StatusGatewayTimeout)
}

// sent returns the bodies of some of the requests since the last call.
func (l *lake) sent(picks func(unitytest.Request) bool) (bodies []string) {
	for _, r := range l.server.Requests() {
		if picks(r) {
			bodies = append(bodies, r.Body)
		}
	}
	return bodies
}
