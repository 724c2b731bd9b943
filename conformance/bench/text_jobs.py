"""The jobs that load and print text, on the workloads of make_text_workloads.py."""

from __future__ import annotations

import os
import re
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
from deltalake import DeltaTable, write_deltalake
from job import Check, Job, Peer, relation_of

MAX_MB = 400


def digest(source: str) -> list[tuple[object, ...]]:
    """The columns with their types, all integers alike, and a count and hash of the rows in any order."""
    duckdb.execute("set TimeZone = 'UTC'")
    relation = relation_of(f"from {source}")
    columns = [
        (name, re.sub("INTEGER|HUGEINT", "BIGINT", str(kind)))
        for name, kind in zip(relation.columns, relation.types, strict=True)
    ]
    cells = ", ".join(f'"{name}"::{kind}' for name, kind in columns)
    return [*columns, *relation.aggregate(f"count(*), sum(hash({cells}))").fetchall()]


def files_of(table: Path) -> str:
    return f"read_parquet({DeltaTable(table).file_uris()})"


def text_of(path: Path, is_json: bool) -> str:
    if is_json:  # DuckDB takes a time in JSON to have no zone
        return f"(select * replace (ts::timestamptz as ts) from read_ndjson('{path}'))"
    return f"read_csv('{path}')"


def holds_file(name: str) -> Check:
    return lambda table, data, _: digest(files_of(table)) == digest(text_of(data / name, name.endswith(".jsonl")))


def prints_table(is_json: bool) -> Check:
    return lambda table, _, out: digest(files_of(table)) == digest(text_of(out, is_json))


def append(table: Path, rows: pa.Table | pa.RecordBatchReader) -> None:
    write_deltalake(table, rows, mode="append")


def csv_loaders(name: str) -> dict[str, Peer]:
    """Each peer infers the types, times included, as deltactl does."""
    quoted = pyarrow.csv.ParseOptions(newlines_in_values="multiline" in name)

    def polars(table: Path, data: Path) -> None:
        pl.read_csv(data / name, try_parse_dates=True).write_delta(table, mode="append")

    return {
        "polars+delta-rs": polars,
        "duckdb+delta-rs": lambda t, d: append(t, relation_of(f"from read_csv('{d / name}')").to_arrow_reader()),
        "pyarrow+delta-rs": lambda t, d: append(t, pyarrow.csv.read_csv(d / name, parse_options=quoted)),
    }


def json_loaders(name: str) -> dict[str, Peer]:
    return {
        "polars+delta-rs": lambda t, d: pl.read_ndjson(d / name).write_delta(t),
        "duckdb+delta-rs": lambda t, d: append(t, relation_of(f"from read_ndjson('{d / name}')").to_arrow_reader()),
        "pyarrow+delta-rs": lambda t, d: append(t, pyarrow.json.read_json(d / name)),
    }


def loading(name: str, into: str | None = None) -> Job:
    peers = json_loaders(name) if name.endswith(".jsonl") else csv_loaders(name)
    return Job(into, f"append {{t}} {{d}}/{name}", peers, [holds_file(name)], goal=0.5, max_mb=MAX_MB)


def printing(form: str) -> Job:
    is_json = form == "jsonl"

    def polars(table: Path, _: Path) -> None:
        rows = pl.scan_delta(str(table))
        with open(os.devnull, "wb") as sink:
            (rows.sink_ndjson if is_json else rows.sink_csv)(sink)

    def raw_files(table: Path, _: Path) -> None:
        options = f"format {'json' if is_json else 'csv'}, use_tmp_file false"
        duckdb.execute(f"copy (from {files_of(table)}) to '{os.devnull}' ({options})")

    peers: dict[str, Peer] = {"polars": polars, "duckdb, raw files": raw_files}
    command = f"scan {{t}} --format {form}"
    return Job("orders", command, peers, [prints_table(is_json)], goal=0.7, max_mb=MAX_MB, read_only=True, bulky=True)


TEXT_JOBS = {
    "load-csv": loading("orders.csv"),
    "load-csv-gzip": loading("orders.csv.gz"),
    "load-csv-lines": loading("orders-multiline.csv"),
    "load-csv-typed": loading("orders.csv", into="orders-empty"),
    "load-jsonl": loading("orders.jsonl"),
    "export-csv": printing("csv"),
    "export-jsonl": printing("jsonl"),
}
