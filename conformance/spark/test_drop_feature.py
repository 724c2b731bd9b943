"""Each engine goes on with a table from which the other has dropped features."""

from pathlib import Path

import pyarrow as pa
from engines import Deltactl, Spark
from harness import by_id
from pyspark.sql import SparkSession

MORE = pa.table({"id": pa.array([4], pa.int64()), "name": ["d"]})


def test_spark_goes_on_after_our_drops(spark: SparkSession, tmp_path: Path) -> None:
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    spark.sql(f"""CREATE TABLE {theirs.name} USING delta TBLPROPERTIES (delta.enableDeletionVectors = true,
        delta.columnMapping.mode = 'name', delta.enableTypeWidening = true, delta.enableRowTracking = true,
        delta.checkpointPolicy = 'v2', delta.enableVariantShredding = true)
        AS SELECT int(id), string(id) name, parse_json('{{"a":' || id || '}}') v FROM range(0, 3, 1, 1)""")
    assert ours.table.json("alter", "drop-feature", "variantShredding")["numRewrittenFiles"] == 1
    ours.delete("id = 0")
    ours.table.run("alter", "set-type", "id", "BIGINT")
    for feature in ("deletionVectors", "typeWidening", "columnMapping", "v2Checkpoint", "rowTracking"):
        assert ours.table.json("alter", "drop-feature", feature)["dropped"]

    theirs.append(MORE)
    kept = [{"id": i, "name": str(i), "v": f'{{"a":{i}}}'} for i in (1, 2)]
    assert by_id(theirs.rows()) == by_id(ours.rows()) == [*kept, {"id": 4, "name": "d", "v": None}]


def test_we_go_on_after_sparks_drop(spark: SparkSession, tmp_path: Path) -> None:
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    ours.table.run("create", "--schema", "id BIGINT, name STRING", "--property=delta.enableDeletionVectors=true")
    ours.table.run("append", "-", stdin=b"id,name\n1,a\n2,b\n3,c\n")
    ours.delete("id = 1")
    theirs.alter([], "DROP FEATURE deletionVectors")

    ours.append(MORE)
    ours.delete("id = 2")
    ours.checkpoint()
    ours.vacuum()
    assert not list(ours.path.rglob("deletion_vector*.bin"))
    assert ours.ids("true") == theirs.ids("true") == [3, 4]
