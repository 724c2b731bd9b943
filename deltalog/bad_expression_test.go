package deltalog_test

import (
	"errors"
	"iter"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/alter"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

func errorOfCall[T any](_ T, err error) error { return err }

func errorOfFirst[T any](items iter.Seq2[T, error]) error {
	for _, err := range items {
		return err
	}
	return nil
}

func TestEveryCallMarksABadExpression(t *testing.T) {
	const ddl = "id INT, ok BOOLEAN"
	ctx, table := t.Context(), tt.Create(t, logstore.Memory(), ddl, "delta.enableChangeDataFeed=true", "delta.feature.allowColumnDefaults=supported")
	tt.Append(t, table, "1,true")
	snapshot, sound := tt.Latest(t, table), deltalog.SQL("t.id = s.key")
	merge := func(on deltalog.Expr, clause dml.Clause) error {
		return errorOfCall(dml.Merge(ctx, table, tt.Rows(t, "key INT", "1"), on, []dml.Clause{clause}, nil))
	}
	change := func(c alter.Change) error { return errorOfCall(alter.Apply(ctx, table, []alter.Change{c}, nil)) }
	for text, says := range map[string]string{
		"id =":              "invalid expression at position 5",
		"id = ?":            "parameter 1 was not given",
		"idd = 1":           "unknown column idd",
		"nosuch(id)":        "unknown function nosuch",
		"abs(id, id) = 1":   "abs",
		"array(id) + 1 > 0": "ARRAY<INT>",
		"array(id)":         "ARRAY<INT>",
		`"id" = 1`:          "id",
	} {
		e := deltalog.SQL(text)
		set, computed := dml.Assignments{"ok": e}, tt.Schema(t, "id INT, ok BOOLEAN GENERATED ALWAYS AS ("+text+")")
		calls := map[string]error{
			"Scan":       errorOfCall(snapshot.Scan(ctx, &deltalog.ScanOptions{Where: e})),
			"PlanScan":   errorOfCall(snapshot.PlanScan(ctx, &deltalog.ScanOptions{Where: e})),
			"Count":      errorOfCall(snapshot.Count(ctx, e)),
			"Files":      errorOfFirst(snapshot.Files(ctx, e)),
			"Delete":     errorOfCall(dml.Delete(ctx, table, e, nil)),
			"Update":     errorOfCall(dml.Update(ctx, table, dml.Assignments{"id": deltalog.SQL("2")}, e, nil)),
			"its value":  errorOfCall(dml.Update(ctx, table, set, deltalog.SQL("true"), nil)),
			"Replace":    errorOfCall(dml.Replace(ctx, table, tt.Rows(t, ddl, "1,true"), e, nil)),
			"Merge":      merge(e, dml.MatchedDelete()),
			"its clause": merge(sound, dml.MatchedDelete().If(e)),
			"its update": merge(sound, dml.MatchedUpdate(set)),
			"Read":       errorOfCall(changes.Read(ctx, table, changes.Range{From: changes.Version(1)}, &changes.Options{Where: e})),
			"Follow":     errorOfFirst(changes.Follow(ctx, table, changes.Version(1), &changes.FollowOptions{Options: changes.Options{Where: e}})),
			"Compact":    errorOfCall(optimize.Compact(ctx, table, &optimize.Options{Where: e})),
			"constraint": change(alter.AddConstraint("c", text)),
			"default":    change(alter.SetDefault("ok", text)),
			"generated":  errorOfCall(deltalog.Create(ctx, "", deltalog.Definition{Schema: computed}, &deltalog.Options{Store: logstore.Memory()})),
		}
		for call, err := range calls {
			if !errors.Is(err, deltalog.ErrBadExpression) || strings.Contains(err.Error(), deltalog.ErrBadExpression.Error()) {
				t.Errorf("%s, with %s: got %v", call, text, err)
			}
		}
		tt.Fails(t, calls["Scan"], says)
	}
}

func TestAPredicateWithNoColumnIsABadExpression(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	for _, text := range []string{"1 = 1", "'id' = 'a'", `"idd" = 'a'`} {
		if _, err := dml.Delete(t.Context(), table, deltalog.SQL(text), nil); !errors.Is(err, deltalog.ErrBadExpression) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestAFailureOnARowIsNoBadExpression(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT")
	tt.Append(t, table, "0")
	if _, err := tt.Latest(t, table).Count(t.Context(), deltalog.SQL("1 / id > 0")); err == nil || errors.Is(err, deltalog.ErrBadExpression) {
		t.Errorf("got %v", err)
	}
}
