"""A lookup and an upsert through the record index on a slow S3, beside delta-rs, which runs each once."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from harness import tool
from make_keys import ROWS_PER_FILE, SCHEMA, rows_of, workload
from make_workloads import random_source
from pyarrow import fs
from servers import BUCKET, aws_settings, delta_rs_options
from stores import SlowS3

TABLE = f"s3://{BUCKET}/keys"
LOOKUPS = 3
UPSERT_KEYS = 100


@dataclass(frozen=True)
class Cost:
    seconds: float
    requests: int
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.requests} requests, {self.megabytes:.1f} MB"


def measured(s3: SlowS3, job: Callable[[], object], want: object) -> Cost:
    s3.traffic()
    start = time.perf_counter()
    got = job()
    seconds = time.perf_counter() - start
    requests, reply_bytes = s3.traffic()
    if got != want:
        raise SystemExit(f"wrong result: {got}, and not {want}")
    return Cost(seconds, requests, reply_bytes / 1e6)


def deltactl(*args: str, stdin: bytes = b"", settings: dict[str, str] | None = None) -> list[Any]:
    command = [tool("DELTACTL"), *args, "--format", "jsonl"]
    printed = subprocess.check_output(command, input=stdin, env=os.environ | (settings or {}))
    return [json.loads(line) for line in printed.splitlines()]


def their_rows(endpoint: str, where: str) -> list[Any]:
    query = QueryBuilder().register("t", DeltaTable(TABLE, storage_options=delta_rs_options(endpoint)))
    return list(pa.table(query.execute(f"select * from t where {where}").read_all()).to_pylist())


def lookup(s3: SlowS3, rows: list[dict[str, Any]]) -> tuple[Cost, Cost]:
    """Ours is the median time, with the most requests and bytes, of a new process for each key."""

    def once(row: dict[str, Any]) -> Cost:
        return measured(s3, lambda: deltactl("scan", TABLE, "--where", f"id = '{row['id']}'"), [row])

    runs = [once(row) for row in rows]
    seconds = statistics.median(run.seconds for run in runs)
    ours = Cost(seconds, max(run.requests for run in runs), max(run.megabytes for run in runs))
    return ours, measured(s3, lambda: their_rows(s3.slow, f"id = '{rows[0]['id']}'"), rows[:1])


def upsert(s3: SlowS3, our_rows: list[dict[str, Any]], other_rows: list[dict[str, Any]]) -> tuple[Cost, Cost]:
    """Ours includes bringing the index up to date."""

    def ours() -> object:
        lines = "\n".join(map(json.dumps, our_rows)).encode()
        [done] = deltactl("merge", TABLE, "-", "--input-format", "jsonl", "--on", "id", stdin=lines)
        return done["numUpdatedRows"], done["numInsertedRows"]

    def theirs() -> object:
        table = DeltaTable(TABLE, storage_options=delta_rs_options(s3.slow))
        merger = table.merge(
            pa.Table.from_pylist(other_rows, SCHEMA), "t.id = s.id", source_alias="s", target_alias="t"
        )
        done = merger.when_matched_update_all().when_not_matched_insert_all().execute()
        return done["num_target_rows_updated"], done["num_target_rows_inserted"]

    return measured(s3, ours, (len(our_rows), 0)), measured(s3, theirs, (len(other_rows), 0))


def run(s3: SlowS3, data: Path, scale: float) -> list[str]:
    """Prints the figures, and returns the goals that they miss. Those of speed are for the full size."""
    source, files = workload(data, scale)
    fs.copy_files(str(source), f"{BUCKET}/keys", destination_filesystem=s3.files)
    direct = aws_settings(s3.direct)
    start = time.perf_counter()
    [status] = deltactl("index", "create", TABLE, "id", settings=direct)
    build_seconds, row_bytes = time.perf_counter() - start, status["numBytes"] / (files * ROWS_PER_FILE)

    chosen = random_source("index").choice(files * ROWS_PER_FILE, LOOKUPS + 2 * UPSERT_KEYS, replace=False)
    rows = [rows_of(n // ROWS_PER_FILE).slice(n % ROWS_PER_FILE, 1).to_pylist()[0] for n in map(int, chosen)]
    changed = [row | {"amount": -1} for row in rows[LOOKUPS:]]
    our_lookup, their_lookup = lookup(s3, rows[:LOOKUPS])
    print(f"| lookup of a UUID in {files} files | {our_lookup} | {their_lookup} |")
    our_upsert, their_upsert = upsert(s3, changed[:UPSERT_KEYS], changed[UPSERT_KEYS:])
    print(f"| upsert of {UPSERT_KEYS} UUIDs | {our_upsert} | {their_upsert} |")
    stored = deltactl("scan", TABLE, "--where", "amount = -1", settings=direct)
    if sorted(stored, key=lambda row: row["n"]) != sorted(changed, key=lambda row: row["n"]):
        raise SystemExit("wrong result: the table lacks what the upserts wrote")

    lookup_ratio, upsert_ratio = their_lookup.seconds / our_lookup.seconds, their_upsert.seconds / our_upsert.seconds
    print(f"\nThe index has {row_bytes:.1f} bytes a row, and took {build_seconds:.1f} s to build without the delay.")
    print(f"A lookup is {lookup_ratio:.1f} times as fast, and an upsert {upsert_ratio:.1f} times.")
    goals = {
        "a lookup in at most 12 requests": our_lookup.requests <= 12,
        "a lookup under 5 MB": our_lookup.megabytes < 5,
        "an index under 20 bytes a row": row_bytes < 20,
        "a lookup 20 times as fast": scale < 1 or lookup_ratio >= 20,
        "an upsert 10 times as fast": scale < 1 or upsert_ratio >= 10,
    }
    return [goal for goal, is_met in goals.items() if not is_met]
