package query_test

import (
	"testing"
	"time"

	tt "github.com/delta/delta/internal/testkit/tabletest"
)

func TestInsertGoesByPositionByListOrByName(t *testing.T) {
	l := newLake(t, "CREATE TABLE a (id BIGINT NOT NULL, name STRING, day DATE) USING DELTA")
	l.gives("INSERT INTO a VALUES (1, 'x', '2024-01-02'), (2.9, 7, NULL)", "2,2,0,0,1,true")
	l.run("INSERT INTO a (day, ID) VALUES (?, ?)", time.Date(2024, 1, 3, 23, 0, 0, 0, time.FixedZone("", -5*3600)), 3)
	l.refuses("INSERT INTO a SELECT 4 AS name, 'y' AS id, '2024-01-04'", "name would go to id", "BY NAME")
	l.run("INSERT INTO a SELECT 4 AS n, 'y' AS label, '2024-01-04'")
	l.run("INSERT INTO a BY NAME SELECT 'z' AS name, 5 AS id")
	l.run("WITH w AS (SELECT max(id) m FROM a) INSERT INTO TABLE a (id) SELECT m + 1 FROM w")
	l.run("INSERT INTO a (id) VALUES ((SELECT count(*) + 1 FROM a))")
	l.run("INSERT INTO a (id) VALUES (8) UNION ALL SELECT 9")
	l.gives("SELECT * FROM a", `1,"x","2024-01-02" 2,"7",null 3,null,"2024-01-03" 4,"y","2024-01-04" 5,"z",null 6,null,null 7,null,null 8,null,null 9,null,null`)

	l.refuses("INSERT INTO a VALUES (1, 'x')", "2 values for the 3 columns")
	l.refuses("INSERT INTO a (id) VALUES (1), (2, 3)", "row 2")
	l.refuses("INSERT INTO a (id) VALUES (count(*))", "cannot be used in VALUES")
	l.refuses("INSERT INTO a (id, id) VALUES (1, 1)", "twice")
	l.refuses("INSERT INTO a BY NAME SELECT 1 id, 2 nam", "nam")
	l.refuses("INSERT INTO a (id) SELECT name FROM a", "without a CAST")
	l.refuses("INSERT INTO a (id) VALUES (1), (1e30)", "row 2", "id")
	l.refuses("INSERT INTO a (id) SELECT 1e30 * id FROM a", "column id")
	l.refuses("INSERT INTO a (id) VALUES (NULL)", "NOT NULL")
	l.gives("SELECT count(*) FROM a", "9")
}

func TestInsertFillsDefaultsAndComputedColumns(t *testing.T) {
	l := newLake(t, `CREATE TABLE a (id BIGINT GENERATED ALWAYS AS IDENTITY, -- counts
		n INT DEFAULT 7 COMMENT "it's \\", twice INT GENERATED ALWAYS AS (n * 2), CONSTRAINT small CHECK (n < 10))`)
	l.run("INSERT INTO a VALUES (DEFAULT, 1, DEFAULT), (DEFAULT, DEFAULT, 14)")
	l.run("INSERT INTO a VALUES (DEFAULT, DEFAULT, DEFAULT)")
	l.gives("SELECT * FROM a", "1,1,2 2,7,14 3,7,14")
	l.run("UPDATE a SET n = DEFAULT, twice = DEFAULT WHERE id = 1")
	l.gives("SELECT DISTINCT n, twice FROM a", "7,14")
	l.refuses("INSERT INTO a (n) VALUES (10)", "small")
	l.refuses("INSERT INTO a (id) VALUES (10)", "IDENTITY")
	if got := l.run("DESCRIBE a")[1]; got != `"n","INT",true,"it's \\"` {
		t.Errorf("got %s", got)
	}
}

func TestInsertMatchesStructsByPositionUnlessByName(t *testing.T) {
	l := newLake(t, "CREATE TABLE a (s STRUCT<x: INT, y: INT>, m MAP<STRING, ARRAY<INT>>) TBLPROPERTIES (delta.columnMapping.mode = 'name')")
	l.run("INSERT INTO a (s) VALUES (struct(1, 2)), (named_struct('q', 7, 'p', 8))")
	l.run("INSERT INTO a SELECT named_struct('q', 3, 'p', 4), map('k', array(1L))")
	l.refuses("INSERT INTO a (s) VALUES (named_struct('y', 7, 'x', 8))", "y would go to x")
	l.refuses("INSERT INTO a (s) SELECT named_struct('y', 3, 'x', 4)", "y would go to x")
	l.run("INSERT INTO a BY NAME SELECT named_struct('y', 5, 'x', 6) s")
	l.gives("SELECT s.x, s.y, m FROM a", `1,2,null 7,8,null 3,4,{"k":[1]} 6,5,null`)
}

func TestAColumnOfNullsTakesTheTypeOfItsFirstValues(t *testing.T) {
	for _, fill := range []string{"INSERT INTO a VALUES (2, 5), (3, NULL)", "INSERT INTO a SELECT id + 1, 5 FROM a",
		"MERGE INTO a USING (SELECT id + 1 id, 5 n FROM a) s ON a.id = s.id WHEN NOT MATCHED THEN INSERT *"} {
		l := newLake(t, "CREATE TABLE a AS SELECT 1 id, NULL n", fill)
		l.gives("SELECT n FROM a WHERE id < 3", "null 5")
	}
}

func TestOverwriteReplacesWhatItNames(t *testing.T) {
	l := newLake(t, "CREATE TABLE a (p STRING, n INT) PARTITIONED BY (p)", "INSERT INTO a VALUES ('x', 1), ('y', 2), ('z', 3)")
	l.gives("INSERT OVERWRITE a PARTITION (p = 'x') VALUES (4), (5)", "2,2,0,1,2,true")
	l.run("INSERT INTO a PARTITION (p = 'w') SELECT 6")
	l.run("INSERT INTO a REPLACE WHERE n = 2 SELECT 'v', n FROM a WHERE p = 'y'")
	l.run("INSERT INTO a REPLACE USING (p) VALUES ('z', 7)")
	l.gives("SELECT * FROM a", `"x",4 "x",5 "w",6 "v",2 "z",7`)
	l.refuses("INSERT INTO a REPLACE WHERE n = 2 VALUES ('x', 3)", "outside what it replaces")
	l.refuses("INSERT OVERWRITE a PARTITION (p) VALUES ('x', 3)", "REPLACE USING (p)")
	l.refuses("INSERT OVERWRITE a PARTITION (n = 1) VALUES ('x')", "not a partition column")
	l.refuses("INSERT INTO a REPLACE USING (n) VALUES ('x', 3)", "partition columns")
	l.gives("INSERT OVERWRITE TABLE a SELECT * FROM a WHERE n > 5", "2,2,0,5,6,true")
	l.gives("SELECT n FROM a", "6 7")
}

func TestCreateAndReplace(t *testing.T) {
	l := newLake(t)
	l.refuses("REPLACE TABLE a (id INT)", "no Delta table")
	l.gives(`CREATE TABLE a COMMENT 'first' CLUSTER BY (id) TBLPROPERTIES ('owner' = 'me', delta.logRetentionDuration = 'interval 90 days',
		delta.columnMapping.mode = 'name') AS SELECT id FROM range(3)`, "3,3,0,0,0,true")
	l.refuses("CREATE TABLE a (id INT)", "already exists")
	l.gives("CREATE TABLE IF NOT EXISTS a AS SELECT 1 x", "0,0,0,0,0,false")
	l.gives("CREATE OR REPLACE TABLE a AS SELECT string(id) id, id n FROM a WHERE id > 0", "2,2,0,3,1,true")
	l.gives("SELECT * FROM a", `"1",1 "2",2`)
	l.gives("SELECT * FROM a VERSION AS OF 0", "0 1 2")
	l.gives("SELECT key FROM properties(a)", `"delta.logRetentionDuration" "delta.columnMapping.mode" "delta.columnMapping.maxColumnId"`)
	l.run("REPLACE TABLE a (t TIMESTAMP_NTZ) TBLPROPERTIES (delta.appendOnly = true)")
	l.gives("SELECT count(t) FROM a", "0")
	l.refuses("CREATE OR REPLACE TABLE a (id INT)", "appendOnly")
	l.refuses("CREATE TABLE b AS SELECT 1 x, 2 X", "AS")
	l.refuses("CREATE TABLE b AS SELECT 1 / (id - 2) x FROM range(5)", "zero")
	l.refuses("SELECT * FROM b", "no Delta table")
	l.refuses("CREATE TABLE a (id INT) LOCATION 'elsewhere'", "cannot stand for both")
}

func TestADryRunStoresNothing(t *testing.T) {
	l := newLake(t, "CREATE TABLE a AS SELECT id FROM range(3)", "INSERT INTO a VALUES (3)")
	l.options.DryRun = true
	l.gives("INSERT INTO a VALUES (4)", "1,1,0,0,1,false")
	l.gives("INSERT OVERWRITE a VALUES (4)", "1,1,0,4,1,false")
	l.gives("CREATE OR REPLACE TABLE a (x INT)", "0,0,0,4,1,false")
	l.gives("CREATE TABLE b AS SELECT * FROM a", "4,4,0,0,-1,false")
	l.gives("DELETE FROM a WHERE id IN (SELECT max(id) FROM a)", "1,0,0,1,1,false")
	l.gives("UPDATE a SET id = 0", "4,0,4,0,1,false")
	l.gives("RESTORE a TO VERSION AS OF 0", "0,0,1,{},1,false")
	l.run("OPTIMIZE a")
	l.refuses("ALTER TABLE a ADD COLUMN x INT", "dry run")
	l.gives("SELECT max(version) FROM history(a)", "1")
	if names := tt.Names(t, l.stores["b"], ""); len(names) > 0 || len(tt.Names(t, l.stores["a"], ".parquet")) != 2 {
		t.Errorf("files were stored: %v, %v", names, tt.Names(t, l.stores["a"], ""))
	}
}
