package output_test

import (
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
)

func guardedCSV(t *testing.T, guarded *int64, columns schema.Schema, rows [][]any) string {
	var text strings.Builder
	printer := tt.Must(output.Sink{W: &text, Format: output.CSV, Guarded: guarded}.Rows(columns))(t)
	for _, row := range rows {
		arrays := make([]arrow.Array, len(row))
		for i, cell := range row {
			arrays[i] = values.Array(columns[i].Type, cell)
		}
		tt.OK(t, printer.Write(arrays, 1))
	}
	tt.OK(t, printer.Close())
	return text.String()
}

var (
	formulas = []string{"=1+1", "@SUM(A1)", "-1+1", "+cmd|' /C calc'!A0", " =1", "\t=1", "\r\n-A1", `=HYPERLINK("a","b")`, "＝1", "+49-30-123", "- item"}
	harmless = []string{"-5", "+49 30 123", "+1 (555) 123-4567", "-1,234.50", "-1e5", "-5%", "-", "---", "=", "a=b", "x;=1", "'tis", "'-5", "\tx", "é", "a,b", ""}
	seeming  = []string{"'=1+1", "''=1+1", "'=a,b", "'@home', she said"}
)

func TestOnlyWhatASpreadsheetWouldRunIsGuarded(t *testing.T) {
	for _, text := range slices.Concat(formulas, harmless, seeming) {
		var guarded int64
		printed := guardedCSV(t, &guarded, tt.Schema(t, "`=a` STRING, n INT"), [][]any{{text, int64(-1)}})
		want, count := text, int64(1)
		if slices.Contains(formulas, text) {
			want, count = "'"+text, 2
		}
		got := tt.Must(csv.NewReader(strings.NewReader(printed)).ReadAll())(t)
		if got[0][0] != "'=a" || got[1][0] != strings.ReplaceAll(want, "\r", "") || got[1][1] != "-1" || guarded != count {
			t.Errorf("%q gives %q, with %d guards", text, printed, guarded)
		}
	}
}

func load(t *testing.T, text string, columns schema.Schema) (rows []string) {
	reader := tt.Must(input.Open(t.Context(), []string{"-"}, input.Options{Format: "csv", Table: columns, Stdin: strings.NewReader(text)}))(t)
	defer reader.Close()
	for reader.Next() {
		rows = append(rows, tt.Spell(reader.Columns(), reader.RecordBatch())...)
	}
	tt.OK(t, reader.Err())
	return rows
}

func TestCSVLoadsBackWithAndWithoutGuards(t *testing.T) {
	texts, names := slices.Concat(formulas, harmless, seeming, seeming), []string{"a", "b", "=c", "'=d", "'=e,f", "@g,h"}
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		var columns schema.Schema
		for _, i := range random.Perm(len(names))[:1+random.IntN(3)] {
			columns = append(columns, schema.Field{Name: names[i], Type: schema.Type{Kind: schema.String}, Nullable: true})
		}
		var rows [][]any
		var want []string
		for range 1 + random.IntN(4) {
			row, spelt := make([]any, len(columns)), make([]string, len(columns))
			for i := range row {
				if i == 0 || random.IntN(5) > 0 {
					row[i] = texts[random.IntN(len(texts))]
				}
				spelt[i] = string(values.AppendJSON(nil, columns[i].Type, row[i]))
			}
			rows, want = append(rows, row), append(want, strings.Join(spelt, ","))
		}
		for _, guarded := range []*int64{nil, new(int64)} {
			text := guardedCSV(t, guarded, columns, rows)
			if got := load(t, text, columns); !slices.Equal(got, want) {
				t.Fatalf("seed %d: %q loads as %q, not %q", seed, text, got, want)
			}
		}
	}
}

func TestOtherProgramsApostrophesAreData(t *testing.T) {
	for _, text := range []string{"a,b\n1,'=x\n", "a,b\n1,\"'=x\"\n", "\"a\",\"b\"\n\"1\",\"'=x\"\n", "a;b\n\"1\";\"'=x\"\n"} {
		tt.Same(t, load(t, text, tt.Schema(t, "a INT, b STRING")), `1,"'=x"`)
	}
	tt.Same(t, load(t, "a,b\n\"1\",\"'=x\"\n\"2\",\"y\"\n", tt.Schema(t, "a INT, b STRING")), `1,"'=x"`, `2,"y"`)
	for _, text := range []string{"b\n\"'-ish, he said\"\n", "b\r\n\"'-ish, he said\"\r\n"} {
		tt.Same(t, load(t, text, tt.Schema(t, "b STRING")), `"'-ish, he said"`)
	}
}
