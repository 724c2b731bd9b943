package output_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/values"
)

var columns = schema.Schema{
	{Name: "id", Type: schema.Type{Kind: schema.Long}, Nullable: true},
	{Name: "a,b", Type: schema.Type{Kind: schema.String}, Nullable: true},
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(t *testing.T, format output.Format, columns schema.Schema, byColumn ...[]any) string {
	t.Helper()
	var text strings.Builder
	rows, err := output.Sink{W: &text, Format: format}.Rows(columns)
	must(t, err)
	var arrays []arrow.Array
	for i, column := range byColumn {
		arrays = append(arrays, values.Array(columns[i].Type, column...))
	}
	must(t, errors.Join(rows.Write(arrays, len(byColumn[0])), rows.Close()))
	return text.String()
}

func TestTextFormats(t *testing.T) {
	ids, texts := []any{int64(9007199254740993), nil, int64(3)}, []any{"\x1b[2J\n", "", nil}
	for format, want := range map[output.Format][2]string{
		output.Table: {"id  a,b\n--  ---\n", `              id  a,b
----------------  -----------
9007199254740993  \u001b[2J\n
            NULL
               3  NULL
`},
		output.CSV: {"id,\"a,b\"\n", "id,\"a,b\"\n9007199254740993,\"\x1b[2J\n\"\n,\"\"\n3,\n"},
		output.JSON: {"[]\n", `[
{"id":9007199254740993,"a,b":"\u001b[2J\n"},
{"id":null,"a,b":""},
{"id":3,"a,b":null}
]
`},
	} {
		if got := [2]string{render(t, format, columns, nil, nil), render(t, format, columns, ids, texts)}; got != want {
			t.Errorf("%s:\n got %q\nwant %q", format, got, want)
		}
	}
}

func TestTableAlignsWideCharacters(t *testing.T) {
	got := render(t, output.Table, schema.Schema{columns[1], columns[0]}, []any{"東京", "x"}, []any{int64(1), int64(2)})
	if want := "a,b   id\n----  --\n東京   1\nx      2\n"; got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestCSVKeepsARowThatIsOneNull(t *testing.T) {
	if got := render(t, output.CSV, columns[:1], []any{nil}); got != "id\n\"\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestLongListsKeepEveryEntry(t *testing.T) {
	const entries = 2500
	for format, otherLines := range map[output.Format]int{output.Table: 2, output.CSV: 1, output.JSON: 2, output.JSONL: 0} {
		var text strings.Builder
		list, err := output.Sink{W: &text, Format: format}.List(columns)
		must(t, err)
		for i := range int64(entries) {
			must(t, list.Add(i, func() []any { return []any{i, "x"} }))
		}
		must(t, list.Close())
		if lines := strings.Count(text.String(), "\n"); lines != entries+otherLines {
			t.Errorf("%s has %d lines", format, lines)
		}
	}
}

func TestTerminalEscapesControlsAndKeepsJSONValid(t *testing.T) {
	const value = "\x1b]0;title\a\u009b2J\u202e\x7f"
	var shown strings.Builder
	must(t, output.Object(output.Terminal(&shown), output.JSONL, value))
	if want := `"\u001b]0;title\u0007\u009b2J\u202e\u007f"` + "\n"; shown.String() != want {
		t.Errorf("got %q", shown.String())
	}
	var back string
	if err := json.Unmarshal([]byte(shown.String()), &back); back != value {
		t.Errorf("read back %q, %v", back, err)
	}
	if got := output.Printable("a\x9b\r"); got != "a\uFFFD\\r" {
		t.Errorf("got %q", got)
	}
}

func TestFileAppearsWholeOrNotAtAll(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "out.csv")
	must(t, os.WriteFile(path, []byte("old"), 0o600))
	for _, want := range []string{"old", "new"} {
		file, err := output.Create(path)
		must(t, err)
		_, err = io.WriteString(file, "new")
		must(t, err)
		if want == "new" {
			must(t, file.Commit())
		}
		file.Discard()
		got, _ := os.ReadFile(path)
		if entries, _ := os.ReadDir(dir); string(got) != want || len(entries) != 1 {
			t.Errorf("the file holds %q, want %q, among %v", got, want, entries)
		}
	}
}

func TestAnOpenDescriptorIsWrittenNotReplaced(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there is no /dev/fd")
	}
	held, err := os.Create(filepath.Join(t.TempDir(), "log"))
	must(t, err)
	_, err = held.WriteString("before,")
	must(t, err)
	file, err := output.Create(fmt.Sprint("/dev/fd/", held.Fd()))
	must(t, err)
	_, err = io.WriteString(file, "rows")
	must(t, errors.Join(err, file.Commit(), held.Close()))
	if got, _ := os.ReadFile(held.Name()); string(got) != "before,rows" {
		t.Errorf("the file holds %q", got)
	}
}
