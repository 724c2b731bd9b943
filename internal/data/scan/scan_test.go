package scan_test

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/dv"
	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/env"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/data/scan"
	"github.com/delta/delta/internal/data/write"
	"github.com/delta/delta/internal/log/state"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/testkit/budgettest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/internal/values"
	"github.com/delta/delta/logstore"
)

// fixture is a table, and files that are written for it and never committed.
type fixture struct {
	*state.Snapshot
	files []scan.File
}

func newFixture(t *testing.T, store logstore.Store, ddl string, settings ...string) *fixture {
	return &fixture{Snapshot: tt.State(t, tt.Create(t, store, ddl, settings...))}
}

func (f *fixture) write(t *testing.T, options write.Options, columns []arrow.Array) {
	writer := write.NewWriter(t.Context(), f.Log.Store, env.Seeded(uint64(len(f.files))), f.Table, options)
	tt.OK(t, writer.Write(columns, columns[0].Len()))
	for _, add := range tt.Must(writer.Close())(t) {
		f.files = append(f.files, scan.File{Add: add})
	}
}

func (f *fixture) add(t *testing.T, rows ...string) {
	reader := tt.RowsOf(t, f.Schema, rows...)
	reader.Next()
	f.write(t, write.Options{}, reader.RecordBatch().Columns())
}

// counting returns the numbers from zero, times a factor.
func (f *fixture) counting(rows int, factor int64) arrow.Array {
	cells := make([]any, rows)
	for i := range cells {
		cells[i] = int64(i) * factor
	}
	return values.Array(f.Schema[0].Type, cells...)
}

// read gives each row its position after an @, if positions are asked for.
func (f *fixture) read(t *testing.T, options scan.Options) (rows []string, counts *scan.Counts, _ error) {
	if options.Columns == nil {
		options.Columns = f.Schema
	}
	source := tt.Must(scan.New(f.Snapshot, options))(t)
	for batch, err := range source.Read(t.Context(), parallel.Slice(f.files)) {
		if err != nil {
			return nil, nil, err
		}
		for i, row := range tt.Spell(options.Columns, array.NewRecordBatch(options.Columns.Arrow(), batch.Columns, int64(batch.Rows))) {
			if options.Positions {
				row = fmt.Sprint(row, "@", batch.Positions[i])
			}
			rows = append(rows, row)
		}
	}
	return rows, &source.Counts, nil
}

func (f *fixture) gives(t *testing.T, options scan.Options, want ...string) *scan.Counts {
	t.Helper()
	got, counts, err := f.read(t, options)
	if err != nil || !slices.Equal(got, want) {
		t.Fatalf("got %.500s, %v; want %.500s", fmt.Sprint(got), err, fmt.Sprint(want))
	}
	return counts
}

func where(t *testing.T, text string) *expr.Expr { return tt.Must(expr.Parse(text))(t) }

func TestRowsComeInTheOrderOfTheirFiles(t *testing.T) {
	for _, store := range []logstore.Store{logstore.Memory(), &tt.Hooked{Store: logstore.Memory()}} {
		f := newFixture(t, store, "id BIGINT")
		for i := range 20 {
			f.add(t, tt.Numbers(3*i, 3*i+3)...)
		}
		f.gives(t, scan.Options{}, tt.Numbers(0, 60)...)
		f.gives(t, scan.Options{AheadBytes: 1}, tt.Numbers(0, 60)...)
	}
}

func TestAScanGoesOnWithoutABudgetAndGivesBackWhatItTook(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "id BIGINT")
	for i := range 5 {
		f.add(t, fmt.Sprint(i))
	}
	release := budgettest.Exhaust(t)
	f.gives(t, scan.Options{}, tt.Numbers(0, 5)...)
	release()
	for _, err := range tt.Must(scan.New(f.Snapshot, scan.Options{Columns: f.Schema}))(t).Read(t.Context(), parallel.Slice(f.files)) {
		if tt.OK(t, err); budget.Memory.InUse() == 0 {
			t.Error("a scan under way holds no memory")
		}
		break
	}
	budgettest.CheckUnused(t)
}

func TestPartitionValuesAndRenamedColumnsComeInTheOrderAskedFor(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "id BIGINT, day DATE, name STRING", "day", "delta.columnMapping.mode=name")
	f.add(t, `1,"2024-02-29","a"`, `2,null,"b"`)
	f.Schema[1].Name, f.Schema[2].Name = "since", "title"
	f.gives(t, scan.Options{Columns: append(f.Schema[2:3:3], f.Schema[1], f.Schema[0])}, `"a","2024-02-29",1`, `"b",null,2`)
	f.gives(t, scan.Options{Columns: f.Schema[1:2]}, `"2024-02-29"`, "null")
	f.gives(t, scan.Options{Columns: f.Schema[2:], Where: where(t, "since IS NULL")}, `"b"`)
}

func TestAFilterAVectorAndAProbeEachNarrowTheRows(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "id BIGINT")
	f.add(t, tt.Numbers(10, 20)...)
	f.files[0].DeletionVector = tt.Must(dv.Inline(roaring64.BitmapOf(0, 4, 9)))(t)
	f.gives(t, scan.Options{Positions: true}, "11@1", "12@2", "13@3", "15@5", "16@6", "17@7", "18@8")

	options := scan.Options{Positions: true, Where: where(t, "id > 12")}
	f.gives(t, options, "13@3", "15@5", "16@6", "17@7", "18@8")

	options.Probe = &scan.Probe{Columns: []int{0}, Select: func(columns []arrow.Array, rows int) (even []int32, _ error) {
		for row := range rows {
			if values.At(columns[0], row).(int64)%2 == 0 {
				even = append(even, int32(row))
			}
		}
		return even, nil
	}}
	if counts := f.gives(t, options, "16@6", "18@8"); counts.RowsRead.Load() != 7 || counts.RowsMatched.Load() != 2 {
		t.Errorf("%d rows were read and %d matched", counts.RowsRead.Load(), counts.RowsMatched.Load())
	}

	f.files[0].Only = roaring64.BitmapOf(4, 5)
	f.gives(t, scan.Options{Positions: true}, "14@4", "15@5")
}

func TestRowGroupsAreSkippedByTheirStatistics(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "id BIGINT")
	f.write(t, write.Options{RowGroupBytes: 1 << 10}, []arrow.Array{f.counting(4000, 3)})
	counts := f.gives(t, scan.Options{Positions: true, Where: where(t, "id = 9000")}, "9000@3000")
	if counts.RowGroups.Load() < 4 || counts.AfterStats.Load() != 1 {
		t.Errorf("%d of %d row groups were left", counts.AfterStats.Load(), counts.RowGroups.Load())
	}
}

func TestColumnsThatAreReadSideBySideStayInStep(t *testing.T) {
	const rows = 40000
	f := newFixture(t, logstore.Memory(), "a BIGINT, b BIGINT")
	f.write(t, write.Options{}, []arrow.Array{f.counting(rows, 1), f.counting(rows, -1)})
	f.files[0].Only = roaring64.BitmapOf(1, 16383, 16384, rows-1)
	onOneCore(t)
	f.gives(t, scan.Options{Positions: true}, "1,-1@1", "16383,-16383@16383", "16384,-16384@16384", "39999,-39999@39999")
}

// onOneCore makes two columns enough to be read side by side.
func onOneCore(t *testing.T) {
	before := runtime.GOMAXPROCS(1)
	t.Cleanup(func() { runtime.GOMAXPROCS(before) })
}

func TestAFileThatDisagreesWithTheLogIsNamed(t *testing.T) {
	for want, change := range map[string]func(*actions.Add){
		"it has 3 rows where 4 are recorded": func(add *actions.Add) { add.Stats = `{"numRecords":4}` },
		"names row 3, and it has 3 rows":     func(add *actions.Add) { add.DeletionVector = tt.Must(dv.Inline(roaring64.BitmapOf(3)))(t) },
	} {
		f := newFixture(t, logstore.Memory(), "id BIGINT")
		f.add(t, "1", "2", "3")
		change(f.files[0].Add)
		_, _, err := f.read(t, scan.Options{})
		tt.Fails(t, err, want, f.files[0].Path, "version 0")
	}
}

func TestAMissingFileIsAnErrorWithAdvice(t *testing.T) {
	f := newFixture(t, logstore.Memory(), "id BIGINT")
	f.files = []scan.File{{Add: &actions.Add{Path: "gone.parquet", Size: 100}, Version: new(int64(7))}}
	_, _, err := f.read(t, scan.Options{})
	if tt.Fails(t, err, "gone.parquet of version 7", "vacuumed"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%v does not say that the file is missing", err)
	}
}

func TestLiveRowsAreKnownOnlyFromSoundCounts(t *testing.T) {
	for _, c := range []struct {
		stats         string
		deleted, want int64
		known         bool
	}{{`{"numRecords":5}`, 2, 3, true}, {"", 0, 0, false}, {`{"numRecords":1}`, 2, 0, false}} {
		rows, known := scan.LiveRows(&actions.Add{Stats: c.stats, DeletionVector: &actions.DeletionVector{Cardinality: c.deleted}})
		if known != c.known || known && rows != c.want {
			t.Errorf("%+v: got %d, %t", c, rows, known)
		}
	}
}
