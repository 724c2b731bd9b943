package input_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/cmd/deltactl/internal/input"
	"github.com/delta/delta/cmd/deltactl/internal/output"
)

// writer is a way to save a table as text.
type writer struct {
	*rand.Rand
	delimiter, lineEnd, dateLayout, mark string
	quotesAll, backslash                 bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// cell returns a value as it is written, and as JSON. In the last row, it shows its type and conventions.
func (w writer) cell(typ string, last bool) (written, value string) {
	if !last && w.IntN(5) == 0 {
		return "", "null"
	}
	switch typ {
	case "BIGINT":
		value = fmt.Sprint(w.Int64()>>w.IntN(64) - 1000)
		return value, value
	case "DOUBLE":
		if value = fmt.Sprintf("%d.%d", w.IntN(2000)-1000, pick(w.Rand, 5, 25, 125)); last {
			value = "0.5"
		}
		return strings.Replace(value, ".", w.mark, 1), value
	case "BOOLEAN":
		value = fmt.Sprint(w.IntN(2) == 0)
		return pick(w.Rand, value, strings.ToUpper(value)), value
	case "DATE":
		day := time.Date(1990+w.IntN(60), time.Month(1+w.IntN(12)), 1+w.IntN(13), 0, 0, 0, 0, time.UTC)
		if last {
			day = time.Date(2024, 2, 29, 0, 0, 0, 0, time.UTC)
		}
		return day.Format(w.dateLayout), day.Format(`"2006-01-02"`)
	}
	text := fmt.Sprint(w.IntN(100))
	for i := 0; i < 4 && (last || w.IntN(3) == 0); i++ {
		text += pick(w.Rand, "xé", ",x", ";x", "\tx", `"x`, `\x`, "\nx", " x")
	}
	encoded, _ := json.Marshal(text)
	return text, string(encoded)
}

func (w writer) line(cells []string) string {
	for i, cell := range cells {
		if !w.quotesAll && !strings.ContainsAny(cell, w.delimiter+"\"\n") {
			continue
		}
		if cells[i] = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`; w.backslash {
			cells[i] = `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(cell) + `"`
		}
	}
	return strings.Join(cells, w.delimiter) + w.lineEnd
}

func TestRandomTablesLoadBackInAnyDialectAndChunkSize(t *testing.T) {
	for seed := range uint64(400) {
		r := rand.New(rand.NewPCG(seed, 0))
		w := writer{
			Rand: r, delimiter: pick(r, ",", ";", "\t", "|"), lineEnd: pick(r, "\n", "\r\n"), mark: ".", quotesAll: r.IntN(4) == 0, backslash: r.IntN(4) == 0,
			dateLayout: pick(r, "2006-01-02", "02/01/2006", "1/2/2006", "02.01.2006", "2 Jan 2006"),
		}
		if w.delimiter != "," {
			w.mark = pick(r, ".", ",")
		}
		names, types, columns := []string{"id"}, []string{"BIGINT"}, "id BIGINT"
		for i := range 1 + r.IntN(6) {
			names, types = append(names, fmt.Sprint("c", string(rune('a'+i)))), append(types, pick(r, "BIGINT", "DOUBLE", "BOOLEAN", "DATE", "STRING", "STRING"))
			columns += ", " + names[i+1] + " " + types[i+1]
		}
		text, rows := pick(r, "", "\ufeff", "Report"+w.lineEnd+w.lineEnd)+w.line(slices.Clone(names)), ""
		for row, count := 0, 1+r.IntN(150); row < count; row++ {
			cells, members := []string{fmt.Sprint(row)}, []string{fmt.Sprint(`"id":`, row)}
			for i, typ := range types[1:] {
				written, value := w.cell(typ, row == count-1)
				cells, members = append(cells, written), append(members, fmt.Sprintf("%q:%s", names[i+1], value))
			}
			text, rows = text+w.line(cells)+pick(r, "", "", "", "", w.lineEnd), rows+"{"+strings.Join(members, ",")+"}\n"
		}
		opts := input.Options{ChunkBytes: pick(r, 1, 100, 1000, 0), ReuseMemory: r.IntN(2) == 0, Table: parseSchema(t, pick(r, "", columns))}
		if w.backslash && !strings.Contains(text, `\"`) {
			opts.Dialect.Escape = "backslash" // nothing shows it
		}
		array := "[" + strings.ReplaceAll(strings.TrimSpace(rows), "\n", ",\n ") + "]"
		for _, content := range []string{text, rows, array} {
			if gotColumns, got, err := read(t, opts, content); err != nil || gotColumns != columns || got != rows {
				t.Fatalf("seed %d, chunks of %d, table %t: %v\n%.600s\n%s\n%.600s", seed, opts.ChunkBytes, opts.Table != nil, err, content, gotColumns, got)
			}
		}
	}
}

func TestWhatWeExportLoadsBack(t *testing.T) {
	words := []string{"null", `""`, `"NA"`, `"a"`, `"b"`, `"Total"`, `"--"`, `"=1+1"`, `"'=1"`, `"x\ny,z"`, `" "`, `"\\\""`, `"(2 rows)"`, `"sep=;"`, `"5"`}
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 1))
		columns, rows := pick(r, "a STRING", "a INT", "a STRING, b STRING", "a STRING, b INT", "a INT, b STRING", "`2020` INT, b STRING"), ""
		table := parseSchema(t, columns)
		for range 1 + r.IntN(4) {
			var members []string
			for _, column := range table {
				value := pick(r, words...)
				if column.Type.String() == "INT" {
					value = pick(r, "null", "3", "5")
				}
				members = append(members, fmt.Sprintf("%q:%s", column.Name, value))
			}
			rows += "{" + strings.Join(members, ",") + "}\n"
		}
		var exported strings.Builder
		must(t, input.Load(t.Context(), []string{"-"}, input.Options{Format: input.JSONLines, Table: table, Stdin: strings.NewReader(rows)}, func(r *input.Reader) error {
			w, err := output.Sink{W: &exported, Format: output.CSV, Guarded: new(int64)}.Rows(table)
			for err == nil && r.Next() {
				err = w.Write(r.RecordBatch().Columns(), int(r.RecordBatch().NumRows()))
			}
			return errors.Join(err, r.Err(), w.Close())
		}))
		opts := input.Options{Table: table, Stdin: strings.NewReader(exported.String())}
		if _, got, err := transcode(t.Context(), []string{"-"}, opts, output.JSONL); err != nil || got != rows {
			t.Fatalf("seed %d: %v\n%q\n%s\n%s", seed, err, exported.String(), rows, got)
		}
	}
}
