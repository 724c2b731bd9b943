package input_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
)

const (
	cleanColumns = "id BIGINT, name STRING, total DOUBLE, paid BOOLEAN, day DATE, at TIMESTAMP"
	cleanHeader  = "id,name,total,paid,day,at\n"
	cleanBody    = "1,Zoë,1234.5,true,2025-04-03,2025-04-03 17:05:00\n2,NA,,false,2025-03-14,2025-03-14 00:30:00\n"
	clean        = cleanHeader + cleanBody
	cleanRows    = `{"id":1,"name":"Zoë","total":1234.5,"paid":true,"day":"2025-04-03","at":"2025-04-03T17:05:00Z"}` +
		`{"id":2,"name":"NA","total":null,"paid":false,"day":"2025-03-14","at":"2025-03-14T00:30:00Z"}`
)

type anyRows schema.Schema

func (t anyRows) Schema() (schema.Schema, error) { return schema.Schema(t), nil }

func (anyRows) Checker(schema.Schema) (func([]arrow.Array, int) error, error) {
	return func([]arrow.Array, int) error { return nil }, nil
}

func stream(t *testing.T, path string, opts input.StreamOptions) (columns, rows string, err error) {
	opts.Target, opts.MaxWait, opts.Guessed = anyRows(opts.Table), time.Hour, map[string]bool{}
	s := input.OpenStream(t.Context(), path, opts)
	defer s.Close()
	var text strings.Builder
	for {
		chunk, err := s.Next()
		if chunk == nil {
			return columns, text.String(), err
		}
		fields, err := schema.FromArrow(chunk.Rows.Schema())
		must(t, err)
		w, err := output.Sink{W: &text, Format: output.JSONL}.Rows(fields)
		must(t, errors.Join(err, w.Write(chunk.Rows.Columns(), int(chunk.Rows.NumRows())), w.Close()))
		columns = fields.String()
	}
}

type outcome struct {
	columns, rows, warnings string
	err                     error
}

// everyWay reads text as append and as ingest do, from a file and from a pipe.
func everyWay(t *testing.T, opts input.Options, text string, check func(way string, got outcome)) {
	t.Helper()
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("f", []byte(text), 0o600))
	for _, way := range []string{"file", "pipe", "streamed file", "streamed pipe"} {
		var got outcome
		var mu sync.Mutex
		opts.Warn = func(format string, args ...any) {
			mu.Lock()
			defer mu.Unlock()
			got.warnings += fmt.Sprintf(format, args...) + "\n"
		}
		paths := []string{"f"}
		if opts.Stdin = strings.NewReader(text); way == "pipe" {
			opts.Stdin = iotest.OneByteReader(opts.Stdin)
		}
		if strings.HasSuffix(way, "pipe") {
			paths[0] = "-"
		}
		if strings.HasPrefix(way, "streamed") {
			got.columns, got.rows, got.err = stream(t, paths[0], input.StreamOptions{Options: opts, MaxRows: 100})
		} else {
			got.columns, got.rows, got.err = transcode(t.Context(), paths, opts, output.JSONL)
		}
		got.rows = strings.ReplaceAll(got.rows, "\n", "")
		check(way, got)
	}
}

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	text, err := e.NewEncoder().String(text)
	must(t, err)
	return text
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"clean":              clean,
		"BOM":                "\ufeff" + clean,
		"UTF-16":             encoded(t, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean),
		"header again":       clean[:strings.Index(clean, "\n2,")+1] + "\ufeff" + cleanHeader + clean[strings.Index(clean, "\n2,")+1:],
		"CR":                 with("\n", "\r"),
		"CRLF":               with("\n", "\r\n"),
		"tabs":               with(",", "\t"),
		"bars":               with(",", "|"),
		"semicolons":         with(",", ";"),
		"decimal comma":      with(",", ";", "1234.5", "1234,5"),
		"thousands points":   with(",", ";", "1234.5", "1.234,50"),
		"thousands spaces":   with(",", ";", "1234.5", "1\u00a0234,5"),
		"thousands commas":   with("1234.5", `"1,234.5"`),
		"sep line":           "sep=:\r\n" + with(",2025-04-03 17:05:00", `:"2025-04-03 17:05:00"`, ",2025-03-14 00:30:00", `:"2025-03-14 00:30:00"`, ",", ":"),
		"title":              "Orders\n" + clean,
		"title with a comma": "Orders, March\n\n" + with(",", ";"),
		"padded title":       "Orders,,,,,\n,,,,,\n" + clean,
		"export details":     "Exported,2025-05-01\nBy,me\n\n" + clean,
		"wide title":         "Orders,of,the,month,of,March\n\n" + clean,
		"double-spaced":      with("\n", "\r\r\n"),
		"pandas index":       "," + with("\n1,", "\n0,1,", "\n2,", "\n1,2,"),
		"trailers":           clean + "\n(2 rows affected)\n\x1a",
		"blank rows":         cleanHeader + "\n  \n,,,,,\n" + cleanBody + ",,,,,\n\n",
		"padded header":      " id ,name ,\u00a0total,paid,day,at \n" + cleanBody,
		"spaces after":       with(",", ", "),
		"empty last column":  with("\n", ",\n"),
		"all in quotes":      `"` + strings.TrimSuffix(with(",", `","`, "\n", "\"\n\""), `"`),
		"null word":          with(",,", ",N/A,"),
		"yes and no":         with("true", "Yes", "false", "no"),
		"day first":          with("2025-04-03", "03/04/2025", "2025-03-14", "14/03/2025"),
		"month first":        with("2025-04-03", "4/3/2025", "2025-03-14", "3/14/2025", "17:05:00", "5:05 PM", "00:30:00", "12:30:00 am"),
		"dotted":             with("2025-04-03", "03.04.2025", "2025-03-14", "14.03.2025"),
		"year first":         with("2025-04-03", "2025/04/03", "2025-03-14", "2025/3/14"),
		"month names":        with("2025-04-03 17:05:00", `"Thu, 03 Apr 2025 19:05:00 +0200"`, "2025-04-03", `"April 3rd, 2025"`, "2025-03-14", "14-Mar-25"),
		"JSON array": `[{"id":1,"name":"Zoë","total":1234.5,"paid":true,"day":"03/04/2025","at":"2025-04-03T17:05Z"},
			{"id":2,"name":"NA","paid":false,"day":"14/03/2025","at":"14 March 2025 0:30"}]`,
	} {
		for _, table := range []string{"", cleanColumns} {
			everyWay(t, input.Options{Table: parseSchema(t, table)}, text, func(way string, got outcome) {
				if got.err != nil || got.columns != cleanColumns || got.rows != cleanRows {
					t.Errorf("%s, %s, table %t: %+v", name, way, table != "", got)
				}
			})
		}
	}
}

func TestDoubtIsAnErrorThatNamesItsFlag(t *testing.T) {
	for _, test := range []struct {
		table, text, doubt string
		settled            input.Dialect
		rows               string
	}{
		{"d DATE", "d\n03/04/2025\n", `line 2: column "d": "03/04/2025" may be 2025-04-03 or 2025-03-04: say which with --date-order`,
			input.Dialect{DateOrder: "mdy"}, `{"d":"2025-03-04"}`},
		{"d DATE", "d\n14/03/25\n", "--date-order", input.Dialect{DateOrder: "ymd"}, `{"d":"2014-03-25"}`},
		{"n DOUBLE, s STRING", "n,s\n\"1,234\",x\n", `"1,234" may be 1234 or 1.234: say which with --decimal-mark`,
			input.Dialect{DecimalMark: "comma"}, `{"n":1.234,"s":"x"}`},
		{"n BIGINT, s STRING", "n;s\n1.000;x\n", "--decimal-mark", input.Dialect{DecimalMark: "comma"}, `{"n":1000,"s":"x"}`},
		{"n INT, d DATE", "n\td\n1.000\t14.03.2025\n", "--decimal-mark", input.Dialect{DecimalMark: "comma"}, `{"n":1000,"d":"2025-03-14"}`},
		{"n INT, s STRING", "n\ts\n1\t\"Big\" one\n", "--no-quotes", input.Dialect{NoQuotes: true}, `{"n":1,"s":"\"Big\" one"}`},
		{"n DOUBLE", "n\n1,5\n2,25\n", "--delimiter", input.Dialect{DecimalMark: "comma"}, `{"n":1.5}{"n":2.25}`},
		{"k STRING, n INT", ",n\nx,1\n", "--header", input.Dialect{SkipLines: new(1), Header: []string{"k", "n"}}, `{"k":"x","n":1}`},
		{"", "a;b,c\nx;y,z\n", "--delimiter", input.Dialect{Delimiter: ";"}, `{"a":"x","b,c":"y,z"}`},
		{"", "People\na;b\nx;y\n", "--skip-lines", input.Dialect{SkipLines: new(1)}, `{"a":"x","b":"y"}`},
		{"s STRING", encoded(t, charmap.Windows1251, "s\nПривет\n"), "--encoding", input.Dialect{Encoding: "windows-1251"}, `{"s":"Привет"}`},
		{"s STRING", "s\n\xe9x\né\n", `line 2: the text is not UTF-8`, input.Dialect{Encoding: "latin1"}, `{"s":"éx"}{"s":"Ã©"}`},
		{"s STRING", "s\né\n\xe9x\n", `line 3: the text is not UTF-8`, input.Dialect{Encoding: "latin1"}, `{"s":"Ã©"}{"s":"éx"}`},
		{"s STRING", encoded(t, charmap.Windows1250, "s\nŁódź\n"), "--encoding", input.Dialect{Encoding: "windows-1250"}, `{"s":"Łódź"}`},
		{"s STRING", encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "s\nx\n"), "--encoding utf-16le", input.Dialect{Encoding: "utf-16le"}, `{"s":"x"}`},
		{"n INT, s STRING", "1,Ann\n2,Bob\n", "--header", input.Dialect{Header: []string{"n", "s"}}, `{"n":1,"s":"Ann"}{"n":2,"s":"Bob"}`},
		{"a STRING, b STRING, n INT", "Ann,Rome,30\nBo,Oslo,7\n", "--header", input.Dialect{Header: []string{"a", "b", "n"}}, `{"a":"Ann","b":"Rome","n":30}{"a":"Bo","b":"Oslo","n":7}`},
		{"a STRING, b STRING", "Report,2025\na,b\nAl,Rome\n", "--skip-lines", input.Dialect{SkipLines: new(1)}, `{"a":"Al","b":"Rome"}`},
		{"id INT, v STRING", "7,x\n8,y\nid,v\n9,z\n", "--skip-lines", input.Dialect{SkipLines: new(2)}, `{"id":9,"v":"z"}`},
		{"s STRING, n INT", "s,n\na,10\nb,20\nTotal,30\n\n", "line 4: this line looks like a total", input.Dialect{SkipFooter: new(1)}, `{"s":"a","n":10}{"s":"b","n":20}`},
		{"id INT, n INT", "id,n\n1,10\nGrand total:,10\n", "--skip-footer", input.Dialect{SkipFooter: new(1)}, `{"id":1,"n":10}`},
		{"s STRING, n INT", "s,n\na,10\nSum,10\n", "--skip-footer 0", input.Dialect{SkipFooter: new(0)}, `{"s":"a","n":10}{"s":"Sum","n":10}`},
		{"i INT, s STRING, n INT", "i,s,n\n1,\"big,5\n2,small,6\n3,12\",7\n", "line 2: quotes make one row of 3 lines", input.Dialect{NoQuotes: true},
			`{"i":1,"s":"\"big","n":5}{"i":2,"s":"small","n":6}{"i":3,"s":"12\"","n":7}`},
		{"a STRING, b STRING", "a,b\nw,\"x\ny,z\"\n", "--quoted-newlines", input.Dialect{QuotedNewlines: true}, `{"a":"w","b":"x\ny,z"}`},
		{"d DATE", "d\n14-Mar-55\n", "--century-from", input.Dialect{CenturyFrom: 1930}, `{"d":"1955-03-14"}`},
		{"s STRING, n INT", "s,n\nNA,1\nEU,NA\n", "--null NA", input.Dialect{Nulls: []string{"NA"}}, `{"s":null,"n":1}{"s":"EU","n":null}`},
		{"s STRING, n INT", "s,n\nNA,1\nEU,NA\n", "--null ''", input.Dialect{Nulls: []string{""}}, `{"s":"NA","n":1}{"s":"EU","n":null}`},
		{"a BIGINT, b DOUBLE", "a;b\n48.137;9,99\n", "--decimal-mark", input.Dialect{DecimalMark: "comma"}, `{"a":48137,"b":9.99}`},
		{"a DOUBLE, b STRING", "a\tb\n1.000\tx\n", "--decimal-mark", input.Dialect{DecimalMark: "point"}, `{"a":1.0,"b":"x"}`},
	} {
		for _, table := range []string{"", test.table} {
			opts := input.Options{Table: parseSchema(t, table)}
			everyWay(t, opts, test.text, func(way string, got outcome) {
				if got.err == nil || !strings.Contains(got.err.Error(), test.doubt) {
					t.Errorf("%q, %s, table %q: %+v", test.text, way, table, got)
				}
			})
			opts.Dialect = test.settled
			everyWay(t, opts, test.text, func(way string, got outcome) {
				if got.err != nil || got.rows != test.rows {
					t.Errorf("%q settled, %s, table %q: %+v", test.text, way, table, got)
				}
			})
		}
	}
}

func TestAColumnKeepsToOneConvention(t *testing.T) {
	for table, text := range map[string]string{"c DATE": "14/03/2025\n03/14/2025", "c DOUBLE": "1.5\n\"2,5\""} {
		everyWay(t, input.Options{Table: parseSchema(t, table)}, "c\n"+text, func(way string, got outcome) {
			if got.err == nil || !strings.Contains(got.err.Error(), "line 3") || !strings.Contains(got.err.Error(), "an earlier value has") {
				t.Errorf("%q, %s: %+v", text, way, got)
			}
		})
	}
}

func TestALateRowSettlesEarlierOnes(t *testing.T) {
	text := "d;n\n" + strings.Repeat("03/04/2025;1.500\n", 25_000) + "03/14/2025;0,5\n"
	for _, table := range []string{"", "d DATE, n DOUBLE"} {
		_, rows, err := transcode(t.Context(), []string{"-"}, input.Options{Table: parseSchema(t, table), Stdin: strings.NewReader(text)}, output.CSV)
		if err != nil || !strings.HasPrefix(rows, "d,n\n2025-03-04,1500.0\n") {
			t.Errorf("table %q: %.40q, %v", table, rows, err)
		}
	}
}

func TestTextThatOnlyResemblesATypeStaysAsItIs(t *testing.T) {
	for _, cells := range [][]string{
		{"NA", "NA"}, {"NO", "NO"}, {"F", "F"}, {"NA", "EU"}, {"007", "NA"}, {"1.2.10", "3.4.11"}, {"10.100.200.250", "192.168.100.200"},
		{"1,2", "3,4"}, {"123 456 789", "1"}, {"1234/5/6", "1234/5/7"}, {"03/04/2025", "soon"}, {"14/03/2025", "03/14/2025"}, {"y", "no"},
	} {
		text, rows := fmt.Sprintf("c,i\n%q,1\n%q,1\n", cells[0], cells[1]), fmt.Sprintf(`{"c":%q,"i":1}{"c":%q,"i":1}`, cells[0], cells[1])
		everyWay(t, input.Options{}, text, func(way string, got outcome) {
			if got.err != nil || got.rows != rows {
				t.Errorf("%q, %s: %+v", cells, way, got)
			}
		})
	}
}

func TestNoticesAreGivenOnce(t *testing.T) {
	for text, want := range map[string]string{
		clean:                          "",
		"Orders\n" + clean:             "line 2 is the header",
		clean + ",,,,,\n,,,,,\n":       "line 4 has no value",
		"a,b\n1,1\n2,1\n#DIV/0!,1\n":   `column "a" stays text because of "#DIV/0!"`,
		"a\tb\nx\t\"so\nwell\"\n":      "",
		"a,b\n03/14/2025,03.04.2025\n": "",
		"a,b\n14.03.25,1\n":            "--date-order makes it one",
		"a\n1\n\n3\n":                  "line 3 has no value",
		"day,b\n45730,45730\n":         "a spreadsheet's dates",
		"a,b\n$5,1\n":                  `column "a" stays text because of "$5"`,
		"a,b\n\"1,5\",1\n":             "--decimal-mark",
	} {
		everyWay(t, input.Options{}, text, func(way string, got outcome) {
			if got.err != nil || !strings.Contains(got.warnings, want) || strings.Count(got.warnings, "\n") != min(len(want), 1) {
				t.Errorf("%q, %s: %+v", text, way, got)
			}
		})
	}
}

func TestSpellingsThatOnlyATablesTypeExplains(t *testing.T) {
	opts := input.Options{Table: parseSchema(t, "b BOOLEAN, d DATE, n INT, s STRING"), Dialect: input.Dialect{Nulls: []string{"-"}}}
	want(t, opts, "b BOOLEAN, d DATE, n INT, s STRING",
		`{"b":true,"d":"2025-03-14","n":1234567,"s":"NULL"}{"b":false,"d":"2025-03-14","n":null,"s":null}`,
		"B;D;N;S\n1;20250314;1.234.567;NULL\nFALSCH;2025-03-14 00:00:00;NULL;-\n")
}

func TestDirectoriesPatternsAndArchives(t *testing.T) {
	t.Chdir(t.TempDir())
	var archive bytes.Buffer
	zipper := zip.NewWriter(&archive)
	entry, err := zipper.Create("c.csv")
	must(t, err)
	_, err = io.WriteString(entry, "n\n3\n")
	must(t, errors.Join(err, zipper.Close()))
	for name, content := range map[string]string{
		"in/a.csv": "n\n1\n", "in/b/b.jsonl": `{"n":2}`, "in/c.zip": archive.String(), "in/_SUCCESS": "x", "in/.a.csv.crc": "x", "in/README.md": "x",
		"hive/k=1/a.csv": "n\n1\n", "in/_temporary/b.jsonl": `{"n":9}`, "empty/_SUCCESS": "",
	} {
		must(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)))
	}
	for path, want := range map[string]string{
		"in": `{"n":1}{"n":2}{"n":3}`, "in/[ac].*": `{"n":1}{"n":3}`,
		"in/*/*.jsonl": `{"n":2}`, "in/_*/*": `{"n":9}`,
		"in/*.tsv": "no file matches", "hive": "k=1 would be lost", "empty": "no data file",
	} {
		_, rows, err := transcode(t.Context(), []string{path}, input.Options{}, output.JSONL)
		if got := strings.ReplaceAll(rows, "\n", ""); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: %s, %v", path, got, err)
		}
	}
}

func TestAnUnnamedColumnThatMayHoldKeysIsNotDropped(t *testing.T) {
	for _, text := range []string{",a\n00123,x\n90210,y\n", ",a\n1001,x\n2007,y\n"} {
		for table, isIndex := range map[string]bool{"": false, "id STRING, a STRING": false, "a STRING": true} {
			everyWay(t, input.Options{Table: parseSchema(t, table)}, text, func(way string, got outcome) {
				if isIndex && got.rows != `{"a":"x"}{"a":"y"}` || !isIndex && !strings.Contains(fmt.Sprint(got.err), "no name for it") {
					t.Errorf("%q, %s, table %q: %+v", text, way, table, got)
				}
			})
		}
	}
}

func TestATimeWithoutAZoneTakesNoOffset(t *testing.T) {
	for _, text := range []string{"at\n2025-03-14 10:00+02:00\n", "at\n14/03/2025 10:00 +0200\n"} {
		everyWay(t, input.Options{Table: parseSchema(t, "at TIMESTAMP_NTZ")}, text, func(way string, got outcome) {
			if !strings.Contains(fmt.Sprint(got.err), "has a time zone") {
				t.Errorf("%q, %s: %+v", text, way, got)
			}
		})
	}
}

func TestAnIntegerColumnTakesNoThousandsForAFraction(t *testing.T) {
	if _, _, err := read(t, input.Options{Table: parseSchema(t, "n INT, s STRING")}, "n,s\n12.000,x\n"); err == nil || !strings.Contains(err.Error(), "--decimal-mark") {
		t.Error(err)
	}
}

func TestAStreamNeverChangesAValueToFitItsGuess(t *testing.T) {
	for _, text := range []string{
		"c,i\n1,1\n00123,1\n", "c,i\n1,1\n+49301,1\n", "c,i\n1.5,1\n12345678901234567890,1\n", `{"c":{"d":[1]}}` + "\n" + `{"c":{"d":["007"]}}` + "\n",
	} {
		pipe, feed := io.Pipe()
		late := strings.LastIndex(strings.TrimSpace(text), "\n") + 1
		s := input.OpenStream(t.Context(), "-", input.StreamOptions{Options: input.Options{Stdin: pipe}, Target: anyRows(nil), MaxRows: 1, Guessed: map[string]bool{}})
		_, err := io.WriteString(feed, text[:late])
		must(t, err)
		_, err = s.Next()
		must(t, err)
		_, err = io.WriteString(feed, text[late:])
		must(t, errors.Join(err, feed.Close()))
		if chunk, err := s.Next(); chunk != nil || err == nil || !strings.Contains(err.Error(), "would be changed") {
			t.Errorf("%q: %v", text, err)
		}
		s.Close()
	}
}

func TestAStreamReadsNumbersAsAWholeFileDoes(t *testing.T) {
	for text, skip := range map[string]int64{"n,i\n1.234,1\n\"1,5\",1\n": 0, "n,i\n\"1,5\",1\n1.234,1\n": 1} {
		opts := input.Options{Table: parseSchema(t, "n DOUBLE, i INT"), Stdin: strings.NewReader(text)}
		if _, rows, err := stream(t, "-", input.StreamOptions{Options: opts, MaxRows: 1, Skip: skip}); err != nil || !strings.HasPrefix(rows, `{"n":1234.0,`) {
			t.Errorf("%q: %s, %v", text, rows, err)
		}
	}
}

func TestDoubtIsNeverAReject(t *testing.T) {
	opts := input.Options{Table: parseSchema(t, "d DATE"), Stdin: strings.NewReader("d\n03/04/2025\n")}
	if _, _, err := stream(t, "-", input.StreamOptions{Options: opts, MaxRows: 9, KeepGoing: true}); err == nil {
		t.Error("no error")
	}
}

func FuzzText(f *testing.F) {
	f.Add(clean)
	f.Add("Title\n\nsep=;\na;b\n1.234,5;03/04/2025 5:05 PM\n")
	f.Fuzz(func(t *testing.T, text string) {
		_, _, err := transcode(t.Context(), []string{"-"}, input.Options{Format: input.CSV, Stdin: strings.NewReader(text)}, output.JSONL)
		if err != nil && strings.Contains(err.Error(), "runtime error") {
			t.Fatal(err)
		}
	})
}
