"""Makes a shape's table, inputs and expected results, and keeps them for later runs."""

import pickle
import shutil
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from math import ceil
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable
from numpy.random import Generator

from shapes.digest import Digest, digest_of, type_name
from shapes.tasks import Merge, Scan, Task, Write
from shapes.writers import Layout, write_table

# A plan holds digests, and another version of Polars may hash strings otherwise.
PLAN_SUFFIX = f".polars-{pl.__version__}.plan"

# Settles a task's literals, given the table's rows.
Draft = Callable[[Generator, pa.Table], Task]


@dataclass(frozen=True)
class Shape:
    name: str
    seed: list[int]
    rows: int
    make_rows: Callable[[Generator, int, int], pa.Table]  # given the first row's number, and a count
    jobs: dict[str, tuple[Draft, float]]  # each with its goal
    layout: Layout | None = None


@dataclass(frozen=True)
class PlannedJob:
    task: Task
    goal: float
    expected: Digest


@dataclass(frozen=True)
class Workload:
    table: str
    description: str
    jobs: dict[str, PlannedJob]


def fixed(task: Task) -> Draft:
    return lambda _, __: task


def prepare(shape: Shape, scale: float, data: Path, deltactl: str) -> Workload:
    # The plan comes last, so that an interrupted run starts again.
    plan = data / f"{shape.name}{PLAN_SUFFIX}"
    if not plan.exists():
        data.mkdir(parents=True, exist_ok=True)
        plan.write_bytes(pickle.dumps(generate(shape, scale, data, deltactl)))
        (data / "JOBS.txt").write_text(job_list(data))
    return load(plan)


def load(plan: Path) -> Workload:
    workload: Workload = pickle.loads(plan.read_bytes())
    return workload


def workloads_in(data: Path) -> list[Workload]:
    return [load(plan) for plan in sorted(data.glob(f"*{PLAN_SUFFIX}"))]


def rows_of(shape: Shape, scale: float) -> pa.Table:
    """A table above its usual size is made in blocks, as an array holds at most 2 GB."""
    random, count = np.random.default_rng(shape.seed), max(10, round(shape.rows * scale / ceil(scale)))
    return pa.concat_tables(shape.make_rows(random, block * count, count) for block in range(ceil(scale)))


def generate(shape: Shape, scale: float, data: Path, deltactl: str) -> Workload:
    rows, table = rows_of(shape, scale), data / shape.name
    whole, jobs = digest_of(rows), {}
    for number, (name, (draft, goal)) in enumerate(shape.jobs.items(), 1):
        random = np.random.default_rng([*shape.seed, number])
        task = draft(random, rows)
        result = write_input(task, random, rows, data)
        jobs[name] = PlannedJob(task, goal, whole if result is rows else digest_of(result))
    description = describe(rows)
    if not all(isinstance(job.task, Write) for job in jobs.values()):
        shutil.rmtree(table, ignore_errors=True)
        write_table(table, rows, shape.layout, deltactl)
        files = DeltaTable(table).file_uris()
        stored = sum(file.stat().st_size for file in table.rglob("*.parquet"))
        description += f"; {len(files)} files, {stored / 1e6:.0f} MB, by {shape.layout or 'delta-rs with its defaults'}"
    return Workload(shape.name, description, jobs)


def write_input(task: Task, random: Generator, rows: pa.Table, data: Path) -> pa.Table:
    """Writes the file that the task reads, if any. Returns the rows that it must print or leave in the table."""
    if isinstance(task, Write):
        pq.write_table(rows, data / task.file)
        return rows
    if isinstance(task, Merge):
        source, result = task.source_and_result(random, rows)
        pq.write_table(source, data / task.file)
        return result
    return task.result(rows)


def describe(rows: pa.Table) -> str:
    families = (type_name(kind).replace("(", "<").replace("[", "<").split("<")[0] for kind in rows.schema.types)
    types = ", ".join(f"{count} {family}" for family, count in Counter(families).most_common())
    return f"{len(rows):,} rows of {rows.num_columns:,} columns ({types}), {rows.nbytes / 1e6:.0f} MB of Arrow"


def job_list(data: Path) -> str:
    lines = ["# To run a job by hand: write to a $TABLE that does not exist, and edit a $TABLE that copies the source."]
    for workload in workloads_in(data):
        lines += ["", f"# {workload.table}: {workload.description}"]
        for name, job in workload.jobs.items():
            source = "none" if isinstance(job.task, Write) else str(data / workload.table)
            table = source if isinstance(job.task, Scan) else "$TABLE"
            command = job.task.command().replace("{t}", table).replace("{d}", str(data))
            lines += [f"{name}: source {source}, goal {job.goal}, {job.expected.rows} rows", f"  deltactl {command}"]
    return "\n".join(lines) + "\n"
