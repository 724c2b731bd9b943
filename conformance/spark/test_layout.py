"""Spark maintains hidden partitions, in any time zone, and follows a change of the layout."""

import subprocess
from pathlib import Path

from engines import Deltactl, Spark
from harness import by_id, tool
from pyspark.sql import SparkSession

ROW = "({id}, TIMESTAMP '2025-03-01 23:30:00Z', TIMESTAMP_NTZ '1969-12-31 23:30:00', DATE '2024-02-29', 'größe')"
TRANSFORMS = (
    "day(ts), hour(ts), hour(n), month(n), year(d), bucket(16, id), bucket(4, s), truncate(10, id), truncate(3, s)"
)


def deltactl(*args: str | Path) -> None:
    subprocess.run([tool("DELTACTL"), *args], check=True, timeout=120)


def test_spark_fills_the_transforms_and_follows_a_new_layout(spark: SparkSession, tmp_path: Path) -> None:
    path = tmp_path / "table"
    ours, theirs = Deltactl(path), Spark(path, spark)
    columns = "id BIGINT, ts TIMESTAMP, n TIMESTAMP_NTZ, d DATE, s STRING"
    insert = f"INSERT INTO {theirs.name} (id, ts, n, d, s) VALUES {ROW}"
    deltactl("create", path, "--schema", columns, "--partition-by", TRANSFORMS)
    deltactl("sql", insert.format(id=-7))
    spark.sql(insert.format(id=-7)).collect()
    first, second = by_id(ours.rows())
    assert first == second

    # In this zone, the rows are of the next day and of another hour.
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    try:
        spark.sql(insert.format(id=2)).collect()
        at = "ts = TIMESTAMP '2025-03-01 23:30:00Z'"
        assert spark.sql(f"SELECT * FROM {theirs.name} WHERE {at}").count() == len(ours.ids(at)) == 3
    finally:
        spark.conf.set("spark.sql.session.timeZone", "UTC")

    deltactl("alter", path, "partition-by", "month(ts), s")
    spark.sql(insert.format(id=3)).collect()
    spark.sql(f"DELETE FROM {theirs.name} WHERE id = 2").collect()
    assert by_id(theirs.rows()) == by_id(ours.rows())
    deltactl("alter", path, "cluster-by", "s")
    spark.sql(insert.format(id=4)).collect()
    assert by_id(theirs.rows()) == by_id(ours.rows())
    assert sorted(ours.ids("s = 'größe'")) == [-7, -7, 3, 4]
