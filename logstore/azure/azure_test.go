package azure

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/remotetest"
	"github.com/delta/delta/logstore/storetest"
)

const (
	table = "abfss://lake@acct.dfs.core.windows.net/t"
	sas   = "sv=2020-01-01&sig=" + remotetest.Secret
)

// setEnv replaces the user's own settings, so that no test reaches the default credentials.
func setEnv(t *testing.T, pairs ...string) {
	for _, name := range []string{"CONNECTION_STRING", "ACCOUNT", "ACCOUNT_NAME", "KEY", "ACCOUNT_KEY", "SERVICE_ENDPOINT"} {
		t.Setenv("AZURE_STORAGE_"+name, "")
	}
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "?"+sas)
	for i := 0; i < len(pairs); i += 2 {
		t.Setenv("AZURE_STORAGE_"+pairs[i], pairs[i+1])
	}
}

func openAt(t *testing.T, location string, opts *Options) logstore.Store {
	t.Helper()
	store, err := New(t.Context(), location, opts)
	if err != nil {
		t.Fatal(err)
	}
	return store
}

func open(t *testing.T, endpoint string) logstore.Store {
	return openAt(t, table, &Options{Endpoint: endpoint})
}

func refuse(w http.ResponseWriter, status int, message string) {
	code := "Refused"
	if status == http.StatusPreconditionFailed {
		status, code = http.StatusConflict, "BlobAlreadyExists"
	}
	w.Header().Set("X-Ms-Error-Code", code)
	http.Error(w, message, status)
}

func succeed(w http.ResponseWriter, r *http.Request) {
	switch r.Method {
	case http.MethodPut:
		w.WriteHeader(http.StatusCreated)
	case http.MethodDelete:
		w.WriteHeader(http.StatusAccepted)
	case http.MethodGet:
		_, _ = io.WriteString(w, "<EnumerationResults><Blobs><Blob><Name>t/a</Name></Blob><Blob><Name>t/b</Name></Blob></Blobs></EnumerationResults>")
	}
}

func TestEmulator(t *testing.T) {
	endpoint := os.Getenv("DELTA_TEST_AZURE_ENDPOINT")
	if endpoint == "" {
		t.Skip("needs Azurite: run make interop")
	}
	setEnv(t, "KEY", "dGVzdGtleQ==")
	storetest.Run(t, func(t *testing.T) logstore.Store {
		return openAt(t, table+rand.Text(), &Options{Endpoint: endpoint})
	})
	remotetest.RunLarge(t, open(t, endpoint))

	files := open(t, endpoint)
	if _, err := files.(*store).blob("large").CreateSnapshot(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	if err := files.Delete(t.Context(), "large"); err != nil {
		t.Errorf("delete a blob that has a snapshot: %v", err)
	}
	if _, err := files.Stat(t.Context(), "large"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after its deletion: %v", err)
	}
}

func TestFaults(t *testing.T) {
	setEnv(t)
	remotetest.Run(t, remotetest.Cloud{
		Open: func(t *testing.T, endpoint string, s remote.Settings) logstore.Store {
			return openAt(t, table, &Options{Endpoint: endpoint, StallTimeout: s.StallTimeout, RetryFor: s.RetryFor, Logger: s.Logger})
		},
		Refuse: refuse, Succeed: succeed, Created: http.StatusCreated, PartSize: remote.PartSize,
		IsDownload:    func(r *http.Request) bool { return r.Method == http.MethodGet && !r.URL.Query().Has("comp") },
		IsConditional: func(r *http.Request) bool { return r.Header.Get("If-None-Match") == "*" },
		VersionHeader: "ETag", RangeHeader: "X-Ms-Range",
	})
}

func TestAMissingContainerIsNotAMissingFile(t *testing.T) {
	setEnv(t)
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-Ms-Error-Code", "ContainerNotFound")
		w.WriteHeader(http.StatusNotFound)
	}))
	_, readErr := logstore.ReadAll(t.Context(), store, "file")
	_, listErr := remotetest.Names(t, store, logstore.ListOptions{})
	for _, err := range []error{readErr, listErr, store.Create(t.Context(), "file", nil), store.Delete(t.Context(), "file")} {
		if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), `container "lake" does not exist`) {
			t.Errorf("got %v", err)
		}
	}
}

func TestDataLakeDirectoriesAreNotFiles(t *testing.T) {
	setEnv(t)
	pages := map[string]string{
		"": `<Blobs><Blob><Name>t/dir</Name><Metadata><hdi_isfolder>true</hdi_isfolder></Metadata></Blob></Blobs>` +
			`<NextMarker>p</NextMarker>`,
		"p": `<Blobs><Blob><Name>t/dir/file</Name></Blob></Blobs>`,
	}
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Get("include") == "metadata":
			_, _ = w.Write([]byte("<EnumerationResults>" + pages[query.Get("marker")] + "</EnumerationResults>"))
		case r.Header.Get("X-Ms-Range") != "":
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		default:
			w.Header().Set("X-Ms-Meta-Hdi_isfolder", "true")
		}
	}))
	if got, err := remotetest.Names(t, store, logstore.ListOptions{Recursive: true}); got != "dir/file" {
		t.Errorf("listed %q, %v", got, err)
	}
	for _, length := range []int64{-1, 0, 1} {
		if _, err := store.Get(t.Context(), "dir", 0, length); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("Get of %d bytes: %v", length, err)
		}
	}
}

func TestTheServiceSkipsNamesOnlyWithinOneDirectory(t *testing.T) {
	setEnv(t)
	starts := make(chan string, 1)
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		starts <- r.URL.Query().Get("startFrom")
		_, _ = w.Write([]byte("<EnumerationResults><Blobs/></EnumerationResults>"))
	}))
	for after, want := range map[string]string{"log/7": "t/log/7", "log/sub/7": "", "a": ""} {
		if _, err := remotetest.Names(t, store, logstore.ListOptions{Dir: "log", After: after}); err != nil {
			t.Fatal(err)
		}
		if got := <-starts; got != want {
			t.Errorf("after %s: startFrom = %q, want %q", after, got, want)
		}
	}
}

type failingCredential struct{}

func (failingCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{}, errors.New("AADSTS7000215: wrong secret " + remotetest.Secret)
}

func TestCredentialsThatFailRejectTheWrite(t *testing.T) {
	setEnv(t)
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	err := openAt(t, table, &Options{Endpoint: server.URL, Credential: failingCredential{}}).Create(t.Context(), "file", nil)
	if !errors.Is(err, logstore.ErrRejected) || !strings.Contains(err.Error(), "AADSTS7000215") {
		t.Errorf("got %v, want a rejection with its code", err)
	}
	remotetest.WantNoSecret(t, err)
}

func TestLocationsNameTheBlobEndpoint(t *testing.T) {
	for location, want := range map[string]string{
		table:         "https://acct.blob.core.windows.net/lake",
		"az://lake/t": "https://acct.blob.core.windows.net/lake",
		"abfs://lake@acct.dfs.core.chinacloudapi.cn": "https://acct.blob.core.chinacloudapi.cn/lake",
		"abfss://lake@acct.dfs.example.invalid/t":    "",
		"wasbs://lake@acct.blob.core.windows.net/t":  "https://acct.blob.core.windows.net/lake",
	} {
		at, err := parse(location)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := containerURL(at, "acct", ""); got != want {
			t.Errorf("%s is at %q (%v), want %q", location, got, err, want)
		}
	}
}

func TestBadSettingsAreRefusedAndNotQuoted(t *testing.T) {
	endpoint := remotetest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL.Path) })
	for _, test := range [][]string{
		{table + "?" + sas},
		{table + "&" + sas},
		{"abfss://lake:" + remotetest.Secret + "@acct.dfs.core.windows.net/t"},
		{"az://key:dummy/" + remotetest.Secret + "@lake/t"},
		{"az://lake/../t"},
		{table, "ACCOUNT", "other"},
		{table, "KEY", remotetest.Secret + "!"},
		{table, "SAS_TOKEN", remotetest.Secret},
		{table, "SERVICE_ENDPOINT", endpoint + "?" + sas},
		{table, "CONNECTION_STRING", remotetest.Secret},
		{table, "CONNECTION_STRING", "AccountName=other;BlobEndpoint=" + endpoint + ";SharedAccessSignature=" + sas},
	} {
		setEnv(t, append([]string{"SERVICE_ENDPOINT", endpoint}, test[1:]...)...)
		store, err := logstore.Open(t.Context(), test[0])
		if err == nil {
			if err = store.Create(t.Context(), "file", nil); !errors.Is(err, logstore.ErrRejected) || !strings.Contains(err.Error(), "AZURE_STORAGE_") {
				t.Errorf("%s: got %v, want a rejection that names the setting", test[1], err)
			}
		}
		remotetest.WantNoSecret(t, err)
	}
}

func TestABlobIsDeletedWithItsSnapshots(t *testing.T) {
	setEnv(t)
	var deleted atomic.Bool
	store := open(t, remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if deleted.Store(r.Header.Get("X-Ms-Delete-Snapshots") == "include"); deleted.Load() {
			succeed(w, r)
			return
		}
		w.Header().Set("X-Ms-Error-Code", "SnapshotsPresent")
		w.WriteHeader(http.StatusConflict)
	}))
	if err := store.Delete(t.Context(), "file"); err != nil || !deleted.Load() {
		t.Errorf("got %v", err)
	}
}

func TestAPublicContainerIsReadWithoutCredentials(t *testing.T) {
	setEnv(t)
	endpoint := remotetest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("sig") || r.Header.Get("Authorization") != "" {
			t.Errorf("%s is signed", r.URL.Path)
		}
		succeed(w, r)
	})
	if _, err := openAt(t, table, &Options{Endpoint: endpoint, Anonymous: true}).Stat(t.Context(), "a"); err != nil {
		t.Error(err)
	}
}

func TestAReadResumesWithACallersOwnClient(t *testing.T) {
	const content = "a file of more than ten bytes"
	serve := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", "1")
		r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
	endpoint := remotetest.ServeWithFault(t, remotetest.Faults(nil)["BodyIsCutOff"], 2, func(*http.Request) string { return "" }, serve)
	client, err := container.NewClientWithNoCredential(endpoint+"/lake", nil)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := logstore.ReadAll(t.Context(), openAt(t, table, &Options{Client: client}), "a"); string(got) != content {
		t.Errorf("read %q, %v", got, err)
	}
}
