"""Spark gives the answers that the Go tests of expressions rely on. As a program, this writes them anew."""

import tempfile
from pathlib import Path
from typing import Any

from py4j.protocol import Py4JError  # type: ignore[import-untyped]
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession
from pyspark.sql.types import StructField, StructType
from session import spark_session

ANSWERS = Path(__file__).parents[2] / "internal/sql/expr/testdata/spark.txt"
# These are the sample columns of the Go tests.
COLUMNS = {
    "i INT": ["1", "0", "NULL", "-7"],
    "l BIGINT": ["10", "9223372036854775807", "3", "NULL"],
    "f FLOAT": ["0.5", "'NaN'", "'-0.0'", "NULL"],
    "x DOUBLE": ["1.5", "'NaN'", "'-0.0'", "NULL"],
    "m DECIMAL(5,2)": ["1.5", "-999.99", "0", "NULL"],
    "w DECIMAL(38,0)": ["2", "9" * 38, "1", "NULL"],
    "s STRING": ["'apple'", "'12'", "''", "NULL"],
    "y BINARY": ["X'0102'", "X''", "X'FF'", "NULL"],
    "b BOOLEAN": ["true", "false", "NULL", "true"],
    "d DATE": ["'2024-01-31'", "'1969-12-31'", "'9999-12-31'", "NULL"],
    "ts TIMESTAMP": ["'2024-01-31 10:20:30.5'", "'1969-12-31 23:59:59.999999'", "'2024-01-31'", "NULL"],
    "n TIMESTAMP_NTZ": ["'2024-01-31 10:20:30.5'", "'1970-01-01'", "NULL", "NULL"],
    "st STRUCT<a: INT, Deep: STRUCT<z: STRING>>": ["(1, struct('p'))", "(2, NULL)", "NULL", "(NULL, NULL)"],
    "ar ARRAY<INT>": ["array(1, 2)", "array()", "NULL", "array(NULL, 4)"],
    "mp MAP<STRING, INT>": ["map('k', 1)", "map()", "NULL", "map('j', 2, 'k', 3)"],
}


def create_sample(spark: SparkSession) -> None:
    columns = [[f"CAST({cell} AS {column.split(' ', 1)[1]})" for cell in cells] for column, cells in COLUMNS.items()]
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
    names = ", ".join(column.split()[0] for column in COLUMNS)
    spark.sql(f"SELECT * FROM VALUES {rows} AS t({names})").createOrReplaceTempView("sample")


def may_generate(spark: SparkSession, expression: str, result: StructField) -> bool:
    generated = StructField("generated", result.dataType, metadata={"delta.generationExpression": expression})
    columns = StructType([*(StructField(f.name, f.dataType) for f in spark.table("sample").schema), generated])
    session: Any = spark._jsparkSession
    jvm: Any = spark._jvm
    try:
        delta = jvm.org.apache.spark.sql.delta
        delta.GeneratedColumn.validateGeneratedColumns(session, session.parseDataType(columns.json()))
    except PySparkException:
        return False
    return True


def answer(spark: SparkSession, expression: str) -> str:
    try:
        frame = spark.sql(f"SELECT ({expression}) AS result FROM sample")
        rows = frame.selectExpr("typeof(result)", "CAST(result AS STRING)").collect()
    except (PySparkException, Py4JError):
        return "error"
    cells = ["NULL" if row[1] is None else row[1] for row in rows]
    mark = "[g] " if may_generate(spark, expression, frame.schema[0]) else ""
    return f"{mark}{rows[0][0]} {'|'.join(cells if len(set(cells)) > 1 else cells[:1])}".strip()


def answered(spark: SparkSession, lines: list[str]) -> list[str]:
    create_sample(spark)
    expressions = [line.split(" => ")[0] for line in lines]
    return [e if not e or e.startswith("#") else f"{e} => {answer(spark, e)}" for e in expressions]


def test_recorded_answers_are_those_of_spark(spark: SparkSession) -> None:
    lines = ANSWERS.read_text().splitlines()
    assert answered(spark, lines) == lines


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as warehouse, spark_session(Path(warehouse)) as started:
        ANSWERS.write_text("\n".join(answered(started, ANSWERS.read_text().splitlines())) + "\n")
