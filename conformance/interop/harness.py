"""One table, as deltactl and delta-rs each see it."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder, write_deltalake
from pyarrow import fs

SHUT_OUT = re.compile(rb"(?m)^.*this change shuts out a reader.*\n")


def tool(variable: str) -> str:
    """Returns the program that an environment variable names. A missing one is a failure, never a skip."""
    path = os.environ.get(variable, "")
    if not os.access(path, os.X_OK):
        raise RuntimeError(f"{variable}={path!r} is not a program: run these tests with `make interop`")
    return path


@dataclass(frozen=True)
class Table:
    url: str
    files: fs.FileSystem
    """Rooted at the table, to reach its files past both engines."""
    storage_options: dict[str, str] | None = None
    settings: dict[str, str] = field(default_factory=dict)
    """Added to deltactl's environment."""

    def command_line(self, command: str, *args: str | int | Path) -> list[str]:
        return [tool("DELTACTL"), *command.split(), self.url, *map(str, args)]

    def attempt(self, command: str, *args: str | int | Path, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        line, env = self.command_line(command, *args), os.environ | self.settings
        return subprocess.run(line, input=stdin, env=env, capture_output=True, timeout=300, check=False)

    def run(self, command: str, *args: str | int | Path, stdin: bytes = b"") -> bytes:
        """Runs deltactl, which must succeed without a warning but that other readers are shut out."""
        done = self.attempt(command, *args, stdin=stdin)
        if done.returncode != 0 or SHUT_OUT.sub(b"", done.stderr):
            raise AssertionError(f"deltactl {command} {args}: status {done.returncode}: {done.stderr.decode()}")
        return done.stdout

    def json(self, command: str, *args: str | int | Path, stdin: bytes = b"") -> Any:
        return json.loads(self.run(command, *args, "--format", "json", stdin=stdin))

    def scan(self, *args: str | int) -> pa.Table:
        return pa.ipc.open_stream(self.run("scan", *args, "--format", "arrow")).read_all()

    def delta_rs(self, version: int | None = None) -> DeltaTable:
        return DeltaTable(self.url, version=version, storage_options=self.storage_options)

    def delta_rs_scan(self, version: int | None = None) -> pa.Table:
        query = QueryBuilder().register("t", self.delta_rs(version))
        return pa.table(query.execute("SELECT * FROM t").read_all())

    def delta_rs_append(self, rows: pa.Table) -> None:
        write_deltalake(self.url, rows, mode="append", storage_options=self.storage_options)

    def log_names(self) -> list[str]:
        return sorted(info.base_name for info in self.files.get_file_info(fs.FileSelector("_delta_log")))


def by_id(rows: pa.Table) -> list[dict[str, Any]]:
    """Returns rows in a form that compares by value, whatever their order and Arrow layout."""
    return sorted(rows.to_pylist(), key=lambda row: row["id"])
