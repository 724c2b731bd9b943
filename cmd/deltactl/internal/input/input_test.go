package input_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	"github.com/delta/delta/internal/values"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parseSchema(t testing.TB, columns string) schema.Schema {
	t.Helper()
	if columns == "" {
		return nil
	}
	parsed, err := schema.Parse(columns)
	must(t, err)
	return parsed
}

// transcode reads the input, and returns its schema and its rows in format.
func transcode(ctx context.Context, paths []string, opts input.Options, format output.Format) (columns, rows string, err error) {
	err = input.Load(ctx, paths, opts, func(r *input.Reader) error {
		var text strings.Builder
		w, err := output.Sink{W: &text, Format: format}.Rows(r.Columns())
		for err == nil && r.Next() {
			err = w.Write(r.RecordBatch().Columns(), int(r.RecordBatch().NumRows()))
		}
		err = errors.Join(err, r.Err(), w.Close())
		columns, rows = r.Columns().String(), text.String()
		return err
	})
	return columns, rows, err
}

// encode turns JSON Lines into a file of the given columns.
func encode(t *testing.T, format output.Format, columns, rows string) string {
	t.Helper()
	opts := input.Options{Table: parseSchema(t, columns), Stdin: strings.NewReader(rows)}
	_, data, err := transcode(t.Context(), []string{"-"}, opts, format)
	must(t, err)
	return data
}

// read gives the contents as files named f0, f1 and so on.
func read(t *testing.T, opts input.Options, contents ...string) (columns, rows string, err error) {
	t.Helper()
	t.Chdir(t.TempDir())
	var paths []string
	for i, content := range contents {
		paths = append(paths, fmt.Sprint("f", i))
		must(t, os.WriteFile(paths[i], []byte(content), 0o600))
	}
	return transcode(t.Context(), paths, opts, output.JSONL)
}

func want(t *testing.T, opts input.Options, wantColumns, wantRows string, contents ...string) {
	t.Helper()
	columns, rows, err := read(t, opts, contents...)
	if rows = strings.ReplaceAll(rows, "\n", ""); err != nil || columns != wantColumns || rows != wantRows {
		t.Errorf("%.80q: %v\n got %s: %s\nwant %s: %s", contents, err, columns, rows, wantColumns, wantRows)
	}
}

func TestInferenceKeepsEveryValue(t *testing.T) {
	for _, test := range []struct{ cells, typ, values string }{
		{"1;-9223372036854775808", "BIGINT", "1;-9223372036854775808"},
		{"1;00123", "STRING", `"1";"00123"`},
		{"+4930123", "STRING", `"+4930123"`},
		{"1;12345678901234567890", "DECIMAL(38,0)", "1;12345678901234567890"},
		{strings.Repeat("9", 39), "STRING", `"` + strings.Repeat("9", 39) + `"`},
		{"1;2.50;1e-3;NaN;0.30000000000000004", "DOUBLE", `1.0;2.5;0.001;"NaN";0.30000000000000004`},
		{"9007199254740993;0.5", "DECIMAL(38,1)", "9007199254740993.0;0.5"},
		{"1234567890123456789.01", "DECIMAL(38,2)", "1234567890123456789.01"},
		{"1.5e999", "STRING", `"1.5e999"`},
		{"12E3;77", "STRING", `"12E3";"77"`},
		{"Nan", "STRING", `"Nan"`},
		{`TRUE;false;""`, "BOOLEAN", "true;false;null"},
		{"true;1", "STRING", `"true";"1"`},
		{"2024-02-29", "DATE", `"2024-02-29"`},
		{"2023-02-29", "STRING", `"2023-02-29"`},
		{"1234-5-6", "STRING", `"1234-5-6"`},
		{"2024-01-01;2024-01-01 10:00:00", "TIMESTAMP", `"2024-01-01T00:00:00Z";"2024-01-01T10:00:00Z"`},
		{"2024-01-01T10:00:00.123456789Z", "STRING", `"2024-01-01T10:00:00.123456789Z"`},
		{`""`, "STRING", `""`},
	} {
		rows := `{"c":` + strings.ReplaceAll(test.values, ";", `}{"c":`) + "}"
		want(t, input.Options{}, "c "+test.typ, rows, "c\n"+strings.ReplaceAll(test.cells, ";", "\n"))
	}
}

func TestInferenceSeesTheLastRowOfALongPipe(t *testing.T) {
	const rows = 100_000 // more than is kept in memory
	text := "id,pad\n" + strings.Repeat("1,"+strings.Repeat("x", 90)+"\n", rows) + "007,x\n"
	columns, got, err := transcode(t.Context(), []string{"-"}, input.Options{Stdin: strings.NewReader(text)}, output.CSV)
	if err != nil || columns != "id STRING, pad STRING" || got != text {
		t.Errorf("got %s, %d of %d bytes, %v", columns, len(got), len(text), err)
	}
}

func TestJSONInference(t *testing.T) {
	want(t, input.Options{},
		"n STRING, s STRUCT<a: DOUBLE, b: ARRAY<BIGINT>>, mixed STRING, empty STRING, late BOOLEAN",
		`{"n":"1","s":{"a":1.0,"b":null},"mixed":"1","empty":"{}","late":null}`+
			`{"n":null,"s":{"a":1.5,"b":[1,null]},"mixed":"[2]","empty":null,"late":true}`,
		`[{"n":"1","s":{"a":1},"mixed":1,"empty":{}}, {"S":{"b":[1,null],"a":1.5},"mixed":[2],"late":true}]`)
}

const (
	allColumns = "b BOOLEAN, i TINYINT, l BIGINT, f FLOAT, d DECIMAL(38,2), s STRING, x BINARY, day DATE, ts TIMESTAMP, " +
		"ntz TIMESTAMP_NTZ, a ARRAY<INT>, m MAP<INT, STRING>, r STRUCT<k: DOUBLE>"
	allValues = `{"b":true,"i":-128,"l":9007199254740993,"f":0.1,"d":123456789012345678901.50,"s":"","x":"AP8=","day":"9999-12-31",` +
		`"ts":"0001-01-01T00:00:00.000001Z","ntz":"2024-01-01T00:00:00","a":[1,null],"m":{"1":"a,\"b\"\n"},"r":{"k":"NaN"}}` + "\n" +
		`{"b":null,"i":null,"l":null,"f":null,"d":null,"s":null,"x":null,"day":null,"ts":null,"ntz":null,"a":null,"m":null,"r":null}` + "\n"
)

func arrowFile(t *testing.T, stream string) string {
	t.Helper()
	r, err := ipc.NewReader(strings.NewReader(stream))
	must(t, err)
	var file bytes.Buffer
	w, err := ipc.NewFileWriter(&file, ipc.WithSchema(r.Schema()))
	must(t, err)
	for r.Next() {
		must(t, w.Write(r.RecordBatch()))
	}
	must(t, w.Close())
	return file.String()
}

func compressed(t *testing.T, data string) map[string]string {
	t.Helper()
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := io.WriteString(w, data)
	must(t, errors.Join(err, w.Close()))
	return map[string]string{"plain": data, "gzip": zipped.String(), "zstd": string(zstd.EncodeTo(nil, []byte(data)))}
}

func TestEveryFormatIsDetectedAndReadsBack(t *testing.T) {
	files := map[string]string{}
	for _, format := range []output.Format{output.CSV, output.JSON, output.JSONL, output.Parquet, output.Arrow} {
		files[string(format)] = encode(t, format, allColumns, allValues)
	}
	files["arrow file"] = arrowFile(t, files["arrow"])
	for format, file := range files {
		for codec, data := range compressed(t, file) {
			opts := input.Options{Table: parseSchema(t, allColumns), Stdin: strings.NewReader(data)}
			if _, rows, err := read(t, opts, data); err != nil || rows != allValues {
				t.Errorf("%s, %s: %v\n%s", format, codec, err, rows)
			}
			if _, rows, err := transcode(t.Context(), []string{"-"}, opts, output.JSONL); err != nil || rows != allValues {
				t.Errorf("%s, %s, piped: %v\n%s", format, codec, err, rows)
			}
			if _, _, err := read(t, opts, data[:len(data)-17]); err == nil {
				t.Errorf("%s, %s: a file cut short was read", format, codec)
			}
		}
	}
}

func TestByteOrderMarksAndTabs(t *testing.T) {
	for _, text := range []string{"a\tb\n1\tx", "\xef\xbb\xbfa,b\r\n1,x\r\n", "\xff\xfea\x00\t\x00b\x00\n\x001\x00\t\x00x\x00"} {
		want(t, input.Options{}, "a BIGINT, b STRING", `{"a":1,"b":"x"}`, text)
	}
}

func TestFilesAreJoinedByColumnName(t *testing.T) {
	want(t, input.Options{}, "id DOUBLE, a STRING, b STRUCT<x: INT, y: INT>",
		`{"id":1.0,"a":"x","b":null}{"id":2.0,"a":null,"b":{"x":1,"y":null}}{"id":3.0,"a":null,"b":{"x":null,"y":2}}{"id":4.5,"a":null,"b":null}`,
		"id,a\n1,x\n",
		encode(t, output.Parquet, "b STRUCT<x: INT>, ID INT NOT NULL", `{"id":2,"b":{"x":1}}`),
		"",
		encode(t, output.Arrow, "id BIGINT, b STRUCT<y: INT>", `{"id":3,"b":{"y":2}}`),
		`{"id":4.5}`)
}

func TestTheTablesTypesRule(t *testing.T) {
	table := parseSchema(t, "id INT, zip STRING, s STRUCT<a: INT>, v VARIANT")
	want(t, input.Options{Table: table}, "zip STRING, id INT", `{"zip":"123","id":7}{"zip":null,"id":8}`,
		"ZIP,id\n123, 007\n", encode(t, output.Parquet, "id DOUBLE", `{"id":8}`))
	want(t, input.Options{Table: table, NewColumns: true}, "s STRUCT<a: INT, b: BOOLEAN>, v VARIANT, extra DATE",
		`{"s":{"a":1,"b":true},"v":"1","extra":"2024-01-01"}`, `{"s":{"a":1,"b":true},"v":"1","extra":"2024-01-01"}`)
}

func TestErrorsGiveThePlaceAndTheValue(t *testing.T) {
	table := parseSchema(t, "id INT NOT NULL, name STRING, f FLOAT, s STRUCT<a: ARRAY<INT>>")
	stream := encode(t, output.Arrow, "id INT", `{"id":1}`)
	for _, test := range []struct{ content, want string }{
		{"id,name\n1,\"a\nb\"\n1.9,c\n", `f0, line 4: column "id": "1.9" is not a valid INT`},
		{"id\n2147483648\n", `f0, line 2: column "id": "2147483648" is not a valid INT: it is out of range`},
		{"id,name\n,a\n", `f0, line 2: column "id": the value is null`},
		{"id,name\n1,é\xff\n", `f0, line 2: the text is not UTF-8`},
		{"id,namee\n", `f0: in the header: the table has no column "namee": did you mean "name"?`},
		{"id,ID\n", `f0: in the header: the name "ID" appears twice`},
		{"id,\n1,x\n", `f0, line 2: the header names 1 fields and this row has 2`},
		{",id\nx,1\n", `f0, line 2: field 1 is "x", and the header has no name for it`},
		{"{\"id\":1}\n{\"id\":1,\"other\":2}", `f0, line 2: the table has no column "other"`},
		{`{"id":1,"id":2}`, `f0, line 1: the name "id" appears twice`},
		{`{"name":"a"}`, `f0, line 1: column "id": the value is null or missing`},
		{`{"id":""}`, `f0, line 1: column "id": "" is not a valid INT`},
		{`{"id":1,"s":{"a":[1,true]}}`, `f0, line 1: column "s": field "a": element 2: "true" is not a valid INT`},
		{"\x00\x01\x02", "f0: it is not CSV"},
		{stream + stream, "f0: more data follows"},
		{encode(t, output.Parquet, "id DATE", `{"id":"2024-01-01"}`), `f0: column "id" is DATE here, but INT in the table`},
		{encode(t, output.Parquet, "id DOUBLE", `{"id":1}{"id":1.9}`), `f0: row 2: column "id": the value 1.9 does not fit INT`},
		{encode(t, output.Parquet, "id INT", `{"id":1}{}`), `f0: row 2: column "id": the value is null`},
		{encode(t, output.Arrow, "f INT", `{"f":16777217}`), `f0: row 1: column "f": the value 16777217 does not fit FLOAT`},
	} {
		if _, _, err := read(t, input.Options{Table: table}, test.content); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("%.40q:\n got %v\nwant %s", test.content, err, test.want)
		}
	}
}

func TestArrowColumnsOfNullsFitAnyType(t *testing.T) {
	stream := encode(t, output.Arrow, "n VOID, a ARRAY<VOID>", `{"a":[null]}`)
	want(t, input.Options{Table: parseSchema(t, "n INT, a ARRAY<DATE>")}, "n INT, a ARRAY<DATE>", `{"n":null,"a":[null]}`, stream)
}

func TestArrowBatchesOutliveTheNextCall(t *testing.T) {
	fields := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	var stream bytes.Buffer
	w := ipc.NewWriter(&stream, ipc.WithSchema(fields))
	for n := range int64(3) {
		column := values.Repeat(schema.Type{Kind: schema.Long}, n, 1)
		must(t, w.Write(array.NewRecordBatch(fields, []arrow.Array{column}, 1)))
	}
	must(t, w.Close())
	r, err := input.Open(t.Context(), []string{"-"}, input.Options{Stdin: &stream})
	must(t, err)
	defer r.Close()
	var columns []arrow.Array
	for r.Next() {
		columns = append(columns, r.RecordBatch().Column(0))
	}
	if got := fmt.Sprint(columns); got != "[[0] [1] [2]]" {
		t.Errorf("got %s, %v", got, r.Err())
	}
}

func TestASilentPipeEndsWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	pipe, feed := io.Pipe()
	defer func() { _ = feed.Close() }()
	go func() {
		_, _ = io.WriteString(feed, "id\n1\n")
		cancel()
	}()
	if _, err := input.Open(ctx, []string{"-"}, input.Options{Stdin: pipe}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkText(b *testing.B) {
	table := parseSchema(b, "id BIGINT, ts TIMESTAMP, country STRING, total DOUBLE")
	for _, format := range []struct{ name, header, row string }{
		{"CSV", "id,ts,country,total\n", "%d,2024-05-01T10:00:00.123Z,Germany,19.99\n"},
		{"JSON", "", `{"id":%d,"ts":"2024-05-01T10:00:00.123Z","country":"Germany","total":19.99}` + "\n"},
	} {
		text := []byte(format.header)
		for i := range 100_000 {
			text = fmt.Appendf(text, format.row, i)
		}
		for name, table := range map[string]schema.Schema{"Typed": table, "Inferred": nil} {
			b.Run(format.name+name, func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					must(b, input.Load(b.Context(), []string{"-"}, input.Options{Table: table, Stdin: bytes.NewReader(text), ReuseMemory: true}, func(r *input.Reader) error {
						for r.Next() {
						}
						return r.Err()
					}))
				}
			})
		}
	}
}
