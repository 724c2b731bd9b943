"""Open, scan, lookup and the record index on a slow S3, beside delta-rs, with the requests and bytes of each."""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import index_jobs
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from harness import tool
from pyarrow import fs
from servers import BUCKET, delta_rs_options
from stores import SlowS3, slow_s3

LATENCY_MS = 30
RUNS = 3
DAY = "2024-06-01"
# Job: workload, predicate. Without one, the job opens the table and lists one day's files.
JOBS = {
    "open": ("log-1m", None),
    "scan": ("events", "true"),
    "lookup": ("events", "user_id = 4242"),
}


def command_of(table: str, where: str | None) -> list[str]:
    if where is None:
        return [tool("DELTACTL"), "files", table, "--where", f"date = '{DAY}'", "--format", "jsonl"]
    return [tool("DELTACTL"), "scan", table, "--where", where, "--format", "arrow"]


def our_count(table: str, where: str | None) -> int:
    """The number of rows or files, from a run that is not timed: the others print to nowhere, as in compare.py."""
    printed = subprocess.check_output(command_of(table, where))
    return len(printed.splitlines()) if where is None else sum(map(len, pa.ipc.open_stream(printed)))


def theirs(table: str, where: str | None, endpoint: str) -> int:
    opened = DeltaTable(table, storage_options=delta_rs_options(endpoint))
    if where is None:
        return len(opened.file_uris(file_pruning_predicate=[("date", "=", DAY)]))
    rows = QueryBuilder().register("t", opened).execute(f"select * from t where {where}")
    return sum(map(len, pa.RecordBatchReader.from_stream(rows)))


def measure(s3: SlowS3, run: Callable[[], int]) -> tuple[int, str]:
    seconds = []
    for _ in range(RUNS):
        s3.traffic()
        start = time.perf_counter()
        count = run()
        seconds.append(time.perf_counter() - start)
    requests, reply_bytes = s3.traffic()
    return count, f"{statistics.median(seconds):.2f} s, {requests} requests, {reply_bytes / 1e6:.1f} MB"


def run_jobs(s3: SlowS3, data: Path) -> None:
    for workload in sorted({workload for workload, _ in JOBS.values()}):
        fs.copy_files(str(data / workload), f"{BUCKET}/{workload}", destination_filesystem=s3.files)
    for job, (workload, where) in JOBS.items():
        table = f"s3://{BUCKET}/{workload}"
        count = our_count(table, where)
        _, our_cost = measure(s3, partial(subprocess.check_call, command_of(table, where), stdout=subprocess.DEVNULL))
        their_count, their_cost = measure(s3, partial(theirs, table, where, s3.slow))
        if count != their_count or count == 0:
            raise SystemExit(f"wrong result: {job} gives {count}, and delta-rs {their_count}")
        print(f"| {job} | {our_cost} | {their_cost} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the workloads")
    parser.add_argument("--only", choices=["plain", "index"], help="run the jobs without an index, or those with one")
    parser.add_argument("--index-scale", type=float, default=1.0, metavar="F", help="share of the index's 2,000 files")
    args = parser.parse_args()
    with slow_s3(LATENCY_MS) as s3:
        print("| Job | deltactl | delta-rs |\n|---|---|---|")
        if args.only != "index":
            run_jobs(s3, args.data)
        if args.only != "plain" and (missed := index_jobs.run(s3, args.data, args.index_scale)):
            raise SystemExit("missed: " + "; ".join(missed))


if __name__ == "__main__":
    main()
