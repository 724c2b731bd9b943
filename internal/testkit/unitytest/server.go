// Package unitytest runs a Unity Catalog inside a test, on the loopback interface. Like the
// open-source server it minds letter case, and it reads no file. Its one catalog is main.
package unitytest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// The names that a Server starts with, and the OAuth client that it knows.
const (
	Catalog      = "main"
	Schema       = "sales"
	ClientID     = "robot"
	ClientSecret = "client-secret"
)

const (
	apiRoot  = "/api/2.1/unity-catalog"
	deltaAPI = apiRoot + "/delta/v1"
)

// State is all that a server knows. A test changes it with Server.With.
type State struct {
	// Root is the URL below which managed tables go.
	Root    string
	Schemas []string
	// Tables are by schema.table.
	Tables map[string]*Table
	// NoDeltaAPI makes it a server from before that.
	NoDeltaAPI bool
	// NeedsToken refuses a request without one of Tokens, to which OAuth adds.
	NeedsToken bool
	Tokens     []string
	// MostUnpublished is the backlog at which commits are refused.
	MostUnpublished int
	Allowed         []string
	// Vend gives credentials. If it is nil, the server has not been set up for the bucket.
	Vend func(location string, write bool) []Credential
}

// Credential is one that a server gives.
type Credential struct {
	Prefix  string
	Expires time.Time
	// Config has the keys of the Delta API, such as s3.session-token.
	Config map[string]string
}

// Request is one that a server has received. Its path starts below /api/2.1/unity-catalog.
type Request struct{ Method, Path, Query, Body string }

// Server records its requests.
type Server struct {
	URL string

	routes    *http.ServeMux
	mu        sync.Mutex
	state     State
	staged    map[string]*Table
	issued    int
	requests  []Request
	intercept func(w http.ResponseWriter, r Request, pass func(http.ResponseWriter))
}

// Start starts a server that stops when the test ends.
func Start(t testing.TB, root string) *Server {
	s := &Server{routes: http.NewServeMux(), staged: map[string]*Table{}, state: State{
		Root: root, Schemas: []string{Schema}, Tables: map[string]*Table{}, MostUnpublished: 10,
		Allowed: []string{"DATA_REORGANIZATION", "DATA_CLEANUP", "METADATA_CLEANUP", "SOMETHING_NEW"},
	}}
	s.routes.HandleFunc("POST /oidc/v1/token", s.issueToken)
	s.addDeltaAPI()
	s.addOlderAPI()
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.URL = listener.URL
	return s
}

// With reads or changes the state, while no request does.
func (s *Server) With(use func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use(&s.state)
}

// Table returns a copy of one in Schema, or an empty one.
func (s *Server) Table(name string) (table Table) {
	s.With(func(state *State) {
		if found := state.Tables[Schema+"."+name]; found != nil {
			table = found.clone()
		}
	})
	return table
}

// Requests returns those received since the last call.
func (s *Server) Requests() (requests []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

// Intercept sends every request to handle, which may pass it on, now or later. Nil removes it.
func (s *Server) Intercept(handle func(w http.ResponseWriter, r Request, pass func(http.ResponseWriter))) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = handle
}

// ServeHTTP answers a request without the network, as a test with a fake clock needs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := Request{r.Method, strings.TrimPrefix(r.URL.Path, apiRoot), r.URL.RawQuery, string(body)}
	pass := func(w http.ResponseWriter) {
		s.mu.Lock()
		defer s.mu.Unlock()
		r := r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
		s.routes.ServeHTTP(w, r)
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil {
		intercept(w, request, pass)
	} else {
		pass(w)
	}
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	if id, secret, _ := r.BasicAuth(); id != ClientID || secret != ClientSecret || r.FormValue("grant_type") != "client_credentials" || r.FormValue("scope") != "all-apis" {
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"error":"invalid_client"}`)
		return
	}
	s.issued++
	s.state.Tokens = append(s.state.Tokens, fmt.Sprint("oauth-token-", s.issued))
	_ = json.NewEncoder(w).Encode(object{"access_token": fmt.Sprint("oauth-token-", s.issued), "token_type": "Bearer", "expires_in": 3600})
}

type object = map[string]any

// refusal is an answer other than success.
type refusal struct {
	status        int
	kind, message string
}

func invalid(format string, args ...any) *refusal {
	return &refusal{http.StatusBadRequest, "InvalidParameterValueException", fmt.Sprintf(format, args...)}
}

// Refuse answers with an error of the Delta API.
func Refuse(w http.ResponseWriter, status int, kind, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(object{"error": object{"type": kind, "code": status, "message": message}})
}

// route takes a handler that returns a reply or a *refusal.
func (s *Server) route(pattern string, handle func(*http.Request) any) {
	isOfDeltaAPI := strings.Contains(pattern, deltaAPI)
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		var reply any
		switch catalog := r.PathValue("catalog") + r.URL.Query().Get("catalog") + r.URL.Query().Get("catalog_name"); {
		case isOfDeltaAPI && s.state.NoDeltaAPI:
			http.NotFound(w, r)
			return
		case s.state.NeedsToken && !slices.Contains(s.state.Tokens, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")):
			reply = &refusal{http.StatusUnauthorized, "NotAuthorizedException", "Invalid access token."}
		case catalog != "" && catalog != Catalog:
			reply = &refusal{http.StatusNotFound, "NoSuchCatalogException", "Catalog not found: " + catalog}
		default:
			reply = handle(r)
		}
		if refused, is := reply.(*refusal); is && isOfDeltaAPI {
			Refuse(w, refused.status, refused.kind, refused.message)
			return
		} else if is {
			w.WriteHeader(refused.status)
			reply = object{"error_code": strings.ToUpper(strings.ReplaceAll(http.StatusText(refused.status), " ", "_")), "message": refused.message}
		}
		_ = json.NewEncoder(w).Encode(reply)
	})
}

func decode(r *http.Request, body any) *refusal {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(body); err != nil {
		return &refusal{http.StatusBadRequest, "BadRequestException", err.Error()}
	}
	return nil
}

func (s *Server) checkSchema(schema string) *refusal {
	if !slices.Contains(s.state.Schemas, schema) {
		return &refusal{http.StatusNotFound, "NoSuchSchemaException", "Schema not found: " + schema}
	}
	return nil
}

func (s *Server) checkFree(schema, name string) *refusal {
	if s.state.Tables[schema+"."+name] != nil {
		return &refusal{http.StatusConflict, "AlreadyExistsException", "Table already exists: " + name}
	}
	return s.checkSchema(schema)
}

func (s *Server) withID(id string) *Table {
	for _, key := range slices.Sorted(maps.Keys(s.state.Tables)) {
		if s.state.Tables[key].ID == id {
			return s.state.Tables[key]
		}
	}
	return nil
}

func (s *Server) vend(location string, write bool) ([]Credential, *refusal) {
	if strings.HasPrefix(location, "file:") {
		return []Credential{{Prefix: location}}, nil
	} else if s.state.Vend == nil {
		return nil, &refusal{http.StatusBadRequest, "BadRequestException", "S3 bucket configuration not found."}
	}
	return s.state.Vend(location, write), nil
}

var noTable = &refusal{http.StatusNotFound, "NoSuchTableException", "Table not found"}
