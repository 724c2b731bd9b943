package exec_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/delta/delta/internal/base/budget"
	"github.com/delta/delta/internal/base/parallel"
	"github.com/delta/delta/internal/query/exec"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

const manyRows = 6000

// many has a unique id, a key with nulls and one common value, and long and short texts.
func many(t *testing.T) (c tables, keyOf []int) {
	random := rand.New(rand.NewPCG(1, 2))
	files := make([][]string, 12)
	keyOf = make([]int, manyRows)
	for _, id := range random.Perm(manyRows) {
		keyOf[id] = max(random.IntN(5000)-300, -1)
		key := strings.Replace(fmt.Sprint(keyOf[id]), "-1", "null", 1)
		if id%25 == 0 {
			keyOf[id], key = 7, "7"
		}
		file := &files[random.IntN(len(files))]
		*file = append(*file, fmt.Sprintf(`%d,%s,"%s%d"`, id, key, strings.Repeat("x", id%3*4), id%700))
	}
	c = tables{}
	c.add(t, "t", "id BIGINT, k INT, text STRING", files...)
	return c, keyOf
}

func TestSpillingChangesNoResult(t *testing.T) {
	c, _ := many(t)
	for _, sql := range []string{
		"SELECT * FROM t ORDER BY text DESC, k NULLS LAST, id",
		"SELECT * FROM t ORDER BY k, id LIMIT 2500 OFFSET 10",
		"SELECT k, text, count(*), sum(id), max(text), collect_set(id % 3) FROM t GROUP BY k, text ORDER BY 1, 2",
		"SELECT text, count(DISTINCT k), median(id) FROM t GROUP BY text ORDER BY 1",
		"SELECT a.id, b.id FROM t a FULL JOIN t b ON a.k = b.id AND a.text > b.text ORDER BY 1, 2",
		"SELECT count(*), sum(a.id - b.id) FROM t a JOIN t b ON a.k = b.k AND a.text < b.text",
		"SELECT id FROM t a WHERE NOT EXISTS (SELECT 1 FROM t b WHERE a.k = b.k AND b.id > a.id + 50) ORDER BY 1",
		"SELECT id, k IN (SELECT id FROM t WHERE text < 'x') FROM t ORDER BY 1",
		"SELECT count(*), count(a.id), count(b.id) FROM (SELECT * FROM t WHERE id < 900) a FULL JOIN (SELECT * FROM t WHERE id > 5000) b ON a.id < b.k - 4000",
		"SELECT id, sum(k) OVER (ORDER BY id ROWS BETWEEN 700 PRECEDING AND 3 FOLLOWING), lag(text, 900) OVER (ORDER BY id) FROM t ORDER BY 1",
		"SELECT id, max(text) OVER (PARTITION BY id % 2 ORDER BY k RANGE BETWEEN 9 PRECEDING AND CURRENT ROW) FROM t ORDER BY 1",
	} {
		want, plain, err := c.run(t.Context(), sql, exec.Options{})
		tt.OK(t, err)
		dir := t.TempDir()
		got, spilled, err := c.run(t.Context(), sql, exec.Options{Memory: 64 << 10, SpillDir: dir})
		tt.OK(t, err)
		if !slices.Equal(got, want) || strings.Contains(plain, "spilled") || !strings.Contains(spilled, "spilled") {
			t.Errorf("%s gave %d rows, and %d on disk:\n%s\n%s", sql, len(want), len(got), plain, spilled)
		}
		if left := tt.Must(os.ReadDir(dir))(t); len(left) > 0 || budget.Memory.InUse() > 0 {
			t.Errorf("%s left %v, and %d bytes of the budget", sql, left, budget.Memory.InUse())
		}
	}
}

func TestManyRowsAgreeWithAModel(t *testing.T) {
	c, keyOf := many(t)
	counts, ids := map[int]int{}, make([]int, manyRows)
	for id, key := range keyOf {
		counts[key]++
		ids[id] = id
	}
	slices.SortStableFunc(ids, func(a, b int) int { return keyOf[b] - keyOf[a] })
	var want []string
	for place, id := range ids {
		matches, sliding := counts[keyOf[id]], 0
		if keyOf[id] < 0 {
			matches = 0
		}
		for _, other := range ids[max(place-37, 0) : place+1] {
			sliding += other
		}
		want = append(want, fmt.Sprintf("%d,%d,%d,%d", id, counts[keyOf[id]], matches, sliding))
	}
	got, _, err := c.run(t.Context(), `SELECT id, count(*) OVER (PARTITION BY k), (SELECT count(*) FROM t b WHERE a.k = b.k),
		sum(id) OVER (ORDER BY k DESC, id ROWS 37 PRECEDING) FROM t a ORDER BY k DESC, id`, exec.Options{})
	if tt.OK(t, err); !slices.Equal(got, want) {
		t.Errorf("the rows start %q, not %q", got[:3], want[:3])
	}
}

func TestACancelledQueryEnds(t *testing.T) {
	q := tt.Must(tables{}.plan(t.Context(), "SELECT a.id FROM range(1000000000000) a, range(100000) b WHERE a.id + b.id = 0"))(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var last error
	for _, last = range exec.Run(ctx, q, exec.Options{}) {
		cancel()
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func TestACancelledQueryEndsThoughNoRowPassesItsFilter(t *testing.T) {
	q := tt.Must(tables{}.plan(t.Context(), "SELECT * FROM range(1000000000000000) WHERE id < 0"))(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := parallel.Collect(exec.Run(ctx, q, exec.Options{})); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
