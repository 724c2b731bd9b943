package project_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const module = "github.com/delta/delta/"

// layer is some folders, with all beneath them. Its packages may import each other.
type layer struct {
	folders []string
	// mayImport names the other layers that it builds on.
	mayImport string
}

var layers = map[string]layer{
	"base":       {[]string{"internal/base"}, ""},
	"syntax":     {[]string{"internal/sql/syntax"}, ""},
	"actions":    {[]string{"actions", "internal/log/logfile"}, "base syntax"},
	"store":      {[]string{"logstore", "internal/log/coordinator", "internal/log/managed", "internal/log/vended", "internal/base/telemetry"}, "base syntax actions"},
	"values":     {[]string{"internal/values", "internal/base/spill"}, "base syntax actions"},
	"parquet":    {[]string{"internal/parquetio"}, "base syntax actions values"},
	"storeio":    {[]string{"internal/storeio"}, "base syntax actions store parquet"},
	"protocol":   {[]string{"conflict", "dv", "stats"}, "base syntax actions store values storeio"},
	"sql":        {[]string{"internal/sql"}, "base syntax actions values"},
	"table":      {[]string{"internal/table"}, "base syntax actions values parquet protocol sql"},
	"log":        {[]string{"internal/log", "checkpoint"}, "base syntax actions store values parquet storeio protocol table"},
	"data":       {[]string{"internal/data"}, belowData},
	"engine":     {[]string{"internal/engine"}, belowData + " data"},
	"deltalog":   {[]string{"deltalog"}, belowData + " data engine"},
	"query":      {[]string{"internal/query"}, belowData + " data engine"},
	"operations": {[]string{"deltalog/*", "internal/catalog", "erase", "optimize", "vacuum"}, belowData + " data engine deltalog"},
	"statements": {[]string{"deltalog/query", "deltalog/check", "internal/statement"}, belowData + " data engine query deltalog operations"},
	"command":    {[]string{"cmd"}, belowData + " data engine query deltalog operations statements"},
	"examples":   {[]string{"docs"}, "actions store deltalog operations"},
	"tests":      {[]string{"conformance", "internal/testkit", "cmd/deltactl/internal/server/servertest"}, belowData + " engine deltalog operations statements command"},
}

const belowData = "base syntax actions store values parquet storeio protocol sql table log"

// layerOf returns the layer whose folder is nearest to a package.
func layerOf(t *testing.T, dir string) (name string) {
	longest := 0
	for candidate, l := range layers {
		for _, folder := range l.folders {
			parent := strings.TrimSuffix(folder, "/*")
			if (dir == folder || strings.HasPrefix(dir, parent+"/")) && len(folder) > longest {
				name, longest = candidate, len(folder)
			}
		}
	}
	if name == "" {
		t.Fatalf("%s is in no layer", dir)
	}
	return name
}

func TestEachPackageImportsOnlyWhatItsLayerMay(t *testing.T) {
	for dir, files := range sources(t) {
		own := layerOf(t, dir)
		allowed := append(strings.Fields(layers[own].mayImport), own)
		for _, file := range files {
			for _, spec := range file.Imports {
				imported, ours := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module)
				if ours && !slices.Contains(allowed, layerOf(t, imported)) {
					t.Errorf("%s, of the layer %s, imports %s", dir, own, imported)
				}
			}
		}
	}
}

func TestTheArchitecturePageHasEveryInternalPackage(t *testing.T) {
	page := string(tt.Must(os.ReadFile(root + "/docs/architecture.md"))(t))
	for dir := range sources(t) {
		if name, internal := strings.CutPrefix(dir, "internal/"); internal && !strings.Contains(name, "/generate/") && !strings.Contains(page, "`"+name+"`") {
			t.Errorf("the page leaves out %s", dir)
		}
	}
}
