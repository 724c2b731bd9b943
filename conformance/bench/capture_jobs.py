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
CHANGES_PER_LATE = 100
RECENT_FILES = 2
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
    """Write a table of twice as many rows as events.parquet, whose later files hold later sequences, and changes.

    Half of those update, four in ten insert, and one in ten deletes. One in a hundred is late, with a sequence
    within those of the newest files: half repeat a row of those files, and half are stragglers for any key.
    """
    if (data / "changes.parquet").exists() or not (data / "events.parquet").exists():
        return
    rng, total = random_source("replica"), 2 * pq.read_metadata(data / "events.parquet").num_rows
    shutil.rmtree(data / "replica", ignore_errors=True)
    newest: list[pa.Table] = []
    for ids in np.array_split(np.arange(total), 2 * EVENT_FILES):
        # The table's sequences are even and the stragglers' odd, so that only a repeat has its row's own.
        rows = event_rows(rng, ids).append_column("lsn", pa.array(2 * rng.permutation(ids)))
        write_deltalake(data / "replica", rows, mode="append")
        newest = [*newest, rows][-RECENT_FILES:]
    recent, count = pa.concat_tables(newest), total // ROWS_PER_CHANGE
    first_recent, each_late = total - len(recent), count // CHANGES_PER_LATE // 2

    repeated = rng.choice(len(recent), each_late, replace=False)
    repeats = recent.take(repeated).append_column("op", pa.array(["u"] * each_late, pa.string()))
    count -= each_late
    ops = rng.choice(["u", "c", "d"], count, p=[0.5, 0.4, 0.1])
    others = np.delete(np.arange(total), first_recent + repeated)
    ids = np.where(ops == "c", total + np.arange(count), rng.choice(others, count, replace=False))
    sequences = 2 * total + np.arange(count)
    sequences[rng.choice(count, each_late, replace=False)] = 2 * rng.integers(first_recent, total, each_late) + 1
    changes = event_rows(rng, ids).append_column("lsn", pa.array(sequences)).append_column("op", pa.array(ops))
    pq.write_table(pa.concat_tables([repeats, changes]), data / "changes.parquet", compression="snappy")
