// Package gluetest is the Glue Data Catalog in a test's process. Unlike moto
// it pages, checks versions and sizes, and keeps names in lower case.
package gluetest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Object is a JSON object.
type Object = map[string]any

// Call is a request as it arrived.
type Call struct {
	Operation string
	Input     Object
	Header    http.Header
}

// Fault takes the place of an answer.
type Fault struct {
	// Status is 400 if 0.
	Status        int
	Code, Message string
	// LoseReply carries the call out, and then hangs up.
	LoseReply bool
}

// Server is safe for concurrent use.
type Server struct {
	URL string

	mu        sync.Mutex
	databases map[string]*database
	calls     []Call
	intercept func(Call) *Fault
}

type database struct {
	location string
	tables   map[string]Object
}

// New starts a server on loopback, until the test ends.
func New(t testing.TB) *Server {
	s := &Server{databases: map[string]*database{}}
	listener := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(listener.Close)
	s.URL = listener.URL
	return s
}

// Config has dummy credentials, and retries without a pause.
func (s *Server) Config() *aws.Config {
	return &aws.Config{
		Region: "eu-west-1", BaseEndpoint: &s.URL,
		Credentials: credentials.NewStaticCredentialsProvider("testkey", "testsecret", "testtoken"),
		Retryer: func() aws.Retryer {
			return retry.NewStandard(func(o *retry.StandardOptions) {
				o.MaxAttempts, o.Backoff = 10, retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
			})
		},
	}
}

// AddDatabase takes a location that may be empty.
func (s *Server) AddDatabase(name, location string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.databases[name] = &database{location, map[string]Object{}}
}

// Put stores a table as another client would, without checks.
func (s *Server) Put(databaseName string, table Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.databases[databaseName].store(clone(table))
}

// Table returns a copy of one, or nil.
func (s *Server) Table(databaseName, name string) Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return clone(s.databases[databaseName].tables[name])
}

// Intercept sets what sees each call first. It may use the server.
func (s *Server) Intercept(intercept func(Call) *Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = intercept
}

// Once runs before the next call of an operation only.
func (s *Server) Once(operation string, intercept func() *Fault) {
	s.Intercept(func(call Call) *Fault {
		if call.Operation != operation {
			return nil
		}
		s.Intercept(nil)
		return intercept()
	})
}

// Calls returns those since it was last called.
func (s *Server) Calls() (calls []Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	calls, s.calls = s.calls, nil
	return calls
}

// Operations is Calls as names, with spaces between them.
func (s *Server) Operations() string {
	var names []string
	for _, call := range s.Calls() {
		names = append(names, call.Operation)
	}
	return strings.Join(names, " ")
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	call := Call{Operation: strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."), Header: r.Header}
	err := json.NewDecoder(r.Body).Decode(&call.Input)
	s.mu.Lock()
	s.calls = append(s.calls, call)
	intercept := s.intercept
	s.mu.Unlock()

	var fault *Fault
	switch {
	case err != nil || r.Header.Get("Content-Type") != "application/x-amz-json-1.1":
		fault = &Fault{Code: "SerializationException"}
	case !strings.Contains(r.Header.Get("Authorization"), "/glue/aws4_request"):
		fault = &Fault{Code: "MissingAuthenticationTokenException"}
	case intercept != nil:
		fault = intercept(call)
	}
	var reply Object
	if fault == nil {
		reply, fault = s.carryOut(call)
	} else if fault.LoseReply {
		s.carryOut(call)
		panic(http.ErrAbortHandler)
	}
	if fault != nil {
		w.WriteHeader(max(fault.Status, http.StatusBadRequest))
		reply = Object{"__type": "com.amazonaws.glue#" + fault.Code, "Message": fault.Message}
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func clone(object Object) (copied Object) {
	content, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(content, &copied)
	}
	if err != nil {
		panic(err)
	}
	return copied
}
