package main

import (
	"strings"
	"testing"
)

func TestEachRunAddsEveryClick(t *testing.T) {
	location := t.TempDir()
	for _, want := range []string{"1000 clicks in ", "2000 clicks in "} {
		var out strings.Builder
		if err := run(t.Context(), location, &out); err != nil || !strings.HasPrefix(out.String(), want) {
			t.Fatalf("got %q, %v; want %q", out.String(), err, want)
		}
	}
}
