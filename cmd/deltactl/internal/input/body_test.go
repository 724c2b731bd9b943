package input

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/actions/schema"
	"github.com/delta/delta/internal/testkit/tabletest"
)

func TestABodyIsReadAsAPipeIs(t *testing.T) {
	table := tabletest.Schema(t, "id BIGINT, price DOUBLE, day DATE, note STRING, parts ARRAY<STRUCT<n: INT>>")
	cells := [][]string{
		{"1", "-7", `"12"`, `"1,234"`, "1.5", "null"},
		{"1.234", "2", `"1.234"`, `"1,5"`, "1e3", "null"},
		{`"2024-02-29"`, `"2024-03-01"`, `"01/02/2024"`, `"31/01/2024"`, "null"},
		{`"a"`, `"NULL"`, "7", `{"a":1}`, "null"},
		{"[]", `[{"n":1},null]`, `[{"m":1}]`, `[{"n":"2"}]`, "null"},
	}
	spell := func(rows arrow.RecordBatch) []string {
		return tabletest.Spell(tabletest.Must(schema.FromArrow(rows.Schema()))(t), rows)
	}
	random, clean, quickly := rand.New(rand.NewPCG(1, 2)), NewCleanLines(t.Context(), table), 0
	unlimited := func(int64) error { return nil }
	for range 400 {
		var text string
		for range 1 + random.IntN(3) {
			var members []string
			for _, i := range random.Perm(len(cells))[:random.IntN(4)] {
				members = append(members, fmt.Sprintf("%q:%s", table[i].Name, cells[i][random.IntN(len(cells[i]))]))
			}
			text += "{" + strings.Join(members, ",") + "}" + []string{"\n", "\r\n", " ", ""}[random.IntN(4)]
		}
		opts := Options{Table: table, Format: JSONLines, Stdin: strings.NewReader(text)}
		var want []string
		wantErr := Load(t.Context(), []string{"-"}, opts, func(r *Reader) error {
			for want = nil; r.Next(); {
				want = append(want, spell(r.RecordBatch())...)
			}
			return r.Err()
		})
		rows, err := ReadBody(t.Context(), []byte(text), opts, unlimited)
		if strings.Replace(fmt.Sprint(err), "the body", "standard input", 1) != fmt.Sprint(wantErr) || err == nil && !slices.Equal(spell(rows), want) {
			t.Fatalf("%q gives %v, %v, want %v, %v", text, rows, err, want, wantErr)
		}
		if rows := clean.Read([]byte(text), unlimited); rows != nil {
			if quickly++; wantErr != nil || !slices.Equal(spell(rows), want) {
				t.Fatalf("%q gives %v quickly, want %v, %v", text, spell(rows), want, wantErr)
			}
		}
	}
	if quickly < 40 {
		t.Errorf("only %d bodies were clean", quickly)
	}
}
