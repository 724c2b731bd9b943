package output_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/cmd/deltactl/internal/formula"
	"github.com/delta/delta/cmd/deltactl/internal/output"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestTheSizeOfBatchesChangesNoByte(t *testing.T) {
	texts := []string{`"plain"`, `null`, `""`, `"a,\"b\""`, `"=1+1"`, `"é\n"`, `"x"`}
	rows := make([]string, 5000)
	for i := range rows {
		rows[i] = fmt.Sprintf(`%d,%s,%d.25,[%d,null]`, i, texts[i*i/1000%len(texts)], i, i)
	}
	const ddl = "n INT, s STRING, d DOUBLE, list ARRAY<INT>"
	reader := tt.Rows(t, ddl, rows...)
	if !reader.Next() || reader.RecordBatch().NumRows() != int64(len(rows)) {
		t.Fatal("the rows are not one batch")
	}
	printed := func(format output.Format, size int) string {
		var text strings.Builder
		var guarded int64
		printer := tt.Must(output.Sink{W: &text, Format: format, Guarded: &guarded}.Rows(tt.Schema(t, ddl)))(t)
		for from := 0; from < len(rows); from += size {
			to := min(from+size, len(rows))
			var columns []arrow.Array
			for _, a := range reader.RecordBatch().Columns() {
				columns = append(columns, array.NewSlice(a, int64(from), int64(to)))
			}
			tt.OK(t, printer.Write(columns, to-from))
		}
		tt.OK(t, printer.Close())
		return fmt.Sprint(text.String(), guarded)
	}
	for _, format := range []output.Format{output.CSV, output.JSON, output.JSONL} {
		want := printed(format, 1)
		for _, size := range []int{1025, 2221, len(rows)} {
			if printed(format, size) != want {
				t.Errorf("%s differs in batches of %d", format, size)
			}
		}
	}
}

func TestTheQuickTestForFormulasMissesNone(t *testing.T) {
	for r := range unicode.MaxRune {
		if text := string(r) + "=A1"; !formula.MayEvaluate(text[0]) && formula.Evaluates(text) {
			t.Errorf("%q passes", text)
		}
	}
}
