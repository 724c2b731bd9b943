"""Spark goes on with a table after an erasure."""

from pathlib import Path

from engines import Deltactl, Spark
from pyspark.sql import SparkSession


def test_spark_reads_and_writes_after_an_erasure(spark: SparkSession, tmp_path: Path) -> None:
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    spark.sql(f"""CREATE TABLE {theirs.name} (id INT, name STRING) USING delta PARTITIONED BY (name)
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true)""")
    spark.sql(f"INSERT INTO {theirs.name} VALUES (1, 'ann'), (2, 'zebulon'), (3, 'zebulon'), (4, 'bob')")
    theirs.delete("id = 2")
    theirs.checkpoint()
    ours.table.run("erase", "--where", "name = 'zebulon'", "--force", "--grace", "0")

    spark.sql(f"INSERT INTO {theirs.name} VALUES (5, 'cy')")
    theirs.delete("id = 1")
    theirs.checkpoint()
    assert ours.ids("true") == theirs.ids("true") == [4, 5]
    for path in (tmp_path / "t").rglob("*"):
        assert "zebulon" not in str(path)
        assert path.is_dir() or b"zebulon" not in path.read_bytes(), path
