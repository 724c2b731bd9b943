"""Runs one job once, by deltactl or by a peer, on a table in a scratch directory."""

import os
import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from job import Catalog, Job
from peer_process import Cost, run_peer


class JobError(Exception):
    pass


class Runner:
    def __init__(self, data: Path, catalog: Catalog, scratch: Path) -> None:
        self.data, self.catalog, self.scratch = data, catalog, scratch
        self.jobs = catalog()
        self.table = scratch / "table"  # what the last job that writes has left
        self.staged: str | None = None
        self.checked: set[tuple[str, str]] = set()

    def peer(self, binary: str, name: str, peer: str) -> Cost:
        if isinstance(command := self.jobs[name].peers[peer], str):
            return self.run(binary, replace(self.jobs[name], command=command), checks=False)
        return run_peer(self.catalog, name, peer, self.table_for(self.jobs[name]), self.data)

    def deltactl(self, binary: str, name: str) -> Cost:
        """Checks the result of a binary's first run of each job."""
        cost = self.run(binary, self.jobs[name], checks=(binary, name) not in self.checked)
        self.checked.add((binary, name))
        return cost

    def constrained(self, binary: str, name: str) -> Cost | None:
        job = self.jobs[name]
        if job.constraint is None:
            return None
        return self.run(binary, replace(job, command=f"{job.command} {job.constraint}"), checks=True)

    def run(self, binary: str, job: Job, checks: bool) -> Cost:
        table, out, usage = self.table_for(job), self.scratch / "out", self.scratch / "usage"
        for key, value in (job.properties or {}).items():
            execute([binary, "alter", str(table), "set-property", f"{key}={value}"], Path(os.devnull))
        words = (word.replace("{t}", str(table)).replace("{d}", str(self.data)) for word in shlex.split(job.command))
        command = [binary, *words]
        seconds = execute(["/usr/bin/time", "-f%M", "-o", str(usage), *command], Path(os.devnull) if job.bulky else out)
        if checks:
            if job.bulky:
                execute(command, out)
            if not all(check(table, self.data, out) for check in job.checks):
                raise JobError(f"wrong result: deltactl {job.command}")
        out.unlink(missing_ok=True)
        return Cost(seconds, int(usage.read_text()) / 1024)

    def table_for(self, job: Job) -> Path:
        shutil.rmtree(self.table, ignore_errors=True)
        if job.source is None:
            return self.table
        source = self.scratch / "source"
        if self.staged != job.source:
            shutil.rmtree(source, ignore_errors=True)
            shutil.copytree(self.data / job.source, source)
            self.staged = job.source
        return source if job.read_only else shutil.copytree(source, self.table, copy_function=link_or_copy)


@contextmanager
def runner_for(data: Path, catalog: Catalog, scratch: str) -> Iterator[Runner]:
    with TemporaryDirectory(dir=scratch) as directory:
        yield Runner(data, catalog, Path(directory))


def link_or_copy(source: str, target: str) -> None:
    """No engine changes a data file, a checkpoint or a commit in place."""
    if source.endswith((".parquet", ".json")):
        os.link(source, target)
    else:
        shutil.copy(source, target)


def execute(command: list[str], out: Path) -> float:
    with open(out, "wb") as sink:
        start = time.perf_counter()
        done = subprocess.run(command, stdout=sink, stderr=subprocess.PIPE, text=True, check=False)
        seconds = time.perf_counter() - start
    if done.returncode:
        raise JobError(f"deltactl ended with status {done.returncode}: {done.stderr.strip()}")
    return seconds


def medians(runs: list[Cost]) -> Cost:
    return Cost(statistics.median(run.seconds for run in runs), statistics.median(run.megabytes for run in runs))
