"""PyIceberg reads our tables through the Iceberg metadata, with no catalog."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from harness import Table, by_id
from pyiceberg.expressions import EqualTo, GreaterThan, IsNull
from pyiceberg.table import StaticTable
from servers import ACCESS_KEY, REGION, SECRET_KEY

SHARED = ("delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg")
PROPERTIES = [word for setting in SHARED for word in ("--property", setting)]
COLUMNS = """id BIGINT NOT NULL, region STRING, day DATE, name STRING, at TIMESTAMP, price DECIMAL(20,2), ratio FLOAT,
    tiny TINYINT, address STRUCT<city: STRING, zip: INT>, tags ARRAY<STRING>, grid ARRAY<ARRAY<INT>>,
    parts MAP<STRING, STRUCT<ns: ARRAY<INT>>>, lines ARRAY<STRUCT<n: INT>>"""
LONG = "x" * 40


@pytest.fixture
def iceberg(table, endpoint):
    """Opens the table by its hint, so it sees only what was written behind the commits."""
    options = {
        "s3.endpoint": endpoint,
        "s3.region": REGION,
        "s3.access-key-id": ACCESS_KEY,
        "s3.secret-access-key": SECRET_KEY,
        "s3.resolve-region": "false",
    }
    return lambda location=table.url: StaticTable.from_metadata(location, options)


def append(table: Table, rows):
    table.run("append", "-", "--input-format", "jsonl", stdin="\n".join(map(json.dumps, rows)).encode())


def order(n, region):
    return {
        "id": n,
        "region": region,
        "day": "2024-02-29",
        "name": None if n == 31 else f"{n:02}{LONG}é",
        "at": f"2024-01-01T00:00:{n:02}.000999Z",
        "price": f"{n - 15}.25",
        "ratio": n / 10,
        "tiny": n,
        "address": None if n % 10 == 2 else {"city": f"c{n}", "zip": n},
        "tags": [f"t{n}", None],
        "grid": [[n], []],
        "parts": {"a": {"ns": [n]}, "b": None},
        "lines": [{"n": n}],
    }


def fill(table: Table):
    table.run("create", "--schema", COLUMNS, "--partition-by", "region,day", *PROPERTIES)
    for start, region in ((0, "eu"), (10, "eu"), (20, "a b/c%"), (30, None)):
        append(table, [order(n, region) for n in range(start, start + 5)])


def test_same_rows_after_appends_a_delete_a_rename_and_an_optimize(table, iceberg):
    def agree(count):
        ours = by_id(table.scan())
        assert len(ours) == count
        assert by_id(iceberg().scan().to_arrow()) == ours
        assert int(iceberg().properties["delta-version"]) == table.delta_rs().version()

    fill(table)
    agree(20)
    table.run("delete", "--where", "id IN (1, 21)")
    agree(18)
    for column, name in (("name", "full name"), ("address.city", "town"), ("region", "zone")):
        table.run("alter", "rename-column", column, name)
    agree(18)
    assert {row["id"] for row in by_id(iceberg().scan(EqualTo("zone", "a b/c%")).to_arrow())} == {20, 22, 23, 24}
    table.run("optimize")
    assert len(list(iceberg().scan().plan_files())) == 3
    table.run("vacuum", "--retain", "0s", "--force")
    agree(18)
    assert iceberg(table.run("iceberg sync").decode().strip()).metadata == iceberg().metadata
    table.run("delete", "--where", "true")
    agree(0)


def test_bounds_prune_files_and_lose_no_row(table, iceberg):
    fill(table)
    shared = iceberg()
    for condition, ids in (
        (EqualTo("id", 14), [14]),
        (EqualTo("tiny", 10), [10]),
        (EqualTo("name", f"14{LONG}é"), [14]),
        (EqualTo("at", datetime(2024, 1, 1, 0, 0, 14, 999, UTC)), [14]),
        (EqualTo("price", Decimal("-15.25")), [0]),
        (EqualTo("price", Decimal("9.25")), [24]),
        (GreaterThan("ratio", 3.35), [34]),
        (EqualTo("address.zip", 24), [24]),
        (IsNull("name"), [31]),
        (IsNull("region"), [30, 31, 32, 33, 34]),
    ):
        scan = shared.scan(condition)
        assert len(list(scan.plan_files())) == 1, condition
        assert [row["id"] for row in by_id(scan.to_arrow())] == ids, condition
    assert not list(shared.scan(GreaterThan("id", 34)).plan_files())
    assert not list(shared.scan(GreaterThan("day", date(2024, 2, 29))).plan_files())


def test_partitions_of_each_type(table, iceberg):
    columns = {
        "b": ("BOOLEAN", True, False),
        "i": ("SMALLINT", -3, 4),
        "l": ("BIGINT", -(2**40), 5),
        "f": ("FLOAT", 1.5, -2.5),
        # PyIceberg's compiled Avro decoder rounds doubles to floats.
        "d": ("DOUBLE", 0.5, 0.25),
        "m": ("DECIMAL(12,2)", "-1.28", "1234567890.12"),
        "t": ("TIMESTAMP", "1969-12-31T23:59:59.000001+00:00", "2024-01-01T00:00:00+00:00"),
        "n": ("TIMESTAMP_NTZ", "2001-01-01T00:00:00.000001", "2024-01-01T00:00:00"),
    }
    schema = ", ".join(f"{name} {kind}" for name, (kind, *_) in columns.items())
    table.run("create", "--schema", f"id INT, {schema}", "--partition-by", ",".join(columns), *PROPERTIES)
    append(table, [{"id": n} | {name: column[n] for name, column in columns.items()} for n in (1, 2)] + [{"id": 3}])
    shared, ours = iceberg(), by_id(table.scan())
    assert by_id(shared.scan().to_arrow()) == ours
    for name in columns:
        for row in ours[:2]:
            scan = shared.scan(EqualTo(name, row[name]))
            assert len(list(scan.plan_files())) == 1, name
            assert scan.to_arrow().to_pylist() == [row], name


def test_files_without_field_ids_are_read_by_the_name_mapping(table, iceberg):
    table.run("create", "--schema", "id BIGINT NOT NULL, region STRING, address STRUCT<city: STRING, zip: INT>")
    append(table, [{"id": 1, "region": "eu", "address": {"city": "c", "zip": 1}}])
    assert b"delta.universalFormat.enabledFormats=iceberg" in table.attempt("iceberg sync").stderr
    table.run("alter", "set-property", *SHARED)
    table.run("alter", "rename-column", "region", "area")
    table.run("alter", "add-column", "labels ARRAY<STRING>")
    append(table, [{"id": 2, "area": "us", "address": {"city": "d", "zip": 2}, "labels": ["new"]}])
    ours = by_id(table.scan())
    assert [(row["area"], row["labels"]) for row in ours] == [("eu", None), ("us", ["new"])]
    assert by_id(iceberg().scan().to_arrow()) == ours
    table.run("alter", "drop-column", "area", "address.zip")
    assert by_id(iceberg().scan().to_arrow()) == by_id(table.scan())
