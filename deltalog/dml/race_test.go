package dml_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/delta/delta/conflict"
	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/dml"
	"github.com/delta/delta/internal/engine"
	"github.com/delta/delta/internal/table/meta"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

var isolationLevels = []string{"Serializable", "WriteSerializable"}

// loser is a handle whose first commits each come just after a rival's.
type loser struct {
	*deltalog.Table
	store *tt.Hooked
	mu    sync.Mutex
	// opened holds the data files read since the rival last ran.
	opened map[string]bool
}

func newLoser(t *testing.T, store logstore.Store, losses int, rival func()) *loser {
	l := &loser{store: &tt.Hooked{Store: store}, opened: map[string]bool{}}
	l.store.OnCreate = func(ctx context.Context, name string, data []byte) error {
		if strings.HasSuffix(name, ".json") && losses > 0 {
			losses--
			rival()
			clear(l.opened)
		}
		return store.Create(ctx, name, data)
	}
	l.store.OnGet = func(ctx context.Context, name string, offset, length int64) (io.ReadCloser, error) {
		l.mu.Lock()
		defer l.mu.Unlock()
		if strings.HasPrefix(name, "part-") {
			l.opened[name] = true
		}
		return store.Get(ctx, name, offset, length)
	}
	l.Table = tt.Open(t, l.store)
	return l
}

type racer struct {
	name  string
	run   func(*testing.T, logstore.Store, *deltalog.Table) error
	apply func(*model)
}

func errorOf[T any](_ T, err error) error { return err }

// racers all touch one file. Each side has a row of its own there, and both share the ids 2 and 9.
func racers(own int) []racer {
	fresh, upserted, where := row{2, 0, 10 * own}, []row{{own, 0, 50}, {9, 0, 50 + own}}, sql("id IN (2, ?)", own)
	holds := func(r row) bool { return r.id == 2 || r.id == own }
	return []racer{
		{"append", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(table.Append(t.Context(), input(t, fresh, row{9, 0, 0}), nil))
		}, func(m *model) { m.insert(fresh, row{9, 0, 0}) }},
		{"overwrite", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(table.Overwrite(t.Context(), input(t, fresh), nil))
		}, func(m *model) { m.rows = []row{fresh} }},
		{"delete", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(dml.Delete(t.Context(), table, where, nil))
		}, func(m *model) { m.delete(holds) }},
		{"update", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(dml.Update(t.Context(), table, dml.Assignments{"v": sql("v * 2 + ?", own)}, where, nil))
		}, func(m *model) {
			for i, r := range m.rows {
				if holds(r) {
					m.rows[i].v = r.v*2 + own
				}
			}
		}},
		{"merge", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(dml.Upsert(t.Context(), table, input(t, upserted...), []string{"id"}, nil))
		}, func(m *model) { m.merge(upserted, []bool{2: true, 4: true, 6: false}) }},
		{"replace", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			return errorOf(dml.Replace(t.Context(), table, input(t, fresh), where, nil))
		}, func(m *model) { m.delete(holds); m.insert(fresh) }},
		{"rearrange", rearrange, func(*model) {}},
		{"metadata", func(t *testing.T, _ logstore.Store, table *deltalog.Table) error {
			tx := tt.Must((*engine.Table)(table).Committer().BeginLatest(t.Context(), false))(t)
			draft := tx.Table.Draft()
			draft.Schema = meta.Merge(draft.Schema, tt.Schema(t, fmt.Sprintf("extra%d INT", own)))
			tx.Table, tx.Operation = tt.Must(draft.Finish(tx.Read.Log.Env))(t), "ADD COLUMNS"
			return errorOf(tx.Commit(t.Context()))
		}, func(*model) {}},
	}
}

// rearrange moves each file to a new name.
func rearrange(t *testing.T, store logstore.Store, table *deltalog.Table) error {
	tx := tt.Must(table.Begin(t.Context()))(t)
	for file, err := range tx.Files(t.Context(), deltalog.Expr{}) {
		tt.OK(t, err)
		moved := *file
		moved.Path = "moved-" + file.Path
		tt.OK(t, store.Put(t.Context(), moved.Path, bytes.NewReader(tt.Must(logstore.ReadAll(t.Context(), store, file.Path))(t))))
		tx.Remove(file)
		tx.Add(&moved)
	}
	return errorOf(tx.Commit(t.Context(), &deltalog.CommitOptions{Operation: "OPTIMIZE", Rearranges: true}))
}

// outcomes has a letter for each winner, in the order of racers. The loser
// Passes, is Redone, or fails with a Conflict. With W, it passes as if it had come
// first under WriteSerializable, and else does as for the next winner.
var outcomes = map[string]string{
	"append":    "PPPPPPPC",
	"overwrite": "WCCCCCPC",
	"delete":    "WRRRRRRR",
	"update":    "WRRRRRRR",
	"merge":     "WRRRRRRR",
	"replace":   "WRRRRRRC",
	"rearrange": "PCCCCCCC",
	"metadata":  "PPPPPPPC",
}

// outcomeOf judges a loser that read the version before the winner's.
func outcomeOf(t *testing.T, store logstore.Store, winner int64, err error) byte {
	if _, typed := errors.AsType[*conflict.Error](err); typed {
		return 'C'
	}
	tt.OK(t, err)
	read := winner
	if tt.Latest(t, tt.Open(t, store)).Version() > winner {
		tt.Actions(t, store, winner+1)[0].CommitInfo.Lookup("readVersion", &read)
	}
	if read < winner {
		return 'P'
	}
	return 'R'
}

func TestEachPairOfOperationsRaces(t *testing.T) {
	for _, level := range isolationLevels {
		for _, ours := range racers(1) {
			for i, theirs := range racers(3) {
				t.Run(level+"/"+ours.name+" loses to "+theirs.name, func(t *testing.T) {
					bothWays(t, triples, []string{"delta.isolationLevel=" + level, feedOn}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
						m := &model{rows: []row{{1, 0, 1}, {2, 0, 2}, {3, 0, 3}, {4, 0, 4}}}
						tt.Append(t, table, spell(m.rows)...)
						err := ours.run(t, store, newLoser(t, store, 1, func() { tt.OK(t, theirs.run(t, store, table)) }).Table)
						want, order := outcomes[ours.name][i], []racer{theirs, ours}
						if want == 'W' && level == "Serializable" {
							want = outcomes[ours.name][i+1]
						} else if want == 'W' {
							want, order = 'P', []racer{ours, theirs}
						}
						if got := outcomeOf(t, store, 2, err); got != want {
							t.Fatalf("outcome %c (%v), want %c", got, err, want)
						} else if got == 'C' {
							order = order[:1]
						}
						for _, r := range order {
							r.apply(m)
						}
						latest := tt.Latest(t, table)
						scanner := tt.Must(latest.Scan(t.Context(), &deltalog.ScanOptions{Columns: []string{"id", "p", "v"}}))(t)
						tt.Same(t, tt.Must(tt.Drain(scanner))(t), spell(m.rows)...)
						if ours.name != "rearrange" { // its files are the caller's
							noStrays(t, store, latest.Version())
						}
					})
				})
			}
		}
	}
}

const serializable = "delta.isolationLevel=Serializable"

func remove(t *testing.T, table *deltalog.Table, where string) dml.Result {
	return tt.Must(dml.Delete(t.Context(), table, sql(where), nil))(t)
}

func TestTwoDeletesInOneFileBothSucceedAndTheRedoOpensOnlyThat(t *testing.T) {
	bothWays(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "2", "3")
		tt.Append(t, table, "11", "12", "13")
		l := newLoser(t, store, 1, func() { remove(t, table, "id = 3") })
		if result := remove(t, l.Table, "id IN (2, 12)"); result.RowsDeleted != 2 || len(l.opened) != 1 || !l.opened[tt.Actions(t, store, 3)[2].Add.Path] {
			t.Fatalf("%+v, opened %v", result, l.opened)
		}
		tt.Holds(t, table, "1", "11", "13")
		noStrays(t, store, 4)
	})
}

func TestStatisticsRuleOutAConflict(t *testing.T) {
	bothWays(t, "id INT", []string{serializable}, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "2")
		tt.Append(t, table, "11", "12")
		remove(t, newLoser(t, store, 1, func() { remove(t, table, "id = 11") }).Table, "id = 1")
		if got := outcomeOf(t, store, 3, nil); got != 'P' {
			t.Fatalf("outcome %c", got)
		}
		tt.Holds(t, table, "2", "12")
	})
}

func TestARivalWithTheSameBatchIDSkipsTheLoser(t *testing.T) {
	bothWays(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "5")
		increment := func(table *deltalog.Table) dml.Result {
			return tt.Must(dml.Update(t.Context(), table, dml.Assignments{"id": sql("id + 1")}, sql("id < 5"), &dml.Options{Once: deltalog.Batch("a", 1)}))(t)
		}
		if result := increment(newLoser(t, store, 1, func() { increment(table) }).Table); !result.Skipped {
			t.Fatalf("%+v", result)
		}
		tt.Holds(t, table, "2", "5")
		noStrays(t, store, 2)
	})
}

func TestRedosAreBounded(t *testing.T) {
	bothWays(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, tt.Numbers(0, 100)...)
		losses := 0
		l := newLoser(t, store, 90, func() { remove(t, table, fmt.Sprint("id = ", losses)); losses++ })
		if _, typed := errors.AsType[*conflict.Error](errorOf(dml.Delete(t.Context(), l.Table, sql("id = 99"), nil))); !typed || losses != 21 {
			t.Fatalf("typed conflict: %v, after %d losses", typed, losses)
		}
		tt.Holds(t, table, tt.Numbers(losses, 100)...)
		noStrays(t, store, int64(1+losses))
	})
}

func TestNoRedoFollowsAnUnknownOutcome(t *testing.T) {
	bothWays(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		tt.Append(t, table, "1", "5")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var land []func() error
		slow := &tt.Hooked{Store: store, OnCreate: func(_ context.Context, name string, data []byte) error {
			land = append(land, func() error { return store.Create(t.Context(), name, slices.Clone(data)) })
			cancel()
			return io.ErrUnexpectedEOF
		}}
		_, err := dml.Update(ctx, tt.Open(t, slow), dml.Assignments{"id": sql("id + 1")}, sql("id < 5"), nil)
		if _, unknown := errors.AsType[*deltalog.UnknownOutcomeError](err); !unknown || len(land) != 1 {
			t.Fatalf("%v, after %d requests", err, len(land))
		}
		tt.OK(t, land[0]())
		tt.Holds(t, table, "2", "5")
	})
}

func TestUpsertingOneRowOpensOneFile(t *testing.T) {
	bothWays(t, "id INT", nil, func(t *testing.T, store logstore.Store, table *deltalog.Table) {
		for file := range 30 {
			tt.Append(t, table, tt.Numbers(file*50, file*50+50)...)
		}
		l := newLoser(t, store, 0, nil)
		if result := tt.Must(dml.Upsert(t.Context(), l.Table, tt.Rows(t, "id INT", "777"), []string{"id"}, nil))(t); result.RowsUpdated != 1 || len(l.opened) != 1 {
			t.Fatalf("%+v, opened %v", result, l.opened)
		}
		tt.Holds(t, table, tt.Numbers(0, 1500)...)
	})
}
