package input_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/values"
)

func refuses(t *testing.T, opts input.Options, content string, words ...string) {
	t.Helper()
	_, rows, err := read(t, opts, content)
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%.40q: %.80s, %v; want an error with %q", content, rows, err, word)
		}
	}
}

func TestOrdinaryTextLoads(t *testing.T) {
	for text, rows := range map[string]string{
		"a,b\n" + `1,"say \"hi\", twice \\ \n"` + "\n2,\"\"\n":  `{"a":1,"b":"say \"hi\", twice \\ \\n"}{"a":2,"b":""}`,
		"a,b\n" + `1,"C:\dir,x\"` + "\n":                        `{"a":1,"b":"C:\\dir,x\\"}`,
		"\"s\",\"n\"\n\"NA\",NA\nNA,2\n":                        `{"s":"NA","n":null}{"s":null,"n":2}`,
		"land,2020,2021\nDE,5,6\n":                              `{"land":"DE","2020":5,"2021":6}`,
		"firm,n\nShell,10\nBP,20\nTotal,5\n":                    `{"firm":"Shell","n":10}{"firm":"BP","n":20}{"firm":"Total","n":5}`,
		"id,s\n1,\"Hello\nworld, hi\"\n":                        `{"id":1,"s":"Hello\nworld, hi"}`,
		",a\n0,x\n1,y\n,a\n0,z\n":                               `{"a":"x"}{"a":"y"}{"a":"z"}`,
		"id,name\n--,----\n1,a\n\n(1 row affected)\n":           `{"id":1,"name":"a"}`,
		"n\n1\nn\n2\n":                                          `{"n":1}{"n":2}`,
		"x\n0.10000000000000001\n1.234567890123456774e-01\n":    `{"x":0.1}{"x":0.12345678901234568}`,
		"name,address\r\r\nAl,Rose Cottage\r\r\nBo,12 High\r\r": `{"name":"Al","address":"Rose Cottage"}{"name":"Bo","address":"12 High"}`,
		`{"id":1,"tags":["a"],"at":{"x":1}}`:                    `{"id":1,"tags":["a"],"at":{"x":1}}`,
	} {
		if _, got, err := read(t, input.Options{}, text); err != nil || strings.ReplaceAll(got, "\n", "") != rows {
			t.Errorf("%q: %s, %v", text, got, err)
		}
	}
}

func TestWhatMayBeMisreadIsRefused(t *testing.T) {
	for text, word := range map[string]string{
		"Report,Q1\nname,amount\nAnn,5\nBo,6\n":       "--skip-lines 1",
		"ann@example.com,Rome\nbo@example.com,Ulm":    "--header",
		"a,b\n1,x\nb,a\ny,2\n":                        "another order",
		"k,n\na,1\n\"k\",\"n\"\n\"b\",2\n":            "the header again",
		"s,n\n,kg\na,1\nb,2\n":                        "units",
		"s\nx\ns\ny\n":                                "the header again",
		"s,n\na,1\nb,2.5\n,3.5\n":                     "--skip-footer",
		"s,n\na,$1\nb,$2\nTOTAL,$3\n":                 "--skip-footer",
		"s,n\na,1\nb,2\nTotal,3\nSource: ERP,\n":      "--skip-footer 2",
		"s,n\na,1\nb,2\nAll,3\n":                      "--skip-footer 1",
		`{"schema":{"fields":[{}]},"data":[{"a":1}]}`: "--rows-at data",
		"a,b\n03/14/2025,03/04/2025\n":                "--date-order",
		`{"a":{"0":1,"1":2}}`:                         `orient="records"`,
		`{"a":{"x":1,"y":2},"b":{"x":3,"y":4}}`:       `orient="records"`,
		`{"columns":["a"],"data":[[1],[2]]}`:          `orient="records"`,
		`{"a":[1,2],"b":[3,4]}`:                       "--input-format jsonl",
		`{"n":2,"data":[{"a":1},{"a":2}]}`:            "--rows-at data",
	} {
		refuses(t, input.Options{}, text, word)
	}
	for _, table := range []string{"id BIGINT", "id DECIMAL(20,0)"} {
		refuses(t, input.Options{Table: parseSchema(t, table)}, "id\n1.23457E+15\n", "line 2", "lost its last digits")
	}
	refuses(t, input.Options{Dialect: input.Dialect{Encoding: "shift_jis"}}, "s\nok\n\x81\n", "line 3", "--encoding")
}

func TestRowsWithinOneObject(t *testing.T) {
	const text = "{\"n\":2,\n\"r\":{\"data\":[{\"a\":1},\n{\"a\":\"x\"}]}}"
	rowsAt := input.Dialect{RowsAt: "r.data"}
	want(t, input.Options{Dialect: rowsAt}, "a STRING", `{"a":"1"}{"a":"x"}`, text)
	refuses(t, input.Options{Dialect: rowsAt, Table: parseSchema(t, "a INT")}, text, `line 3: column "a"`)
	const row, columns = `{"data":[{"a":1}]}`, "data ARRAY<STRUCT<a: BIGINT>>"
	want(t, input.Options{Format: input.JSONLines}, columns, row, row)
	want(t, input.Options{Table: parseSchema(t, columns)}, columns, row, row)
}

func TestAFilesNameOnlySuggestsItsDelimiter(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("x.tsv", []byte("a,b\n1,2\n"), 0o600))
	if _, rows, err := transcode(t.Context(), []string{"x.tsv"}, input.Options{}, output.JSONL); rows != "{\"a\":1,\"b\":2}\n" {
		t.Error(rows, err)
	}
}

func TestFlagsDecideWhatATimeIs(t *testing.T) {
	table := parseSchema(t, "at TIMESTAMP")
	for text, test := range map[string]struct {
		flag    string
		dialect input.Dialect
	}{
		"at\n1700000000.25\n":                 {"--epoch", input.Dialect{Epoch: "s"}},
		`{"at":1700000000250}`:                {"--epoch", input.Dialect{Epoch: "ms"}},
		"at\n2023-11-14 22:13:20.250000999\n": {"--truncate-times", input.Dialect{TruncateTimes: true}},
	} {
		refuses(t, input.Options{Table: table}, text, test.flag)
		want(t, input.Options{Table: table, Dialect: test.dialect}, "at TIMESTAMP", `{"at":"2023-11-14T22:13:20.25Z"}`, text)
	}
}

func TestTextExtendsATablesTypes(t *testing.T) {
	opts := input.Options{Table: parseSchema(t, "n INT, m MAP<STRING, STRUCT<a: INT>>, v VOID"), NewColumns: true, Widens: true}
	const row = `{"n":3000000000,"m":{"k":{"a":1,"b":true}},"v":1.5,"none":[]}`
	want(t, opts, "n BIGINT, m MAP<STRING, STRUCT<a: INT, b: BOOLEAN>>, v DOUBLE, none ARRAY<VOID>", row, row)
}

func TestALateValueGivesWhatReadingEverythingFirstGives(t *testing.T) {
	const rows = 60_000
	for _, test := range []struct{ early, late, typ, first string }{
		{"1", "1.5", "DOUBLE", "1.0"}, {"1", "007", "STRING", `"1"`}, {"", "2024-01-01", "DATE", "null"},
		{"9007199254740993", "0.5", "DECIMAL(38,1)", "9007199254740993.0"}, {"1.500", `"1.000,5"`, "DOUBLE", "1500.0"},
		{"2024-01-01", "2024-01-01 10:00", "TIMESTAMP", `"2024-01-01T00:00:00Z"`}, {"NA", "5", "BIGINT", "null"},
		{"Y", "N", "BOOLEAN", "true"}, {"true", "yes", "STRING", `"true"`}, {`"1,234,567"`, "0.5", "DOUBLE", "1234567.0"},
		{"03.04.2025", "03.14.2025", "DATE", `"2025-03-04"`}, {"x", `"a \"b\", c"`, "STRING", `"x"`},
	} {
		text := "c,pad\n" + strings.Repeat(test.early+",padding-padding-padding\n", rows) + test.late + ",end\n"
		columns, got, err := transcode(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(text)}, output.JSONL)
		if err != nil || columns != "c "+test.typ+", pad STRING" || !strings.HasPrefix(got, `{"c":`+test.first+",") || strings.Count(got, "\n") != rows+1 {
			t.Errorf("%+v: %s, %.40q, %v", test, columns, got, err)
		}
	}
	text := strings.Repeat(`{"s":{"a":[1]},"pad":"padding-padding"}`+"\n", rows) + `{"s":{"a":[0.5],"b":1},"z":true}`
	if columns, _, err := read(t, input.Options{}, text); columns != "s STRUCT<a: ARRAY<DOUBLE>, b: BIGINT>, pad STRING, z BOOLEAN" {
		t.Error(columns, err)
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	var keys strings.Builder
	for i := range 25_000 {
		fmt.Fprintf(&keys, "{\"k%d\":1}\n", i)
	}
	refuses(t, input.Options{}, keys.String(), "more than 16384 columns")
	refuses(t, input.Options{}, strings.Repeat("a,", 100_000)+"\n1\n", "more than 16384 columns")
	refuses(t, input.Options{Format: input.CSV}, compressed(t, strings.Repeat(",", 17<<20))["gzip"], "longer than 16 MiB")
}

func TestCleanCellsAreReadAsTheStandardLibraryReadsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	text, rows := []byte("f,at\n"), []byte("f,at\n")
	for range 50_000 {
		f := math.Ldexp(random.Float64()-0.5, random.IntN(70)-15)
		written := strconv.FormatFloat(f, 'f', []int{-1, 2, 9, 15, 17}[random.IntN(5)], 64)
		f, _ = strconv.ParseFloat(written, 64)
		at := time.UnixMicro(random.Int64N(9990*365*86400e6) - 1960*365*86400e6).In(time.FixedZone("", (random.IntN(24)-12)*1800))
		text = fmt.Appendf(text, "%s,%s\n", written, at.Format(time.RFC3339Nano))
		rows = fmt.Appendf(values.AppendText(rows, schema.Type{Kind: schema.Double}, f), ",%s\n", at.UTC().Format(time.RFC3339Nano))
	}
	opts := input.Options{Table: parseSchema(t, "f DOUBLE, at TIMESTAMP"), Stdin: bytes.NewReader(text)}
	_, got, err := transcode(t.Context(), []string{"-"}, opts, output.CSV)
	must(t, err)
	for i, line := range strings.Split(string(rows), "\n") {
		if own, rest, _ := strings.Cut(got, "\n"); own != line {
			t.Fatalf("line %d is %s, not %s", i+1, own, line)
		} else {
			got = rest
		}
	}
}

func TestAStreamCommitsNoUnfinishedLine(t *testing.T) {
	for text, unfinished := range map[string]bool{
		"a,b\n1,1\n2,2": true, "a,b\n1,1\n2,\"x\n": true, "a,b\n1,1\n": false, "{\"a\":1,\"b\":1}\n{\"a\":2": true, "{\"a\":1,\"b\":1}": false,
	} {
		opts := input.Options{MayGrow: true, Stdin: strings.NewReader(text)}
		_, rows, err := stream(t, "-", input.StreamOptions{Options: opts, MaxRows: 9, KeepGoing: true})
		if rows != "{\"a\":1,\"b\":1}\n" || strings.Contains(fmt.Sprint(err), "--finished") != unfinished {
			t.Errorf("%q: %s, %v", text, rows, err)
		}
	}
}

func TestJoinedTypedFilesAreRefused(t *testing.T) {
	first, second := encode(t, output.Parquet, "id INT", `{"id":1}`), encode(t, output.Parquet, "id INT", `{"id":2}`)
	refuses(t, input.Options{}, first+second, "several files")
	file := arrowFile(t, encode(t, output.Arrow, "id INT", `{"id":1}`))
	refuses(t, input.Options{}, file+file+file, "several files")
}

func TestANamedRangeIndexOfPandasIsAColumn(t *testing.T) {
	withIndex := func(stop int) string {
		described := fmt.Sprintf(`{"index_columns":[{"kind":"range","name":"id","start":9007199254740993,"stop":%d,"step":-2}]}`, stop)
		fields := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.PrimitiveTypes.Int64}}, new(arrow.NewMetadata([]string{"pandas"}, []string{described})))
		var stream bytes.Buffer
		w := ipc.NewWriter(&stream, ipc.WithSchema(fields))
		must(t, errors.Join(w.Write(array.NewRecordBatch(fields, []arrow.Array{values.Repeat(schema.Type{Kind: schema.Long}, int64(7), 2)}, 2)), w.Close()))
		return stream.String()
	}
	want(t, input.Options{}, "id BIGINT, v BIGINT", `{"id":9007199254740993,"v":7}{"id":9007199254740991,"v":7}`, withIndex(9007199254740990))
	refuses(t, input.Options{}, withIndex(0), "reset_index()")
}

func TestALateConventionOverturnsAnAssumedOne(t *testing.T) {
	text := "n,s\n" + strings.Repeat("1.234,x\n", 2000) + "\"1.234,5\",x\n"
	opts := input.Options{Table: parseSchema(t, "n DOUBLE, s STRING"), ChunkBytes: 100}
	if _, rows, err := read(t, opts, text); !strings.HasPrefix(rows, `{"n":1234.0,`) {
		t.Errorf("%.40s, %v", rows, err)
	}
	opts.Stdin = strings.NewReader(text)
	if _, _, err := stream(t, "-", input.StreamOptions{Options: opts, MaxRows: 10, KeepGoing: true}); !strings.Contains(fmt.Sprint(err), "--decimal-mark") {
		t.Error(err)
	}
}
