"""Applying a log of changes, beside a plain upsert of the same rows."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake
from event_jobs import VECTORS, holds
from job import Job
from make_workloads import EVENT_FILES, event_rows, random_source

ROWS_PER_CHANGE = 100
ROWS, CHANGES = "from '{d}/replica/*.parquet'", "from '{d}/changes.parquet'"
APPLIED = f"""
    select * exclude (op) from (select *, 'r' as op {ROWS} union all {CHANGES})
    qualify row_number() over (partition by id order by lsn desc) = 1 and op <> 'd'
"""

CAPTURE_JOBS = {
    "capture": Job(
        "replica",
        "merge {t} {d}/changes.parquet --on id --sequence-by lsn --delete-when \"op = 'd'\"",
        {"our plain upsert": "merge {t} {d}/changes.parquet --on id --ignore-columns op"},
        [holds(APPLIED)],
        goal=1.3,
        properties=VECTORS,
    )
}


def derive_replica(data: Path) -> None:
    """Write a table of twice as many rows as events.parquet, and changes: half update, four in ten insert, and
    one in ten deletes. One in a hundred is late, so no file's statistics show that all its rows are older."""
    if (data / "changes.parquet").exists() or not (data / "events.parquet").exists():
        return
    rng, total = random_source("replica"), 2 * pq.read_metadata(data / "events.parquet").num_rows
    shutil.rmtree(data / "replica", ignore_errors=True)
    for ids in np.array_split(np.arange(total), 2 * EVENT_FILES):
        rows = event_rows(rng, ids).append_column("lsn", pa.array(rng.integers(total, 2 * total, len(ids))))
        write_deltalake(data / "replica", rows, mode="append")
    count = total // ROWS_PER_CHANGE
    ops = rng.choice(["u", "c", "d"], count, p=[0.5, 0.4, 0.1])
    ids = np.where(ops == "c", total + np.arange(count), rng.choice(total, count, replace=False))
    sequences = np.arange(count) + np.where(rng.random(count) < 0.01, 0, 2 * total)
    changes = event_rows(rng, ids).append_column("lsn", pa.array(sequences)).append_column("op", pa.array(ops))
    pq.write_table(changes, data / "changes.parquet", compression="snappy")
