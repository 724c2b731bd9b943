"""Times a peer in a process of its own.

The process is forked from a server that has imported the libraries and never
used them. So a run finds no warm cache or thread pool, and pays for no import.
"""

import multiprocessing
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from job import Catalog

LIBRARIES = ["deltalake", "duckdb", "numpy", "pandas", "polars", "pyarrow.dataset", "pyarrow.parquet"]
LIMIT_SECONDS = 120


class Cost(NamedTuple):
    seconds: float
    megabytes: float


class PeerError(Exception):
    pass


def run_peer(catalog: Catalog, name: str, peer: str, table: Path, data: Path) -> Cost:
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(LIBRARIES)
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=time_peer, args=(sender, catalog, name, peer, table, data))
    process.start()
    sender.close()
    try:
        outcome: Cost | str = receiver.recv() if receiver.poll(LIMIT_SECONDS) else f"over {LIMIT_SECONDS} s"
    except EOFError:
        outcome = "its process died"
    finally:
        process.kill()
        process.join()
        receiver.close()
    if isinstance(outcome, str):
        raise PeerError(outcome)
    return outcome


def time_peer(sender: Connection, catalog: Catalog, name: str, peer: str, table: Path, data: Path) -> None:
    job = catalog()[name]
    try:
        if peer in job.imports:
            job.imports[peer]()
        work = job.peers[peer]
        assert callable(work)
        before, start = status_mb("VmRSS"), time.perf_counter()
        work(table, data)
        sender.send(Cost(time.perf_counter() - start, status_mb("VmHWM") - before))
    except BaseException as error:  # a panic in Rust is no Exception
        sender.send(" ".join(f"{type(error).__name__}: {error}".split())[:200])


def status_mb(key: str) -> float:
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(key)) / 1024
