package main

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/delta/delta/internal/testkit/s3test"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"deltactl": main})
}

func TestScripts(t *testing.T) {
	server := s3test.Start(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, server.Env()...)
			// Under the race detector, each process would wait a second at its exit.
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "age": age, "cut": cut, "names": names, "private": private, "isprivate": isPrivate,
		},
	})
}

// exits runs a command and checks its status: exits 2 deltactl scan.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	if exit, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		status = exit.ExitCode()
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

type outcome struct {
	status         int
	stdout, stderr string
}

func deltactl(ctx context.Context, stdin io.Reader, args ...string) outcome {
	var stdout, stderr strings.Builder
	status := run(ctx, args, stdin, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func mustRun(t *testing.T, stdin string, args ...string) string {
	t.Helper()
	got := deltactl(t.Context(), strings.NewReader(stdin), args...)
	if got.status != exitDone {
		t.Fatalf("%v: %+v", args, got)
	}
	return got.stdout
}

func newTable(t *testing.T) string {
	t.Helper()
	table := filepath.Join(t.TempDir(), "table")
	mustRun(t, "id\n1\n", "append", table, "-")
	return table
}

// midway is input that calls do after its first rows have been read.
func midway(do func()) io.Reader {
	return io.MultiReader(strings.NewReader("id\n"+strings.Repeat("2\n", 500_000)), endAfter(sync.OnceFunc(do)))
}

type endAfter func()

func (do endAfter) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

func TestLosingToASchemaChangeExitsWith3(t *testing.T) {
	table := newTable(t)
	got := deltactl(t.Context(), midway(func() {
		deltactl(t.Context(), strings.NewReader("id,extra\n3,x\n"), "append", table, "-", "--merge-schema")
	}), "append", table, "-")
	if count := mustRun(t, "", "scan", table, "--count"); got.status != exitConflict || count != "2\n" {
		t.Errorf("got %+v, and %s rows", got, count)
	}
}

func TestInterruptCommitsNothing(t *testing.T) {
	table := newTable(t)
	ctx, cancel := context.WithCancel(t.Context())
	got := deltactl(ctx, midway(cancel), "append", table, "-")
	if count := mustRun(t, "", "scan", table, "--count"); got != (outcome{exitFailed, "", "deltactl: interrupted\n"}) || count != "1\n" {
		t.Errorf("got %+v, and %s rows", got, count)
	}
}

func TestInterruptDuringTheCommitExitsWith4(t *testing.T) {
	server := s3test.Start(t)
	for _, pair := range server.Env() {
		key, value, _ := strings.Cut(pair, "=")
		t.Setenv(key, value)
	}
	mustRun(t, "id\n1\n", "append", "s3://lake/t", "-")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "1.json") {
			cancel()
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(w, r)
	})
	if got := deltactl(ctx, strings.NewReader("id\n2\n"), "append", "s3://lake/t", "-"); got.status != exitUnknown || !strings.Contains(got.stderr, "unknown") {
		t.Errorf("got %+v", got)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	table := newTable(t)
	for _, args := range [][]string{{"scan", table}, {"scan", table, "--format", "arrow"}, {"append", table, "-"}} {
		reader, writer, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		_ = reader.Close()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), "deltactl", args...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader("id\n2\n"), writer, &stderr
		if err := errors.Join(cmd.Run(), writer.Close()); err != nil || stderr.Len() > 0 {
			t.Errorf("%v: %v, %s", args, err, &stderr)
		}
	}
}

type writerFunc func() error

func (f writerFunc) Write([]byte) (int, error) { return 0, f() }

func TestFailureToPrintDoesNotDisownACommit(t *testing.T) {
	table := newTable(t)
	full := writerFunc(func() error { return errors.New("disk full") })
	var stderr strings.Builder
	if status := run(t.Context(), []string{"append", table, "-"}, strings.NewReader("id\n2\n"), full, &stderr); status != exitDone ||
		!strings.Contains(stderr.String(), "warning: the command succeeded") {
		t.Errorf("append: status %d, %s", status, &stderr)
	}
	if status := run(t.Context(), []string{"scan", table}, nil, full, io.Discard); status != exitFailed {
		t.Errorf("scan: status %d", status)
	}
}

func TestPanicBecomesAnErrorWithItsStack(t *testing.T) {
	var stderr strings.Builder
	status := run(t.Context(), []string{"describe", newTable(t)}, nil, writerFunc(func() error { panic("boom") }), &stderr)
	message, stack, _ := strings.Cut(stderr.String(), "\n")
	if status != exitFailed || message != "deltactl: internal error: boom" || !strings.Contains(stack, "describe.go") {
		t.Errorf("status %d, %s", status, &stderr)
	}
}

// cut takes bytes off the end of a file: cut day.csv 3.
func cut(ts *testscript.TestScript, _ bool, args []string) {
	length, err := strconv.Atoi(args[1])
	ts.Check(err)
	ts.Check(os.Truncate(ts.MkAbs(args[0]), int64(len(ts.ReadFile(args[0]))-length)))
}
