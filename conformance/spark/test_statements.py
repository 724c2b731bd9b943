"""Both engines play the same statements, and each then reads the same rows from both tables."""

import subprocess
from pathlib import Path

from engines import Deltactl, Spark
from harness import by_id, tool
from pyspark.sql import SparkSession

STATEMENTS = [
    """CREATE TABLE {t} (id BIGINT, amount DECIMAL(6,2), s STRUCT<a: INT, b: STRING>, p STRING) USING delta
       PARTITIONED BY (p) TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')""",
    "INSERT INTO {t} VALUES (1, 1.005, struct(1, 'x'), 'a'), (2, 2, NULL, 'b'), (3, NULL, struct(3, 'z'), NULL)",
    "INSERT INTO {t} SELECT id + 10, id / 3, named_struct('a', int(id), 'b', p), p FROM {t}",
    "INSERT INTO {t} BY NAME SELECT 'c' p, 20L id, 4.5 amount, named_struct('a', 2, 'b', 'y') s",
    "INSERT OVERWRITE {t} PARTITION (p = 'b') VALUES (30, 7, NULL)",
    "INSERT INTO {t} REPLACE WHERE id = 20 SELECT id, amount * 2, s, p FROM {t} WHERE id = 20",
    "UPDATE {t} x SET s.a = x.id, amount = amount + 0.125 WHERE p IS NULL OR id = 30",
    "DELETE FROM {t} WHERE id = 11",
    """MERGE INTO {t} s USING (SELECT id + 2 id, amount FROM {t} WHERE id < 20) t ON s.id = t.id
       WHEN MATCHED THEN UPDATE SET amount = t.amount
       WHEN NOT MATCHED THEN INSERT (id, p) VALUES (t.id, 'n')
       WHEN NOT MATCHED BY SOURCE AND s.id = 30 THEN DELETE""",
    "ALTER TABLE {t} ADD COLUMNS (note STRING AFTER id, s.c DATE)",
    "ALTER TABLE {t} RENAME COLUMN amount TO total",
    "RESTORE TABLE {t} TO VERSION AS OF 7",
    "OPTIMIZE {t}",
    "CREATE OR REPLACE TABLE {t} USING delta AS SELECT id, amount * 2 twice FROM {t} WHERE id > 1",
]


def test_the_same_statements_leave_the_same_tables(spark: SparkSession, tmp_path: Path) -> None:
    ours, theirs = Spark(tmp_path / "ours", spark), Spark(tmp_path / "theirs", spark)
    for statement in STATEMENTS:
        subprocess.run([tool("DELTACTL"), "sql", statement.format(t=ours.name)], check=True, timeout=120)
        spark.sql(statement.format(t=theirs.name)).collect()
        got, want = Deltactl(ours.path).rows(), Deltactl(theirs.path).rows()
        assert (got.schema, by_id(got)) == (want.schema, by_id(want)), statement
    assert by_id(ours.rows()) == by_id(theirs.rows()) != []
