package deltalog_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestEveryTypeSurvivesEveryLayout(t *testing.T) {
	const ddl = `b BOOLEAN, i8 TINYINT, i16 SMALLINT, i INT, l BIGINT, f FLOAT, d DOUBLE, n DECIMAL(21,2), s STRING, bin BINARY,
		day DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, a ARRAY<STRUCT<x: INT>>, m MAP<STRING, ARRAY<INT>>, st STRUCT<x: INT, y: STRUCT<z: STRING>>`
	rows := []string{
		`true,-128,7,1,9223372036854775807,1.5,"NaN",1234567890123456789.01,"é <b>","YWI=","9999-12-31","2024-01-01T00:00:00.456789Z","1850-01-01T10:00:00",[{"x":1},null],{"k":[1,null]},{"x":1,"y":{"z":"z"}}`,
		strings.Repeat("null,", 15) + "null",
	}
	for _, settings := range [][]string{
		{},
		{"b", "i8", "i16", "i", "l", "f", "d", "n", "s", "bin", "day", "ts", "ntz"},
		{"delta.columnMapping.mode=name", "s", "delta.parquet.compression.codec=zstd"},
		{"delta.columnMapping.mode=id", "day", "delta.feature.materializePartitionColumns=supported"},
	} {
		store := logstore.Memory()
		table := tt.Create(t, store, ddl, append(settings, "delta.checkpointInterval=1")...)
		tt.Append(t, table, rows...)
		tt.OK(t, table.Close())
		tt.Holds(t, tt.Open(t, store), rows...)
		tt.Same(t, tt.Read(t, tt.Latest(t, table), "st.y.z = 'z' AND ts > '2024-01-01 00:00:00.4565' AND d > 5 AND n = 1234567890123456789.01"), rows[0])
	}
}

func TestPartitionValuesAreEncodedOnceEachWay(t *testing.T) {
	store := tt.Must(logstore.Local(t.TempDir()))(t)
	table := tt.Create(t, store, "id INT, k STRING, n DECIMAL(5,2)", "k", "n")
	tt.Append(t, table, `1,"a/b%",-1.50`)
	add := tt.Actions(t, store, 1)[1].Add
	if !strings.HasPrefix(add.Path, "k=a%252Fb%2525/n=-1.50/") || add.PartitionValues["k"] != "a/b%" || add.PartitionValues["n"] != "-1.50" ||
		len(tt.Names(t, store, "k=a%2Fb%25/")) != 1 {
		t.Fatalf("%+v in %v", add, tt.Names(t, store, "k="))
	}
	awkward := []string{`2,"a b+c",0.00`, `3,"null",0.00`, `4,null,null`, `5,"../..",0.00`, `6,"` + strings.Repeat("é", 300) + `",0.00`}
	for range 2 {
		tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id INT, k STRING, n DECIMAL(5,2)", append(awkward, `7,"",0.00`)...), nil))(t)
	}
	tt.Holds(t, table, append(awkward, `7,null,0.00`)...)
	tt.Same(t, tt.Read(t, tt.Latest(t, table), "k IS NULL"), `4,null,null`, `7,null,0.00`)
}

func TestBadInputNamesItsCauseAndLeavesNothing(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT NOT NULL, qty INT, s STRUCT<x: INT NOT NULL>", "delta.constraints.positive=qty > 0")
	for _, bad := range []struct{ ddl, row, says string }{
		{"id INT, qty INT", "null,1", "id is NOT NULL"},
		{"qty INT", "1", "id is NOT NULL"},
		{"id INT, qty INT, s STRUCT<x: INT>", `1,1,{"x":null}`, "s.x is NOT NULL"},
		{"id INT, qty INT", "1,-3", "positive (qty > 0) does not hold for a row with qty = -3"},
		{"id INT, qty INT", "1,null", "qty = null"},
		{"id INT, qtty INT", "1,1", "did you mean qty?"},
		{"id DATE, qty INT", `"2024-01-01",1`, "id is DATE there, and INT in the table"},
		{"id STRING, qty INT", `"one",1`, `"one" is not a valid INT`},
		{"id BIGINT, qty INT", "3000000000,1", "3000000000"},
		{"id DOUBLE, qty INT", "1.9,1", "1.9"},
	} {
		_, err := table.Append(t.Context(), tt.Rows(t, bad.ddl, bad.row), nil)
		tt.Fails(t, err, bad.says)
	}
	tt.Same(t, tt.Names(t, store, "part-"))
	if version := tt.Latest(t, table).Version(); version != 0 {
		t.Fatalf("the table is at version %d", version)
	}
	tt.Must(table.Append(t.Context(), tt.Rows(t, "QTY BIGINT, Id TINYINT", "2,1"), nil))(t)
	tt.Holds(t, table, "1,2,null")

	_, err := tt.Latest(t, table).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL("id >")})
	tt.Fails(t, err, "position")
	if _, err := deltalog.Open(t.Context(), t.TempDir(), nil); !errors.Is(err, deltalog.ErrNoTable) {
		t.Fatal(err)
	}
}

func TestInvariantsGeneratedColumnsAndDefaults(t *testing.T) {
	columns := tt.Schema(t, "x INT, twice BIGINT, note STRING")
	columns[0] = columns[0].With("delta.invariants", `{"expression":{"expression":"x > 3"}}`)
	columns[1] = columns[1].With("delta.generationExpression", "x * 2L")
	columns[2] = columns[2].With("CURRENT_DEFAULT", "'none'")
	table := tt.Must(deltalog.Create(t.Context(), "", deltalog.Definition{Schema: columns}, &deltalog.Options{Store: logstore.Memory()}))(t)
	tt.Must(table.Append(t.Context(), tt.Rows(t, "x INT", "4"), nil))(t)
	for _, row := range []string{"3,6", "4,9"} {
		if _, err := table.Append(t.Context(), tt.Rows(t, "x INT, twice BIGINT", row), nil); !errors.Is(err, deltalog.ErrConstraint) {
			t.Fatalf("%s: %v", row, err)
		}
	}
	tt.Holds(t, table, `4,8,"none"`)
}

func TestAnAppendOnlyTableRefusesAnOverwrite(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), ids, "delta.appendOnly=true")
	tt.Append(t, table, "1")
	_, err := table.Overwrite(t.Context(), tt.Rows(t, ids, "2"), nil)
	tt.Fails(t, err, "delta.appendOnly")
	tt.Holds(t, table, "1")
}

func TestSchemasChangeOnlyWhenAsked(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id BIGINT, s STRUCT<a: INT>")
	tt.Append(t, table, `1,{"a":1}`)
	merge := deltalog.WriteOptions{MergeSchema: true}
	tt.Must(table.Append(t.Context(), tt.Rows(t, "s STRUCT<b: INT>, name STRING NOT NULL", `{"b":2},"x"`), &merge))(t)
	tt.Holds(t, table, `1,{"a":1,"b":null},null`, `null,{"a":null,"b":2},"x"`)
	_, err := table.Append(t.Context(), tt.Rows(t, "local TIMESTAMP_NTZ"), &merge)
	tt.Fails(t, err, "delta.feature.timestampNtz=supported")
	tt.Must(table.Overwrite(t.Context(), tt.Rows(t, "id STRING", `"a"`), &deltalog.OverwriteOptions{OverwriteSchema: true}))(t)
	tt.Holds(t, table, `"a"`)
}

func TestFilesRollAtTheTargetSize(t *testing.T) {
	const target = 20_000
	table := tt.Create(t, logstore.Memory(), ids, fmt.Sprint("delta.targetFileSize=", target))
	random, rows := rand.New(rand.NewPCG(1, 2)), make([]string, 20_000)
	for i := range rows {
		rows[i] = fmt.Sprint(random.Int64())
	}
	tt.Append(t, table, rows...)
	files := tt.Must(parallel.Collect(tt.Latest(t, table).Files(t.Context(), deltalog.Expr{})))(t)
	for _, file := range files[:len(files)-1] {
		if file.Size < target/2 || file.Size > target*3/2 {
			t.Fatalf("one of %d files has %d bytes", len(files), file.Size)
		}
	}
	if scanned := tt.Must(tt.Drain(tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)))(t); len(files) < 6 || !slices.Equal(scanned, rows) {
		t.Fatalf("%d files do not hold the rows in order", len(files))
	}
}

func TestScansSkipProjectAndLimit(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, day INT, s STRUCT<a: INT, b: INT>", "day")
	for i := range 4 {
		tt.Append(t, table, fmt.Sprintf(`%d,1,{"a":1,"b":2}`, i*10), fmt.Sprintf(`%d,1,null`, i*10+1), fmt.Sprintf(`%d,2,null`, i*10))
	}
	latest := tt.Latest(t, table)
	scanner := tt.Must(latest.Scan(t.Context(), &deltalog.ScanOptions{Columns: []string{"s.b", "DAY"}, Where: deltalog.SQL("day = 1 AND id = ?", 20)}))(t)
	tt.Same(t, tt.Must(tt.Drain(scanner))(t), `{"b":2},1`)
	if r := scanner.Explain(); r.Files != 8 || r.FilesAfterPartitions != 4 || r.FilesAfterStats != 1 || r.RowsRead != 2 || r.RowsMatched != 1 {
		t.Fatalf("%+v", r)
	}
	if rows := tt.Must(tt.Drain(tt.Must(latest.Scan(t.Context(), &deltalog.ScanOptions{Limit: 4}))(t)))(t); len(rows) != 4 {
		t.Fatalf("%v", rows)
	}
	for where, want := range map[string]int64{"": 12, "day = 2": 4, "id > 10": 7, "day = 2 OR s.a = 1": 8, "false": 0} {
		if count := tt.Must(latest.Count(t.Context(), deltalog.SQL(where)))(t); count != want {
			t.Errorf("%q: counted %d, want %d", where, count, want)
		}
	}
}

// A bubble fails if any goroutine in it outlives the test.
func TestManyPartitionsAndAbandonedScansLeaveNoGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := tt.Create(t, logstore.Memory(), "id INT, k INT", "k")
		rows := make([]string, 3000)
		for i := range rows {
			rows[i] = fmt.Sprintf("%d,%d", i, i%1500)
		}
		if commit := tt.Append(t, table, rows...); commit.Files != 1500 || commit.Rows != 3000 {
			t.Fatalf("%+v", commit)
		}
		scanner := tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t)
		scanner.Next()
		scanner.Release()
		for range tt.Latest(t, table).Files(t.Context(), deltalog.Expr{}) {
			break
		}
	})
}

func TestADroppedScannerStopsItsGoroutines(t *testing.T) {
	table := tt.Open(t, counting(t, logstore.Memory(), 20))
	before := runtime.NumGoroutine()
	tt.Must(tt.Latest(t, table).Scan(t.Context(), nil))(t).Next()
	for tries := 0; runtime.NumGoroutine() > before; tries++ {
		if tries == 10_000 {
			t.Fatalf("%d goroutines are left of the scan", runtime.NumGoroutine()-before)
		}
		runtime.GC()
		time.Sleep(time.Millisecond)
	}
}

func TestAScannerCanBeReadFromALockedThread(t *testing.T) {
	scanner := tt.Must(tt.Latest(t, tt.Open(t, counting(t, logstore.Memory(), 2))).Scan(t.Context(), nil))(t)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	tt.Same(t, tt.Must(tt.Drain(scanner))(t), "1", "2")
}

func TestAnAppendKeepsNoneOfTheCallersMemory(t *testing.T) {
	allocator := memory.NewCheckedAllocator(memory.DefaultAllocator)
	defer allocator.AssertSize(t, 0)
	const ddl = "id BIGINT, tags ARRAY<STRING>"
	batch, _, err := array.RecordFromJSON(allocator, tt.Schema(t, ddl).Arrow(), strings.NewReader(`[{"id":1,"tags":["a"]},{"id":2,"tags":[]}]`))
	tt.OK(t, err)
	defer batch.Release()
	rows := tt.Must(array.NewRecordReader(batch.Schema(), []arrow.RecordBatch{batch}))(t)
	defer rows.Release()
	table := tt.Create(t, logstore.Memory(), ddl, "delta.targetFileSize=1")
	tt.Must(table.Append(t.Context(), rows, nil))(t)
	tt.Holds(t, table, `1,["a"]`, `2,[]`)
}
