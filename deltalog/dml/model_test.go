package dml_test

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

const triples = "id INT, p INT, v INT"

type row struct{ id, p, v int }

// model is a plain table, with the counts of the last operation.
type model struct {
	rows                       []row
	inserted, updated, deleted int64
}

func spell(rows []row) (lines []string) {
	for _, r := range rows {
		lines = append(lines, fmt.Sprintf("%d,%d,%d", r.id, r.p, r.v))
	}
	return lines
}

func input(t *testing.T, rows ...row) array.RecordReader { return tt.Rows(t, triples, spell(rows)...) }

func (m *model) insert(rows ...row) {
	m.rows, m.inserted = append(m.rows, rows...), m.inserted+int64(len(rows))
}

func (m *model) delete(where func(row) bool) {
	before := len(m.rows)
	m.rows = slices.DeleteFunc(m.rows, where)
	m.deleted += int64(before - len(m.rows))
}

// update counts the rows for which change returns true.
func (m *model) update(change func(*row) bool) {
	for i := range m.rows {
		if change(&m.rows[i]) {
			m.updated++
		}
	}
}

func hasID(id int) func(row) bool { return func(r row) bool { return r.id == id } }

var everyClause = []dml.Clause{
	dml.MatchedDelete().If(sql("s.v < 20")),
	dml.MatchedUpdate(dml.Assignments{"v": sql("t.v + s.v")}).If(sql("s.v < 50")),
	dml.MatchedUpdateAll().If(sql("s.v < 90")),
	dml.NotMatchedInsert(dml.Assignments{"id": sql("s.id"), "p": sql("0"), "v": sql("1")}).If(sql("s.v < 30")),
	dml.NotMatchedInsertAll().If(sql("s.v < 90")),
	dml.NotMatchedBySourceDelete().If(sql("t.id < 5")),
	dml.NotMatchedBySourceUpdate(dml.Assignments{"v": sql("t.v + 1")}).If(sql("t.id > 33")),
}

// merge applies those of everyClause that are on.
func (m *model) merge(source []row, on []bool) {
	old := m.rows
	m.rows = nil
	for _, r := range old {
		var s row
		at := slices.IndexFunc(source, hasID(r.id))
		matched := at >= 0
		if matched {
			s = source[at]
		}
		switch {
		case matched && on[0] && s.v < 20, !matched && on[5] && r.id < 5:
			m.deleted++
			continue
		case matched && on[1] && s.v < 50:
			r.v, m.updated = r.v+s.v, m.updated+1
		case matched && on[2] && s.v < 90:
			r, m.updated = s, m.updated+1
		case !matched && on[6] && r.id > 33:
			r.v, m.updated = r.v+1, m.updated+1
		}
		m.rows = append(m.rows, r)
	}
	for _, s := range source {
		switch {
		case slices.ContainsFunc(old, hasID(s.id)):
		case on[3] && s.v < 30:
			m.insert(row{s.id, 0, 1})
		case on[4] && s.v < 90:
			m.insert(s)
		}
	}
}

// step does one random operation to both the table and the model.
func (m *model) step(t *testing.T, random *rand.Rand, table *deltalog.Table, partitioned bool) (dml.Result, error) {
	var given []row
	for _, id := range random.Perm(40)[:1+random.IntN(14)] {
		given = append(given, row{id, random.IntN(3), random.IntN(100)})
	}
	ctx, n := t.Context(), random.IntN(40)
	where, holds := sql("p = ?", n%3), func(r row) bool { return r.p == n%3 }
	switch random.IntN(3) {
	case 0:
		where, holds = sql("id BETWEEN ? AND ?", n, n+9), func(r row) bool { return r.id >= n && r.id <= n+9 }
	case 1:
		where, holds = sql("v < ? OR id = ?", n, n), func(r row) bool { return r.v < n || r.id == n }
	}
	switch random.IntN(10) {
	case 0, 1:
		m.insert(given...)
		done := tt.Append(t, table, spell(given)...)
		return dml.Result{Version: done.Version, Committed: true, RowsInserted: done.Rows}, nil
	case 2:
		m.delete(holds)
		return dml.Delete(ctx, table, where, nil)
	case 3, 4:
		m.update(func(r *row) bool {
			if !holds(*r) {
				return false
			}
			r.p, r.v = r.v%3, r.v+r.p
			return true
		})
		return dml.Update(ctx, table, dml.Assignments{"p": sql("v % 3"), "v": sql("v + p")}, where, nil)
	case 5:
		given = slices.DeleteFunc(given, func(r row) bool { return !holds(r) })
		m.delete(holds)
		m.insert(given...)
		return dml.Replace(ctx, table, input(t, given...), where, nil)
	case 6:
		m.delete(func(r row) bool {
			return !partitioned || slices.ContainsFunc(given, func(s row) bool { return s.p == r.p })
		})
		m.insert(given...)
		return dml.ReplacePartitions(ctx, table, input(t, given...), nil)
	}
	var clauses []dml.Clause
	on := make([]bool, len(everyClause))
	for i, clause := range everyClause {
		if on[i] = i == n%len(on) || random.IntN(2) == 0; on[i] {
			clauses = append(clauses, clause)
		}
	}
	m.merge(given, on)
	options := &dml.MergeOptions{MemoryBytes: 500 * random.Int64N(2), TempDir: t.TempDir()}
	return dml.Merge(ctx, table, input(t, given...), sql("t.id = s.id"), clauses, options)
}

func replay(t *testing.T, rows, changes []string) []string {
	var gone []string
	for _, change := range changes {
		cut := strings.LastIndex(change, ",")
		if kind := change[cut+1:]; kind == `"insert"` || kind == `"update_postimage"` {
			rows = append(rows, change[:cut])
		} else {
			gone = append(gone, change[:cut])
		}
	}
	for _, line := range gone {
		at := slices.Index(rows, line)
		if at < 0 {
			t.Fatalf("the feed removes %s, which is not there", line)
		}
		rows = slices.Delete(rows, at, at+1)
	}
	return rows
}

// noStrays wants every file outside the log to be named by some version.
func noStrays(t *testing.T, store logstore.Store, latest int64) {
	t.Helper()
	named, vectorFiles := map[string]bool{}, map[string]bool{}
	for version := range latest + 1 {
		for _, action := range tt.Actions(t, store, version) {
			if add := action.Add; add != nil {
				if named[tt.Must(url.PathUnescape(add.Path))(t)] = true; add.DeletionVector != nil {
					vectorFiles[add.DeletionVector.PathOrInlineDV] = true
				}
			} else if action.CDC != nil {
				named[tt.Must(url.PathUnescape(action.CDC.Path))(t)] = true
			}
		}
	}
	for _, name := range tt.Names(t, store, ".parquet") {
		if !named[name] && !strings.HasPrefix(name, "_delta_log/") {
			t.Fatalf("no version names %s", name)
		}
	}
	if stored := tt.Names(t, store, "deletion_vector"); len(stored) != len(vectorFiles) {
		t.Fatalf("the log names %d files of vectors, and the store has %q", len(vectorFiles), stored)
	}
}

func TestRandomOperationsMatchAPlainTable(t *testing.T) {
	for seed := range uint64(32) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			var settings []string
			for bit, setting := range []string{"p", vectorsOn, "delta.columnMapping.mode=name", "delta.enableRowTracking=true", feedOn} {
				if seed>>bit&1 == 1 {
					settings = append(settings, setting)
				}
			}
			store, random := logstore.Memory(), rand.New(rand.NewPCG(seed, 0))
			table, m, versions := tt.Create(t, store, triples, settings...), &model{}, [][]string{nil}
			for range 25 {
				m = &model{rows: m.rows}
				got := tt.Must(m.step(t, random, table, slices.Contains(settings, "p")))(t)
				if got.Committed {
					versions = append(versions, spell(m.rows))
				}
				if got.RowsInserted != m.inserted || got.RowsUpdated != m.updated || got.RowsDeleted != m.deleted ||
					got.Committed != (m.inserted+m.updated+m.deleted > 0) || got.Version != int64(len(versions)-1) {
					t.Fatalf("got %+v, and the model %+v", got, m)
				}
			}
			var replayed []string
			cold := tt.Open(t, store)
			for version, want := range versions {
				tt.Same(t, tt.Read(t, tt.Must(cold.AtVersion(t.Context(), int64(version)))(t), ""), want...)
				if slices.Contains(settings, feedOn) {
					replayed = replay(t, replayed, changesOf(t, cold, int64(version)))
					tt.Same(t, replayed, want...)
				}
			}
			noStrays(t, store, int64(len(versions)-1))
		})
	}
}
