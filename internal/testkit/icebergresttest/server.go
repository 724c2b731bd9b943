// Package icebergresttest is an Iceberg REST catalog for tests. It follows the API's spec, and
// where that is silent, Iceberg's Java library: names are case-sensitive, the server numbers
// schemas and specs, and each update writes a metadata file beside the table.
package icebergresttest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

const (
	// Warehouse is the only one that the server has.
	Warehouse = "my lake"
	// Token never expires, unlike those that the client gets.
	Token                  = "fixed-token"
	ClientID, ClientSecret = "client", "s3cret/+"

	prefix   = "catalogs/main%7Clake"
	pageSize = 2
)

// Interceptor stands between a request and the handler that would answer it.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server is safe for concurrent use.
type Server struct {
	// URL ends before /v1.
	URL string

	mu          sync.Mutex
	namespaces  map[string]map[string]*Table
	tokens      map[string]bool
	interceptor Interceptor
	requests    []string
	likeNessie  bool
}

// Start returns a server with some namespaces, which lasts as long as the test.
func Start(t testing.TB, namespaces ...string) *Server {
	s := &Server{namespaces: map[string]map[string]*Table{}, tokens: map[string]bool{Token: true}}
	for _, name := range namespaces {
		s.namespaces[name] = map[string]*Table{}
	}
	const root = "/api/v1/" + prefix + "/namespaces"
	routes := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request) (any, *failure){
		"GET /api/v1/config":                             s.config,
		"GET " + root:                                    s.listNamespaces,
		"GET " + root + "/{namespace}/tables":            s.listTables,
		"POST " + root + "/{namespace}/register":         s.register,
		"GET " + root + "/{namespace}/tables/{table}":    s.load,
		"POST " + root + "/{namespace}/tables/{table}":   s.commit,
		"DELETE " + root + "/{namespace}/tables/{table}": s.drop,
	} {
		routes.Handle(pattern, s.authenticated(handle))
	}
	routes.HandleFunc("POST /api/v1/oauth/tokens", s.issueToken)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		intercept := s.interceptor
		s.requests = append(s.requests, r.Method+" "+r.URL.Path)
		s.mu.Unlock()
		if intercept == nil {
			routes.ServeHTTP(w, r)
		} else {
			intercept(w, r, routes)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = server.URL + "/api"
	return s
}

func (s *Server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// Intercept replaces the interceptor. Nil is none.
func (s *Server) Intercept(with Interceptor) { s.locked(func() { s.interceptor = with }) }

// ActLikeNessie makes tables keep only their current snapshot, and refuse to remove one.
func (s *Server) ActLikeNessie() { s.locked(func() { s.likeNessie = true }) }

// ExpireTokens ends those that have been issued.
func (s *Server) ExpireTokens() {
	s.locked(func() {
		for token := range s.tokens {
			s.tokens[token] = token == Token
		}
	})
}

// TakeRequests returns the methods and paths since it was last called.
func (s *Server) TakeRequests() (taken []string) {
	s.locked(func() { taken, s.requests = s.requests, nil })
	return taken
}

// Table returns a copy, or nil.
func (s *Server) Table(namespace, name string) (table *Table) {
	s.locked(func() { table = s.namespaces[namespace][name].clone() })
	return table
}

// SetTable does what another client might.
func (s *Server) SetTable(namespace, name string, table *Table) {
	s.locked(func() { s.namespaces[namespace][name] = table.clone() })
}

type failure struct {
	status        int
	kind, message string
}

func fail(status int, kind, format string, args ...any) *failure {
	return &failure{status, kind, fmt.Sprintf(format, args...)}
}

// Refuse answers with an error of the API.
func Refuse(w http.ResponseWriter, status int, kind, message string) {
	answer(w, status, object{"error": object{"type": kind, "message": message, "code": status}})
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("client_id") != ClientID || r.PostFormValue("client_secret") != ClientSecret || r.PostFormValue("grant_type") != "client_credentials" {
		answer(w, http.StatusUnauthorized, object{"error": "invalid_client"})
		return
	}
	if r.PostFormValue("scope") != "catalog" {
		answer(w, http.StatusBadRequest, object{"error": "invalid_scope"})
		return
	}
	s.locked(func() {
		token := fmt.Sprint("issued-", len(s.tokens))
		s.tokens[token] = true
		answer(w, http.StatusOK, object{"access_token": token, "token_type": "bearer", "expires_in": 3600})
	})
}

func (s *Server) authenticated(handle func(*http.Request) (any, *failure)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		var token string
		_, _ = fmt.Sscanf(r.Header.Get("Authorization"), "Bearer %s", &token)
		if isValid, isKnown := s.tokens[token]; !isKnown {
			Refuse(w, http.StatusUnauthorized, "NotAuthorizedException", "unknown token "+token)
		} else if !isValid {
			Refuse(w, 419, "AuthenticationTimeoutException", "the token has expired")
		} else if reply, failed := handle(r); failed != nil {
			Refuse(w, failed.status, failed.kind, failed.message)
		} else if reply == nil {
			w.WriteHeader(http.StatusNoContent)
		} else {
			answer(w, http.StatusOK, reply)
		}
	}
}

func (s *Server) config(r *http.Request) (any, *failure) {
	if asked := r.FormValue("warehouse"); asked != Warehouse {
		return nil, fail(http.StatusNotFound, "NoSuchWarehouseException", "no warehouse %q", asked)
	}
	return object{"defaults": object{"prefix": "overridden"}, "overrides": object{"prefix": prefix}}, nil
}

// paged gives small pages whatever is asked, and an empty one first.
func paged(r *http.Request, member string, names []string, spell func(string) any) object {
	reply := object{"next-page-token": nil}
	if r.URL.Query().Has("pageToken") {
		from, err := strconv.Atoi(r.FormValue("pageToken"))
		if err != nil {
			return object{"next-page-token": "0"}
		}
		if names = names[min(from, len(names)):]; len(names) > pageSize {
			names, reply["next-page-token"] = names[:pageSize], strconv.Itoa(from+pageSize)
		}
	}
	items := []any{}
	for _, name := range names {
		items = append(items, spell(name))
	}
	reply[member] = items
	return reply
}

func (s *Server) listNamespaces(r *http.Request) (any, *failure) {
	return paged(r, "namespaces", slices.Sorted(maps.Keys(s.namespaces)), func(name string) any { return []string{name} }), nil
}

func (s *Server) namespace(r *http.Request) (map[string]*Table, *failure) {
	tables := s.namespaces[r.PathValue("namespace")]
	if tables == nil {
		return nil, fail(http.StatusNotFound, "NoSuchNamespaceException", "no namespace %s", r.PathValue("namespace"))
	}
	return tables, nil
}

func (s *Server) listTables(r *http.Request) (any, *failure) {
	tables, failed := s.namespace(r)
	identify := func(name string) any { return object{"namespace": []string{r.PathValue("namespace")}, "name": name} }
	return paged(r, "identifiers", slices.Sorted(maps.Keys(tables)), identify), failed
}
