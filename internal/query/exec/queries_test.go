package exec_test

import (
	"strings"
	"testing"
)

func TestSelect(t *testing.T) {
	shop(t).check(t, `
SELECT 1 + 1, 'x' => 2,"x"
SELECT id, total * 2 FROM o WHERE tag = 'a' AND total > 1.3 => 1,10.00
SELECT * EXCEPT (total, tag) FROM o WHERE id = 4 => 4,null
SELECT o.* FROM o WHERE id = 1 => 1,10,5.00,"a"
SELECT id + 1 AS next, next * 2 FROM o WHERE id = 1 => 2,4
SELECT id, id FROM o WHERE id = 1 => 1,1
SELECT DISTINCT tag FROM o => "a" | "b" | null
SELECT s.b.c, s.a FROM n => "x",1 | null,null | null,3
SELECT s.* FROM n WHERE s.b.d = 2 => 1,{"c":"x","d":2}
SELECT struct(k, 2) FROM (SELECT id + 1 AS k FROM o) WHERE struct(k).k = 2 => {"k":2,"col2":2}
SELECT count(*), sum(id) FROM range(2, 11, 4) => 3,18
SELECT * FROM range(3, 0, -2) => 3 | 1
VALUES (1, 'a'), (2.5, NULL) => 1.0,"a" | 2.5,null
SELECT y FROM VALUES (1, 2), (3, 4) AS v(x, y) WHERE x = 3 => 4
SELECT 1 / d FROM (SELECT 3.0 / k AS d FROM (SELECT 2 AS k)) WHERE d = 1.5 => 0.66666666666667
SELECT nope FROM o => ! unknown column nope
SELECT cust FROM o, c => ! write o.cust or c.cust
SELECT "tag" FROM o => ! double quotes make a string
SELECT id FROM o JOIN c ON tag = "name" => ! double quotes make a string
SELECT sum(id) AS s FROM o HAVING "s" IS NULL => ! double quotes make a string
SELECT id AS k FROM o ORDER BY "k" => ! a string gives no order
SELECT "x", "x", pairs["id"] FROM n WHERE id = 1 => "x","x",null
SELECT regexp_replace('a1d', '\d', 'X') => ! \d is no escape
SELECT regexp_replace('a1d', '\\d', 'X'), regexp_replace('a1d', r'\d', '\'') => "aXd","a'd"
SELECT * FROM o POSITIONAL JOIN c => ! POSITIONAL JOIN is not supported
SELECT 1 = ANY (SELECT 1) => ! ANY with a subquery is not supported
SELECT summ(id) FROM o => ! did you mean sum?
SELECT id FROM o WHERE id => ! WHERE takes a BOOLEAN
SELECT id, FROM o => ! line 1, column 12
`)
}

func TestACommentCannotHideTheNextLine(t *testing.T) {
	if _, err := (tables{}).plan(t.Context(), "SELECT 1 -- from C:\\exports\\\nWHERE false"); err == nil || !strings.Contains(err.Error(), "remove the backslash") {
		t.Errorf("got %v", err)
	}
}

func TestOrderAndLimit(t *testing.T) {
	shop(t).check(t, `
SELECT id FROM o ORDER BY total => 5 | 3 | 1 | 2 | 4
SELECT id FROM o ORDER BY total DESC => 4 | 2 | 1 | 3 | 5
SELECT id FROM o ORDER BY tag DESC NULLS FIRST, 1 DESC => 4 | 2 | 5 | 3 | 1
SELECT id FROM o ORDER BY cust NULLS LAST, id LIMIT 2 OFFSET 3 => 5 | 4
SELECT -id AS id FROM o ORDER BY id LIMIT 1 => -5
SELECT -id AS id FROM o ORDER BY o.id LIMIT 1 => -1
SELECT tag, id FROM o ORDER BY ALL LIMIT 2 => null,4 | "a",1
SELECT DISTINCT cust + 1 FROM o ORDER BY cust + 1 DESC => 41 | 21 | 11 | null
SELECT DISTINCT cust FROM o ORDER BY id => ! with DISTINCT
SELECT id FROM o LIMIT 0 =>
SELECT id FROM o OFFSET 4 => 5
SELECT * FROM (SELECT id FROM o ORDER BY id LIMIT 3) WHERE id > 2 => 3
SELECT id FROM o ORDER BY 2 => ! the SELECT has 1 columns
SELECT id FROM n ORDER BY pairs => ! cannot compare
SELECT id FROM o LIMIT -1 => ! negative
`)
}

func TestGroups(t *testing.T) {
	shop(t).check(t, `
SELECT count(*), count(total), sum(total), avg(total), min(tag), max(total) FROM o => 5,4,22.75,5.687500,"a",9.00
SELECT count(*), sum(x), max(x), collect_list(x) FROM none => 0,null,null,[]
SELECT x, count(*) FROM none GROUP BY x =>
SELECT cust, sum(total) FROM o GROUP BY 1 => 10,12.50 | 20,1.25 | 40,null | null,9.00
SELECT upper(tag) AS u, count(*) FROM o GROUP BY ALL HAVING count(*) > 1 => "A",3
SELECT id % 2 AS odd, max(id) AS id FROM o GROUP BY odd HAVING id > 4 => 1,5
SELECT tag FROM o GROUP BY tag ORDER BY sum(id) DESC => "a" | null | "b"
SELECT count(DISTINCT cust), count(DISTINCT tag), sum(id), count(*) FROM o => 3,2,15,5
SELECT count(DISTINCT x), count(*) FROM none => 0,0
SELECT tag, count(DISTINCT cust) FILTER (WHERE id > 1), sum(DISTINCT 2) FROM o GROUP BY tag => "a",2,2 | "b",1,2 | null,0,2
SELECT sum(12 DIV (id - 1)) FILTER (WHERE id > 1) FROM o => 25
SELECT tag, grouping(tag), sum(id) FROM o GROUP BY ROLLUP(tag) => "a",0,9 | "b",0,2 | null,0,4 | null,1,15
SELECT grouping_id(), count(*) FROM o WHERE id < 3 GROUP BY CUBE(cust, tag) => 0,1 | 0,1 | 1,2 | 2,1 | 2,1 | 3,2
SELECT cust, count(cust) FROM o WHERE id < 3 GROUP BY GROUPING SETS ((cust), (cust), ()) => 10,2 | 10,2 | null,2
SELECT x, y FROM (SELECT id AS x, id AS y FROM o WHERE id = 1) GROUP BY ROLLUP(x, y) => 1,1 | 1,null | null,null
SELECT s.b.d, count(*) FROM n GROUP BY s => 2,1 | null,1 | null,1
SELECT min_by(id, total), max_by(tag, id), bool_and(id > 0), bit_xor(id), count_if(id > 3) FROM o => 3,"a",true,1,2
SELECT median(id), percentile(id, array(0.25, 1)), mode(tag), collect_set(cust), var_pop(id) FROM o => 3.0,[2.0,5.0],"a",[10,20,40],2.0
SELECT percentile_approx(id, 0.5), percentile_approx(total, 1), percentile_disc(0.2) WITHIN GROUP (ORDER BY id DESC) FROM o => 3,9.00,5.0
SELECT percentile(x, array(0, 0.5, 1)) FROM VALUES 2D, double('NaN'), 1D AS v(x) => [1.0,2.0,"NaN"]
SELECT string(sum(i)), string(avg(i)), string(max(i)) FROM VALUES INTERVAL 1 MONTH, INTERVAL 2 MONTH AS v(i) => "INTERVAL '3' MONTH","INTERVAL '0-2' YEAR TO MONTH","INTERVAL '2' MONTH"
SELECT count(*), max(k) FROM (SELECT s COLLATE UTF8_LCASE AS k FROM VALUES 'a', 'A', 'B' AS v(s)) GROUP BY k HAVING k COLLATE UTF8_BINARY < 'b' ORDER BY k DESC LIMIT 1 => 1,"B"
SELECT n FROM (SELECT k, count(*) OVER (PARTITION BY k) n FROM (SELECT s COLLATE UTF8_LCASE AS k FROM VALUES 'a', 'A' AS v(s))) WHERE k COLLATE UTF8_BINARY = 'a' => 2
SELECT listagg(tag, '-') WITHIN GROUP (ORDER BY id DESC) FROM o => "a-a-b-a"
SELECT first(total), first(total) IGNORE NULLS, last(id) FROM (SELECT * FROM o ORDER BY id DESC) => null,9.00,1
SELECT sum(x) FROM VALUES 9223372036854775807, 1, -2 AS v(x) => 9223372036854775806
SELECT sum(x) FROM VALUES 9223372036854775807, 1 AS v(x) => ! overflow
SELECT count(*) FROM (SELECT DISTINCT x FROM VALUES 0D, -0D, double('NaN'), -double('NaN') AS v(x)) => 2
SELECT id, count(*) FROM o GROUP BY tag => ! id must be in GROUP BY
SELECT id FROM o WHERE count(*) > 1 => ! cannot be used in WHERE
SELECT sum(count(*)) FROM o => ! cannot be used in
`)
}

func TestJoins(t *testing.T) {
	shop(t).check(t, `
SELECT id, name FROM o JOIN c ON o.cust = c.cust => 1,"ann" | 2,"ann" | 3,"bob"
SELECT id, name FROM o, c WHERE o.cust <=> c.cust AND id > 2 => 3,"bob" | 4,"dee"
SELECT id, name FROM o LEFT JOIN c ON o.cust = c.cust AND id > 1 => 1,null | 2,"ann" | 3,"bob" | 4,null | 5,null
SELECT id, name FROM o RIGHT JOIN c ON o.cust = c.cust AND total > 2 => 1,"ann" | 2,"ann" | null,"bob" | null,"cy" | null,"dee"
SELECT cust, id, c.cust FROM o FULL JOIN c USING (cust) => 10,1,10 | 10,2,10 | 20,3,20 | null,4,null | 40,5,null | 30,null,30 | null,null,null
SELECT * FROM o NATURAL JOIN c WHERE id = 3 => 20,3,1.25,"a","bob"
SELECT id FROM o LEFT JOIN c USING (cust) WHERE name IS NULL => 4 | 5
SELECT id FROM o FULL JOIN c USING (cust) WHERE name > 'b' => 3 | null | null
SELECT name FROM c SEMI JOIN o ON o.cust = c.cust => "ann" | "bob"
SELECT * FROM o SEMI JOIN c USING (cust) WHERE id = 3 => 20,3,1.25,"a"
SELECT id FROM o LEFT ANTI JOIN c ON o.cust = c.cust AND name = 'ann' => 3 | 4 | 5
SELECT id, name FROM o JOIN c ON o.cust > c.cust + 15 => 5,"ann" | 5,"bob"
SELECT count(*) FROM o CROSS JOIN c, o AS p => 100
SELECT count(*), count(x) FROM o LEFT JOIN none ON true => 5,0
SELECT count(*) FROM none FULL JOIN o ON x = id => 5
SELECT id FROM o JOIN c ON (o.cust = c.cust AND id = 1) OR (o.cust = c.cust AND name = 'bob') => 1 | 3
SELECT id FROM o JOIN VALUES '1', '03' AS v(k) ON k = id => 1 | 3
SELECT id FROM o JOIN VALUES 5, 9 AS v(k) ON k = total => 1 | 4
SELECT name, id FROM c, LATERAL (SELECT id FROM o WHERE o.cust = c.cust ORDER BY total DESC LIMIT 1) => "ann",2 | "bob",3
SELECT name, k FROM c LEFT JOIN LATERAL (SELECT id + c.cust AS k FROM o WHERE o.cust = c.cust) ON k > 11 => "ann",12 | "bob",23 | "cy",null | "dee",null
`)
}

func TestSubqueries(t *testing.T) {
	shop(t).check(t, `
SELECT id FROM o WHERE total = (SELECT max(total) FROM o) => 4
SELECT (SELECT x FROM none), EXISTS (SELECT 1 FROM none), ((SELECT 1) + 2) => null,false,3
SELECT (SELECT id FROM o) => ! more than one row
SELECT (SELECT id FROM o WHERE o.cust = c.cust) FROM c => ! more than one row
SELECT id, (SELECT name FROM c WHERE o.cust = c.cust) FROM o WHERE id > 2 => 3,"bob" | 4,null | 5,null
SELECT name, (SELECT count(*) + 1 FROM o WHERE o.cust = c.cust) FROM c => "ann",3 | "bob",2 | "cy",1 | "dee",1
SELECT name, (SELECT count(*) FROM o WHERE o.cust < c.cust) FROM c => "ann",0 | "bob",2 | "cy",3 | "dee",0
SELECT name, (SELECT count(*) FROM o WHERE o.cust = c.cust HAVING count(*) < 2) FROM c => "ann",null | "bob",1 | "cy",0 | "dee",0
SELECT name, (SELECT sum(id + c.cust) FROM o WHERE id < 3) FROM c => "ann",23 | "bob",43 | "cy",63 | "dee",null
SELECT name FROM c WHERE EXISTS (SELECT * FROM o WHERE o.cust = c.cust AND total > 2) => "ann"
SELECT name FROM c WHERE NOT EXISTS (SELECT * FROM o WHERE o.cust = c.cust) => "cy" | "dee"
SELECT name FROM c WHERE EXISTS (SELECT max(id) FROM o WHERE o.cust = c.cust) AND cust > 20 => "cy"
SELECT name FROM c WHERE cust IN (SELECT cust FROM o) => "ann" | "bob"
SELECT name FROM c WHERE cust NOT IN (SELECT cust FROM o) =>
SELECT name FROM c WHERE cust NOT IN (SELECT cust FROM o WHERE id < 4) => "cy"
SELECT count(*) FROM c WHERE cust NOT IN (SELECT x FROM none) => 4
SELECT name, cust IN (SELECT cust FROM o WHERE id * 10 > c.cust) FROM c => "ann",true | "bob",true | "cy",null | "dee",false
SELECT id FROM o WHERE (cust, tag) IN (SELECT cust, 'a' FROM c) => 1 | 3
SELECT id FROM o WHERE (cust, tag) NOT IN (SELECT cust, 'a' FROM c) => 2
SELECT cust FROM o GROUP BY cust HAVING count(*) IN (SELECT id FROM o WHERE id > 1) => 10
SELECT cust, (SELECT name FROM c WHERE c.cust = o.cust) FROM o WHERE id < 3 GROUP BY ROLLUP(cust) => 10,"ann" | null,null
SELECT sum((SELECT max(c.cust) FROM c WHERE c.cust <= o.cust)) FROM o => 70
SELECT name FROM c WHERE EXISTS (SELECT 1 FROM o WHERE o.cust = c.cust + 10 UNION SELECT 1 FROM o WHERE id * 10 = c.cust + 30) => "ann" | "bob" | "cy"
SELECT name FROM c WHERE EXISTS (SELECT 1 FROM o WHERE o.cust = c.cust AND EXISTS (SELECT 1 FROM n WHERE n.id = o.id AND n.id * 5 < c.cust - 4)) => "ann" | "bob"
SELECT id, l.* FROM n, LATERAL (SELECT (SELECT name FROM c WHERE c.cust >= o.cust ORDER BY name LIMIT 1) FROM o WHERE o.id = n.id) l => 1,"ann" | 2,"ann" | 3,"bob"
SELECT id, (SELECT max((SELECT count(*) FROM c WHERE c.cust > o.cust + n.id * 6)) FROM o WHERE o.id <= n.id) FROM n => 1,2 | 2,1 | 3,1
SELECT n.id, l.* FROM n, LATERAL (SELECT o.cust NOT IN (SELECT cust FROM c WHERE cust > o.id * 9 OR n.id = 3 AND cust IS NULL LIMIT 5) FROM o WHERE o.id = n.id) l => 1,false | 2,true | 3,null
SELECT id, name FROM o LEFT JOIN c ON o.cust = c.cust AND name IN (SELECT 'bob') WHERE id < 4 => 1,null | 2,null | 3,"bob"
SELECT (SELECT max(o.id) FROM c) FROM o => ! only columns of the query around it
SELECT (SELECT name FROM c WHERE c.cust = o.id) FROM o GROUP BY cust => ! id must be in GROUP BY
`)
}

func TestWithAndSetOperations(t *testing.T) {
	shop(t).check(t, `
WITH t(k, v) AS (SELECT cust, sum(id) FROM o GROUP BY cust) SELECT k FROM t WHERE v = (SELECT max(v) FROM t) => 40
WITH o AS (SELECT id FROM o WHERE id < 3), p AS (SELECT * FROM o) SELECT o.id, p.id FROM o, p WHERE o.id < p.id => 1,2
SELECT id FROM o WHERE id < 2 UNION ALL SELECT 1.5 UNION ALL SELECT 1 => 1.0 | 1.5 | 1.0
SELECT cust FROM o UNION SELECT cust FROM c ORDER BY cust DESC LIMIT 2 => 40 | 30
SELECT cust FROM o INTERSECT SELECT cust FROM c => 10 | 20 | null
SELECT cust FROM o EXCEPT SELECT cust FROM c => 40
SELECT cust FROM o EXCEPT ALL SELECT cust FROM c => 10 | 40
SELECT tag FROM o INTERSECT ALL VALUES 'a', 'a', 'c' => "a" | "a"
SELECT 1 UNION SELECT 2 INTERSECT SELECT 3 => 1
SELECT * FROM ((SELECT id FROM o ORDER BY id LIMIT 1) UNION ALL (SELECT 7)) WHERE id > 0 => 1 | 7
SELECT 1, 2 UNION SELECT 1 => ! part 2 has 1 columns
`)
}

func TestWindows(t *testing.T) {
	shop(t).check(t, `
SELECT id, row_number() OVER (PARTITION BY tag ORDER BY id DESC) FROM o => 1,3 | 3,2 | 5,1 | 2,1 | 4,1
SELECT rank() OVER w, dense_rank() OVER w, percent_rank() OVER w, cume_dist() OVER w FROM o WINDOW w AS (ORDER BY cust) ORDER BY id => 2,2,0.25,0.6 | 2,2,0.25,0.6 | 4,3,0.75,0.8 | 1,1,0.0,0.2 | 5,4,1.0,1.0
SELECT ntile(3) OVER (ORDER BY id), ntile(9) OVER (ORDER BY id) FROM o ORDER BY id => 1,1 | 1,2 | 2,3 | 2,4 | 3,5
SELECT lag(id) OVER w, lead(cust, 2, -id) OVER w, lag(cust) IGNORE NULLS OVER w FROM o WINDOW w AS (ORDER BY id) ORDER BY id => null,20,null | 1,null,10 | 2,40,10 | 3,-4,20 | 4,-5,20
SELECT sum(id) OVER (ORDER BY cust), sum(id) OVER (), count(*) OVER (PARTITION BY cust) FROM o ORDER BY id => 7,15,2 | 7,15,2 | 10,15,1 | 4,15,1 | 15,15,1
SELECT collect_list(id) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 1 PRECEDING) FROM o ORDER BY id => [] | [1] | [1,2] | [1,2,3] | [2,3,4]
SELECT sum(id) OVER (ORDER BY cust DESC RANGE BETWEEN 10 PRECEDING AND 5 FOLLOWING) FROM o ORDER BY id => 6 | 6 | 3 | 4 | 5
SELECT last(total) IGNORE NULLS OVER w, nth_value(id, 2) OVER w FROM o WINDOW w AS (ORDER BY id) ORDER BY id => 5.00,null | 7.50,2 | 1.25,2 | 9.00,2 | 9.00,2
SELECT min(tag) OVER w, first(id) OVER w, collect_set(cust) OVER w, median(id) OVER w FROM o WINDOW w AS (ORDER BY id DESC) ORDER BY id LIMIT 2 => "a",5,[10,20,40],3.0 | "a",5,[10,20,40],3.5
SELECT tag, sum(sum(id)) OVER (ORDER BY tag) FROM o GROUP BY tag => null,4 | "a",13 | "b",15
SELECT id FROM o QUALIFY row_number() OVER (PARTITION BY tag ORDER BY id) = 2 => 3
SELECT * FROM (SELECT id, count(*) OVER (PARTITION BY tag) FROM o) WHERE id = 1 => 1,3
SELECT id FROM o WHERE rank() OVER (ORDER BY id) = 1 => ! cannot be used in WHERE
SELECT rank() OVER () FROM o => ! needs a window with ORDER BY
`)
}

func TestGenerators(t *testing.T) {
	shop(t).check(t, `
SELECT id, explode(list) FROM n => 1,1 | 1,null | 1,3
SELECT id, posexplode_outer(list) AS (p, v) FROM n WHERE id < 3 => 1,0,1 | 1,1,null | 1,2,3 | 2,null,null
SELECT id, k, v FROM n LATERAL VIEW OUTER explode(pairs) p AS k, v => 1,"k",1 | 2,null,null | 3,"p",2 | 3,"q",null
SELECT sum(e.col) FROM n, LATERAL explode(list) e => 4
SELECT * FROM explode(array(1, 2)) => 1 | 2
SELECT inline(array(s)) FROM n WHERE id > 1 => null,null | 3,null
SELECT id, (SELECT sum(col) FROM explode(list)) FROM n => 1,4 | 2,null | 3,null
SELECT explode(list) + 1 FROM n => ! must be a whole item
SELECT explode(list) AS e, count(*) FROM n GROUP BY e => ! LATERAL VIEW
`)
}
