package deltalog_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/log/logfile"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func TestGeneratedPartitionsPruneWithoutLosingRows(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var moments, days []string
	for _, hours := range []int{0, 1, -1, 23, 24, 30 * 24, 31*24 - 1, 60*24 - 1, 60 * 24, 200 * 24, 366*24 - 1, -900 * 24} {
		moment := time.Date(2024, 1, 1, hours, 59*(hours&1), 0, 0, time.UTC)
		moments, days = append(moments, moment.Format(time.DateTime)), append(days, moment.Format(time.DateOnly))
	}
	words := []string{"", "a", "ab", "abc", "abz", "ac", "b", "éé", "ééa", "zzz"}
	calendar := []string{"INT year(x)", "INT month(x)", "INT day(x)", "INT hour(x)"}
	for _, c := range []struct {
		source           string
		pool, partitions []string
		pointsOnly       bool
	}{
		{"TIMESTAMP", moments, []string{"DATE CAST(x AS DATE)"}, false},
		{"TIMESTAMP_NTZ", moments, []string{"DATE to_date(x)"}, false},
		{"TIMESTAMP", moments, calendar, false},
		{"TIMESTAMP_NTZ", moments, calendar, false},
		{"DATE", days, calendar[:2], false},
		{"DATE", days, []string{"INT year(x)", "INT day(x)"}, false},
		{"DATE", days, []string{"DATE trunc(x, 'quarter')"}, false},
		{"DATE", days, []string{"INT month(x)"}, true},
		{"TIMESTAMP", moments, []string{"TIMESTAMP date_trunc('MONTH', x)"}, false},
		{"TIMESTAMP", moments, []string{"STRING date_format(x, 'yyyy-MM')"}, false},
		{"TIMESTAMP", moments, []string{"STRING date_format(x, 'yyyy-MM-dd-HH')"}, false},
		{"STRING", words, []string{"STRING substring(x, 1, 2)"}, false},
		{"STRING", words, []string{"STRING substring(x, 2, 1)"}, true},
		{"STRING", words, []string{"INT coalesce(length(x), 2)"}, true},
	} {
		t.Run(c.source+" "+strings.Join(c.partitions, " "), func(t *testing.T) {
			ddl, settings := "x "+c.source, []string{"delta.columnMapping.mode=name"}
			for i, partition := range c.partitions {
				kind, expression, _ := strings.Cut(partition, " ")
				ddl += fmt.Sprintf(", p%d %s GENERATED ALWAYS AS (%s)", i, kind, expression)
				settings = append(settings, fmt.Sprint("p", i))
			}
			rows := []string{"null"}
			for _, value := range c.pool {
				rows = append(rows, `"`+value+`"`)
			}
			table := tt.Create(t, logstore.Memory(), ddl, settings...)
			tt.Must(table.Append(t.Context(), tt.Rows(t, "x "+c.source, rows...), nil))(t)
			snapshot := tt.Latest(t, table)
			check := func(where string, mustPrune bool) {
				// Nothing can be skipped by a CASE.
				want := tt.Read(t, snapshot, "CASE WHEN "+where+" THEN 1 ELSE 0 END = 1")
				scanner := tt.Must(snapshot.Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
				tt.Same(t, tt.Must(tt.Drain(scanner))(t), want...)
				if report := scanner.Explain(); mustPrune && report.FilesAfterPartitions == report.Files {
					t.Errorf("%s skips no partition", where)
				}
			}
			check("x IS NULL", true)
			check("x IS NOT NULL", false)
			check("x > '"+c.pool[9]+"'", !c.pointsOnly)
			for _, value := range c.pool {
				other := c.pool[random.IntN(len(c.pool))]
				check(fmt.Sprintf("x = '%s'", value), true)
				check(fmt.Sprintf("x IN ('%s', '%s')", value, other), false)
				check(fmt.Sprintf("NOT (x BETWEEN '%s' AND '%s') OR x IS NULL", value, other), false)
				for _, operator := range []string{"<", "<=", ">", ">=", "!="} {
					check(fmt.Sprintf("x %s '%s'", operator, value), false)
				}
			}
		})
	}
}

func TestUnusableFillsAreRefusedAtCreation(t *testing.T) {
	for clause, reason := range map[string]string{
		"DEFAULT nothing()":           "nothing",
		"DEFAULT k":                   "cannot use a column",
		"GENERATED ALWAYS AS (g + 1)": "uses g",
		"GENERATED ALWAYS AS (j)":     "unknown column j",
	} {
		_, err := deltalog.Create(t.Context(), t.TempDir(), deltalog.Definition{Schema: tt.Schema(t, "k INT, g INT "+clause)}, nil)
		tt.Fails(t, err, reason)
	}
}

func TestPartitionGeneratedInAnotherZoneIsKept(t *testing.T) {
	for moment, localDay := range map[string]string{"2024-01-01 10:00:00": "2024-01-02", "2024-01-01 11:00:00": "2023-12-31"} {
		store := logstore.Memory()
		table := tt.Create(t, store, "x TIMESTAMP, p DATE GENERATED ALWAYS AS (CAST(x AS DATE))", "p")
		tt.Must(table.Append(t.Context(), tt.Rows(t, "x TIMESTAMP", `"`+moment+`"`), nil))(t)
		tt.OK(t, table.Close())
		commit := string(tt.Must(logstore.ReadAll(t.Context(), store, logfile.CommitName(1)))(t))
		tt.Put(t, store, logfile.CommitName(1), strings.Replace(commit, `"p":"2024-01-01"`, `"p":"`+localDay+`"`, 1))
		if rows := tt.Read(t, tt.Latest(t, tt.Open(t, store)), "x = '"+moment+"'"); len(rows) != 1 || !strings.Contains(rows[0], localDay) {
			t.Errorf("%s: got %v", moment, rows)
		}
	}
}
