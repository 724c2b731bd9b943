package gcs_test

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/gcs"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/remotetest"
	"github.com/delta/delta/logstore/storetest"
)

var dummy = oauth2.StaticTokenSource(&oauth2.Token{AccessToken: remotetest.Secret})

func openAt(t *testing.T, location string, opts *gcs.Options) logstore.Store {
	t.Helper()
	store, err := gcs.New(t.Context(), location, opts)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func open(t *testing.T, endpoint string) logstore.Store {
	return openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint, TokenSource: dummy})
}

func refuse(w http.ResponseWriter, status int, message string) {
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{"error": map[string]any{"code": status, "message": message}})
}

func succeed(w http.ResponseWriter, r *http.Request) {
	const created = `"timeCreated":"2025-01-01T00:00:00Z"`
	switch query := r.URL.Query(); {
	case query.Get("uploadType") == "resumable":
		w.Header().Set("Location", "http://"+r.Host+"/session")
	case strings.HasSuffix(r.Header.Get("Content-Range"), "/*"):
		w.Header().Set("X-Http-Status-Code-Override", "308")
	case query.Has("prefix"):
		_, _ = io.WriteString(w, `{"items":[{"name":"t/a",`+created+`},{"name":"t/b",`+created+`}]}`)
	default:
		_, _ = io.WriteString(w, "{"+created+"}")
	}
}

func TestEmulator(t *testing.T) {
	endpoint := os.Getenv("DELTA_TEST_GCS_ENDPOINT")
	if endpoint == "" {
		t.Skip("needs fake-gcs-server: run make interop")
	}
	storetest.Run(t, func(t *testing.T) logstore.Store {
		return openAt(t, "gs://lake/"+rand.Text(), &gcs.Options{Endpoint: endpoint, TokenSource: dummy})
	})
	remotetest.RunLarge(t, open(t, endpoint))
}

func TestFaults(t *testing.T) {
	remotetest.Run(t, remotetest.Cloud{
		Open: func(t *testing.T, endpoint string, s remote.Settings) logstore.Store {
			return openAt(t, "gs://lake/t", &gcs.Options{
				Endpoint: endpoint, TokenSource: dummy, StallTimeout: s.StallTimeout, RetryFor: s.RetryFor, Logger: s.Logger,
			})
		},
		Refuse: refuse, Succeed: succeed, Created: http.StatusOK, PartSize: remote.PartSize,
		IsDownload:    func(r *http.Request) bool { return r.URL.Query().Get("alt") == "media" },
		IsConditional: func(r *http.Request) bool { return r.URL.Query().Get("ifGenerationMatch") == "0" },
		VersionHeader: "X-Goog-Generation", RangeHeader: "Range",
	})
}

func TestAMissingBucketIsNotAMissingFile(t *testing.T) {
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotFound, "The specified bucket does not exist.")
	}))
	_, readErr := logstore.ReadAll(t.Context(), store, "file")
	_, listErr := remotetest.Names(t, store, logstore.ListOptions{})
	for _, err := range []error{readErr, listErr, store.Create(t.Context(), "file", nil), store.Delete(t.Context(), "file")} {
		if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), `bucket "lake" does not exist`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestListFollowsPagesFromAfter(t *testing.T) {
	const created = `"timeCreated":"2025-01-01T00:00:00Z"`
	pages := map[string]string{
		"":  `{"nextPageToken":"p","items":[{"name":"t/d/1",` + created + `},{"name":"t/d/2",` + created + `}]}`,
		"p": `{"nextPageToken":"q"}`,
		"q": `{"prefixes":["t/d/sub/"],"items":[{"name":"t/d/mark/",` + created + `}]}`,
	}
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if got := r.URL.Query().Get("startOffset"); got != "t/d/1" {
			t.Errorf("startOffset = %q", got)
		}
		_, _ = w.Write([]byte(pages[r.URL.Query().Get("pageToken")]))
	}))
	if got, err := remotetest.Names(t, store, logstore.ListOptions{Dir: "d", After: "d/1"}); got != "d/2 d/sub/" {
		t.Errorf("listed %q, %v", got, err)
	}
}

func TestAStreamThatHasBeenReadIsNotSentAgain(t *testing.T) {
	var sessions atomic.Int64
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/session" && sessions.Add(1) == 1:
			refuse(w, http.StatusServiceUnavailable, "later")
		case r.URL.Path != "/session":
			w.Header().Set("Location", "http://"+r.Host+"/session?upload_id="+remotetest.Secret)
		case strings.HasPrefix(r.Header.Get("Content-Range"), "bytes 0-"):
			w.Header().Set("X-Http-Status-Code-Override", "308")
		default:
			w.Header().Set("Location", r.URL.String())
			w.WriteHeader(http.StatusTemporaryRedirect) // a loop, whose error quotes the session's URL
		}
	}))
	remotetest.WantNoSecret(t, store.Put(t.Context(), "file", bytes.NewReader(make([]byte, remote.PartSize+1))))
	if sessions.Load() != 2 {
		t.Errorf("%d sessions, want the refused one and one more", sessions.Load())
	}
}

func TestDefaultCredentialsThatFailRejectTheWrite(t *testing.T) {
	var tokenRequests atomic.Int64
	endpoint := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if tokenRequests.Add(1); r.URL.Path != "/token" {
			t.Errorf("%s was requested without a token", r.URL.Path)
		}
		http.Error(w, "bad secret "+remotetest.Secret, http.StatusBadRequest)
	})
	setDefaultCredentials(t, endpoint)
	err := openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint}).Create(t.Context(), "file", nil)
	if !errors.Is(err, logstore.ErrRejected) || tokenRequests.Load() == 0 {
		t.Errorf("got %v after %d requests, want a rejection", err, tokenRequests.Load())
	}
	remotetest.WantNoSecret(t, err)
}

func TestBadLocationsAreRefused(t *testing.T) {
	opts := &gcs.Options{Endpoint: remotetest.Serve(t, http.NotFound), TokenSource: dummy}
	for _, location := range []string{"gs://", "gs://lake/../t", "s3://lake", "gs://me:SECRET@lake/t",
		"gs://me:dummy/SECRET@lake/t", "me:SECRET@lake/t", "gs://lake/t?X-Goog-Signature=SECRET", "gs://lake/t#access_token=SECRET"} {
		_, err := gcs.New(t.Context(), strings.ReplaceAll(location, "SECRET", remotetest.Secret), opts)
		remotetest.WantNoSecret(t, err)
	}
}

func TestAPolicyThatRefusesIsNotALostRace(t *testing.T) {
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"code":412,"errors":[{"reason":"orgPolicyConstraintFailed"}]}}`, http.StatusPreconditionFailed)
	}))
	if err := store.Create(t.Context(), "file", nil); !errors.Is(err, logstore.ErrRejected) || errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want a rejection", err)
	}
}

// setDefaultCredentials makes endpoint the token service, and the only metadata server.
func setDefaultCredentials(t *testing.T, endpoint string) {
	file := filepath.Join(t.TempDir(), "credentials.json")
	content := fmt.Appendf(nil, `{"type":"external_account_authorized_user","client_id":"id","client_secret":%q,`+
		`"refresh_token":%[1]q,"token_url":%q}`, remotetest.Secret, endpoint+"/token")
	if err := os.WriteFile(file, content, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)
	t.Setenv("GCE_METADATA_HOST", strings.TrimPrefix(endpoint, "http://"))
}

func TestATokenServiceThatStallsIsAnError(t *testing.T) {
	endpoint := remotetest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	setDefaultCredentials(t, endpoint)
	store := openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint, StallTimeout: 50 * time.Millisecond, RetryFor: -1})
	if err := store.Create(t.Context(), "file", nil); !errors.Is(err, logstore.ErrRejected) || !strings.Contains(err.Error(), "timed out") {
		t.Errorf("got %v", err)
	}
}

func TestAPublicBucketIsReadWithoutCredentialsAndAProjectCanPay(t *testing.T) {
	headers := make(chan http.Header, 1)
	endpoint := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		succeed(w, r)
	})
	setDefaultCredentials(t, endpoint)
	store := openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint, Anonymous: true, BillingProject: "payer"})
	if _, err := store.Stat(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	if got := <-headers; got.Get("Authorization") != "" || got.Get("X-Goog-User-Project") != "payer" {
		t.Errorf("sent %v", got)
	}
}

func TestACallersClientMakesNoSuccessOfARedirectedWrite(t *testing.T) {
	remotetest.WantRedirectedWritesToFail(t, func(endpoint string) logstore.Store {
		return openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint, HTTPClient: &http.Client{}, RetryFor: -1})
	})
}

// With Cache-Control: no-transform, a range is one of the compressed bytes.
func TestACompressedObjectResumesInItsContent(t *testing.T) {
	var content, stored bytes.Buffer
	for i := range 50_000 {
		content.Write(binary.BigEndian.AppendUint32(nil, uint32(i)*2654435761))
	}
	compressor := gzip.NewWriter(&stored)
	if _, err := compressor.Write(content.Bytes()); errors.Join(err, compressor.Close()) != nil {
		t.Fatal("cannot compress")
	}
	var requests atomic.Int64
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Goog-Generation", "1")
		w.Header().Set("Content-Encoding", "gzip")
		if requests.Add(1) == 1 {
			_, _ = w.Write(stored.Bytes()[:stored.Len()/2])
			panic(http.ErrAbortHandler)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(stored.Bytes()))
	}))
	if got, err := logstore.ReadAll(t.Context(), store, "file"); !bytes.Equal(got, content.Bytes()) || err != nil {
		t.Errorf("read %d other bytes, %v", len(got), err)
	}
}

func TestDefaultCredentialsAreLookedForByEachRequestUntilTheyAreFound(t *testing.T) {
	endpoint := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/token" {
			succeed(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"access_token":"dummy","expires_in":3600}`)
	})
	setDefaultCredentials(t, endpoint)
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(t.TempDir(), "missing.json"))
	store := openAt(t, "gs://lake/t", &gcs.Options{Endpoint: endpoint})
	if err := store.Create(t.Context(), "file", nil); !errors.Is(err, logstore.ErrRejected) || !strings.Contains(err.Error(), "find Google credentials") {
		t.Errorf("got %v", err)
	}
	setDefaultCredentials(t, endpoint)
	if _, err := store.Stat(t.Context(), "file"); err != nil {
		t.Error(err)
	}
}
