"""Our engine, in one process of conformance/sqlrun."""

import base64
import json
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from sqljudge.answers import Answer, answer_of
from sqljudge.tables import write_tables


class Ours:
    def __init__(self, folder: Path) -> None:
        self.tables = write_tables(os.environ["DELTACTL"], folder)
        self.folder, self.log = folder, folder / "stderr"
        self.process = self.start()

    def start(self) -> subprocess.Popen[bytes]:
        environment = os.environ | {"TMPDIR": str(self.folder)}  # so that a crash leaves no spill file
        with open(self.log, "wb") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen([os.environ["SQLRUN"]], stdin=pipe, stdout=pipe, stderr=log, env=environment)

    def ask(self, sql: str, memory_bytes: int = 0) -> Answer:
        assert self.process.stdin
        assert self.process.stdout
        request = {"sql": sql, "tables": self.tables, "memoryBytes": memory_bytes}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        if not (line := self.process.stdout.readline()):
            self.process.communicate()
            crash = Answer(error=f"crashed: {self.log.read_text(errors='replace')[:4000]}")
            self.process = self.start()
            return crash
        response = json.loads(line)
        if "error" in response:
            return Answer(error=response["error"])
        try:
            return answer_of(response["types"], [base64.b64decode(response["rows"])])
        except pa.ArrowException as error:
            return Answer(error=f"internal error: invalid Arrow: {error}")


@contextmanager
def our_engine() -> Iterator[Ours]:
    # Each spill makes files, which a RAM disk makes sooner.
    with TemporaryDirectory(dir="/dev/shm" if Path("/dev/shm").is_dir() else None) as folder:
        ours = Ours(Path(folder))
        try:
            yield ours
        finally:
            ours.process.kill()
            ours.process.communicate()
