"""Appends, checkpoints and replay, with delta-rs as the judge and as a second writer."""

import datetime as dt
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from harness import by_id

COLUMNS = (
    "id BIGINT, region STRING, note STRING, price DECIMAL(20,2), weight DOUBLE, paid BOOLEAN, day DATE, at TIMESTAMP"
)
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "region": pa.string(),
        "note": pa.string(),
        "price": pa.decimal128(20, 2),
        "weight": pa.float64(),
        "paid": pa.bool_(),
        "day": pa.date32(),
        "at": pa.timestamp("us", "UTC"),
    }
)


def orders(batch, count=40):
    rng = random.Random(batch)
    start = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    rows = [
        {
            "id": 2**53 + batch * 1000 + i,
            "region": rng.choice(["north", "São Paulo", "a/b%", None]),
            "note": rng.choice(["", "00123", 'say "hi",\ntwice', "東京 🚚", None]),
            "price": Decimal(rng.randrange(-(10**19), 10**19)).scaleb(-2),
            "weight": rng.choice([rng.random(), None]),
            "paid": rng.choice([True, False, None]),
            "day": start.date() + dt.timedelta(days=rng.randrange(-40000, 40000)),
            "at": start + dt.timedelta(microseconds=rng.randrange(10**14)),
        }
        for i in range(count)
    ]
    return pa.Table.from_pylist(rows, SCHEMA)


def test_every_version_equals_delta_rs_before_and_after_the_early_log_is_removed(table, tmp_path):
    delta_rs_versions = {4, 11, 19, 23}
    expected = []
    for version in range(25 + len(delta_rs_versions)):
        rows = orders(version)
        expected.append(by_id(rows) if version == 0 else expected[-1] + by_id(rows))
        if version in delta_rs_versions:
            table.delta_rs_append(rows)
            continue
        path = tmp_path / f"{version}.{'parquet' if version % 2 else 'csv'}"
        (pa.parquet.write_table if version % 2 else pa.csv.write_csv)(rows, path)
        assert table.json("append", path, "--schema", COLUMNS, "--partition-by", "region")["version"] == version

    checkpoints = [name for name in table.log_names() if ".checkpoint." in name]
    assert checkpoints == [f"{version:020}.checkpoint.parquet" for version in (10, 20)]

    def compare(versions):
        for version in versions:
            assert by_id(table.scan("--version", version)) == expected[version], f"deltactl at {version}"
            assert by_id(table.delta_rs_scan(version)) == expected[version], f"delta-rs at {version}"

    compare(range(len(expected)))

    for version in range(20):
        table.files.delete_file(f"_delta_log/{version:020}.json")
    compare(range(20, len(expected)))
    assert table.attempt("scan", "--version", 5).returncode == 1

    table.delta_rs_append(orders(100))
    table.delta_rs().create_checkpoint()
    table.run("append", tmp_path / "0.csv")
    latest = sorted(expected[-1] + by_id(orders(100)) + expected[0], key=lambda row: row["id"])
    assert by_id(table.scan()) == latest
    assert by_id(table.delta_rs_scan()) == latest


def test_nested_values_pass_both_ways(table, tmp_path):
    schema = pa.schema(
        {
            "id": pa.int32(),
            "tags": pa.list_(pa.string()),
            "counts": pa.map_(pa.string(), pa.int64()),
            "owner": pa.struct({"key": pa.binary(), "visits": pa.list_(pa.struct({"day": pa.date32()}))}),
        }
    )
    full = {"tags": ["a", None], "counts": [("x", 1), ("y", None)]}
    full["owner"] = {"key": b"\x00\xff", "visits": [{"day": dt.date(9999, 12, 31)}, None]}
    shapes = [full, {"tags": [], "counts": [], "owner": {"key": None, "visits": []}}, {}]
    rows = pa.Table.from_pylist([{"id": i} | shapes[i % 3] for i in range(9)], schema)

    pa.parquet.write_table(rows[:3], tmp_path / "rows.parquet")
    with pa.ipc.new_file(tmp_path / "rows.arrow", schema) as writer:
        writer.write(rows[3:6])
    table.run("append", tmp_path / "rows.parquet", tmp_path / "rows.arrow")
    table.delta_rs_append(rows[6:])

    assert by_id(table.scan()) == by_id(rows)
    assert by_id(table.delta_rs_scan()) == by_id(rows)


def test_a_file_of_several_upload_parts_reads_back(table, tmp_path):
    rng = random.Random(0)
    rows = pa.table({"id": range(4000), "blob": [rng.randbytes(10_000) for _ in range(4000)]})
    pa.parquet.write_table(rows, tmp_path / "large.parquet")
    table.run("append", tmp_path / "large.parquet")

    assert max(file["size"] for file in table.json("files")) > 32 * 2**20
    assert by_id(table.scan()) == by_id(rows)
    assert by_id(table.delta_rs_scan()) == by_id(rows)
