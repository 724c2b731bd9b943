package remotetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
)

const (
	fileContent = "the content of a file, which is longer than ten bytes"
	// shortStall only makes the tests quick. A request that it ends too soon is sent again.
	shortStall = 200 * time.Millisecond
)

// calls holds every kind of call to a store, each of which checks its own result.
func (c Cloud) calls() map[string]func(*testing.T, logstore.Store) error {
	large := make([]byte, c.PartSize+1)
	return map[string]func(*testing.T, logstore.Store) error{
		"Get": func(t *testing.T, store logstore.Store) error {
			got, err := logstore.ReadAll(t.Context(), store, "a")
			if err == nil && string(got) != fileContent {
				t.Errorf("read %q", got)
			}
			return err
		},
		"Stat": func(t *testing.T, store logstore.Store) error {
			_, err := store.Stat(t.Context(), "a")
			return err
		},
		"List": func(t *testing.T, store logstore.Store) error {
			got, err := Names(t, store, logstore.ListOptions{})
			if err == nil && got != "a b" {
				t.Errorf("listed %q", got)
			}
			return err
		},
		"Create": func(t *testing.T, store logstore.Store) error { return create(t.Context(), store, []byte("x")) },
		"Put": func(t *testing.T, store logstore.Store) error {
			return store.Put(t.Context(), "a", strings.NewReader("x"))
		},
		"PutInParts": func(t *testing.T, store logstore.Store) error {
			return store.Put(t.Context(), "a", bytes.NewReader(large))
		},
		"Delete":     func(t *testing.T, store logstore.Store) error { return store.Delete(t.Context(), "a") },
		"DeleteMany": func(t *testing.T, store logstore.Store) error { return store.Delete(t.Context(), "a", "b") },
	}
}

// sound answers every request as a store without a fault does.
func (c Cloud) sound(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	if !c.IsDownload(r) {
		c.Succeed(w, r)
		return
	}
	w.Header().Set(c.VersionHeader, "1")
	r.Header.Set("Range", r.Header.Get(c.RangeHeader))
	http.ServeContent(w, r, "", time.Time{}, strings.NewReader(fileContent))
}

// Fault spoils the reply that next would give. It returns at the latest when over is closed.
type Fault func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc, over <-chan struct{})

// sendStart sends the reply of next up to its tenth byte, and says that there is more.
func sendStart(w http.ResponseWriter, r *http.Request, next http.HandlerFunc) {
	whole := httptest.NewRecorder()
	next(whole, r)
	if whole.Body.Len() <= 10 || r.Method == http.MethodHead {
		return // with no body to spoil, the reply does not begin
	}
	maps.Copy(w.Header(), whole.Header())
	w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Bytes()[:10])
	_ = http.NewResponseController(w).Flush()
}

// Faults returns the ways in which a service misbehaves, given how it says that it is busy.
func Faults(busy http.HandlerFunc) map[string]Fault {
	readThenBusy := func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		busy(w, r)
	}
	return map[string]Fault{
		"NeitherReadsNorAnswers": func(_ http.ResponseWriter, _ *http.Request, _ http.HandlerFunc, over <-chan struct{}) {
			<-over
		},
		"BodyStalls": func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc, over <-chan struct{}) {
			sendStart(w, r, next)
			<-over
		},
		"BodyIsCutOff": func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc, _ <-chan struct{}) {
			sendStart(w, r, next)
			panic(http.ErrAbortHandler)
		},
		"IsBusy": func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc, _ <-chan struct{}) {
			readThenBusy(w, r)
		},
		"ErrorBodyStalls": func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc, over <-chan struct{}) {
			sendStart(w, r, readThenBusy)
			<-over
		},
	}
}

// ServeWithFault returns the URL of a server at which a request meets the fault the
// first times that it is sent. Requests are the same if their keys are.
func ServeWithFault(t *testing.T, fault Fault, times int, key func(*http.Request) string, sound http.HandlerFunc) string {
	var mu sync.Mutex
	seen := map[string]int{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		seen[key(r)]++
		spoilt := seen[key(r)] <= times
		mu.Unlock()
		if spoilt {
			fault(w, r, sound, t.Context().Done())
		} else {
			sound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func requestLine(r *http.Request) string {
	return r.Method + r.URL.String() + r.Header.Get("Content-Range")
}

// eachCallAndFault runs them all at once, as they spend their time waiting.
func (c Cloud) eachCallAndFault(t *testing.T, test func(*testing.T, Fault, func(*testing.T, logstore.Store) error)) {
	var tests sync.WaitGroup
	faults := Faults(func(w http.ResponseWriter, _ *http.Request) {
		c.Refuse(w, http.StatusServiceUnavailable, "try again later")
	})
	for callName, call := range c.calls() {
		for faultName, fault := range faults {
			tests.Go(func() { t.Run(callName+"/"+faultName, func(t *testing.T) { test(t, fault, call) }) })
		}
	}
	tests.Wait()
}

func (c Cloud) everyRequestOutlastsAFault(t *testing.T) {
	c.eachCallAndFault(t, func(t *testing.T, fault Fault, call func(*testing.T, logstore.Store) error) {
		endpoint := ServeWithFault(t, fault, 1, requestLine, c.sound)
		if err := call(t, c.Open(t, endpoint, remote.Settings{StallTimeout: shortStall, Logger: slog.New(slog.DiscardHandler)})); err != nil {
			t.Error(err)
		}
	})
}

func (c Cloud) everyRequestGivesUp(t *testing.T) {
	c.eachCallAndFault(t, func(t *testing.T, fault Fault, call func(*testing.T, logstore.Store) error) {
		// A download would get to its end ten bytes at a time.
		endpoint := ServeWithFault(t, fault, 1<<30, requestLine, func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get(c.RangeHeader) != "" {
				panic(http.ErrAbortHandler)
			}
			c.sound(w, r)
		})
		const limit = 3 * shortStall
		err := call(t, c.Open(t, endpoint, remote.Settings{StallTimeout: shortStall, RetryFor: limit, Logger: slog.New(slog.DiscardHandler)}))
		if !strings.Contains(fmt.Sprint(err), "--retry-for") || errors.Is(err, logstore.ErrRejected) {
			t.Errorf("got %v", err)
		}
	})
}

func (c Cloud) mistakesAreNotWaitedFor(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	deny := func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc, _ <-chan struct{}) {
		_, _ = io.Copy(io.Discard, r.Body)
		c.Refuse(w, http.StatusForbidden, "no")
	}
	var tests sync.WaitGroup
	for name, call := range c.calls() {
		tests.Go(func() {
			if err := call(t, c.open(t, closed.URL)); !strings.Contains(fmt.Sprint(err), "refused") || strings.Contains(err.Error(), "--retry-for") {
				t.Errorf("%s with no server: %v", name, err)
			}
		})
		// A second attempt would succeed.
		if err := call(t, c.open(t, ServeWithFault(t, deny, 1, requestLine, c.sound))); !strings.Contains(fmt.Sprint(err), "403") {
			t.Errorf("%s: %v", name, err)
		}
	}
	tests.Wait()
}

// A proxy that frames the body anew makes a cut look like the end.
func (c Cloud) listingsAreWhole(t *testing.T) {
	for _, kept := range []int{0, 10, 70} {
		cutCleanly := func(w http.ResponseWriter, r *http.Request, next http.HandlerFunc, _ <-chan struct{}) {
			whole := httptest.NewRecorder()
			next(whole, r)
			_, _ = w.Write(whole.Body.Bytes()[:kept])
		}
		if err := c.calls()["List"](t, c.open(t, ServeWithFault(t, cutCleanly, 2, requestLine, c.sound))); err != nil {
			t.Errorf("cut after %d bytes: %v", kept, err)
		}
	}
	page := Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html><body>Sign in</body></html>")
	})
	if got, err := Names(t, c.Open(t, page, remote.Settings{RetryFor: -1}), logstore.ListOptions{}); err == nil {
		t.Errorf("a web page was taken for the listing %q", got)
	}
}

func (c Cloud) rangesAreWhole(t *testing.T) {
	read := func(contentRange, body string) (string, error) {
		spoil := func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc, _ <-chan struct{}) {
			w.Header().Set(c.VersionHeader, "1")
			w.Header().Set("Content-Range", fmt.Sprintf("bytes %s/%d", contentRange, len(fileContent)))
			w.WriteHeader(http.StatusPartialContent)
			_, _ = io.WriteString(w, body)
		}
		file, err := c.open(t, ServeWithFault(t, spoil, 1, requestLine, c.sound)).Get(t.Context(), "a", 4, 7)
		if err != nil {
			return "", err
		}
		data, err := io.ReadAll(file)
		return string(data), errors.Join(err, file.Close())
	}
	if got, err := read("4-10", "con"); got != "content" || err != nil {
		t.Errorf("after a body that ends early, read %q, %v", got, err)
	}
	if got, err := read("0-6", "the con"); err == nil {
		t.Errorf("from another range, read %q", got)
	}
}

func (c Cloud) redirectedWrites(t *testing.T) {
	WantRedirectedWritesToFail(t, func(endpoint string) logstore.Store { return c.Open(t, endpoint, remote.Settings{RetryFor: -1}) })
}

// WantRedirectedWritesToFail gives open an endpoint that sends every request to a page, as for signing in.
func WantRedirectedWritesToFail(t *testing.T, open func(endpoint string) logstore.Store) {
	store := open(Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/elsewhere" {
			_, _ = io.WriteString(w, "{}")
			return
		}
		http.Redirect(w, r, "/elsewhere", http.StatusFound)
	}))
	for _, name := range []string{"Create", "Put", "Delete"} {
		if err := (Cloud{}).calls()[name](t, store); err == nil {
			t.Errorf("%s succeeded", name)
		}
	}
}
