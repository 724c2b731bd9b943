package project_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/log/logfile"
	"github.com/delta/delta/internal/table/features"
	"github.com/delta/delta/internal/table/property"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const protocolPage = root + "/docs/reference/protocol.md"

func TestProtocolPageListsEveryFeature(t *testing.T) {
	var rows []string
	for _, feature := range features.All {
		names, writable := "`"+feature.Name+"`", "no"
		if feature.Preview {
			names += ", `" + feature.Name + "-preview`"
		}
		if feature.Writable {
			writable = "yes"
		}
		rows = append(rows, fmt.Sprintf("| %s | yes | %s |\n", names, writable))
	}
	slices.Sort(rows)
	const header = "| Feature | Read | Write |\n|---|---|---|\n"
	want := header + strings.Join(rows, "")

	page := string(tt.Must(os.ReadFile(protocolPage))(t))
	got := regexp.MustCompile(regexp.QuoteMeta(header) + `(\|.*\n)*`).FindString(page)
	if *update && got != "" {
		tt.OK(t, os.WriteFile(protocolPage, []byte(strings.Replace(page, got, want, 1)), 0o644))
	} else if got != want {
		t.Fatalf("docs/reference/protocol.md is out of date; run this test with -update to write:\n%s", want)
	}
}

func TestProtocolPageHasTheDefaultsAndLimits(t *testing.T) {
	page := string(tt.Must(os.ReadFile(protocolPage))(t))
	rows := regexp.MustCompile("(?m)^\\| `(delta\\.[^`]+)` \\|([^|]*)\\|").FindAllStringSubmatch(page, -1)
	if len(rows) == 0 {
		t.Fatal("no table of properties")
	}
	for _, row := range rows {
		key := tt.Must(property.Spell(row[1]))(t)
		if want := (property.Map{}).Text(key); key != row[1] || strings.Trim(row[2], " `") != want {
			t.Errorf("%s: want %s with the default %q", row[0], key, want)
		}
	}
	for _, limit := range []string{
		fmt.Sprintf("schema | %d levels", deepestSchema()), fmt.Sprintf("log | %d MiB", logfile.MaxLineBytes>>20),
	} {
		if !strings.Contains(page, limit) {
			t.Errorf("the page does not say %q", limit)
		}
	}
}

// deepestSchema returns how many arrays a valid column can have inside each other.
func deepestSchema() (levels int) {
	for column := (schema.Type{Kind: schema.Long}); ; levels++ {
		column = schema.Type{Kind: schema.Array, Elem: new(column)}
		if (schema.Schema{{Name: "a", Type: column}}).Validate() != nil {
			return levels
		}
	}
}
