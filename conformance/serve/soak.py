"""Runs deltactl serve beside writers, and fails unless files, resident memory and goroutines stay level."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

from running import ISOLATED, Server, deltactl, serving

TABLES = ["shop/orders", "shop/clicks", "logs/lines"]
# Two writers share the first table.
WRITTEN = [*TABLES, TABLES[0]]
ROWS_A_SECOND = 20
MOST_RESIDENT_MB = 200
# The last third's mean may exceed the middle third's by this share, and this much more.
GROWTH = 0.15
SLACK = {"data files": 10, "open files": 5, "resident MB": 10, "goroutines": 10}


def create(table: Path, period: int) -> None:
    properties = {
        "delta.deletedFileRetentionDuration": f"interval {period} seconds",
        "delta-go.policy.vacuum": "true",
        "delta-go.policy.vacuumEvery": f"interval {period} seconds",
        "delta-go.policy.retainRowsBy": "seen",
        "delta-go.policy.retainRowsFor": f"interval {2 * period} seconds",
        "delta-go.policy.retainRowsEvery": f"interval {period} seconds",
        "delta-go.policy.compactMinFiles": "4",
    }
    flags = [f"--property={key}={value}" for key, value in properties.items()]
    deltactl("create", table, "--schema", "id BIGINT, seen TIMESTAMP", *flags)


def start_writer(table: Path) -> subprocess.Popen[str]:
    command = [os.environ["DELTACTL"], "ingest", str(table), "-", "--input-format", "jsonl"]
    settings = {**os.environ, **ISOLATED}
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True, env=settings)


def feed(pipe: IO[str] | None, first: int) -> None:
    assert pipe is not None
    now = datetime.now(UTC).isoformat()
    pipe.writelines(json.dumps({"id": first + i, "seen": now}) + "\n" for i in range(ROWS_A_SECOND))
    pipe.flush()


def read_metrics(server: Server) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server.url + "/metrics") as reply:
        return str(reply.read().decode())


def total(metrics: str, series: str) -> float:
    return sum(float(value) for value in re.findall(rf"^{series} (\S+)$", metrics, re.MULTILINE))


def measure(server: Server, lake: Path) -> dict[str, float]:
    metrics = read_metrics(server)
    return {
        "data files": sum(len(list((lake / table).glob("*.parquet"))) for table in TABLES),
        "open files": total(metrics, "process_open_fds"),
        "resident MB": total(metrics, "process_resident_memory_bytes") / 1e6,
        "goroutines": total(metrics, "go_goroutines"),
    }


def judge(samples: list[dict[str, float]], metrics: str) -> list[str]:
    faults = []
    third = len(samples) // 3
    for name, slack in SLACK.items():
        values = [sample[name] for sample in samples]
        middle, last = statistics.mean(values[third:-third]), statistics.mean(values[-third:])
        print(f"{name}: {middle:.0f} in the middle third, {last:.0f} in the last, at most {max(values):.0f}")
        if not 0 < last <= middle * (1 + GROWTH) + slack:
            faults.append(f"{name} did not stay level")
    if max(sample["resident MB"] for sample in samples) > MOST_RESIDENT_MB:
        faults.append(f"the server held more than {MOST_RESIDENT_MB} MB")
    for job in ["compact", "retain", "vacuum"]:
        done = total(metrics, f'delta_maintenance_jobs_total{{kind="{job}",result="done"}}')
        print(f"{job}: {done:.0f} jobs")
        if done == 0:
            faults.append(f"{job} never ran")
    if failed := total(metrics, r'delta_maintenance_jobs_total{kind="[^"]*",result="failed"}'):
        faults.append(f"{failed:.0f} jobs failed")
    return faults


def soak(lake: Path, seconds: int) -> list[str]:
    # The lake has settled after about four periods, well within the first third.
    period = min(max(seconds // 20, 3), 30)
    for table in TABLES:
        create(lake / table, period)
    samples: list[dict[str, float]] = []
    with serving(lake, "--maintain-every", f"{max(period // 3, 2)}s") as server:
        writers = [start_writer(lake / table) for table in WRITTEN]
        try:
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                for writer in writers:
                    feed(writer.stdin, len(samples) * ROWS_A_SECOND)
                samples.append(measure(server, lake))
                if len(samples) % 60 == 0:
                    print({name: round(value) for name, value in samples[-1].items()})
                time.sleep(1)
        finally:
            for writer in writers:
                writer.communicate()
        faults = judge(samples, read_metrics(server))
        faults += [line for line in server.log.read_text().splitlines() if "level=INFO" not in line][:10]
    faults += [f"a writer ended with {writer.returncode}" for writer in writers if writer.returncode != 0]
    for table in TABLES:
        deltactl("scan", lake / table, "--format", "jsonl")
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    with tempfile.TemporaryDirectory() as lake:
        faults = soak(Path(lake), int(parser.parse_args().minutes * 60))
    print("\n".join(f"FAILED: {fault}" for fault in faults) or "All stayed level.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
