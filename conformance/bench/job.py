"""What a job of compare.py is made of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder

Peer = Callable[[Path, Path], object]  # (table, data directory)
Check = Callable[[Path, Path, Path], bool]  # (table, data directory, what deltactl printed)


@dataclass(frozen=True)
class Job:
    source: str | None  # workload that the table starts as
    command: str  # arguments of deltactl; {t} is the table, {d} the data directory
    peers: dict[str, Peer]
    checks: list[Check]
    goal: float  # deltactl's time over the fastest peer's
    max_mb: float = float("inf")
    properties: dict[str, str] | None = None  # set on deltactl's copy, untimed
    bulky: bool = False  # output is discarded when timed, and checked in an extra run
    size: Callable[[Path], int] | None = None  # of what was written, to compare with delta-rs


def query(table: Path, sql: str) -> pa.RecordBatchReader:
    result = QueryBuilder().register("t", DeltaTable(table)).execute(sql)
    return pa.RecordBatchReader.from_stream(result)


def relation_of(sql: str) -> duckdb.DuckDBPyRelation:
    relation = duckdb.sql(sql)
    assert relation is not None
    return relation
