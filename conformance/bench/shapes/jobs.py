"""Turns what a workload plans into jobs for the harness."""

from functools import partial
from pathlib import Path

import pyarrow as pa
from deltalake import DeltaTable
from job import Job, live_bytes
from pyarrow import fs

from shapes.digest import Digest, digest_of
from shapes.peers import duckdb_with_delta, peers_of
from shapes.tasks import Scan, Write
from shapes.workload import PlannedJob, workloads_in

MAX_MB = 500


def prints(expected: Digest, _table: Path, _data: Path, out: Path) -> bool:
    return digest_of(pa.ipc.open_stream(pa.memory_map(str(out))).read_all()) == expected


def holds(expected: Digest, table: Path, *_: Path) -> bool:
    """This reader refuses deletion vectors, so an edit that passes has rewritten its files, as the peer's does."""
    files = fs.SubTreeFileSystem(str(table), fs.LocalFileSystem())
    return digest_of(DeltaTable(table).to_pyarrow_dataset(filesystem=files).to_table()) == expected


def job_of(table: str, planned: PlannedJob) -> Job:
    task, reads = planned.task, isinstance(planned.task, Scan)
    return Job(
        None if isinstance(task, Write) else table,
        task.command(),
        peers_of(task, planned.expected.rows),
        [partial(prints if reads else holds, planned.expected)],
        planned.goal,
        MAX_MB,
        read_only=reads,
        bulky=reads,
        size=None if reads else live_bytes,
        imports={"duckdb": duckdb_with_delta},
    )


def jobs_in(data: Path) -> dict[str, Job]:
    workloads = workloads_in(data)
    return {name: job_of(work.table, planned) for work in workloads for name, planned in work.jobs.items()}
