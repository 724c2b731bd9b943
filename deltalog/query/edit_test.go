package query_test

import (
	"fmt"
	"testing"
)

// layouts are the table properties that change how rows are edited.
var layouts = []string{
	"delta.enableDeletionVectors = false",
	"delta.enableDeletionVectors = true",
	"delta.enableRowTracking = true, delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name'",
}

func TestEditsWithAndWithoutSubqueries(t *testing.T) {
	for _, c := range [][2]string{
		{"DELETE FROM a x WHERE x.n > 20", "1,10 2,20"},
		{"TRUNCATE TABLE a", ""},
		{"UPDATE a SET a.n = n + id WHERE a.id < 3", "1,11 2,22 3,30 null,40"},
		{"DELETE FROM a WHERE id IN (SELECT k FROM b)", "1,10 null,40"},
		{"DELETE FROM a WHERE id NOT IN (SELECT k FROM b)", "1,10 2,20 3,30 null,40"},
		{"DELETE FROM a WHERE id NOT IN (SELECT k FROM b WHERE k IS NOT NULL)", "2,20 3,30 null,40"},
		{"DELETE FROM a WHERE id NOT IN (SELECT k FROM b WHERE k > 99)", ""},
		{"DELETE FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE k = a.id) OR n = 20", "3,30"},
		{"DELETE FROM a WHERE n > (SELECT avg(n) FROM a)", "1,10 2,20"},
		{"DELETE FROM a WHERE EXISTS (SELECT 1 FROM b) AND true", ""},
		{"WITH w AS (SELECT 1 k) DELETE FROM a WHERE id IN (SELECT k FROM w)", "2,20 3,30 null,40"},
		{"UPDATE a SET n = (SELECT sum(v) FROM b WHERE k = id)", "1,null 2,5 3,13 null,null"},
		{"UPDATE a t SET n = n + (SELECT avg(v) FROM b WHERE k = t.id), id = id + 1 WHERE id IN (SELECT k FROM b)", "1,10 3,25 4,36 null,40"},
		{`MERGE INTO a s USING (SELECT k, max(v) n FROM b WHERE k > 0 GROUP BY k) t ON s.id = t.k WHEN MATCHED AND t.n = 5 THEN DELETE
			WHEN MATCHED THEN UPDATE SET s.n = s.n + t.n WHEN NOT MATCHED THEN INSERT (id, n) VALUES (k, n)
			WHEN NOT MATCHED BY SOURCE AND id IS NULL THEN UPDATE SET n = 0`, "1,10 3,37 9,8 null,0"},
		{"MERGE INTO a USING VALUES (1, 5), (7, 6) v(id, n) ON a.id = v.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", "1,5 2,20 3,30 7,6 null,40"},
		{`MERGE INTO a USING (SELECT k id, max(v) n, 1 flag FROM b WHERE k > 0 GROUP BY k) s ON a.id = s.id AND flag = 1
			WHEN MATCHED AND (SELECT count(*) FROM b WHERE k = a.id AND v <= s.n) > 1 THEN UPDATE SET *
			WHEN MATCHED THEN UPDATE SET n = (SELECT max(n) FROM a)
			WHEN NOT MATCHED AND id IN (SELECT k FROM b) THEN INSERT *
			WHEN NOT MATCHED BY SOURCE AND n = (SELECT min(n) FROM a) THEN DELETE`, "2,40 3,7 9,8 null,40"},
		{"MERGE INTO a USING (SELECT 1 k, 'X' COLLATE UTF8_LCASE c, parse_json('[2]') j) ON id = k AND c = 'x' AND j:[0]::int = 2 WHEN MATCHED THEN DELETE", "2,20 3,30 null,40"},
		{"MERGE INTO a USING (SELECT k FROM b WHERE false) ON id = k WHEN NOT MATCHED BY SOURCE AND id IN (SELECT k FROM b) THEN DELETE", "1,10 null,40"},
		{"MERGE INTO a USING b ON id = k AND v > (SELECT min(v) FROM b) WHEN MATCHED THEN DELETE", "1,10 2,20 null,40"},
		{"MERGE INTO a USING b ON id = k AND v IN (SELECT n / 2 FROM a) WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND k = 3 THEN INSERT (n) VALUES (v)", "1,10 3,30 null,40 null,6 null,7"},
	} {
		for _, layout := range layouts {
			t.Run(c[0], func(t *testing.T) {
				l := editable(t, layout)
				l.run(c[0])
				l.gives("SELECT * FROM a", c[1])
			})
		}
	}
}

func editable(t *testing.T, layout string) *lake {
	return newLake(t, "CREATE TABLE a (id INT, n INT) TBLPROPERTIES ("+layout+")",
		"INSERT INTO a VALUES (0, 0), (1, 10), (2, 20)", "INSERT INTO a VALUES (3, 30), (NULL, 40)", "DELETE FROM a WHERE id = 0",
		"CREATE TABLE b AS SELECT * FROM VALUES (2, 5), (3, 6), (3, 7), (9, 8), (NULL, 9) v(k, v)")
}

func TestAnEditWithASubqueryIsRecordedAsWhatItIs(t *testing.T) {
	l := editable(t, layouts[2])
	l.gives("UPDATE a SET n = 0 WHERE id IN (SELECT k FROM b WHERE v = 5)", "1,0,1,0,4,true")
	l.gives("SELECT operation, operationMetrics['numUpdatedRows'], isBlindAppend FROM history(a) LIMIT 1", `"UPDATE","1",false`)
	l.gives("SELECT n, _change_type FROM table_changes(a, 4)", `20,"update_preimage" 0,"update_postimage"`)
}

func TestEditsThatAreHardlyMeantAreRefused(t *testing.T) {
	l := editable(t, layouts[0])
	for _, c := range [][2]string{
		{"DELETE FROM a", "WHERE true"},
		{"DELETE FROM a WHERE 1 = 1", "names no column"},
		{`DELETE FROM a WHERE "id" = 'x'`, "double quotes"},
		{"UPDATE a SET n = (SELECT 1) WHERE 'id' != 'x'", "names no column"},
		{"DELETE FROM a WHERE EXISTS (SELECT 1 FROM b WHERE k = v)", "AND true"},
		{"DELETE FROM a WHERE id IN (SELECT id FROM b)", "no column id of its own"},
		{"DELETE FROM a WHERE n = max(n)", "put it in a subquery"},
		{"UPDATE a SET n = 1, N = 2", "more than once"},
		{"UPDATE a SET n = (SELECT v FROM b WHERE k = id)", "more than one row"},
		{"MERGE INTO a USING b ON id = k WHEN MATCHED THEN UPDATE SET n = v", "more than one source row"},
		{"MERGE INTO a USING b ON id = k WHEN MATCHED THEN UPDATE SET n = (SELECT 1)", "more than one source row"},
		{"MERGE INTO a USING b ON t.id = s.k WHEN MATCHED THEN DELETE", "t.id names no table"},
		{"MERGE INTO a USING a ON true WHEN MATCHED THEN DELETE", "aliases that differ"},
		{"MERGE INTO a s USING b t ON s.id = t.id WHEN MATCHED THEN DELETE", "t.id"},
		{"MERGE INTO a USING (SELECT 1 id, 2 m) s ON a.id = s.id WHEN MATCHED THEN UPDATE SET *", "WITH SCHEMA EVOLUTION"},
		{"MERGE INTO a USING (SELECT 1 id, 2 m) s ON a.id = s.id WHEN MATCHED AND n IN (SELECT v FROM b) THEN UPDATE SET *", "WITH SCHEMA EVOLUTION"},
	} {
		l.refuses(c[0], c[1])
	}
	l.gives("SELECT max(version) FROM history(a)", "3")
	l.run("MERGE WITH SCHEMA EVOLUTION INTO a USING (SELECT 1 id, 2 m) s ON a.id = s.id WHEN MATCHED AND n > (SELECT 1) THEN UPDATE SET *")
	l.gives("SELECT * FROM a WHERE id < 3", "1,10,2 2,20,null")
}

func TestALargeSubqueryGoesThroughTemporaryFiles(t *testing.T) {
	for _, layout := range layouts[:2] {
		l := newLake(t, fmt.Sprintf("CREATE TABLE a PARTITIONED BY (p) TBLPROPERTIES (%s) AS SELECT id, id %% 3 p, 0L n FROM range(120000)", layout))
		l.options.MemoryBytes, l.options.TempDir = 2<<20, t.TempDir()
		l.gives("UPDATE a SET n = (SELECT max(r.id) * 2 FROM range(120000) r WHERE r.id = a.id) WHERE id % 5 != 0", "96000,0,96000,0,1,true")
		l.gives("DELETE FROM a WHERE n IN (SELECT id * 4 FROM range(1, 200000))", "48000,0,0,48000,2,true")
		l.gives("SELECT count(*), count_if(n != if(id % 5 = 0, 0, 2 * id) OR id % 2 = 0 AND id % 5 != 0) FROM a", "72000,0")
	}
}

func TestAllClausesOfAMergeSeeTheSameMatches(t *testing.T) {
	for _, on := range []string{
		"s.id IN (SELECT id FROM range(20000) WHERE rand() < 0.5)",
		"EXISTS (SELECT 1 FROM range(20000) r WHERE r.id = a.id AND r.id % 2 = s.id % 3)",
	} {
		l := newLake(t, "CREATE TABLE a AS SELECT id, 0 n FROM range(20000)")
		l.run(`MERGE INTO a USING range(20000) s ON a.id = s.id AND ` + on + ` WHEN MATCHED THEN UPDATE SET n = (SELECT 1)
			WHEN NOT MATCHED THEN INSERT (id, n) VALUES (s.id, 2) WHEN NOT MATCHED BY SOURCE THEN DELETE`)
		l.gives("SELECT count(*), count(DISTINCT id), min(n), max(n) FROM a", "20000,20000,1,2")
	}
}
