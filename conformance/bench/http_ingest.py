"""Acknowledged appends a second through deltactl serve, into one table on a slow S3."""

import argparse
import json
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from harness import tool
from running import deltactl, serving
from servers import BUCKET, aws_settings, delta_rs_options
from stores import SlowS3, slow_s3

LATENCY_MS = 50
ROWS_PER_CALL = 10
BATCHES_PER_CLIENT = 1_000_000


def peak_megabytes(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def check_rows(table: str, batches: list[int], endpoint: str) -> None:
    expected: list[int] = []
    for client, count in enumerate(batches):
        first = (client * BATCHES_PER_CLIENT + 1) * ROWS_PER_CALL
        expected.extend(range(first, first + count * ROWS_PER_CALL))
    ids = DeltaTable(table, storage_options=delta_rs_options(endpoint)).to_pyarrow_table(columns=["id"])["id"]
    if not pc.take(ids, pc.sort_indices(ids)).equals(pa.chunked_array([expected], pa.int64())):
        raise SystemExit("delta-rs does not find each acknowledged row once")
    print(f"  delta-rs reads each of the {len(ids):,} rows once")


def saturate(s3: SlowS3, depth: int, seconds: int) -> None:
    lake = f"s3://{BUCKET}/depth-{depth}"
    deltactl(
        "create", f"{lake}/events", "--schema", "id BIGINT, kind STRING, amount DOUBLE", env=aws_settings(s3.direct)
    )
    with serving(lake, env=aws_settings(s3.slow)) as server:
        load = [tool("BENCH"), "post", "-to", server.url.removeprefix("http://"), "-table", "events"]
        result = json.loads(subprocess.check_output([*load, "-depth", str(depth), "-duration", f"{seconds}s"]))
        print(
            f"256 clients, {depth} under way each: {result['per_second']:.0f} appends/s,"
            f" p50 {result['p50_ms']:.0f} ms, p99 {result['p99_ms']:.0f} ms, {result['retries']} retries,"
            f" peak resident {peak_megabytes(server.process.pid):.0f} MB"
        )
    check_rows(f"{lake}/events", result["batches"], s3.direct)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--depths", type=int, nargs="+", default=[1, 10], help="requests under way for each client")
    args = parser.parse_args()
    print("Goals: 10,000 appends/s, p99 under 500 ms, under 500 MB.")
    with slow_s3(LATENCY_MS) as s3:
        for depth in args.depths:
            saturate(s3, depth, args.seconds)


if __name__ == "__main__":
    main()
