"""The 22 queries of TPC-H, on the tables of make_tpch.py."""

import re
import shlex
import statistics
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from job import Job
from report import Result

TABLES = ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"]
QUERIES = [f"q{number:02}" for number in range(1, 23)]
DELTA_RS, DUCKDB = "delta-rs", "duckdb, raw files"
MEAN_GOAL, QUERY_GOAL = 1.0, 3.0
CONSTRAINT = "--memory 256MB"
# Spark gives an average or a quotient of these decimals at least this many places.
LEAST_QUOTIENT_SCALE = 6
DOUBLE_ERROR = Decimal("1e-14")


def tables_in(sql: str) -> list[str]:
    return [name for name in TABLES if re.search(rf"\b{name}\b", sql)]


def by_delta_rs(folder: Path, sql: str) -> pa.Table:
    builder = QueryBuilder()
    for name in tables_in(sql):
        builder.register(name, DeltaTable(folder / name))
    return pa.RecordBatchReader.from_stream(builder.execute(sql)).read_all()


def by_duckdb(folder: Path, sql: str) -> pa.Table:
    """The tables have one commit, so all their files are live."""
    with duckdb.connect() as connection:
        connection.execute("set enable_progress_bar = false")
        for name in tables_in(sql):
            connection.execute(f"create view {name} as from read_parquet('{folder / name}/*.parquet')")
        relation = connection.sql(sql)
        assert relation is not None
        return relation.to_arrow_reader().read_all()


def same_value(ours: object, theirs: object) -> bool:
    """DuckDB has a DOUBLE for an average or a quotient of decimals, and Spark a rounded decimal."""
    if isinstance(ours, Decimal) and isinstance(theirs, float):
        scale = max(-int(ours.as_tuple().exponent), LEAST_QUOTIENT_SCALE)
        return abs(ours - Decimal(theirs)) <= Decimal("0.5").scaleb(-scale) + abs(ours) * DOUBLE_ERROR
    return ours == theirs


def same_answer(ours: pa.Table, theirs: pa.Table) -> bool:
    """Every query of more than one row has an ORDER BY."""
    return ours.shape == theirs.shape and all(
        all(map(same_value, mine.to_pylist(), other.to_pylist()))
        for mine, other in zip(ours.columns, theirs.columns, strict=True)
    )


def job_of(sql: str) -> Job:
    def check(folder: Path, _: Path, out: Path) -> bool:
        return same_answer(pa.ipc.open_stream(out.read_bytes()).read_all(), by_duckdb(folder, sql))

    names = " ".join(f"--table {name}={{t}}/{name}" for name in tables_in(sql))
    return Job(
        "tpch",
        f"sql {shlex.quote(sql)} {names} --format arrow",
        {DELTA_RS: lambda t, _: by_delta_rs(t, sql), DUCKDB: lambda t, _: by_duckdb(t, sql)},
        [check],
        goal=QUERY_GOAL,
        read_only=True,
        rival=DELTA_RS,
        constraint=CONSTRAINT,
    )


def tpch_jobs(data: Path) -> dict[str, Job]:
    return {f"tpch/{query}": job_of((data / "tpch" / f"{query}.sql").read_text()) for query in QUERIES}


def tpch_report(results: list[Result]) -> str:
    lines = [f"| Query | deltactl | delta-rs | Ratio | DuckDB | Our memory | With `{CONSTRAINT}` |", "|---" * 7 + "|"]
    floors = {r.job: r.all_peer_seconds[DUCKDB] for r in results if DUCKDB in r.all_peer_seconds}
    for r in results:
        assert r.constrained
        floor = f"{floors[r.job]:.2f} s" if r.job in floors else ""
        times = f"{r.seconds:.2f} s | {r.peer_seconds:.2f} s | {r.ratio:.2f} | {floor}"
        constrained = f"{r.constrained.seconds:.2f} s, {r.constrained.megabytes:.0f} MB"
        lines.append(f"| {r.job} | {times} | {r.megabytes:.0f} MB | {constrained} |")
    mean, worst = statistics.geometric_mean(r.ratio for r in results), max(results, key=lambda r: r.ratio)
    lines += [
        "",
        f"Geometric mean of {len(results)} of {len(QUERIES)} queries: {mean:.2f} of delta-rs, goal {MEAN_GOAL}.",
        f"Worst: {worst.ratio:.2f}, {worst.job}, goal {QUERY_GOAL}.",
    ]
    if ratios := [r.seconds / floors[r.job] for r in results if r.job in floors]:
        lines.append(f"Geometric mean of {len(ratios)} queries: {statistics.geometric_mean(ratios):.2f} of DuckDB.")
    return "\n".join(lines)
