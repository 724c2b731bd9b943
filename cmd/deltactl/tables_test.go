package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/internal/testkit/cases"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestPublicTables(t *testing.T) {
	dir := os.Getenv("DELTA_TEST_TABLES")
	if dir == "" {
		t.Skip("DELTA_TEST_TABLES is not set")
	}
	for _, c := range tt.Must(cases.Load(dir))(t) {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			switch {
			case c.Expect.Error != "":
				checkRefusal(t, c)
			case c.Changes != nil:
				checkStream(t, c, "changes")
			default:
				checkSnapshot(t, c)
			}
		})
	}
}

func commandLine(c cases.Case, command, format string) []string {
	args := []string{command, c.Table, "--format", format}
	if c.Changes != nil {
		return append(args, "--from", fmt.Sprint(c.Changes.From), "--to", fmt.Sprint(c.Changes.To))
	} else if c.Version != nil {
		return append(args, "--version", fmt.Sprint(*c.Version))
	}
	return args
}

func checkRefusal(t *testing.T, c cases.Case) {
	formats := map[string]string{"describe": "json", "files": "jsonl", "scan": "arrow"}
	switch {
	case c.Changes != nil:
		formats = map[string]string{"changes": "arrow"}
	case c.Expect.Error == cases.MissingData:
		formats = map[string]string{"scan": "arrow"}
	case c.Expect.Error == cases.UnsupportedFeature:
		delete(formats, "describe")
	}
	for command, format := range formats {
		got := deltactl(t.Context(), nil, commandLine(c, command, format)...)
		if got.status != exitFailed || got.stderr == "" || strings.Contains(got.stderr, "internal error") {
			t.Errorf("%s: status %d, %s", command, got.status, got.stderr)
		}
	}
}

func checkStream(t *testing.T, c cases.Case, command string) {
	stream := mustRun(t, "", commandLine(c, command, "arrow")...)
	tt.OK(t, c.CheckRows(t.Context(), tt.Must(ipc.NewReader(strings.NewReader(stream)))(t)))
}

func checkSnapshot(t *testing.T, c cases.Case) {
	described := struct{ Version, NumFiles int64 }{-1, -1}
	tt.OK(t, json.Unmarshal([]byte(mustRun(t, "", commandLine(c, "describe", "json")...)), &described))
	var paths []string
	for line := range strings.Lines(mustRun(t, "", commandLine(c, "files", "jsonl")...)) {
		var file struct{ Path string }
		tt.OK(t, json.Unmarshal([]byte(line), &file))
		paths = append(paths, file.Path)
	}
	tt.OK(t, c.Expect.CheckFiles(described.Version, described.NumFiles, paths))
	if c.Expect.Data != "" {
		checkStream(t, c, "scan")
	}
	// A case without rows lacks its data files, or else has shredded variants.
	if slices.Contains(c.Features, "variantShredding") || c.Expect.Data != "" && slices.Contains(c.Features, "variant") {
		checkVariantsPrintAsJSON(t, c)
	}
}

func checkVariantsPrintAsJSON(t *testing.T, c cases.Case) {
	rows := 0
	for line := range strings.Lines(mustRun(t, "", commandLine(c, "scan", "jsonl")...)) {
		if rows++; !json.Valid([]byte(line)) || strings.Contains(line, `"metadata":`) || strings.Contains(line, `"typed_value":`) {
			t.Fatalf("row %d is printed as %.500s", rows, line)
		}
	}
	if count := mustRun(t, "", append(commandLine(c, "scan", "table"), "--count")...); count != fmt.Sprintln(rows) {
		t.Errorf("%d rows are printed, of %s", rows, count)
	}
}

func TestLocalTableMayNameFilesOutsideItself(t *testing.T) {
	source, clone := newTable(t), t.TempDir()
	first := filepath.Join("_delta_log", "00000000000000000000.json")
	log := string(tt.Must(os.ReadFile(filepath.Join(source, first)))(t))
	tt.OK(t, os.Mkdir(filepath.Join(clone, "_delta_log"), 0o755))
	log = strings.ReplaceAll(log, `"path":"`, `"path":"file://`+filepath.ToSlash(source)+"/")
	tt.OK(t, os.WriteFile(filepath.Join(clone, first), []byte(log), 0o644))
	for _, location := range []string{clone, "file://" + filepath.ToSlash(clone)} {
		if got := mustRun(t, "", "scan", location, "--format", "csv"); got != "id\n1\n" {
			t.Errorf("%s: got %q", location, got)
		}
	}
}
