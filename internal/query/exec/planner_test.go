package exec_test

import (
	"strconv"
	"strings"
	"testing"
)

func TestEachRandomCallIsDrawnOnceAndByItself(t *testing.T) {
	tables{}.check(t, `
		SELECT array_sort(l) = l FROM (SELECT collect_list(b) l FROM (SELECT rand() a, rand() b FROM range(99) ORDER BY b)) => true
		SELECT array_sort(l) = l FROM (SELECT collect_list(b) l FROM (SELECT DISTINCT rand() a, rand() b FROM range(99) ORDER BY 2)) => true
		SELECT array_sort(l) = l FROM (SELECT collect_list(b) l FROM (SELECT id + 99 * rand() b FROM range(99) GROUP BY id ORDER BY ALL)) => true
		SELECT max(a) > 0.5 FROM (SELECT rand() a FROM range(9999) ORDER BY rand() LIMIT 99) => true
		SELECT floor(rand() * 2), floor(rand() * 2) FROM range(999) GROUP BY 1, 2 => 0,0 | 0,1 | 1,0 | 1,1
		SELECT floor(rand() * 2) a, floor(rand() * 2) b FROM range(999) GROUP BY ALL HAVING a = 1 ORDER BY b DESC => 1,1 | 1,0
		SELECT floor(rand() * 2) FROM range(999) GROUP BY floor(rand() * 2) => 0 | 1
		SELECT rand() + count(*) a FROM range(9) GROUP BY a => ! an aggregate
		SELECT sum(rand()) = sum(rand()) FROM range(9) => false
		SELECT count(1 / id) FILTER (WHERE id > 0 AND rand() < 0.5) BETWEEN 4000 AND 6000 FROM range(10000) => true
		SELECT bool_and(a = b) FROM (SELECT rank() OVER (ORDER BY rand()) a, rank() OVER (ORDER BY rand()) b FROM range(99)) => false
		SELECT count(*) OVER (ORDER BY rand() RANGE 1 PRECEDING) FROM range(9) => ! another value
		WITH w AS (SELECT id + (SELECT rand()) x FROM range(1)) SELECT a.x = b.x FROM w a, w b => true`)
}

func TestAUnionComparesCharAsItsBranchesDo(t *testing.T) {
	c := tables{}
	c.add(t, "t", "c CHAR(4), s STRING", []string{`"a  ","a  "`})
	c.check(t, `
		SELECT c = 'a' FROM (SELECT c FROM t UNION ALL SELECT c FROM t) => true | true
		SELECT count(*) FROM (SELECT c FROM t UNION ALL SELECT c FROM t) WHERE c = 'a' => 2
		SELECT s = 'a' FROM (SELECT s FROM t UNION ALL SELECT c FROM t) => false | false
		SELECT count(*) FROM (SELECT s FROM t UNION ALL SELECT c FROM t) WHERE s = 'a' => 0`)
}

// numbered lists an item so many times, with the number of each in the place of #.
func numbered(count int, item string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", strconv.Itoa(i+1))
	}
	return strings.Join(items, ",")
}

func TestWideSelects(t *testing.T) {
	shop(t).check(t, `
		SELECT `+numbered(201, "(SELECT max(cust) + # FROM c WHERE c.cust = o.cust)")+` FROM o => ! more than 200 subqueries
		SELECT `+numbered(201, "rank() OVER (ORDER BY id + #)")+` FROM o => ! more than 200 windows
		SELECT `+numbered(50, "count(DISTINCT id % #)")+` FROM range(60) => `+numbered(50, "#")+`
		SELECT DISTINCT sum(o.id + 1) FROM o GROUP BY tag ORDER BY SUM(ID + 1) => 3 | 5 | 12
		SELECT count(DISTINCT id, id % 2), count(DISTINCT id) FILTER (WHERE id > 3), count(DISTINCT tag), count(*), sum(id) FILTER (WHERE id < 3) FROM o => 5,2,2,5,3`)
}
