package dml_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/stats"
)

const (
	vectorsOn = "delta.enableDeletionVectors=true"
	feedOn    = "delta.enableChangeDataFeed=true"
)

var sql = deltalog.SQL

// bothWays runs a test with deletion vectors and with rewrites.
func bothWays(t *testing.T, ddl string, settings []string, test func(*testing.T, logstore.Store, *deltalog.Table)) {
	for _, vectors := range []string{"true", "false"} {
		t.Run("vectors="+vectors, func(t *testing.T) {
			store := logstore.Memory()
			test(t, store, tt.Create(t, store, ddl, append([]string{"delta.enableDeletionVectors=" + vectors}, settings...)...))
		})
	}
}

// changesOf returns a version's changes, without their version and time.
func changesOf(t *testing.T, table *deltalog.Table, version int64) []string {
	one := changes.Range{From: changes.Version(version), To: changes.Version(version)}
	rows := tt.Must(tt.Drain(tt.Must(changes.Read(t.Context(), table, one, nil))(t)))(t)
	for i, row := range rows {
		cells := strings.Split(row, ",")
		rows[i] = strings.Join(cells[:len(cells)-2], ",")
	}
	return rows
}

func TestASecondDeleteUnitesTheVectors(t *testing.T) {
	store := logstore.Memory()
	table := tt.Create(t, store, "id INT", vectorsOn)
	tt.Append(t, table, tt.Numbers(1, 11)...)
	for _, id := range []int{5, 9} {
		if result := tt.Must(dml.Delete(t.Context(), table, sql("id = ?", id), nil))(t); result.RowsDeleted != 1 || result.FilesMasked != 1 || result.FilesAdded != 0 {
			t.Fatalf("%+v", result)
		}
	}
	first, second := tt.Actions(t, store, 2), tt.Actions(t, store, 3)
	var recorded stats.File
	recorded.Decode(second[2].Add.Stats)
	if second[1].Remove.DeletionVector.ID() != first[2].Add.DeletionVector.ID() || second[2].Add.DeletionVector.Cardinality != 2 ||
		recorded.NumRecords != 10 || !recorded.Wide || tt.Must(tt.Latest(t, table).Count(t.Context(), deltalog.Expr{}))(t) != 8 {
		t.Fatalf("%+v, %+v", second[1].Remove, second[2].Add)
	}
	tt.Holds(t, table, "1", "2", "3", "4", "6", "7", "8", "10")
}

func TestANullPredicateLeavesTheRow(t *testing.T) {
	bothWays(t, "a INT", []string{feedOn}, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "null", "3")
		tt.Must(dml.Delete(t.Context(), table, sql("a > 2"), nil))(t)
		tt.Holds(t, table, "1", "null")
		tt.Same(t, changesOf(t, table, 2), `3,"delete"`)
		if result := tt.Must(dml.Delete(t.Context(), table, sql("a > 2"), nil))(t); result.Committed || tt.Latest(t, table).Version() != 2 {
			t.Fatalf("a delete of nothing gave %+v", result)
		}
		once := &dml.Options{Once: deltalog.Batch("a", 1)}
		if first, again := tt.Must(dml.Delete(t.Context(), table, sql("a > 2"), once))(t), tt.Must(dml.Delete(t.Context(), table, sql("true"), once))(t); !first.Committed || !again.Skipped {
			t.Fatalf("%+v, then %+v", first, again)
		}
	})
}

func TestOnlyExactBoundsDropAFileUnread(t *testing.T) {
	for where, unread := range map[string]bool{"day = 1": true, "id < 5": true, "n < 5": false, "s < 'z'": false, "f < 9": false, "ts < '2030-01-01'": false} {
		store := logstore.Memory()
		table := tt.Create(t, store, "id INT, n INT, s STRING, f DOUBLE, ts TIMESTAMP, day INT", "day")
		tt.Append(t, table, `1,1,"a",1,"2020-01-01",1`, `2,null,"b",2,"2020-01-02",1`)
		tt.OK(t, store.Delete(t.Context(), tt.Names(t, store, "part-")...))
		if result, err := dml.Delete(t.Context(), table, sql(where), nil); (err == nil) != unread || unread && result.RowsDeleted != 2 {
			t.Errorf("%s: %+v, %v", where, result, err)
		}
	}
}

func TestUpdateSeesTheOldRowAndReachesNestedFields(t *testing.T) {
	bothWays(t, "id INT, a INT, b INT, s STRUCT<x: INT, y: STRING>, day INT", []string{"day", feedOn, "delta.columnMapping.mode=name"},
		func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
			tt.Append(t, table, `1,10,20,{"x":1,"y":"k"},1`, `2,30,40,null,1`)
			set := dml.Assignments{"a": sql("b"), "B": sql("a"), "s.x": sql("s.x + ?", 5), "day": sql("day + 1")}
			if result := tt.Must(dml.Update(t.Context(), table, set, sql("id = 1"), nil))(t); result.RowsUpdated != 1 {
				t.Fatalf("%+v", result)
			}
			tt.Holds(t, table, `1,20,10,{"x":6,"y":"k"},2`, `2,30,40,null,1`)
			tt.Same(t, changesOf(t, table, 2), `1,10,20,{"x":1,"y":"k"},1,"update_preimage"`, `1,20,10,{"x":6,"y":"k"},2,"update_postimage"`)
		})
}

const pairs = "id INT, v INT"

func TestMergeAppliesTheFirstClauseThatHolds(t *testing.T) {
	bothWays(t, pairs, []string{feedOn}, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1,10", "2,20", "3,30", "4,40", "5,50", "null,60")
		source := tt.Rows(t, "id BIGINT, v INT, op STRING", `1,11,"u"`, `2,0,"d"`, `3,33,null`, `7,70,"u"`, `8,0,"d"`, `null,61,"u"`)
		result := tt.Must(dml.Merge(t.Context(), table, source, sql("s.id = t.id"), []dml.Clause{
			dml.MatchedDelete().If(sql("op = 'd'")),
			dml.MatchedUpdate(dml.Assignments{"t.v": sql("t.v + s.v")}).If(sql("op = 'u'")),
			dml.NotMatchedInsertAll().If(sql("op <> 'd'")),
			dml.NotMatchedBySourceDelete().If(sql("v = 40")),
			dml.NotMatchedBySourceUpdate(dml.Assignments{"v": sql("-v")}).If(sql("id IS NOT NULL")),
		}, nil))(t)
		tt.Holds(t, table, "1,21", "3,30", "5,-50", "null,60", "7,70", "null,61")
		tt.Same(t, changesOf(t, table, 2), `1,10,"update_preimage"`, `1,21,"update_postimage"`, `2,20,"delete"`, `4,40,"delete"`,
			`5,50,"update_preimage"`, `5,-50,"update_postimage"`, `7,70,"insert"`, `null,61,"insert"`)
		if result.RowsInserted != 2 || result.RowsUpdated != 2 || result.RowsDeleted != 2 {
			t.Fatalf("%+v", result)
		}
	})
}

func TestNotMatchedBySourceReachesPastTheJoinCondition(t *testing.T) {
	bothWays(t, "a INT, p STRING", []string{"p"}, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, `1,"x"`, `1,"y"`, `2,"x"`)
		tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "a INT", "1"), sql("t.a = s.a AND t.p = 'x'"), []dml.Clause{dml.NotMatchedBySourceDelete()}, nil))(t)
		tt.Holds(t, table, `1,"x"`)
	})
}

func TestJoinConditions(t *testing.T) {
	for on, left := range map[string][]string{
		"t.id <=> s.id":                 {"2,20"},
		"t.id = s.id AND t.v > s.v":     {"1,10", "2,20", "null,30"},
		"t.v BETWEEN s.v AND s.v + 10":  {"1,10", "null,30"},
		"t.id + 1 = s.id * 3":           {"1,10", "null,30"},
		"cast(t.id AS STRING) = s.name": {"1,10", "null,30"},
	} {
		table := tt.Create(t, logstore.Memory(), pairs)
		tt.Append(t, table, "1,10", "2,20", "null,30")
		source := tt.Rows(t, "id DOUBLE, v INT, name STRING", `1,15,"2"`, `null,15,null`)
		tt.Must(dml.Merge(t.Context(), table, source, sql(on), []dml.Clause{dml.MatchedDelete()}, nil))(t)
		tt.Holds(t, table, left...)
	}
}

// Arrow keeps a zero under a null, and a lone integer key is looked up by that value.
func TestANullIntegerKeyIsNotZero(t *testing.T) {
	for _, c := range []struct{ source, left []string }{
		{[]string{"0,0"}, []string{"null,0", "-1,0", "1,0"}},
		{[]string{"null,0", "-1,0", "1,0"}, []string{"0,0", "null,0"}},
		{[]string{"1,5", "1,0", "1,7"}, []string{"0,0", "null,0", "-1,0"}},
	} {
		// With this many keys, only their range rules rows out before the lookup.
		source := c.source
		for id := 100; id < 200; id++ {
			source = append(source, fmt.Sprintf("%d,0", id))
		}
		for _, on := range []string{"t.id = s.id AND t.v >= s.v", "t.id = s.id AND t.v = s.v"} {
			table := tt.Create(t, logstore.Memory(), "id BIGINT, v INT")
			tt.Append(t, table, "0,0", "null,0", "-1,0", "1,0")
			tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "id BIGINT, v INT", source...), sql(on), []dml.Clause{dml.MatchedDelete()}, nil))(t)
			tt.Holds(t, table, c.left...)
		}
	}
}

func TestASourceBeyondTheBudgetGivesTheSameRows(t *testing.T) {
	bothWays(t, "`a.b` INT, v INT", nil, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		var old, given, want []string
		for id := range 3000 {
			if id < 2000 {
				old = append(old, fmt.Sprint(id, ",0"))
			}
			if want = append(want, fmt.Sprint(id, ",", min(id/1000, 1))); id >= 1000 {
				given = append(given, fmt.Sprint(1000+id*7%2000, ",1"))
			}
		}
		tt.Append(t, table, old...)
		small := &dml.MergeOptions{MemoryBytes: 20_000, TempDir: t.TempDir()}
		tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "`a.b` INT, v INT", given...), []string{"a.b"}, small))(t)
		tt.Holds(t, table, want...)
		_, err := dml.Upsert(t.Context(), table, tt.Rows(t, "`a.b` INT, v INT", append(given, given[0])...), []string{"a.b"}, small)
		if tt.Fails(t, err, "`a.b` = 2000"); !errors.Is(err, dml.ErrAmbiguous) {
			t.Fatal(err)
		}
		small.TempDir += "/missing"
		_, err = dml.Upsert(t.Context(), table, tt.Rows(t, "`a.b` INT, v INT", given...), []string{"a.b"}, small)
		tt.Fails(t, err, "spill to disk")
	})
}

func TestMergeEvolvesTheSchemaOnlyIfAsked(t *testing.T) {
	bothWays(t, pairs, nil, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1,10", "2,20")
		tt.Fails(t, failure(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, name STRING", `1,"x"`), []string{"id"}, nil)), "no column name")
		tt.Holds(t, table, "1,10", "2,20")
		tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, "id INT, name STRING", `1,"x"`, `3,"y"`), []string{"id"}, &dml.MergeOptions{MergeSchema: true}))(t)
		tt.Holds(t, table, `1,10,"x"`, "2,20,null", `3,null,"y"`)
	})
}

func TestReplace(t *testing.T) {
	const ddl = "id INT, day INT"
	bothWays(t, ddl, []string{"day", feedOn}, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1,1", "2,3", "3,3", "4,null")
		_, err := dml.Replace(t.Context(), table, tt.Rows(t, ddl, "5,3", "6,1"), sql("day = 3"), nil)
		tt.Fails(t, err, "day = 1")
		tt.Must(dml.Replace(t.Context(), table, tt.Rows(t, ddl, "5,3", "6,3"), sql("day = 3"), nil))(t)
		tt.Same(t, changesOf(t, table, 2), `2,3,"delete"`, `3,3,"delete"`, `5,3,"insert"`, `6,3,"insert"`)
		tt.Must(dml.Replace(t.Context(), table, tt.Rows(t, ddl, "7,1"), sql("id > 5"), nil))(t)
		tt.Same(t, changesOf(t, table, 3), `6,3,"delete"`, `7,1,"insert"`)
		tt.Must(dml.ReplacePartitions(t.Context(), table, tt.Rows(t, ddl, "8,1", "9,null"), nil))(t)
		tt.Must(dml.ReplacePartitions(t.Context(), table, tt.Rows(t, ddl), nil))(t)
		tt.Holds(t, table, "5,3", "8,1", "9,null")
	})
}

func TestAFailedOperationLeavesNothing(t *testing.T) {
	bothWays(t, "id INT NOT NULL, v INT", []string{feedOn, "delta.constraints.small=v < 100", "delta.targetFileSize=1"},
		func(t *testing.T, store logstore.Store, table *deltalog.Table) {
			tt.Append(t, table, "1,10", "2,20")
			before, ctx := tt.Names(t, store, "part-"), t.Context()
			update := func(column, value string) error {
				_, err := dml.Update(ctx, table, dml.Assignments{column: sql(value)}, sql("true"), nil)
				return err
			}
			upsert := func(rows ...string) error {
				_, err := dml.Upsert(ctx, table, tt.Rows(t, pairs, rows...), []string{"id"}, nil)
				return err
			}
			tt.Fails(t, update("v", "v * 5"), "small")
			tt.Fails(t, update("id", "nullif(id, 2)"), "NOT NULL")
			tt.Fails(t, update("id", "2147483646 + id"), "overflow")
			tt.Fails(t, update("vv", "1"), "did you mean v?")
			tt.Fails(t, update("v", "levitate(v)"), "levitate")
			tt.Fails(t, upsert("1,1", "3,null"), "small")
			tt.Fails(t, upsert("1,1", "2,2", "2,3"), "t.id = 2")
			_, err := dml.Delete(ctx, table, deltalog.Expr{}, nil)
			tt.Fails(t, err, "needs a predicate")
			tt.Same(t, tt.Names(t, store, "part-"), before...)
			tt.Same(t, tt.Names(t, store, "deletion_vector"))
			tt.Holds(t, table, "1,10", "2,20")
		})
}

func TestAnUpdateOfEveryRowMustSaySo(t *testing.T) {
	bothWays(t, pairs, nil, func(t *testing.T, _ logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1,10", "2,20")
		set := dml.Assignments{"v": sql("v + 1")}
		for _, blank := range []deltalog.Expr{{}, sql(""), sql(" \n")} {
			_, err := dml.Update(t.Context(), table, set, blank, nil)
			tt.Fails(t, err, "needs a predicate")
		}
		tt.Must(dml.Update(t.Context(), table, set, sql("true"), nil))(t)
		tt.Holds(t, table, "1,11", "2,21")
	})
}

func TestAnAppendOnlyTableTakesOnlyInserts(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), pairs, "delta.appendOnly=true")
	tt.Append(t, table, "1,10")
	_, deleteErr := dml.Delete(t.Context(), table, sql("id = 1"), nil)
	_, upsertErr := dml.Upsert(t.Context(), table, tt.Rows(t, pairs, "1,1"), []string{"id"}, nil)
	_, replaceErr := dml.ReplacePartitions(t.Context(), table, tt.Rows(t, pairs, "1,1"), nil)
	for _, err := range []error{deleteErr, upsertErr, replaceErr} {
		tt.Fails(t, err, "delta.appendOnly")
	}
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, pairs, "1,1", "2,2"), sql("t.id = s.id"), []dml.Clause{dml.NotMatchedInsertAll()}, nil))(t)
	tt.Holds(t, table, "1,10", "2,2")
}

func TestKeysAreComparedExactlyAndOnlyWhereTheConditionAsks(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "k DECIMAL(38,0)")
	tt.Append(t, table, "1", "2")
	remove := []dml.Clause{dml.MatchedDelete()}
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "k DECIMAL(38,20)", "1.4"), sql("t.k = s.k"), remove, nil))(t)
	tt.Holds(t, table, "1", "2")
	tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "op STRING, k STRING", `"n","2"`, `"x","?"`), sql("s.op = 'n' AND t.k = cast(s.k AS INT)"), remove, nil))(t)
	tt.Holds(t, table, "1")
}

func TestMergeEvolvesByTheColumnsThatItSets(t *testing.T) {
	for _, column := range []string{"n", "t.n", "target.n", "target.N", "target.`n`"} {
		table := tt.Create(t, logstore.Memory(), "id INT")
		tt.Append(t, table, "1")
		set := []dml.Clause{dml.MatchedUpdate(dml.Assignments{column: sql("s.n")})}
		tt.Must(dml.Merge(t.Context(), table, tt.Rows(t, "id INT, n INT, op STRING", `1,2,"u"`), sql("t.id = s.id"), set, &dml.MergeOptions{MergeSchema: true}))(t)
		tt.Holds(t, table, "1,2")
	}
}

func TestAnEmptyPartitionValueIsCheckedAsTheNullThatItBecomes(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), "id INT, p STRING", "p")
	_, err := dml.Replace(t.Context(), table, tt.Rows(t, "id INT, p STRING", `1,""`), sql("p IS NOT NULL"), nil)
	tt.Fails(t, err, "p = null")
}

func TestTheLeastMemoryBudgetWorks(t *testing.T) {
	table := tt.Create(t, logstore.Memory(), pairs)
	tt.Must(dml.Upsert(t.Context(), table, tt.Rows(t, pairs, "1,1", "2,2", "3,3"), []string{"id"}, &dml.MergeOptions{MemoryBytes: 1}))(t)
	tt.Holds(t, table, "1,1", "2,2", "3,3")
}
