package deltalog_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestAFilterOnTheSourceOfATransformSkipsPartitionsAndNoRow(t *testing.T) {
	const columns = "id BIGINT, b TINYINT, s STRING, ts TIMESTAMP, n TIMESTAMP_NTZ, d DATE, e STRUCT<at: TIMESTAMP>"
	random := rand.New(rand.NewPCG(1, 2))
	rows := []string{"null,null,null,null,null,null,null"}
	for i := range 24 {
		at := time.Date(1968, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(random.Int64N(int64(4 * 365 * 24 * time.Hour)))).Truncate(time.Second)
		rows = append(rows, fmt.Sprintf(`%d,%d,%q,%[4]q,%q,%q,{"at":%[4]q}`, i*7-80, i*11-128, "abcdefgh"[i%8:i%8+min(i%4, 8-i%8)],
			at.Format(time.RFC3339), at.Format("2006-01-02T15:04:05"), at.Format(time.DateOnly)))
	}
	rows = append(rows, `9223372036854775807,127,"z","1970-01-01T00:00:00Z","1970-01-01T00:00:00","1970-01-01",null`)
	plain := tt.Create(t, logstore.Memory(), columns)
	tt.Append(t, plain, rows...)
	times := func(c string) []string {
		return []string{c + " >= '1970-12-31'", c + " = '1970-01-01'", c + " < '1968-07-01'", c + " BETWEEN '1969-02-01' AND '1969-09-30'"}
	}
	for transform, filters := range map[string][]string{
		"year(ts)": times("ts"), "months(TS)": times("ts"), "day(e.at)": times("e.at"), "hour(ts)": times("ts"),
		"month(n)": times("n"), "hour(n)": times("n"), "year(d)": times("d"), "day(d)": times("d"),
		"bucket(8, id)":    {"id = -73", "id IN (4, 11, 9223372036854775807)"},
		"bucket(4, s)":     {"s = 'b'", "s = ''"},
		"bucket(4, d)":     {"d = '1970-01-01'"},
		"truncate(10, id)": {"id = -73", "id > 9223372036854775806", "id BETWEEN -11 AND 11", "id < -79"},
		"truncate(b, 100)": {"b > 126", "b < -127"},
		"truncate(1, s)":   {"s = 'cd'", "s > 'f'", "s = ''", "s LIKE 'd%'"},
	} {
		table := tt.Create(t, logstore.Memory(), columns, transform, "delta.dataSkippingNumIndexedCols=0")
		tt.Must(table.Append(t.Context(), tt.Rows(t, columns, rows...), nil))(t)
		latest := tt.Latest(t, table)
		all := tt.Must(parallel.Collect(latest.Files(t.Context(), deltalog.Expr{})))(t)
		for _, filter := range filters {
			where := deltalog.SQL(filter)
			want, got := tt.Must(tt.Latest(t, plain).Count(t.Context(), where))(t), tt.Must(latest.Count(t.Context(), where))(t)
			if kept := tt.Must(parallel.Collect(latest.Files(t.Context(), where)))(t); got != want || len(kept) == len(all) {
				t.Errorf("by %s, %s finds %d of %d rows in %d of %d files", transform, filter, got, want, len(kept), len(all))
			}
		}
	}
}

func TestABadTransformIsRefused(t *testing.T) {
	columns := tt.Schema(t, "id BIGINT, x DOUBLE, d DATE, d_day STRING, e STRUCT<a: INT>")
	for transform, words := range map[string]string{
		"day(id)": "id is BIGINT", "hour(d)": "d is DATE", "bucket(4, x)": "x is DOUBLE", "bucket(4, e.a)": "top-level", "truncate(2, d)": "an integer",
		"bucket(0, id)": "from 1 to", "bucket(id)": "bucket(n, c)", "day(d, 1)": "day(c)", "bucket(4, id + 1)": "for a column",
		"day(when_)": "when_", "day(d": "day(d", "day(d)": "another of that name",
	} {
		_, err := deltalog.Create(t.Context(), "", deltalog.Definition{Schema: columns, PartitionBy: []string{transform}}, &deltalog.Options{Store: logstore.Memory()})
		tt.Fails(t, err, "cannot partition by", words)
	}
}
