package split_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/delta/delta/cmd/deltactl/internal/input/split"
)

// An opener settles the dialect of a text.
type opener func(*split.Cutter) (split.Dialect, error)

func asCSV(layout split.Layout) opener {
	layout.Delimiter, layout.SkipLines, layout.KeepBlankRows, layout.QuotedNewlines = ',', new(0), true, true
	return func(c *split.Cutter) (split.Dialect, error) {
		d, _, err := c.ReadHeader(layout)
		return d, err
	}
}

func asJSON(lines bool) opener {
	return func(*split.Cutter) (split.Dialect, error) { return split.JSON{Lines: lines}, nil }
}

// records shows each record with its line. In a JSON document, it stops at the first fault.
func records(open opener, r io.Reader, size int, live bool) (shown []string) {
	cutter := split.NewCutter(r)
	cutter.Live = live
	d, err := open(cutter)
	for chunk := (split.Chunk{}); err == nil && !chunk.Last; {
		if chunk, err = cutter.Next(d, size); err != nil {
			break
		}
		splitter := d.Split(chunk)
		for block := splitter.Next(); block != nil; block = splitter.Next() {
			row := 0
			for _, record := range block.Records {
				line := fmt.Sprint(chunk.LineAt(record.Start), ":")
				if record.IsRow() {
					line, row = line+showRow(block, row), row+1
				} else if record.Err != nil {
					line += " " + record.Err.Error()
				}
				if shown = append(shown, line); record.Err != nil && d == (split.JSON{}) {
					return shown
				}
			}
		}
	}
	if err != nil {
		shown = append(shown, err.Error())
	}
	return shown
}

func showRow(block *split.Block, row int) (shown string) {
	show := func(cell split.Cell) {
		if shown += " "; cell.Kind == split.Null {
			shown += "∅"
		} else {
			shown += block.Text(cell)
		}
	}
	for _, column := range block.Columns {
		show(column[row])
	}
	if block.Objects != nil {
		for members := block.Members(block.Objects[row]); members.More(); {
			show(members.Next())
		}
	}
	return shown
}

func check(t *testing.T, open opener, tests map[string]string) {
	t.Helper()
	for text, want := range tests {
		start, isStart := strings.CutSuffix(want, "…")
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			if got := strings.Join(records(open, r, 100, true), " | "); got != want && (!isStart || !strings.HasPrefix(got, start)) {
				t.Errorf("%q:\n got %s\nwant %s", text, got, want)
			}
		}
	}
}

func TestCSV(t *testing.T) {
	check(t, asCSV(split.Layout{}), map[string]string{
		"":                           "",
		"a,b":                        "",
		"a,b\n1,\n,\"\"":             "2: 1 ∅ | 3: ∅ ",
		"a\r\n\r\n1\r\n2\r\n":        "2: ∅ | 3: 1 | 4: 2",
		"a\r1\r2":                    "2: 1 | 3: 2",
		"a\n\"x\r\n\"\"y\"\"\"\n5\"": "2: x\r\n\"y\" | 4: 5\"",
		"a,b\n1,2\n3\n":              "2: 1 2 | 3: the header names 2 fields and this row has 1…",
		"a,b\n1,\"open\n2,3\n":       "2: the quote that opens field 2 is never closed | 3: 2 3",
		"a\n\"x\"y\n":                "2: field 1 goes on after its closing quote…",
	})
}

func TestJSON(t *testing.T) {
	check(t, asJSON(false), map[string]string{
		" \n": "",
		"[]":  "",
		`{"a":12345678901234567890,"b":null}` + "\n\n" + `{"c":{"d":[1, "]"]}}`: `1: a 12345678901234567890 b ∅ | 3: c {"d":[1, "]"]}`,
		"[\n{\"a\":\n-1.5e+3},\n{\"a\":NaN}\n]":                                 "2: a -1.5e+3 | 4: a NaN",
		`{"\u0061":"\ud83d\ude00\/\\"}`:                                         `1: a 😀/\`,
		`{"a":"\ud83d"}`:                                                        "1: invalid JSON: the escape at…",
		`{"a":01}`:                                                              "1: invalid JSON: expected a value…",
		`{"a":1,}`:                                                              "1: invalid JSON: expected a name…",
		"{}\n{\"a\":1\n{}":                                                      "1: | 2: invalid JSON: expected , or }…",
		`{"a":1`:                                                                "1: invalid JSON: the text ends too early",
		`[{},`:                                                                  "1: | 1: invalid JSON: the array is never closed",
		`[{}{}]`:                                                                "1: | 1: invalid JSON: expected , or ]…",
		`[1]`:                                                                   "1: expected a JSON object…",
		`{"a":` + strings.Repeat("[", 100):                                      "1: invalid JSON: values are nested…",
	})
}

func TestAFaultQuotesOnlyItsOwnLine(t *testing.T) {
	block := split.JSON{Lines: true}.Split(split.Chunk{Text: []byte("x\n{\"secret\":1}\n")}).Next()
	if got := block.Records[0].Err.Error(); !strings.HasSuffix(got, `not "x"`) || block.Rows != 1 {
		t.Errorf("%d rows: %s", block.Rows, got)
	}
}

func randomText(rng *rand.Rand, most int, pieces ...string) string {
	var text strings.Builder
	for range rng.IntN(most) {
		text.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return text.String()
}

func TestCSVReadsWhatTheStandardLibraryWrites(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var text bytes.Buffer
	var want []string
	w := csv.NewWriter(&text)
	for line := 1; len(want) < 20_000; {
		cells := []string{"x" + randomText(rng, 8, "a", ",", `"`, "\n", " ", "é"), "y" + randomText(rng, 8, "a", ",", `"`, "\n")}
		if len(want) == 1000 {
			cells[0] = strings.Repeat("longer than a chunk\n", 100_000)
		}
		want, line = append(want, fmt.Sprintf("%d: %s %s", line, cells[0], cells[1])), line+1+strings.Count(cells[0]+cells[1], "\n")
		if err := w.Write(cells); err != nil {
			t.Fatal(err)
		}
	}
	w.Flush()
	for _, size := range []int{1, 100, 5000} {
		if got := records(asCSV(split.Layout{Header: []string{"a", "b"}}), bytes.NewReader(text.Bytes()), size, false); !slices.Equal(got, want) {
			t.Errorf("chunks of %d: %d records, %.200q", size, len(got), got)
		}
	}
}

func TestJSONValidityIsTheStandardLibrarys(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 50_000 {
		text := `{"k":[` + randomText(rng, 8, "{", "}", "[", "]", `"`, `"k":`, `\`, `\u0041`, ",", "0", "1", "-", ".", "e", "+", " ", "\n", "true") + "]}"
		splitter := split.JSON{}.Split(split.Chunk{Text: []byte(text)})
		if block := splitter.Next(); (len(block.Records) == 1 && block.Rows == 1) != json.Valid([]byte(text)) {
			t.Fatalf("%q: %v", text, block.Records)
		}
	}
}

func TestRecordsComeBeforeAFailure(t *testing.T) {
	stalled := errors.New("stalled")
	for text, open := range map[string]opener{"a\n1\n": asCSV(split.Layout{}), `{"a":1}`: asJSON(false)} {
		if got := records(open, io.MultiReader(strings.NewReader(text), iotest.ErrReader(stalled)), 100, true); len(got) != 2 || got[1] != "stalled" {
			t.Errorf("%q: %q", text, got)
		}
	}
}

func TestARecordPastTheLimitIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it holds a record of the largest size")
	}
	block := strings.Repeat("x", 1<<20)
	parts := []io.Reader{strings.NewReader("a\n1\n")}
	for range split.MaxRecord>>20 + 1 {
		parts = append(parts, strings.NewReader(block))
	}
	if got := records(asCSV(split.Layout{}), io.MultiReader(parts...), 1<<20, false); len(got) != 2 || !strings.HasPrefix(got[1], "line 3: the record is longer") {
		t.Errorf("%.200q", got)
	}
}

// checkCutsChangeNothing compares a text that is split whole with one that arrives byte by byte. The words of a fault may differ.
func checkCutsChangeNothing(t *testing.T, open opener, text string) {
	t.Helper()
	whole, cut := records(open, strings.NewReader(text), len(text)+1, false), records(open, iotest.OneByteReader(strings.NewReader(text)), 1, true)
	isFault := regexp.MustCompile(`^(\d+): (?:the quote|field \d|invalid JSON|expected a JSON)(?s:.*)`)
	if !slices.EqualFunc(whole, cut, func(a, b string) bool { return isFault.ReplaceAllString(a, "$1") == isFault.ReplaceAllString(b, "$1") }) {
		t.Fatalf("%q:\nwhole %q\n  cut %q", text, whole, cut)
	}
}

func fixedCSV(backslash bool) opener {
	return func(*split.Cutter) (split.Dialect, error) {
		d, _, _, err := split.Settle(split.Chunk{}, split.Layout{Delimiter: ',', Header: []string{"a", "b"}, Backslash: &backslash})
		return d, err
	}
}

func TestCutsChangeNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for i := range 3000 {
		checkCutsChangeNothing(t, fixedCSV(i%2 == 0), randomText(rng, 30, "a", ",", ",", `"`, `""`, "\n", "\r\n", "\r", `\`))
		checkCutsChangeNothing(t, asJSON(i%2 == 0), randomText(rng, 12, `{"a":"}\""}`, `{"a":[{}]}`, "{", "[", "]", ",", "\n", "\n"))
	}
}

func FuzzCSV(f *testing.F) {
	f.Add("1,\"a\"\"\nb\"\r\n2,c\n", false)
	f.Fuzz(func(t *testing.T, text string, backslash bool) { checkCutsChangeNothing(t, fixedCSV(backslash), text) })
}

func FuzzJSON(f *testing.F) {
	f.Add(`[{"a":"\u00e9"},{"b":[1,{}]}]`, false)
	f.Fuzz(func(t *testing.T, text string, lines bool) { checkCutsChangeNothing(t, asJSON(lines), text) })
}
