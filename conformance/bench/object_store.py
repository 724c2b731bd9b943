"""Open, scan and lookup on a slow S3, beside delta-rs, with the requests and bytes that each takes."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder
from harness import tool
from pyarrow import fs
from servers import BUCKET, delta_rs_options
from stores import SlowS3, slow_s3

LATENCY_MS = 30
RUNS = 3
# Job: workload, predicate. Without one, the job only opens the table and counts its files.
JOBS = {
    "open": ("log-1m", None),
    "scan": ("events", "true"),
    "lookup": ("events", "user_id = 4242"),
}


def ours(table: str, where: str | None) -> None:
    arguments = ["scan", table, "--where", where, "--format", "arrow"] if where else ["describe", table]
    subprocess.run([tool("DELTACTL"), *arguments], check=True, stdout=subprocess.DEVNULL)


def theirs(table: str, where: str | None, endpoint: str) -> None:
    opened = DeltaTable(table, storage_options=delta_rs_options(endpoint))
    if where is None:
        opened.file_uris()
        return
    rows = QueryBuilder().register("t", opened).execute(f"select * from t where {where}")
    for _ in pa.RecordBatchReader.from_stream(rows):
        pass


def measure(s3: SlowS3, run: Callable[[], None]) -> str:
    seconds = []
    for _ in range(RUNS):
        s3.traffic()
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    requests, reply_bytes = s3.traffic()
    return f"{statistics.median(seconds):.2f} s, {requests} requests, {reply_bytes / 1e6:.1f} MB"


def main(data: Path) -> None:
    with slow_s3(LATENCY_MS) as s3:
        for workload in sorted({workload for workload, _ in JOBS.values()}):
            fs.copy_files(str(data / workload), f"{BUCKET}/{workload}", destination_filesystem=s3.files)
        print("| Job | deltactl | delta-rs |\n|---|---|---|")
        for job, (workload, where) in JOBS.items():
            table = f"s3://{BUCKET}/{workload}"
            runs = partial(ours, table, where), partial(theirs, table, where, s3.slow)
            print(f"| {job} | {' | '.join(measure(s3, run) for run in runs)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
