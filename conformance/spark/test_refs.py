"""Spark reads and writes a branch, and reads what is published of it."""

from pathlib import Path

from engines import Deltactl, Spark
from pyspark.sql import SparkSession


def test_spark_writes_a_branch_and_reads_its_publish(spark: SparkSession, tmp_path: Path) -> None:
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    spark.sql(f"""CREATE TABLE {theirs.name} (id INT, name STRING) USING delta TBLPROPERTIES (
        delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true, delta.enableRowTracking = true)""")
    spark.sql(f"INSERT INTO {theirs.name} SELECT /*+ COALESCE(1) */ * FROM VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    ours.table.run("delete", "--where", "id = 3")
    ours.table.run("tag create", "start")
    branch = f"delta.`{ours.table.json('branch create', 'load')['location']}`"
    spark.sql(f"UPDATE {branch} SET name = 'z' WHERE id = 1")
    ours.table.run("append", "-", "--input-format", "csv", "--branch", "load", stdin=b"id,name\n4,d\n")
    ours.table.run("branch publish", "load")
    ours.table.run("branch drop", "load")

    tracked = spark.sql(f"SELECT id, name, _metadata.row_id, _metadata.row_commit_version FROM {theirs.name}")
    rows = sorted(tuple(row) for row in tracked.collect())
    assert rows[:2] == [(1, "z", 0, 3), (2, "b", 1, 1)]
    assert [(row[0], row[2] > 2, row[3]) for row in rows[2:]] == [(4, True, 3)]
    feed = spark.read.format("delta").options(readChangeFeed="true", startingVersion=3).load(str(ours.path))
    assert sorted(tuple(row) for row in feed.select("id", "name", "_change_type").collect()) == [
        (1, "a", "update_preimage"),
        (1, "z", "update_postimage"),
        (4, "d", "insert"),
    ]
