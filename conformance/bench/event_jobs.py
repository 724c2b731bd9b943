"""The jobs on the workloads of make_workloads.py."""

from __future__ import annotations

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake
from job import Check, Job, Peer, batches_of, live_bytes, query, relation_of, upsert

DAY, ID, USER = "2024-06-01", 50_000_500, 4242
BATCHES, BATCH_ROWS = 500, 1_000
VECTORS = {"delta.enableDeletionVectors": "true"}
EVENTS, UPSERTS = "from '{d}/events.parquet'", "from '{d}/upsert.parquet'"
RAW_CHECKPOINT = "'{t}/_delta_log/*.checkpoint.parquet'"
RAW_COMMITS = "read_ndjson('{t}/_delta_log/*.json')"
MAY_HOLD_ID = f"{ID} between (add.stats->>'$.minValues.id')::long and (add.stats->>'$.maxValues.id')::long"
SPANS_ID = (pc.field("min.id") <= ID) & (pc.field("max.id") >= ID)
ON_DAY = pc.field("partition.date") == pc.scalar(DAY).cast(pa.date32())


def fingerprint(rows: str | pa.RecordBatchReader) -> list[tuple[int, int]]:
    """Count and hash rows, given as SQL or as a stream, in any order."""
    relation = relation_of(rows) if isinstance(rows, str) else duckdb.from_arrow(rows)
    return relation.aggregate("count(*), sum(hash(id, user_id, token, amount))").fetchall()


def holds(sql: str) -> Check:
    def check(table: Path, data: Path, _: Path) -> bool:
        rows = query(table, "select id, user_id, token, amount from t").read_all().to_reader()
        return fingerprint(rows) == fingerprint(sql.format(d=data))

    return check


def prints_rows(sql: str) -> Check:
    def check(_: Path, data: Path, out: Path) -> bool:
        rows = pa.ipc.open_stream(pa.memory_map(str(out)))
        return len(rows.schema) == 10 and fingerprint(rows) == fingerprint(sql.format(d=data))

    return check


def scanners(where: str, arrow: pc.Expression, polars: pl.Expr) -> dict[str, Peer]:
    def dataset(table: Path, _: Path) -> int:
        return sum(map(len, DeltaTable(table).to_pyarrow_dataset().to_batches(filter=arrow)))

    return {
        "delta-rs": lambda t, _: sum(map(len, query(t, f"select * from t where {where}"))),
        "delta-rs+pyarrow": dataset,
        "polars": lambda t, _: pl.scan_delta(str(t)).filter(polars).collect(),
    }


def planning(source: str, log: str, ours: str, sql: str, arrow: pc.Expression) -> Job:
    """A job that lists the files matching one filter, spelt for each engine."""

    def by_hand(table: Path, _: Path) -> list[str]:
        adds = relation_of(f"select add from {log.format(t=table)} where {sql}").fetchall()
        return sorted(add["path"] for (add,) in adds)

    def check(table: Path, data: Path, out: Path) -> bool:
        paths = sorted(json.loads(line)["path"] for line in out.read_bytes().splitlines())
        return bool(paths) and paths == by_hand(table, data)

    peers = {
        "duckdb, raw log": by_hand,
        **delta_rs(lambda table: pa.table(table.get_add_actions(flatten=True)).filter(arrow)),
    }
    command = f"files {{t}} --where {shlex.quote(ours)} --format jsonl"
    return Job(source, command, peers, [check], goal=0.7, max_mb=300, read_only=True)


def copy_checkpoint(table: Path, _: Path) -> None:
    (source,) = table.glob("_delta_log/*.checkpoint.parquet")
    pq.write_table(pq.read_table(source), table / "copy.parquet")


def has_checkpoint(table: Path, *_: Path) -> bool:
    def files(source: str) -> int:
        sql = f"select count(distinct add.path) from {source} where add.stats like '%maxValues%'"
        return int(relation_of(sql).fetchall()[0][0])

    old, new = (f"read_parquet('{table}/_delta_log/*{v}.checkpoint*parquet')" for v in (10, 18))
    return files(new) == files(old) + files(RAW_COMMITS.format(t=table))


def appended_one(table: Path, *_: Path) -> bool:
    actions = map(json.loads, max(table.glob("_delta_log/*.json")).read_text().splitlines())
    paths = [unquote(action["add"]["path"]) for action in actions if "add" in action]
    return [pq.read_metadata(table / path).num_rows for path in paths] == [BATCH_ROWS]


def checkpoint_bytes(table: Path) -> int:
    return max(table.glob("_delta_log/*.checkpoint.parquet")).stat().st_size


def has_many_commits(table: Path, *_: Path) -> bool:
    return DeltaTable(table).version() >= BATCHES - 1


def is_compact(table: Path, *_: Path) -> bool:
    return len(DeltaTable(table).file_uris()) <= 10


def is_clustered(table: Path, *_: Path) -> bool:
    """Most runs of 1,000 rows span a narrow range of both Z-order columns."""
    first = next(pq.ParquetFile(DeltaTable(table).file_uris()[0]).iter_batches(100_000))
    runs = [first.slice(start, 1_000) for start in range(0, len(first), 1_000)]

    def spread(run: pa.RecordBatch, column: str) -> float:
        return (pc.max(run[column]).as_py() or 0) - (pc.min(run[column]).as_py() or 0)

    narrow = [spread(run, "user_id") < 250_000 and spread(run, "amount") < 100 for run in runs]
    return sum(narrow) > len(runs) / 2


def micro_batches(table: Path, data: Path) -> None:
    batches = pa.ipc.open_stream(pa.memory_map(str(data / "batches.arrow")))
    handle = DeltaTable.create(table, batches.schema)
    for batch in batches:
        write_deltalake(handle, pa.table(batch), mode="append")


def append_one(table: Path, data: Path) -> None:
    handle = DeltaTable(table)
    write_deltalake(handle, pq.read_table(data / "one.parquet"), mode="append")


def delta_rs(operation: Callable[[DeltaTable], object]) -> dict[str, Peer]:
    return {"delta-rs": lambda table, _: operation(DeltaTable(table))}


EVENT_JOBS = {
    "plan-partition": planning(
        "log-1m", RAW_CHECKPOINT, f"date='{DAY}'", f"add.partitionValues['date'] = '{DAY}'", ON_DAY
    ),
    "plan-stats": planning("log-1m", RAW_CHECKPOINT, f"id={ID}", MAY_HOLD_ID, SPANS_ID),
    "replay-json": planning("log-json", RAW_COMMITS, f"id={ID}", MAY_HOLD_ID, SPANS_ID),
    "checkpoint": Job(
        "log-1m",
        "checkpoint {t}",
        {"pyarrow, copy": copy_checkpoint, **delta_rs(lambda t: t.create_checkpoint())},
        [has_checkpoint],
        goal=0.8,
        size=checkpoint_bytes,
        max_mb=300,
    ),
    "append-to-large": Job("log-1m", "append {t} {d}/one.parquet", {"delta-rs": append_one}, [appended_one], goal=0.5),
    "micro-batches": Job(
        None,
        f"ingest {{t}} {{d}}/batches.arrow --max-rows {BATCH_ROWS}",
        {"delta-rs": micro_batches},
        [holds(f"{EVENTS} where id < {BATCHES * BATCH_ROWS}"), has_many_commits],
        goal=0.2,
    ),
    "bulk-write": Job(
        None,
        "append {t} {d}/events.parquet",
        {"delta-rs": lambda t, d: write_deltalake(t, batches_of(d / "events.parquet"))},
        [holds(EVENTS)],
        goal=0.4,
        size=live_bytes,
        max_mb=400,
    ),
    "scan": Job(
        "events",
        "scan {t} --format arrow",
        scanners("true", pc.scalar(True), pl.lit(True)),
        [prints_rows(EVENTS)],
        goal=0.9,
        max_mb=400,
        read_only=True,
        bulky=True,
    ),
    "lookup": Job(
        "events",
        f"scan {{t}} --where user_id={USER} --format arrow",
        scanners(f"user_id = {USER}", pc.field("user_id") == USER, pl.col("user_id") == USER),
        [prints_rows(f"{EVENTS} where user_id = {USER}")],
        goal=0.8,
        read_only=True,
    ),
    "delete": Job(
        "events",
        "delete {t} --where id%100=0",
        delta_rs(lambda t: t.delete("id % 100 = 0")),
        [holds(f"{EVENTS} where id % 100 <> 0")],
        goal=0.1,
        properties=VECTORS,
    ),
    "upsert": Job(
        "events",
        "merge {t} {d}/upsert.parquet --on id",
        {"delta-rs": lambda t, d: upsert(t, d / "upsert.parquet", ["id"])},
        [holds(f"{EVENTS} anti join ({UPSERTS}) using (id) union all {UPSERTS}")],
        goal=0.15,
        properties=VECTORS,
    ),
    "compact": Job(
        "small-files",
        "optimize {t}",
        delta_rs(lambda t: t.optimize.compact()),
        [holds("from '{d}/small-files/*.parquet'"), is_compact],
        goal=0.5,
        size=live_bytes,
        max_mb=400,
    ),
    "zorder": Job(
        "events",
        "optimize {t} --zorder user_id,amount",
        delta_rs(lambda t: t.optimize.z_order(["user_id", "amount"])),
        [holds(EVENTS), is_clustered],
        goal=0.4,
        size=live_bytes,
    ),
}


def derive_inputs(data: Path) -> None:
    """Write the two small inputs that are slices of events.parquet."""
    if (data / "one.parquet").exists() or not (data / "events.parquet").exists():
        return
    events = pq.ParquetFile(data / "events.parquet").read_row_group(0)
    with pa.ipc.new_stream(str(data / "batches.arrow"), events.schema) as writer:
        writer.write_table(events.slice(0, BATCHES * BATCH_ROWS), BATCH_ROWS)
    one = events.slice(0, BATCH_ROWS)
    pq.write_table(one.append_column("date", one["event_date"]), data / "one.parquet")
