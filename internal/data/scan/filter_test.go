package scan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/sql/expr"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

const mixedRows = 90_000

// mixed has columns that are sorted, that use a dictionary, that outgrow one, and that nest.
func mixed(t *testing.T, store logstore.Store) (*fixture, []arrow.Array) {
	f := newFixture(t, store, "id BIGINT, few INT, word STRING, token STRING, x DOUBLE, s STRUCT<a: INT>, l ARRAY<INT>")
	r, cells := rand.New(rand.NewPCG(1, 1)), make([][]any, len(f.Schema))
	for row := range mixedRows {
		for i, v := range []any{
			int64(row), r.Int64N(7), fmt.Sprint(r.IntN(300)), fmt.Sprintf("%032x", r.Int64N(int64(1+row*row))), r.Float64(),
			[]any{r.Int64N(100)}, slices.Repeat([]any{int64(row)}, r.IntN(3)),
		} {
			if i > 0 && r.IntN(10) == 0 {
				v = nil
			}
			cells[i] = append(cells[i], v)
		}
	}
	columns := make([]arrow.Array, len(cells))
	for i, field := range f.Schema {
		columns[i] = values.Array(field.Type, cells[i]...)
	}
	f.write(t, write.Options{}, columns)
	return f, columns
}

var conjuncts = []string{
	"id > 41000", "id < 70001", "id BETWEEN 50000 AND 50002", "id % 3 = 0", "id IN (7, 33333, 89999)", "few = 3", "few <> 0", "few IS NULL",
	"word LIKE '%7%'", "word = '299'", "coalesce(word, '1') < '2'", "CAST(word AS INT) > 20", "token LIKE '%ab%'", "token IS NOT NULL",
	"x < 0.001", "x > 0.2", "s.a < 50", "size(l) = 2", "(few = 1 OR x > 0.9)", "few + s.a > 60", "word < token",
}

func TestAFilterInStagesGivesTheRowsOfTheWholePredicate(t *testing.T) {
	f, columns := mixed(t, logstore.Memory())
	r := rand.New(rand.NewPCG(1, 2))
	for range tt.Seeds(120) {
		var parts []string
		for range 1 + r.IntN(4) {
			parts = append(parts, conjuncts[r.IntN(len(conjuncts))])
		}
		text, file := strings.Join(parts, " AND "), f.files[0]
		want := tt.Must(tt.Must(expr.BindPredicate(where(t, text), expr.Relation{Schema: f.Schema}))(t).Select(columns, mixedRows))(t)
		if r.IntN(3) == 0 {
			file.Only = roaring64.New()
			for range []int{10, mixedRows}[r.IntN(2)] {
				file.Only.Add(r.Uint64N(mixedRows))
			}
			want = slices.DeleteFunc(want, func(row int32) bool { return !file.Only.Contains(uint64(row)) })
		}
		first := r.IntN(len(columns))
		options := scan.Options{Columns: f.Schema[first:], Where: where(t, text), Positions: true, Leased: r.IntN(2) == 0}
		var got []int32
		for batch, err := range tt.Must(scan.New(f.Snapshot, options))(t).Read(t.Context(), parallel.Slice([]scan.File{file})) {
			tt.OK(t, err)
			for row, position := range batch.Positions {
				got = append(got, int32(position))
				for i := 0; i < len(batch.Columns) && (row%61 == 0 || row == batch.Rows-1); i++ {
					if have, stored := values.At(batch.Columns[i], row), values.At(columns[first+i], int(position)); values.Compare(have, stored) != 0 {
						t.Fatalf("%s: row %d has %v, not %v", text, position, have, stored)
					}
				}
			}
			batch.Lease.End()
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%s: got %d rows, not %d", text, len(got), len(want))
		}
	}
}

func TestPagesAreSkippedByTheirBounds(t *testing.T) {
	f, _ := mixed(t, logstore.Memory())
	counts := f.gives(t, scan.Options{Columns: f.Schema[:1], Where: where(t, "id = 50000")}, "50000")
	if read := counts.RowsRead.Load(); read > mixedRows/3 {
		t.Errorf("read %d rows", read)
	}
}

func TestOnlyAValueInARowThatIsLeftCanFail(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "kind STRING, text STRING")
	f.add(t, slices.Repeat([]string{`"n","12"`, `"w","twelve"`}, 50)...)
	f.gives(t, scan.Options{Columns: f.Schema[1:], Where: where(t, "kind = 'n' AND CAST(text AS INT) = 12")}, slices.Repeat([]string{`"12"`}, 50)...)
	if _, _, err := f.read(t, scan.Options{Where: where(t, "kind = 'w' AND CAST(text AS INT) = 12")}); err == nil || !strings.Contains(err.Error(), "twelve") {
		t.Errorf("got %v", err)
	}
}
