"""Files that other libraries wrote, in tables that we change."""

from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from harness import Table, by_id
from pyarrow import fs, parquet
from pyiceberg.table import StaticTable

SHARED = ("delta.enableIcebergCompatV2=true", "delta.universalFormat.enabledFormats=iceberg")


@pytest.fixture
def on_disk(tmp_path):
    return Table(str(tmp_path), fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()))


def test_large_decimals_of_delta_rs_are_found(on_disk):
    keys = [1234567890123456789, 2**63 - 100, 10**30 + 1, -(10**30) - 1]
    for key in keys:
        on_disk.delta_rs_append(pa.table({"k": pa.array([Decimal(key)], pa.decimal128(38, 0))}))
    for key in keys:
        assert on_disk.scan(f"--where=k = {key}")["k"].to_pylist() == [key]


def test_pyiceberg_reads_converted_files_once_they_are_rewritten(on_disk, tmp_path):
    def rows(n, own_id=None, inside=1):
        metadata = own_id and {"PARQUET:field_id": own_id}
        at = pa.array([datetime(2024, 1, n, tzinfo=UTC)], pa.timestamp("us", "UTC"))
        columns = [pa.field("id", pa.int64(), metadata=metadata), ("at", at.type), ("p", pa.int64())]
        return pa.table([[n], at, [inside]], pa.schema(columns))

    directory = tmp_path / "p=1"
    directory.mkdir()
    parquet.write_table(rows(1), directory / "fit.parquet")
    parquet.write_table(rows(2, own_id="9"), directory / "ids.parquet")
    parquet.write_table(rows(3), directory / "int96.parquet", use_deprecated_int96_timestamps=True)
    parquet.write_table(rows(4, inside=5), directory / "partition.parquet")
    parquet.write_table(rows(5).append_column("tags", pa.array([["a"]])), directory / "list.parquet")
    on_disk.run("convert")
    before = by_id(on_disk.scan())
    assert b"4 of the table's 5 files" in on_disk.attempt("alter", "set-property", *SHARED).stderr
    on_disk.run("alter", "set-property", *SHARED, "--rewrite")
    assert by_id(StaticTable.from_metadata(on_disk.url).scan().to_arrow()) == by_id(on_disk.scan()) == before
