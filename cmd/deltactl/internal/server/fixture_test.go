package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/cmd/deltactl/internal/server/icebergapi"
	"github.com/delta/delta/cmd/deltactl/internal/server/ingestion"
	"github.com/delta/delta/cmd/deltactl/internal/server/sharing"
	"github.com/delta/delta/cmd/deltactl/internal/server/signing"
	"github.com/delta/delta/cmd/deltactl/internal/server/web"
	"github.com/delta/delta/deltalog/catalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const sharedSales = "/delta-sharing/shares/lake/schemas/sales/tables/"

// fixture is a server with all its doors and no network, so that it can run on a fake clock.
type fixture struct {
	*testing.T
	server *server.Server
	lake   *lake.Lake
	tokens access.Folder
	// token is sent with each request.
	token string
}

func start(t *testing.T, open func(lake.Options) *lake.Lake, more ...door.Door) fixture {
	meters, metrics, err := server.NewMetrics()
	tt.OK(t, err)
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	f := fixture{T: t, lake: open(lake.Options{Logger: logger, Meters: meters}), tokens: access.Folder(t.TempDir())}
	tt.Must(f.lake.Search(t.Context()))(t)
	services := door.Services{Lake: f.lake, Logger: logger, Meter: meters.Meter("test")}
	signer := tt.Must(signing.New(f.lake, signing.Options{Lifetime: time.Hour}))(t)
	doors := append(more, tt.Must(ingestion.New(services, ingestion.DefaultMemory))(t),
		sharing.New(services, signer), signer.Door(), icebergapi.New(services), web.New(services, nil))
	f.server = tt.Must(server.New(server.Options{Services: services, Tokens: &access.Keeper{Folder: f.tokens}, Metrics: metrics}, doors...))(t)
	t.Cleanup(func() {
		tt.OK(t, f.server.Close(context.Background()))
		_ = f.lake.Close(context.Background()) // a test may have dropped a table
	})
	return f.as("admin", "admin:*")
}

func startInFolder(t *testing.T, location string, more ...door.Door) fixture {
	return start(t, func(options lake.Options) *lake.Lake {
		return tt.Must(lake.InFolder(t.Context(), location, options))(t)
	}, more...)
}

func startInCatalog(t *testing.T, c catalog.Catalog) fixture {
	return start(t, func(options lake.Options) *lake.Lake { return lake.InCatalog("main", c, options) })
}

func (f fixture) as(name, grant string) fixture {
	f.token = tt.Must(f.tokens.Create(f.Context(), name, []access.Grant{tt.Must(access.ParseGrant(grant))(f)}))(f)
	return f
}

func (f fixture) do(method, path, body string) *httptest.ResponseRecorder {
	request, reply := httptest.NewRequestWithContext(f.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+f.token)
	request.Header.Set("Content-Type", "application/x-ndjson")
	request.Header.Set("Delta-Sharing-Capabilities", "responseformat=delta;readerfeatures=deletionvectors,columnmapping")
	f.server.ServeHTTP(reply, request)
	return reply
}

// want returns the reply's body. A request with a body is a POST.
func (f fixture) want(path, body string, status int, words string) string {
	f.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	reply := f.do(method, path, body)
	if reply.Code != status || !strings.Contains(reply.Body.String(), words) {
		f.Errorf("%.100s: want %d with %q, got %d: %.300q", path, status, words, reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// firstURL returns that of a file of a table in sales.
func (f fixture) firstURL(table string) string {
	f.Helper()
	lines := f.want(sharedSales+table+"/query", "{}", http.StatusOK, `"path"`)
	return gjson.Get(lines, "..#.file.deltaSingleAction.add.path|0").String()
}
