package rows_test

import (
	"math/big"
	"sync"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func failure[T any](_ T, err error) error { return err }

func TestAValueFindsItsRow(t *testing.T) {
	type row struct {
		Day   time.Time   `delta:",date"`
		Noon  time.Time   `delta:",date,truncate"`
		Days  []time.Time `delta:",date"`
		Wall  time.Time   `delta:",ntz"`
		At    time.Time
		Small float64
		Price float32
	}
	const ddl = "day DATE, noon DATE, days ARRAY<DATE>, wall TIMESTAMP_NTZ, at TIMESTAMP, small FLOAT, price DECIMAL(9,2)"
	for _, offset := range []int{0, 3600, -11 * 3600} {
		midnight := time.Date(2024, 3, 2, 0, 0, 0, 0, time.FixedZone("", offset))
		noon := midnight.Add(12 * time.Hour)
		table := tt.Create(t, logstore.Memory(), ddl, "day")
		tt.Must(rows.Append(t.Context(), table, []row{{midnight, noon, []time.Time{midnight}, noon, noon, 0.1, 0.1}}, nil))(t)
		for _, where := range []deltalog.Expr{
			deltalog.SQL("day = ?", midnight), deltalog.SQL("day IN (?)", []time.Time{midnight}), deltalog.SQL("day BETWEEN ? AND ?", midnight, &midnight),
			deltalog.SQL("day = CAST(? AS DATE)", midnight), deltalog.SQL("datediff(day, ?) = 0", midnight), deltalog.SQL("array_contains(days, ?)", midnight),
			deltalog.SQL("noon = ?", noon), deltalog.SQL("noon < ?", noon), deltalog.SQL("? = wall AND at = ?", noon, noon),
			deltalog.SQL("date(at) = date(?)", noon), deltalog.SQL("small = ? AND price = ?", 0.1, float32(0.1)),
		} {
			latest, options := tt.Latest(t, table), &deltalog.ScanOptions{Where: where}
			tasks := tt.Must(latest.PlanScan(t.Context(), options))(t)
			if tt.Must(latest.Count(t.Context(), where))(t) != 1 || len(tasks) != 1 || len(tt.Read(t, latest, tasks[0].Where)) != 1 {
				t.Errorf("%s misses its row at the offset %d", where, offset)
			}
		}
	}
}

func TestAnEmbeddedValueIsNotDropped(t *testing.T) {
	type Marker struct{}
	type amount struct {
		ID int
		big.Int
	}
	type guarded struct {
		sync.Mutex
		Marker
		ID int
	}
	tt.Fails(t, failure(rows.Schema[amount]()), "amount.Int", "no exported field")
	tt.Same(t, tt.Must(rows.Schema[guarded]())(t).Names(), "ID")
}

func TestAFieldThatJSONOmitsIsStoredOnlyWithOurTag(t *testing.T) {
	type login struct {
		Host  string
		Token string `json:"-"`
	}
	type user struct {
		ID       int64
		Password string `json:"-"`
		Hash     string `json:"-" delta:"hash"`
		Logins   []login
	}
	users := []user{{1, "secret", "h", []login{{"a", "secret"}}}}
	fresh := tt.Create(t, logstore.Memory(), tt.Must(rows.Schema[user]())(t).String())
	tt.Must(rows.Append(t.Context(), fresh, users, &deltalog.WriteOptions{MergeSchema: true}))(t)
	tt.Holds(t, fresh, `1,"h",[{"Host":"a"}]`)

	for field, ddl := range map[string]string{
		"user.Password":     "id BIGINT, password STRING, hash STRING, logins ARRAY<STRUCT<host: STRING>>",
		"user.Logins.Token": "id BIGINT, hash STRING, logins ARRAY<STRUCT<host: STRING, token: STRING>>",
	} {
		table := tt.Create(t, logstore.Memory(), ddl)
		appender := ingest.New(table, nil)
		for _, err := range []error{
			failure(rows.Append(t.Context(), table, users, nil)),
			failure(dml.Upsert(t.Context(), table, tt.Must(rows.Reader(users))(t), []string{"id"}, nil)),
			failure(dml.ReplacePartitions(t.Context(), table, tt.Must(rows.Reader(users))(t), nil)),
			failure(appender.Append(t.Context(), tt.Must(rows.RecordBatch(users))(t), nil)),
			failure(parallel.Collect(rows.Scan[user](t.Context(), tt.Latest(t, table), nil))),
		} {
			tt.Fails(t, err, field, `delta:"-"`)
		}
		tt.OK(t, appender.Close(t.Context()))
	}
}
