"""The engines that write the tables which the jobs start from."""

import os
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import Schema, WriterProperties, convert_to_deltalake, write_deltalake

Codec = Literal["snappy", "zstd", "gzip", "lz4", "uncompressed"]

CODEC_PROPERTY = "delta.parquet.compression.codec"
DELTA_RS_CODECS: dict[Codec, Literal["SNAPPY", "ZSTD", "GZIP", "LZ4_RAW", "UNCOMPRESSED"]] = {
    "snappy": "SNAPPY",
    "zstd": "ZSTD",
    "gzip": "GZIP",
    "lz4": "LZ4_RAW",
    "uncompressed": "UNCOMPRESSED",
}
# The lightest levels, as a table's making should be cheap. They hardly change the cost of reading.
LEVELS: dict[Codec, int] = {"gzip": 1, "zstd": 1}


@dataclass(frozen=True)
class Layout:
    engine: str
    codec: Codec
    batches: int  # each makes a file in each partition
    group_rows: int
    partition_by: str | None

    def __str__(self) -> str:
        groups = "" if self.engine == "deltactl" else f", row groups of up to {self.group_rows:,}"
        partitions = f", partitioned by {self.partition_by}" if self.partition_by else ""
        return f"{self.engine}, {self.codec}{groups}{partitions}"


def write_table(table: Path, rows: pa.Table, layout: Layout | None, deltactl: str) -> None:
    """Without a layout, delta-rs writes with its defaults."""
    if layout is None:
        write_deltalake(table, rows)
        return
    step = -(-len(rows) // layout.batches)
    batches = [rows.slice(start, step) for start in range(0, len(rows), step)]
    if layout.engine == "delta-rs":
        by_delta_rs(table, batches, layout)
    elif layout.engine == "deltactl":
        by_deltactl(table, batches, layout, deltactl)
    else:
        by_parquet_writer(table, batches, layout)


def by_delta_rs(table: Path, batches: list[pa.Table], layout: Layout) -> None:
    properties = WriterProperties(
        compression=DELTA_RS_CODECS[layout.codec],
        compression_level=LEVELS.get(layout.codec),
        max_row_group_size=layout.group_rows,
    )
    for batch in batches:
        rows = batch.take(np.arange(len(batch)))  # a copy, as delta-rs aborts on some slices of nested structs
        write_deltalake(table, rows, mode="append", partition_by=layout.partition_by, writer_properties=properties)


def by_deltactl(table: Path, batches: list[pa.Table], layout: Layout, deltactl: str) -> None:
    creation = ["--property", f"{CODEC_PROPERTY}={layout.codec}"]
    creation += ["--partition-by", layout.partition_by] if layout.partition_by else []
    source = table.with_suffix(".arrow")
    for number, batch in enumerate(batches):
        with pa.ipc.new_stream(str(source), batch.schema) as stream:
            stream.write_table(batch, 65_536)
        command = [deltactl, "append", os.fspath(table), os.fspath(source), *([] if number else creation)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    source.unlink()
    # An edit then writes with each engine's default codec, as it does on the tables of the other writers.
    subprocess.run([deltactl, "alter", table, "unset-property", CODEC_PROPERTY], check=True, stdout=subprocess.DEVNULL)


def by_parquet_writer(table: Path, batches: list[pa.Table], layout: Layout) -> None:
    """Writes plain files, which delta-rs then commits with their statistics."""
    column = layout.partition_by
    for number, batch in enumerate(batches):
        for directory, rows in partitions(batch, column):
            (table / directory).mkdir(parents=True, exist_ok=True)
            PARQUET_WRITERS[layout.engine](table / directory / f"part-{number}.parquet", rows, layout)
    if column:
        schema = Schema.from_arrow(pa.schema([batches[0].schema.field(column)]))
        convert_to_deltalake(table, partition_by=schema, partition_strategy="hive")
    else:
        convert_to_deltalake(table)


def partitions(rows: pa.Table, column: str | None) -> Iterator[tuple[str, pa.Table]]:
    if column is None:
        yield "", rows
        return
    rows, start = rows.sort_by(column), 0
    for entry in pc.value_counts(rows[column]).to_pylist():
        yield f"{column}={entry['values']}", rows.slice(start, entry["counts"]).drop_columns(column)
        start += entry["counts"]


def by_pyarrow(file: Path, rows: pa.Table, layout: Layout) -> None:
    codec = "none" if layout.codec == "uncompressed" else layout.codec
    pq.write_table(rows, file, layout.group_rows, compression=codec, compression_level=LEVELS.get(layout.codec))


def by_polars(file: Path, rows: pa.Table, layout: Layout) -> None:
    level = LEVELS.get(layout.codec)
    pl.DataFrame(rows).write_parquet(
        file, compression=layout.codec, compression_level=level, row_group_size=layout.group_rows
    )


def by_duckdb(file: Path, rows: pa.Table, layout: Layout) -> None:
    # DuckDB takes the wrong rows from a struct within a struct that is a slice, so it gets a copy.
    duckdb.from_arrow(rows.take(pa.array(range(len(rows))))).query(
        "t", f"copy t to '{file}' (compression {layout.codec}, row_group_size {layout.group_rows})"
    )


PARQUET_WRITERS = {"pyarrow": by_pyarrow, "polars": by_polars, "duckdb": by_duckdb}
