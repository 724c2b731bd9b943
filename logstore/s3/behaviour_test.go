package s3_test

import (
	"bytes"
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/testkit/s3test"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/s3"
)

var twoParts = make([]byte, 17<<20)

func answerWithError(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>from the test</Message></Error>", code)
}

func completesUpload(r *http.Request) bool {
	return r.Method == http.MethodPost && r.URL.Query().Has("uploadId")
}

func TestEveryCallOutlastsSlowDown(t *testing.T) {
	server := s3test.Start(t)
	store := server.Store(t, "t")
	var requests atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1)%2 == 1 {
			answerWithError(w, r, http.StatusServiceUnavailable, "SlowDown")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	must(t, store.Create(t.Context(), "a", []byte("x")))
	must(t, store.Put(t.Context(), "b", strings.NewReader("y")))
	data, err := logstore.ReadAll(t.Context(), store, "a")
	objects, listErr := parallel.Collect(store.List(t.Context(), logstore.ListOptions{}))
	if err != nil || listErr != nil || string(data) != "x" || len(objects) != 2 {
		t.Fatalf("read %q, %v; listed %v, %v", data, err, objects, listErr)
	}
	must(t, store.Delete(t.Context(), "a", "b"))
}

func TestAnErrorInsideA200IsAnError(t *testing.T) {
	for _, body := range []string{"<Error><Code>InternalError</Code></Error>", " \n"} {
		server := s3test.Start(t)
		config := server.Config()
		config.RetryMaxAttempts = 2
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if completesUpload(r) {
				_, _ = io.WriteString(w, body)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		err := open(t, "s3://lake/t", s3.Options{Config: &config}).Put(t.Context(), "big", bytes.NewReader(twoParts))
		if err == nil || count(server, http.MethodPost, "uploadId") != 2 || count(server, http.MethodDelete, "uploadId") != 1 {
			t.Fatalf("with %q, got %v after %+v", body, err, server.Requests())
		}
	}
}

func TestAnUploadThatIsGoneSucceededOnlyIfItsFileIsThere(t *testing.T) {
	first, second := md5.Sum(twoParts[:16<<20]), md5.Sum(twoParts[16<<20:])
	ours := fmt.Sprintf(`"%x-2"`, md5.Sum(append(first[:], second[:]...)))
	for etag, landed := range map[string]bool{ours: true, `"0123-2"`: false} {
		server := s3test.Start(t)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case completesUpload(r):
				answerWithError(w, r, http.StatusNotFound, "NoSuchUpload")
			case r.Method == http.MethodHead:
				w.Header().Set("ETag", etag)
			default:
				next.ServeHTTP(w, r)
			}
		})
		if err := server.Store(t, "t").Put(t.Context(), "big", bytes.NewReader(twoParts)); (err == nil) != landed {
			t.Errorf("with the ETag %s: %v", etag, err)
		}
	}
}

func TestOnlyTheKeysThatFailedAreDeletedAgain(t *testing.T) {
	server := s3test.Start(t)
	store := server.Store(t, "t")
	must(t, store.Put(t.Context(), "b", strings.NewReader("x")))
	server.Reset()
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("delete") {
			_, _ = io.WriteString(w, "<DeleteResult><Error><Key>t/b</Key><Code>InternalError</Code></Error></DeleteResult>")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	must(t, store.Delete(t.Context(), "a", "b", "c"))
	if requests := server.Requests(); len(requests) != 2 || requests[1].Method != http.MethodDelete || requests[1].Key != "t/b" {
		t.Fatalf("%+v", requests)
	}
}

func TestExpiredCredentialsAreRenewedOnceAndNeverShown(t *testing.T) {
	server := s3test.Start(t)
	var issued, valid atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Header.Get("X-Amz-Security-Token") == fmt.Sprint("secret-token-", valid.Load()) {
			next.ServeHTTP(w, r)
		} else {
			answerWithError(w, r, http.StatusBadRequest, "ExpiredToken")
		}
	})
	config := server.Config()
	config.Credentials = aws.NewCredentialsCache(aws.CredentialsProviderFunc(func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: "dummy", SecretAccessKey: "secret-key", SessionToken: fmt.Sprint("secret-token-", issued.Add(1))}, nil
	}))
	store, err := s3.New(t.Context(), "s3://lake/t", &s3.Options{Config: &config})
	must(t, err)

	valid.Store(2)
	must(t, store.Create(t.Context(), "a", []byte("content")))
	valid.Store(3)
	if object, err := store.Stat(t.Context(), "a"); err != nil || object.Size != 7 {
		t.Fatalf("%+v, %v", object, err)
	}
	valid.Store(0)
	err = store.Create(t.Context(), "b", []byte("x"))
	if !errors.Is(err, logstore.ErrRejected) || !strings.Contains(err.Error(), "renew them") || strings.Contains(err.Error(), "secret") {
		t.Fatal(err)
	}
}

func TestEveryNewObjectAsksForTheEncryption(t *testing.T) {
	server := s3test.Start(t)
	var asked atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		const header = "X-Amz-Server-Side-Encryption"
		got := r.Header.Get(header) + " " + r.Header.Get(header+"-Aws-Kms-Key-Id") + " " + r.Header.Get(header+"-Bucket-Key-Enabled")
		starts := r.URL.Query().Has("uploads") || r.Method == http.MethodPut && !r.URL.Query().Has("uploadId")
		if starts != (got == "aws:kms alias/lake true") {
			t.Errorf("%s %s has %q", r.Method, r.URL, got)
		} else if starts {
			asked.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	store, err := s3.New(t.Context(), "s3://lake/t", &s3.Options{
		Config: new(server.Config()), Encryption: s3.Encryption{KMSKeyID: "alias/lake", BucketKey: true},
	})
	must(t, err)
	must(t, store.Create(t.Context(), "a", []byte("x")))
	must(t, store.Put(t.Context(), "big", bytes.NewReader(twoParts)))
	if asked.Load() < 2 {
		t.Fatalf("%d requests asked", asked.Load())
	}
}

// A directory bucket lists in no order, and refuses StartAfter.
func TestADirectoryBucketIsListedWithoutStartAfter(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Has("session"):
			_, _ = io.WriteString(w, `<CreateSessionResult><Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>b</SecretAccessKey>
				<SessionToken>c</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></CreateSessionResult>`)
		case query.Has("start-after"):
			answerWithError(w, r, http.StatusNotImplemented, "NotImplemented")
		default:
			_, _ = io.WriteString(w, `<ListBucketResult><Contents><Key>t/log/3</Key></Contents><Contents><Key>t/log/1</Key></Contents>
				<Contents><Key>t/log/2</Key></Contents></ListBucketResult>`)
		}
	}))
	defer server.Close()
	config := s3test.Start(t).Config()
	config.BaseEndpoint = &server.URL
	for _, location := range []string{"s3://lake--use1-az4--x-s3/t", "s3://point--use1-az4--xa-s3/t"} {
		store := open(t, location, s3.Options{Config: &config})
		objects, err := parallel.Collect(store.List(t.Context(), logstore.ListOptions{Dir: "log", After: "log/1"}))
		if must(t, err); !slices.Equal(objects, []logstore.Object{{Name: "log/3"}, {Name: "log/2"}}) {
			t.Fatalf("%+v", objects)
		}
	}
}
