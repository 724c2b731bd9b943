// Package servertest runs doors on a lake in a test's folder.
package servertest

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/metric/noop"

	"github.com/delta/delta/cmd/deltactl/internal/lake"
	"github.com/delta/delta/cmd/deltactl/internal/server"
	"github.com/delta/delta/cmd/deltactl/internal/server/access"
	"github.com/delta/delta/cmd/deltactl/internal/server/door"
	"github.com/delta/delta/deltalog"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// Server needs tokens.
type Server struct {
	URL string
	// Location is that of the lake.
	Location string
	Lake     *lake.Lake
	Tokens   access.Folder
	// Admin is a token for everything.
	Admin string
	t     *testing.T
}

// Start serves a lake, which is a new folder if the location is empty.
func Start(t *testing.T, location string, doors func(door.Services) []door.Door) *Server {
	if location == "" {
		location = filepath.ToSlash(t.TempDir())
	}
	s := &Server{Location: location, Tokens: access.Folder(t.TempDir()), t: t}
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	s.Lake = tt.Must(lake.InFolder(t.Context(), location, lake.Options{Logger: logger}))(t)
	services := door.Services{Lake: s.Lake, Logger: logger, Meter: noop.Meter{}}
	handler := tt.Must(server.New(server.Options{Services: services, Tokens: &access.Keeper{Folder: s.Tokens}, Metrics: http.NotFoundHandler()}, doors(services)...))(t)
	web := httptest.NewServer(handler)
	t.Cleanup(func() {
		web.Close()
		tt.OK(t, handler.Close(context.Background()))
		_ = s.Lake.Close(context.Background()) // a test may have broken a table
	})
	s.URL, s.Admin = web.URL, s.Token("admin", "admin:*")
	return s
}

// Token makes one with some grants, such as read:sales.*.
func (s *Server) Token(name string, grants ...string) string {
	var parsed []access.Grant
	for _, grant := range grants {
		parsed = append(parsed, tt.Must(access.ParseGrant(grant))(s.t))
	}
	return tt.Must(s.Tokens.Create(s.t.Context(), name, parsed))(s.t)
}

// Create is tabletest.Create for a name in the lake.
func (s *Server) Create(name, ddl string, settings ...string) *deltalog.Table {
	store := tt.Must(logstore.Open(s.t.Context(), s.Location+"/"+strings.ReplaceAll(name, ".", "/")))(s.t)
	table := tt.Create(s.t, store, ddl, settings...)
	tt.Must(s.Lake.Search(s.t.Context()))(s.t)
	return table
}

// Reply is all of one.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends a request to a path or a whole URL. The token may be empty, and headers are names and values in turn.
func (s *Server) Do(token, method, path, body string, headers ...string) Reply {
	if strings.HasPrefix(path, "/") {
		path = s.URL + path
	}
	request := tt.Must(http.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body)))(s.t)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	reply, err := http.DefaultClient.Do(request)
	tt.OK(s.t, err)
	defer func() { _ = reply.Body.Close() }()
	return Reply{reply.StatusCode, reply.Header, string(tt.Must(io.ReadAll(reply.Body))(s.t))}
}
