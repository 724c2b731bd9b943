package main

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// writerThat is standard output that does something at each write.
type writerThat func(p []byte) (int, error)

func (w writerThat) Write(p []byte) (int, error) { return w(p) }

func TestAnInterruptEndsAnEndlessQueryAndLeavesNoSpillFile(t *testing.T) {
	// The subquery is larger than the memory, and the first row is printed only once it has been spilled.
	const sql = "WITH w AS (SELECT id FROM range(1000000) ORDER BY -id) SELECT * FROM w UNION ALL SELECT * FROM w UNION ALL SELECT * FROM range(1000000000000000)"
	temporary := filepath.Join(t.TempDir(), "spill")
	for _, name := range []string{"TMPDIR", "TMP"} {
		t.Setenv(name, temporary)
	}
	if got := deltactl(t.Context(), nil, "sql", sql, "--memory", "4mb"); !strings.Contains(got.stderr, "spill") {
		t.Fatalf("without the directory, got %.200v", got.stderr)
	}
	if err := os.Mkdir(temporary, 0o700); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var stderr strings.Builder
	status := run(ctx, []string{"sql", sql, "--memory", "4mb", "--format", "csv"}, nil, writerThat(func(p []byte) (int, error) {
		cancel()
		return len(p), nil
	}), &stderr)
	if left, _ := os.ReadDir(temporary); status != exitFailed || stderr.String() != "deltactl: interrupted\n" || len(left) > 0 {
		t.Errorf("got status %d, %q, and the files %v", status, stderr.String(), left)
	}
	open, _ := filepath.Glob("/proc/self/fd/*")
	for _, descriptor := range open {
		if file, _ := os.Readlink(descriptor); strings.HasPrefix(file, temporary) {
			t.Errorf("%s is still open", file)
		}
	}
}

func TestAnInterruptEndsTheWaitForStatements(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	silent, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	if got := deltactl(ctx, io.MultiReader(endAfter(cancel), silent), "sql"); got != (outcome{exitFailed, "", "deltactl: interrupted\n"}) {
		t.Errorf("got %+v", got)
	}
}

func TestAStatementThatLosesToARivalExitsWith3(t *testing.T) {
	table := newTable(t)
	got := deltactl(t.Context(), midway(func() { deltactl(t.Context(), nil, "sql", "INSERT INTO t VALUES (3)", "--table", "t="+table) }),
		"sql", "SELECT 1; INSERT OVERWRITE t SELECT * FROM '-'", "--table", "t="+table)
	if count := mustRun(t, "", "scan", table, "--count"); got.status != exitConflict || !strings.Contains(got.stderr, "statement 2 of 2") || count != "2\n" {
		t.Errorf("got %+v, and %s rows", got, count)
	}
}

func TestAClosedPipeNeitherStopsAScriptNorHidesItsFailure(t *testing.T) {
	table := newTable(t)
	closed := writerThat(func([]byte) (int, error) { return 0, syscall.EPIPE })
	status := run(t.Context(), []string{"sql", "SELECT 1; INSERT INTO t VALUES (2); INSERT INTO t VALUES ('x')", "--table", "t=" + table}, nil, closed, io.Discard)
	if count := mustRun(t, "", "scan", table, "--count"); status != exitFailed || count != "2\n" {
		t.Errorf("got status %d, and %s rows", status, count)
	}
}

func TestAStatementMayStartWithAComment(t *testing.T) {
	for _, comment := range []string{"-- report", "--report", "-----", "--=====", "-- a=b", "--"} {
		if got := mustRun(t, "", "sql", comment+"\nSELECT 1 a", "--format", "csv"); got != "a\n1\n" {
			t.Errorf("after %q, got %q", comment, got)
		}
	}
	if got := mustRun(t, "a,b\n\"--\nx\",y\n", "sql", "--null", "--\nx", "--format=csv", "--\nSELECT count(a) n FROM '-'", "--quoted-newlines"); got != "n\n0\n" {
		t.Errorf("with a flag's value that looks like one, got %q", got)
	}
}

func TestSQLInAFileIsReadInItsEncodingOrRefused(t *testing.T) {
	for saved, want := range map[string]string{
		"SELECT 'K\xc3\xb6ln' = 'Köln'":                            "true",
		"\xff\xfeS\x00E\x00L\x00E\x00C\x00T\x00'\x00\xf6\x00'\x00": "ö",
		"SELECT 1;\r\nSELECT 'K\xf6ln'":                            "line 2 of the SQL is not UTF-8",
	} {
		if got := deltactl(t.Context(), strings.NewReader(saved), "sql", "--format", "csv"); !strings.Contains(got.stdout+got.stderr, want) {
			t.Errorf("%q gives %+v", saved, got)
		}
	}
}
