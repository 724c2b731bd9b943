package deltalog_test

import (
	"fmt"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/rows"
	"github.com/delta/delta/internal/base/parallel"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// reusingScan reads three files, and so three batches.
func reusingScan(t *testing.T, ddl string, lines []string) *deltalog.Scanner {
	source, third := tt.Create(t, logstore.Memory(), ddl), len(lines)/3
	tt.Append(t, source, lines[:third]...)
	tt.Append(t, source, lines[third:2*third]...)
	tt.Append(t, source, lines[2*third:]...)
	scanner := tt.Must(tt.Latest(t, source).Scan(t.Context(), &deltalog.ScanOptions{ReuseMemory: true}))(t)
	t.Cleanup(scanner.Release)
	return scanner
}

func TestEveryWriteTakesAScanThatReusesMemory(t *testing.T) {
	lines := wideRows(90)
	for name, write := range map[string]func(*deltalog.Table, *deltalog.Scanner) (any, error){
		"append": func(to *deltalog.Table, from *deltalog.Scanner) (any, error) {
			return to.Append(t.Context(), from, nil)
		},
		"overwrite": func(to *deltalog.Table, from *deltalog.Scanner) (any, error) {
			return to.Overwrite(t.Context(), from, nil)
		},
		"replace": func(to *deltalog.Table, from *deltalog.Scanner) (any, error) {
			return dml.Replace(t.Context(), to, from, deltalog.SQL("id >= 0"), nil)
		},
		"upsert": func(to *deltalog.Table, from *deltalog.Scanner) (any, error) {
			return dml.Upsert(t.Context(), to, from, []string{"id"}, nil)
		},
	} {
		for _, partitions := range [][]string{nil, {"p"}, {"s"}} {
			t.Run(fmt.Sprint(name, partitions), func(t *testing.T) {
				table := tt.Create(t, logstore.Memory(), wide, append(partitions, "delta.enableChangeDataFeed=true")...)
				tt.Must(write(table, reusingScan(t, wide, lines)))(t)
				tt.Holds(t, table, lines...)
			})
		}
	}
}

func TestAWriteLeavesAloneTheBatchesThatAProgramHasTaken(t *testing.T) {
	source, target := tt.Create(t, logstore.Memory(), "id BIGINT"), tt.Create(t, logstore.Memory(), "id BIGINT")
	for _, id := range []string{"1", "2", "3"} {
		tt.Append(t, source, id)
	}
	scanner := tt.Must(tt.Latest(t, source).Scan(t.Context(), nil))(t)
	defer scanner.Release()
	scanner.Next()
	first := scanner.RecordBatch()
	tt.Must(target.Append(t.Context(), scanner, nil))(t)
	tt.Holds(t, target, "2", "3")
	if got := tt.Spell(scanner.Columns(), first); got[0] != "1" {
		t.Errorf("the first batch now holds %v", got)
	}
}

func TestStructsOutliveAScanThatReusesMemory(t *testing.T) {
	type item struct {
		S string
		B []byte
		M map[string]string
	}
	scanner := reusingScan(t, "s STRING, b BINARY, m MAP<STRING, STRING>", []string{`"a","Yg==",{"c":"d"}`, `"e","Zg==",{"g":"h"}`, `"i","ag==",{"k":"l"}`})
	var got []string
	for _, item := range tt.Must(parallel.Collect(rows.Decode[item](scanner)))(t) {
		got = append(got, fmt.Sprintf("%s", item))
	}
	tt.Same(t, got, "{a b map[c:d]}", "{e f map[g:h]}", "{i j map[k:l]}")
}
