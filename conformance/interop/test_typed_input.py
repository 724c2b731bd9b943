"""Parquet and Arrow files as pandas, pyarrow, Polars and DuckDB write them."""

import json
from datetime import UTC, date, datetime, time, timedelta
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from harness import Table, by_id
from pyarrow import feather, fs, parquet
from test_readers import READERS

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture
def target(tmp_path):
    return Table(str(tmp_path / "t"), fs.SubTreeFileSystem(str(tmp_path / "t"), fs.LocalFileSystem()))


@pytest.fixture(params=["parquet", "arrow"])
def file_of(request, tmp_path_factory):
    def write(rows=None, **columns):
        path = tmp_path_factory.mktemp("input") / f"rows.{request.param}"
        (parquet.write_table if request.param == "parquet" else feather.write_feather)(rows or pa.table(columns), path)
        return path

    return write


def refuses(table, says, *args):
    done = table.attempt(*args)
    assert done.returncode == 1
    assert says in done.stderr.decode()


def column(table, name="x"):
    return [row[name] for row in by_id(table.scan())]


def test_durations_keep_their_unit(target, file_of):
    seconds = file_of(id=[1], x=pa.array([[90]], pa.list_(pa.duration("s"))))
    millis = file_of(id=[2], x=pa.array([[-1500, None]], pa.large_list(pa.duration("ms"))))
    refuses(target, "--duration-as", "append", seconds, millis)
    refuses(target, "--truncate-times", "append", seconds, millis, "--duration-as=s")
    target.run("append", seconds, millis, "--duration-as=ms")
    assert column(target) == [[90_000], [-1500, None]]
    target.run("overwrite", millis, "--duration-as=s", "--overwrite-schema", "--schema=id INT, x ARRAY<DOUBLE>")
    assert column(target) == [[-1.5, None]]
    target.run("overwrite", seconds, millis, "--duration-as=text", "--overwrite-schema")
    assert column(target) == [["PT90S"], ["PT-1.5S", None]]


def test_times_of_day(target, file_of):
    rows = file_of(id=[1], x=pa.array([time(17, 5, 10)], pa.time32("s")), y=[{"at": time(0, 0, 1, 250)}])
    refuses(target, "--time-as", "append", rows)
    target.run("append", rows, "--time-as=text")
    target.run("append", rows)
    assert by_id(target.scan()) == [{"id": 1, "x": "17:05:10", "y": {"at": "00:00:01.00025"}}] * 2
    target.run("overwrite", rows, "--time-as=us", "--overwrite-schema")
    assert by_id(target.scan()) == [{"id": 1, "x": 61_510_000_000, "y": {"at": 1_000_250}}]


def test_nanoseconds(target, file_of):
    rows = file_of(id=[1, 2], x=pa.array([1000, -1], pa.timestamp("ns", "UTC")))
    refuses(target, "--truncate-times", "append", rows)
    target.run("append", rows, "--truncate-times")
    texts = file_of(id=[3], x=["1970-01-01T01:00:00.000002999+01:00"])
    refuses(target, "--truncate-times", "append", texts)
    target.run("append", texts, "--truncate-times")
    epoch = datetime(1970, 1, 1, tzinfo=UTC)
    assert column(target) == [epoch + timedelta(microseconds=n) for n in (1, -1, 2)]


def test_a_zone_is_not_dropped(target, file_of):
    target.run("create", "--schema=id INT, x TIMESTAMP_NTZ")
    refuses(target, "Europe/Berlin", "append", file_of(id=[1], x=pa.array([0], pa.timestamp("us", "Europe/Berlin"))))
    target.run("append", file_of(id=[1], x=pa.array([0], pa.timestamp("us", "UTC"))))


def test_epochs(target, file_of):
    target.run("create", "--schema=id INT, x TIMESTAMP")
    millis = file_of(id=[1], x=[1_700_000_000_123])
    refuses(target, "--epoch", "append", millis)
    refuses(target, "is the unit right", "append", millis, "--epoch=s")
    target.run("append", millis, "--epoch=ms")
    target.run("append", file_of(id=[2], x=[1_700_000_000.123]), "--epoch=s")
    target.run("append", file_of(id=[3], x=pa.array([None], pa.float64())))
    assert column(target) == [datetime(2023, 11, 14, 22, 13, 20, 123_000, tzinfo=UTC)] * 2 + [None]


def test_values_that_the_columns_hold(target, file_of):
    key = UUID(int=2**127 + 5)
    target.run("create", "--schema=id INT, key STRING, day DATE, f FLOAT, code STRING, v VARIANT")
    keys, variants = pa.array([key.bytes], pa.uuid()), [{"metadata": b"\x01\x00\x00", "value": b"\x0c\x2a"}]
    target.run("append", file_of(id=["1"], key=keys, day=["2024-02-29"], f=[0.123456789], code=[7], v=variants))
    assert json.loads(target.run("scan", "--format=jsonl")) == {
        "id": 1,
        "key": str(key),
        "day": "2024-02-29",
        "f": 0.12345679,
        "code": "7",
        "v": 42,
    }


def test_row_numbers_of_pandas_are_no_column_and_labels_are(target, file_of):
    target.run("append", file_of(pa.Table.from_pandas(pd.DataFrame({"id": [1, 2, 3]}, index=[4, 7, 9]))))
    assert target.scan().column_names == ["id"]
    target.run("append", file_of(pa.Table.from_pandas(pd.DataFrame({"id": [4]}, index=["a"]))), "--merge-schema")
    assert column(target, "__index_level_0__") == [None, None, None, "a"]


def test_categories_of_times(target, file_of):
    empty = pa.array([[]], pa.list_(pa.dictionary(pa.int8(), pa.string())))
    rows = file_of(id=[1], x=pa.array([timedelta(seconds=2)]).dictionary_encode(), none=empty)
    target.run("append", rows, "--duration-as=s")
    assert by_id(target.scan()) == [{"id": 1, "x": 2, "none": []}]


def test_duckdb_and_polars_keep_their_units(target, tmp_path):
    duck, polar = tmp_path / "duck.parquet", tmp_path / "polars.parquet"
    duckdb.sql("SELECT 1 AS id, INTERVAL '1 month 2 days 3.5 seconds' AS x").write_parquet(str(duck))
    pl.DataFrame({"id": [2], "x": [timedelta(minutes=1)]}).write_parquet(polar)
    refuses(target, "months", "append", duck, polar, "--duration-as=ms")
    target.run("append", duck, polar, "--duration-as=text")
    assert column(target) == ["P1M2DT3.5S", "PT60S"]


def test_every_reader_reads_open_types_before_and_after_they_settle(target, tmp_path):
    rows = [{"id": 1, "n": None, "tags": [], "s": {"a": None}}, {"id": 2, "n": 5, "tags": [{"k": 1}], "s": {"a": 0.5}}]
    for count, row in enumerate(rows, 1):
        parquet.write_table(pa.Table.from_pylist([row]), tmp_path / "rows.parquet")
        target.run("append", tmp_path / "rows.parquet")
        for name, read in READERS.items():
            if "pandas" not in name:  # it has no null among integers
                assert by_id(read(target)) == rows[:count], name


def test_convert_gives_partitions_the_writers_types(target):
    frame = pd.DataFrame({"id": [1, 2], "zip": ["10115", "20095"], "day": [date(2024, 1, 1)] * 2}, index=[3, 7])
    frame.astype({"id": "int32"}).assign(v=1).to_parquet(target.url, partition_cols=["zip", "day", "id"])
    target.run("convert")
    expected = {"v": pa.int64(), "zip": pa.string(), "day": pa.date32(), "id": pa.int32()}
    assert {field.name: field.type for field in target.scan().schema} == expected
    for name, read in READERS.items():
        assert by_id(read(target)) == by_id(target.scan()), name


def test_convert_drops_no_unit(target, tmp_path):
    (tmp_path / "t").mkdir()
    path = tmp_path / "t" / "a.parquet"
    parquet.write_table(pa.table({"id": [1], "x": [timedelta(1)]}), path)
    refuses(target, "--duration-as", "convert")
    parquet.write_table(pa.table({"id": [1], "x": pa.array([1999], pa.timestamp("ns", "UTC"))}), path)
    refuses(target, "--truncate-times", "convert")
    target.run("convert", "--truncate-times")
    [live] = target.delta_rs().file_uris()
    assert parquet.read_table(live)["x"].cast(pa.int64()).to_pylist() == [1]
