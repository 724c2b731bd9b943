package rest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/catalog/rest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const secret = "hunter 2/+"

var (
	get        = rest.Request{Method: http.MethodGet, Path: "/t"}
	post       = rest.Request{Method: http.MethodPost, Path: "/t", Body: map[string]int{"n": 1}}
	repeatable = rest.Request{Method: http.MethodPost, Path: "/t", Body: map[string]int{"n": 1}, Repeatable: true}
	oauth      = rest.Credentials{ClientID: "me", ClientSecret: secret, TokenURL: "https://catalog.test/tokens", Scope: "a b"}
)

// inMemory is a transport without a socket, so that a test's clock can be false.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	recorder.Header().Set("Content-Type", "application/json")
	handle(recorder, r)
	return recorder.Result(), nil
}

func clientOf(t *testing.T, credentials rest.Credentials, handle inMemory) *rest.Client {
	return tt.Must(rest.New(rest.Options{Service: "Lake", URL: "https://catalog.test/api/", Credentials: credentials, HTTPClient: &http.Client{Transport: handle}}))(t)
}

// answering gives the statuses in turn, and the last from then on.
func answering(calls *int, statuses ...int) inMemory {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(statuses[min(*calls, len(statuses)-1)])
		*calls++
	}
}

func TestARequestIsSentAsGivenAndItsReplyDecoded(t *testing.T) {
	client := clientOf(t, rest.Credentials{Token: " abc\n"}, func(w http.ResponseWriter, r *http.Request) {
		body := tt.Must(io.ReadAll(r.Body))(t)
		_, _ = fmt.Fprintf(w, "[%q, %q, %q]", r.URL.RequestURI(), r.Header.Get("Authorization"), body)
	})
	var seen []string
	request := post
	request.Path, request.Query, request.Reply = rest.Path("a/b", "..", "c+d ?#"), url.Values{"q": {"&="}}, &seen
	tt.OK(t, client.Do(t.Context(), request))
	tt.Same(t, seen, "/api/a%2Fb/%2E%2E/c%2Bd%20%3F%23?q=%26%3D", "Bearer abc", `{"n":1}`)
}

func TestOnlyWhatIsSafeIsSentAgain(t *testing.T) {
	final := get
	final.Final = func(e *rest.Error) bool { return e.Status == 429 }
	for _, c := range []struct {
		request       rest.Request
		statuses      []int
		calls, status int
		mayHaveLanded bool
	}{
		{get, []int{429, 502, 503, 504, 429, 200}, 6, 0, false},
		{get, []int{500}, 4, 500, true},
		{get, []int{408, 200}, 2, 0, false},
		{get, []int{404}, 1, 404, false},
		{get, []int{401}, 1, 401, false},
		{get, []int{501}, 1, 501, true},
		{final, []int{429}, 1, 429, false},
		{post, []int{429, 200}, 2, 0, false},
		{post, []int{429, 409}, 2, 409, false},
		{post, []int{503, 200}, 1, 503, true},
		{post, []int{500, 200}, 1, 500, true},
		{post, []int{408, 200}, 1, 408, true},
		{post, []int{499, 200}, 1, 499, true},
		{repeatable, []int{503, 200}, 2, 0, false},
		{repeatable, []int{504, 409}, 2, 409, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			var calls int
			err := clientOf(t, rest.Credentials{}, answering(&calls, c.statuses...)).Do(t.Context(), c.request)
			got := rest.Answer(err)
			if calls != c.calls || got.Status != c.status || got.MayHaveLanded != c.mayHaveLanded || err != nil && errors.Is(err, errs.ErrRejected) == c.mayHaveLanded {
				t.Errorf("%s with %v: %d calls, and %#v", c.request.Method, c.statuses, calls, got)
			}
		})
	}
}

func TestRetriesBackOffAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls int
		started := time.Now()
		tt.Fails(t, clientOf(t, rest.Credentials{}, answering(&calls, 503)).Do(t.Context(), get), "Lake answered 503 Service Unavailable")
		if took := time.Since(started); took < 55*time.Second || took > time.Minute || calls > 35 {
			t.Errorf("%d calls in %v", calls, took)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := clientOf(t, rest.Credentials{}, answering(&calls, 429)).Do(ctx, post); !errors.Is(err, context.DeadlineExceeded) || !errors.Is(err, errs.ErrRejected) {
			t.Errorf("got %v", err)
		}
		calls = 0
		once := tt.Must(rest.New(rest.Options{URL: "https://catalog.test", RetryFor: -1, HTTPClient: &http.Client{Transport: answering(&calls, 429)}}))(t)
		if err := once.Do(t.Context(), get); calls != 1 {
			t.Errorf("%d calls, and %v", calls, err)
		}
	})
}

func TestRetryAfterIsHeededUnlessItIsTooLong(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Tue, 01 Jan 2030 00:00:09 GMT": 9 * time.Second, "61": 0, "99999999999999999999": 0, "Fri, 01 Jan 9999 00:00:00 GMT": 0,
	} {
		synctest.Test(t, func(t *testing.T) {
			var calls int
			started := time.Now()
			err := clientOf(t, rest.Credentials{}, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Date", "Tue, 01 Jan 2030 00:00:00 GMT")
				w.Header().Set("Retry-After", header)
				answering(&calls, 429, 200)(w, r)
			}).Do(t.Context(), post)
			if took := time.Since(started); took != want || (err == nil) != (want > 0) {
				t.Errorf("%s: %v after %v", header, err, took)
			}
		})
	}
}

func TestATokenIsSharedUntilItExpiresOrIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued, refusal int
		refused := map[string]bool{}
		client := clientOf(t, oauth, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/tokens" {
				issued++
				tt.Same(t, []string{r.PostFormValue("grant_type"), r.PostFormValue("scope")}, "client_credentials", "a b")
				_, _ = fmt.Fprintf(w, `{"access_token": "t%d", "expires_in": 600}`, issued)
			} else if refused[r.Header.Get("Authorization")] {
				w.WriteHeader(refusal)
			}
		})
		issues := func(want int) {
			t.Helper()
			var callers sync.WaitGroup
			for range 4 {
				callers.Go(func() { tt.OK(t, client.Do(t.Context(), post)) })
			}
			if callers.Wait(); issued != want {
				t.Fatalf("%d tokens were issued, not %d", issued, want)
			}
		}
		issues(1)
		time.Sleep(595 * time.Second)
		issues(2)
		refused["Bearer t2"], refusal = true, 401
		issues(3)
		refused["Bearer t3"], refusal = true, 419
		issues(4)
		refused["Bearer t4"], refused["Bearer t5"] = true, true
		if err := client.Do(t.Context(), post); issued != 5 || !errors.Is(err, fs.ErrPermission) || !errors.Is(err, errs.ErrRejected) {
			t.Errorf("%d tokens, and %v", issued, err)
		}
	})
}

func TestAFailureToGetATokenIsNoAnswerAboutATable(t *testing.T) {
	for status, want := range map[int]int{400: 401, 404: 401, 409: 401, 302: 401, 500: 500} {
		synctest.Test(t, func(t *testing.T) {
			err := clientOf(t, oauth, answering(new(int), status)).Do(t.Context(), post)
			if tt.Fails(t, err, "no OAuth token"); rest.Answer(err).Status != want || !errors.Is(err, errs.ErrRejected) {
				t.Errorf("%d: got %#v", status, err)
			}
		})
	}
}

func TestNoErrorHoldsASecret(t *testing.T) {
	var sent []string
	quoting := func(status int) inMemory {
		return func(w http.ResponseWriter, r *http.Request) {
			_, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
			if credential == "" {
				credential = url.QueryEscape(r.PostFormValue("client_secret"))
			}
			sent = append(sent, credential)
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, `{"error": {"type": "Bad", "message": "%s\u001b[2J\nis wrong, see https://a.test/b?sig=hunter"}}`, strings.Join(sent, " "))
		}
	}
	for _, c := range []struct {
		credentials rest.Credentials
		status      int
	}{{rest.Credentials{Token: secret}, 403}, {oauth, 400}, {rest.Credentials{Token: secret}, 200}} {
		sent = nil
		request := get
		request.Reply = new([]int)
		text := clientOf(t, c.credentials, quoting(c.status)).Do(t.Context(), request).Error()
		isInText := func(word string) bool { return strings.Contains(text, word) }
		if slices.ContainsFunc(append(sent, "hunter", "\x1b", "\n"), isInText) || c.status != 200 && !isInText("is wrong") {
			t.Errorf("after sending %q, the error is %q", sent, text)
		}
	}
}

func TestBothShapesOfErrorAreReadAndADenialSaysWhatItNeeds(t *testing.T) {
	for body, want := range map[string]string{
		`{"error": {"type": "ForbiddenException", "message": "no"}}`: "ForbiddenException: no",
		`{"error_code": "PERMISSION_DENIED", "message": "no"}`:       "PERMISSION_DENIED: no",
		`<html>no</html>`: "Forbidden",
		`{"message": "` + strings.Repeat("€", 400) + `"}`: "Forbidden: " + strings.Repeat("€", 333),
	} {
		err := rest.Needing(clientOf(t, rest.Credentials{}, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, body)
		}).Do(t.Context(), get), "SELECT on %s", "t")
		if err.Error() != "this needs SELECT on t: Lake answered 403 "+want || !errors.Is(err, fs.ErrPermission) {
			t.Errorf("got %v", err)
		}
	}
	tt.OK(t, rest.Needing(nil, "nothing"))
}

func TestNoRedirectIsFollowed(t *testing.T) {
	for status, mayHaveLanded := range map[int]bool{301: false, 302: true, 303: true, 307: false, 308: false} {
		var calls int
		err := clientOf(t, rest.Credentials{Token: secret}, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "https://elsewhere.test/")
			answering(&calls, status, 200)(w, r)
		}).Do(t.Context(), post)
		if tt.Fails(t, err, "redirects are not followed"); calls != 1 || rest.Answer(err).MayHaveLanded != mayHaveLanded {
			t.Errorf("%d: %d calls, and %#v", status, calls, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func (endless) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(endless{})}, nil
}

func TestAReplyHasALimit(t *testing.T) {
	client := tt.Must(rest.New(rest.Options{URL: "https://catalog.test", HTTPClient: &http.Client{Transport: endless{}}}))(t)
	err := client.Do(t.Context(), post)
	if tt.Fails(t, err, "longer than 64 MiB"); errors.Is(err, errs.ErrRejected) {
		t.Error("the request has landed")
	}
}

func TestARequestMayHaveLandedOnlyIfItHadAConnection(t *testing.T) {
	cutOff := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer cutOff.Close()
	cutShort := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }))
	defer cutShort.Close()
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for address, mayHaveLanded := range map[string]bool{cutOff.URL: true, cutShort.URL: true, untrusted.URL: false, closed.URL: false} {
		err := tt.Must(rest.New(rest.Options{Service: "Lake", URL: address, RetryFor: -1}))(t).Do(t.Context(), post)
		if tt.Fails(t, err, "Lake cannot be reached"); errors.Is(err, errs.ErrRejected) == mayHaveLanded {
			t.Errorf("%v: may have landed is not %t", err, mayHaveLanded)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	var calls int
	if err := clientOf(t, rest.Credentials{}, answering(&calls, 200)).Do(ended, post); calls > 0 || !errors.Is(err, context.Canceled) || !errors.Is(err, errs.ErrRejected) {
		t.Errorf("%d calls, and %v", calls, err)
	}
}

func TestSettingsThatWouldLeakOrCannotWorkAreRefused(t *testing.T) {
	token := rest.Credentials{Token: secret}
	for want, options := range map[string]rest.Options{
		"cannot hold credentials": {URL: "https://me:hunter@catalog.test"},
		"a query":                 {URL: "https://catalog.test?key=hunter"},
		"a fragment":              {URL: "https://catalog.test/#hunter"},
		"must start with":         {URL: "catalog.test"},
		"catalog.test unencr":     {URL: "http://catalog.test", Credentials: token},
		"tokens.test unencr":      {URL: "https://catalog.test", Credentials: rest.Credentials{ClientID: "me", ClientSecret: secret, TokenURL: "http://tokens.test"}},
		"not both":                {URL: "https://catalog.test", Credentials: rest.Credentials{Token: secret, ClientID: "me"}},
		"needs both":              {URL: "https://catalog.test", Credentials: rest.Credentials{ClientSecret: secret}},
		"a line break":            {URL: "https://catalog.test", Credentials: rest.Credentials{Token: "hunter\n2"}},
	} {
		_, err := rest.New(options)
		if tt.Fails(t, err, want); strings.Contains(err.Error(), "hunter") {
			t.Errorf("the secret is in %q", err)
		}
	}
	for _, options := range []rest.Options{
		{URL: "http://catalog.test"}, {URL: "http://catalog.test", Credentials: token, AllowHTTP: true},
		{URL: "http://LocalHost:1", Credentials: token}, {URL: "http://[::1]:1", Credentials: token},
	} {
		tt.Must(rest.New(options))(t)
	}
}
