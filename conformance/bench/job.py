"""What a benchmark's job is made of."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, QueryBuilder

Peer = Callable[[Path, Path], object]  # (table, data directory)
Check = Callable[[Path, Path, Path], bool]  # (table, data directory, what deltactl printed)


@dataclass(frozen=True)
class Job:
    source: str | None  # workload that the table starts as
    command: str  # arguments of deltactl, quoted as for a shell; {t} is the table, {d} the data directory
    peers: Mapping[str, Peer | str]  # text is another command of deltactl
    checks: list[Check]
    goal: float | None  # deltactl's time over the fastest peer's
    max_mb: float = float("inf")
    properties: dict[str, str] | None = None  # set on deltactl's copy, untimed
    read_only: bool = False  # so its runs can share one copy of the table
    bulky: bool = False  # output is discarded when timed, and checked in an extra run
    size: Callable[[Path], int] | None = None  # of what was written, to compare with delta-rs
    imports: dict[str, Callable[[], object]] = field(default_factory=dict)  # what a peer loads before it is timed
    rival: str | None = None  # the peer that the goal is set against, if not the fastest
    constraint: str | None = None  # more flags, for one more run that is checked


# Gives the jobs by name. It must pickle, as the process of a peer calls it too.
Catalog = Callable[[], dict[str, Job]]


def query(table: Path, sql: str) -> pa.RecordBatchReader:
    result = QueryBuilder().register("t", DeltaTable(table)).execute(sql)
    return pa.RecordBatchReader.from_stream(result)


def batches_of(parquet: Path) -> pa.RecordBatchReader:
    file = pq.ParquetFile(parquet)
    return pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())


def upsert(table: Path, parquet: Path, keys: list[str]) -> None:
    same_key = " and ".join(f"t.{key} = s.{key}" for key in keys)
    merge = DeltaTable(table).merge(pq.read_table(parquet), same_key, source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


def live_bytes(table: Path) -> int:
    return sum(Path(file).stat().st_size for file in DeltaTable(table).file_uris())


def relation_of(sql: str) -> duckdb.DuckDBPyRelation:
    relation = duckdb.sql(sql)
    assert relation is not None
    return relation
