"""Intervals and collations, in expressions and in tables."""

import json
from pathlib import Path

from engines import Deltactl, Spark
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

ROOT = Path(__file__).parents[2]
TYPE_CHECK = "spark.databricks.delta.schema.typeCheck.enabled"
SAMPLE = "VALUES ('abc' COLLATE UTF8_LCASE, 'abc' COLLATE UNICODE_CI, 'ABC') t(l, u, b)"


def answers(spark: SparkSession, texts: list[str]) -> list[str]:
    columns = ", ".join(f"typeof({text}) || ' | ' || coalesce(string({text}), 'NULL')" for text in texts)
    try:
        return list(spark.sql(f"SELECT {columns} FROM {SAMPLE}").collect()[0])
    except Exception as error:
        if not isinstance(error, PySparkException) and "SparkException" not in str(error):
            raise
        return ["error"] if len(texts) == 1 else [answers(spark, [text])[0] for text in texts]


def ranks(spark: SparkSession, words: list[str], collations: list[str]) -> dict[str, list[int]]:
    rows = ", ".join(f"({i}, string(X'{word.encode().hex()}'))" for i, word in enumerate(words))
    columns = ", ".join(f"dense_rank() OVER (ORDER BY w COLLATE {name})" for name in collations)
    found = spark.sql(f"SELECT {columns} FROM VALUES {rows} t(i, w) ORDER BY i").collect()
    return {name: [row[i] for row in found] for i, name in enumerate(collations)}


def test_the_recorded_answers_are_sparks(spark):
    lines = (ROOT / "internal/sql/expr/testdata/spark_types.txt").read_text().splitlines()
    recorded = dict(line.split(" <> ")[0].split(" => ") for line in lines if " => " in line)
    working = [text for text, answer in recorded.items() if answer != "error"]
    found = dict(zip(working, answers(spark, working), strict=True))
    found |= {text: answers(spark, [text])[0] for text in recorded if text not in found}
    assert {text: answer for text, answer in found.items() if answer != recorded[text]} == {}


def test_the_recorded_orders_are_sparks(spark):
    recorded = json.loads((ROOT / "deltalog/collations/testdata/spark_ranks.json").read_text())
    assert ranks(spark, recorded["words"], list(recorded["ranks"])) == recorded["ranks"]


def test_both_write_a_table_of_intervals(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "table"), Spark(tmp_path / "table", spark)
    columns = "id INT, y INTERVAL YEAR TO MONTH, d ARRAY<INTERVAL DAY TO SECOND>, h INTERVAL HOUR"
    spark.conf.set(TYPE_CHECK, "false")
    try:
        spark.sql(f"CREATE TABLE {theirs.name} ({columns}) USING delta PARTITIONED BY (h)")
    finally:
        spark.conf.unset(TYPE_CHECK)
    spark.sql(
        f"INSERT INTO {theirs.name} VALUES (1, INTERVAL 14 MONTHS, array(INTERVAL -1.5 SECONDS), INTERVAL 3 HOURS)"
    )
    (tmp_path / "rows.jsonl").write_text('{"id": 2, "y": "-0-5", "d": ["1 02:03:04.000005"], "h": "-100"}\n')
    ours.table.run("append", tmp_path / "rows.jsonl")
    ours.update("y = y * 2", "h > INTERVAL 1 HOUR")
    ours.checkpoint()
    theirs.forget()
    for engine in (ours, theirs):
        assert engine.ids("y = INTERVAL 28 MONTHS AND d[0] = INTERVAL -1.5 SECONDS AND h = INTERVAL 180 MINUTES") == [1]
        assert engine.ids(
            "y = INTERVAL -5 MONTHS AND d[0] = make_dt_interval(1, 2, 3, 4.000005) AND h < -INTERVAL 4 DAYS"
        ) == [2]


def test_spark_follows_our_collations(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "table"), Spark(tmp_path / "table", spark)
    columns = (
        "id INT, l STRING COLLATE UTF8_LCASE, r STRUCT<u: STRING COLLATE de_CI_AI>, a ARRAY<STRING COLLATE UTF8_LCASE>"
    )
    ours.table.run("create", "--schema", columns)
    for number, text in enumerate(("abc", "ABC", "Äbc")):
        (tmp_path / "rows.jsonl").write_text(json.dumps({"id": number, "l": text, "r": {"u": text}, "a": [text]}))
        ours.table.run("append", tmp_path / "rows.jsonl")
    for where, ids in {
        "l = 'aBc'": [0, 1],
        "l > 'ab' AND l < 'B'": [0, 1],
        "l LIKE 'äB%'": [2],
        "r.u = 'aBc'": [0, 1, 2],
        "array_contains(a, 'Abc')": [0, 1],
        "l COLLATE UTF8_BINARY = 'abc'": [0],
    }.items():
        assert (where, ours.ids(where), theirs.ids(where)) == (where, ids, ids)
