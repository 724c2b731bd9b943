package parse_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/delta/delta/internal/base/errs"
	"github.com/delta/delta/internal/query/parse"
)

var validStatements = []string{
	"WITH w(a) AS (VALUES (1)) SELECT DISTINCT a, sum(b) FILTER (WHERE b > 0) OVER (PARTITION BY a ORDER BY b ROWS 1 PRECEDING) FROM w LEFT JOIN 't' VERSION AS OF 3 USING (a)",
	"EXPLAIN ANALYZE SELECT * EXCEPT (a) FROM delta.`t` LATERAL VIEW explode(x) v AS y GROUP BY ROLLUP (a, b) HAVING EXISTS (SELECT 1) UNION ALL (TABLE t) ORDER BY 1 LIMIT 2",
	"INSERT OVERWRITE t PARTITION (p = 1) (a, b) VALUES (1, DEFAULT), ((SELECT 2), 3); INSERT INTO t BY NAME REPLACE WHERE a > 1 SELECT 2 a",
	"UPDATE t x SET x.a.b = DEFAULT, c = c + 1 WHERE a NOT IN (SELECT b FROM u); DELETE FROM t WHERE true; TRUNCATE TABLE t",
	"MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 a) s ON t.a = s.a WHEN MATCHED AND a > 1 THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT (a) VALUES (1) WHEN NOT MATCHED BY SOURCE THEN DELETE",
	"CREATE OR REPLACE TABLE t (a MAP<INT, STRUCT<b: DECIMAL(4,1)>> NOT NULL COMMENT 'x', CONSTRAINT c CHECK (a < 1)) USING DELTA PARTITIONED BY (a) TBLPROPERTIES (k.l = 1) LOCATION 'p'",
	"CREATE TABLE IF NOT EXISTS 't' CLUSTER BY (a.b) COMMENT 'x' AS SELECT 1; COMMENT ON TABLE t IS NULL",
	"ALTER TABLE t ADD COLUMNS (a.b INT FIRST, c INT AFTER d); ALTER TABLE t ALTER a TYPE BIGINT, b SET DEFAULT 1; ALTER TABLE t DROP FEATURE f TRUNCATE HISTORY",
	"OPTIMIZE t WHERE p = 1 ZORDER BY (a); REORG TABLE t APPLY (PURGE); VACUUM t LITE RETAIN 1 HOURS DRY RUN; RESTORE t TO TIMESTAMP AS OF '2024-01-01'",
	"DESCRIBE HISTORY t LIMIT 1; DESC detail; DESCRIBE SELECT 1; SHOW TBLPROPERTIES t ('k'); SHOW PARTITIONS t",
}

// checkParse allows only statements, or an error about the SQL.
func checkParse(t *testing.T, text string) error {
	statements, err := parse.Script(text)
	if err != nil && (!errors.Is(err, errs.ErrBadExpression) || statements != nil) {
		t.Errorf("%q: got %v", text, err)
	}
	for _, s := range statements {
		if change, is := s.(parse.Change); s == nil || is && change.Target() == nil {
			t.Errorf("%q: a statement is incomplete", text)
		}
	}
	return err
}

func FuzzScript(f *testing.F) {
	for _, text := range validStatements {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { _ = checkParse(t, text) })
}

func TestAStatementThatIsCutShortOrLacksAWordFailsCleanly(t *testing.T) {
	for _, text := range validStatements {
		if err := checkParse(t, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		for i := range text {
			_, rest, _ := strings.Cut(text[i:], " ")
			_ = checkParse(t, text[:i])
			_ = checkParse(t, text[:i]+rest)
		}
	}
}

func TestWhatIsNotSupportedIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"DROP TABLE t": "DROP is not supported", "CREATE VIEW v AS SELECT 1": "CREATE VIEW is not", "CREATE TABLE t SHALLOW CLONE u": "deltactl clone",
		"CREATE TABLE t (a INT) USING parquet": "USING parquet is not", "CREATE TABLE t (a INT, PRIMARY KEY (a))": "constraint is not",
		"CREATE TABLE t (a INT) AS SELECT 1": "not both", "ALTER TABLE t RENAME TO u": "moving a table", "ALTER VIEW v": "ALTER VIEW is not",
		"EXPLAIN DELETE FROM t WHERE true": "only a query", "SHOW TABLES": "SHOW TABLES is not", "SELCT 1": "did you mean SELECT",
		"UPDATE t VERSION AS OF 1 SET a = 1": "only the latest", "DELETE FROM t WHRE a = 1": "WHERE", "UPDATE t SET a = 1 WHRE b = 2": "the end of the statement",
	} {
		if _, err := parse.Script(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
