"""Acknowledged appends a second on a slow S3: one process, four processes, and delta-rs."""

import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, write_deltalake
from deltalake.exceptions import CommitFailedError
from harness import tool
from servers import BUCKET, delta_rs_options
from stores import slow_s3

LATENCY_MS = 50
SECONDS = 60
ROWS_PER_CALL = 10
CALLS_PER_PROCESS = 10**9


def saturate(table: str, processes: int, direct: str) -> None:
    command = [tool("BENCH"), "load", "-table", table, "-duration", f"{SECONDS}s", "-first"]
    running = [
        subprocess.Popen([*command, str(number * CALLS_PER_PROCESS)], stdout=subprocess.PIPE)
        for number in range(processes)
    ]
    results = [json.loads(process.communicate()[0]) for process in running]
    calls = sum(result["calls"] for result in results)
    for result in results:
        print(
            f"  {result['per_second']:7.0f} appends/s, {result['calls'] / calls:4.0%} of all,"
            f" p50 {result['p50_ms']:4.0f} ms, p99 {result['p99_ms']:4.0f} ms"
        )

    ids = DeltaTable(table, storage_options=delta_rs_options(direct)).to_pyarrow_table(columns=["id"])["id"]
    expected: list[int] = []
    for number, result in enumerate(results):
        first = number * CALLS_PER_PROCESS * ROWS_PER_CALL
        expected.extend(range(first, first + int(result["calls"]) * ROWS_PER_CALL))
    if not pc.take(ids, pc.sort_indices(ids)).equals(pa.chunked_array([expected], pa.int64())):
        raise SystemExit("delta-rs does not find each acknowledged row once")
    print(f"  delta-rs reads each of the {len(ids):,} rows once")


def delta_rs(table: str, threads: int, endpoint: str) -> None:
    options = delta_rs_options(endpoint)
    rows = pa.table({"id": range(ROWS_PER_CALL), "kind": ["view"] * ROWS_PER_CALL, "amount": [1.5] * ROWS_PER_CALL})
    write_deltalake(table, rows, storage_options=options)
    handles = [DeltaTable(table, storage_options=options) for _ in range(threads)]
    start = time.monotonic()

    def append(handle: DeltaTable) -> list[float | None]:
        latencies: list[float | None] = []
        while (called := time.monotonic()) - start < SECONDS:
            try:
                write_deltalake(handle, rows, mode="append")
                latencies.append(time.monotonic() - called)
            except CommitFailedError:
                latencies.append(None)
        return latencies

    with ThreadPoolExecutor(threads) as pool:
        calls = [latency for latencies in pool.map(append, handles) for latency in latencies]
    done = [latency * 1000 for latency in calls if latency is not None]
    print(
        f"  {threads} threads: {len(done) / (time.monotonic() - start):.1f} appends/s,"
        f" p50 {statistics.median(done):.0f} ms, slowest {max(done):.0f} ms, {len(calls) - len(done)} failed"
    )


def main() -> None:
    with slow_s3(LATENCY_MS) as s3:
        for processes in (1, 4):
            print(f"{processes} x 2,000 goroutines:")
            saturate(f"s3://{BUCKET}/ours-{processes}", processes, s3.direct)
        print("delta-rs:")
        for threads in (1, 8):
            delta_rs(f"s3://{BUCKET}/theirs-{threads}", threads, s3.slow)
    print("20,000 commits on a local disk:", flush=True)
    with tempfile.TemporaryDirectory() as table:
        subprocess.run([tool("BENCH"), "endurance", "-table", table], check=True)


if __name__ == "__main__":
    main()
