"""Definitions, and the files beside the log, as Spark judges them."""

import shutil
from pathlib import Path

import pyarrow as pa
from engines import Definition, Deltactl, Spark
from pyspark.sql.types import StructField, StructType

SOURCES = "i INT, d DECIMAL(9,2), f DOUBLE, s STRING, dt DATE, ts TIMESTAMP, "
SOURCES += "a ARRAY<INT>, m MAP<STRING,INT>, r STRUCT<x: INT>"
# Spark lets these through, though a value must equal its expression: time moves on, and maps cannot be compared.
ONLY_WE_REFUSE = ["now()", "map(s, i)"]
VECTOR = "org.apache.spark.ml.linalg.VectorUDT"


def spark_accepts_generated(spark, columns):
    parsed = spark._jsparkSession.parseDataType(StructType(columns).json())
    try:
        spark._jvm.org.apache.spark.sql.delta.GeneratedColumn.validateGeneratedColumns(spark._jsparkSession, parsed)
    except Exception as error:
        if "GENERATED_COLUMN" not in str(error):
            raise
        return False
    return True


def test_both_accept_the_same_generated_columns(spark, tmp_path):
    sources, differing = spark.createDataFrame([], SOURCES), []
    for number, text in enumerate((Path(__file__).parent / "testdata" / "generated.txt").read_text().splitlines()):
        kind = sources.selectExpr(text).schema[0].dataType
        column = StructField("g", kind, metadata={"delta.generationExpression": text})
        schema = f"{SOURCES}, g {kind.simpleString()} GENERATED ALWAYS AS ({text})"
        created = Deltactl(tmp_path / str(number)).table.attempt("create", "--schema", schema)
        if (created.returncode == 0) != spark_accepts_generated(spark, [*sources.schema, column]):
            differing.append(text)
    assert differing == ONLY_WE_REFUSE


def test_spark_continues_a_mapped_table_whose_files_have_odd_names(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "table"), Spark(tmp_path / "table", spark)
    columns = {"id": "BIGINT", "`a b`": "INT", "`c.d`": "INT", "`e,f=`": "STRING", "u": "VOID"}
    properties = {
        "delta.columnMapping.mode": "Name",
        "delta.checkpointPolicy": "V2",
        "delta.logRetentionDuration": "5 Weeks 1 day",
        "delta.dataSkippingStatsColumns": "a b,c.d",
    }
    ours.create(Definition(columns, properties, partition_by=("`e,f=`",)))
    ours.append(pa.table({"id": [1], "a b": [2], "c.d": [3], "e,f=": ["x"]}))
    ours.table.run("alter", "set-type", "u", "STRING")
    theirs.alter([], "ADD COLUMN z INT")
    spark.sql(f"INSERT INTO {theirs.name} VALUES (4, 5, 6, 'y', 'text', 7)")
    for engine in (ours, theirs):
        assert engine.ids("`a b` = 2 AND `c.d` = 3 AND `e,f=` = 'x'") == [1]
        assert engine.ids("`a b` = 5 AND `c.d` = 6 AND `e,f=` = 'y'") == [4]


def test_a_vector_stays_a_vector(spark, tmp_path):
    ours = Deltactl(tmp_path / "table")
    # The Python side of Spark's vectors needs NumPy, so they stay in the JVM.
    functions = spark._jvm.org.apache.spark.ml.functions
    source = spark.sql("SELECT 1L id, array(1D, 2D) w")._jdf
    source.withColumn("w", functions.array_to_vector(source.col("w"))).write().format("delta").save(str(ours.path))
    ours.table.run("alter", "set-property", "delta.columnMapping.mode=name")
    ours.table.run("alter", "add-column", "z INT")
    ours.update("id = 2", "id = 1")
    read = spark._jsparkSession.read().format("delta").load(str(ours.path)).where("id = 2")
    assert read.schema().apply("w").dataType().getClass().getName() == VECTOR
    assert read.first().toString() == "[2,[1.0,2.0],null]"


def manifests(table):
    return {
        str(path.relative_to(table)): sorted(line.partition(str(table))[2] for line in path.read_text().splitlines())
        for path in table.glob("_symlink_format_manifest/**/manifest")
    }


def test_manifests_equal_sparks_and_no_hadoop_checksum_goes_stale(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "table"), Spark(tmp_path / "table", spark)
    properties = {"delta.compatibility.symlinkFormatManifest.enabled": "true", "delta.checkpointInterval": "1"}
    theirs.create(Definition({"id": "BIGINT", "p": "STRING"}, properties, partition_by=("p",)))
    odd = "a b:/+%#,{}[]^~'"
    theirs.append(pa.table({"id": [1, 2], "p": [odd, "gone"]}))
    assert (ours.path / "_delta_log" / "._last_checkpoint.crc").exists()
    ours.append(pa.table({"id": [3, 4], "p": [odd, None]}))
    ours.delete("id = 2")
    ours.vacuum()

    # Hadoop checks each file that it opens against the .crc file beside it.
    hadoop = spark._jvm.org.apache.hadoop.fs
    disk = hadoop.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    written = manifests(ours.path)
    for name in ["_delta_log/_last_checkpoint", *written]:
        assert bytes(disk.open(hadoop.Path(str(ours.path / name))).readAllBytes()) == (ours.path / name).read_bytes()

    shutil.rmtree(ours.path / "_symlink_format_manifest")
    spark.sql(f"GENERATE symlink_format_manifest FOR TABLE {theirs.name}")
    assert len(written) == 2
    assert written == manifests(ours.path)
