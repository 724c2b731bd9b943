"""Runs deltactl, and deltactl serve on a free loopback port."""

import os
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

ISOLATED = {
    "AWS_ACCESS_KEY_ID": "testkey",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ENDPOINT_URL": "http://127.0.0.1:9",
    "DELTACTL_CONFIG": os.devnull,
}


def deltactl(*args: str | Path, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Returns the output of a command that must succeed."""
    command = [os.environ["DELTACTL"], *map(str, args)]
    settings = {**os.environ, **ISOLATED, **(env or {})}
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=settings, check=False)
    if done.returncode != 0:
        raise AssertionError(f"{args} ended with {done.returncode}: {done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Server:
    url: str
    process: subprocess.Popen[bytes]
    log: Path


@contextmanager
def serving(
    lake: str | Path, *flags: str | Path, port: int = 0, env: Mapping[str, str] | None = None
) -> Iterator[Server]:
    """Stops the server at the end, unless it has been killed."""
    command = [os.environ["DELTACTL"], "serve", str(lake), "--listen", f"127.0.0.1:{port}", *map(str, flags)]
    with tempfile.NamedTemporaryFile() as output:
        log = Path(output.name)
        process = subprocess.Popen(command, env={**os.environ, **ISOLATED, **(env or {})}, stderr=output)
        try:
            deadline = time.monotonic() + 120
            while not (found := re.search(r'serving at (https?://[^\s"]+)"', log.read_text())):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{log.read_text()}")
                time.sleep(0.01)
            yield Server(found[1], process, log)
        finally:
            process.terminate()
            process.wait()
