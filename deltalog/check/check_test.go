package check_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/check"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/ingest"
	"github.com/delta/delta/internal/testkit/dynamotest"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/logstore/dynamo"
	"github.com/delta/delta/optimize"
)

func TestEachFormOfRuleFindsWhatBreaksIt(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, n INT, at DATE")
	empty := tt.Latest(t, table)
	tt.Append(t, table, `1,5,"2020-01-01"`, `2,null,null`)
	tt.Append(t, table, `2,-1,null`, `null,1,null`, `null,1,null`)
	outcome := func(rule string, snapshot *deltalog.Snapshot) string {
		report := tt.Must(tt.Must(check.Parse("-- a comment\nRULE r "+rule+";", nil))(t).Check(t.Context(), snapshot))(t)
		if got := report.Rules[0]; report.Passed != (got.Violations == 0) || got.Text != rule {
			t.Errorf("%s: %+v", rule, report)
		}
		return fmt.Sprintf("%d %s", report.Rules[0].Violations, report.Rules[0].Samples)
	}
	for rule, want := range map[string]string{
		"EVERY ROW n > 0":              `2 [{"id":2,"n":null,"at":null} {"id":2,"n":-1,"at":null}]`,
		"EVERY ROW n IS NULL OR n < 9": "0 []",
		"UNIQUE (id)":                  `1 [{"id":2,"num_rows":2}]`,
		"UNIQUE (id, n)":               "0 []",
		"TABLE sum(n) > 6":             `1 [{"num_rows":5,"sum(n)":6}]`,
		"TABLE count(*) = 3 + (SELECT count(*) FROM previous)":         "0 []",
		"FRESH at WITHIN INTERVAL 900 YEARS":                           "0 []",
		"NO ROWS SELECT id FROM previous EXCEPT SELECT n FROM current": `1 [{"id":2}]`,
		"NO ROWS SELECT 1 AS one FROM current a CROSS JOIN PREVIOUS b": "10 [" + strings.Repeat(`{"one":1} `, 4) + `{"one":1}]`,
		"EVERY ROW id IS NULL OR id IN (SELECT id FROM previous)":      "0 []",
	} {
		if got := outcome(rule, tt.Latest(t, table)); got != want {
			t.Errorf("%s gives %s", rule, got)
		}
	}
	for _, got := range []string{
		outcome("FRESH at WITHIN INTERVAL 1 DAY", tt.Latest(t, table)), outcome("FRESH at WITHIN INTERVAL 900 YEARS", empty),
		outcome("TABLE (SELECT count(*) FROM previous) > 0", empty), outcome("TABLE false", empty),
	} {
		if !strings.HasPrefix(got, "1 ") {
			t.Errorf("a rule on the table gives %s", got)
		}
	}
}

func TestARuleThatMeansNothingIsAnError(t *testing.T) {
	latest := tt.Latest(t, tt.Create(t, logstore.Memory(), "id INT"))
	for text, words := range map[string]string{
		" -- none\n;": "no rule", "id > 0": "RULE", "RULE a id > 0": "EVERY ROW", "RULE a UNIQUE (id); RULE A UNIQUE (id)": "two rules",
		"RULE a UNIQUE (id) RULE b UNIQUE (id)": "end of the rule", "RULE a UNIQUE (1)": "positions", "RULE a FRESH id": "WITHIN", "RULE a TABLE": "invalid SQL",
		"RULE a NO ROWS DELETE FROM current": "DELETE", "RULE a EVERY ROW idd > 0": "rule a", "RULE a EVERY ROW id": "rule a", "RULE a TABLE id > 0": "rule a",
		"RULE a EVERY ROW count(*) > 0": "rule a", "RULE a NO ROWS SELECT * FROM this": "current", "RULE a FRESH id WITHIN INTERVAL 1 DAY": "rule a",
	} {
		rules, err := check.Parse(text, nil)
		if err == nil {
			_, err = rules.Check(t.Context(), latest)
		}
		if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "internal error") {
			t.Errorf("%s gives %v", text, err)
		}
	}
}

func gated(t *testing.T, store logstore.Store, text string) *deltalog.Table {
	options := deltalog.Options{Store: store, Gate: tt.Must(check.Parse(text, nil))(t).Gate, CreateOnWrite: &deltalog.Definition{}}
	table := tt.Must(deltalog.Open(t.Context(), "", &options))(t)
	t.Cleanup(func() { tt.OK(t, table.Close()) })
	return table
}

func refused(t *testing.T, what string, err error) {
	t.Helper()
	if failure, _ := errors.AsType[*check.Error](err); failure == nil || failure.Report.Passed || !errors.Is(err, deltalog.ErrConstraint) {
		t.Fatalf("%s: %v", what, err)
	}
}

func TestNoKindOfWriteGetsPastTheGateOrLeavesAFile(t *testing.T) {
	ctx, store := t.Context(), tt.Must(dynamo.Wrap(logstore.Memory(), dynamotest.NewTable().Client(nil), "delta_log", nil))(t)
	other := tt.Create(t, store, "id INT", "delta.enableDeletionVectors=true")
	empty := tt.Latest(t, other)
	table := gated(t, store, "RULE small EVERY ROW id < 10; RULE grows TABLE count(*) >= (SELECT count(*) FROM previous)")
	tt.Append(t, table, "1", "2")
	for what, write := range map[string]func() error{
		"append":    func() error { _, err := table.Append(ctx, tt.Rows(t, "id INT", "10"), nil); return err },
		"overwrite": func() error { _, err := table.Overwrite(ctx, tt.Rows(t, "id INT", "1"), nil); return err },
		"delete":    func() error { _, err := dml.Delete(ctx, table, deltalog.SQL("id = 1"), nil); return err },
		"upsert": func() error {
			_, err := dml.Upsert(ctx, table, tt.Rows(t, "id INT", "10"), []string{"id"}, nil)
			return err
		},
		"restore": func() error { _, err := alter.Restore(ctx, table, empty, nil); return err },
		"ingest": func() error {
			appender, rows := ingest.New(table, nil), tt.Rows(t, "id INT", "10")
			rows.Next()
			_, err := appender.Append(ctx, rows.RecordBatch(), nil)
			return errors.Join(err, appender.Close(ctx))
		},
	} {
		refused(t, what, write())
	}
	_, err := table.Append(ctx, tt.Rows(t, "id INT", "3"), &deltalog.WriteOptions{DryRun: true})
	tt.Fails(t, err, "dry run")
	tt.Holds(t, table, "1", "2")
	if files := append(tt.Names(t, store, "part-"), tt.Names(t, store, "deletion_vector")...); len(files) != 1 {
		t.Errorf("the files are %q", files)
	}

	// What changes no row goes through, though another writer has broken a rule.
	tt.Append(t, other, "10")
	if done := tt.Must(tt.Must(optimize.Compact(ctx, table, nil))(t).Run(ctx))(t); done.Commits != 1 {
		t.Errorf("%+v", done)
	}
	tt.Must(dml.Update(ctx, table, dml.Assignments{"id": deltalog.SQL("3")}, deltalog.SQL("id = 10"), nil))(t)
	tt.Holds(t, other, "1", "2", "3")
}

func TestARefusedFirstWriteMakesNoTable(t *testing.T) {
	store := logstore.Memory()
	table := gated(t, store, "RULE one UNIQUE (id); RULE fresh_keys NO ROWS SELECT * FROM previous WHERE id < 0")
	_, err := table.Append(t.Context(), tt.Rows(t, "id INT", "1", "1"), nil)
	refused(t, "the first write", err)
	tt.Same(t, tt.Names(t, store, ""))
	tt.Must(table.Append(t.Context(), tt.Rows(t, "id INT", "1"), nil))(t)
	tt.Holds(t, table, "1")
}

func TestTheGateJudgesAgainAfterEachLostRace(t *testing.T) {
	store := logstore.Memory()
	other := tt.Create(t, store, "id INT")
	var winners []string
	table := gated(t, &tt.Hooked{Store: store, OnCreate: func(ctx context.Context, name string, data []byte) error {
		if strings.HasSuffix(name, "json") && len(winners) > 0 {
			tt.Append(t, other, winners[0])
			winners = winners[1:]
		}
		return store.Create(ctx, name, data)
	}}, "RULE one UNIQUE (id)")

	winners = []string{"1", "2"}
	tt.Append(t, table, "3")
	winners = []string{"4", "5"}
	_, err := table.Append(t.Context(), tt.Rows(t, "id INT", "5", "6"), nil)
	refused(t, "a key that a winner has taken", err)
	// The versions that it only proposed have left nothing in the handle's caches.
	tt.Holds(t, table, "1", "2", "3", "4", "5")
	tt.Must(dml.Delete(t.Context(), other, deltalog.SQL("id = 5"), nil))(t)
	tt.Append(t, table, "5")
	tt.Holds(t, table, "1", "2", "3", "4", "5")
}
