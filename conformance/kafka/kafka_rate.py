"""Times one deltactl, from its start to its exit, on a topic of small JSON messages."""

import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from deltalake import DeltaTable
from kafka_broker import Topic, running_broker

MESSAGES, PARTITIONS, RUNS, GOAL = 2_000_000, 6, 3, 200_000


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def rate(topic: Topic, table: Path) -> float:
    started, used = time.monotonic(), processor_seconds()
    done = topic.drain(table, "--group", table.name)
    seconds, used = time.monotonic() - started, processor_seconds() - used
    if done.returncode != 0:
        raise RuntimeError(done.stderr)
    ids = DeltaTable(table).to_pyarrow_table(columns=["id"], engine="datafusion")["id"]
    if not len(ids) == len(ids.unique()) == MESSAGES:
        raise RuntimeError("the table does not have each message once")
    print(f"{MESSAGES / seconds:,.0f} messages a second: {seconds:.2f} s, {used:.2f} s of processor time")
    return MESSAGES / seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, running_broker(Path(folder)) as broker:
        topic = Topic(broker, "clicks")
        topic.do("create", PARTITIONS)
        topic.do("fill", MESSAGES)
        median = statistics.median(rate(topic, Path(folder) / f"run{run}") for run in range(RUNS))
    print(f"median {median:,.0f}, goal {GOAL:,}")
    return 0 if median >= GOAL else 1


if __name__ == "__main__":
    sys.exit(main())
