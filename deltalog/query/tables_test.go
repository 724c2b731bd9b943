package query_test

import (
	"errors"
	"io/fs"
	"os/exec"
	"strings"
	"testing"

	"github.com/delta/delta/deltalog/query"
	"github.com/delta/delta/deltalog/rows"
	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestTheLogIsReadAsTables(t *testing.T) {
	l := newLake(t, `CREATE TABLE a (d DATE, n DECIMAL(5,2), s STRUCT<t: TIMESTAMP, b: BINARY>) PARTITIONED BY (d)
		TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)`,
		"INSERT INTO a VALUES ('2024-01-02', 1.5, struct(TIMESTAMP '2024-01-02 10:00', NULL)), ('2024-01-02', 2.25, NULL), (NULL, NULL, NULL)",
		"ALTER TABLE a RENAME COLUMN n TO m", "DELETE FROM a WHERE m = 1.5")
	l.gives("SELECT year(partitionValues.d), numRecords, numDeletedRecords, minValues.m + 1, hour(maxValues.s.t), nullCount.s.b FROM files(a)",
		"2024,1,1,2.50,10,2 null,1,0,null,null,1")
	l.gives("SELECT sum(maxValues.n) FROM files('a', 1)", "2.25")
	l.gives("SELECT d, numFiles, numRecords FROM partitions(A)", `null,1,1 "2024-01-02",1,1`)
	l.gives("SELECT _change_type, count(*) FROM table_changes('delta.`place/a`', '2000-01-01', now() + INTERVAL 1 DAY) GROUP BY 1", `"insert",3 "delete",1`)
	l.gives("SELECT count(*) FROM table_changes(a, ?, ?)", "3", 0, 1)
	l.gives("SELECT count(*) FROM a VERSION AS OF ? JOIN a VERSION AS OF '3' USING (d)", "2", 1)
	l.gives("SHOW TBLPROPERTIES a (delta.columnMapping.mode)", `"delta.columnMapping.mode","name"`)
	if got := l.run("DESCRIBE HISTORY a LIMIT 1"); len(got) != 1 || !strings.HasPrefix(got[0], "3,") {
		t.Errorf("got %v", got)
	}
	if got := l.run("DESCRIBE DETAIL a")[0]; !strings.Contains(got, `["d"],[],2,`) {
		t.Errorf("got %v", got)
	}
	l.refuses("SELECT * FROM table_changes(a, 9)", "latest is 3")
	l.refuses("SELECT * FROM histroy(a)", "history")
	l.refuses("SELECT * FROM files()", "files(table")
	l.refuses("SELECT * FROM a VERSION AS OF -1", "not a version")
	l.refuses("SELECT * FROM a TIMESTAMP AS OF 3", "not a time")
	l.refuses("SELECT * FROM orders", "no table named orders", "a, b, c", "Options.Tables")
}

func TestAlterTable(t *testing.T) {
	l := newLake(t, "CREATE TABLE a (id INT, s STRUCT<x: INT>)", "INSERT INTO a VALUES (1, struct(2))")
	for _, change := range []string{
		"SET TBLPROPERTIES (delta.columnMapping.mode = 'name', 'delta.enableTypeWidening' = true, delta.feature.allowColumnDefaults = 'supported', k = 1, comment = 'c')",
		"ADD COLUMNS (note STRING COMMENT 'free' AFTER id, s.y DECIMAL(4,1) FIRST)", "ADD COLUMN gone MAP<INT, INT>", "DROP COLUMNS IF EXISTS (gone, never)",
		"RENAME COLUMN note TO `a.b`", "ALTER COLUMN id TYPE BIGINT", "ALTER id SET NOT NULL, s FIRST", "CHANGE COLUMN `a.b` SET DEFAULT 'x'",
		"ADD CONSTRAINT positive CHECK (id > 0)", "DROP CONSTRAINT IF EXISTS never", "UNSET TBLPROPERTIES IF EXISTS (k)", "CLUSTER BY (id, s.x)",
	} {
		l.run("ALTER TABLE a " + change)
	}
	l.run("INSERT INTO a (id) VALUES (3000000000)")
	l.gives("SELECT * FROM a", `{"y":null,"x":2},1,null null,3000000000,"x"`)
	l.refuses("INSERT INTO a (id) VALUES (0)", "positive")
	l.refuses("ALTER TABLE a DROP CONSTRAINT never", "no constraint")
	for _, change := range []string{"DROP CONSTRAINT Positive", "ALTER id DROP NOT NULL, `a.b` DROP DEFAULT, id COMMENT 'key'", "CLUSTER BY NONE"} {
		l.run("ALTER TABLE a " + change)
	}
	l.run("INSERT INTO a (s) VALUES (NULL)")
	l.gives("SELECT count(*), count(id), count(`a.b`) FROM a", "3,2,1")
	l.gives("SHOW TBLPROPERTIES a (k)", "")
	if got := l.run("ALTER TABLE a DROP FEATURE typeWidening")[0]; !strings.HasPrefix(got, `"typeWidening",true,1,`) {
		t.Errorf("got %s", got)
	}
	l.refuses("ALTER TABLE a DROP FEATURE checkpointProtection", "TRUNCATE HISTORY")
}

func TestMaintenance(t *testing.T) {
	l := newLake(t, "CREATE TABLE a AS SELECT 1 id", "INSERT INTO a VALUES (2)", "OPTIMIZE a")
	l.gives("SELECT count(*) FROM files(a)", "1")
	l.gives("RESTORE TABLE a TO VERSION AS OF 0", "0,1,1,{},3,true")
	l.gives("SELECT * FROM a", "1")
	l.refuses("VACUUM a RETAIN 0 HOURS", "retention", "Force")
	l.refuses("VACUUM a RETAIN -1 HOURS", "number of hours")
	l.gives("VACUUM a", "0,0,0,0")
}

func TestOptionsConfineAStatement(t *testing.T) {
	l := newLake(t, "CREATE TABLE a AS SELECT 1 id", "CREATE TABLE b AS SELECT 1 id")
	delete(l.options.Tables, "b")
	denied := func(statements ...string) {
		for _, sql := range statements {
			if _, err := l.try(sql); !errors.Is(err, fs.ErrPermission) {
				t.Errorf("%s: got %v", sql, err)
			}
		}
	}
	l.options.OnlyNamedTables = true
	denied("SELECT * FROM 'place/b'", "SELECT (SELECT 1 FROM delta.`place/b`)", "SELECT * FROM history('place/b')", "DESCRIBE 'place/b'",
		"CREATE TABLE x LOCATION 'place/b'", "CREATE TABLE 'place/c' (id INT)", "DELETE FROM 'place/b' WHERE true")
	l.options.ReadOnly = true
	denied("DELETE FROM a WHERE true", "VACUUM a", "CREATE TABLE c (id INT)", "COMMENT ON TABLE a IS 'x'")
	l.gives("SELECT * FROM a", "1")
	l.refuses("SELECT 1; DELETE FROM a WHERE true", "2 statements")
}

func TestNoErrorShowsASecret(t *testing.T) {
	options := &query.Options{Tables: map[string]string{"a": "s3://key:hunter2@bucket/a"}}
	for _, sql := range []string{
		"SELECT * FROM a", "EXPLAIN SELECT * FROM 's3://key:hunter2@bucket/a'", "SELECT * FROM files('az://c/a?sig=hunter2')",
		"SELECT * FORM 's3://k:hunter2 and more of it@bucket/a'", "SELECT * FROM 's3://k:hunter2andmoreofit@bucket/a", "CREATE TABLE a (id INT) LOCATION 'x'",
		"SELECT * FROM `s3://key:hunter2@bucket/a`",
	} {
		if _, err := query.Run(t.Context(), sql, options); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", sql, err)
		}
	}
}

func TestResultsDecodeIntoStructs(t *testing.T) {
	type total struct {
		Odd bool
		Sum int64
	}
	var got []total
	for row, err := range rows.Decode[total](tt.Must(query.Run(t.Context(), "SELECT id % 2 = 1 odd, sum(id) sum FROM range(?) GROUP BY 1 ORDER BY 1", nil, 5))(t)) {
		tt.OK(t, err)
		got = append(got, row)
	}
	if len(got) != 2 || got[0] != (total{false, 6}) || got[1] != (total{true, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestOnlyThisPackageAndCheckLinkTheQueryEngine(t *testing.T) {
	const module = "github.com/delta/delta/"
	out := tt.Must(exec.CommandContext(t.Context(), "go", "list", "-e", "-f", "{{.ImportPath}} {{.Name}} {{.Deps}}", module+"...").Output())(t)
	var linking []string
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		if words[1] != "main" && !strings.Contains(words[0], "/internal/") && strings.Contains(line, module+"internal/query/") {
			linking = append(linking, words[0])
		}
	}
	tt.Same(t, linking, module+"deltalog/query", module+"deltalog/check")
}
