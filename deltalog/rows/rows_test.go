package rows_test

import (
	"math"
	"math/big"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

type (
	label string
	stamp time.Time
	base  struct{ ID int }
	point struct {
		X    int32
		Name *label `delta:"full name"`
	}
	everything struct {
		base
		Flag   bool
		Tiny   int8
		Byte   uint8
		Huge   uint64
		Single float32
		Double float64
		Text   label
		Blob   []byte
		At     stamp
		Day    *time.Time  `delta:",date"`
		Walls  []time.Time `delta:",ntz"`
		Price  *string     `delta:",decimal(38,2)"`
		Exact  *big.Rat    `delta:",decimal(5,3)"`
		Here   point
		There  *point
		Path   []*point
		Grid   [][]int16
		Places map[label]point
		Hashes map[int][2]byte
		Hidden chan int `delta:"-"`
	}
	one[V any] struct{ Value V }
	price      struct {
		Value string `delta:",decimal(4,2)"`
	}
	date struct {
		Value time.Time `delta:",date"`
	}
	tree struct{ Children []tree }
	loop []loop
)

func stored[T any](t *testing.T, items ...T) *deltalog.Snapshot {
	t.Helper()
	table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: logstore.Memory(), CreateOnWrite: &deltalog.Definition{}}))(t)
	t.Cleanup(func() { _ = table.Close() })
	tt.Must(rows.Append(t.Context(), table, items, nil))(t)
	return tt.Must(table.Latest(t.Context()))(t)
}

func expect[T any](t *testing.T, snapshot *deltalog.Snapshot, want ...T) {
	t.Helper()
	if got := tt.Must(parallel.Collect(rows.Scan[T](t.Context(), snapshot, nil)))(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got[:min(len(got), 3)], want[:min(len(want), 3)])
	}
}

func TestEveryTypeSurvivesARoundTrip(t *testing.T) {
	at, p := time.Date(1969, 12, 31, 23, 59, 59, 999999000, time.UTC), point{7, new(label("é"))}
	kinds := []everything{{
		Flag: true, Tiny: -128, Byte: 255, Huge: math.MaxInt64, Single: 0.1, Double: math.Inf(-1), Text: "text", Blob: []byte{0, 255},
		At: stamp(at), Day: new(time.Date(1, 1, 1, 0, 0, 0, 0, time.UTC)), Walls: []time.Time{at},
		Price: new("-" + strings.Repeat("9", 36) + ".99"), Exact: big.NewRat(-9, 8), Here: p, There: &p, Path: []*point{nil, &p},
		Grid: [][]int16{{1, 2}, nil, {}}, Places: map[label]point{"a": p, "b": {}}, Hashes: map[int][2]byte{-1: {1, 2}},
	}, {}, {Blob: []byte{}, There: &point{}, Path: []*point{}, Places: map[label]point{}}}
	items := make([]everything, 9000)
	for i := range items {
		items[i] = kinds[i%len(kinds)]
		items[i].ID = i
	}
	expect(t, stored(t, items...), items...)
}

func TestAScanTakesSomeColumnsInAnyCaseAndWidth(t *testing.T) {
	type x struct{ X uint8 }
	type few struct {
		THERE *x
		Tiny  int64
	}
	expect(t, stored(t, everything{Tiny: 3, There: &point{X: 9}}, everything{}), few{&x{9}, 3}, few{})
}

func TestDatesAndWallClocksAreThoseOfTheValuesZone(t *testing.T) {
	type times struct {
		Day     time.Time `delta:",date,truncate"`
		Wall    time.Time `delta:",ntz,truncate"`
		Instant time.Time `delta:",truncate"`
	}
	at := time.Date(1960, 5, 2, 1, 0, 0, 1999, time.FixedZone("", 9*3600))
	expect(t, stored(t, times{at, at, at}), times{
		time.Date(1960, 5, 2, 0, 0, 0, 0, time.UTC), time.Date(1960, 5, 2, 1, 0, 0, 1000, time.UTC), time.Date(1960, 5, 1, 16, 0, 0, 1000, time.UTC),
	})
}

func writing[T any](item T) error {
	_, err := rows.RecordBatch([]T{item})
	return err
}

func reading[T, Stored any](t *testing.T, value Stored) error {
	_, err := parallel.Collect(rows.Scan[T](t.Context(), stored(t, one[Stored]{value}), nil))
	return err
}

func TestWhatDoesNotFitIsRefusedByName(t *testing.T) {
	type misspelt struct {
		Value int `delta:",data"`
	}
	type misplaced struct {
		Value int `delta:",date"`
	}
	type twice struct {
		base
		Value int `delta:"id"`
	}
	for want, err := range map[string]error{
		"must be a struct":                      writing(1),
		"Children: rows_test.tree contains":     writing(tree{}),
		"Value: rows_test.loop contains":        writing(one[loop]{}),
		"Value: no column type":                 writing(one[any]{}),
		"Value: sync.Mutex has no exported":     writing(one[*sync.Mutex]{}),
		"Value: a big.Rat needs":                writing(one[*big.Rat]{}),
		"Value: a map's keys":                   writing(one[map[float64]int]{}),
		"Value: unknown option":                 writing(misspelt{}),
		"Value: its tag's option":               writing(misplaced{}),
		"Value: another field":                  writing(twice{}),
		"Value: 9223372036854775808 does not":   writing(one[uint64]{1 << 63}),
		`Value: "\xff" is not UTF-8`:            writing(one[string]{"\xff"}),
		"Value: 1.005 does not fit":             writing(price{"1.005"}),
		"Value: -100 does not fit":              writing(price{"-100"}),
		`Value: "0x10" is not a decimal`:        writing(price{"0x10"}),
		"Value: 1970-01-01 00:00:01 has a time": writing(date{time.Unix(1, 0).UTC()}),
		"does not fit TIMESTAMP":                writing(one[time.Time]{time.Unix(1<<50, 0)}),
		"Value: 128 does not fit int8":          reading[one[int8]](t, 128),
		"Value: -1 does not fit uint64":         reading[one[uint64]](t, -1),
		"Value: 0.1 does not fit float32":       reading[one[float32]](t, 0.1),
		"Value: 1 bytes do not fit":             reading[one[[2]byte]](t, []byte{1}),
		"Value: int cannot hold a null":         reading[one[int]](t, (*int)(nil)),
		"Value: it is for STRING":               reading[one[string]](t, 1),
		"ID":                                    reading[base](t, 1),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBatchesOfATypeShareOneSchema(t *testing.T) {
	if tt.Must(rows.RecordBatch([]point{{}}))(t).Schema() != tt.Must(rows.RecordBatch[point](nil))(t).Schema() {
		t.Error("the schemas are two pointers")
	}
}

func BenchmarkRecordBatchOfTenRows(b *testing.B) {
	type event struct {
		ID     int64
		Kind   string
		Amount float64
		At     time.Time
	}
	events := make([]event, 10)
	for i := range events {
		events[i] = event{int64(i), "purchase", 9.5, time.Unix(int64(i), 0)}
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := rows.RecordBatch(events); err != nil {
			b.Fatal(err)
		}
	}
}
