package s3_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
	"github.com/delta/delta/logstore/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, location string, opts s3.Options) logstore.Store {
	t.Helper()
	store, err := s3.New(t.Context(), location, &opts)
	must(t, err)
	return store
}

// setEnv makes the standard settings those of server, and then adds pairs such as KEY=value.
func setEnv(t *testing.T, server *s3test.Server, pairs ...string) {
	for _, pair := range append(server.Env(), pairs...) {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
}

func count(server *s3test.Server, method, parameter string) (n int) {
	for _, r := range server.Requests() {
		if r.Method == method && (parameter == "" || r.Query.Has(parameter)) {
			n++
		}
	}
	return n
}

func TestContract(t *testing.T) {
	for name, prefix := range map[string]string{"Prefix": "some dir/table", "BucketRoot": ""} {
		t.Run(name, func(t *testing.T) {
			storetest.Run(t, func(t *testing.T) logstore.Store { return s3test.Start(t).Store(t, prefix) })
		})
	}
}

func TestOpenUsesTheEnvironment(t *testing.T) {
	server := s3test.Start(t)
	for _, pair := range server.Env() {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, strings.Replace(value, "127.0.0.1", "localhost", 1))
	}
	must(t, server.Store(t, "t").Put(t.Context(), "file", strings.NewReader("x")))
	for _, location := range []string{"s3://lake/t", "s3a://lake/t"} {
		store, err := logstore.Open(t.Context(), location+"/")
		must(t, err)
		if data, err := logstore.ReadAll(t.Context(), store, "file"); string(data) != "x" || store.URL() != location {
			t.Errorf("%s holds %q, %v", store.URL(), data, err)
		}
	}
}

func TestBadLocationsAreRefused(t *testing.T) {
	cfg := s3test.Start(t).Config()
	for _, location := range []string{"s3://", "s3:///t", "lake/t", "s3://lake/../t", "s3://key:hunter2@lake/t",
		"s3://key:dummy/hunter2@lake/t", "s3://key:hunter2//x@lake/t", "key:hunter2@lake/t",
		"s3://lake/t?X-Amz-Signature=hunter2", "s3://lake?X-Amz-Credential=hunter2", "s3a://lake/t?a=b&Signature=hunter2"} {
		if _, err := s3.New(t.Context(), location, &s3.Options{Config: &cfg}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("New(%q) = %v", location, err)
		}
	}
}

func TestAPrefixMayHoldAQuestionMark(t *testing.T) {
	server := s3test.Start(t)
	must(t, server.Store(t, "why?/a=b").Put(t.Context(), "file", strings.NewReader("x")))
	if key := server.Requests()[0].Key; key != "why?/a=b/file" {
		t.Errorf("wrote %s", key)
	}
}

func TestABadEndpointIsRefusedAndNotQuoted(t *testing.T) {
	server := s3test.Start(t)
	host := strings.TrimPrefix(server.URL, "http://")
	for _, endpoint := range []string{"http://me:hunter2/x@" + host, "http://me:a hunter2@" + host, "me:hunter2@" + host, server.URL + "?key=hunter2"} {
		setEnv(t, server, "AWS_ENDPOINT_URL_S3="+endpoint)
		if _, err := logstore.Open(t.Context(), "s3://lake/t"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with %s: %v", endpoint, err)
		}
	}
}

func TestMissingBucketIsNotAMissingFile(t *testing.T) {
	cfg := s3test.Start(t).Config()
	store, err := s3.New(t.Context(), "s3://absent/t", &s3.Options{Config: &cfg})
	must(t, err)
	_, err = store.Get(t.Context(), "file", 0, -1)
	if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), `the bucket "absent" does not exist`) {
		t.Errorf("got %v", err)
	}
}

func TestListAndDeleteGoByPages(t *testing.T) {
	const files = 1100
	server := s3test.Start(t)
	store := server.Store(t, "t")
	names := make([]string, files)
	for i := range names {
		names[i] = fmt.Sprintf("log/%05d", i)
		must(t, store.Put(t.Context(), names[i], strings.NewReader("x")))
	}
	list := func(after string, wantFiles, wantPages int) {
		t.Helper()
		server.Reset()
		n := 0
		for _, err := range store.List(t.Context(), logstore.ListOptions{Dir: "log", After: after}) {
			must(t, err)
			n++
		}
		if pages := count(server, http.MethodGet, ""); n != wantFiles || pages != wantPages {
			t.Errorf("after %q: %d files in %d pages, want %d in %d", after, n, pages, wantFiles, wantPages)
		}
	}
	list("", files, 2)
	list(names[files-11], 10, 1)
	must(t, store.Delete(t.Context(), names...))
	if n := count(server, http.MethodPost, "delete"); n != 2 {
		t.Errorf("%d delete requests, want 2", n)
	}
	list("", 0, 1)
}

func TestDeleteReportsAFailedKey(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, `<DeleteResult><Error><Key>t/b</Key><Code>AccessDenied</Code></Error></DeleteResult>`)
	})
	err := server.Store(t, "t").Delete(t.Context(), "a", "b")
	if !strings.Contains(fmt.Sprint(err), "s3://lake/t/b: S3 answered AccessDenied") {
		t.Errorf("got %v", err)
	}
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func TestLargeFilesGoInParts(t *testing.T) {
	data := randomBytes(17 << 20)
	for name, r := range map[string]io.Reader{"InMemory": bytes.NewReader(data), "Stream": bytes.NewBuffer(data)} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t)
			store := server.Store(t, "t")
			must(t, store.Put(t.Context(), "big", r))
			if n := count(server, http.MethodPut, "partNumber"); n != 2 {
				t.Errorf("%d parts, want 2", n)
			}
			if got, err := logstore.ReadAll(t.Context(), store, "big"); !bytes.Equal(got, data) {
				t.Errorf("read %d other bytes, %v", len(got), err)
			}
		})
	}
}

func TestFailedUploadIsAborted(t *testing.T) {
	server := s3test.Start(t)
	store := server.Store(t, "t")
	broken := errors.New("broken source")
	err := store.Put(t.Context(), "big", io.MultiReader(bytes.NewReader(make([]byte, 17<<20)), iotest.ErrReader(broken)))
	if aborts := count(server, http.MethodDelete, "uploadId"); !errors.Is(err, broken) || aborts != 1 {
		t.Errorf("got %v and %d aborts", err, aborts)
	}
	if _, err := store.Stat(t.Context(), "big"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("Stat = %v", err)
	}
}

func TestBrokenDownloadResumes(t *testing.T) {
	server := s3test.Start(t)
	store := server.Store(t, "t")
	data := randomBytes(100_000)
	must(t, store.Put(t.Context(), "file", bytes.NewReader(data)))
	var gets atomic.Int32
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if gets.Add(1) > 2 {
			next.ServeHTTP(w, r)
			return
		}
		whole := httptest.NewRecorder()
		next.ServeHTTP(whole, r)
		maps.Copy(w.Header(), whole.Header())
		_, _ = w.Write(whole.Body.Bytes()[:30_000])
	})
	if got, err := logstore.ReadAll(t.Context(), store, "file"); !bytes.Equal(got, data) || gets.Load() != 3 {
		t.Errorf("read %d bytes in %d requests, %v", len(got), gets.Load(), err)
	}
}
