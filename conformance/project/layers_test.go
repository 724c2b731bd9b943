package project_test

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const module = "github.com/delta/delta/"

// layers places a directory and all beneath it; the longest match counts.
var layers = map[string]int{
	"actions": 0, "logstore": 0,
	"internal/values/absent": 0, "internal/values/casts": 0, "internal/values/logical": 0, "internal/storeio/datafile": 0, "internal/base/fileperm": 0, "cmd/deltactl/internal/formula": 0, "internal/log/pin": 1, "internal/base/poison": 0,
	"internal/base/env": 0, "internal/sql/expr": 0, "internal/base/errs": 0, "internal/base/parallel": 0, "internal/log/logfile": 0,
	"internal/storeio/owner": 0, "cmd/deltactl/internal/sheetform": 0,
	"internal/parquetio": 0, "internal/base/redact": 0, "internal/base/spill": 0, "internal/storeio": 0, "internal/base/suggest": 0, "internal/base/telemetry": 0, "internal/values": 0,
	"checkpoint": 1, "internal/log/checkpointio": 1, "conflict": 1, "dv": 1, "stats": 1,
	"internal":  2,
	"deltalog":  3,
	"deltalog/": 4, "optimize": 4, "vacuum": 4, "deltalog/doctor": 4,
	"cmd": 5, "conformance": 5, "docs": 5, "cmd/deltactl/internal/input": 5, "cmd/deltactl/internal/output": 5, "internal/testkit/tabletest": 5,
	"internal/testkit/cases": 5, "internal/testkit/dynamotest": 5, "internal/testkit/s3test": 5, "internal/testkit/sample": 5,
}

func layerOf(t *testing.T, dir string) int {
	longest := ""
	for prefix := range layers {
		if strings.HasPrefix(dir, prefix) && len(prefix) > len(longest) {
			longest = prefix
		}
	}
	if longest == "" {
		t.Fatalf("%s is in no layer", dir)
	}
	return layers[longest]
}

func TestNoPackageImportsAHigherLayer(t *testing.T) {
	for dir, files := range sources(t) {
		for _, file := range files {
			for _, spec := range file.Imports {
				imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				if ours && layerOf(t, imported) > layerOf(t, dir) {
					t.Errorf("%s imports %s", dir, imported)
				}
			}
		}
	}
}

func TestTheArchitecturePageHasTheLayers(t *testing.T) {
	page := string(tt.Must(os.ReadFile(root + "/docs/architecture.md"))(t))
	listed := map[string]bool{}
	for _, row := range regexp.MustCompile(`(?m)^\| (\d) \|([^|]*)\|`).FindAllStringSubmatch(page, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(row[2], -1) {
			listed[name[1]] = true
			if layer := layerOf(t, name[1]); strconv.Itoa(layer) != row[1] {
				t.Errorf("%s is in layer %d, and the page says %s", name[1], layer, row[1])
			}
		}
	}
	for dir := range sources(t) {
		if strings.HasPrefix(dir, "internal/") && strings.Count(dir, "/") == 1 && !listed[dir] {
			t.Errorf("the page leaves out %s", dir)
		}
	}
}
