package s3_test

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/internal/remote"
	"github.com/delta/delta/logstore/internal/remote/remotetest"
	"github.com/delta/delta/logstore/s3"
)

func succeed(w http.ResponseWriter, r *http.Request) {
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		_, _ = io.WriteString(w, "<ListBucketResult><Contents><Key>t/a</Key></Contents><Contents><Key>t/b</Key></Contents></ListBucketResult>")
	case query.Has("uploads"):
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case completesUpload(r):
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult><ETag>1</ETag></CompleteMultipartUploadResult>")
	case query.Has("delete"):
		_, _ = io.WriteString(w, "<DeleteResult></DeleteResult>")
	}
}

func TestFaults(t *testing.T) {
	remotetest.Run(t, remotetest.Cloud{
		Open: func(t *testing.T, endpoint string, s remote.Settings) logstore.Store {
			config := aws.Config{BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("dummy", "dummy", remotetest.Secret)}
			return open(t, "s3://lake/t", s3.Options{Config: &config, StallTimeout: s.StallTimeout, RetryFor: s.RetryFor, Logger: s.Logger})
		},
		Refuse: func(w http.ResponseWriter, status int, message string) {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "<Error><Code>Refused</Code><Message>")
			_ = xml.EscapeText(w, []byte(message))
			_, _ = io.WriteString(w, "</Message></Error>")
		},
		Succeed: succeed, Created: http.StatusOK, PartSize: 16 << 20,
		IsDownload:    func(r *http.Request) bool { return r.Method == http.MethodGet && !r.URL.Query().Has("list-type") },
		IsConditional: func(r *http.Request) bool { return r.Header.Get("If-None-Match") == "*" },
		VersionHeader: "ETag", RangeHeader: "Range",
	})
}

func TestATruncatedListingWithoutATokenIsAnError(t *testing.T) {
	server := s3test.Start(t)
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		_, _ = io.WriteString(w, "<ListBucketResult><IsTruncated>true</IsTruncated><Contents><Key>t/a</Key></Contents></ListBucketResult>")
	})
	store := open(t, "s3://lake/t", s3.Options{Config: new(server.Config()), RetryFor: -1})
	if objects, err := parallel.Collect(store.List(t.Context(), logstore.ListOptions{})); !strings.Contains(fmt.Sprint(err), "truncated") {
		t.Errorf("listed %v, %v", objects, err)
	}
}

// The commit loop tries ten times, and reads the version after each.
func TestACommitSpendsTheLimitOnce(t *testing.T) {
	busy := func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	}
	silent := func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	for name, test := range map[string]struct{ write, read remote.Sender }{
		"WritesAreThrottled": {write: busy}, "WritesStall": {write: silent}, "AllIsThrottled": {busy, busy}, "AllStalls": {silent, silent},
	} {
		t.Run(name, func(t *testing.T) {
			server := s3test.Start(t)
			synctest.Test(t, func(t *testing.T) {
				config := server.Config()
				config.HTTPClient = remote.Sender(func(r *http.Request) (*http.Response, error) {
					if isCommit := strings.HasSuffix(r.URL.Path, logfile.CommitName(1)); isCommit && r.Method == http.MethodPut {
						return test.write(r)
					} else if isCommit && test.read != nil {
						return test.read(r)
					}
					return serveInMemory(server, r), nil
				})
				store := open(t, "s3://lake/t", s3.Options{Config: &config, Logger: slog.New(slog.DiscardHandler)})
				tx := tt.Must(tt.Create(t, store, "id BIGINT").Begin(t.Context()))(t)
				tx.Add(&actions.Add{Path: "a.parquet", Size: 1})
				began := time.Now()
				_, err := tx.Commit(t.Context(), nil)
				if took := time.Since(began); !errors.As(err, new(*deltalog.UnknownOutcomeError)) || took < 4*time.Minute || took > 5*time.Minute+10*time.Second {
					t.Errorf("after %v: %v", took, err)
				}
			})
		})
	}
}

func serveInMemory(server http.Handler, r *http.Request) *http.Response {
	r = r.Clone(r.Context())
	if r.Header.Set("Content-Length", fmt.Sprint(r.ContentLength)); r.Body == nil {
		r.Body = http.NoBody
	}
	reply := httptest.NewRecorder()
	server.ServeHTTP(reply, r)
	return reply.Result()
}

func TestAFailureOfTheCredentialsIsNotOneOfTheFile(t *testing.T) {
	server := s3test.Start(t)
	stalling := remotetest.Serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	missing := remotetest.Serve(t, http.NotFound)
	for name, settings := range map[string][]string{
		"NotFound":    {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + missing},
		"Stalls":      {"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + stalling},
		"NoTokenFile": {"AWS_ROLE_ARN=arn:aws:iam::1:role/r", "AWS_WEB_IDENTITY_TOKEN_FILE=" + filepath.Join(t.TempDir(), "absent")},
	} {
		t.Run(name, func(t *testing.T) {
			setEnv(t, server, append(settings, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI=")...)
			_, err := open(t, "s3://lake/t", s3.Options{StallTimeout: 100 * time.Millisecond}).Stat(t.Context(), "file")
			if errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), "credentials") || len(server.Requests()) > 0 {
				t.Errorf("got %v after %v", err, server.Requests())
			}
		})
	}
}

func TestACallersClientMakesNoSuccessOfARedirectedWrite(t *testing.T) {
	remotetest.WantRedirectedWritesToFail(t, func(endpoint string) logstore.Store {
		config := s3test.Start(t).Config()
		config.BaseEndpoint, config.HTTPClient = &endpoint, &http.Client{}
		return open(t, "s3://lake/t", s3.Options{Config: &config, RetryFor: -1})
	})
}
