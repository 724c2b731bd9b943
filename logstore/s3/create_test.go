package s3_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote/remotetest"
)

type reply func(w http.ResponseWriter, r *http.Request, next http.Handler)

func answer(status int, code string) reply {
	return func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
	}
}

func storeThenHangUp(_ http.ResponseWriter, r *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func TestCreateIsRejectedOnlyIfNothingCanHaveLanded(t *testing.T) {
	conflict := answer(http.StatusConflict, "ConditionalRequestConflict")
	denied := answer(http.StatusForbidden, "AccessDenied")
	for _, test := range []struct {
		name    string
		replies []reply
		want    string
		stored  bool
	}{
		{"ConflictIsRetried", []reply{conflict, conflict}, "created", true},
		{"LostReplyThenPreconditionFailed", []reply{storeThenHangUp}, "taken", true},
		{"Denied", []reply{denied}, "rejected", false},
		{"DeniedAfterConflict", []reply{conflict, denied}, "rejected", false},
		{"DeniedAfterLostReply", []reply{storeThenHangUp, denied}, "unknown", true},
		{"DeniedAfterServerError", []reply{answer(http.StatusInternalServerError, "InternalError"), denied}, "unknown", false},
		{"NotImplemented", []reply{answer(http.StatusNotImplemented, "NotImplemented")}, "rejected", false},
	} {
		t.Run(test.name, func(t *testing.T) {
			server := s3test.Start(t)
			store := server.Store(t, "t")
			must(t, store.Create(t.Context(), "0.json", nil))
			var attempts atomic.Int32
			server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if attempt := int(attempts.Add(1)) - 1; attempt < len(test.replies) {
					test.replies[attempt](w, r, next)
					return
				}
				next.ServeHTTP(w, r)
			})
			err := store.Create(t.Context(), "1.json", []byte("commit"))
			if got := remotetest.Outcome(err); got != test.want {
				t.Errorf("%s (%v), want %s", got, err, test.want)
			}
			if data, _ := logstore.ReadAll(t.Context(), store, "1.json"); (string(data) == "commit") != test.stored {
				t.Errorf("the file holds %q", data)
			}
		})
	}
}

func TestEndpointThatIgnoresTheConditionIsRefused(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("If-None-Match")
		next.ServeHTTP(w, r)
	})
	store := server.Store(t, "t")
	for range 2 {
		err := store.Create(t.Context(), "_delta_log/0.json", nil)
		if remotetest.Outcome(err) != "rejected" || !strings.Contains(err.Error(), "If-None-Match") {
			t.Errorf("got %v", err)
		}
	}
	for object, err := range store.List(t.Context(), logstore.ListOptions{Recursive: true}) {
		t.Errorf("%s was left behind, %v", object.Name, err)
	}
}

func TestProbeRunsUntilItHasAnAnswer(t *testing.T) {
	server := s3test.Start(t)
	store := server.Store(t, "t")
	server.Intercept(answer(http.StatusForbidden, "AccessDenied"))
	if err := store.Create(t.Context(), "0.json", nil); remotetest.Outcome(err) != "rejected" {
		t.Errorf("got %v", err)
	}
	server.Intercept(nil)
	for i, wantPuts := range []int{3, 1, 1} {
		server.Reset()
		must(t, store.Create(t.Context(), fmt.Sprint(i, ".json"), nil))
		if puts := count(server, http.MethodPut, ""); puts != wantPuts {
			t.Errorf("Create %d made %d PUTs, want %d", i, puts, wantPuts)
		}
	}
}
