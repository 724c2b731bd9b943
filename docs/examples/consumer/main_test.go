package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/rows"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestARestartResumesAfterTheCommittedOffset(t *testing.T) {
	location := t.TempDir()
	var queue, stored []string
	for i := range 90 {
		queue = append(queue, strconv.Itoa(i))
	}
	var out strings.Builder
	for _, arrived := range []int{70, 70, 90} {
		if err := run(t.Context(), location, queue[:arrived], &out); err != nil {
			t.Fatal(err)
		}
	}
	if want := "committed offsets 1 to 50\ncommitted offsets 51 to 70\ncommitted offsets 71 to 90\n"; out.String() != want {
		t.Errorf("printed %q", out.String())
	}
	table := tt.Must(deltalog.Open(t.Context(), location, nil))(t)
	for m, err := range rows.Scan[message](t.Context(), tt.Must(table.Latest(t.Context()))(t), nil) {
		stored = append(stored, tt.Must(m, err)(t).Body)
	}
	if !slices.Equal(stored, queue) {
		t.Errorf("stored %v", stored)
	}
}
