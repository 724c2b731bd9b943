package unity_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/catalog"
	"github.com/delta/delta/deltalog/catalog/unity"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/testkit/unitytest"
	"github.com/delta/delta/logstore"
	_ "github.com/delta/delta/logstore/azure"
	_ "github.com/delta/delta/logstore/gcs"
	"github.com/delta/delta/logstore/s3"
)

const lifetime = time.Hour

// issuer makes tokens such as read-1 and write-2, and knows which are still good.
type issuer struct {
	mu      sync.Mutex
	issued  []string
	expires map[string]time.Time
	// refused counts the requests that came with an expired one.
	refused atomic.Int64
}

func (i *issuer) vend(config func(token string) map[string]string) func(string, bool) []unitytest.Credential {
	i.expires = map[string]time.Time{}
	return func(location string, write bool) []unitytest.Credential {
		i.mu.Lock()
		defer i.mu.Unlock()
		token := fmt.Sprint(map[bool]string{false: "read-", true: "write-"}[write], len(i.issued)+1)
		i.issued, i.expires[token] = append(i.issued, token), time.Now().Add(lifetime)
		return []unitytest.Credential{{Prefix: location, Expires: i.expires[token], Config: config(token)}}
	}
}

func (i *issuer) isGood(token string) bool {
	i.mu.Lock()
	defer i.mu.Unlock()
	if !time.Now().Before(i.expires[token]) {
		i.refused.Add(1)
		return false
	}
	return true
}

func (i *issuer) expireAll() {
	i.mu.Lock()
	defer i.mu.Unlock()
	clear(i.expires)
}

func (i *issuer) all() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return strings.Join(i.issued, " ")
}

func mayDo(token string, r *http.Request) bool {
	return strings.HasPrefix(token, "write-") || r.Method == http.MethodGet || r.Method == http.MethodHead
}

// bucketLake keeps its tables in a bucket that, once guarded, takes only the catalog's credentials.
type bucketLake struct {
	*lake
	issuer
	bucket *s3test.Server
}

func s3Keys(token string) map[string]string {
	return map[string]string{"s3.access-key-id": "vended", "s3.secret-access-key": "secret", "s3.session-token": token}
}

func newBucketLake(t *testing.T) *bucketLake {
	l := &bucketLake{lake: newLake(t), bucket: s3test.Start(t)}
	for _, pair := range append(l.bucket.Env(), "DELTA_DYNAMO_TABLE_NAME=") {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
	l.server.With(func(s *unitytest.State) { s.Root, s.Vend = "s3://lake/managed", l.vend(s3Keys) })
	return l
}

// guard calls before, if that is not nil, ahead of each request.
func (l *bucketLake) guard(before func(*http.Request)) {
	l.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if before != nil {
			before(r)
		}
		refuse := func(status int, code string) {
			_, _ = io.Copy(io.Discard, r.Body)
			w.WriteHeader(status)
			_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
		}
		switch token := r.Header.Get("X-Amz-Security-Token"); {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential=vended/") || !mayDo(token, r):
			refuse(http.StatusForbidden, "AccessDenied")
		case !l.isGood(token):
			refuse(http.StatusBadRequest, "ExpiredToken")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// external registers a table, and then starts to count tokens.
func (l *bucketLake) external() {
	l.register("s3://lake/external")
	l.guard(nil)
	l.issued = nil
}

func (l *lake) store() logstore.Store { return tt.Must(l.main.Find(l.Context(), orders))(l).Store }

func TestCredentialsToWriteAreOnlyAskedForToWrite(t *testing.T) {
	for _, isOld := range []bool{false, true} {
		l := newBucketLake(t)
		l.server.With(func(s *unitytest.State) { s.NoDeltaAPI = isOld })
		l.external()
		table := l.open()
		tt.Holds(t, table, "1")
		l.equal(l.all(), "read-1")
		tt.Append(t, table, "2")
		tt.Holds(t, table, "1", "2")
		l.equal(l.all(), "read-1 write-2")
		tt.OK(t, table.Shutdown(t.Context()))
		tt.Must(catalog.Drop(t.Context(), l.main, orders, &catalog.DropOptions{Purge: true}))(t)
		l.equal(l.all(), "read-1 write-2 read-3 write-4")
	}
}

func TestALocalTableGetsNoCredentials(t *testing.T) {
	l := newLake(t)
	l.create()
	tt.Append(t, l.open(), "1")
	l.equal(len(l.sent(func(r unitytest.Request) bool { return strings.HasSuffix(r.Path, "credentials") })), 0)
}

func TestTheLongestPrefixWins(t *testing.T) {
	l := newBucketLake(t)
	l.register("s3://lake/external")
	l.server.With(func(s *unitytest.State) {
		s.Vend = func(string, bool) (all []unitytest.Credential) {
			for _, folder := range []string{"external/_delta", "external/_delta_log/", "external"} {
				all = append(all, unitytest.Credential{Prefix: "s3a://lake/" + folder, Config: s3Keys(folder)})
			}
			return all
		}
	})
	var last atomic.Value
	l.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		last.Store(r.Header.Get("X-Amz-Security-Token"))
		next.ServeHTTP(w, r)
	})
	store := l.store()
	for name, want := range map[string]string{"_delta_log/a": "external/_delta_log/", "_delta_other/a": "external", "a": "external"} {
		tt.OK(t, store.Put(t.Context(), name, strings.NewReader("x")))
		l.equal(last.Load(), want)
	}
	_, err := store.(logstore.Rerooter).Reroot("/external2").Stat(t.Context(), "a")
	l.wantError(err, fs.ErrPermission, "the catalog gives no credentials for s3://lake/external2/a")
}

func TestCredentialsThatTheStoreCallsExpiredAreRenewed(t *testing.T) {
	l := newBucketLake(t)
	var requests atomic.Int64
	var seen sync.Map
	// All expire as each data file or part is first asked for, which is in the middle of the work.
	l.guard(func(r *http.Request) {
		if _, again := seen.LoadOrStore(r.Method+r.URL.String(), true); !again && (strings.Contains(r.URL.Path, "part-") || r.URL.Query().Get("partNumber") == "2") {
			requests.Add(1)
			l.expireAll()
		}
	})
	table := l.openToCreate()
	tt.OK(t, l.append(table, "1"))
	tt.OK(t, table.Shutdown(t.Context()))
	tt.Holds(t, l.open(), "1")
	l.equal(l.all(), "write-1 write-2 read-3 read-4")

	store, large := l.store(), make([]byte, 16<<20+1)
	tt.OK(t, store.Put(t.Context(), "large", bytes.NewReader(large)))
	l.equal(requests.Load(), int64(3))
	l.expireAll()
	l.equal(tt.Must(store.Stat(t.Context(), "large"))(t).Size, int64(len(large)))
	l.equal(l.all(), "write-1 write-2 read-3 read-4 read-5 write-6 write-7 read-8")
}

// direct hands requests to a handler, as a fake clock allows no network.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	if r.Header.Set("Content-Length", fmt.Sprint(r.ContentLength)); r.Body == nil {
		r.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	d.ServeHTTP(reply, r)
	return reply.Result(), nil
}

func (l *bucketLake) leaveTheNetwork() {
	l.connect(unity.Options{HTTPClient: &http.Client{Transport: direct{l.server}}, RetryFor: -1})
	config := l.bucket.Config()
	config.HTTPClient = &http.Client{Transport: direct{l.bucket}}
	openWith := func(options *s3.Options) {
		logstore.Register("s3", func(ctx context.Context, location string) (logstore.Store, error) {
			return s3.New(ctx, location, options)
		})
	}
	openWith(&s3.Options{Config: &config})
	l.Cleanup(func() { openWith(nil) })
}

// slowReader takes some time at its start.
type slowReader struct{ wait time.Duration }

func (s slowReader) Read([]byte) (int, error) {
	time.Sleep(s.wait)
	return 0, io.EOF
}

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	l := newBucketLake(t)
	l.external()
	l.leaveTheNetwork()
	synctest.Test(t, func(t *testing.T) {
		in := &lake{t, l.server, l.main}
		const almost = lifetime - time.Minute
		scanner := tt.Must(tt.Latest(t, in.open()).Scan(t.Context(), nil))(t)
		time.Sleep(almost)
		tt.Same(t, tt.Must(tt.Drain(scanner))(t), "1")
		in.equal(l.all(), "read-1 read-2")

		store := in.store()
		rows := io.MultiReader(bytes.NewReader(make([]byte, 16<<20)), slowReader{almost}, strings.NewReader("x"))
		tt.OK(t, store.Put(t.Context(), "large", rows))
		in.equal(l.all(), "read-1 read-2 read-3 write-4 write-5")

		// Those that are held serve to their end, whatever becomes of the catalog.
		in.fault(always, anyRequest, unavailable)
		time.Sleep(almost)
		tt.Must(store.Stat(t.Context(), "large"))(t)
		time.Sleep(time.Minute)
		_, err := store.Stat(t.Context(), "large")
		tt.Fails(t, err, "Unity Catalog answered 503")
		in.equal(l.refused.Load(), int64(0))
	})
}

func TestARefusalOfCredentialsIsNotBypassed(t *testing.T) {
	l := newBucketLake(t)
	l.register("s3://lake/external")
	l.fault(always, func(r unitytest.Request) bool { return strings.Contains(r.Query, "READ_WRITE") }, denied)
	l.wantError(l.append(l.open(), "2"), fs.ErrPermission, "SELECT and MODIFY on main.sales.orders")

	l.fault(always, func(r unitytest.Request) bool { return strings.Contains(r.Query, "READ") }, denied)
	l.bucket.Reset()
	_, err := catalog.Open(t.Context(), l.main, orders, nil)
	l.wantError(err, fs.ErrPermission, "SELECT on main.sales.orders", "EXTERNAL USE SCHEMA")
	l.equal(len(l.bucket.Requests()), 0)
	tt.Must(catalog.Unregister(t.Context(), l.main, orders))(t)
}

func TestARefusalOfCredentialsDoesNotDenyAnEarlierAttempt(t *testing.T) {
	l := newBucketLake(t)
	l.external()
	table := l.open()
	var attempts atomic.Int64
	l.bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, "00002.json") {
			next.ServeHTTP(w, r)
		} else if attempts.Add(1) == 1 {
			next.ServeHTTP(httptest.NewRecorder(), r)
			l.fault(always, func(r unitytest.Request) bool { return strings.Contains(r.Query, "READ_WRITE") }, denied)
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			http.Error(w, "<Error><Code>ExpiredToken</Code></Error>", http.StatusBadRequest)
		}
	})
	tt.OK(t, l.append(table, "2"))
	tt.Holds(t, l.open(), "1", "2")
}

func TestTheMachinesCredentialsServeIfTheCatalogHasNone(t *testing.T) {
	for _, vend := range []func(string, bool) []unitytest.Credential{nil, func(string, bool) []unitytest.Credential { return nil }} {
		l := newBucketLake(t)
		l.server.With(func(s *unitytest.State) { s.Vend = vend })
		l.register("s3://lake/external")
		l.equal(l.store(), nil)
		tt.Holds(t, l.open(), "1")
	}
}

func TestDynamoDBIsNoMatterForAManagedTableAndStopsAnExternalOne(t *testing.T) {
	l := newBucketLake(t)
	l.external()
	t.Setenv("DELTA_DYNAMO_TABLE_NAME", "commits")
	tt.Fails(t, l.append(l.open(), "2"), "DELTA_DYNAMO_TABLE_NAME is set", "open it by that path")
	tt.Must(catalog.Unregister(t.Context(), l.main, orders))(t)
	table := l.create()
	tt.Append(t, table, "1")
	tt.Must(table.Checkpoint(t.Context()))(t)
	tt.OK(t, table.Shutdown(t.Context()))
	tt.Holds(t, l.open(), "1")
}

func TestAWarmAppendIsTwoPutsAndOneCall(t *testing.T) {
	l := newBucketLake(t)
	l.guard(nil)
	l.leaveTheNetwork()
	// The fake clock keeps the head fresh on a slow machine, and tells when the work behind a commit is done.
	synctest.Test(t, func(t *testing.T) {
		in := &lake{t, l.server, l.main}
		table := in.closing(catalog.Create(t.Context(), l.main, orders, *in.definition(), &deltalog.Options{Background: deltalog.Background{NoChecksums: true}}))
		tt.OK(t, in.append(table, "1"))
		synctest.Wait()
		l.server.Requests()
		l.bucket.Reset()

		// Publishing is held up, so it cannot be what the answer waits for.
		answered := make(chan struct{})
		l.guard(func(r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "00002.json") {
				<-answered
			}
		})
		tt.OK(t, in.append(table, "2"))
		synctest.Wait()
		calls, requests := l.server.Requests(), l.bucket.Requests()
		close(answered)
		in.equal(len(calls) == 1 && isCommit(calls[0]), true)
		for i, want := range []string{"part-", "_staged_commits/", "00002.json"} {
			if len(requests) != 3 || requests[i].Method != http.MethodPut || !strings.Contains(requests[i].Key, want) {
				t.Fatalf("the requests are %v", requests)
			}
		}
	})
}

func TestTokensForGoogleAndAzure(t *testing.T) {
	for _, cloud := range []struct {
		location, endpoint, key, prefix string
		tokenIn                         func(*http.Request) string
		refusal, created                int
	}{
		{
			"gs://lake/t", "STORAGE_EMULATOR_HOST", "gcs.oauth-token", "",
			func(r *http.Request) string { return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") }, http.StatusUnauthorized, http.StatusOK,
		},
		{
			"abfss://lake@acct.dfs.core.windows.net/t", "AZURE_STORAGE_SERVICE_ENDPOINT", "azure.sas-token", "sv=2020-01-01&sig=",
			func(r *http.Request) string { return r.Header.Get("Authorization") + r.URL.Query().Get("sig") }, http.StatusForbidden, http.StatusCreated,
		},
	} {
		for _, isOld := range []bool{false, true} {
			l, tokens := newLake(t), &issuer{}
			store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				if token := cloud.tokenIn(r); !tokens.isGood(token) || !mayDo(token, r) {
					w.Header().Set("X-Ms-Error-Code", "AuthenticationFailed")
					w.WriteHeader(cloud.refusal)
					return
				} else if r.Method != http.MethodGet && bytes.Contains(body, []byte("content")) {
					w.WriteHeader(cloud.created)
				} else if r.Method != http.MethodGet {
					w.WriteHeader(http.StatusBadRequest)
				}
				_, _ = io.WriteString(w, "{}")
			}))
			defer store.Close()
			t.Setenv(cloud.endpoint, store.URL)
			t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(os.DevNull, "none"))
			t.Setenv("AZURE_STORAGE_KEY", "dGVzdGtleQ==")
			t.Setenv("AZURE_STORAGE_ACCOUNT", "other")
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			l.server.With(func(s *unitytest.State) {
				s.NoDeltaAPI = isOld
				s.Tables["sales.orders"] = &unitytest.Table{ID: "id", Type: "EXTERNAL", Format: "DELTA", Location: cloud.location}
				s.Vend = tokens.vend(func(token string) map[string]string { return map[string]string{cloud.key: cloud.prefix + token} })
			})
			files := l.store()
			for range 2 {
				l.equal(string(tt.Must(logstore.ReadAll(t.Context(), files, "a"))(t)), "{}")
				tokens.expireAll()
			}
			for range 2 {
				tt.OK(t, files.Create(t.Context(), "a", []byte("content")))
				tokens.expireAll()
			}
			l.equal(tokens.all(), "read-1 read-2 write-3 write-4")
		}
	}
}

func TestATokenDoesNotFollowARedirectToAnotherHost(t *testing.T) {
	l := newLake(t)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "got:"+r.Header.Get("Authorization"))
	}))
	defer other.Close()
	store := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer store.Close()
	t.Setenv("STORAGE_EMULATOR_HOST", store.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	l.server.With(func(s *unitytest.State) {
		s.Tables["sales.orders"] = &unitytest.Table{ID: "id", Type: "EXTERNAL", Format: "DELTA", Location: "gs://lake/t"}
		s.Vend = new(issuer).vend(func(token string) map[string]string { return map[string]string{"gcs.oauth-token": token} })
	})
	l.equal(string(tt.Must(logstore.ReadAll(t.Context(), l.store(), "a"))(t)), "got:")
}

func TestAStoreThatCannotTakeTheCatalogsCredentialsIsRefused(t *testing.T) {
	l := newLake(t)
	logstore.Register("own", func(context.Context, string) (logstore.Store, error) { return logstore.Local(t.TempDir()) })
	l.server.With(func(s *unitytest.State) {
		s.Tables["sales.orders"] = &unitytest.Table{ID: "id", Type: "EXTERNAL", Format: "DELTA", Location: "own://lake/t"}
		s.Vend = new(issuer).vend(s3Keys)
	})
	_, err := catalog.Open(t.Context(), l.main, orders, nil)
	l.wantError(err, deltalog.ErrUnsupported, "own://lake/t", "cannot take")
}
