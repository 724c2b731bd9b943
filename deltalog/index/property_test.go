package index_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/deltalog/index"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
	"github.com/delta/delta/optimize"
)

// twins are two tables that get the same changes. The second has an index on k.
type twins struct {
	*testing.T
	random *rand.Rand
	ddl    string
	// spellings are the ways to write a key's number, in JSON and in SQL alike.
	spellings []string
	tables    [2]*deltalog.Table
	// idle is a handle on the second that keeps no index up.
	idle  *deltalog.Table
	store logstore.Store
	next  int
}

func newTwins(t *testing.T, seed uint64) *twins {
	w := &twins{T: t, random: rand.New(rand.NewPCG(seed, 0)), spellings: []string{`"k%d"`, `"k%d "`}}
	typ := []string{"INT", "STRING", "CHAR(6)"}[seed%3]
	if w.ddl = "k " + typ + ", n INT"; typ == "INT" {
		w.spellings = []string{"%d"}
	}
	open := func(off deltalog.Background) *deltalog.Table {
		table := tt.Must(deltalog.Open(t.Context(), "", &deltalog.Options{Store: w.store, Background: off, Logger: slog.New(slog.DiscardHandler)}))(t)
		t.Cleanup(func() { tt.OK(t, table.Shutdown(context.Background())) })
		return table
	}
	for i := range w.tables {
		w.store = logstore.Memory()
		tt.Create(t, w.store, w.ddl, fmt.Sprint("delta.enableDeletionVectors=", seed%2 == 0))
		w.tables[i] = open(deltalog.Background{})
	}
	w.idle = open(deltalog.Background{NoIndexing: true})
	tt.Must(index.Create(t.Context(), w.tables[1], "k", nil))(t)
	return w
}

func (w *twins) key() string {
	if w.random.IntN(15) == 0 {
		return "null"
	}
	return fmt.Sprintf(w.spellings[w.random.IntN(len(w.spellings))], w.random.IntN(40))
}

func (w *twins) rows(n int) (rows []string) {
	for range n {
		w.next++
		rows = append(rows, fmt.Sprintf("%s,%d", w.key(), w.next))
	}
	return rows
}

func (w *twins) where() string {
	forms := []string{"k = #", "k <=> #", "k IN (#, #, #)", "k = # OR k = #", "k IN (#, #) AND n % 2 = 0", "k = # OR n % 9 = 0", "k NOT IN (#, #) AND n % 9 = 0"}
	where := forms[w.random.IntN(len(forms))]
	for strings.Contains(where, "#") {
		where = strings.Replace(where, "#", strings.ReplaceAll(w.key(), `"`, "'"), 1)
	}
	return where
}

// change returns one to make to both tables.
func (w *twins) change() func(*deltalog.Table) error {
	ctx, where, rows := w.Context(), deltalog.SQL(w.where()), w.rows(1+w.random.IntN(8))
	failure := func(_ any, err error) error { return err }
	merge := func(on string, clauses ...dml.Clause) func(*deltalog.Table) error {
		return func(table *deltalog.Table) error {
			return failure(dml.Merge(ctx, table, tt.Rows(w, "k "+strings.Replace(w.ddl[2:], "CHAR(6)", "STRING", 1), rows...), deltalog.SQL(on), clauses, nil))
		}
	}
	switch w.random.IntN(12) {
	case 0:
		return func(table *deltalog.Table) error { return failure(dml.Delete(ctx, table, where, nil)) }
	case 1:
		set := dml.Assignments{"k": deltalog.SQL(strings.ReplaceAll(w.key(), `"`, "'"))}
		return func(table *deltalog.Table) error { return failure(dml.Update(ctx, table, set, where, nil)) }
	case 2, 3:
		return merge("t.k = s.k", dml.MatchedUpdateAll(), dml.NotMatchedInsertAll())
	case 4:
		return merge("t.k <=> s.k", dml.MatchedDelete(), dml.NotMatchedInsertAll())
	case 5:
		return merge("t.k = s.k", dml.NotMatchedBySourceUpdate(dml.Assignments{"n": deltalog.SQL("n + 1")}))
	case 6:
		return func(table *deltalog.Table) error {
			return failure(tt.Must(optimize.Compact(ctx, table, nil))(w).Run(ctx))
		}
	}
	return func(table *deltalog.Table) error {
		tt.Append(w, table, rows...)
		return nil
	}
}

// harm deletes, cuts or changes a part.
func (w *twins) harm() {
	settle(w.T, w.tables[1])
	for _, name := range tt.Names(w, w.store, dir) {
		stored := content(w.T, w.store, name)
		switch at := w.random.IntN(len(stored)); w.random.IntN(3) {
		case 0:
			tt.OK(w, w.store.Delete(w.Context(), name))
			continue
		case 1:
			stored = stored[:at]
		default:
			stored[at] ^= 4
		}
		tt.OK(w, w.store.Put(w.Context(), name, bytes.NewReader(stored)))
	}
}

func TestAnIndexChangesNoResult(t *testing.T) {
	var skipped int64
	for seed := range tt.Seeds(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := newTwins(t, seed)
			for range 20 {
				change, writer := w.change(), []*deltalog.Table{w.tables[1], w.tables[1], w.idle}[w.random.IntN(3)]
				if plain, indexed := change(w.tables[0]), change(writer); (plain == nil) != (indexed == nil) {
					t.Fatalf("a change gives %v, and with the index %v", plain, indexed)
				}
				if w.random.IntN(10) == 0 {
					w.harm()
				}
				for _, where := range []string{"true", w.where(), w.where()} {
					scanner := tt.Must(tt.Latest(t, w.tables[1]).Scan(t.Context(), &deltalog.ScanOptions{Where: deltalog.SQL(where)}))(t)
					tt.Same(t, tt.Must(tt.Drain(scanner))(t), tt.Read(t, tt.Latest(t, w.tables[0]), where)...)
					skipped += scanner.Explain().FilesSkippedByIndex
				}
			}
		})
	}
	if skipped == 0 {
		t.Fatal("the index was never used")
	}
}
