"""Spark reads what the example pipeline leaves."""

from pathlib import Path

from engines import Spark
from pipeline import check_tables, run_with_kills
from pyspark.sql import SparkSession


def test_spark_reads_the_tables_of_a_pipeline_that_was_killed(spark: SparkSession, tmp_path: Path) -> None:
    lake = run_with_kills(tmp_path)
    check_tables(Spark(lake / "views", spark).rows(), Spark(lake / "customers", spark).rows())
