package main

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"
)

func TestFollowStartsWithTheCurrentRowsAndComparesFiles(t *testing.T) {
	table := newTable(t)
	mustRun(t, "id\n2\n3\n", "overwrite", table, "-")
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	reader, writer := io.Pipe()
	status := make(chan int, 1)
	go func() {
		status <- run(ctx, []string{"changes", table, "--follow", "--current-rows", "--diff", "--interval", "1ms", "--format", "jsonl"}, nil, writer, io.Discard)
		_ = writer.Close()
	}()
	lines := bufio.NewScanner(reader)
	for i, want := range []string{`{"id":2,"_change_type":"insert"`, `{"id":3,"_change_type":"insert"`, `{"id":3,"_change_type":"delete"`} {
		if i == 2 {
			mustRun(t, "", "delete", table, "--where", "id = 3")
		}
		if !lines.Scan() || !strings.HasPrefix(lines.Text(), want) {
			t.Fatalf("got %q, want %s", lines.Text(), want)
		}
	}
	if interrupt(); lines.Scan() || <-status != exitDone {
		t.Errorf("no clean end: %q", lines.Text())
	}
}
