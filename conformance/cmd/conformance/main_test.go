package main

import (
	"io"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAnyFailureExitsWith1(t *testing.T) {
	dir := t.TempDir()
	const passing = `{"table":"absent","features":["error"],"expect":{"error":"no-table"}}`
	for want, lines := range map[int][]string{
		0: {passing},
		1: {passing, strings.Replace(passing, "no-table", "corrupt-log", 1)},
	} {
		tt.Put(t, tt.Must(logstore.Local(dir))(t), "cases.jsonl", lines...)
		var out strings.Builder
		status := run(t.Context(), []string{dir}, &out, io.Discard)
		if status != want || strings.Count(out.String(), "FAIL") != want || !strings.Contains(out.String(), "\nerror         1  ") {
			t.Errorf("status %d, want %d:\n%s", status, want, &out)
		}
	}
}
