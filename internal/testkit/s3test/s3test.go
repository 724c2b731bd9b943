// Package s3test runs an S3 server inside a test, on the loopback interface.
package s3test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
)

// Bucket is the one bucket that a Server starts with.
const Bucket = "lake"

const (
	region    = "us-east-1"
	accessKey = "testkey"
	secretKey = "testsecret"
)

// Server is an S3 endpoint that records its requests.
type Server struct {
	// URL is the endpoint, such as http://127.0.0.1:40000.
	URL string

	backend   http.Handler
	mu        sync.Mutex
	requests  []Request
	intercept func(w http.ResponseWriter, r *http.Request, next http.Handler)
}

// Request is one request that the server received.
type Request struct {
	Method string
	// Key is the object's key in the bucket. It is empty for a listing.
	Key   string
	Query url.Values
}

// Start starts a server that stops when the test ends.
func Start(t testing.TB) *Server {
	t.Helper()
	backend := s3mem.New()
	if err := backend.CreateBucket(Bucket); err != nil {
		t.Fatal(err)
	}
	// The clock of a test may be fake, so the time in a request is not checked.
	s := &Server{backend: gofakes3.New(backend, gofakes3.WithTimeSkewLimit(0)).Server()}
	listener := httptest.NewServer(s)
	t.Cleanup(listener.Close)
	s.URL = listener.URL
	return s
}

// ServeHTTP answers a request without the network, as a test with a fake clock needs.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	s.mu.Lock()
	s.requests = append(s.requests, Request{Method: r.Method, Key: key, Query: r.URL.Query()})
	intercept := s.intercept
	s.mu.Unlock()
	if intercept != nil {
		intercept(w, r, s.backend)
		return
	}
	s.backend.ServeHTTP(w, r)
}

// Config points a client at the server, with dummy credentials.
func (s *Server) Config() aws.Config {
	return aws.Config{
		Region:       region,
		BaseEndpoint: aws.String(s.URL),
		Credentials:  credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
	}
}

// Env is Config as KEY=value pairs, which also shut out the user's own settings.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL,
		"AWS_ENDPOINT_URL_S3=" + s.URL,
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=false",
		"AWS_REGION=" + region,
		"AWS_ACCESS_KEY_ID=" + accessKey,
		"AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_SESSION_TOKEN=",
		"AWS_PROFILE=",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_REGION_DYNAMODB=",
		"AWS_S3_ADDRESSING_STYLE=",
		"AWS_SKIP_SIGNATURE=",
		"AWS_REQUEST_PAYER=",
		"AWS_MAX_ATTEMPTS=",
	}
}

// Store returns a store at s3://lake/prefix, with a client of its own.
func (s *Server) Store(t testing.TB, prefix string) logstore.Store {
	t.Helper()
	cfg := s.Config()
	store, err := s3.New(t.Context(), "s3://"+Bucket+"/"+prefix, &s3.Options{Config: &cfg})
	if err != nil {
		t.Fatal(err)
	}
	return store
}

// Requests returns those received since the last Reset, in order of arrival.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Reset forgets the recorded requests. Objects and the interceptor stay.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Intercept sends every request to handle, which may pass it on to next. It
// replaces any earlier interceptor, and nil removes it.
func (s *Server) Intercept(handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = handle
}
