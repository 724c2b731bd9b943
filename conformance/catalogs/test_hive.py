"""deltactl on real Hive Metastores 2.3 and 4, whose entries Hive's own client checks, and with Spark on 2.3."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from hive_servers import hive_2, hive_4
from session import spark_session


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    with hive_2(tmp_path_factory.mktemp("hive2")) as running:
        running.ask("create-database", "sales", f"file:{running.home}/a b%20c")
        yield running


@pytest.fixture(scope="module")
def new(tmp_path_factory):
    with hive_4(tmp_path_factory.mktemp("hive4")) as running:
        running.ask("create-database", "sales", f"file:{running.home}/a b%20c")
        yield running


@pytest.fixture(params=["old", "new"])
def hive(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def spark(old):
    settings = {
        "spark.sql.catalogImplementation": "hive",
        "spark.hadoop.hive.metastore.uris": old.url,
        "spark.hadoop.hive.exec.scratchdir": str(old.home / "scratch"),
    }
    with spark_session(old.home / "managed", settings) as session:
        session.sql(f"CREATE DATABASE shared LOCATION '{old.home}/shared x%20y'")
        yield session


def create(hive, table, columns, *flags):
    hive.deltactl("create", table, "--schema", columns, "--property", "delta.columnMapping.mode=name", *flags)


def rows(hive, table, columns="*"):
    return hive.deltactl("sql", "--format", "csv", f"SELECT {columns} FROM {table} ORDER BY id").splitlines()[1:]


def spark_rows(spark, table, columns="*"):
    return [tuple(row) for row in spark.sql(f"SELECT {columns} FROM {table} ORDER BY id").collect()]


def test_the_entry_follows_the_schema(hive):
    table = "hive.Sales.Orders"
    create(hive, table, "Id BIGINT COMMENT 'key', tags ARRAY<STRUCT<a: INT>>, day DATE", "--partition-by", "day")
    hive.deltactl("sql", f"INSERT INTO {table} VALUES (1, NULL, DATE '2024-01-02')")
    assert (hive.home / "a b%20c/orders/_delta_log").is_dir()
    assert hive.ask("type", "sales", "orders") == "EXTERNAL_TABLE"
    assert hive.ask("columns", "sales", "orders") == "id bigint key, tags array<struct<a:int>>, day date"

    hive.ask("set", "sales", "orders", "team", "billing")
    hive.deltactl("alter", table, "set-property", "delta.feature.timestampNtz=supported")
    for change, columns in [
        (["add-column", "at TIMESTAMP_NTZ"], "id bigint key, tags array<struct<a:int>>, day date, at timestamp"),
        (["drop-column", "tags"], "id bigint key, day date, at timestamp"),
        (["move-first", "at"], "at timestamp, id bigint key, day date"),
        (["add-column", "odd STRUCT<`a b`: INT>"], "col array<string> from deserializer"),
        (["drop-column", "odd", "at"], "id bigint key, day date"),
    ]:
        hive.deltactl("alter", table, *change)
        assert hive.ask("columns", "sales", "orders") == columns
    assert hive.ask("get", "sales", "orders", "team") == "billing"

    changed_at = hive.ask("get", "sales", "orders", "transient_lastDdlTime")
    hive.deltactl("sql", f"INSERT INTO {table} VALUES (2, DATE '2024-01-03')")
    assert hive.ask("get", "sales", "orders", "transient_lastDdlTime") == changed_at
    assert rows(hive, table) == ["1,2024-01-02", "2,2024-01-03"]


def test_racing_writers_leave_the_newest_columns(hive):
    create(hive, "hive.sales.raced", "id INT")
    with pytest.raises(RuntimeError, match="The table has been modified"):
        hive.ask("alter-if", "sales", "raced", "transient_lastDdlTime", "1")

    def add_column(number):
        while (done := hive.deltactl.attempt("alter", "hive.sales.raced", "add-column", f"c{number} INT")).returncode:
            assert "conflict (MetadataChanged)" in done.stderr
        assert "warning" not in done.stderr

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_column, range(8)))
    names = hive.deltactl("sql", "--format", "csv", "SELECT * FROM hive.sales.raced").strip().split(",")
    assert len(names) == 9
    assert hive.ask("columns", "sales", "raced") == ", ".join(f"{name} int" for name in names)


def test_a_long_type_does_not_keep_a_table_from_its_name(hive):
    fields = ",".join(f"field_{n:03}:int" for n in range(250))
    create(hive, "hive.sales.wide", f"id INT, wide STRUCT<{fields}>")
    whole, placeholder = f"id int, wide struct<{fields}>", "col array<string> from deserializer"
    assert hive.ask("columns", "sales", "wide") in (whole, placeholder)


def test_unregistering_keeps_the_files_that_hive_would_purge(hive):
    hive.deltactl("sql", "CREATE TABLE hive.sales.kept AS SELECT 7 AS id")
    hive.ask("set", "sales", "kept", "external.table.purge", "TRUE")
    assert "kept" in hive.deltactl("catalog", "tables", "hive")
    hive.deltactl("catalog", "unregister", "hive.sales.kept")
    assert "kept" not in hive.deltactl("catalog", "tables", "hive.sales")

    folder = hive.home / "a b%20c/kept"
    for _ in range(2):
        hive.deltactl("catalog", "register", "hive.sales.again", folder)
    assert rows(hive, "hive.sales.again") == ["7"]
    hive.deltactl("catalog", "drop", "hive.sales.again", "--purge")
    assert not folder.exists()


def test_what_is_missing_or_taken_is_said_to_be(hive):
    create(hive, "hive.sales.taken", "id INT")
    other = hive.home / "other"
    hive.deltactl("create", other, "--schema", "id INT")
    for command, message in [
        (["scan", "hive.sales.none"], "has no table sales.none"),
        (["scan", "hive.nowhere.none"], "has no table nowhere.none"),
        (["catalog", "tables", "hive.nowhere"], "has no database nowhere"),
        (["catalog", "register", "hive.nowhere.other", other], "has no database nowhere"),
        (["catalog", "register", "hive.sales.taken", other], "stands for the table at"),
    ]:
        assert message in hive.deltactl.attempt(*command).stderr


def test_spark_uses_what_deltactl_created(old, spark):
    table = "hive.shared.ours"
    create(old, table, "id INT, day STRING, at TIMESTAMP_NTZ, doc VARIANT, s STRUCT<X: INT>", "--partition-by", "day")
    old.deltactl("sql", f"INSERT INTO {table} (id, day) VALUES (1, 'mon')")
    assert spark_rows(spark, "shared.ours", "id, day") == [(1, "mon")]

    old.deltactl("alter", table, "drop-column", "at", "doc")
    old.deltactl("alter", table, "add-column", "note STRING")
    spark.sql("INSERT INTO shared.ours VALUES (2, 'tue', named_struct('X', 5), 'by Spark')")
    assert rows(old, table, "id, day, s.X, note") == ["1,mon,,", "2,tue,5,by Spark"]

    # Spark leaves the entry behind, which does not stop its streams, and our next commit catches up.
    spark.sql("ALTER TABLE shared.ours ADD COLUMN extra INT")
    assert spark.readStream.table("shared.ours").columns == ["id", "day", "s", "note", "extra"]
    old.deltactl("sql", f"INSERT INTO {table} (id, day, extra) VALUES (3, 'wed', 9)")
    assert old.ask("columns", "shared", "ours") == "id int, day string, s struct<X:int>, note string, extra int"
    assert spark_rows(spark, "shared.ours", "id, extra") == [(1, None), (2, None), (3, 9)]


@pytest.mark.parametrize("kind", ["managed", "external", "described"])
def test_deltactl_uses_what_spark_created(old, spark, kind):
    name, table = f"shared.{kind}_table", f"hive.shared.{kind}_table"
    folder = old.home / ("else where%25" if kind == "external" else f"shared x%20y/{kind}_table")
    location = f"LOCATION '{folder}'" if kind == "external" else ""
    spark.conf.set("spark.databricks.delta.catalog.update.enabled", kind == "described")
    spark.sql(f"CREATE TABLE {name} (id INT, day STRING) USING delta PARTITIONED BY (day) {location}")
    spark.conf.unset("spark.databricks.delta.catalog.update.enabled")
    spark.sql(f"INSERT INTO {name} VALUES (1, 'mon')")
    assert rows(old, table) == ["1,mon"]

    old.deltactl("alter", table, "add-column", "`größe` INT")
    old.deltactl("sql", f"INSERT INTO {table} VALUES (2, 'tue', 20)")
    assert old.ask("columns", *name.split(".")).startswith("id int, day string, gr")
    spark.sql(f"REFRESH TABLE {name}")
    spark.sql(f"INSERT INTO {name} VALUES (3, 'wed', 30)")
    assert spark_rows(spark, name) == [(1, "mon", None), (2, "tue", 20), (3, "wed", 30)]
    assert spark.readStream.table(name).columns == ["id", "day", "größe"]
    assert rows(old, table) == ["1,mon,", "2,tue,20", "3,wed,30"]

    old.deltactl("catalog", "unregister", table)
    assert not spark.catalog.tableExists(name)
    assert old.deltactl("scan", folder, "--count").strip() == "3"


def test_only_sparks_delta_tables_are_tables(old, spark):
    spark.sql("CREATE TABLE shared.plain (id INT) USING parquet")
    spark.sql("CREATE TABLE shared.texts (id INT) STORED AS TEXTFILE")
    spark.sql("CREATE VIEW shared.seen AS SELECT 1 AS id")
    listed = old.deltactl("catalog", "tables", "hive.shared")
    for name, kind in {"plain": "in the format parquet", "texts": "TextInputFormat", "seen": "is a view"}.items():
        assert name not in listed
        assert kind in old.deltactl.attempt("scan", f"hive.shared.{name}").stderr
