// Package remotetest checks a store against servers that misbehave.
package remotetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/arbiter"
	"github.com/delta/delta/logstore/internal/remote"
)

// Secret is the token with which a store under test signs its requests.
const Secret = "hunter2secret"

// Cloud is a kind of store and its wire format.
type Cloud struct {
	// Open returns a store that talks to endpoint and sends Secret.
	Open func(t *testing.T, endpoint string, settings remote.Settings) logstore.Store
	// Refuse writes an error, where 412 means that the name is taken.
	Refuse func(w http.ResponseWriter, status int, message string)
	// Succeed answers any request but a download as a sound store would. A listing has "a" and "b".
	Succeed http.HandlerFunc
	// IsDownload says whether a request asks for a file's content.
	IsDownload func(*http.Request) bool
	// PartSize is the size from which a file goes up in parts.
	PartSize int
	// Created is the status of a successful upload.
	Created int
	// IsConditional says whether a request asks for a name that is not taken.
	IsConditional func(*http.Request) bool
	// VersionHeader and RangeHeader name the headers of a download.
	VersionHeader, RangeHeader string
}

// Serve returns the URL of a loopback server that lasts as long as the test.
func Serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// WantNoSecret fails unless err is an error that holds Secret nowhere in its chain.
func WantNoSecret(t *testing.T, err error) {
	t.Helper()
	if err == nil {
		t.Error("got no error")
	}
	for chain := []error{err}; len(chain) > 0; chain = chain[1:] {
		if text := fmt.Sprintf("%v %#[1]v", chain[0]); strings.Contains(text, Secret) {
			t.Errorf("the secret is in %s", text)
		}
		if several, ok := chain[0].(interface{ Unwrap() []error }); ok {
			chain = append(chain, several.Unwrap()...)
		} else if inner := errors.Unwrap(chain[0]); inner != nil {
			chain = append(chain, inner)
		}
	}
}

// Run runs the checks as subtests of t.
func Run(t *testing.T, c Cloud) {
	t.Run("CreateIsRejectedOnlyIfNoAttemptCanLand", c.createOutcomes)
	t.Run("CreateWithoutAConnectionIsRejected", c.createWithoutAConnection)
	t.Run("ReadsResumeWithinOneVersion", c.readsResume)
	t.Run("IgnoredRangeIsAnError", c.ignoredRange)
	t.Run("ErrorsHoldNoSecret", c.errorsHoldNoSecret)
	t.Run("EndpointsShowNoPassword", c.endpointsShowNoPassword)
	t.Run("EveryRequestOutlastsAFault", c.everyRequestOutlastsAFault)
	t.Run("EveryRequestGivesUpAtTheLimit", c.everyRequestGivesUp)
	t.Run("AMistakeIsNotWaitedFor", c.mistakesAreNotWaitedFor)
	t.Run("AListingIsWholeOrAnError", c.listingsAreWhole)
	t.Run("ARangeIsWholeOrAnError", c.rangesAreWhole)
	t.Run("ARedirectedWriteIsNoSuccess", c.redirectedWrites)
}

// open returns a store with the default limits, and no log.
func (c Cloud) open(t *testing.T, endpoint string) logstore.Store {
	return c.Open(t, endpoint, remote.Settings{Logger: slog.New(slog.DiscardHandler)})
}

// create leaves out the S3 store's probe of the endpoint.
func create(ctx context.Context, store logstore.Store, data []byte) error {
	return arbiter.Create(ctx, store, "0.json", data)
}

const hangUp = 0

func (c Cloud) createOutcomes(t *testing.T) {
	for _, test := range []struct {
		replies []int
		want    string
	}{
		{[]int{c.Created}, "created"},
		{[]int{412}, "taken"},
		{[]int{403}, "rejected"},
		{[]int{429, 403}, "rejected"},
		{[]int{503, c.Created}, "created"},
		{[]int{hangUp, 412}, "taken"},
		{[]int{hangUp, 403}, "unknown"},
		{[]int{500, 403}, "unknown"},
		{[]int{408, 403}, "unknown"},
		{[]int{500, 500, 500, 500, 500, 500, c.Created}, "created"},
	} {
		t.Run(fmt.Sprint(test.replies), func(t *testing.T) {
			var requests atomic.Int64
			store := c.open(t, Serve(t, func(w http.ResponseWriter, r *http.Request) {
				if !c.IsConditional(r) {
					t.Errorf("%s %s has no condition", r.Method, r.URL.Path)
				}
				switch status := test.replies[min(int(requests.Add(1)), len(test.replies))-1]; status {
				case hangUp:
					panic(http.ErrAbortHandler)
				case c.Created:
					c.Succeed(w, r)
				default:
					c.Refuse(w, status, "no")
				}
			}))
			err := create(t.Context(), store, []byte("commit"))
			if Outcome(err) != test.want || int(requests.Load()) != len(test.replies) {
				t.Errorf("%s (%v) after %d requests, want %s", Outcome(err), err, requests.Load(), test.want)
			}
		})
	}
}

// Outcome names what the result of a Create says about the file.
func Outcome(err error) string {
	switch {
	case err == nil:
		return "created"
	case errors.Is(err, logstore.ErrRejected):
		return "rejected"
	case errors.Is(err, fs.ErrExist):
		return "taken"
	}
	return "unknown"
}

func (c Cloud) createWithoutAConnection(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(nil)
	store := c.open(t, server.URL)
	server.Close()
	err := create(t.Context(), store, nil)
	if Outcome(err) != "rejected" {
		t.Errorf("got %v, want a rejection", err)
	}
	WantNoSecret(t, err)
}

func (c Cloud) readsResume(t *testing.T) {
	const content = "0123456789"
	for _, replaced := range []bool{false, true} {
		var version atomic.Int64
		store := c.open(t, Serve(t, func(w http.ResponseWriter, r *http.Request) {
			from, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get(c.RangeHeader), "bytes="), "-")
			offset, _ := strconv.Atoi(from)
			if replaced {
				version.Add(1)
			}
			w.Header().Set(c.VersionHeader, fmt.Sprint(version.Load()))
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %d-9/10", offset))
			w.Header().Set("Content-Length", strconv.Itoa(len(content)-offset))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, content[offset:min(offset+4, len(content))])
		}))
		got, err := logstore.ReadAll(t.Context(), store, "file")
		if replaced && !strings.Contains(fmt.Sprint(err), "replaced") || !replaced && string(got) != content {
			t.Errorf("replaced=%t: read %q, %v", replaced, got, err)
		}
	}
}

func (c Cloud) ignoredRange(t *testing.T) {
	store := c.open(t, Serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "whole") }))
	if _, err := store.Get(t.Context(), "file", 2, 2); !strings.Contains(fmt.Sprint(err), "Range") {
		t.Errorf("got %v, want an error about the range", err)
	}
}

func (c Cloud) errorsHoldNoSecret(t *testing.T) {
	t.Parallel()
	for _, status := range []int{hangUp, http.StatusBadRequest, http.StatusForbidden} {
		store := c.Open(t, Serve(t, func(w http.ResponseWriter, r *http.Request) {
			echo := r.URL.String() + " " + r.Header.Get("Authorization")
			if token := r.Header.Get("X-Amz-Security-Token"); token != "" {
				echo += " x-amz-security-token:" + token
			}
			if !strings.Contains(echo, Secret) {
				t.Errorf("the request %s is not signed", echo)
			}
			if status == hangUp {
				panic(http.ErrAbortHandler)
			}
			c.Refuse(w, status, echo)
		}), remote.Settings{RetryFor: -1})
		ctx := t.Context()
		calls := []func() error{
			func() error { _, err := store.Get(ctx, "file", 0, -1); return err },
			func() error { _, err := store.Stat(ctx, "file"); return err },
			func() error { return store.Create(ctx, "file", nil) },
			func() error { return store.Put(ctx, "file", strings.NewReader("x")) },
			func() error { return store.Put(ctx, "file", bytes.NewReader(make([]byte, c.PartSize+1))) },
			func() error { return store.Delete(ctx, "a", "b") },
			func() error { _, err := Names(t, store, logstore.ListOptions{}); return err },
		}
		failures := make(chan error)
		for _, call := range calls {
			go func() { failures <- call() }()
		}
		for range calls {
			WantNoSecret(t, <-failures)
		}
	}
}

func (c Cloud) endpointsShowNoPassword(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	store := c.Open(t, strings.Replace(server.URL, "://", "://"+Secret+":"+Secret+"@", 1), remote.Settings{RetryFor: -1})
	for _, call := range c.calls() {
		WantNoSecret(t, call(t, store))
	}
}

// Names lists a store, with a slash after each directory.
func Names(t *testing.T, store logstore.Store, opts logstore.ListOptions) (string, error) {
	var names []string
	for object, err := range store.List(t.Context(), opts) {
		if err != nil {
			return "", err
		}
		if object.IsDir {
			object.Name += "/"
		}
		names = append(names, object.Name)
	}
	return strings.Join(names, " "), nil
}
