package exec_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/internal/query/analyze"
	"github.com/delta/delta/internal/query/exec"
	"github.com/delta/delta/internal/query/parse"
	"github.com/delta/delta/internal/query/plan"
	"github.com/delta/delta/internal/query/rewrite"
	"github.com/delta/delta/internal/query/source"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

type tables map[string]source.Source

func (c tables) Table(_ context.Context, table *parse.Table) (source.Source, error) {
	if c[table.String()] == nil {
		return nil, errors.New("no table " + table.String())
	}
	return c[table.String()], nil
}

func (c tables) Function(_ context.Context, call *parse.TableFunction) (source.Source, error) {
	return nil, errors.New("no function " + call.Name)
}

func (c tables) put(t *testing.T, name string, table *deltalog.Table) {
	c[name] = &source.Table{Label: name, Snapshot: tt.State(t, table)}
}

// add makes a table with a file for each list of rows.
func (c tables) add(t *testing.T, name, ddl string, files ...[]string) {
	table := tt.Create(t, logstore.Memory(), ddl)
	for _, rows := range files {
		tt.Append(t, table, rows...)
	}
	c.put(t, name, table)
}

func (c tables) plan(ctx context.Context, sql string) (*plan.Query, error) {
	statements, err := parse.Script(sql)
	if err != nil {
		return nil, err
	}
	q, err := analyze.Query(ctx, statements[0].(*parse.Query), c, time.Now())
	if err != nil {
		return nil, err
	}
	return q, rewrite.Query(ctx, q)
}

// run returns the rows, and the plan with what each step did.
func (c tables) run(ctx context.Context, sql string, options exec.Options) (rows []string, explained string, _ error) {
	q, err := c.plan(ctx, sql)
	if err != nil {
		return nil, "", err
	}
	options.Profile = &exec.Profile{}
	for batch, err := range exec.Run(ctx, q, options) {
		if err != nil {
			return nil, "", err
		}
		rows = append(rows, tt.Spell(q.Schema, array.NewRecordBatch(q.Schema.Arrow(), batch.Columns, int64(batch.Len)))...)
	}
	return rows, strings.Join(q.Explain(options.Profile.Note), "\n"), nil
}

// check takes a query and its rows on each line, as "SQL => row | row", or "SQL => ! part of the error".
// The order counts if the query ends in ORDER BY. Each also runs with no memory, so that all steps spill.
func (c tables) check(t *testing.T, cases string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(cases)) {
		sql, want, _ := strings.Cut(strings.TrimSpace(line), " =>")
		want = strings.TrimSpace(want)
		for _, memory := range []int64{0, 1} {
			rows, explained, err := c.run(t.Context(), sql, exec.Options{Memory: memory})
			if cause, fails := strings.CutPrefix(want, "! "); fails || err != nil {
				if !fails || err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("%s\n gave %v, %v\n want %s", sql, rows, err, want)
					break
				}
				continue
			}
			wanted := slices.DeleteFunc(strings.Split(want, " | "), func(row string) bool { return row == "" })
			if end := sql[max(strings.LastIndex(sql, "ORDER BY"), 0):]; end == sql || strings.Count(end, "(") < strings.Count(end, ")") {
				slices.Sort(rows)
				slices.Sort(wanted)
			}
			if !slices.Equal(rows, wanted) {
				t.Errorf("%s\n with memory %d gave %s\n want %s\n%s", sql, memory, strings.Join(rows, " | "), want, explained)
				break
			}
		}
	}
}

// shop has nulls and repeats in every key.
func shop(t *testing.T) tables {
	c := tables{}
	c.add(t, "o", "id INT, cust BIGINT, total DECIMAL(6,2), tag STRING",
		[]string{`1,10,5.00,"a"`, `2,10,7.50,"b"`, `3,20,1.25,"a"`}, []string{`4,null,9.00,null`, `5,40,null,"a"`})
	c.add(t, "c", "cust INT, name STRING", []string{`10,"ann"`, `20,"bob"`}, []string{`30,"cy"`, `null,"dee"`})
	c.add(t, "none", "x INT")
	c.add(t, "n", "id INT, list ARRAY<INT>, pairs MAP<STRING,INT>, s STRUCT<a: INT, b: STRUCT<c: STRING, d: INT>>",
		[]string{`1,[1,null,3],{"k":1},{"a":1,"b":{"c":"x","d":2}}`, `2,[],null,null`, `3,null,{"p":2,"q":null},{"a":3,"b":null}`})
	return c
}
