"""Tables that Spark writes under other settings than its defaults."""

from contextlib import contextmanager

import pyarrow as pa
from engines import Deltactl, Spark

ZONE = {"spark.sql.session.timeZone": "America/Los_Angeles"}


@contextmanager
def settings(spark, changed):
    before = {key: spark.conf.get(key) for key in changed}
    for key, value in changed.items():
        spark.conf.set(key, value)
    try:
        yield
    finally:
        for key, value in before.items():
            spark.conf.set(key, value)


def test_char_columns_select_the_same_rows(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    spark.sql(f"CREATE TABLE {theirs.name} (id INT, c CHAR(4), d CHAR(6)) USING delta")
    spark.sql(f"INSERT INTO {theirs.name} VALUES (1, 'ab  ', 'ab'), (2, 'ab', 'x'), (3, 'cd  ', 'cd '), (4, NULL, '')")
    for where, ids in {"c <> 'ab'": [3], "c IN ('ab     ', 'z')": [1, 2], "c = d": [1, 3], "c <= 'ab'": [1, 2]}.items():
        assert ours.ids(where) == theirs.ids(where) == ids, where


def test_legacy_times_and_times_without_a_zone_stay_where_they_are(spark, tmp_path):
    ours, theirs = Deltactl(tmp_path / "t"), Spark(tmp_path / "t", spark)
    legacy = {f"spark.sql.parquet.{kind}RebaseModeInWrite": "LEGACY" for kind in ("datetime", "int96")}
    zoneless = {"spark.databricks.delta.write.utcTimestampPartitionValues": "false"}
    # This is how Spark 3 reads a file that does not name its calendar.
    strict = {"spark.sql.parquet.datetimeRebaseModeInRead": "EXCEPTION"}
    with settings(spark, ZONE | legacy | zoneless | strict):
        spark.sql(f"""CREATE TABLE {theirs.name} USING delta PARTITIONED BY (p) AS
            SELECT id, TIMESTAMP '2024-01-01 10:00:00' p, CAST(at AS TIMESTAMP) at, DATE '0001-01-01' day
            FROM VALUES (1, '1850-06-01 12:00:00'), (2, '1000-01-01 23:00:00'), (3, NULL) AS given(id, at)""")
        assert '"p":"2024-01-01 10:00:00"' in (ours.path / "_delta_log" / f"{0:020}.json").read_text()
        before = theirs.rows().sort_by("id")
        assert ours.rows().sort_by("id")["at"].cast(pa.int64()) == before["at"].cast(pa.int64())
        ours.delete("id = 3")
        ours.update("id = id", "id = 1")
        ours.optimize()
        assert theirs.rows().sort_by("id") == before.slice(0, 2)
