package dml_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog"
	"github.com/delta/delta/deltalog/changes"
	"github.com/delta/delta/deltalog/dml"
	tt "github.com/delta/delta/internal/testkit/tabletest"
	"github.com/delta/delta/logstore"
)

// multiset counts rows, which are spelt "id,value,part". A difference has negative counts too.
type multiset map[string]int

func multisetOf(rows ...string) multiset {
	m := multiset{}
	for _, row := range rows {
		m[row]++
	}
	return m
}

func (m multiset) plus(sign int, other multiset) multiset {
	sum := multiset{}
	maps.Copy(sum, m)
	for row, count := range other {
		if sum[row] += sign * count; sum[row] == 0 {
			delete(sum, row)
		}
	}
	return sum
}

func (m multiset) rows() (rows []string) {
	for _, row := range slices.Sorted(maps.Keys(m)) {
		rows = append(rows, slices.Repeat([]string{row}, m[row])...)
	}
	return rows
}

// modelled is one version of the model.
type modelled struct {
	rows multiset
	// touched holds the rows that the commit wrote or removed, even if that changed nothing.
	touched  multiset
	appended bool
	// newKey is the id that a merge inserted, if it did.
	newKey string
	// reverted is the range that it took back, or nil.
	reverted *[2]int
}

type revertGame struct {
	*testing.T
	random   *rand.Rand
	table    *deltalog.Table
	hasFeed  bool
	versions []modelled
	outcomes map[string]int
}

const gameColumns = "id INT, value INT, part INT"

func TestRevertAndDiffAgreeWithAMultiset(t *testing.T) {
	outcomes := map[string]int{}
	for seed := range uint64(64) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			var settings []string
			for bit, setting := range []string{"delta.enableChangeDataFeed=true", "delta.enableDeletionVectors=true", "delta.enableRowTracking=true", "part"} {
				if seed>>bit&1 == 1 {
					settings = append(settings, setting)
				}
			}
			g := &revertGame{T: t, random: rand.New(rand.NewPCG(seed, 20)), hasFeed: seed&1 == 1, versions: []modelled{{}}, outcomes: outcomes}
			g.table = tt.Create(t, logstore.Memory(), gameColumns, settings...)
			for range 24 {
				if g.random.IntN(3) == 0 && len(g.versions) > 3 {
					g.revert()
				} else {
					g.write()
				}
				tt.Holds(t, g.table, g.latest().rows()...)
				g.checkDiff()
			}
		})
	}
	for _, outcome := range []string{"reverted", "changed since", "reverted before"} {
		if outcomes[outcome] < 20 {
			t.Errorf("the seeds have too few of some outcome: %v", outcomes)
		}
	}
}

func (g *revertGame) latest() multiset { return g.versions[len(g.versions)-1].rows }

// record takes the version that a step has left, which may be the one before it.
func (g *revertGame) record(next modelled) {
	if tt.Latest(g, g.table).Version() == int64(len(g.versions)) {
		g.versions = append(g.versions, next)
	}
}

func (g *revertGame) someRows() (rows []string) {
	for range 1 + g.random.IntN(3) {
		id := g.random.IntN(10)
		rows = append(rows, fmt.Sprintf("%d,%d,%d", id, g.random.IntN(2), id%2))
	}
	return rows
}

func (g *revertGame) write() {
	ctx, rows, id := g.Context(), g.someRows(), g.random.IntN(10)
	gone, come, newKey := multiset{}, multiset{}, ""
	withID := func(id string) {
		for row, count := range g.latest() {
			if strings.HasPrefix(row, id+",") {
				gone[row] = count
			}
		}
	}
	switch kind := g.random.IntN(16); {
	case kind < 7:
		come = multisetOf(rows...)
		tt.Append(g, g.table, rows...)
	case kind < 9:
		withID(fmt.Sprint(id))
		tt.Must(dml.Delete(ctx, g.table, deltalog.SQL("id = ?", id), nil))(g)
	case kind < 11:
		withID(fmt.Sprint(id))
		for row, count := range gone {
			come[fmt.Sprintf("%d,%d,%d", id, '1'-row[2], id%2)] = count
		}
		tt.Must(dml.Update(ctx, g.table, dml.Assignments{"value": deltalog.SQL("1 - value")}, deltalog.SQL("id = ?", id), nil))(g)
	case kind < 12:
		if withID(rows[0][:1]); len(gone) == 0 {
			newKey = rows[0][:1]
		}
		come[rows[0]] = max(len(gone.rows()), 1)
		clauses := []dml.Clause{dml.MatchedUpdateAll(), dml.NotMatchedInsertAll()}
		tt.Must(dml.Merge(ctx, g.table, tt.Rows(g, gameColumns, rows[0]), deltalog.SQL("t.id = s.id"), clauses, nil))(g)
	case kind < 13:
		gone, come = g.latest(), multisetOf(rows...)
		tt.Must(g.table.Overwrite(ctx, tt.Rows(g, gameColumns, rows...), nil))(g)
	default:
		compact(g.T, g.table)
	}
	g.record(modelled{rows: g.latest().plus(-1, gone).plus(1, come), touched: gone.plus(1, come), appended: len(gone) == 0, newKey: newKey})
}

func (g *revertGame) revert() {
	first := 1 + g.random.IntN(len(g.versions)-1)
	last := min(first+max(g.random.IntN(5)-2, 0), len(g.versions)-1)
	change, touched, onlyAppended := g.versions[last].rows.plus(-1, g.versions[first-1].rows), multiset{}, true
	for _, version := range g.versions[first : last+1] {
		touched, onlyAppended = touched.plus(1, version.touched), onlyAppended && version.appended
	}
	// A commit may stand in the way if it touches the same rows, and must if it undoes a part of
	// the change for good. One that has been reverted need not.
	var may []int
	must := false
	for i := last + 1; i < len(g.versions); i++ {
		version := g.versions[i]
		overlaps := version.reverted != nil && version.reverted[0] <= last && version.reverted[1] >= first
		meets := slices.ContainsFunc(version.touched.rows(), func(row string) bool { return touched[row] > 0 })
		opposes := false
		for row, count := range change {
			opposes = opposes || count < 0 && row[:1] == version.newKey
		}
		if overlaps || opposes || meets && (!onlyAppended || !version.appended) {
			may = append(may, i)
		}
		for row, count := range version.rows.plus(-1, g.versions[i-1].rows) {
			opposes = opposes || count*change[row] < 0
		}
		must = must && version.reverted == nil || overlaps || opposes && version.reverted == nil
	}

	dry, dryErr := dml.Revert(g.Context(), g.table, int64(first), int64(last), &dml.RevertOptions{DryRun: true})
	result, err := dml.Revert(g.Context(), g.table, int64(first), int64(last), nil)
	if fmt.Sprint(err) != fmt.Sprint(dryErr) || dry.Committed || dry.RowsDeleted != result.RowsDeleted || dry.RowsInserted != result.RowsInserted {
		g.Fatalf("the dry run gave %+v, %v, and the revert %+v, %v", dry, dryErr, result, err)
	}
	if refusal, ok := errors.AsType[*dml.LaterCommitError](err); ok && slices.Contains(may, int(refusal.Version)) {
		g.outcomes[map[bool]string{false: "changed since", true: "reverted before"}[refusal.Reverted]]++
		return
	} else if err != nil || must {
		g.Fatalf("reverting %d..%d of %+v gave %v; versions %v may stand in the way", first, last, g.versions, err, may)
	}
	g.outcomes["reverted"]++
	g.record(modelled{rows: g.latest().plus(-1, change), touched: touched, reverted: &[2]int{first, last}})
	if g.hasFeed && result.Committed {
		feed := tt.Must(changes.Read(g.Context(), g.table, changes.Range{From: changes.Version(result.Version)}, nil))(g)
		if told, _ := g.net(feed); len(told.plus(1, change)) > 0 {
			g.Fatalf("the feed has %v for the revert of %v", told, change)
		}
	}
	scanner, err := tt.Latest(g, g.table).Scan(g.Context(), &deltalog.ScanOptions{Columns: []string{"part"}, RowTracking: true})
	if err == nil {
		ids := multiset{}
		for _, row := range tt.Must(tt.Drain(scanner))(g) {
			if id := strings.Split(row, ",")[1]; ids[id] > 0 {
				g.Fatalf("two rows have the id %s", id)
			} else {
				ids[id]++
			}
		}
	}
}

// net returns what some changes add up to, and how many they are.
func (g *revertGame) net(scanner *deltalog.Scanner) (sum multiset, count int) {
	rows := tt.Must(tt.Drain(scanner))(g)
	for i, row := range rows {
		cells := strings.Split(row, ",")
		sign := map[string]int{`"insert"`: 1, `"update_postimage"`: 1, `"delete"`: -1, `"update_preimage"`: -1}[cells[3]]
		sum = sum.plus(sign, multisetOf(strings.Join(cells[:3], ",")))
		if cells[3] == `"update_preimage"` && (!strings.HasPrefix(rows[i+1], cells[0]+",") || !strings.HasSuffix(rows[i+1], `"update_postimage"`)) {
			g.Fatalf("%s is followed by %s", row, rows[i+1])
		}
	}
	return sum, len(rows)
}

func (g *revertGame) checkDiff() {
	to := g.random.IntN(len(g.versions))
	from := g.random.IntN(to + 1)
	options := &changes.DiffOptions{On: []string{"id"}[:g.random.IntN(2)]}
	at := func(version int) *deltalog.Snapshot {
		return tt.Must(g.table.AtVersion(g.Context(), int64(version)))(g)
	}
	got, count := g.net(tt.Must(changes.Diff(g.Context(), at(from), at(to), options))(g))
	want := g.versions[to].rows.plus(-1, g.versions[from].rows)
	for _, surplus := range want {
		count -= max(surplus, -surplus)
	}
	if !maps.Equal(got, want) || count != 0 {
		g.Fatalf("from %d to %d: got %v and %d needless rows, want %v", from, to, got, count, want)
	}
}
