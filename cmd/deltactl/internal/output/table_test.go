package output_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/values"
)

func printRow(t *testing.T, sink output.Sink, ddl string, row ...any) string {
	t.Helper()
	columns, err := schema.Parse(ddl)
	must(t, err)
	var text strings.Builder
	sink.W = &text
	rows, err := sink.Rows(columns)
	must(t, err)
	arrays := make([]arrow.Array, len(row))
	for i, value := range row {
		arrays[i] = values.Array(columns[i].Type, value)
	}
	must(t, errors.Join(rows.Write(arrays, 1), rows.Close()))
	return text.String()
}

func TestATableFitsItsWidthWithoutCuttingNumbers(t *testing.T) {
	for width, want := range map[int]string{
		50: "a   b                          n\n--  --------------------  ------\nab  東京東京東京東京東京  123456\n",
		26: "a   b                    n\n--  --------------  ------\nab  東京東京東京…   123456\n",
		22: "a   b\n--  ------------------\nab  東京東京東京東京…\n--wide shows 1 more c…\n",
	} {
		got := printRow(t, output.Sink{Width: width}, "a STRING, b STRING, n INT", "ab", strings.Repeat("東京", 5), int64(123456))
		if got != want {
			t.Errorf("width %d:\n%s\nwant\n%s", width, got, want)
		}
	}
}

func TestColourComesFromTheTableAndNeverFromData(t *testing.T) {
	got := printRow(t, output.Sink{Colour: true}, "a STRING, b INT", "\x1b[31m", nil)
	if !strings.HasPrefix(got, "\x1b[1ma\x1b[0m") || !strings.HasSuffix(got, "\\u001b[31m  \x1b[2mNULL\x1b[0m\n") {
		t.Errorf("got %q", got)
	}
	t.Setenv("TERM", "xterm")
	for value, want := range map[string]bool{"": true, "1": false} {
		if t.Setenv("NO_COLOR", value); output.WantsColour() != want {
			t.Errorf("NO_COLOR=%s is not honoured", value)
		}
	}
}
