package prune_test

import (
	"testing"

	"github.com/delta/delta/actions"
	"github.com/delta/delta/internal/data/prune"
	"github.com/delta/delta/internal/log/checkpointio"
	"github.com/delta/delta/internal/sql/expr"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

func define(t *testing.T, ddl string, settings ...string) *meta.Table {
	return tt.State(t, tt.Create(t, logstore.Memory(), ddl, settings...)).Table
}

func bind(t *testing.T, table *meta.Table, where string) *prune.Filter {
	return tt.Must(prune.New(table, tt.Must(expr.Parse(where))(t)))(t)
}

func file(name, partition, stats string) *actions.Add {
	return &actions.Add{Path: name, PartitionValues: actions.PartitionValues{"p": partition}, Stats: stats}
}

var files = []*actions.Add{
	file("a", "1", `{"numRecords":2,"minValues":{"n":0},"maxValues":{"n":9},"nullCount":{"n":0}}`),
	file("b", "1", `{"numRecords":3,"minValues":{"n":10},"maxValues":{"n":19},"nullCount":{"n":1}}`),
	file("c", "2", `{"numRecords":2,"nullCount":{"n":2}}`),
	file("d", "", ""),
	file("e", "2", `{"numRecords":2,"minValues":{"n":`),
}

// kept joins the names of the files that a filter keeps, and of those that match whole.
func kept(t *testing.T, filter *prune.Filter, counts *prune.Counts, files []*actions.Add) (names, whole string) {
	for _, row := range tt.Must(filter.Query(counts).Keep(checkpointio.NewBatch(files)))(t) {
		if names += files[row].Path; filter.MatchesWhole(files[row]) {
			whole += files[row].Path
		}
	}
	return names, whole
}

func TestAFileIsSkippedOnlyIfNoRowCanMatch(t *testing.T) {
	table := define(t, "n BIGINT, p INT", "p")
	for _, c := range []struct{ where, kept, whole string }{
		{"p = 1", "ab", "ab"},
		{"p <> 1", "ce", "ce"},
		{"p IS NULL", "d", "d"},
		{"n = 9", "ade", ""},
		{"n > 9", "bde", ""},
		{"n <= 9", "ade", "a"},
		{"n IS NULL", "bcde", "c"},
		{"n IS NOT NULL", "abde", "a"},
		{"n IN (-1, 20)", "de", ""},
		{"p = 1 AND n < 10", "a", "a"},
		{"p = 2 OR n = 15", "bcde", "ce"},
	} {
		if names, whole := kept(t, bind(t, table, c.where), nil, files); names != c.kept || whole != c.whole {
			t.Errorf("%+v: kept %q, and %q whole", c, names, whole)
		}
	}
}

func TestEachLevelIsCounted(t *testing.T) {
	filter, counts := bind(t, define(t, "n BIGINT, p INT", "p"), "p = 1 AND n > 9"), new(prune.Counts)
	kept(t, filter, counts, files)
	if got := [...]int64{counts.Files.Load(), counts.AfterPartitions.Load(), counts.AfterStats.Load()}; got != [...]int64{5, 2, 1} {
		t.Errorf("got %v", got)
	}
	if want := tt.Must(expr.Parse("n > 9"))(t); filter.Residual.String() != want.String() {
		t.Errorf("%s is left for the rows", filter.Residual)
	}
}

func TestBoundsThatAWriterMayHaveCutSkipNoMatch(t *testing.T) {
	table := define(t, "at TIMESTAMP, x DOUBLE")
	add := &actions.Add{Path: "a", Stats: `{"numRecords":2,"minValues":{"at":"2024-01-01T00:00:00.000Z","x":1},` +
		`"maxValues":{"at":"2024-01-01T00:00:00.000Z","x":2},"nullCount":{"at":0,"x":0}}`}
	for where, want := range map[string]bool{
		"at = TIMESTAMP '2024-01-01 00:00:00.000999Z'": true,
		"at > TIMESTAMP '2024-01-01 00:00:02Z'":        false,
		"x = CAST('NaN' AS DOUBLE)":                    true,
		"x < 0":                                        false,
	} {
		if got := bind(t, table, where).MayMatch(add); got != want {
			t.Errorf("%s: got %t", where, got)
		}
	}
}

func TestAGeneratedPartitionColumnSkipsByItsSource(t *testing.T) {
	table := define(t, "day DATE, p INT GENERATED ALWAYS AS (year(day))", "p")
	years := []*actions.Add{file("a", "2023", ""), file("b", "2024", ""), file("c", "", "")}
	for where, want := range map[string]string{"day = DATE '2023-12-31'": "a", "day >= DATE '2024-01-01'": "b", "day IS NULL": "c"} {
		if names, _ := kept(t, bind(t, table, where), nil, years); names != want {
			t.Errorf("%s: kept %q, want %q", where, names, want)
		}
	}
}

func TestABadPartitionValueIsAnErrorAndNeverASkip(t *testing.T) {
	filter, bad := bind(t, define(t, "n BIGINT, p INT", "p"), "p = 1"), file("bad.parquet", "one", "")
	_, err := filter.Query(nil).Keep(checkpointio.NewBatch([]*actions.Add{bad}))
	if tt.Fails(t, err, "partition column p", "bad.parquet"); !filter.MayMatch(bad) {
		t.Error("the file is ruled out")
	}
}
