package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/delta/delta/internal/testkit/s3test"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func startS3(t *testing.T) *s3test.Server {
	server := s3test.Start(t)
	for _, setting := range server.Env() {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	return server
}

func TestRacingRunsLoadEachFileOnce(t *testing.T) {
	dir, table := t.TempDir(), filepath.Join(t.TempDir(), "table")
	for round := range 3 {
		var runs sync.WaitGroup
		for i := range 4 {
			name := fmt.Sprintf("%d%d.csv", round, i)
			tt.OK(t, os.WriteFile(filepath.Join(dir, "."+name), fmt.Appendf(nil, "n\n%d\n", 4*round+i), 0o600))
			tt.OK(t, os.Rename(filepath.Join(dir, "."+name), filepath.Join(dir, name)))
			runs.Go(func() {
				if got := deltactl(t.Context(), nil, "append", table, dir, "--new-files-only"); got.status != exitDone {
					t.Errorf("%+v", got)
				}
			})
		}
		runs.Wait()
	}
	tt.Same(t, strings.Fields(mustRun(t, "", "scan", table, "--format", "csv"))[1:], tt.Numbers(0, 12)...)
}

func TestARunThatLosesItsFilesToAnotherLoadsTheRest(t *testing.T) {
	server := startS3(t)
	landing := server.Store(t, "in")
	tt.Put(t, landing, "a.csv", "n", "1")
	tt.Put(t, landing, "b.csv", "n", "2")
	mustRun(t, "", "create", "s3://lake/t", "--schema", "n INT")
	var overtaken atomic.Bool
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "01.json") && !overtaken.Swap(true) {
			deltactl(t.Context(), nil, "append", "s3://lake/t", "s3://lake/in/a.csv", "--new-files-only")
		}
		next.ServeHTTP(w, r)
	})
	if got := mustRun(t, "", "append", "s3://lake/t", "s3://lake/in", "--new-files-only"); !strings.Contains(got, "1 new file, and 1 loaded before") {
		t.Error(got)
	}
	tt.Holds(t, tt.Open(t, server.Store(t, "t")), "1", "2")
}

func TestARunThatDiesAtItsCommitIsSafeToRepeat(t *testing.T) {
	server := startS3(t)
	tt.Put(t, server.Store(t, "in"), "a.csv", "n", "1")
	for _, lands := range []bool{false, true} {
		name := fmt.Sprint("t-", lands)
		args := []string{"append", "s3://lake/" + name, "s3://lake/in", "--new-files-only", "--retry-for", "0"}
		mustRun(t, "", "create", args[1], "--schema", "n INT")
		var dead atomic.Bool
		server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "01.json") && !dead.Swap(true) && lands {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			if dead.Load() {
				http.Error(w, "", http.StatusInternalServerError)
				return
			}
			next.ServeHTTP(w, r)
		})
		if got := deltactl(t.Context(), nil, args...); got.status == exitDone {
			t.Fatalf("%+v", got)
		}
		server.Intercept(nil)
		mustRun(t, "", args...)
		tt.Holds(t, tt.Open(t, server.Store(t, name)), "1")
	}
}

func TestAFileThatChangesWhileItIsReadIsNotNoted(t *testing.T) {
	server := startS3(t)
	landing := server.Store(t, "in")
	tt.Put(t, landing, "a.csv", "n", "1")
	var reads atomic.Int64
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "a.csv") && reads.Add(1) == 2 {
			tt.Put(t, landing, "a.csv", "n", "2")
		}
		next.ServeHTTP(w, r)
	})
	table := newTableOf(t, "n INT")
	if got := deltactl(t.Context(), nil, "append", table, "s3://lake/in", "--new-files-only"); !strings.Contains(got.stderr, "changed while it was read") {
		t.Errorf("%+v", got)
	}
	mustRun(t, "", "append", table, "s3://lake/in", "--new-files-only")
	tt.Same(t, strings.Fields(mustRun(t, "", "scan", table, "--format", "csv")), "n", "2")
}

func newTableOf(t *testing.T, columns string) string {
	table := filepath.Join(t.TempDir(), "table")
	mustRun(t, "", "create", table, "--schema", columns)
	return table
}

func TestLargeObjectsLoadWithoutTheRightToList(t *testing.T) {
	server := startS3(t)
	var rows strings.Builder
	for range 3000 {
		rows.WriteString("\nx")
		for range 200 {
			rows.WriteString(rand.Text())
		}
	}
	source := newTableOf(t, "text STRING")
	mustRun(t, "text"+rows.String()+"\n", "append", source, "-")
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.URL.Query().Has("list-type") || r.Header.Get("X-Amz-Request-Payer") == "" {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	for _, url := range []string{"s3://lake/big/a.csv", "s3://lake/big/a.parquet"} {
		table := newTableOf(t, "text STRING")
		mustRun(t, "", "scan", source, "-o", url, "--requester-pays")
		mustRun(t, "", "append", table, url, "--requester-pays")
		if mustRun(t, "", "scan", table, "--format", "csv") != "text"+rows.String()+"\n" {
			t.Errorf("%s loads as other rows", url)
		}
	}
}
